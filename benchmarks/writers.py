"""Tuned writers against none: `python benchmarks/writers.py DATA [--split S] [FOLDER...]`.

The served graph runs on models that remember their outputs, so it says nothing about speed, except
for the writer's own calls. Stopped, it resumes.
"""

import argparse
import asyncio
import time
from dataclasses import replace
from pathlib import Path

from hintgate.app.bootstrap.training import open_trainee, open_training_parts
from hintgate.app.config.home import Home
from hintgate.app.config.settings import Settings
from hintgate.graph.state import Gates, State
from hintgate.infra.models.runtime import Runtime
from hintgate.infra.models.tuned import TunedModel
from hintgate.text.digest import digest
from hintgate.training.data.datasets import read_corpus
from hintgate.training.data.examples import read_examples
from hintgate.training.data.fingerprint import code_fingerprint
from hintgate.training.data.memo import MemoGenerator
from hintgate.training.data.workspace import Workspace
from hintgate.training.evaluation.results import ResultFile
from hintgate.training.evaluation.runner import Evaluation
from hintgate.training.evaluation.summary import bootstrap


class Timed(TunedModel):
    calls = seconds = 0

    def complete(self, *given):
        began = time.process_time()
        written = super().complete(*given)
        self.calls, self.seconds = self.calls + 1, self.seconds + time.process_time() - began
        return written


def quiet(*_):
    pass


def cell(values, sign=""):
    figure = bootstrap(100 * value for value in values)
    return f"{figure.value:{sign}.1f} ({figure.low:{sign}.1f} to {figure.high:{sign}.1f})"


def show(name, writer, figures, base):
    for figure, values in figures.items():
        if values:
            gains = [value - baseline for value, baseline in zip(values, base[figure], strict=True)]
            print(name, writer, figure, cell(values), "|", cell(gains, "+"), flush=True)


async def measure(agent, template, examples, drafted, folder):
    """Recall@5 of every question, and the F1 of the first few."""

    async def run(some, evidence_only):
        start = template.model_copy(update={"evidence_only": evidence_only})
        writer = agent.writer.name if agent.writer else ""
        setup = digest(code_fingerprint(), writer, start.model_dump_json())[:12]
        file = ResultFile(folder / f"{setup}.jsonl", setup)
        return await Evaluation(agent, start).run(some, file, 1, quiet)

    recall = [result.recall for result in await run(examples, True)]
    return {
        "Recall@5": recall,
        "F1": [result.f1 for result in await run(examples[:drafted], False)],
    }


async def main(given):
    settings = Settings()
    home, runtime = Home(settings.home).workspace(), Runtime(None, settings.threads)
    memo = home.memo
    with home.hold(), open_training_parts(settings, home.index, memo, print) as parts:
        async with open_trainee(settings, parts, None, print) as agent:
            gates = Gates(**dict(await agent.scorer.describe()))
            for name in given.sets.split(","):
                documents = read_corpus(given.data / name / "corpus.jsonl.gz")
                collection = Workspace(parts.corpus, home.index).collection(name, documents, quiet)
                examples = read_examples(given.data / name / f"{given.split}.jsonl.gz")
                template = State(question="", collection=collection, gates=gates)
                asked = (template, examples[: given.limit], given.drafted, home.path / "writers")
                base = await measure(agent, *asked)
                show(name, "untuned", base, base)
                for folder in given.writers:
                    timed = Timed(runtime, folder, "writer")
                    writer = MemoGenerator(timed.name, timed, parts.models.generator.memo)
                    show(name, folder, await measure(replace(agent, writer=writer), *asked), base)
                    if timed.calls:
                        print(f"  {timed.seconds / timed.calls:.2f} CPU s a call", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("writers", type=Path, nargs="*")
    parser.add_argument("--sets", default="musique,2wikimultihopqa")
    parser.add_argument("--split", default="dev")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--drafted", type=int, default=100)
    asyncio.run(main(parser.parse_intermixed_args()))
