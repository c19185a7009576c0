"""The requests that are counted, and the varied rows that lists are counted with.

It speaks only HTTP, so an earlier release can be counted too.
"""

import itertools
from pathlib import Path

from tests.standins import DOCUMENTS, QUESTION

ADMIN_KEY = "an-admin-key-that-is-only-for-counting"
LISTS = (
    *("/documents", "/collections", "/keys", "/sources", "/slack/channels", "/widgets"),
    *("/reviews", "/reviews?status=decided", "/flags", "/answers", "/gaps", "/journal"),
    *("/audits", "/audit-lists", "/v1/models"),
    *("/console/documents", "/console/sources", "/console/widgets", "/console/reviews"),
    *("/console/reviews?status=decided", "/console/flags", "/console/answers", "/console/journal"),
    *("/console/audits", "/console/ask", "/console/conversations", "/console/runs"),
)
SUMMARIES = (
    *("/dashboard", "/console/dashboard", "/certificates", "/checkpoints", "/console/learning"),
    *("/metrics", "/readyz"),
)
_FOR_ADMINS = ("/keys", "/sources", "/channels", "/widgets", "/checkpoints", "/learning")
DECISIONS = {
    "approve": ({}, "answered"),
    "edit": ({"answer": "It is 27 days."}, "answered"),
    "reject": ({}, "rejected"),
    "retry": ({"hint": "days"}, "pending_review"),
}


def settings(url):
    """Audits are drawn by chance, so they are off. Sources are in the working folder."""
    ours = {"database_url": url, "admin_key": ADMIN_KEY, "audit_rate": 0}
    ours["source_folders"] = Path("sources").absolute()
    return {f"HINTGATE_{name.upper()}": str(value) for name, value in ours.items()}


class Routes:
    def __init__(self, http, wire, quiet, earlier_release=False):
        self._http, self._wire, self._quiet, self._earlier = http, wire, quiet, earlier_release
        self._keys, self._numbers = {"owner": ADMIN_KEY}, itertools.count()
        self.counts, self.sizes = {}, {}

    async def call(self, method, path, by="admin", name=None, **given):
        """With a `name`, its count is kept. A route that an earlier release lacks returns None."""
        headers = {"Authorization": f"Bearer {self._keys[by]}"}
        self._wire.take()
        response = await self._quiet.after(
            self._http.request(method, path, headers=headers, **given)
        )
        if self._earlier and response.status_code in (404, 405):
            return None
        assert response.is_success, (method, path, response.status_code, response.text[:500])
        if name:
            self.counts[name], self.sizes[name] = self._wire.take(), len(response.content)
        is_json = "json" in response.headers.get("content-type", "") and response.content
        return response.json() if is_json else None

    async def prepare(self):
        for role in ("asker", "reviewer", "admin"):
            key = {"name": role, "role": role, "groups": [] if role == "admin" else ["staff"]}
            self._keys[role] = (await self.call("POST", "/keys", "owner", json=key))["key"]
        rows = [{"id": one.id, "title": one.title, "text": one.text} for one in DOCUMENTS]
        await self.call("POST", "/documents", json={"documents": rows})
        await self._ask(f"{QUESTION} In all?", "answered")  # the first opens and loads much
        await self._ask(QUESTION, "answered", "ask: answered, with nothing reviewed yet")

    async def add_rows(self):
        """Add to every list, with each kind of run, decision, document and audit."""
        number = next(self._numbers)
        team, folder = f"team{number}", Path(f"sources/{number}").absolute()
        for action in ("approve", "edit", "reject"):
            await self._decide(await self._held(groups=["staff"]), action)
        owner = {} if self._earlier else {"owner": "reviewer"}
        await self._ask((await self._held(**owner))["question"], "pending_review")
        await self._ask(f"Why zebra{number} quagga{number}?", "abstained")
        document, question = await self._document(**owner)
        run = await self._ask(question, "answered", by="reviewer")
        await self._ask(question, "answered", by="reviewer", conversation_id=team)
        await self.call("POST", f"/ask/{run['id']}/feedback", "reviewer", json={"helpful": False})
        await self.call("POST", "/audits", json={"questions": [f"{question} In all?"]})
        await self.call("PUT", f"/flags/{document}")
        await self.call("PUT", f"/collections/{team}")
        await self.call("POST", "/keys", json={"name": team, "collections": [team]})
        await self.call("PUT", f"/slack/channels/C{number:010}", json={"collection": team})
        await self.call("POST", "/widgets", json={"origins": [f"https://{team}.example"]})
        folder.mkdir(parents=True)
        await self.call("POST", "/sources", json={"address": str(folder), "collection": team})

    async def count_lists(self, label):
        for path in (*LISTS, *SUMMARIES):
            by = "admin" if path.endswith(_FOR_ADMINS) else "reviewer"  # who may not read all
            await self.call("GET", path, by, f"GET {path}, {label}")

    async def count_question(self):
        return await self._ask(QUESTION, "answered", "ask: answered")

    async def count_decision(self, action):
        await self._decide(run := await self._held(), action, f"decide: {action}")
        return run

    async def count_the_rest(self):
        run = await self.count_question()
        await self.call("GET", f"/ask/{run['id']}", "asker", "GET /ask/ID")
        for page in ("ask", "runs"):
            await self.call("GET", f"/console/{page}/{run['id']}", name=f"GET /console/{page}/ID")
        review = (await self._held("ask: held for review"))["review_id"]
        for path in ("/reviews", "/console/reviews"):
            await self.call("GET", f"{path}/{review}", "reviewer", f"GET {path}/ID")
        await self._ask("Why do okapis whistle?", "abstained", "ask: abstained")
        approved = await self.count_decision("approve")
        assert (await self._ask(approved["question"], "answered", "ask: reused"))["reviewed"]
        for action in ("edit", "reject", "retry"):
            await self.count_decision(action)
        await self._ask(QUESTION, "answered", conversation_id="talk")
        follow_up = "And how many days does a sabbatical add?"
        await self._ask(follow_up, "answered", "ask: follow-up", conversation_id="talk")
        await self.call("POST", "/search", "asker", "search", json={"question": QUESTION})
        for name, text in (("a new file", "It is blue."), ("a changed file", "It is red.")):
            await self.call("PUT", "/documents/door.txt", name=f"upload: {name}", content=text)
        rows = [{"id": f"row{number}", "text": f"Row {number} is here."} for number in range(20)]
        await self.call("POST", "/documents", name="upload: 20 texts", json={"documents": rows})
        await self.call("DELETE", "/documents/door.txt", name="delete")

    async def _document(self, **attributes):
        """Return the id of a new one, and a question that no other answers or resembles."""
        name = f"n{next(self._numbers)}"
        topic = " ".join(f"{name}{letter}" for letter in "abcde")
        row = {"id": name, "text": f"The {topic} lasts 27 days.", **attributes}
        await self.call("POST", "/documents", json={"documents": [row]})
        return name, f"How long is the {topic}?"

    async def _held(self, name=None, **attributes):
        _, question = await self._document(**attributes)
        return await self._ask(f"{question} doubtful", "pending_review", name)

    async def _ask(self, question, status, name=None, by="asker", **more):
        run = await self.call("POST", "/ask", by, name, json={"question": question, **more})
        assert run["status"] == status, (run["question"], run["status"], run["reason"])
        return run

    async def _decide(self, run, action, name=None):
        (more, status), path = DECISIONS[action], f"/reviews/{run['review_id']}/decision"
        run = await self.call("POST", path, "reviewer", name, json={"action": action, **more})
        assert run["status"] == status, (run["question"], run["status"], run["reason"])
