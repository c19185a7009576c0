import asyncio
import json
import math
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import pytest

from tests.training.tuning.tiny import KINDS, TunableModel, tiny, torch, tuned, undecided

# isort: split
from hintgate.corpus.search import Corpus
from hintgate.graph.critics import rubric
from hintgate.graph.meter import Meter
from hintgate.infra.models.runtime import Runtime
from hintgate.infra.models.tuned import TunedModel
from hintgate.infra.qdrant.edge import EdgeIndex
from hintgate.training.tuning.gym import Gym
from hintgate.training.tuning.material import TrainingSource
from hintgate.training.tuning.steps.environment import Environment
from hintgate.training.tuning.steps.rewards import ProcessScores, Reward
from hintgate.training.tuning.steps.row_files import write_rows
from tests.processes import REAL, cli
from tests.standins import WordEmbedder
from tests.training.tuning.toy import ACTIONS, EXAMPLE, RIGHT, TEMPLATE, WRONG, toy_environment

PRM = Reward(ProcessScores())


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    with closing(EdgeIndex(tmp_path_factory.mktemp("index"))) as index:
        yield toy_environment(Corpus(index, WordEmbedder()))


@pytest.fixture(scope="module")
def position(environment):
    return asyncio.run(environment.begin(EXAMPLE, TEMPLATE))


@pytest.fixture(scope="module", params=KINDS)
def start(request, tmp_path_factory, environment, position):
    folder = tmp_path_factory.mktemp("start")
    return asyncio.run(undecided(request.param, folder, environment, position))


@pytest.fixture
def runtime():
    with closing(Runtime(None, threads=1)) as runtime:
        yield runtime


@pytest.fixture
def reward_of(environment, position):
    async def reward_of(folder):
        tunable, gym = (
            TunableModel.load(str(folder)),
            Gym(environment, PRM, asyncio.get_running_loop()),
        )
        torch.manual_seed(1)
        texts = [tunable.decode(ids) for ids in tunable.write([position.prompt], 8, samples=100)]
        return fmean(await asyncio.to_thread(gym.returns, position, texts))

    return reward_of


def lessons(environment, copies=1, **more):
    questions = [(EXAMPLE.model_copy(update={"id": str(n)}), TEMPLATE) for n in range(copies)]
    return TrainingSource(Environment(replace(environment.agent, **more)), PRM, questions)


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("sft", {"steps": 40}),
        ("dpo", {"steps": 30, "rate": 0.002}),
        ("grpo", {"steps": 12, "rate": 0.003, "batch": 1, "group": 12}),
        ("grpo", {"steps": 15, "rate": 0.01, "batch": 1, "group": 12, "lora": 4}),
    ],
)
async def test_the_reward_rises(method, settings, start, environment, runtime, reward_of):
    """From about -0.55, which is one right query in four, towards 0.45."""
    sampling = TunedModel(runtime, start, "writer", sampling=True)
    source = lessons(environment, 6, writer=sampling if method != "grpo" else None)
    tuning = await tuned(Path("out"), source, method=method, model=start, **settings)
    assert await reward_of("out/writer") > await reward_of(start) + 0.4
    assert len(tuning.history.rows) == settings["steps"]
    assert Path("out/history.png").read_bytes().startswith(b"\x89PNG")


