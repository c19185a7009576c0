"""Hintgate's server beside a Haystack pipeline, on the same chunks and the same cores.

    uv run --with-requirements benchmarks/peers.txt benchmarks/against_haystack.py DATA

The two take turns, a few questions at a time, so that a change in the machine's speed hits both.
"""

import argparse
import os
import statistics
from contextlib import closing
from pathlib import Path

os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "False"

from haystack import Document, Pipeline
from haystack.components.joiners import DocumentJoiner
from haystack.components.retrievers import InMemoryBM25Retriever, InMemoryEmbeddingRetriever
from haystack.document_stores.in_memory import InMemoryDocumentStore
from haystack_integrations.components.embedders.sentence_transformers import (
    SentenceTransformersTextEmbedder,
)
from haystack_integrations.components.rankers.sentence_transformers import (
    SentenceTransformersSimilarityRanker,
)
from served import MULTI_HOP, SETS, difference, header, ingest, post, row, server, timed

from hintgate.app.config.home import Home
from hintgate.app.config.settings import Settings
from hintgate.infra.models.encoders import MiniLMCrossEncoder, MiniLMEmbedder
from hintgate.infra.qdrant.edge import EdgeIndex
from hintgate.training.data.datasets import read_corpus
from hintgate.training.data.examples import read_examples
from hintgate.training.data.marking import recall_at

RERANKED, TURN = 20, 5


class TimedRanker(SentenceTransformersSimilarityRanker):
    """Its time is what would be left of the search with a document store that took none."""

    def run(self, query: str, documents: list[Document]):
        self.seconds, ranked = timed(super().run, query=query, documents=documents)
        return ranked


class Haystack:
    """Wired as in Haystack's guide to hybrid retrieval, with its defaults."""

    def __init__(self, chunks):
        store = InMemoryDocumentStore()
        store.write_documents(
            [
                Document(
                    chunk.id,
                    chunk.searchable,
                    meta={"of": chunk.document_id},
                    embedding=vector.tolist(),
                )
                for chunk, vector in chunks
            ]
        )
        self.ranker = TimedRanker(model=MiniLMCrossEncoder.source.repository, top_k=RERANKED)
        self.pipeline = Pipeline()
        for name, component in {
            "embedder": SentenceTransformersTextEmbedder(
                model=MiniLMEmbedder.source.repository, progress_bar=False
            ),
            "dense": InMemoryEmbeddingRetriever(store, top_k=RERANKED),
            "bm25": InMemoryBM25Retriever(store, top_k=RERANKED),
            "joiner": DocumentJoiner("reciprocal_rank_fusion", top_k=RERANKED),
            "ranker": self.ranker,
        }.items():
            self.pipeline.add_component(name, component)
        self.pipeline.connect("embedder", "dense")
        self.pipeline.connect("dense", "joiner")
        self.pipeline.connect("bm25", "joiner")
        self.pipeline.connect("joiner", "ranker")

    def search(self, question):
        asked = {"text": question, "query": question}
        return self.pipeline.run(asked)["ranker"]["documents"]


def by_turns(examples, ask_hintgate, ask_haystack):
    """Each side's results. The last question only warms both up."""
    results = ([], [])
    for side in (ask_hintgate, ask_haystack):
        side(examples[-1])
    for start in range(0, len(examples) - 1, TURN):
        for side, into in zip((ask_hintgate, ask_haystack), results, strict=True):
            into += map(side, examples[:-1][start : start + TURN])
    return [list(zip(*side, strict=True)) for side in results]


def compare_search(client, haystack, name, examples):
    def ask_hintgate(example):
        seconds, found = timed(post, client, "/search", question=example.question, collection=name)
        return seconds, recall_at(
            5, [passage["document_id"] for passage in found["passages"]], example
        )

    def ask_haystack(example):
        seconds, found = timed(haystack.search, example.question)
        recall = recall_at(5, [document.meta["of"] for document in found], example)
        return seconds, recall, haystack.ranker.seconds

    (seconds, recall), (other_seconds, other_recall, reranking) = by_turns(
        examples, ask_hintgate, ask_haystack
    )
    alone = statistics.median(reranking) / statistics.median(seconds)
    row(name, *_compared(seconds, other_seconds, recall, other_recall), f"{alone:.1f}")


def _compared(seconds, other_seconds, quality, other_quality):
    median, other_median = statistics.median(seconds), statistics.median(other_seconds)
    return (
        len(seconds),
        f"{median:.2f}, {other_median:.2f}",
        f"{other_median / median:.1f}",
        ", ".join(f"{100 * statistics.mean(scores):.1f}" for scores in (quality, other_quality)),
        difference(quality, other_quality),
    )


def main(data, sets, searches):
    for name in sets:
        ingest(data, name)
    with closing(EdgeIndex(Home(Settings().home).index)) as index:
        chunks = {
            set_name: index.vectors(set_name, read_corpus(data / set_name / "corpus.jsonl.gz"))
            for set_name in sets
        }
    haystacks = {name: Haystack(chunks[name]) for name in sets}
    examples = {name: read_examples(data / name / "dev.jsonl.gz") for name in sets}
    timing = ("set", "questions", "median seconds: Hintgate, Haystack", "times faster")

    def first(name, count):
        """With one from `train` to warm up on."""
        return [*examples[name][:count], read_examples(data / name / "train.jsonl.gz")[0]]

    header(*timing, "Recall@5", "difference", "times faster than its cross-encoder alone")
    with server() as client:
        for name in sets:
            # The single-hop figures are close, so they take more questions to tell apart.
            count = searches if name in MULTI_HOP else 3 * searches
            compare_search(client, haystacks[name], name, first(name, count))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--searches", type=int, default=100, help="questions of a set")
    main(**vars(parser.parse_args()))
