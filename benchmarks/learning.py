"""What reviews are worth: `python benchmarks/learning.py DATA [COUNT]`.

TAT-QA was left out of training. Its `train` questions are asked in order, each within its own
excerpt, and the gold answer stands in for the reviewer: it approves a right draft and rejects any
other. After 100 and 300 reviews `learn` runs, and the `dev` questions are asked again.
"""

import asyncio
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hintgate.app.bootstrap.training import open_training_parts
from hintgate.app.cli import terminal
from hintgate.app.config.home import Home
from hintgate.app.config.settings import Settings
from hintgate.corpus.attributes import Attributes, Scope
from hintgate.corpus.decoding import json_lines, read_text
from hintgate.graph import routing
from hintgate.graph.agent import Agent
from hintgate.graph.build import build_graph
from hintgate.graph.state import Approve, Gates, Reject, State
from hintgate.graph.thread import run_once
from hintgate.reward import checkpoint
from hintgate.reward.prm import PRM
from hintgate.training.data.datasets import read_corpus
from hintgate.training.data.examples import read_examples
from hintgate.training.data.marking import is_right
from hintgate.training.evaluation.summary import auroc, bootstrap
from hintgate.training.prm.reviews.cases import from_decision
from hintgate.training.prm.reviews.learning import learn

REVIEWS = (100, 300)


@dataclass(frozen=True)
class Outcome:
    state: State
    escalated: bool
    right: bool

    @property
    def released(self):
        return not self.escalated and routing.releases(self.state)

    @property
    def score(self):
        return self.state.best.verdict.answer if self.state.best else None


def shown(values):
    figure = bootstrap(values)
    return f"{figure.value:.1%} ({figure.low:.0%} to {figure.high:.0%})" if figure else "none"


def at_error(outcomes, error):
    """Read off these questions' own curve: the most that one threshold releases at this error."""
    eligible = sorted(
        (outcome for outcome in outcomes if routing.releasable(outcome.state)),
        key=lambda outcome: -outcome.score,
    )
    wrong = np.cumsum([not outcome.right for outcome in eligible])
    count = max((n for n, bad in enumerate(wrong, 1) if bad <= error * n + 1e-9), default=0)
    released, junk = (
        {id(outcome) for outcome in eligible[:count]},
        outcomes[0].state.gates.thresholds.junk,
    )
    escalated = [
        id(outcome) not in released and (outcome.score or 0) >= junk for outcome in outcomes
    ]
    return count / len(outcomes), np.mean(escalated)


def report(reviews, outcomes, first):
    error = np.mean([not outcome.right for outcome in first if outcome.released])
    lost = [not (outcome.released or outcome.escalated) for outcome in outcomes if outcome.right]
    print(f"After {reviews} reviews, checkpoint {outcomes[0].state.gates.checkpoint}")
    print("  released:", shown(outcome.released for outcome in outcomes))
    print(
        "  wrong among those:", shown(not outcome.right for outcome in outcomes if outcome.released)
    )
    print("  escalated:", shown(outcome.escalated for outcome in outcomes))
    print("  right drafts lost to abstention:", shown(lost))
    print(
        f"  answer AUROC: {auroc((outcome.score, outcome.right) for outcome in outcomes).value:.2f}"
    )
    print(
        "  at {:.1%} wrong: released {:.1%}, escalated {:.1%}".format(
            error, *at_error(outcomes, error)
        )
    )
    sys.stdout.flush()


async def main(data, count=None):
    """With a `count`, it stops after the first row, for which it asks so many questions."""
    folder, settings = Path(data) / "tatqa", Settings()
    documents = read_corpus(folder / "corpus.jsonl.gz")
    excerpts = {
        str(row["id"]): documents[(row["supporting_ids"] + row["distractor_ids"])[0]].title
        for split in ("train", "dev")
        for _, row in json_lines(read_text(folder / f"{split}.jsonl.gz"))
    }
    train, dev = (read_examples(folder / f"{split}.jsonl.gz") for split in ("train", "dev"))
    memo = Home(settings.home).workspace().path / "memo.sqlite"
    memo.parent.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as index,
        open_training_parts(settings, Path(index), memo, terminal.note) as parts,
    ):
        filed = [
            replace(document, attributes=Attributes(metadata={"excerpt": document.title}))
            for document in documents.values()
        ]
        parts.corpus.add("all", filed)

        async def ask(example, using):
            agent = Agent(parts.corpus, parts.policy, PRM(using.heads, parts.models, using.info))
            start = State(
                question=example.question,
                collection="all",
                gates=Gates(**dict(using.info)),
                scope=Scope(filter={"excerpt": excerpts[example.id]}),
            )
            stop = await run_once(build_graph(agent), start)
            best = stop.state.best
            return Outcome(stop.state, stop.waiting, bool(best and is_right(best.draft, example)))

        base = current = checkpoint.load(checkpoint.SHIPPED)
        first = [await ask(example, base) for example in dev[: count and int(count)]]
        report(0, first, first)
        if count:
            return
        cases, reviews, waiting = [], 0, iter(train)
        for wanted in REVIEWS:
            while reviews < wanted:
                if (outcome := await ask(example := next(waiting), current)).escalated:
                    decision = (
                        Approve(action="approve") if outcome.right else Reject(action="reject")
                    )
                    cases += from_decision(example.question, outcome.state.best, decision)
                    reviews += 1
            promoted, comparisons = learn(base, current, cases)
            current = promoted or current
            print(*comparisons, sep="\n")
            report(reviews, [await ask(example, current) for example in dev], first)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
