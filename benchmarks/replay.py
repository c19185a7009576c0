"""Judged answers as a hosted model's replies: `python benchmarks/replay.py DATA [SPLIT [COUNT]]`.

Each of RAGTruth's `qa` answers goes through the served graph and the chat policy, on its own three
passages, with every sentence citing all of them. The judge is the configured one.
"""

import asyncio
import re
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hintgate.app.bootstrap.hosted import Hosted
from hintgate.app.bootstrap.stores import Stores
from hintgate.app.bootstrap.training import open_training_parts
from hintgate.app.cli import terminal
from hintgate.app.config.home import Home
from hintgate.app.config.settings import Settings
from hintgate.corpus.attributes import Attributes, Scope
from hintgate.corpus.documents import Document
from hintgate.graph import routing
from hintgate.graph.agent import Agent
from hintgate.graph.build import build_graph
from hintgate.graph.policies.chat.model import Reply
from hintgate.graph.state import Gates, State
from hintgate.graph.thread import run_once
from hintgate.reward import checkpoint
from hintgate.reward.grounding.source import claims
from hintgate.reward.prm import PRM
from hintgate.training.data.judged_answers import read_cases
from hintgate.training.evaluation.summary import bootstrap
from hintgate.training.progress import map_concurrently


@dataclass
class Replaying:
    answer: str
    name = provider = "replay"
    thinks = False

    async def reply(self, request, cache_prompt=False):
        marks = "".join(f"[{key}]" for key in re.findall(r'<passage key="(\w+)"', request.turns[0]))
        text = self.answer
        for sentence in reversed(claims(text)):
            text = f"{text[: sentence.end]} {marks}{text[sentence.end :]}"
        return Reply(f"Answer: {text}" if self.answer else "")


def documents(cases):
    for source, context in {case.source_id: case.context for case in cases}.items():
        for n, text in enumerate(re.split(r"(?m)^passage \d+:", context)[1:], 1):
            attributes = Attributes(metadata={"source": source})
            yield Document(f"{source}/{n}", f"Passage {n}", text.strip(), attributes=attributes)


def share(rows, counted):
    """With an interval from resampling sources, since the answers to one question go together."""
    by_source = defaultdict(list)
    for case, state in rows:
        by_source[case.source_id].append(counted(state))
    totals = np.array([(sum(counts), len(counts)) for counts in by_source.values()])
    figure = bootstrap(
        range(len(totals)), lambda sample: np.divide(*totals[sample.astype(int)].sum(0))
    )
    return f"{figure.value:.0%} ({figure.low:.0%} to {figure.high:.0%})"


def passed(state):
    return bool(state.best) and routing.backed(state.best.verdict)


def why(state):
    claim = state.best and state.best.verdict.unsupported
    return f"{claim.verdict}{' by the judge' * claim.judged}" if claim else "no draft"


async def replay(cases):
    settings, shipped = Settings(), checkpoint.load(checkpoint.SHIPPED)
    gates = Gates(checkpoint=shipped.version, thresholds=shipped.thresholds.for_prose())
    memo = Home(settings.home).workspace().path / "memo.sqlite"
    memo.parent.mkdir(parents=True, exist_ok=True)
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        parts = stack.enter_context(open_training_parts(settings, folder, memo, terminal.note))
        parts.corpus.add("all", list(documents(cases)))
        policy = Hosted(settings, stack).policy(Stores(settings, stack).hints)
        scorer = PRM(shipped.heads, parts.models, shipped.info)

        async def replayed(case):
            caller = replace(policy.answerer, models=[Replaying(case.answer)])
            agent = Agent(parts.corpus, replace(policy, answerer=caller, hinter=caller), scorer)
            start = State(
                question=case.question,
                collection="all",
                gates=gates,
                scope=Scope(filter={"source": case.source_id}),
                strategy="one-shot",  # a recording cannot write a second draft
                budget=settings.budget,
            )
            return case, (await run_once(build_graph(agent), start)).state

        with terminal.progress() as report:
            return await map_concurrently(
                replayed, cases, settings.runs_at_once, "Replaying", report
            )


async def main(data, split="dev", count=None):
    cases = [
        case
        for case in read_cases(Path(data) / "ragtruth" / f"{split}.jsonl.gz")
        if case.type == "qa"
    ]
    results = await replay(cases[: count and int(count)])
    for name, grounded in (("grounded", True), ("ungrounded", False)):
        rows = [(case, state) for case, state in results if case.grounded == grounded]
        print(f"{len(rows)} {name} answers of {len({case.source_id for case, _ in rows})} sources")
        print("  backed:", share(rows, passed))
        print("  released:", share(rows, routing.releases))
        print("  failed as:", dict(Counter(why(state) for _, state in rows if not passed(state))))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
