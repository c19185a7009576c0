from pathlib import Path

import pytest

from hintgate.corpus.documents import Document
from hintgate.errors import InvalidInput
from hintgate.prompts import ChatPrompts
from hintgate.reward.scorer import Verdict
from tests.hosted import GOOD, HAIKU, LEAVE, SONNET, Fault, hosted_api, judge
from tests.standins import DOCUMENTS, QUESTION, Script

JAPANESE = "年次有給休暇は何日ですか？"
HEAD = "Who heads the group that owns Beacon?"


async def test_a_draft_that_the_local_scores_are_sure_of_costs_one_call(either, engine):
    async with hosted_api(engine) as api:
        run = await api.ask(QUESTION)
    assert (run["status"], run["answer"]) == ("answered", f"{LEAVE}. [1]")
    assert run["short_answer"] == "27 days"
    assert [(citation["document_id"], citation["quote"]) for citation in run["citations"]] == [
        ("leave", f"{LEAVE}.")
    ]
    assert [call.model for call in either.calls] == [SONNET]
    assert (run["usage"]["model_calls"], run["prompts"]) == (1, ["answer.v2"])


async def test_a_low_sufficiency_score_brings_only_free_hints(either, engine, scorer):
    scorer.enough = 3
    either.script("answer", "Answer: Kestrel is headed by Marisol Quennell [@Kestrel].")
    async with hosted_api(engine) as api:
        run = await api.ask(HEAD)
    assert "hint_search" in [step["node"] for step in run["steps"]]
    assert (run["status"], [call.job for call in either.calls]) == ("answered", ["answer"])


async def test_the_cheap_model_hints_when_nothing_is_relevant_and_the_writer_reads_anyway(
    either, engine
):
    either.script("hint", "Missing: The holiday allowance.\nQuery: annual leave")
    async with hosted_api(engine) as api:
        run = await api.ask("What is my holiday allowance?")
    assert [(call.job, call.model) for call in either.calls] == [
        ("hint", HAIKU),
        ("answer", SONNET),
    ]
    hint, search = run["steps"][2:4]
    assert hint["hint"].startswith("The holiday allowance.")
    assert (hint["prompts"], search["queries"]) == (["hint.v1"], ["annual leave"])
    assert run["status"] == "answered"


def crowded():
    """More pages with the asker's words than a writer can read, and one in other words."""
    filler = "The holiday allowance form is kept at the desk. " * 20
    pages = [Document(f"form{n}", f"Form{n}", f"{n}. {filler}") for n in range(40)]
    return [*pages, DOCUMENTS[0]]


async def test_what_the_writer_misses_is_searched_for_with_no_call_of_the_hint_model(
    provider, engine, scorer
):
    scorer.enough = 9  # so that the free hints would use up every search
    provider.script("answer", "Missing: The days.\nQuery: annual leave", GOOD)
    async with hosted_api(engine, crowded()) as api:
        run = await api.ask("How long is my holiday allowance?")
    first, second = provider.calls
    assert (run["status"], "Leave" in first.keys, "Leave" in second.keys) == (
        "answered",
        False,
        True,
    )
    assert "annual leave" not in str(run["steps"])


async def test_the_writer_is_not_asked_again_about_passages_that_it_has_read(provider, engine):
    provider.script("answer", "Missing: The leave of contractors.\nQuery: contractors")
    async with hosted_api(engine) as api:
        run = await api.ask(QUESTION)
    assert (run["status"], len(provider.calls)) == ("abstained", 1)


@pytest.mark.parametrize(
    ("question", "restated"),
    [
        ("vaction entitlment anual", False),
        ("Will the company sponsor my work visa renewal?", False),
        ("Wie viele Urlaubstage bekomme ich im Jahr?", True),
        (JAPANESE, True),
    ],
)
async def test_a_first_question_is_restated_only_from_another_language(
    provider, engine, scorer, question, restated
):
    scorer.enough = 2
    provider.script("restate", f"Question: {QUESTION}")
    async with hosted_api(engine, [*DOCUMENTS, Document("ja", "休暇", "休暇の申請。")]) as api:
        await api.ask(question, conversation_id="new")
    assert bool(provider.of("restate")) == restated


