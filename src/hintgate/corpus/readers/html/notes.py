"""Moves each footnote from the foot of a page to the block that refers to it."""

import re
from dataclasses import dataclass

from hintgate.corpus.readers.html.elements import (
    HEADINGS,
    INLINE,
    Element,
    append_text,
    block_of,
    is_inside,
    replace_with,
    text_of,
)

_REFERENCE = re.compile(r"noteref|footnote|endnote|fnref|#_(?:ftn|edn)\d", re.IGNORECASE)
_BACK = re.compile(r"back|reverse|return|ref", re.IGNORECASE)
_MARK_CHARS = 12
_NOTE_CHARS = 1000
_COPIES = 20


@dataclass(frozen=True)
class Reference:
    mark: str
    block: Element
    note: Element


def mark_references(root: Element) -> list[Reference]:
    """Write each reference as `[1]`, and return those whose note is further down the page."""
    waiting: dict[str, list[tuple[str, Element]]] = {}
    passed: set[str] = set()
    links, references = [], []
    for element in root.xpath("//*[@id or self::a[@name or starts-with(@href, '#')]]"):
        names = {element.get("id"), element.get("name")} - {None}
        passed |= names
        for name in names & waiting.keys():
            note = _note_at(element)
            references += [Reference(*referrer, note) for referrer in waiting.pop(name)]
        address = element.get("href", "")
        if address.startswith("#") and address[1:] not in passed and (mark := _mark(element)):
            waiting.setdefault(address[1:], []).append((mark, block_of(element)))
            links.append((element, mark))
    for link, mark in links:
        replace_with(link, f" [{mark}]")
    marks = {reference.note: reference.mark for reference in references}
    notes = {note for note in marks if _is_note(note)}
    for note in notes:
        for link in note.xpath(".//a[starts-with(@href, '#')]"):
            leads_back = _BACK.search(" ".join(link.attrib.values()))
            if not any(map(str.isalnum, link.text_content())) or (
                leads_back and len(link.text_content()) <= 2 and link.text != marks[note]
            ):
                replace_with(link, "")
        _bracket_label(note, marks[note])
    return [found for found in references if found.note in notes and found.note is not found.block]


def place_notes(references: list[Reference]) -> None:
    """Copy each note to the end of its block. One that is long or cited from a heading stays."""
    texts = {note: text_of(note) for note in {reference.note for reference in references}}
    copies = dict.fromkeys(texts, 0)
    staying = set()
    for reference in dict.fromkeys(references):
        block, note, label = reference.block, reference.note, f"[{reference.mark}]"
        heads = block.tag in (*HEADINGS, "th", "caption", "dt") or is_inside(block, "th", "thead")
        if heads or block in texts or len(texts[note]) > _NOTE_CHARS or copies[note] == _COPIES:
            staying.add(note)
            continue
        copies[note] += 1
        mark = re.escape(reference.mark)
        words = re.sub(rf"^(?:\[+\s*{mark}\s*\]+|{mark}[.)](?=\s))\s*", "", texts[note])
        if block.tag == "td" or is_inside(block, "td"):
            append_text(block, f" ({label} {words})")
        else:
            append_text(block, "", "br")
            append_text(block, f"{label} {words}")
    for note in texts.keys() - staying:
        note.text, note[:] = None, []


def _mark(link: Element) -> str:
    is_raised = is_inside(link, "sup") or link.find(".//sup") is not None
    marked = _REFERENCE.search(" ".join([*link.attrib.keys(), *link.attrib.values()]))
    text = text_of(link)
    mark = text.strip("[]() ")
    # A link such as "Footnotes" in a table of contents is no reference.
    is_mark = is_raised or (marked and (mark != text or not mark.isalpha() or len(mark) < 4))
    return mark if is_mark and len(mark) <= _MARK_CHARS else ""


def _note_at(target: Element) -> Element:
    note = block_of(target) if target.tag in INLINE or target.tag == "sup" else target
    if note.tag == "dt" and note.getnext() is not None:
        return note.getnext()
    return note


def _is_note(element: Element) -> bool:
    """False for a whole section or list of notes, of which only a part is meant."""
    if element.tag not in ("li", "p", "div", "aside", "dd"):
        return False
    parts = element.iterdescendants(*HEADINGS, "li", "table", "br")
    return next(parts, None) is None


def _bracket_label(note: Element, mark: str) -> None:
    """Write the mark that opens the note as `[1]`, however the page draws it."""
    first = note
    while len(first) and not (first.text or "").strip():
        first = first[0]
        if first.tag in ("a", "sup", "span") and text_of(first).strip("[]().: ") == mark:
            replace_with(first, f"[{mark}] ")
            return
