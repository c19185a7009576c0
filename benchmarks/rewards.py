"""Which reward knows a good step: `python benchmarks/rewards.py DATA WRITER [REWARD...]`.

The writer samples one step wherever the served agent asks for a hint. The steps are kept in the
home, so that every reward sees the same ones. `judge` and `rubric` need their settings.
"""

import asyncio
import sys
import time
from dataclasses import replace
from pathlib import Path

import ctranslate2
from pydantic import TypeAdapter

from hintgate.app.bootstrap.engine import open_engine
from hintgate.app.config.home import Home
from hintgate.app.config.settings import Settings
from hintgate.graph import writing
from hintgate.graph.state import Gates, State
from hintgate.infra.models.runtime import Runtime
from hintgate.infra.models.tuned import TunedModel
from hintgate.training.data.datasets import read_corpus
from hintgate.training.data.examples import read_examples
from hintgate.training.data.labels import gold_from_index
from hintgate.training.data.workspace import Workspace
from hintgate.training.evaluation.summary import auroc
from hintgate.training.tuning.steps.environment import Environment, Position
from hintgate.training.tuning.steps.rewards import reward_named
from hintgate.training.tuning.steps.rollout import Search

QUESTIONS = {"musique": 70, "2wikimultihopqa": 50}
STEPS = TypeAdapter(list[tuple[Search, Position, bool, float]])


async def sampled(environment, data, writer, home):
    """Each step, where it led, whether it found a gold paragraph, and its CPU seconds."""
    corpus, steps = environment.agent.corpus, []
    gates = Gates(**dict(await environment.agent.scorer.describe()))
    ctranslate2.set_random_seed(0)
    for name, count in QUESTIONS.items():
        documents = read_corpus(data / name / "corpus.jsonl.gz")
        collection = Workspace(corpus, home.index).collection(name, documents, lambda *_: None)
        template = State(question="", collection=collection, gates=gates)
        for example in read_examples(data / name / "dev.jsonl.gz")[:count]:
            gold = gold_from_index(example, corpus, collection)
            for at in (
                position
                for position in await environment.positions(example, template)
                if position.goes_on
            ):
                text = writer.complete(at.prompt, writing.MAX_TOKENS, 1).candidates[0][0]
                began = time.process_time()
                search, reached = await environment.step(at, text)
                known = [passage.id for passage in search.before]
                found = any(gold.advances(passage.id, known) for passage in search.found)
                steps.append((search, reached, found, time.process_time() - began))
    return [step for step in steps if step[0].action.query]


async def main(data, folder, *names):
    settings = Settings()
    home = Home(settings.home).workspace()
    writer = TunedModel(Runtime(None, settings.threads), Path(folder), "writer", sampling=True)
    with home.hold():
        async with open_engine(settings, home.index, print) as engine:
            engine.load_models()
            environment = Environment(agent := replace(engine.agent, writer=None))
            if not (kept := home.path / f"steps of {writer.name}.json").exists():
                kept.write_bytes(
                    STEPS.dump_json(await sampled(environment, Path(data), writer, home))
                )
            steps = STEPS.validate_json(kept.read_bytes())
            print(
                f"{len(steps)} steps, of which {sum(step[2] for step in steps)} found gold.",
                end=" ",
            )
            print(f"Taking one costs {sum(step[3] for step in steps) / len(steps):.2f} CPU s.")
            for name in names or ("outcome", "prm", "entropy", "gold-class", "judge", "rubric"):
                reward, scored, began = (
                    reward_named(name, agent, engine.scoring),
                    [],
                    time.process_time(),
                )
                for search, reached, found, _ in steps:
                    if name == "outcome":
                        scored.append((await environment.outcome(reached), found))
                    else:
                        scored.append(((await reward.assess(search)).reward, found))
                cost, area = (time.process_time() - began) / len(steps), auroc(scored)
                interval = f"({area.low:.2f}-{area.high:.2f})"
                print(
                    f"{name}: AUROC {area.value:.2f} {interval}, {cost:.2f} CPU s more", flush=True
                )


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
