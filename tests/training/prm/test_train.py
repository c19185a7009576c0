import json
import random
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np
import pytest

from hintgate.errors import InvalidInput
from hintgate.graph.agent import Agent
from hintgate.graph.build import build_graph
from hintgate.graph.retrieval import ranked_chunks
from hintgate.graph.state import Gates, State, Strategy
from hintgate.graph.thread import run_once
from hintgate.reward import checkpoint
from hintgate.reward.checkpoint import SHIPPED
from hintgate.reward.neural import Completion
from hintgate.reward.prm import PRM
from hintgate.training.data.datasets import find_training_sets
from hintgate.training.data.memo import Memo, MemoEmbedder
from hintgate.training.data.workspace import Workspace
from hintgate.training.evaluation import thresholds
from hintgate.training.prm.curriculum import plan
from hintgate.training.prm.fitting import Recipe
from hintgate.training.prm.rollouts import Parts
from hintgate.training.prm.train import train
from tests.standins import WordEmbedder, local_policy, overlap_models

SERVICES = 120


class LastWord:
    name = "last word"

    def complete(self, prompt, max_tokens, count):
        return Completion(((prompt.split("\n\n")[1].split()[-1], 0.5),), 1, 1)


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
    return find_training_sets([Path()]), [question["question"] for question in questions]


@pytest.fixture
def trainer(corpus, home):
    parts = Parts(corpus, local_policy(LastWord()), overlap_models(LastWord()))

    async def trainer(out, folder=home, report=lambda *_: None):
        material, workspace = find_training_sets([Path()]), Workspace(corpus, folder)
        return await train(material, parts, workspace, Recipe(per_set=100), Path(out), report)

    return trainer


async def hops(trained, strategy, two_hop_set, corpus, home):
    """On how many of the 20 unseen services the two best passages are the right ones."""
    material, questions = two_hop_set
    scorer = PRM(trained.heads, overlap_models(LastWord()), trained.info)
    graph = build_graph(Agent(corpus, local_policy(LastWord()), scorer))
    documents = material.questions[0].documents
    collection = Workspace(corpus, home).collection("teams", documents, lambda *_: None)
    count = 0
    for number in range(SERVICES - 20, SERVICES):
        start = State(
            question=questions[number],
            collection=collection,
            gates=Gates(**dict(trained.info)),
            strategy=strategy,
            evidence_only=True,
        )
        state = (await run_once(graph, start)).state
        best = {chunk.document_id for chunk, _ in ranked_chunks(corpus, state, 2)}
        count += best == {f"s{number}", f"t{number}"}
    return count


async def test_training_learns_to_hop_repeats_itself_and_resumes(
    two_hop_set, trainer, corpus, home
):
    first = await trainer("a")
    hopped = {
        strategy: await hops(first, strategy, two_hop_set, corpus, home)
        for strategy in get_args(Strategy)
    }
    assert min(hopped["hint"], hopped["beam"]) >= 16 > hopped["one-shot"]

    (home / "Searching, round 2.npz").unlink()
    (home / "Drafting.npz").write_bytes(b"cut short")
    tasks = set()
    assert (await trainer("b", report=lambda task, *_: tasks.add(task))).version == first.version
    assert {"Searching, round 1 (saved)", "Searching, round 2", "Drafting"} <= tasks


async def test_training_learns_to_hop_from_final_answers_alone(two_hop_set, trainer, corpus, home):
    rows = map(json.loads, Path("teams/train.jsonl").read_text().splitlines())
    bare = (json.dumps({"question": row["question"], "answers": row["answers"]}) for row in rows)
    Path("teams/train.jsonl").write_text("\n".join(bare))
    assert await hops(await trainer("a"), "hint", two_hop_set, corpus, home) >= 16


async def test_what_a_small_set_cannot_teach_is_borrowed_and_named(two_hop_set, trainer):
    rows = Path("teams/train.jsonl").read_text().splitlines()
    Path("teams/train.jsonl").write_text("\n".join(rows[:30]))
    trained = await trainer("a")
    assert {"answer score", "release threshold"} <= set(trained.manifest.provenance.borrowed)
    assert trained.info.thresholds.release == checkpoint.load(SHIPPED).info.thresholds.release


def test_rounds_share_no_question_and_calibration_shares_no_document(two_hop_set, corpus):
    (dataset,) = two_hop_set[0].questions
    corpus.add("c", list(dataset.documents.values()))
    again = [
        example.model_copy(update={"id": f"{example.id} again"}) for example in dataset.examples
    ]
    dataset = replace(dataset, examples=dataset.examples + again)
    curriculum = plan([dataset], {"teams": "c"}, corpus, per_set=100, seed=0)
    trained = [
        task.gold.example for some in (*curriculum.searching, curriculum.drafting) for task in some
    ]
    held = [task.gold.example for task in curriculum.calibrating]
    assert (len({example.id for example in trained}), len(trained), len(held)) == (100, 100, 7)
    assert {example.question for example in held}.isdisjoint(
        example.question for example in trained
    )


def test_a_set_whose_labels_name_a_missing_document_is_refused(two_hop_set):
    row = {"id": "q", "question": "A?", "answers": ["a"], "supporting_ids": ["gone"]}
    Path("teams/train.jsonl").write_text(json.dumps(row))
    with pytest.raises(InvalidInput, match=r"Question q .* names 'gone'"):
        find_training_sets([Path("teams")])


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
