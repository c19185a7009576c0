"""`/search` on 10,000 chunks and on 100,000: `uv run benchmarks/scale.py DATA`.

The smaller collection is MuSiQue's first 10,000 chunks. The larger adds nine synthetic chunks for
each: three sentences drawn from those, so that words stay as common as they were, with a
vector that lies between those of the sentences' sources.
"""

import os
import statistics
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
from served import header, ingest, post, row, server, timed

from hintgate.app.config.home import Home
from hintgate.app.config.settings import Settings
from hintgate.corpus.chunking import chunk
from hintgate.corpus.documents import Document
from hintgate.corpus.search import Corpus
from hintgate.infra.models.encoders import MiniLMEmbedder
from hintgate.infra.qdrant.edge import EdgeIndex
from hintgate.text.analysis import analyse
from hintgate.training.data.datasets import read_corpus
from hintgate.training.data.examples import read_examples

SET, SIZES, QUESTIONS, BATCH = "musique", (10_000, 100_000), 60, 2000


class UploadOptions:
    name = MiniLMEmbedder.source.repository

    def embed(self, texts):
        return [self.vectors[text] for text in texts]


def documents(real, count):
    """Each with its vector. Every document is one chunk."""
    rng = np.random.default_rng(0)
    for number in range(count):
        if number < len(real):
            piece, vector = real[number]
            yield Document(str(number), piece.title, piece.plain), vector
            continue
        sources = [real[at] for at in rng.integers(len(real), size=3)]
        sentences = [analyse(piece.plain).sentences for piece, _ in sources]
        text = " ".join(choices[rng.integers(len(choices))].text for choices in sentences)
        vector = sum(
            weight * source_vector
            for weight, (_, source_vector) in zip((3, 2, 1), sources, strict=True)
        )
        yield Document(str(number), sources[0][0].title, text), vector / np.linalg.norm(vector)


def fill(index, name, real, count):
    corpus, made = Corpus(index, embedder := UploadOptions()), documents(real, count)
    while batch := [pair for _, pair in zip(range(BATCH), made, strict=False)]:
        chunked = [(document, chunk(document)[:1]) for document, _ in batch]
        embedder.vectors = {
            pieces[0].searchable: vector
            for (_, pieces), (_, vector) in zip(chunked, batch, strict=True)
        }
        index.replace(name, [], corpus.prepare(name, chunked, embedder.name))
    index.optimize(name)


def main(data):
    ingest(data, SET)
    with closing(EdgeIndex(Home(Settings().home).index)) as index:
        real = index.vectors(SET, read_corpus(data / SET / "corpus.jsonl.gz"))[: SIZES[0]]
    questions = [
        example.question for example in read_examples(data / SET / "dev.jsonl.gz")[: QUESTIONS + 1]
    ]
    names = [f"chunks-{size}" for size in SIZES]
    with tempfile.TemporaryDirectory() as home:
        os.environ["HINTGATE_HOME"] = home
        with server() as client:
            for name in names:
                client.put(f"/collections/{name}", json={}).raise_for_status()
        with closing(EdgeIndex(Home(Path(home)).index)) as index:
            for name, size in zip(names, SIZES, strict=True):
                fill(index, name, real, size)
        # A server each, as one would remember the questions' vectors for the second collection.
        seconds = {name: [] for name in names}
        for part in (questions[: QUESTIONS // 2], questions[QUESTIONS // 2 : -1]):
            for name in names:
                with server() as client:
                    post(client, "/search", question=questions[-1], collection=name)
                    for question in part:
                        took, found = timed(
                            post, client, "/search", question=question, collection=name
                        )
                        assert found["passages"]
                        seconds[name].append(took)
            names.reverse()
    header("chunks", "median seconds", "95th percentile", "times the first's median")
    for size, times in zip(SIZES, seconds.values(), strict=True):
        median, first = statistics.median(times), statistics.median(seconds[names[0]])
        row(
            f"{size:,}", f"{median:.3f}", f"{np.percentile(times, 95):.3f}", f"{median / first:.2f}"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
