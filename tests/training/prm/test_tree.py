import pytest

from hintgate.corpus.documents import Document
from hintgate.graph.state import Path, State
from hintgate.reward.scorer import Query
from hintgate.training.data.examples import Example
from hintgate.training.data.labels import gold, guess_gold
from hintgate.training.prm.judging import AnswerJudge, Judge
from hintgate.training.prm.tree import Choice, PlanNode, SearchNode, Tree
from tests.standins import DOCUMENTS, GATES, Script

QUESTION = "Who heads the owner of the Beacon service?"
EXAMPLE = Example(
    id="1", question=QUESTION, answers=["Marisol Quennell"], supporting_ids=["beacon", "kestrel"]
)


@pytest.fixture
def grow(engine, corpus):
    corpus.add("c", DOCUMENTS)

    async def grow(judge, labels):
        tree = Tree(
            judge(engine.agent, State(question=QUESTION, collection="c", gates=GATES), labels)
        )
        await tree.grow(20)
        evidence = [found.id for found in tree.best().path.evidence]
        return tree, {chunk.document_id for chunk in corpus.fetch("c", evidence).values()}

    return grow


async def test_with_gold_paragraphs_the_tree_finds_them_without_generating(grow, generator):
    tree, best = await grow(Judge, gold(EXAMPLE, {document.id: document for document in DOCUMENTS}))
    assert (best, tree.best().outcome, generator.prompts) == ({"beacon", "kestrel"}, 0.95, [])
    choice = tree.choices[0]
    values = choice.values(tree.judge.plan_rewards(choice.at.path, choice.queries))
    worth = {query.text: value for query, value in zip(choice.queries, values, strict=True)}
    assert worth["Kestrel"] > 0
    good, bad = (
        [child for child in tree.root.children if child.reward == sign] for sign in (1, -1)
    )
    assert min(node.value for node in good) > max(node.value for node in bad)


async def test_from_the_answer_alone_it_finds_the_bridge_and_not_a_chance_mention(
    grow, corpus, generator
):
    generator.replies = Script("Marisol Quennell")
    corpus.add("c", [Document("choir", "Choir", "Marisol Quennell sings alto.")])
    guess = guess_gold(EXAMPLE, corpus, "c")
    assert len(guess.needed[0]) == 2
    assert (await grow(AnswerJudge, guess))[1] == {"beacon", "kestrel"}
    assert len(generator.prompts) <= 3


async def test_evidence_that_gives_a_wrong_draft_does_not_win(grow, corpus, generator):
    generator.replies = Script("Kestrel")
    tree, _ = await grow(AnswerJudge, guess_gold(EXAMPLE, corpus, "c"))
    assert tree.best().outcome < 0


def test_plan_values_worked_by_hand():
    a, b, c = (Query(text=text) for text in "abc")
    children = [
        PlanNode(Path(queries=[a]), reward=1, visits=2, total=1.8),
        PlanNode(Path(queries=[b]), reward=1, visits=1, total=0.1),
    ]
    choice = Choice(SearchNode(Path(), 1, children=children), [a, b, c])
    assert choice.values([1, 1, -1]) == pytest.approx([1.2, 0.8, -1])
    assert children[0].value == pytest.approx(2.8 / 3)
