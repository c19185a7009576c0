"""Training the prose score, with a scripted writer, judge and marker."""

import re
from contextlib import AsyncExitStack, closing
from dataclasses import replace

import numpy as np
import pytest

from hintgate.app.bootstrap.hosted import Hosted
from hintgate.app.bootstrap.stores import Stores
from hintgate.app.config.settings import Settings
from hintgate.corpus.documents import Document
from hintgate.errors import InvalidInput
from hintgate.graph.state import Gates, State
from hintgate.reward import checkpoint
from hintgate.reward.prm import PRM
from hintgate.training.data.datasets import Dataset
from hintgate.training.data.examples import Example
from hintgate.training.data.memo import Memo
from hintgate.training.data.workspace import Workspace
from hintgate.training.evaluation import thresholds
from hintgate.training.evaluation.marker import Marker
from hintgate.training.prm.fitting import Recipe
from hintgate.training.prm.prose.drafts import DraftCollector
from hintgate.training.prm.prose.train import train_prose
from tests.hosted import judge
from tests.standins import overlap_models

ROOMS = range(100, 132)
SHIPPED = checkpoint.load(checkpoint.SHIPPED)


def rooms():
    """Only a judge can tell the right answer from the wrong one."""
    said = {f"r{room}": f"Room {room} opens at dawn" for room in ROOMS}
    examples = [
        Example(
            id=id_,
            question=f"When does room {id_[1:]} open?",
            evidence=[text],
            answers=[text.replace("at dawn", "early")],
            wrong_answers=[text.replace("at dawn", "late")],
        )
        for id_, text in said.items()
    ]
    documents = {id_: Document(id_, id_, f"{text}.") for id_, text in said.items()}
    return Dataset("rooms", documents, examples)


@pytest.fixture
async def train(provider, engine, home):
    def answer(call):
        (room,) = re.findall(r"Question: When does room (\d+)", call.turns[0])
        return f"Answer: At sunrise [@r{room}]."

    provider.script("answer", answer)
    provider.script("judge", judge(["early", "sunrise"], quote="opens at dawn"))
    provider.script("other", "Mark: right")
    async with AsyncExitStack() as stack:
        hosted = Hosted(settings := Settings(), stack)
        policy = hosted.policy(Stores(settings, stack).hints)
        scorer = PRM(SHIPPED.heads, overlap_models(), SHIPPED.info)
        agent = replace(engine.agent, policy=policy, scorer=scorer)
        memo = stack.enter_context(closing(Memo(home / "memo")))
        collector = DraftCollector(agent, policy, Marker(hosted.caller("marker")), memo)
        start = State(
            question="", collection="", gates=Gates(**dict(SHIPPED.info)), strategy="one-shot"
        )
        workspace = Workspace(agent.corpus, home)
        yield lambda count: train_prose(
            [rooms()], collector, start, workspace, SHIPPED, Recipe(count), lambda *_: None
        )


async def test_it_learns_from_the_judge_keeps_the_other_scores_and_pays_once(train, provider):
    with pytest.raises(InvalidInput, match="the prose score"):
        await train(5)
    trained = await train(len(ROOMS))
    metrics = trained.manifest.provenance.metrics
    assert (metrics["prose_drafts"], metrics["prose_wrong_drafts"]) == (96, 32)
    assert metrics["prose_auroc"] == 1 > metrics["prose_unjudged_auroc"]
    assert (len(provider.of("answer")), len(provider.of("judge"))) == (32, 96)
    assert (trained.heads["answer"].nodes == SHIPPED.heads["answer"].nodes).all()
    assert checkpoint.question_key("When does room 100 open?") in trained.seen > SHIPPED.seen
    assert trained.thresholds.prose_sure == 1  # nothing local tells these drafts apart


def test_the_release_threshold_rises_only_if_drafts_that_pass_are_often_wrong():
    scores = np.linspace(0.6, 0.99, 100)
    assert thresholds.prose_release(scores, scores > 0.605) == 0.5
    assert thresholds.prose_release(scores, scores > 0.8) == pytest.approx(0.8, abs=0.01)
