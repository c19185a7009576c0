"""What the PRM needs from pretrained models. Their outputs are features, never verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol


class CrossEncoder(Protocol):
    @property
    def name(self) -> str: ...

    def relevance(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """A logit for each (query, passage)."""


@dataclass(frozen=True)
class Extraction:
    spans: tuple[tuple[str, float], ...]
    """Possible answers, best first, each with its logit's margin over "no answer"."""


class Reader(Protocol):
    @property
    def name(self) -> str: ...

    def extract(self, question: str, context: str) -> Extraction: ...
