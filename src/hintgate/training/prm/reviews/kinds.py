"""What can be wrong with a step."""

from typing import Literal

ErrorKind = Literal[
    "irrelevant_passage",
    "missing_evidence",
    "needless_search",
    "vague_query",
    "wrong_entity",
    "unsupported_claim",
    "wrong_answer",
    "other",
]
