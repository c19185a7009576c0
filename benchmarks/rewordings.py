"""Which questions a verdict on a draft reaches: `python benchmarks/rewordings.py`.

Each block of `rewordings.txt` has the start of a paragraph of the demo handbook, and then a line of
rewordings for each question about it. A model wrote them, and the limits were chosen on them.
Every question is taken to get the whole paragraph, with no short answer to tell them apart.
"""

from contextlib import closing
from itertools import combinations, product
from pathlib import Path

from hintgate.app import demo
from hintgate.app.bootstrap.models import LocalModels
from hintgate.app.config.settings import Settings
from hintgate.app.runs.verdicts.basis import Basis
from hintgate.app.runs.verdicts.similarity import may_be_the_same
from hintgate.graph.policy import Draft


def main():
    pages = Path(demo.__file__).parent.rglob("*.md")
    paragraphs = [text for page in pages for text in page.read_text().split("\n\n")]
    found = {"rewordings": [], "different questions": []}
    with closing(LocalModels(Settings(), print)) as models:
        for block in Path(__file__).with_suffix(".txt").read_text().split("\n\n"):
            start, *lines = block.splitlines()
            quote = next(text for text in paragraphs if text.startswith(start))
            basis = Basis(Draft(answer=quote, short_answer=None, citations=[]))
            questions = [line.split(" | ") for line in lines]
            same = [pair for wordings in questions for pair in combinations(wordings, 2)]
            other = [pair for two in combinations(questions, 2) for pair in product(*two)]
            for taken, pairs in zip(found.values(), (same, other), strict=True):
                taken += [
                    may_be_the_same(models.embedder, pair, (basis, basis), fluent=False)
                    for pair in pairs
                ]
    for kind, taken in found.items():
        print(f"{kind}: {sum(taken)} of {len(taken)} pairs count as one question")


if __name__ == "__main__":
    main()
