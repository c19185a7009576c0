"""Turns Word's fields and links into what they show."""

import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

import lxml.etree

from hintgate.corpus.readers.word.markup import (
    Element,
    Part,
    R,
    W,
    find,
    integer,
    is_on,
    new,
    new_run,
    new_text,
    replace,
    split_run,
    text_of,
    value,
)

NOTE_MARKS = (f"{W}footnoteReference", f"{W}endnoteReference")

_WORD = re.compile(r'"([^"]*)"|(\S+)')
_FURIGANA = re.compile(r"\\o\s*(?:\\a[dlrc]\s*)?\(\\s\s*\\up\s*\d+\([^()]*\)[,;]([^()]*)\)")
_PAGE_FIELDS = ("PAGE", "NUMPAGES", "SECTIONPAGES")
_UNSAVED_FIELDS = ("EQ", "AUTONUM", "AUTONUMLGL", "AUTONUMOUT", "LISTNUM")
_PAGE = "\ufffc"
_SHORT_WORD = r"[^\W\d_]{1,6}[.:]?"
_OUT_OF = r"[ ]?(?:/|[^\W\d_]{1,4})[ ]?"
_PAGE_NUMBER = re.compile(
    rf"""(?: [ ]? (?<![^\W_]) {_SHORT_WORD} [ ]?)? {_PAGE} {_OUT_OF} {_PAGE}
           (?: [ ]? {_SHORT_WORD} (?=\t|$))?
       | (?: (?:^|(?<=[\t|·•,–—-])|(?<=[ ][ ])) [ ]? {_SHORT_WORD} [ |]{{0,3}})? {_PAGE}
           (?: (?: {_OUT_OF} \d+ | [ |]{{0,3}} {_SHORT_WORD}) (?=\t|$))?
    """,
    re.VERBOSE,
)
_LEFT_OVER = re.compile(r"[-–—|·•, ]{0,3}\0+(?:[-–—| ]{1,3}(?=\t|$))?")


@dataclass
class _Field:
    begin: Element
    instruction: list[str] = field(default_factory=list)
    result: list[Element] | None = None
    """The runs that it shows. None until its instruction has ended."""
    operands: list[Element] = field(default_factory=list)
    """What the fields inside its instruction come to, which is not shown."""


def resolve_fields(root: Element, part: Part, warn: Callable[[str], None], paged: bool) -> None:
    """Give each link its address as its id. If `paged`, page numbers are taken out."""
    for link in root.findall(f".//{W}hyperlink"):
        if address := part.target(link.get(f"{R}id")):
            _set_address(link, address, link.attrib.pop(f"{W}anchor", ""))
        else:
            replace(link, link)
    notes = cache(lambda: _bookmarked_notes(root))
    for found, end in _fields(root):
        instruction = "".join(found.instruction)
        name, *words = [quoted or bare for quoted, bare in _WORD.findall(instruction)] or [""]
        name, runs = name.upper(), found.result or []
        shown = None
        if name == "HYPERLINK":
            _link(runs, words)
        elif name == "NOTEREF" and "\\f" in words and words[0] in notes():
            shown = new("r", deepcopy(notes()[words[0]]))
        elif name in _PAGE_FIELDS and paged:
            shown = new_run(_PAGE)
        elif not any(map(text_of, runs)):
            shown = _drawn(name, words, found)
            if shown is None and name in _UNSAVED_FIELDS:
                warn(f"{name} fields were left out, as the file does not hold what they show.")
        if shown is not None:
            end.addnext(shown)
        for run in found.operands + (runs if shown is not None else []):
            run.clear()
    for number in root.findall(f".//{W}pgNum") if paged else ():
        replace(number, [new_text(_PAGE)])
    unseen = ("fldChar", "instrText", "bookmarkStart", "bookmarkEnd")
    lxml.etree.strip_elements(root, *(W + name for name in unseen))
    lxml.etree.strip_tags(root, f"{W}fldSimple")
    for paragraph in root.iter(f"{W}p") if paged else ():
        _remove_page_numbers(paragraph)