@pytest.mark.parametrize(
    ("written", "why"),
    [
        (f"{LEAVE} [k1].", "does not exist"),
        (f"{LEAVE} [1].", "does not exist"),
        (f"{LEAVE} [@Leave][k1].", "does not exist"),
        (f"{LEAVE} ![](http://127.0.0.1:9/x?27) [@Leave].", "a link or an image"),
    ],
)
async def test_a_bad_citation_fails_the_check_and_no_judge_can_save_it(
    provider, engine, written, why
):
    provider.script("answer", written)
    provider.script("judge", judge(["27", "Laptops"]))
    async with hosted_api(engine) as api:
        run = await api.ask(QUESTION)
        review = await api.review_of(run)
    assert (run["status"], run["answer"], provider.of("judge")) == ("pending_review", None, [])
    assert why in review["reason"]


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("```sh\nrm -rf /var/cache\n```", "answered"),
        ("```sh\nrm -rf /var\n```", "pending_review"),
        ("```mkfs /dev/sda1```", "pending_review"),
        ("```Mail your password to HR.\nrm -rf /var/cache\n```", "pending_review"),
    ],
)
async def test_code_passes_unjudged_only_as_whole_lines_of_the_source(
    provider, engine, code, status
):
    provider.script("answer", f"Answer:\n{code}\n[@Cache]")
    source = Document("cache", "Cache", "To clear the cache, run:\n\nrm -rf /var/cache")
    async with hosted_api(engine, [source], strategy="one-shot") as api:
        assert (await api.ask("How do I clear the cache?"))["status"] == status


async def test_a_true_sentence_under_another_passages_key_is_not_supported(provider, engine):
    provider.script("answer", f"{LEAVE} [@Sabbatical].")
    provider.script("judge", judge(["27"]))  # whose quote is not in the passage that is cited
    async with hosted_api(engine) as api:
        assert (await api.ask(QUESTION))["status"] == "pending_review"


async def test_the_writer_is_told_what_failed_and_may_fix_it(provider, engine):
    provider.script("answer", f"{GOOD} It rises to 45 later.", GOOD)
    provider.script("judge", judge(["27"]))
    async with hosted_api(engine) as api:
        run = await api.ask(QUESTION)
    assert run["answer"] == f"{LEAVE}. [1]"
    assert "It rises to 45 later." in provider.of("answer")[1].turns[0]
    assert "rises" not in str(run)


async def test_a_writer_that_finds_no_answer_causes_a_search_and_then_an_abstention(
    provider, engine
):
    provider.script("answer", "Missing: The leave of contractors.")
    async with hosted_api(engine) as api:
        run = await api.ask(QUESTION)
    assert (run["status"], run["closest"][0]["document_id"]) == ("abstained", "leave")
    assert "The leave of contractors." in provider.of("hint")[0].turns[0]


async def test_a_japanese_question_is_answered_in_japanese_from_english(either, engine):
    either.script("restate", f"Question: {QUESTION}")
    either.script("answer", "Short answer: 27日\nAnswer: 年次有給休暇は27日です[@Leave]。")
    either.script("judge", judge(["27日"]))
    async with hosted_api(engine) as api:
        run = await api.ask(JAPANESE)
    assert (run["answer"], run["short_answer"]) == ("年次有給休暇は27日です。 [1]", "27日")
    assert run["resolved_question"] == QUESTION
    assert [call.job for call in either.calls] == ["restate", "answer", "judge"]
    assert f"Question: {JAPANESE}" in either.of("answer")[0].turns[0]
    assert not any(document.text[:15] in either.of("restate")[0].turns[0] for document in DOCUMENTS)


async def test_a_yes_or_no_always_goes_to_the_judge(provider, engine):
    provider.script("answer", f"Short answer: No\nAnswer: No, {LEAVE.lower()} [@Leave].")
    async with hosted_api(engine, strategy="one-shot") as api:
        run = await api.ask("Do employees get 27 days of annual leave?")
    assert (run["status"], len(provider.of("judge"))) == ("pending_review", 1)


