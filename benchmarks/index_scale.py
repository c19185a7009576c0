"""Search time with pgvector: against the embedded index, and with ten times the chunks.

`uv run benchmarks/index_scale.py DATA URL WORK [LARGE]`, as for `index_recall.py`. It goes on from
where it was stopped. The collections are HotpotQA's chunks, padded with synthetic ones. Each
question is put to all of them in turn, so the ratios hold on a busy machine.
"""

import asyncio
import json
import sys
import time
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import synthetic_chunks
from embedded_sets import chunks_and_vectors, embedders
from index_loading import indexes, load
from served import header, row, timed

from hintgate.app.bootstrap.engine import open_engine
from hintgate.app.config.settings import Settings
from hintgate.corpus.attributes import EVERYTHING
from hintgate.corpus.search import Corpus, _query_keywords
from hintgate.graph.build import build_graph
from hintgate.graph.retrieval import QUESTION_DEPTH
from hintgate.graph.state import Gates, State
from hintgate.graph.thread import run_once
from hintgate.infra.pgvector import keywords, rows
from hintgate.infra.pgvector.catalogue import TRUSTED_SECONDS
from hintgate.infra.pgvector.connections import connect
from hintgate.text.digest import digest
from hintgate.training.data.examples import read_examples

SET, SMALL, LARGE = "hotpotqa", 100_000, 1_000_000
WARMING, TIMED, FILTERED, WHOLE, CHECKED, ADDED = 200, 200, 50, 30, 100, 400


class TimedEmbedder:
    def __init__(self, model):
        self.model, self.name = model, model.name

    def embed_query(self, text):
        self.seconds, vector = timed(self.model.embed_query, text)
        return vector


def search_times(targets, model, questions, scope, pause=TRUSTED_SECONDS):
    """For each target and question, the seconds in all, and without embedding the question."""
    embedder, seconds = TimedEmbedder(model), np.zeros((len(targets), len(questions), 2))
    for number, question in enumerate(questions):
        time.sleep(pause)  # so that nothing is remembered of the last question
        for at in np.roll(range(len(targets)), number):
            index, name = targets[at]
            took, hits = timed(
                Corpus(index, embedder).search, name, question, QUESTION_DEPTH, scope
            )
            assert len(hits) >= QUESTION_DEPTH
            seconds[at, number] = took, took - embedder.seconds
    return seconds


def report_times(labels, seconds, scope):
    medians = np.median(seconds, axis=1)
    for at, label in enumerate(labels):
        ratios = [f"{ratio:.2f}" for ratio in medians[at] / medians[at - 1]] if at else ["", ""]
        milliseconds = (*medians[at], np.percentile(seconds[at, :, 0], 95))
        row(*label, scope, *(f"{1000 * value:.1f}" for value in milliseconds), *ratios)


async def whole_search_times(targets, model, questions, work):
    """Of what `/search` runs: hints and reranking too. An engine each, as one has caches."""
    seconds = np.zeros((len(targets), len(questions)))
    async with AsyncExitStack() as stack:
        graphs = []
        for index, _ in targets:
            engine = await stack.enter_async_context(open_engine(Settings(), work / "none", print))
            graphs.append(build_graph(replace(engine.agent, corpus=Corpus(index, model))))
        gates = Gates(**dict(await engine.agent.scorer.describe()))
        for number, question in enumerate(questions):
            for at in np.roll(range(len(targets)), number):
                name, began = targets[at][1], time.perf_counter()
                start = State(question=question, collection=name, gates=gates, evidence_only=True)
                assert (await run_once(graphs[at], start)).state.likeliest
                seconds[at, number] = time.perf_counter() - began
    return seconds[:, 1:]  # the first loads the models


def exact_scores(index, url, name, forms):
    """For each question, the best scores of all by keywords and by vector."""
    with patch.object(keywords, "EXACT", 10**12):
        sparse = [[*index.nearest(name, terms, QUESTION_DEPTH).values()] for terms, _ in forms]
    store, queries = index._catalogue.current(name), np.array([vector for _, vector in forms])
    best = np.zeros((len(forms), 0))
    with connect(url) as link, link.transaction(), link.cursor("all", binary=True) as cursor:
        cursor.execute(f"SELECT {store.extension}.vector_send(embedding) FROM {store.chunks}")
        while batch := cursor.fetchmany(20_000):
            scores = queries @ np.array([rows.unpack_vector(one) for (one,) in batch]).T
            best = -np.sort(-np.hstack([best, scores]))[:, :QUESTION_DEPTH]
    return list(zip(sparse, best.tolist(), strict=True))


