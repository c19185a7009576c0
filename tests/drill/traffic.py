"""Askers, uploaders and reviewers who try again as clients should, and note what was accepted."""

import asyncio
import random
from collections import defaultdict
from contextlib import suppress

import httpx

from tests.standins import QUESTION

DECISIONS = [
    {"action": "approve"},
    {"action": "reject"},
    {"action": "edit", "answer": "One reviewer's words."},
    {"action": "edit", "answer": "Another reviewer's words."},
    {"action": "retry", "hint": "annual leave"},
]
_AT_ONCE = 12


class Traffic:
    def __init__(self, urls, questions, seed):
        self.urls, self.questions, self.chance = urls, questions, random.Random(seed)
        self.http = httpx.AsyncClient(timeout=60, trust_env=False)
        self.runs, self.outcomes, self.documents = {}, {}, []
        self.accepted = defaultdict(list)
        self.retries = 0

    async def run(self):
        numbers = iter(range(self.questions))

        async def asker():
            for number in numbers:
                await self.see_through(number)

        async with self.http:
            await self.upload("leave", "Employees get 27 days of annual leave.")
            await self.call("GET", "/collections/default?wait=50")
            await asyncio.gather(*(asker() for _ in range(_AT_ONCE)))
            while (await self.call("GET", "/collections/default?wait=5")).json()["indexing"]:
                pass

    async def call(self, method, path, **given):
        """Any replica will do. A 503 is an outage, but a 500 is a bug in the service."""
        while True:
            with suppress(httpx.TransportError):
                response = await self.http.request(
                    method, self.chance.choice(self.urls) + path, **given
                )
                if response.status_code not in (429, 503):
                    assert response.status_code in (200, 202, 409), (path, response.text)
                    return response
            self.retries += 1
            await asyncio.sleep(0.3)

    async def upload(self, name, text):
        await self.call("PUT", f"/documents/{name}", content=text)
        self.documents.append(name)

    async def see_through(self, number):
        if number % 10 == 5:
            await self.upload(f"room{number}", f"Room r{number}x has a blue door.")
        question = f"{QUESTION} ({number}){' doubtful' * (number % 3 == 0)}"
        asked = {
            "json": {"question": question, "wait": 0},
            "headers": {"Idempotency-Key": str(number)},
        }
        run = (await self.call("POST", "/ask", **asked)).json()
        self.runs[question] = run["id"]
        while run["status"] in ("running", "pending_review"):
            if run["status"] == "pending_review":
                await asyncio.gather(
                    *(self.decide(run, decision) for decision in self.chance.sample(DECISIONS, 2))
                )
            run = (await self.call("GET", f"/ask/{run['id']}?wait=10")).json()
        self.outcomes[run["id"]] = run
        if run["status"] == "failed":  # rather than use up all questions while the scorer is down
            await self.call("GET", "/readyz")

    async def decide(self, run, decision):
        path = f"/reviews/{run['review_id']}/decision"
        if (await self.call("POST", path, json=decision | {"wait": 0})).is_success:
            self.accepted[run["review_id"]].append(decision)
