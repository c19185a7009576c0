from datetime import date

import pytest

from hintgate.corpus.attributes import Attributes
from hintgate.corpus.chunking import chunk
from hintgate.corpus.documents import Document
from hintgate.graph import reading, retrieval
from hintgate.graph.alternatives import scope_of
from hintgate.graph.meter import Meter
from hintgate.graph.policies.local.policy import LocalPolicy
from hintgate.graph.policies.local.sections import BEGINS_EARLIER, GOES_ON
from hintgate.graph.policies.local.short_answers import short_answer, spelling
from hintgate.graph.state import Found, Path, State
from hintgate.reward.scorer import Signals
from hintgate.text.terms import count_words, terms
from tests.standins import GATES, Script

STEPS = "To claim an expense:\n\n1. Photograph the receipt.\n2. Submit it within 45 days."
TABLE = "| Country | Days |\n|---|---|\n| Japan | 22 |\n| Canada | 20 |"


def filler(topic, words):
    return " ".join([f"The {topic} matters greatly."] * (words // 4))


class SharedWords:
    def relevance(self, pairs):
        return [4.0 * len(set(terms(query)) & set(terms(text))) for query, text in pairs]


@pytest.fixture
def propose(corpus, generator):
    """Each page's best chunk gets the next of `choices`. With None, the pages are a chain."""

    async def propose(question, reply, *pages, choices=(0.9,), **attributes):
        generator.replies = Script(reply)
        stated = Attributes(**attributes)
        documents = [
            Document(
                f"{n}.md",
                *(page if isinstance(page, tuple) else ("", page)),
                "markdown",
                (),
                stated,
            )
            for n, page in enumerate(pages)
        ]
        corpus.add("c", documents)
        hits = corpus.search("c", question, 20)
        chunks = corpus.fetch("c", [hit.chunk_id for hit in hits])
        found = [
            Found(
                id=next(
                    hit.chunk_id for hit in hits if chunks[hit.chunk_id].document_id == document.id
                ),
                signals=Signals(keyword=1, dense=1, relevance=1, choice=choice),
                score=0.9,
            )
            for document, choice in zip(documents, [*choices, *[0.01] * 9], strict=False)
        ]
        state = State(question=question, collection="c", gates=GATES, paths=[Path(evidence=found)])
        situation = retrieval.for_quoting(corpus, state, reading.for_quoting(state))
        return await LocalPolicy(generator, SharedWords(), generator).draft(
            situation, None, Meter()
        )

    return propose


@pytest.fixture
def draft(propose):
    async def draft(*given, **more):
        return (await propose(*given, **more)).draft

    return draft


async def test_a_short_answer_stands_above_the_section_with_its_scope(draft):
    section = "Leave is **27 days**.\n\nHowever, interns get none."
    page = ("Staff *UK*", f"Welcome.\n\n## Leave\n\n{section}\n\n## Pay\n\nMonthly.")
    written = await draft("How long is leave?", "27 days", page, valid_from=date(2026, 1, 1))
    assert written.answer == f"27 days\n\n**Staff \\*UK\\* > Leave (from 2026-01-01)**\n\n{section}"
    assert (written.short_answer, [citation.quote for citation in written.citations]) == (
        "27 days",
        [section],
    )


async def test_a_section_comes_with_its_subsections(draft):
    page = "## Reset the VPN\n\nDo this.\n\n### First\n\nQuit.\n\n### Then\n\nStart.\n\n## Mail"
    written = await draft("Do this to reset?", "", page)
    assert written.answer.split("\n\n") == [
        "**Reset the VPN**", "Do this.", "**First**", "Quit.", "**Then**", "Start."
    ]  # fmt: skip
    assert [cited.quote for cited in written.citations] == ["Do this.", "Quit.", "Start."]


async def test_a_quote_starts_where_the_answer_starts_and_keeps_what_follows(draft):
    rule = "Laptops stay in the office.\n\nOn-call staff are exempt."
    assert (
        await draft("Where do laptops stay?", "", f"{filler('desk', 80)}\n\n{rule}")
    ).answer == rule


@pytest.mark.parametrize(
    "long",
    [
        "\n\n".join(filler("badge", 60) for _ in range(9)),
        "\n".join(f"{number}. {filler('badge', 12)}" for number in range(1, 60)),
        "```\n" + "\n".join(f"badge --floor {number} --print" for number in range(200)) + "\n```",
        "\n\n".join("badge " + "社員証は総務で受け取ります。" * 20 for _ in range(9)),
    ],
    ids=["paragraphs", "list", "code", "Japanese"],
)
async def test_of_a_long_section_a_part_is_given_and_it_is_said_to_go_on(draft, long):
    answer = (await draft("badge", "", f"Wear your badge, always a badge.\n\n{long}")).answer
    assert 100 < count_words(answer) <= 250
    assert answer.endswith(GOES_ON)
    assert answer.count("```") % 2 == 0


@pytest.mark.parametrize(
    "steps",
    [
        STEPS,
        "To claim an expense:\n\n1. Quit.\n\nNote: this drops calls.\n\n2. Start.\n3. Sign in.",
        "**How do I claim an expense?**\n\nWrite to billing.",
    ],
)
async def test_a_procedure_is_quoted_to_its_last_step_and_an_invention_is_not(draft, steps):
    written = await draft(
        "How do I claim an expense?", "Email HR", f"{filler('desk', 80)}\n\n{steps}"
    )
    assert (written.short_answer, written.answer) == (None, steps)


async def test_the_row_asked_about_is_quoted_with_its_headers(draft, generator):
    written = await draft("How many days in Canada?", "20", TABLE)
    assert written.answer == "Country: Canada; Days: 20"
    assert written.citations[0].quote == "| Canada | 20 |"
    assert generator.prompts[0].split("\n\n")[1] == "Country: Canada; Days: 20"


async def test_every_row_is_given_if_the_question_does_not_say_which(draft):
    written = await draft("How many days?", "22", TABLE)
    assert written.answer == "Country: Japan; Days: 22\nCountry: Canada; Days: 20"


async def test_a_table_of_steps_is_given_whole(draft):
    table = "| Step | Action |\n|---|---|\n| 1 | Open it |\n| 2 | Type a password |\n| 3 | Save |"
    assert (await draft("Reset my password", "", table)).answer.count("Step: ") == 3


async def test_steps_under_headings_of_their_own_are_given_to_the_last(draft):
    steps = "".join(f"\n\n### Step {number}\n\n{filler('form', 50)}" for number in (1, 2, 3))
    answer = (
        await draft("How do I get a laptop?", "", f"## Kit\n\nTo get a laptop:{steps}")
    ).answer
    assert ("**Step 3**" in answer, GOES_ON in answer) == (True, False)


@pytest.mark.parametrize(("count", "opening"), [(10, "1. "), (30, BEGINS_EARLIER)])
async def test_a_list_is_whole_if_it_fits_and_a_lost_start_is_marked(draft, count, opening):
    steps = "\n".join(f"{number}. {filler('form', 20)}" for number in range(1, count + 1))
    answer = (await draft("badge", "", f"{steps} Get a badge.")).answer
    assert (answer.startswith(opening), answer.endswith("badge.")) == (True, True)


async def test_a_row_that_is_too_long_is_cut(draft):
    answer = (
        await draft("Japan", "", f"{TABLE} Japan, {'so be it, ' * 99}|".replace("20 |", ""))
    ).answer
    assert count_words(answer) <= 250


async def test_a_passage_whose_rows_are_all_outmatched_adds_nothing(corpus, generator):
    rows = "".join(f"\n| City{number} | {number} euros a night |" for number in range(60))
    corpus.add("c", [Document("a", "", f"| City | Limit |\n|---|---|{rows}", "markdown")])
    signals = Signals(keyword=1, dense=1, choice=0.3)
    found = [
        Found(id=chunk.id, signals=signals, score=0.2)
        for chunk in corpus.index.between("c", "a", 0, 9999)
    ]
    state = State(question="City3", collection="c", gates=GATES, paths=[Path(evidence=found)])
    situation = retrieval.for_quoting(corpus, state, found)
    policy = LocalPolicy(generator, SharedWords(), generator)
    answer = (await policy.draft(situation, None, Meter())).draft.answer
    assert (len(found), answer) == (2, "City: City3; Limit: 3 euros a night")


async def test_a_yes_is_left_to_the_rule_itself(draft):
    written = await draft("Can I carry leave over?", "yes", "Yes, but leave never carries over.")
    assert written.short_answer is None


async def test_the_generator_is_spared_a_doubtful_passage_and_another_script(draft, generator):
    await draft("How long is leave?", "27 days", "Leave is 27 days.", choices=[0.2])
    written = await draft("有給休暇は何日?", "", "有給休暇は二十日です。申請は前日までです。")
    assert (written.answer, generator.prompts) == ("有給休暇は二十日です。申請は前日までです。", [])


@pytest.mark.parametrize(("second", "shown"), [(0.3, True), (0.05, False)])
async def test_a_second_passage_is_given_only_if_it_may_answer(draft, second, shown):
    pages = ("Leave", "Leave is long."), ("Questions", "Ask Ingrid about leave.")
    written = await draft("leave", "", *pages, choices=[0.6, second])
    assert ("Ingrid" in written.answer, len(written.citations)) == (shown, 1 + shown)


async def test_a_chain_opens_with_the_passage_that_answers(draft):
    pages = "Kestrel sits in Leeds.", "Beacon is owned by Kestrel."
    written = await draft("Where is Beacon's owner?", "Leeds", *pages, choices=[None, None])
    assert written.answer.split("\n\n") == ["Leeds", *pages]


NOTICE = [
    (f"Staff in {country}", f"## Notice\n\nGive {days} days of notice.")
    for country, days in [("Chile", 30), ("Nepal", 60)]
]


async def test_alternatives_are_given_each_with_its_scope_and_no_headline(draft):
    written = await draft("How much notice?", "30 days", *NOTICE)
    assert written.answer.split("\n\n") == [
        "**Staff in Chile > Notice**",
        "Give 30 days of notice.",
        "**Staff in Nepal > Notice**",
        "Give 60 days of notice.",
    ]


async def test_a_question_that_says_which_gets_no_alternative(draft):
    assert "Nepal" not in (await draft("How much notice in Chile?", "30 days", *NOTICE)).answer


async def test_alternatives_too_long_to_give_are_asked_about(propose):
    pages = [(title, f"{text} {filler('contract', 160)}") for title, text in NOTICE]
    asked = await propose("How much notice?", "", *pages)
    assert asked.question == "Which do you mean: Staff in Chile or Staff in Nepal?"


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
    ("written", "text", "expected"),
    [
        ("7", "Reply within 7 days of it.", "7 days"),
        ("20", "Up to 20 people across teams may.", None),
        ("7", "It takes 7 days, or 7 weeks.", None),
        ("1921", "In 1921 Hollis founded it.", "1921"),
        ("1500", "You get 1500 euros a year.", "1500 euros"),
        ("7", "The limit is 7.", "7"),
    ],
)
def test_a_bare_figure_gets_its_unit(written, text, expected):
    assert short_answer(written, text, is_row=False) == expected


async def test_images_and_comments_stay_out_of_an_answer(draft):
    page = "Leave is 27 days.<!-- for now --> ![chart](data:image/png;base64,AAAA)"
    assert (await draft("How long is leave?", "", page)).answer == "Leave is 27 days."


async def test_words_that_ran_out_of_room_are_no_short_answer(draft, monkeypatch):
    monkeypatch.setattr("hintgate.reward.reading._ANSWER_TOKENS", 5)  # all that the stand-in uses
    written = await draft("What is a pod?", "a team with a", "A pod is a team with a budget.")
    assert written.short_answer is None


@pytest.mark.parametrize(
    ("heading", "path"),
    [
        ("<%= current_page.data.title %>", "Passwords"),
        ("{{ page.title }}", "Passwords"),
        ("{{ user.name }}", "{{ user.name }} > Passwords"),
        ("{{ title }} in {{ country }}", "{{ title }} in {{ country }} > Passwords"),
    ],
)
def test_a_placeholder_for_the_title_is_left_out_of_the_scope_and_the_location(heading, path):
    text = f"# {heading}\n\n## Passwords\n\nUse twelve characters."
    (piece,) = chunk(Document("logins", "Logins", text, "markdown"))
    assert (scope_of(piece), piece.location) == (f"Logins > {path}", path)


PLANS = "| Plan | Price | Annual price |\n|---|---|---|\n| Pro | $25 | $250 |\n"
BLANK = "| Enterprise | | $5000 |\n"
MORE_PLANS = "".join(f"| Tier{number} | ${number} | ${number}0 |\n" for number in range(60))


@pytest.mark.parametrize("choices", [(0.9, 0.01), (None, None)], ids=["alone", "chained"])
@pytest.mark.parametrize(
    "page",
    [PLANS + BLANK, f"Our plans are below.\n\n{PLANS}{BLANK}", PLANS + BLANK + MORE_PLANS],
    ids=["bare", "introduced", "long"],
)
async def test_a_blank_cell_is_no_answer(propose, page, choices):
    question = "What is the price of the Enterprise plan?"
    pages = [page, "Each plan has a price."][:: -1 if choices[0] is None else 1]
    assert (await propose(question, "", *pages, choices=choices)).missing == "Price"


@pytest.mark.parametrize(
    ("question", "page", "expected"),
    [
        ("What is the annual price of Enterprise?", PLANS + BLANK, "$5000"),
        ("What is the price of Pro?", PLANS + BLANK, "$25"),
        ("What is the price of Enterprise?", f"{PLANS}{BLANK}\nEnterprise is by quote.", "quote"),
        ("How much sick leave?", "| | |\n|---|---|\n| Leave | 25 |\n| Sick leave | 10 |", "10"),
    ],
)
async def test_a_blank_cell_that_is_not_asked_for_withholds_nothing(
    draft, question, page, expected
):
    assert expected in (await draft(question, "", page)).answer


def test_the_link_that_completed_a_chain_is_quoted_whatever_its_own_score():
    signals = Signals(keyword=1, dense=1, relevance=1)
    links = [
        Found(id=id_, signals=signals, score=score) for id_, score in (("a", 0.9), ("b", 0.08))
    ]
    path = Path(evidence=links, first_sufficiency=0.05, unread_sufficiency=0.6)
    state = State(question="Q", collection="c", gates=GATES, paths=[path])
    assert reading.for_quoting(state) == links