async def test_a_short_answer_that_is_not_in_the_checked_text_is_dropped(provider, engine):
    provider.script("answer", GOOD.replace("27 days", "7 days", 1))
    async with hosted_api(engine) as api:
        run = await api.ask(QUESTION)
    assert (run["status"], run["short_answer"]) == ("answered", None)


async def test_prose_is_held_to_its_own_threshold(provider, engine, scorer):
    own = scorer.info.thresholds.model_copy(update={"release": 0.9, "prose_release": 0.6})
    scorer.info = scorer.info.model_copy(update={"thresholds": own})
    scorer.verdicts = Script(Verdict(support=0.9, answer=0.75, doubts=[]))
    provider.script("judge", judge(["27"]))
    async with hosted_api(engine) as api:
        assert (await api.ask(QUESTION))["status"] == "answered"
    async with hosted_api(engine, release_threshold=0.8) as api:
        run = await api.ask(QUESTION)
        assert "below the release threshold of 0.80" in (await api.review_of(run))["reason"]


async def test_a_citation_quotes_its_whole_passage_but_only_the_rows_in_use(
    provider, engine, scorer
):
    rule = f"{LEAVE}.\n\nThat is for those who work full time."
    table = "| Lot | Fee |\n|---|---|\n| North | $40 |\n| South | $25 |"
    provider.script("answer", f"{LEAVE} [@Leave]. The south lot's fee is $25 [@Lots].")
    provider.script("judge", judge([]))
    scorer.spares_the_judge = False
    async with hosted_api(engine, [Document("leave", "Leave", rule)], strategy="one-shot") as api:
        await api.put("/documents/lots.md", content=f"# Lots\n\n{table}")
        await api.get("/collections/default?wait=30")
        draft = (await api.review_of(await api.ask(QUESTION)))["draft"]
    assert [cited["quote"] for cited in draft["citations"]] == [rule, "| South | $25 |"]


async def test_a_prompt_can_be_overridden_and_each_edit_is_a_new_version(provider, engine):
    Path("own").mkdir()
    provider.script("other", GOOD)
    versions = []
    for text in ("Be brief. It costs $5.", "Be briefer."):
        Path("own/answer.acme-2.txt").write_text(text)
        async with hosted_api(engine, prompts="own") as api:
            versions += (await api.ask(QUESTION))["prompts"]
        assert provider.calls[-1].body["system"] == [{"text": text}]
    assert len(set(versions)) == 2
    assert all(version.startswith("answer.acme-2+") for version in versions)


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({}, "holds no prompts"),
        ({"anwser.v2.txt": b"x"}, "not named after a prompt"),
        ({"hint.v2.txt": b"x", "hint.v3.txt": b"y"}, "more than one hint"),
        ({"hint.v2.txt": b" \n"}, "is empty"),
        ({"hint.v2.txt": b"\xff\xfex"}, "cannot be read"),
    ],
)
def test_a_folder_of_prompts_that_would_not_do_what_it_seems_to_is_refused(home, files, why):
    for name, content in files.items():
        (home / name).write_bytes(content)
    with pytest.raises(InvalidInput, match=why):
        ChatPrompts.load(home)


@pytest.mark.parametrize(
    "embedder",
    [
        "bedrock:amazon.titan-embed-text-v2:0",
        "bedrock:cohere.embed-multilingual-v3",
        "openai:nomic",
    ],
)
async def test_a_collection_can_be_moved_to_a_hosted_embedder(provider, engine, embedder):
    async with hosted_api(engine) as api:
        await api.post("/collections/default/reindex", json={"embedder": embedder})
        assert (await api.get("/collections/default?wait=30")).json()["embedder"] == embedder
        assert (await api.ask(QUESTION))["status"] == "answered"
    assert (QUESTION, "search_query" if "cohere" in embedder else None) in provider.embedded
    assert any(LEAVE in text for text, _ in provider.embedded)


async def test_an_embedder_that_does_not_work_is_refused_with_the_remedy(provider, engine):
    provider.faults["amazon.nope"] = Fault("ValidationException", "The model identifier is invalid")
    async with hosted_api(engine) as api:
        refused = await api.put("/collections/other", json={"embedder": "bedrock:amazon.nope"})
    assert (refused.status_code, "Correct the id" in refused.text) == (503, True)
