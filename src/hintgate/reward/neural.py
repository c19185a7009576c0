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


@dataclass(frozen=True)
class Inference:
    """Log-odds against "neutral"."""

    entails: float
    contradicts: float


class Entailer(Protocol):
    @property
    def name(self) -> str: ...

    def infer(self, pairs: Sequence[tuple[str, str]]) -> list[Inference]:
        """For each (premise, hypothesis)."""


@dataclass(frozen=True)
class Completion:
    candidates: tuple[tuple[str, float], ...]
    """Texts with their probabilities, likeliest first."""
    input_tokens: int
    output_tokens: int


class Generator(Protocol):
    @property
    def name(self) -> str: ...

    def complete(self, prompt: str, max_tokens: int, count: int) -> Completion:
        """The `count` likeliest texts."""


@dataclass(frozen=True)
class Models:
    cross_encoder: CrossEncoder
    reader: Reader
    entailer: Entailer
    generator: Generator
