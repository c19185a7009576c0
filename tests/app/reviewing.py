"""What askers and reviewers do, for the tests of the review loop."""

from datetime import timedelta

from sqlalchemy import select

from hintgate.app.db.database import Database
from tests.standins import QUESTION


async def ask(api, question=QUESTION, **more):
    return (await api.post("/ask", json={"question": question, **more})).json()


async def decide(api, run, by="local", **decision):
    path = f"/reviews/{run['review_id']}/decision"
    return await api.post(path, json=decision, headers={"Hintgate-User": by})


async def items(api, path, **query):
    return (await api.get(path, params=query)).json()["items"]


async def judge(api, audit, right):
    return await api.post(f"/audits/{audit['id']}/verdict", json={"right": right})


async def backdate(services, column, **by):
    """As if that much time had passed since this column was written."""

    def move_back(session):
        for row in session.scalars(select(column.class_).where(column.is_not(None))):
            setattr(row, column.key, getattr(row, column.key) - timedelta(**by))

    await services[Database].write(move_back)


async def uphold(api, run):
    """Its asker complains, and a reviewer agrees."""
    await api.post(f"/ask/{run['id']}/feedback", json={"helpful": False})
    (complaint,) = (
        audit for audit in await items(api, "/audits") if audit["origin"] == "complaint"
    )
    await judge(api, complaint, right=False)


async def put(api, document_id, text, **more):
    await api.post("/documents", json={"documents": [{"id": document_id, "text": text, **more}]})
