"""The writers of `throughput.py`, which starts this in each version and talks to it by lines.

It stores the documents, forks the writers, and prints their process ids once all are warm.
They ask until standard input ends. Then it prints how many questions they asked.
"""

import asyncio
import gc
import itertools
import json
import multiprocessing
import os
import sys
from collections import deque
from pathlib import Path

import httpx
import versions

from hintgate.app.runs import runner
from hintgate.app.runs.schemas import Ask
from hintgate.corpus.search import Corpus
from hintgate.graph.state import State
from hintgate.graph.thread import Stop
from tests import standins

version = versions.this_version()


class ReplicaSettings(version.Settings):
    replicable = property(lambda self: True)  # each has a copy of the index, which never changes


class ListIndex:
    """A few chunks in memory, with no filters, so that the index costs neither version anything."""

    def __init__(self):
        self.entries = {}

    def attach(self, identity):
        return identity or "list"

    def embedder(self, collection):
        return next((entry.embedder for entry in self.entries.values()), None)

    def replace(self, collection, document_ids, entries, *_, **__):
        self.entries |= {entry.chunk.id: entry for entry in entries}

    def vectors(self, collection, document_ids):
        entries = self.entries.values()
        return [(one.chunk, one.vector) for one in entries if one.chunk.document_id in document_ids]

    def fetch(self, collection, chunk_ids):
        return {id_: self.entries[id_].chunk for id_ in chunk_ids}

    def between(self, collection, document_id, first, last):
        return [chunk for chunk, _ in self.vectors(collection, [document_id])]

    def nearest(self, collection, query, limit, among=None, scope=None):
        def score(entry):
            if isinstance(query, dict):
                return sum(entry.keywords.get(term, 0.0) for term in query)
            return float(entry.vector @ query)

        scores = sorted((score(self.entries[id_]), id_) for id_ in among or self.entries)
        return {id_: its for its, id_ in scores[::-1][:limit] if its}

    def rarity(self, collection, term_ids):
        return [0.5] * len(term_ids)

    def optimize(self, collection):
        pass


def opened(index, home, **chosen):
    Path(home).mkdir()
    generator = standins.ScriptedGenerator(prompts=deque(maxlen=1))
    scorer = standins.ScriptedScorer(requests=deque(maxlen=1))
    engine = standins.engine_of(Corpus(index, standins.WordEmbedder()), generator, scorer)
    return versions.working(ReplicaSettings(home=home, **chosen), engine)


async def ask(runs, number):
    run = await runs.ask(version.LOCAL, Ask(question=f"{standins.QUESTION} ({number})", wait=100))
    assert run.status == "answered", (run.status, run.reason)


async def prepare(index):
    """Store the documents, and return the state in which the graph ends a real run."""
    advance, ended = runner.advance, []

    async def watched(*given, **named):
        ended.append(await advance(*given, **named))
        return ended[-1]

    async with opened(index, "first") as (services, runs):
        transport = httpx.ASGITransport(version.create_api(services))
        rows = [{"id": one.id, "title": one.title, "text": one.text} for one in standins.DOCUMENTS]
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as http:
            (await http.post("/documents", json={"documents": rows})).raise_for_status()
        runner.advance = watched
        await ask(runs, "first")
        runner.advance = advance
    return ended[0].state


def finishing_at_once(ended):
    async def advance(*given):
        start = next(value for value in given if isinstance(value, State))
        return Stop(ended.model_copy(update={"question": start.question}), waiting=False)

    return advance


async def write(index, askers, warm, stopping, asked):
    numbers = (f"{os.getpid()} {number}" for number in itertools.count())

    async def ask_once():
        with asked.get_lock():
            asked.value += 1
        await ask(runs, next(numbers))

    async def keep_asking():
        while not stopping.value:
            await ask_once()

    async with opened(index, str(os.getpid()), concurrent_runs=askers) as (_, runs):
        await asyncio.gather(*(ask_once() for _ in range(askers)))
        await asyncio.to_thread(warm.wait)
        await asyncio.gather(*(keep_asking() for _ in range(askers)))
        await asyncio.to_thread(warm.wait)  # another's last run may be here


def main(writers, askers, graph):
    gc.set_threshold(50_000)
    ended = asyncio.run(prepare(index := ListIndex()))
    if graph == "stub":
        runner.advance = finishing_at_once(ended)
    forks = multiprocessing.get_context("fork")
    warm = forks.Barrier(int(writers) + 1, timeout=120)
    stopping, asked = forks.RawValue("b", 0), forks.Value("i", 1)
    shared = index, int(askers), warm, stopping, asked
    processes = [
        forks.Process(target=lambda: asyncio.run(write(*shared)), daemon=True)
        for _ in range(int(writers))
    ]
    gc.freeze()
    for process in processes:
        process.start()
    warm.wait()
    print(json.dumps([process.pid for process in processes]), flush=True)
    sys.stdin.read()
    stopping.value = 1
    warm.wait()
    for process in processes:
        process.join()
        assert process.exitcode == 0
    print(asked.value)


if __name__ == "__main__":
    main(*sys.argv[1:])