def _fields(root: Element) -> Iterator[tuple[_Field, Element]]:
    """Each field, with the element that ends it. An inner field comes before the outer one."""
    for run in dict.fromkeys(mark.getparent() for mark in root.iter(f"{W}fldChar")):
        split_run(run)
    opened: list[_Field] = []
    for run in list(root.iter(f"{W}r")):
        mark = find(run, "fldChar")
        kind = None if mark is None else mark.get(f"{W}fldCharType")
        if kind == "begin":
            opened.append(_Field(mark))
        elif not opened:
            continue
        elif kind == "separate":
            opened[-1].result = []
        elif kind == "end":
            yield (ended := opened.pop()), run
            if opened and opened[-1].result is None:
                opened[-1].operands += ended.result or []
        elif opened[-1].result is None:
            opened[-1].instruction += (code.text or "" for code in run.iter(f"{W}instrText"))
        else:
            opened[-1].result.append(run)
    for simple in reversed(root.findall(f".//{W}fldSimple")):
        yield _Field(simple, [simple.get(f"{W}instr", "")], simple.findall(f"{W}r")), simple


def _link(runs: list[Element], words: list[str]) -> None:
    takes_word = ("\\l", "\\o", "\\t", "\\*")
    pairs = list(pairwise(["", *words]))
    free = (word for before, word in pairs if before not in takes_word and word[:1] != "\\")
    if address := next(free, ""):
        link = None
        for run in runs:
            if link is None or run.getprevious() is not link:
                run.addprevious(link := new("hyperlink"))
                _set_address(link, address, dict(pairs).get("\\l", ""))
            link.append(run)


def _set_address(link: Element, address: str, anchor: str) -> None:
    link.set(f"{R}id", f"{address.partition('#')[0]}#{anchor}" if anchor else address)


def _drawn(name: str, words: list[str], found: _Field) -> Element | None:
    """A run for a field that Word draws from its settings, such as a check box."""
    if (box := find(found.begin, "ffData/checkBox")) is not None:
        state = "default" if find(box, "checked") is None else "checked"
        return new_run("☒" if is_on(find(box, state)) else "☐")
    if (menu := find(found.begin, "ffData/ddList")) is not None:
        entries = [entry.get(f"{W}val", "") for entry in menu.iter(f"{W}listEntry")]
        chosen = integer(menu, "result" if value(menu, "result") else "default") or 0
        return new_run("".join(entries[chosen : chosen + 1]))
    if name == "SYMBOL" and words and re.fullmatch(r"[0-9]{1,5}", words[0]):
        font = dict(pairwise(words)).get("\\f", "")
        return new("r", new("sym", font=font, char=f"{int(words[0]):04X}"))
    if name == "EQ" and (furigana := _FURIGANA.search("".join(found.instruction))):
        return new_run(furigana[1])
    return None


def _bookmarked_notes(root: Element) -> dict[str, Element]:
    """The note that each bookmark holds, by which a second mark refers to the same note."""
    notes: dict[str, Element] = {}
    opened: dict[str, str] = {}
    for node in root.iter(f"{W}bookmarkStart", f"{W}bookmarkEnd", *NOTE_MARKS):
        if node.tag == f"{W}bookmarkStart":
            opened[node.get(f"{W}id")] = node.get(f"{W}name")
        elif node.tag == f"{W}bookmarkEnd":
            opened.pop(node.get(f"{W}id"), None)
        else:
            notes |= dict.fromkeys(opened.values(), node)
            opened.clear()
    return notes


def _remove_page_numbers(paragraph: Element) -> None:
    """Take out each page number with the short words that go with it, as in "Page 2 of 9"."""
    nodes = paragraph.findall(f".//{W}r/*")
    gaps = (f"{W}tab", f"{W}ptab", f"{W}br")
    pieces = ["\t" if node.tag in gaps else text_of(node) for node in nodes]
    if _PAGE not in (text := "".join(pieces)):
        return
    for pattern in (_PAGE_NUMBER, _LEFT_OVER):
        text = pattern.sub(lambda match: "\0" * len(match[0]), text)
    start = 0
    for node, piece in zip(nodes, pieces, strict=True):
        if node.tag == f"{W}t":
            node.text = re.sub("\0+", " ", text[start : start + len(piece)])
        start += len(piece)
