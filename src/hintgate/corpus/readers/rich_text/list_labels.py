"""Counts the items of an automatic list in an OpenDocument or Word 97 file, and labels them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from hintgate.corpus.readers.numerals import numeral

_DEEPEST = 10


@dataclass(frozen=True)
class Level:
    template: str = "•"
    """The label, with %1% for the number of the first level, and so on."""
    style: str = "decimal"
    start: int = 1
    legal: bool = False
    """Whether it shows the numbers of every level in digits."""
    restarts: bool = True


class ListCounter:
    def __init__(self) -> None:
        self._counts: dict[int, int] = {}
        self._labels: dict[int, str] = {}

    def label(self, levels: Mapping[int, Level], depth: int, start: int | None = None) -> str:
        """Count an item and return its label. The outermost `depth` is 1."""
        own, counts = levels.get(depth, Level()), self._counts
        for outer in range(1, min(depth, _DEEPEST)):
            counts.setdefault(outer, levels.get(outer, Level()).start)
        counts[depth] = counts.get(depth, own.start - 1) + 1 if start is None else start
        for inner in [at for at in counts if at > depth and levels.get(at, Level()).restarts]:
            del counts[inner]

        def number(match: re.Match[str]) -> str:
            level = levels.get(at := int(match[1]), Level())
            count = counts.get(at, level.start)
            text = numeral(count, "decimal" if own.legal else level.style)
            return str(count) if text is None else text

        return self.cited(re.sub(r"%(10|\d)%", number, own.template[:200]), depth)

    def cited(self, label: str, depth: int) -> str:
        """The label as people cite it: a sub-clause (b) of 4.2 is `4.2(b)`."""
        self._labels = {at: outer for at, outer in self._labels.items() if at < depth}
        if self._labels and label.startswith(("(", "（")):
            label = self._labels[max(self._labels)].rstrip(" .．") + label
        if label != "o" and any(map(str.isalnum, label)) and depth <= _DEEPEST:
            self._labels[depth] = label[:200]
        return label
