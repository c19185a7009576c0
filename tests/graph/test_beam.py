import pytest

from hintgate.corpus.documents import Document
from hintgate.graph import branching
from hintgate.graph.budget import Budget
from hintgate.graph.build import build_graph
from hintgate.graph.state import Found, Path, State
from hintgate.graph.thread import run_once
from hintgate.reward.scorer import CandidateScore, Grade, Plan, Planning, PlanScore, Query, Signals
from tests.standins import GATES

# The lead that looks better, Decoy, is a dead end. Kestrel leads on to the answer.
TRAIL = {
    "Beacon": "Beacon is run by Kestrel and was designed by Decoy.",
    "Decoy": "Decoy has closed.",
    "Kestrel": "Kestrel reports to Quennell.",
    "Quennell": "Quennell sits in Tartu.",
}
WORTH = {"Beacon": 0.9, "Decoy": 0.45, "Kestrel": 0.3, "Quennell": 0.4}


@pytest.fixture
def search(engine, corpus, scorer):
    corpus.add("c", [Document(name, name, text) for name, text in TRAIL.items()])

    async def grade(request):
        kept = [item.passage.title for item in request.evidence]

        def score(candidate):
            title = candidate.passage.title
            on_the_trail = kept and title in TRAIL[kept[-1]] and candidate.signals.hint_rank == 0
            return WORTH[title] if on_the_trail or (title == "Beacon" and not kept) else 0

        scores = [
            CandidateScore(search=score(candidate), relevance=None)
            for candidate in request.candidates
        ]
        return Grade(candidates=scores, sufficiency=float("Quennell" in kept))

    async def search(strategy, paths):
        scorer.grade = grade
        start = State(
            question="Beacon?",
            collection="c",
            gates=GATES,
            strategy=strategy,
            budget=Budget(paths=paths),
            evidence_only=True,
        )
        state = (await run_once(build_graph(engine.agent), start)).state
        chunks = corpus.fetch("c", [found.id for found in state.path.evidence])
        return [chunks[found.id].title for found in state.path.evidence]

    return search


async def test_a_second_path_gets_past_a_dead_end(search):
    assert await search("hint", 2) == await search("beam", 1) == ["Beacon", "Decoy"]
    assert await search("beam", 2) == ["Beacon", "Kestrel", "Quennell"]


def test_beam_takes_plans_and_then_their_queries_while_hint_takes_queries():
    scores = {"a": [0.1, 0.9, 0.2, 0.3], "b": [0.05], "c": [0.5, 0.4], "d": [0.6], "e": [0.01]}
    plans = [
        Plan(goal=name, queries=[Query(text=f"{name}{at}") for at in range(len(some))])
        for name, some in scores.items()
    ]
    planning = Planning(
        plans=[PlanScore(queries=query_scores, support=None) for query_scores in scores.values()]
    )

    def queries(strategy):
        paths = branching.branches(strategy, Path(), branching.options(plans, planning))
        return [" ".join(query.text for query in path.queries) for path in paths]

    assert queries("beam") == ["a1 a3 a2", "d0", "c0 c1"]
    assert queries("hint") == ["a1 d0 c0 c1 a3 a2 a0 b0"]
    plans[-1] = plans[-1].model_copy(update={"verifies": True})
    assert queries("beam")[0] == queries("hint")[0][:2] == "e0"


def test_paths_with_the_same_evidence_merge_and_keep_what_the_others_found():
    def path(**scores):
        signals = Signals(keyword=0, dense=0)
        return Path(
            evidence=[Found(id=name, signals=signals, score=scores[name]) for name in scores]
        )

    best, second = branching.survivors([path(a=0.2), path(b=0.8), path(b=0.7), path(c=0.1)], 2)
    assert (best.evidence, second.evidence) == (path(b=0.8).evidence, path(a=0.2).evidence)
    assert {found.id: found.score for found in best.pool} == {"a": 0.1, "c": 0.05}
