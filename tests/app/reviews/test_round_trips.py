"""How many statements the review loop takes."""

from contextlib import contextmanager

from sqlalchemy import event, select

from hintgate.app.auth.keys import Keys
from hintgate.app.auth.principal import LOCAL
from hintgate.app.auth.schemas import KeyRequest
from hintgate.app.auth.service import Access
from hintgate.app.db.database import Database
from hintgate.app.db.tables import RunRow
from hintgate.app.reviews.service import Reviews
from tests.app.reviewing import ask, decide, items, put
from tests.standins import DOUBTFUL, Script


@contextmanager
def counted(services):
    """Yield the statements that begin no transaction."""
    statements, engine = [], services[Database].engine

    def note(connection, cursor, sql, *_):
        if not sql.startswith("BEGIN"):
            statements.append(sql)

    event.listen(engine, "before_cursor_execute", note)
    yield statements
    event.remove(engine, "before_cursor_execute", note)


async def test_a_key_and_a_console_session_each_take_one_statement(services):
    access = services[Access]
    new = await services[Keys].create(LOCAL, KeyRequest(name="ann", role="reviewer"))
    cookie = await access.sign_in(new.key)
    with counted(services) as statements:
        callers = (
            await access.authenticate_bearer(new.key),
            await access.authenticate_session(cookie),
        )
    assert [caller.name for caller in callers] == ["ann", "ann"]
    assert sum("keys" in sql or "sessions" in sql for sql in statements) == 2


async def test_a_question_is_embedded_once_and_looked_up_with_one_statement(
    api, services, pending, engine
):
    await decide(api, pending, action="approve")
    embed, embedded = engine.matcher.model.embed, []
    engine.matcher.model.embed = lambda texts: embedded.extend(texts) or embed(texts)
    run = await ask(api, "Who heads Kestrel?")
    assert (run["status"], embedded.count("Who heads Kestrel?")) == ("pending_review", 1)
    query = select(RunRow).filter_by(id=run["id"])
    row = await services[Database].read(lambda session: session.scalar(query))
    row.review_id = None
    with counted(services) as statements:
        assert await services[Reviews].reuse.saved_answer(row, None) is None
    assert sum("answers" in sql or "questions" in sql for sql in statements) == 1


async def test_lists_take_no_more_statements_for_more_changed_sources(api, services, scorer):
    scorer.verdicts, counts = Script(DOUBTFUL), []
    for name in ("Alder", "Birch", "Cedar"):
        text = f"{name} members get 27 days of leave."
        await put(api, name, text)
        run = await ask(api, f"How many days of leave do {name} members get?")
        cited = [{"document_id": name, "quote": text}]
        await decide(api, run, action="edit", answer=text, citations=cited, reuse=True)
        await put(api, name, f"{text}\n\nParking is free.")
        with counted(services) as statements:
            saved, decided = (
                await items(api, "/answers"),
                await items(api, "/reviews", status="decided"),
            )
        counts.append(sum("readings" in sql or "FROM documents" in sql for sql in statements))
    assert len(saved) == len(decided) == 3
    assert len(set(counts)) == 1
