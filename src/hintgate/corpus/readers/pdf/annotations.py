"""What lies over a page's text: links, the fields of a form, and comments."""

import re
from bisect import bisect_left
from collections.abc import Callable
from ctypes import create_string_buffer
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pypdfium2
import pypdfium2.raw as raw

from hintgate.corpus.readers.pdf.fields import Field
from hintgate.corpus.readers.pdf.lines import Run
from hintgate.corpus.readers.pdf.words import Box, turned

_ADDRESS = re.compile(r"(?:https?://(?:www\.)?|mailto:)(\S+?)/?", re.IGNORECASE)
_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_TICKS = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_CHOICES = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_MOST_LINKED_WORDS = 500


@dataclass
class Annotations:
    links: list[tuple[Box, str]] = field(default_factory=list)
    values: list[tuple[Box, str | bool]] = field(default_factory=list)
    has_comments: bool = False

    def fields(self, turn: int, height: float) -> list[Field]:
        return [Field.at(turned(box, turn), value, height) for box, value in self.values]

    def add_addresses(self, words: list[Run], turn: int) -> None:
        """Write each link's address after its last word, unless its words are the address."""
        by_height = sorted(words, key=lambda word: word.bottom) if self.links else []
        linked: list[tuple[str, list[Run]]] = []
        for box, address in self.links:
            left, right, bottom, top = turned(box, turn)
            start = bisect_left(by_height, bottom - 2, key=lambda word: word.bottom)
            inside = [
                word
                for word in by_height[start : start + _MOST_LINKED_WORDS]
                if word.bottom + 0.3 * word.height < top
                and min(right, word.right) - max(left, word.left)
                > 0.4 * min(right - left, word.right - word.left)
            ]
            if inside and linked and linked[-1][0] == address and _wraps(linked[-1][1], inside):
                linked[-1][1].extend(inside)
            elif inside:
                linked.append((address, inside))
        for address, inside in linked:
            inside.sort(key=lambda word: word.order)
            shown = "".join(word.text.strip() for word in inside)
            if (match := _ADDRESS.fullmatch(address)) and match[1] not in shown:
                last = inside[-1]
                end = len(last.text.rstrip(" .,;:!?)。、"))
                last.text = f"{last.text[:end]} ({address}){last.text[end:]}"


def _wraps(before: list[Run], after: list[Run]) -> bool:
    last = before[-1]
    return abs(after[0].order - last.order) < 120 and after[0].left != before[0].left


def annotations_of(page: pypdfium2.PdfPage) -> Annotations:
    found, rect = Annotations(), raw.FS_RECTF()
    for at in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        annotation = raw.FPDFPage_GetAnnot(page.raw, at)
        if (
            raw.FPDFAnnot_GetRect(annotation, rect)
            and not raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN
        ):
            (left, right), (bottom, top) = (
                sorted((rect.left, rect.right)),
                sorted((rect.bottom, rect.top)),
            )
            _note(found, page.pdf, annotation, (left, right, bottom, top))
        raw.FPDFPage_CloseAnnot(annotation)
    return found


def _note(found: Annotations, pdf: pypdfium2.PdfDocument, annotation: Any, box: Box) -> None:
    kind = raw.FPDFAnnot_GetSubtype(annotation)
    if kind == raw.FPDF_ANNOT_LINK:
        action = raw.FPDFLink_GetAction(raw.FPDFAnnot_GetLink(annotation))
        buffer = create_string_buffer(raw.FPDFAction_GetURIPath(pdf.raw, action, None, 0) + 1)
        raw.FPDFAction_GetURIPath(pdf.raw, action, buffer, len(buffer))
        if _ADDRESS.fullmatch(address := buffer.value.decode(errors="replace").strip()):
            found.links.append((box, address))
    elif kind == raw.FPDF_ANNOT_WIDGET:
        found.values.append((box, _value(pdf.formenv.raw if pdf.formenv else None, annotation)))
    elif kind == raw.FPDF_ANNOT_FREETEXT:  # how a form without fields is filled in
        found.values.append((box, _entry(annotation, b"Contents")))
    elif kind != raw.FPDF_ANNOT_POPUP and _entry(annotation, b"Contents"):
        found.has_comments = True


def _value(form: Any, widget: Any) -> str | bool:
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    if kind < 0:  # merging files leaves fields that belong to no form
        state = _entry(widget, b"AS")
        return state != "Off" if state else _entry(widget, b"V")
    if kind in _TICKS:
        return bool(raw.FPDFAnnot_IsChecked(form, widget))
    if kind in _CHOICES:
        chosen = [
            _text(partial(raw.FPDFAnnot_GetOptionLabel, form, widget, at))
            for at in range(raw.FPDFAnnot_GetOptionCount(form, widget))
            if raw.FPDFAnnot_IsOptionSelected(form, widget, at)
        ]
        if chosen:
            return ", ".join(chosen)
    if raw.FPDFAnnot_GetFormFieldFlags(form, widget) & raw.FPDF_FORMFLAG_TEXT_PASSWORD:
        return ""
    return _text(partial(raw.FPDFAnnot_GetFormFieldValue, form, widget))


def _entry(annotation: Any, key: bytes) -> str:
    return _text(partial(raw.FPDFAnnot_GetStringValue, annotation, key))


def _text(fill: Callable[[Any, int], int]) -> str:
    size = fill(None, 0)
    fill(buffer := (raw.FPDF_WCHAR * (size // 2 + 1))(), size)
    return " ".join(bytes(buffer).decode("utf-16-le", "ignore").rstrip("\0").split())
