"""What each part of the PRM is worth: `python benchmarks/ablation.py DATA [QUESTIONS_A_SET]`.

Every row runs the same graph, policy, candidates and budget on the same multi-hop `dev` questions.
Only the scores that choose queries and passages differ, or the strategy.
"""

import asyncio
import random
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

from hintgate.app.bootstrap.engine import open_engine
from hintgate.app.cli import terminal
from hintgate.app.config.home import Home
from hintgate.app.config.settings import Settings
from hintgate.graph.build import build_graph
from hintgate.graph.state import Gates, State
from hintgate.graph.thread import run_once
from hintgate.reward.prm import PRM
from hintgate.text.answers import contains
from hintgate.training.data.datasets import read_corpus
from hintgate.training.data.examples import read_examples
from hintgate.training.data.workspace import Workspace
from hintgate.training.evaluation.results import ResultFile
from hintgate.training.evaluation.runner import Evaluation
from hintgate.training.evaluation.summary import share, summarise
from hintgate.training.prm.fitting import fit
from hintgate.training.prm.recorder import OPEN, Recorder
from hintgate.training.prm.rollouts import Rollout
from hintgate.training.prm.rounds import FIRST_HEADS, Untrained
from hintgate.training.prm.tables import Rows, table

SETS = ("hotpotqa", "2wikimultihopqa", "musique")
CHOOSING = ("plan", "search", "sufficiency")
OUTCOME_QUESTIONS = 300  # of each set's `train`, in two rounds
RNG = random.Random(0)
UNREAD = {"rerank": Untrained(lambda row: row["first.score"])}


class NoCrossEncoder:
    """For the rows that make no use of it, so that they do not pay for it."""

    def relevance(self, pairs):
        return [0.0] * len(pairs)


@dataclass(frozen=True)
class Exploring:
    head: object

    def predict(self, rows):
        return [score * RNG.uniform(0.4, 1) for score in self.head.predict(rows)]

    def explain(self, row):
        return {}


async def outcome_only(agent, data, collections):
    """The same features and trees. A step's label is whether its run ended holding the answer."""
    models = replace(agent.scorer.models, cross_encoder=NoCrossEncoder())
    heads, rollouts = dict(FIRST_HEADS), []
    for half in (0, 1):
        exploring = heads | {name: Exploring(heads[name]) for name in ("plan", "search")}
        for name, collection in collections.items():
            examples = read_examples(data / name / "train.jsonl.gz")[:OUTCOME_QUESTIONS]
            for example in examples[half::2]:
                recorder = Recorder(exploring, models, hide_titles=False)
                rollouts.append(await by_outcome(agent, recorder, collection, example))
        heads |= {name: fit("search", table(name, rollouts), 0) for name in CHOOSING}
    return {name: heads[name] for name in CHOOSING}


async def by_outcome(agent, recorder, collection, example):
    start = State(
        question=example.question,
        collection=collection,
        gates=Gates(**dict(OPEN)),
        evidence_only=True,
    )
    path = (await run_once(build_graph(replace(agent, scorer=recorder)), start)).state.path
    kept = [found.id for found in path.evidence]
    chunks = agent.corpus.fetch(collection, kept).values()
    won = any(contains(chunk.searchable, answer) for chunk in chunks for answer in example.answers)
    taken = {
        "plan": lambda seen, about: about[0] in path.asked,
        "search": lambda seen, about: [about[0]] == kept[len(seen.kept) :][:1],
        "sufficiency": lambda seen, about: list(about) == kept,
    }
    rollout = Rollout()
    for name, chosen in taken.items():
        rows = [
            row
            for seen in recorder.recorded[name]
            for row, about in zip(seen.rows, seen.about, strict=True)
            if chosen(seen, about)
        ]
        rollout.rows[name] = [Rows.of(rows, [won] * len(rows))] if rows else []
    return rollout


async def measure(agent, strategy, questions, report):
    gates = Gates(**dict(OPEN))  # nothing is abstained from: every row drafts for every question
    results, started = [], time.process_time()
    for collection, examples in questions.items():
        start = State(question="", collection=collection, gates=gates, strategy=strategy)
        with tempfile.TemporaryDirectory() as folder:
            file = ResultFile(Path(folder) / "rows", "")
            results += await Evaluation(agent, start).run(examples, file, 1, report)
    seconds, figures = (time.process_time() - started) / len(results), summarise(results)
    reads = not isinstance(agent.scorer.models.cross_encoder, NoCrossEncoder)
    quality = (figures["recall_at_5"], share(bool(result.right) for result in results))
    return [
        *(
            f"{100 * figure.value:.1f} ({100 * figure.low:.1f}–{100 * figure.high:.1f})"
            for figure in quality
        ),
        f"{figures['model_calls'].value:.2f}",
        f"{sum(result.queries for result in results) / len(results):.1f}",
        f"{reads * sum(result.reranked for result in results) / len(results):.1f}",
        f"{seconds:.2f}",
    ]


async def main(data, count):
    settings = Settings()
    home = Home(settings.home).workspace()
    with home.hold(), terminal.progress() as report:
        async with open_engine(settings, home.index, terminal.note) as engine:
            engine.load_models()
            agent, base = engine.agent, engine.checkpoints.load_base()
            prm = PRM(base.heads, engine.scoring, base.info)
            workspace = Workspace(agent.corpus, home.index)
            collections = {
                set_name: workspace.collection(
                    set_name, read_corpus(data / set_name / "corpus.jsonl.gz"), report
                )
                for set_name in SETS
            }
            questions = {
                collections[set_name]: read_examples(data / set_name / "dev.jsonl.gz")[:count]
                for set_name in SETS
            }

            def choosing_by(heads):
                models = replace(prm.models, cross_encoder=NoCrossEncoder())
                return replace(prm, heads={**prm.heads, **UNREAD, **heads}, models=models)

            by_rank = {"search": Untrained(lambda row: 0.9 - 0.12 * min(row["retrieval.rank"], 7))}
            by_chance = dict.fromkeys(CHOOSING, Untrained(lambda row: RNG.random()))
            rows = {
                "one search, hybrid order": (choosing_by(by_rank), "one-shot"),
                "hints, random choice": (choosing_by(by_chance), "hint"),
                "hints, outcome-only scorer": (
                    choosing_by(await outcome_only(agent, data, collections)),
                    "hint",
                ),
                "hints, PRM without its cross-encoder": (choosing_by({}), "hint"),
                "PRM, one search (`one-shot`)": (prm, "one-shot"),
                "PRM with hints (`hint`)": (prm, "hint"),
                "PRM with beam search (`beam`)": (prm, "beam"),
            }
            print("| | Recall@5 | drafts right | model calls | queries | reranked | CPU seconds |")
            print("|---" * 7 + "|")
            for name, (scorer, strategy) in rows.items():
                cells = await measure(replace(agent, scorer=scorer), strategy, questions, report)
                print(f"| {' | '.join([name, *cells])} |", flush=True)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 35))
