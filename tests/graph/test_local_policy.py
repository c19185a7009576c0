import pytest

from hintgate.corpus.chunking import chunk
from hintgate.corpus.documents import Document
from hintgate.graph.local.policy import LocalPolicy
from hintgate.graph.meter import Meter
from hintgate.graph.policy import Situation
from hintgate.graph.quoting import spelling
from hintgate.reward.scorer import Evidence, Passage, Signals
from tests.standins import Script

STEPS = "To claim an expense:\n\n1. Photograph the receipt.\n2. Submit it within 45 days."
TABLE = "| Country | Days |\n|---|---|\n| Japan | 20 |\n| Canada | 20 |"


@pytest.fixture
def draft(generator):
    async def draft(question, reply, *texts):
        generator.replies = Script(reply)
        chunks = [chunk(Document(f"{n}.md", "", x, "markdown"))[0] for n, x in enumerate(texts)]
        signals = Signals(keyword=1, dense=1)
        evidence = [Evidence(passage=Passage.of(x), signals=signals, score=0.9) for x in chunks]
        situation = Situation(question, question, {}, evidence, {x.id: x for x in chunks})
        return (await LocalPolicy(generator).draft(situation, None, Meter())).draft

    return draft


async def test_a_short_answer_stands_above_its_whole_paragraph(draft):
    paragraph = "Leave is **27 days**. It resets in April."
    written = await draft("How long is leave?", "27 days", f"Welcome.\n\n{paragraph}\n\nBye.")
    assert (written.short_answer, written.answer) == ("27 days", f"27 days\n\n{paragraph}")
    assert [citation.quote for citation in written.citations] == [paragraph]


async def test_a_procedure_is_quoted_and_never_generated(draft, generator):
    written = await draft("How do I claim an expense?", "Invent a step", f"Claim often.\n\n{STEPS}")
    assert (written.short_answer, written.answer, generator.prompts) == (None, STEPS, [])


async def test_one_item_is_not_offered_as_the_answer_to_a_list(draft):
    items = "Bring these:\n\n- a passport\n- your bank details"
    written = await draft("What do I need to bring?", "a passport", items)
    assert (written.short_answer, written.answer) == (None, items)


async def test_a_single_fact_inside_a_list_keeps_its_short_answer(draft):
    assert (
        await draft("How long do I have to submit?", "45 days", STEPS)
    ).short_answer == "45 days"


async def test_the_row_asked_about_is_quoted_with_its_headers(draft, generator):
    written = await draft("How many days in Canada?", "20", TABLE)
    assert written.answer == "20\n\nCountry: Canada; Days: 20"
    assert written.citations[0].quote == "| Canada | 20 |"
    assert generator.prompts[0].split("\n\n")[1] == "Country: Canada; Days: 20"


@pytest.mark.parametrize("question", ["Can I carry leave over?", "leave carries over?"])
async def test_a_yes_is_replaced_by_the_rule(draft, question):
    written = await draft(question, "yes", "Leave never carries over.")
    assert (written.short_answer, written.answer) == (None, "Leave never carries over.")


async def test_a_yes_that_takes_two_passages_comes_with_both(draft):
    written = await draft("Are Ann and Bo both in Leeds?", "yes", "Ann: Leeds.", "Bo: Leeds.")
    assert written.answer == "yes\n\nAnn: Leeds.\n\nBo: Leeds."


async def test_a_language_that_the_generator_cannot_write_is_answered_by_quoting(draft, generator):
    written = await draft(
        "有給休暇は何日?", "", "給与は毎月です。有給休暇は二十日です。申請は前日までです。"
    )
    assert (written.answer, generator.prompts) == ("有給休暇は二十日です。", [])


