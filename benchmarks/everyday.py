"""Everyday questions with the configured policy, marked by rule: `benchmarks/everyday.py DATA`.

It stops and goes on: each question's result is kept in `--out`.
"""

import argparse
import asyncio
import random
import statistics
from pathlib import Path

from served import header, percent, row

from hintgate.app.calibration.evaluation.schemas import Conditions
from hintgate.app.cli import terminal
from hintgate.app.cli.in_process import open_corpus
from hintgate.app.config.settings import Settings
from hintgate.text.terms import count_words
from hintgate.training.data.evidence import counted, hold_all
from hintgate.training.data.examples import read_examples
from hintgate.training.evaluation.results import ResultFile
from hintgate.training.evaluation.summary import by_type, losses, share, summarise

MEASURES = ("served", "error_among_released", "helped", "reviewed")
LONG_WORDS = 200


def show(by_set, evidence):
    english = [one for name, some in by_set.items() if not name.startswith("ja_") for one in some]
    header(
        "", "questions", "served", "wrong", "helped", "reviews", "unanswerable released", "AUROC"
    )
    for name, results in {"English": english, **by_set}.items():
        figures = summarise(results)
        cells = (percent(figures.get(measure)) for measure in (*MEASURES, "unanswerable_released"))
        row(name, len(results), *cells, f"{figures['answer_auroc'].value:.2f}")
    for name, figures in by_type(english).items():
        row(name, figures["reviewed"].n, *(percent(figures.get(measure)) for measure in MEASURES))
    print("Lost at:", {stage: len(lost) for stage, lost in losses(english).items()})
    released = [result for result in english if result.status == "answered"]
    shown = (
        result.right and hold_all([counted(result.draft)], evidence[result.id])
        for result in released
    )
    print(
        "Wrong, if only the answer's own text counts:", percent(share(not right for right in shown))
    )
    words = [count_words(result.draft) for result in released]
    print(f"Words: median {statistics.median(words)}, most {max(words)}")
    print(f"Over {LONG_WORDS} words:", percent(share(count > LONG_WORDS for count in words)))
    print("With a short answer:", percent(share(bool(result.short_answer) for result in released)))


async def main(data, split, count, jobs, out):
    by_set, evidence = {}, {}
    out.mkdir(parents=True, exist_ok=True)
    for questions in sorted((data / "everyday").glob(f"*/{split}.jsonl")):
        name, examples = questions.parent.name, read_examples(questions)
        random.Random(f"0 {name}").shuffle(examples)
        evidence |= {example.id: example.evidence for example in examples}
        async with open_corpus(
            Settings(), questions.with_name("documents"), Conditions()
        ) as corpus:
            file = ResultFile(out / f"{name}.jsonl", corpus.setup.id)
            with terminal.progress() as report:
                by_set[name] = await corpus.evaluation.run(examples[:count], file, jobs, report)
    show(by_set, evidence)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="dev")
    parser.add_argument("--count", type=int, help="questions of a set; by default all")
    parser.add_argument("--jobs", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Settings().home / "evals" / "everyday")
    asyncio.run(main(**vars(parser.parse_args())))
