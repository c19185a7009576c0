"""What the instruction of a Word field adds to its result, in RTF and in Word 97 files."""

import re

_LINK = re.compile(r'\s*HYPERLINK\s+(?:"([^"]*)"|([^\s"\\]+))(?:.*?\\l\s+"([^"]*)")?', re.I)
_FURIGANA = re.compile(r"\\o\\a\w\(\\s\\up ?\d+\([^()]*\)[,;]([^()]*)\)")
_UNREAD = {"EQ": "equations", "FORMCHECKBOX": "check boxes", "FORMDROPDOWN": "drop-down fields"}


def link_of(instruction: str) -> str:
    match = _LINK.match(instruction)
    address = match and (match[1] or match[2])
    return f"{address}#{match[3]}" if match and address and match[3] else address or ""


def hides_result(instruction: str) -> bool:
    """True for page numbers and tables of contents, which say nothing of their own."""
    return _name(instruction) in ("PAGE", "NUMPAGES", "SECTIONPAGES", "TOC")


def drawn_text(instruction: str, left_out: set[str]) -> str:
    """The text of a field that stores no result: the word under furigana."""
    name = _name(instruction)
    if name == "EQ" and (match := _FURIGANA.search(instruction)):
        return match[1]
    if name in _UNREAD:
        left_out.add(_UNREAD[name])
    return ""


def _name(instruction: str) -> str:
    return "".join(instruction.split(maxsplit=1)[:1]).upper()
