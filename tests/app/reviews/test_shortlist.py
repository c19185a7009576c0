from sqlalchemy import delete, insert, true

from hintgate.app.db.database import Database
from hintgate.app.db.signatures import Wording
from hintgate.app.db.tables import QuestionRow
from hintgate.app.reviews.questions.repository import remember
from hintgate.app.reviews.questions.shortlist import Shortlist
from hintgate.corpus.attributes import Scope
from hintgate.errors import ModelUnavailable
from hintgate.text.terms import is_latin
from tests.app.reviewing import ask, decide
from tests.app.reviews.test_sharing import SAME
from tests.standins import QUESTION

TABLE = QuestionRow.__table__


async def store(services, texts):
    wordings = [Wording.of("default", text, Scope(current=True)) for text in texts]
    await services[Database].write(lambda session: [remember(session, one) for one in wordings])


async def test_a_question_that_no_model_reads_spoils_no_other(api, services, pending, engine):
    embed = engine.matcher.model.embed

    def latin_only(questions):
        if not all(map(is_latin, questions)):
            raise ModelUnavailable("The multilingual model is not there.", "Fetch it.")
        return embed(questions)

    engine.matcher.model.embed = latin_only
    await store(services, ["有給休暇は何日ですか"])
    await decide(api, pending, action="approve")
    assert (await ask(api, SAME))["reused_from"]


async def test_the_answered_wording_is_found_among_many_nearer_ones(api, services, pending):
    await store(services, [f"{SAME} {'.' * count}" for count in range(1, 520)])
    await decide(api, pending, action="approve")
    assert (await ask(api, SAME))["reused_from"]


async def test_wordings_that_are_deleted_or_committed_out_of_order_are_noticed(services, engine):
    database, wording = services[Database], Wording.of("default", QUESTION, Scope(current=True))
    shortlist = Shortlist(database, engine.matcher)

    async def nearest():
        return {text async for _, text in shortlist.nearest(wording, true())}

    texts = [f"{SAME} {'.' * count}" for count in range(1, 14)]
    await store(services, texts)
    late = await database.write(
        lambda db: db.execute(delete(TABLE).filter_by(number=2).returning(TABLE)).one()
    )
    assert await nearest() == {*texts} - {late.text}
    await database.write(lambda session: session.execute(delete(TABLE).filter_by(number=5)))
    await database.write(lambda session: session.execute(insert(TABLE).values(late._asdict())))
    assert await nearest() == {*texts} - {texts[4]}
