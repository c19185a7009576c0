"""What the PRM needs from pretrained models. Their outputs are features, never verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from hintgate.text.terms import is_latin


class CrossEncoder(Protocol):
    @property
    def name(self) -> str: ...

    def relevance(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """A logit for each (query, passage)."""


@dataclass(frozen=True)
class ByScript:
    """Two cross-encoders as one. The English one is quicker and better, where it can read."""

    english: CrossEncoder
    multilingual: CrossEncoder

    @property
    def name(self) -> str:
        return self.english.name

    def relevance(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """A logit for each pair, all from one model so that they can be compared."""
        passages = " ".join(passage for _, passage in pairs)
        latin = all(is_latin(query) for query, _ in pairs) and is_latin(passages)
        return (self.english if latin else self.multilingual).relevance(pairs)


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
        """An inference for each (premise, hypothesis)."""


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
    verifier: CrossEncoder
    """Its logit is for "the passage answers the question", and costs thirty of the other's."""

    @property
    def names(self) -> dict[str, str]:
        """The models' names by role, as a checkpoint's manifest lists them."""
        return {role: model.name for role, model in vars(self).items()}
