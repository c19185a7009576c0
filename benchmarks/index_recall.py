"""Recall@5 of hybrid search, pgvector against the embedded index.

`uv run benchmarks/index_recall.py DATA URL WORK`, where URL is a database for nothing else, and
WORK a folder that keeps what is embedded and loaded. Both indexes get the same vectors. A small set
is searched exactly, so each is also padded with synthetic chunks. The filter keeps the 1% of the
documents that has the question's first gold one, and only gold documents that it keeps count.
"""

import sys
from pathlib import Path

import numpy as np
from embedded_sets import chunks_and_vectors, embedders
from index_loading import indexes, load
from served import difference, header, row
from synthetic_chunks import only_part, part_of, real_entries

from hintgate.corpus.attributes import EVERYTHING
from hintgate.corpus.search import Corpus
from hintgate.graph.retrieval import QUESTION_DEPTH
from hintgate.infra.pgvector.maintenance import GRAPH_FROM
from hintgate.training.data.examples import read_examples

PADDED = {"hotpotqa": 100_000, "doc2dial": 20_000, "jsquad": 20_000}


def first_five(corpus, name, example, filtered):
    """The first five distinct documents, and the share of the gold ones among them."""
    gold, scope = set(example.supporting_ids), EVERYTHING
    if filtered:
        part = part_of(example.supporting_ids[0])
        gold, scope = {id_ for id_ in gold if part_of(id_) == part}, only_part(part)
    ids = [hit.chunk_id for hit in corpus.search(name, example.question, QUESTION_DEPTH, scope)]
    chunks = corpus.fetch(name, ids)
    documents = {*list(dict.fromkeys(chunks[id_].document_id for id_ in ids))[:5]}
    return documents, len(gold & documents) / len(gold)


def compare(corpora, name, examples, filtered):
    old, new = (
        [first_five(corpus, name, example, filtered) for example in examples] for corpus in corpora
    )
    same = np.mean([one[0] == other[0] for one, other in zip(old, new, strict=True)])
    before, after = ([recall for _, recall in results] for results in (old, new))
    means = (f"{100 * np.mean(recalls):.1f}" for recalls in (before, after))
    return *means, difference(after, before), f"{same:.0%}"


def main(data, url, work):
    columns = ("embedded", "pgvector", "difference", "same five")
    header("set", "questions", "chunks", "has a graph", "filter", *columns)
    with embedders() as models, indexes(url, work) as kinds:
        corpora = [Corpus(kinds[kind], *models) for kind in columns[:2]]
        for set_, padded in PADDED.items():
            real = real_entries(*chunks_and_vectors(data, set_, work, models))
            examples = read_examples(data / set_ / "dev.jsonl.gz")
            examples = [example for example in examples if example.supporting_ids]
            for size in (len(real), padded):
                for kind, index in kinds.items():
                    load(kind, index, name := f"{set_}-{size}", real, size, work)
                graph = "yes" if size * len(real[0].vector) >= GRAPH_FROM else "no"
                for filtered in (False, True):
                    figures = compare(corpora, name, examples, filtered)
                    kept = "1%" if filtered else "none"
                    row(set_, len(examples), f"{size:,}", graph, kept, *figures)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
