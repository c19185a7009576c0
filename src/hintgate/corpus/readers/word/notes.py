"""Writes each footnote and endnote of a Word file after the sentence that it qualifies."""

import re
from bisect import bisect_left
from collections import deque
from collections.abc import Callable
from copy import deepcopy
from itertools import count

import sentencex

from hintgate.corpus.readers.numerals import numeral
from hintgate.corpus.readers.word.fields import NOTE_MARKS
from hintgate.corpus.readers.word.markup import (
    Element,
    W,
    integer,
    is_bold,
    new,
    new_run,
    new_text,
    replace,
    split_run,
    text_of,
    value,
)

_USUAL_FORMATS = {"footnote": "decimal", "endnote": "lowerRoman"}
_REPEATED_CHARS = 300
_CLOSING = re.compile(r"[\s.!?。！？)）」\"”’']*")


class Notes:
    def __init__(self, body: Element, settings: Element, text: Callable[[str, str], str]) -> None:
        """`text` gives a note's words from its kind and its id."""
        self._text = text
        self._seen: dict[tuple[str, str], tuple[str, str]] = {}
        self._formats, self._numbers = {}, {}
        for kind, usual in _USUAL_FORMATS.items():
            stated = [*body.iter(f"{W}{kind}Pr"), *settings.iter(f"{W}{kind}Pr")]
            formats = (value(one, "numFmt") for one in stated)
            starts = (integer(one, "numStart") for one in stated)
            self._formats[kind] = next(filter(None, formats), usual)
            self._numbers[kind] = count(next(filter(None, starts), 1))

    def write(self, paragraph: Element, is_heading: bool) -> None:
        """Write the paragraph's notes. In mid-sentence, a mark such as [1] keeps the place."""
        notes = {mark: self._note(mark) for mark in list(paragraph.iter(*NOTE_MARKS))}
        if not notes:
            return
        if is_heading:
            for mark in notes:
                replace(mark)
            if words := " ".join(note for _, note in notes.values()).strip():
                paragraph.addnext(new("p", new_run(words)))
            return
        bold = paragraph.getparent().tag == f"{W}tc" and is_bold(paragraph)  # a header stays one
        for run in paragraph.findall(f".//{W}r"):
            split_run(run)
        nodes = list(paragraph.iter(f"{W}t", f"{W}br", f"{W}tab", *NOTE_MARKS))
        pieces = list(map(_piece, nodes))
        text = "".join(pieces)
        ends = _sentence_ends(text)
        waiting: deque[tuple[int, str]] = deque()
        offset = 0
        for node, piece in zip(nodes, pieces, strict=True):
            if node in notes:
                label, note = notes[node]
                end = ends[min(bisect_left(ends, offset), len(ends) - 1)]
                if note and end > offset:
                    waiting.append((end, note))
                shown = note if note and end <= offset else f"[{label}]"
                if not note or end <= offset or not _CLOSING.fullmatch(text, offset, end):
                    gap = " " if text[offset : offset + 1].isalnum() else ""
                    _add_after(node.getparent(), new_run(f" {shown}{gap}", bold))
                replace(node)
            run, start, offset = node.getparent(), offset, offset + len(piece)
            while waiting and waiting[0][0] <= offset:
                end, note = waiting.popleft()
                run[-1].text = text[start:end]
                _add_after(run, written := new_run(f" {note}", bold))
                written.addnext(run := deepcopy(run))
                start = end
                if not waiting or waiting[0][0] > offset:
                    run[-1].text = text[end:offset]

    def _note(self, mark: Element) -> tuple[str, str]:
        """The note's label, and the note in brackets. A long one is written only once."""
        kind = mark.tag.removeprefix(W).removesuffix("Reference")
        key = kind, mark.get(f"{W}id")
        if key in self._seen:
            label, note = self._seen[key]
            return label, note if len(note) <= _REPEATED_CHARS else ""
        words = " ".join(self._text(*key).split())
        if mark.get(f"{W}customMarkFollows") in ("1", "true", "on"):
            own = next(mark.itersiblings(f"{W}t"), new_text("*"))
            label, own.text = text_of(own).strip(), ""
            words = words.removeprefix(label).strip()
        else:
            number = next(self._numbers[kind])
            label = numeral(number, self._formats[kind]) or str(number)
        self._seen[key] = label, f"[Note {label}: {words}]" if words else ""
        return self._seen[key]


def _sentence_ends(text: str) -> list[int]:
    sentences = sentencex.get_sentence_boundaries("en", text)
    ends = (found["start_index"] + len(found["text"].rstrip()) for found in sentences)
    last = len(text.rstrip())
    return [*(end for end in ends if end < last and text[end - 1 : end].strip()), last]


def _piece(node: Element) -> str:
    return " " if node.tag in (f"{W}br", f"{W}tab") else text_of(node)


def _add_after(run: Element, added: Element) -> None:
    """Add it after the run, and outside a link that the run ends."""
    ends_link = run.getparent().tag == f"{W}hyperlink" and run.getnext() is None
    (run.getparent() if ends_link else run).addnext(added)
