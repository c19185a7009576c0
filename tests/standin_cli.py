"""The real command line on stand-in models: `python -m tests.standin_cli ARGS`.

Each node's name is appended to the file `nodes` as it starts. While a file `hold-NODE` exists,
that node creates `held` and waits, which lets a test kill the process at a chosen moment.
The stores are those that the settings name. The word "poison" in a question kills the process.
"""

import asyncio
import functools
import os
import signal
import time
from collections import deque
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from hintgate.app.bootstrap import engine as wiring
from hintgate.app.bootstrap.hosted import Hosted
from hintgate.app.bootstrap.index_choice import choose_index
from hintgate.app.bootstrap.stores import Stores
from hintgate.app.cli.main import main
from hintgate.corpus.search import Corpus
from hintgate.graph import nodes
from hintgate.infra.qdrant.edge import EdgeIndex
from tests import standins


def enter(name):
    with Path("nodes").open("a") as log:
        log.write(f"{name}\n")


def held(name):
    holding = Path(f"hold-{name}").exists()
    if holding:
        Path("held").touch()
    return holding


def watched(node):
    @functools.wraps(node)
    async def run(state, agent, meter):
        enter(node.__name__)
        if "poison" in state.question:
            os.kill(os.getpid(), signal.SIGKILL)
        while held(node.__name__):
            await asyncio.sleep(0.02)
        return await node(state, agent, meter)

    return run


class Embedder(standins.WordEmbedder):
    def embed(self, texts):
        while held("embed"):
            time.sleep(0.02)
        self.embedded.clear()
        return super().embed(texts)


class Index(EdgeIndex):
    """Can be held halfway through a swap: with the old text gone, or with the new text in."""

    def replace(self, collection, document_ids, entries, *fence, **named):
        for moment, some in (("emptied", []), ("swapped", entries)):
            super().replace(collection, document_ids, some, *fence, **named)
            while held(moment):
                time.sleep(0.02)


class Scorer(standins.ScriptedScorer):
    """Doubts a question with the word "doubtful", or all while that file exists."""

    async def check(self, request):
        doubts = "doubtful" in request.question or Path("doubtful").exists()
        with Path("passed").open("a") as log:
            log.write("" if doubts else f"{request.question}\n")
        self.requests.clear()
        self.verdicts = standins.Script(standins.DOUBTFUL if doubts else standins.SURE)
        return await super().check(request)


@asynccontextmanager
async def open_engine(settings, index_folder, announce):
    async with AsyncExitStack() as stack:
        stores, scorer = Stores(settings, stack), Scorer()
        if settings.scorer_url:
            scorer = await stack.enter_async_context(aclosing(wiring.remote_scorer(settings)))
        embedded = choose_index(settings).kind == "embedded"
        index = Index(index_folder) if embedded else stores.index(index_folder)
        stack.callback(index.close)
        corpus = Corpus(index, Embedder(), Embedder("other words"))
        engine = standins.engine_of(
            corpus, standins.ScriptedGenerator(prompts=deque(maxlen=1)), scorer
        )
        if settings.policy != "local":
            policy = Hosted(settings, stack).policy(stores.hints)
            engine = replace(engine, agent=replace(engine.agent, policy=policy))
        if judge := settings.step_judge_model:
            critics = [Hosted(settings, stack).step_judge(judge)]
            engine = replace(engine, agent=replace(engine.agent, critics=critics))
        yield replace(engine, backends=stores.backends(), hosted=Hosted(settings, stack).caller)


def run():
    wiring.open_engine = open_engine
    wiring.open_prm = lambda settings, announce: nullcontext(Scorer())
    for name in ("retrieve", "grade", "generate", "check", "review"):
        setattr(nodes, name, watched(getattr(nodes, name)))
    main()


if __name__ == "__main__":
    run()
