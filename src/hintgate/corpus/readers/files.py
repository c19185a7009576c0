"""Reads a file's bytes as documents. The name's extension says how."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Literal

from hintgate.corpus import access, limits
from hintgate.corpus.attributes import Attributes
from hintgate.corpus.decoding import ENCODINGS, decode, unpacked
from hintgate.corpus.documents import Document, check_id
from hintgate.corpus.readers.delimited import read_delimited
from hintgate.corpus.readers.document_rows import read_rows
from hintgate.corpus.readers.front_matter import HEAD_CHARS, FrontMatter, front_matter
from hintgate.corpus.readers.html import read_html
from hintgate.corpus.readers.markdown import markdown_title
from hintgate.corpus.readers.outline import Outline
from hintgate.errors import HintgateError, InvalidInput, UnsupportedFormat

Format = Literal["text", "markdown", "rst", "jsonl", "html", "csv", "pdf", "docx", "pptx", "xlsx"]

READER_VERSION = 2
"""Raise it when the same bytes would be read otherwise, so that an upload is not "unchanged"."""

KNOWN = "PDF, DOCX, PPTX, XLSX, HTML, Markdown, reST, CSV, TSV, text or JSON Lines"
_BINARY = ("pdf", "docx", "pptx", "xlsx")
_EXTENSIONS: dict[Format, tuple[str, ...]] = {
    "text": ("", ".txt", ".text"),
    "markdown": (".md", ".markdown", ".mdx"),
    "rst": (".rst", ".rest"),
    "jsonl": (".jsonl", ".ndjson"),
    "html": (".html", ".htm", ".xhtml"),
    "csv": (".csv", ".tsv"),
    "pdf": (".pdf",),
    "docx": (".docx", ".docm"),
    "pptx": (".pptx", ".pptm"),
    "xlsx": (".xlsx", ".xlsm"),
}
_FORMATS = {suffix: kind for kind, suffixes in _EXTENSIONS.items() for suffix in suffixes}


@dataclass
class ReadResult:
    """What a file held. A broken row of JSON Lines is a problem; the other rows still count."""

    documents: list[Document] = field(default_factory=list)
    problems: list[InvalidInput] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def format_of(name: str) -> Format:
    if (suffix := _without_gz(name).suffix.lower()) in _FORMATS:
        return _FORMATS[suffix]
    raise UnsupportedFormat(
        f"{name} has the extension {suffix}, which Hintgate does not read.", f"Save it as {KNOWN}."
    )


def is_readable(name: str) -> bool:
    """Whether the extension is known. In a folder, a file without one could be anything."""
    suffix = _without_gz(name).suffix.lower()
    return bool(suffix) and suffix in _FORMATS


def read(name: str, content: bytes, encodings: Sequence[str] = ENCODINGS) -> ReadResult:
    """The file's documents, each with the attributes that it states itself."""
    kind, content = format_of(name), unpacked(content, check_id(name))
    if not content.strip():
        raise InvalidInput(f"{name} is empty.", "Give a file with text in it.")
    outline = Outline(name, re.sub(r"[-_]+", " ", _without_gz(name).stem))
    try:
        return replace(_read(kind, outline, content, encodings), warnings=outline.warnings)
    except (HintgateError, MemoryError):
        raise
    except RecursionError:
        raise InvalidInput(f"{name} has markup nested too deeply.", "Ingest it as .txt.") from None
    except Exception as error:  # each parser has errors of its own, and lets others through
        raise InvalidInput(
            f"{name} is damaged, or is not what its extension says ({type(error).__name__}).",
            "Open it and save it again.",
        ) from error


def stated_attributes(name: str, content: bytes, encodings: Sequence[str]) -> Attributes:
    """What a file's front matter says, from a quick look. Any fault is left for `read` to find."""
    if format_of(name) in (*_BINARY, "jsonl"):
        return Attributes()
    with suppress(InvalidInput):
        whole = unpacked(content, name)
        # At a line's end, in UTF-16 too, so that no character is cut in two.
        end = re.compile(rb"\n\0*").search(whole, HEAD_CHARS, 2 * HEAD_CHARS)
        head = whole[: end.end() if end else 2 * HEAD_CHARS]
        head = head[: len(head) - len(head) % 2] if b"\0" in head else head
        for part in (head, whole):  # the head may be too little to tell the encoding by
            with suppress(InvalidInput):
                return _front_matter(decode(part, name, encodings, lambda _: None), name).attributes
    return Attributes()


def _read(kind: Format, outline: Outline, content: bytes, encodings: Sequence[str]) -> ReadResult:
    name = outline.name
    if kind in _BINARY:
        _read_binary(kind, outline, content)
        return ReadResult([_to_document(outline)])
    text = decode(content, name, encodings, outline.warnings.append, declares=kind == "html")
    if not text.strip():
        raise InvalidInput(f"{name} is empty.", "Give a file with text in it.")
    if kind == "jsonl":
        return ReadResult(*read_rows(name, text))
    front = _front_matter(text, name)
    outline.warnings += front.warnings
    if front.lines and kind != "markdown":  # whose parser skips it. Lines keep their numbers
        lines = re.split(r"\r\n?|\n", text, maxsplit=front.lines)
        text = "\n" * front.lines + "".join(lines[front.lines :])
    document = _read_text(kind, outline, text)
    title = front.title or document.title
    return ReadResult([replace(document, title=title, attributes=front.attributes)])


def _front_matter(text: str, name: str) -> FrontMatter:
    """The front matter. Outside Markdown, it counts only if it restricts the document."""
    front = front_matter(text, name)
    wanted = format_of(name) == "markdown" or access.restrictions(front.attributes)
    return front if wanted else FrontMatter()


def _read_text(kind: Format, outline: Outline, text: str) -> Document:
    name = outline.name
    if kind in ("html", "csv"):
        (read_html if kind == "html" else read_delimited)(outline, text)
        return _to_document(outline)
    limits.require_within(len(text), limits.MAX_TEXT_CHARS, name, "characters of text")
    if kind == "rst":
        from hintgate.corpus.readers.rest import read_rest

        read_rest(outline, text)
        return _to_document(outline)
    if kind == "text":
        return Document(name, outline.stem, text)
    return Document(name, markdown_title(text) or outline.stem, text, "markdown")


def _read_binary(kind: Format, outline: Outline, content: bytes) -> None:
    """Fill the outline. Each parser is imported on demand, as together they take a second."""
    if kind == "pdf":
        from hintgate.corpus.readers.pdf import read_pdf as reader
    elif kind == "docx":
        from hintgate.corpus.readers.word import read_word as reader
    elif kind == "pptx":
        from hintgate.corpus.readers.slides import read_slides as reader
    else:
        from hintgate.corpus.readers.sheets import read_sheets as reader
    reader(outline, content)


def _to_document(outline: Outline) -> Document:
    title, text, layout = outline.finish()
    if not text:
        raise InvalidInput(
            " ".join([f"{outline.name} holds no text.", *outline.warnings]),
            "If it holds pictures of text, run it through OCR first.",
        )
    return Document(outline.name, title or outline.stem, text, layout=layout)


def _without_gz(name: str) -> PurePosixPath:
    return PurePosixPath(re.sub(r"\.gz$", "", name, flags=re.IGNORECASE))