def shares_of_exact(index, url, name, forms, work):
    """For each retriever, how many of the exact best 5 and best 15 it finds. Ties count."""
    if not (kept := work / f"pgvector {name} exact.json").exists():
        kept.write_text(json.dumps(exact_scores(index, url, name, forms)))
    for side in (0, 1):
        found = [[*index.nearest(name, form[side], QUESTION_DEPTH).values()] for form in forms]
        pairs = list(zip(found, json.loads(kept.read_text()), strict=True))
        for depth in (5, QUESTION_DEPTH):
            right = [np.array(own[:depth]) >= best[side][:depth][-1] - 1e-4 for own, best in pairs]
            yield f"{np.concatenate(right).mean():.1%}"


def bytes_on_disk(kind, index, url, name):
    if kind == "embedded":
        files = (index._folder / digest(name)).rglob("*")
        return sum(512 * file.stat().st_blocks for file in files)
    store = index._catalogue.current(name)
    tables = f"{{{store.chunks},{store.keywords},{store.counts}}}"
    with connect(url) as link:
        size = "SELECT sum(pg_total_relation_size(one)) FROM unnest($1::regclass[]) one"
        return int(link.execute(size, [tables]).fetchone()[0])


def adding_rate(index, name, real, size):
    """Chunks a second into the optimised collection, from which they are then deleted."""
    entries = synthetic_chunks.batch(real, size, size + ADDED)
    ids = [entry.chunk.document_id for entry in entries]
    seconds, _ = timed(index.replace, name, ids, entries)
    index.replace(name, ids, [])
    return ADDED / seconds


def main(data, url, work, large):
    sizes = [("embedded", SMALL), ("pgvector", SMALL), *[("pgvector", large)] * (large > SMALL)]
    warming, questions = (
        [example.question for example in read_examples(data / SET / f"{split}.jsonl.gz")]
        for split in ("train", "dev")
    )
    with embedders() as models, indexes(url, work) as kinds:
        real = synthetic_chunks.real_entries(*chunks_and_vectors(data, SET, work, models))
        loads = [load(kind, kinds[kind], f"{SET}-{n}", real, n, work) for kind, n in sizes]
        targets = [(kinds[kind], f"{SET}-{size}") for kind, size in sizes]
        labels, model = [(kind, f"{size:,}") for kind, size in sizes], models[0]
        search_times(targets, model, warming[:WARMING], EVERYTHING, pause=0)
        times = ("median ms", "without embedding", "95th percentile")
        header("index", "chunks", "filter", *times, "times the row above", "without embedding")
        report_times(labels, search_times(targets, model, questions[:TIMED], EVERYTHING), "none")
        scope = synthetic_chunks.only_part(0)
        report_times(labels, search_times(targets, model, questions[-FILTERED:], scope), "1%")

        print()
        header("index", "chunks", "median ms of a whole search", "times the row above")
        whole = asyncio.run(whole_search_times(targets, model, questions[: WHOLE + 1], work))
        for at, label in enumerate(labels):
            ratio = f"{np.median(whole[at] / whole[at - 1]):.2f}" if at else ""
            row(*label, round(1000 * np.median(whole[at])), ratio)

        print()
        forms = [(_query_keywords(one), model.embed_query(one)) for one in questions[:CHECKED]]
        found = (f"{side}: of the best {n}" for side in ("keywords", "vector") for n in (5, 15))
        loading = ("seconds writing", "seconds optimising", "chunks a second after that")
        header("index", "chunks", "bytes a chunk", *loading, *found)
        for (kind, size), (index, name), done in zip(sizes, targets, loads, strict=True):
            shares, rate = [""] * 4, ""
            if kind == "pgvector":
                shares = list(shares_of_exact(index, url, name, forms, work))
                rate = round(adding_rate(index, name, real, size))
            disk = f"{bytes_on_disk(kind, index, url, name) // size:,}"
            row(
                kind,
                f"{size:,}",
                disk,
                round(done["write"]),
                round(done["optimize"]),
                rate,
                *shares,
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]), int([*sys.argv, LARGE][4]))
