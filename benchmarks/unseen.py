"""Sets that were not trained on, with people's labels: `benchmarks/unseen.py DATA`.

Hintgate's share of askers helped stands beside that of a search page: the first three of hybrid
search's top 20, as the MiniLM cross-encoder orders them.
"""

import asyncio
import sys
from contextlib import closing
from pathlib import Path

from served import difference, header, percent, row

from hintgate.app.bootstrap.models import LocalModels
from hintgate.app.calibration.evaluation.schemas import Conditions
from hintgate.app.cli import terminal
from hintgate.app.cli.in_process import open_corpus
from hintgate.app.config.settings import Settings
from hintgate.training.data.examples import read_examples
from hintgate.training.data.marking import has_the_evidence
from hintgate.training.evaluation.results import ResultFile
from hintgate.training.evaluation.summary import share, summarise

SETS, RERANKED, SHOWN = ("techqa", "emanual"), 20, 3
MEASURES = ("served", "error_among_released", "reviewed", "helped")


def helped_by_search(evaluation, reranker, example):
    corpus, collection = evaluation.agent.corpus, evaluation.template.collection
    ids = [hit.chunk_id for hit in corpus.search(collection, example.question, RERANKED)]
    chunks = list(corpus.fetch(collection, ids[:RERANKED]).values())
    scores = reranker.relevance([(example.question, chunk.searchable) for chunk in chunks])
    best = sorted(range(len(chunks)), key=lambda at: -scores[at])[:SHOWN]
    return bool(has_the_evidence([chunks[at] for at in best], example))


async def main(data):
    settings = Settings()
    header("", "questions", "served", "wrong", "reviews", "helped", "by search", "difference")
    for name in SETS:
        examples = read_examples(data / name / "dev.jsonl.gz")
        async with open_corpus(settings, data / name / "corpus.jsonl.gz", Conditions()) as corpus:
            file = ResultFile(settings.home / f"unseen-{name}.jsonl", corpus.setup.id)
            with terminal.progress() as report, closing(LocalModels(settings, print)) as models:
                results = await corpus.evaluation.run(examples, file, 3, report)
                search_helped = [
                    helped_by_search(corpus.evaluation, models.cross_encoder, example)
                    for example in examples
                    if example.answerable
                ]
        helped = [float(result.helped) for result in results if result.answerable]
        cells = [percent(summarise(results).get(measure)) for measure in MEASURES]
        row(
            name,
            len(results),
            *cells,
            percent(share(search_helped)),
            difference(helped, search_helped),
        )


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
