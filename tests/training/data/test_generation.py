import json
from collections import Counter
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

import pytest

from hintgate.app.bootstrap.hosted import Hosted
from hintgate.app.config.settings import Settings
from hintgate.corpus.attributes import EVERYTHING
from hintgate.corpus.chunking import chunk
from hintgate.corpus.documents import Document
from hintgate.errors import Conflict, HintgateError, NoReply, OverDailyCap
from hintgate.graph.meter import NullLedger
from hintgate.training.data.examples import read_examples
from hintgate.training.data.generation.questions import GeneratedQuestion, QuestionBatch, Written
from hintgate.training.data.generation.quoting import copyable, verbatim
from hintgate.training.data.generation.sampling import Sampler
from hintgate.training.data.generation.saved_set import SavedSet
from hintgate.training.data.generation.writer import QuestionWriter
from tests.standins import DOCUMENTS

FACT = {
    "passage": "@Leave",
    "type": "fact",
    "question": "how much holiday",
    "evidence": ["27  days of annual leave"],
    "answer": "27 days.",
    "wrong_answer": "25 days.",
}
FILE = Path("set.jsonl")


def sampler_of(corpus, documents):
    corpus.add("c", documents)
    return Sampler(corpus.index, "c", {one.id: len(chunk(one)) for one in documents})


def near_miss(question):
    return {**FACT, "type": "unanswerable", "question": question}


@pytest.fixture
async def writer(engine, corpus, provider):
    async with AsyncExitStack() as stack:
        settings = Settings()
        caller = Hosted(settings, stack).caller(settings.chat_models()["answer"])
        yield QuestionWriter(engine.agent, caller, sampler_of(corpus, DOCUMENTS), EVERYTHING)


def test_a_long_document_crowds_out_no_others_and_no_passage_recurs_early(corpus):
    sections = "\n\n".join(f"# Part {at}\n\n{f'Rule {at} holds. ' * 30}" for at in range(80))
    pages = [Document(f"page{at}", "Page", f"Page {at} says little.") for at in range(19)]
    sampler = sampler_of(corpus, [Document("long", "Long", sections, "markdown"), *pages])
    total = sum(sampler.sizes.values())
    lap = [one for at in range(-(-total // 9)) for one in sampler.chunks(QuestionBatch(number=at))]
    assert len({one.id for one in lap}) == len(lap) == total
    assert Counter(one.document_id for one in lap[:27])["long"] <= 10
    assert sampler.chunks(QuestionBatch()) == lap[:9] != sampler.chunks(QuestionBatch(seed=1))


def test_an_empty_collection_is_refused(corpus):
    with pytest.raises(Conflict, match="no text in force"):
        Sampler(corpus.index, "c", {"blank": 0})


@pytest.mark.parametrize(
    ("copied", "found"),
    [
        ("up to CAD 1.50 a day", "up to **CAD 1.50**\na day"),
        ("up to CAD 150 a day", None),
        ("City: Oslo; Limit: 90", "| Oslo | 90 |"),
        ("**", None),
    ],
)
def test_evidence_is_the_documents_own_text(copied, found):
    text = "Claim up to **CAD 1.50**\na day.\n\n| City | Limit |\n|---|---|\n| Oslo | 90 |"
    chunks = chunk(Document("a", "A", text, "markdown"))
    assert "**CAD 1.50**" in copyable(chunks[0]).text
    assert next(filter(None, (verbatim(copied, one) for one in chunks)), None) == found


async def test_only_questions_whose_labels_are_confirmed_are_kept(writer, provider):
    proposed = [
        FACT,
        {**FACT, "evidence": ["30 days of annual leave"]},
        {**FACT, "type": "yes_no"},
        {**FACT, "passage": "k0000"},
        {**FACT, "type": "riddle"},
        *map(near_miss, ("Who heads Kestrel?", "Can I sell leave?", "Is leave paid?")),
    ]
    verdicts = [{"id": 1, "answered": True}, {"id": 2, "answered": False}]
    provider.script("other", f"```json\n{json.dumps(proposed)}\n```", json.dumps(verdicts))
    written = await writer.write(QuestionBatch())
    kept = {one.question: (one.evidence, one.answer, one.document) for one in written.questions}
    assert kept == {
        "how much holiday": (["27 days of annual leave"], "27 days.", "leave"),
        "Can I sell leave?": (["27 days of annual leave"], None, "leave"),
    }
    assert sorted(written.dropped.values()) == [1, 1, 1, 3]
    assert "Marisol Quennell" in provider.calls[1].turns[0]  # found by search, on another page


async def test_a_batch_always_sends_the_same_prompt(writer, provider):
    provider.script("other", "[]")
    for avoid in ([], ["An earlier one?"]):
        await writer.write(QuestionBatch(avoid=avoid))
    await writer.write(QuestionBatch(number=1, avoid=["An earlier one?"]))
    first, second, recurring = (call.turns for call in provider.calls)
    assert first == second
    assert "An earlier one?" in recurring[0]


async def test_the_daily_cap_stops_it(writer, provider):
    class Spent(NullLedger):
        async def reserve(self, usd):
            raise OverDailyCap("It is reached.", "Wait.")

    with pytest.raises(OverDailyCap):
        await replace(writer, agent=replace(writer.agent, ledger=Spent())).write(QuestionBatch())
    assert provider.calls == []


def written(batch):
    common = {**FACT, "answerable": True, "document": "leave", "yes_no": None, "generated_by": "m"}
    names = [f"generated-{batch.seed}-{batch.number}-{at}" for at in range(8)]
    questions = [GeneratedQuestion(**{**common, "id": id_, "question": id_}) for id_ in names]
    return Written(questions=questions)


async def grow(count, write):
    async def answering(batch):
        return write(batch)

    await SavedSet.open(FILE, 0).grow(count, answering, 4, lambda *_: None)
    return read_examples(FILE)


async def test_a_stopped_set_keeps_what_was_paid_for_and_goes_on():
    def until_the_cap(batch):
        if batch.number == 2:
            raise OverDailyCap("It is reached.", "Wait.")
        return written(batch)

    with pytest.raises(OverDailyCap):
        await grow(20, until_the_cap)
    FILE.write_text(before := FILE.read_text().replace("27 days.", "Edited.").rstrip())
    examples = await grow(20, written)
    assert FILE.read_text().startswith(before)
    assert [one.id.split("-")[2] for one in examples] == [*"0" * 8, *"1" * 8, *"2" * 4]
    assert (examples[0].generated_by, examples[0].supporting_ids) == ("m", ("leave",))


async def test_it_ends_when_nothing_new_comes():
    assert len(await grow(100, lambda batch: written(QuestionBatch()))) == 8
    with pytest.raises(NoReply, match="It was garbled"):
        await grow(100, lambda batch: Written(questions=[], failure="It was garbled."))


@pytest.mark.parametrize("content", ['{"question": "Mine?", "answer": "Yes"}\n', "My notes"])
def test_a_file_of_the_users_own_is_left_alone(content):
    FILE.write_text(content)
    with pytest.raises(HintgateError):
        SavedSet.open(FILE, 0)
    assert FILE.read_text() == content
