"""A tiny task: of four queries, only "Kestrel" finds the second passage that the question needs."""

from dataclasses import dataclass

from hintgate.corpus.documents import Document
from hintgate.graph.agent import Agent
from hintgate.graph.state import State
from hintgate.reward.scorer import CandidateScore, Grade
from hintgate.training.data.examples import Example
from hintgate.training.tuning.steps.environment import Environment
from tests.standins import DOCUMENTS, GATES, Script, ScriptedGenerator, ScriptedScorer, local_policy

EXAMPLE = Example(
    id="1",
    question="Who heads the owner of the Beacon service?",
    answers=["Marisol Quennell"],
    supporting_ids=["beacon", "kestrel"],
)
TEMPLATE = State(question="", collection="c", gates=GATES)
QUERIES = ("Kestrel", "Laptops", "Sabbatical", "Employees")
RIGHT, WRONG, *_ = ACTIONS = [f"Missing: head Query: {query}" for query in QUERIES]


@dataclass
class ToyScorer(ScriptedScorer):
    async def grade(self, request):
        def score(candidate):
            name, hinted = candidate.passage.document_id, candidate.signals.hint_keyword
            return 0.9 if name == "beacon" or (name == "kestrel" and hinted) else 0.01

        scores = [
            CandidateScore(search=score(candidate), relevance=None)
            for candidate in request.candidates
        ]
        return Grade(candidates=scores, sufficiency=0.9 if len(request.evidence) > 1 else 0.2)


def toy_environment(corpus, **more):
    fillers = [
        Document(f"{query} {n}", query, f"{query} rule {n}.")
        for query in QUERIES[1:]
        for n in range(3)
    ]
    corpus.add("c", [*DOCUMENTS, *fillers])
    policy = local_policy(ScriptedGenerator(Script("Marisol Quennell")))
    return Environment(Agent(corpus, policy, ToyScorer(), **more))
