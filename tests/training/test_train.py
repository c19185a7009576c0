import json
import random
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from hintgate.errors import InvalidInput
from hintgate.graph.build import build_graph
from hintgate.graph.local.policy import LocalPolicy
from hintgate.graph.nodes import Agent
from hintgate.graph.policy import Completion
from hintgate.graph.retrieval import ranked_chunks
from hintgate.graph.state import Gates, State
from hintgate.graph.thread import run_once
from hintgate.reward.neural import Models
from hintgate.reward.prm import PRM
from hintgate.training import thresholds
from hintgate.training.curriculum import plan
from hintgate.training.datasets import find_material
from hintgate.training.fitting import Recipe
from hintgate.training.memo import Memo, MemoEmbedder
from hintgate.training.rollouts import Parts
from hintgate.training.train import train
from hintgate.training.workspace import Workspace
from tests.standins import OverlapModels, WordEmbedder

SERVICES = 120


class LastWord:
    name = "last word"

    def complete(self, prompt, max_tokens):
        return Completion(prompt.split("\n\n")[0].split()[-1], 1, 1)


@pytest.fixture
def two_hop_set():
    """Services, their teams and the teams' cities. The last 20 services are never asked about."""
    rng = random.Random(0)
    documents, questions = [], []
    for number in range(SERVICES):
        service, team, city = ("".join(rng.choices("bdfgklmprtuao", k=8)).title() for _ in range(3))
        documents.append({"id": f"s{number}", "title": service, "text": f"It is run by {team}."})
        documents.append({"id": f"t{number}", "title": team, "text": f"They sit in {city}."})
        questions.append(
            {
                "question": f"Where does the team that runs {service} sit?",
                "answers": [city] if number % 5 else [],
                "supporting_ids": [f"s{number}", f"t{number}"] if number % 5 else [],
            }
        )
    Path("teams").mkdir()
    Path("teams/corpus.jsonl").write_text("\n".join(map(json.dumps, documents)))
    Path("teams/train.jsonl").write_text("\n".join(map(json.dumps, questions[:-20])))
    Path("teams/dev.jsonl").write_text("never opened")
    return find_material([Path()]), [question["question"] for question in questions]


async def test_training_learns_to_hop_and_is_repeatable(two_hop_set, corpus, home):
    datasets, questions = two_hop_set
    parts = Parts(corpus, LocalPolicy(LastWord()), Models(*[OverlapModels()] * 3))
    workspace, recipe = Workspace(corpus, home), Recipe(per_set=100)
    first, second = [
        await train(datasets, parts, workspace, recipe, Path(out), lambda *_: None) for out in "ab"
    ]
    assert first.version == second.version

    scorer = PRM(first.heads, parts.models, first.info)
    graph = build_graph(Agent(corpus, parts.policy, scorer))
    collection = workspace.collection("teams", datasets.questions[0].documents, lambda *_: None)
    hopped = {"hint": 0, "one-shot": 0}
    for strategy in hopped:
        for number in range(SERVICES - 20, SERVICES):
            start = State(
                question=questions[number],
                collection=collection,
                gates=Gates(**dict(first.info)),
                strategy=strategy,
            )
            state = (await run_once(graph, start)).state
            best = {chunk.document_id for chunk, _ in ranked_chunks(corpus, state)[:2]}
            hopped[strategy] += best == {f"s{number}", f"t{number}"}
    assert hopped["hint"] >= 16 > hopped["one-shot"]


def test_no_question_is_used_in_two_rounds(two_hop_set):
    curriculum = plan(two_hop_set[0].questions, {"teams": "c"}, per_set=100, seed=0)
    ids = [
        x.gold.example.id for round_ in (*curriculum.searching, curriculum.drafting) for x in round_
    ]
    assert len(ids) == len(set(ids)) == 100


def test_a_set_whose_labels_name_no_document_is_refused(two_hop_set):
    Path("teams/train.jsonl").write_text('{"id": "q", "question": "A?", "answers": ["a"]}')
    with pytest.raises(InvalidInput, match=r"Question q .* names no document"):
        find_material([Path("teams")])


def test_the_release_threshold_is_the_loosest_with_a_tenth_wrong():
    scores = np.arange(20, 0, -1) / 20
    right = np.array([True] * 5 + [False] + [True] * 6 + [False] * 8)
    assert thresholds.release(scores, right) == scores[11]
    assert thresholds.release(scores, ~np.ones(20, dtype=bool)) == 1


def test_model_outputs_are_remembered_between_processes(tmp_path):
    model = WordEmbedder()
    for texts in (["a cat", "a dog"], ["a dog", "a bird", "a bird"]):
        with closing(Memo(tmp_path / "memo")) as memo:
            vectors = MemoEmbedder("m", model, memo).embed(texts)
    assert model.embedded == ["a cat", "a dog", "a bird"]
    assert np.array_equal(vectors, WordEmbedder().embed(texts))
