"""An evaluation's rows, one a question, in a file that lets it resume."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from hintgate.errors import Conflict, InvalidInput
from hintgate.text.digest import digest
from hintgate.training.data.examples import Example
from hintgate.training.data.files import write_atomically

Stage = Literal["search", "choice", "writing", "check", "gate"]


class Result(BaseModel):
    setup: str
    key: str
    id: str
    type: str | None = None
    question: str
    answers: tuple[str, ...]
    answerable: bool
    status: str | None = None
    short_answer: str | None = None
    draft: str | None = None
    quotes: list[str] = []
    confidence: float | None = None
    support: float | None = None
    releasable: bool = False
    right: bool | None = None
    """The marker's verdict if there is a marker, and otherwise the rule's."""
    right_by_rule: bool | None = None
    mark_reason: str | None = None
    mark_failed: bool = False
    served: bool | None = None
    helped: bool | None = None
    lost_at: Stage | None = None
    """These three are for an answerable question."""
    exact_match: bool | None = None
    f1: float | None = None
    documents: list[str]
    recall: float | None
    hybrid_recall: float | None
    sufficiency: float
    sufficient: bool | None
    """Whether the evidence that was kept has every gold document."""
    steps: int
    searches: int
    queries: int
    reranked: int
    model_calls: int
    tokens: int = 0
    cost_usd: float | None = None
    seconds: float


def key_of(example: Example) -> str:
    return digest(example.model_dump_json())[:16]


class ResultFile:
    """`setup` identifies everything that affects a result, so that two setups never mix."""

    def __init__(self, path: Path, setup: str, fresh: bool = False) -> None:
        self.path = path
        self.setup = setup
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("a+b") as file:
                file.seek(0)
                *lines, unfinished = file.read().split(b"\n")
                rows = self._parse(lines, unfinished)
                if not fresh and any(row.setup != setup for row in rows):
                    cause = f"{path} holds results for other documents, settings or scores."
                    raise Conflict(cause, "Choose another --out, or pass --fresh to replace them.")
                file.truncate(0 if fresh else file.tell() - len(unfinished))
        except OSError as error:
            cause = f"{path} cannot be written: {error.strerror}."
            raise InvalidInput(cause, "Choose another --out.") from None
        finished = (row for row in rows if not (row.status == "failed" or row.mark_failed))
        kept = [] if fresh else list(finished)
        self.results = {row.key: row for row in kept}
        if not fresh and len(kept) < len(rows):
            write_atomically(path, "".join(f"{row.model_dump_json()}\n" for row in kept))

    def add(self, result: Result) -> None:
        self.results[result.key] = result
        with self.path.open("a", encoding="utf-8", newline="") as file:
            file.write(f"{result.model_dump_json()}\n")

    def _parse(self, lines: list[bytes], unfinished: bytes) -> list[Result]:
        opening = b'{"setup":'
        try:
            if opening.startswith(unfinished[: len(opening)]):
                return [Result.model_validate_json(line) for line in lines if line.strip()]
        except ValidationError:
            pass
        raise Conflict(f"{self.path} exists and is not a file of results.", "Choose another --out.")