@pytest.mark.parametrize(
    ("written", "text", "expected"),
    [
        ("ukasz Nowak", "By Łukasz Nowak.", "Łukasz Nowak"),
        ("jean paul", "Ask Jean-Paul.", "Jean-Paul"),
        ("1,200", "It is £1,200 a year.", "£1,200"),
        ("21,000", "Limit: ¥21,000", "¥21,000"),
        ("260", "Up to C$260.", "C$260"),
        ("18 degrees", "Keep it at -18 degrees.", "-18 degrees"),
        ("18", "Ages 12-18.", "18"),
        ("prefix/bin", "Look in {prefix}/bin.", "{prefix}/bin"),
        ("15", "It takes 1.5 hours.", None),
        ("200", "It is £1,200 a year.", None),
        ("20", "Since 2026.", None),
        ("", "Anything.", None),
    ],
)
def test_a_short_answer_takes_the_sources_spelling(written, text, expected):
    assert spelling(written, text) == expected


@pytest.mark.parametrize(
    "label", ["**How do I get a refund?**", "How do I get a refund?", "REFUNDS"]
)
async def test_an_faq_is_answered_with_more_than_its_question(draft, label):
    page = f"{label}\n\nWrite to billing.\n\nCan I pay later?\n\nNo."
    assert (
        await draft("How do I get a refund?", "", page)
    ).answer == f"{label}\n\nWrite to billing."


@pytest.mark.parametrize(
    "steps",
    [
        "To reset the VPN:\n\n1. Quit.\n\nNote: this drops calls.\n\n2. Start.\n3. Sign in.",
        "Step 1: Quit.\n\nStep 2: Start.",
    ],
)
@pytest.mark.parametrize(
    "question",
    ["Steps to reset my VPN", "How\xa0do\xa0I reset it?", "What do I need to do to reset it?"],
)
async def test_a_procedure_is_quoted_to_its_last_step(draft, steps, question):
    assert (await draft(question, "Quit", f"You can do it.\n\n{steps}\n\nBye.")).answer == steps


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("How are expenses claimed?", "Email HR and wait"),
        ("How are expenses claimed?", "Photograph the receipt"),
        ("Which steps apply to an expense?", "Photograph the receipt"),
        ("Who are the people who submit?", "Photograph"),
    ],
)
async def test_neither_an_invention_nor_one_item_heads_a_list(draft, question, reply):
    assert (await draft(question, reply, STEPS)).answer == STEPS


async def test_two_passages_on_one_rule_do_not_earn_a_yes(draft):
    written = await draft("Can I expense alcohol?", "yes", "Never alcohol.", "No alcohol at all.")
    assert written.short_answer is None


@pytest.mark.parametrize(
    "question", ["Can you tell me the limit?", "Is the limit 50 or 100 euros?"]
)
async def test_not_every_question_that_opens_with_a_verb_wants_a_yes(draft, question):
    assert (await draft(question, "50 euros", "The limit is 50 euros.")).short_answer == "50 euros"


async def test_images_and_comments_stay_out_of_an_answer(draft):
    page = "Intro.\n\nLeave is 27 days.<!-- for now --> ![chart](data:image/png;base64,AAAA)"
    written = await draft("How long is leave?", "27 days", page)
    assert (written.answer, written.citations[0].location) == (
        "27 days\n\nLeave is 27 days.",
        "line 3",
    )


async def test_a_paragraph_comes_with_the_one_that_it_continues(draft):
    rule = "Laptops stay in the office.\n\nHowever, on-call staff may take one home."
    written = await draft("Can on-call staff take one home?", "yes", f"Welcome.\n\n{rule}\n\nBye.")
    assert (written.answer, written.citations[0].quote) == (rule, rule)


async def test_a_short_answer_that_ran_out_of_room_ends_with_its_sentence(draft, monkeypatch):
    monkeypatch.setattr("hintgate.reward.reading._ANSWER_TOKENS", 5)  # all that the stand-in uses
    text = "A pod is a team with a budget such as travel money. Pods meet weekly."
    written = await draft("What is a pod?", "a team with a budget such", text)
    assert written.short_answer == "a team with a budget such as travel money"


async def test_which_asks_for_one_item_of_a_list(draft):
    written = await draft("Which desk size is the default?", "large", "- small\n- large (default)")
    assert written.short_answer == "large"
