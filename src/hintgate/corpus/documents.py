"""The values that the corpus deals in. Offsets count characters of the document's text."""

import hashlib
import re
from dataclasses import dataclass
from typing import Literal

Markup = Literal["text", "markdown"]
BlockKind = Literal["paragraph", "list", "row", "code"]


@dataclass(frozen=True)
class Document:
    id: str
    title: str
    text: str
    markup: Markup = "text"

    @property
    def version(self) -> str:
        return digest(self.title, self.markup, self.text)


@dataclass(frozen=True)
class Block:
    """What an answer quotes whole: a paragraph, a list, a table row or a code sample.

    `quote` is verbatim. `plain` is what models read: markup is stripped and a row is spelled
    out as "header: value". A block too long for one chunk is cut into pieces, each with its own
    offsets and `plain` but the whole `quote`.
    """

    kind: BlockKind
    start: int
    end: int
    quote: str
    plain: str
    section: str = ""


@dataclass(frozen=True)
class Chunk:
    """The unit of search. `text` is the document's text from `start` to `end`."""

    id: str
    document_id: str
    version: str
    title: str
    section: str
    start: int
    end: int
    line: int
    text: str
    blocks: tuple[Block, ...]

    @property
    def heading(self) -> str:
        return " > ".join(part for part in (self.title, self.section) if part)

    @property
    def plain(self) -> str:
        return "\n".join(block.plain for block in self.blocks)

    @property
    def searchable(self) -> str:
        """A chunk often does not name its own subject, so it is indexed under its heading."""
        return f"{self.heading}\n{self.plain}".strip()

    @property
    def location(self) -> str:
        return self.location_of(self.blocks[0])

    def location_of(self, block: Block) -> str:
        breaks = re.findall(r"\r\n?|\n", self.text[: block.start - self.start])
        return self.section or f"line {self.line + len(breaks)}"


def digest(*parts: str) -> str:
    return hashlib.blake2b("\0".join(parts).encode(), digest_size=16).hexdigest()
