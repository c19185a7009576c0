"""Askers, uploaders and reviewers who try again as clients should, and note what was accepted."""

import json
import random
import select
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException  # httpx would take a tenth of the cores

from tests.standins import QUESTION

DECISIONS = [
    {"action": "approve"},
    {"action": "reject"},
    {"action": "edit", "answer": "One reviewer's words."},
    {"action": "edit", "answer": "Another reviewer's words."},
    {"action": "retry", "hint": "parking permits"},
]
# On a subject of its own, or a rejected draft would have all the other questions held too.
DOUBTFUL = "How long are parking permits valid? doubtful"
_AT_ONCE = 12
_PATIENCE_SECONDS = 120


class Traffic:
    def __init__(self, ports, questions, seed, doubt_every=3):
        """For every three doubtful questions there is an upload, which may change or go again."""
        self.ports, self.questions, self.chance = ports, questions, random.Random(seed)
        self.doubt_every, self.allowed = doubt_every, questions
        self.runs, self.outcomes = {}, {}
        self.documents = {}  # each one's text, or None once it is deleted
        self.accepted = defaultdict(list)
        self.unhealthy = set()  # the ports that a load balancer would have given up on
        self.retries, self.ended = 0, threading.Event()

    def run(self):
        numbers = iter(range(self.questions))

        def asker():
            try:
                for number in numbers:
                    while number >= self.allowed and not self.ended.wait(0.02):
                        pass
                    self.see_through(number)
            except BaseException:
                self.ended.set()
                raise

        self.upload("leave", "Employees get 27 days of annual leave.")
        self.upload("parking", "Parking permits are valid for 27 days.")
        self.call("GET", "/collections/default?wait=50")
        with ThreadPoolExecutor(_AT_ONCE) as askers:
            failures = [one.exception() for one in [askers.submit(asker) for _ in range(_AT_ONCE)]]
        for failure in failures:
            if failure and not isinstance(failure, _Ended):
                raise failure

    def call(self, method, path, body=None, expected=(200, 202), **headers):
        """Any replica will do. A 503 is an outage, but a 500 is a bug in the service."""
        if isinstance(body, dict):
            body, headers = json.dumps(body), {"Content-Type": "application/json", **headers}
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not self.ended.is_set():
            assert time.monotonic() < deadline, f"{method} {path} is never answered"
            with suppress(OSError, HTTPException):
                status, reply = self._send(method, path, body, headers, deadline)
                if status not in (429, 503):
                    assert status in expected, (method, path, status, reply)
                    return status, reply and json.loads(reply)
            self.retries += 1
            time.sleep(0.3)
        raise _Ended

    def _send(self, method, path, body, headers, deadline):
        """What is given up on may still be done at the thaw, and so be done twice.

        A change of a document is waited for, since it would then undo a later one.
        """
        port = self.chance.choice([port for port in self.ports if port not in self.unhealthy])
        with closing(HTTPConnection("127.0.0.1", port, timeout=_PATIENCE_SECONDS)) as connection:
            connection.request(method, path, body, headers)
            while not select.select([connection.sock], [], [], 0.2)[0]:
                given_up = port in self.unhealthy and not path.startswith("/documents")
                if given_up or time.monotonic() > deadline:
                    raise TimeoutError
            response = connection.getresponse()
            return response.status, response.read()

    def upload(self, name, text):
        self.call("PUT", f"/documents/{name}", text)
        self.documents[name] = text

    def change_documents(self, number):
        """Some change or go while they are being indexed, and some once they have been."""
        name = f"room{number}"
        self.upload(name, f"Room r{number}x has a blue door.")
        if number % 2:
            self.call("GET", "/collections/default?wait=2")
        if number % 3:
            self.upload(name, f"Room r{number}x now has a red door.")
        if number % 3 == 2:  # a 404 if the first reply was lost
            self.call("DELETE", f"/documents/{name}", expected=(204, 404))
            self.documents[name] = None

    def see_through(self, number):
        if number % (3 * self.doubt_every) == 5:
            self.change_documents(number // (3 * self.doubt_every))
        question = f"{QUESTION if number % self.doubt_every else DOUBTFUL} ({number})"
        asked = {"question": question, "wait": 10 if number % 7 else 0}
        _, run = self.call("POST", "/ask", asked, **{"Idempotency-Key": str(number)})
        self.runs[question] = run["id"]
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while run["status"] in ("running", "pending_review"):
            assert time.monotonic() < deadline, f"run {run['id']} never ends"
            if run["status"] == "pending_review":
                with ThreadPoolExecutor(2) as reviewers:
                    list(reviewers.map(self.decide, [run] * 2, self.chance.sample(DECISIONS, 2)))
            _, run = self.call("GET", f"/ask/{run['id']}?wait=10")
        self.outcomes[run["id"]] = {"status": run["status"], "answer": run["answer"]}
        if run["status"] == "failed":  # rather than use up all questions while the scorer is down
            self.call("GET", "/readyz")

    def decide(self, run, decision):
        path = f"/reviews/{run['review_id']}/decision"
        if self.call("POST", path, decision | {"wait": 0}, (200, 202, 409))[0] != 409:
            self.accepted[run["review_id"]].append(decision)


class _Ended(Exception):
    """Something else has failed."""