async def test_under_arco_the_reward_rises_and_the_rubric_is_served_as_it_was_trained(
    start, environment, position, runtime, reward_of, monkeypatch
):
    # In int8, so small a model's scores move by up to 0.1, and differently on each processor.
    monkeypatch.setattr("hintgate.training.tuning.conversion.QUANTIZATION", "float32")
    monkeypatch.setattr(TunedModel, "compute_type", "float32")
    settings = {"steps": 20, "rate": 0.003, "batch": 6}
    tuning = await tuned(
        Path("out"), lessons(environment, 6), method="arco", model=start, **settings
    )
    assert await reward_of("out/writer") > await reward_of(start) + 0.4
    error = tuning.history.summary()["arco sum error"]
    assert error["last"] < error["first"]

    served = rubric.Rubric(TunedModel(runtime, Path("out/rubric"), "rubric"))
    search, _ = await environment.step(position, RIGHT)
    remarks = await served.remarks(search, Meter())
    assert len(remarks) > 1
    critic, texts = (
        TunableModel.load("out/rubric", 1),
        rubric.prefixes([remark.text for remark in remarks]),
    )
    heads = critic([rubric.prompt_for(search)], [critic.encode(texts[-1])]).heads[0, :, 0]
    trained = [heads[len(critic.encode(text)) - 1].item() for text in texts]
    assert [remark.score for remark in remarks] == pytest.approx(trained, abs=0.005)
    assert max(map(abs, trained)) > 0.2


async def test_value_heads_learn_beside_the_likelihood(start, position):
    values = {RIGHT: [0.8, -0.5], WRONG: [-0.8, 0.5]}
    shared = {"prompt": position.prompt, "searched": "Found: Kestrel"}
    rows = [
        {
            **shared,
            "completion": completion,
            "imitate": completion == RIGHT,
            "plan_value": plan_value,
            "search_value": z,
        }
        for completion, (plan_value, z) in values.items()
    ]
    await tuned(Path("out"), rows, method="sft", model=start, steps=100, value_heads=True)
    tunable = TunableModel.load("out/writer", heads=2)
    for action, wanted in values.items():
        read = tunable(list(shared.values()), [tunable.encode(action)] * 2)
        assert read.heads[:, -1].diagonal().tolist() == pytest.approx(wanted, abs=0.2)
        assert read.written[0].sum().exp().item() == pytest.approx(float(action == RIGHT), abs=0.1)


async def test_the_served_copy_writes_what_the_model_does(start, position, runtime):
    written = TunedModel(runtime, start, "writer").complete(position.prompt, 8, 4)
    assert sorted(text for text, _ in written.candidates) == sorted(ACTIONS)


@pytest.mark.parametrize("method", ["dpo", "grpo"])
async def test_a_stopped_run_ends_as_one_that_never_stopped(method, start, environment, position):
    class Stopped(Exception):
        pass

    def stop(task, done, total):
        if task.startswith("Tuning") and done == 7:
            raise Stopped

    rows = [
        {"prompt": position.prompt, "chosen": RIGHT, "rejected": action} for action in ACTIONS[1:]
    ]
    source, taken = rows if method == "dpo" else lessons(environment), []
    settings = {"method": method, "model": start, "steps": 8, "batch": 1, "rate": 0.001}
    await tuned(Path("whole"), source, **settings)
    with pytest.raises(Stopped):
        await tuned(Path("out"), source, stop, **settings)
    resumed = await tuned(Path("out"), source, lambda *progress: taken.append(progress), **settings)
    assert [done for task, done, _ in taken if task.startswith("Tuning")] == [6, 7, 8]
    assert [row["step"] for row in resumed.history.rows] == list(range(1, 9))
    weights = [Path(folder, "writer/model.safetensors").read_bytes() for folder in ("whole", "out")]
    assert weights[0] == weights[1]


def test_the_command_tunes_on_exported_rows_and_keeps_runs_apart():
    tiny("decoder").save(Path("model"))
    write_rows(Path("rows.jsonl"), [{"prompt": "Known:\n", "completion": RIGHT}])
    command = ("tune", "--method", "sft", "--model", "model", "--data", "rows.jsonl", "--out")
    done = json.loads(cli(*command, "out", "--steps", 10, "--json", program=REAL).stdout)
    loss = done["figures"]["sft loss"]
    assert math.isfinite(loss["first"])
    assert loss["last"] < loss["first"]
    assert Path(done["writer"], "serving/model.bin").exists()
    assert "differs in its steps" in cli(*command, "out", "--steps", 11, status=1).stderr
    assert "not empty" in cli(*command, "model", status=1).stderr
