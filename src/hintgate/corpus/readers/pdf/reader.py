"""PDF, page by page."""

import math
from collections import defaultdict
from contextlib import closing
from statistics import median

import pypdfium2
import pypdfium2.raw as raw

from hintgate.corpus import limits
from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.pdf.annotations import annotations_of
from hintgate.corpus.readers.pdf.drawings import drawings_of
from hintgate.corpus.readers.pdf.fields import filled_runs
from hintgate.corpus.readers.pdf.gaps import with_spaces_closed
from hintgate.corpus.readers.pdf.layout import PageWriter
from hintgate.corpus.readers.pdf.lines import Run, lines_of, moved
from hintgate.corpus.readers.pdf.pages import Page
from hintgate.corpus.readers.pdf.ruled import take_ruled_tables
from hintgate.corpus.readers.pdf.runs import runs_of
from hintgate.corpus.readers.pdf.watermarks import (
    main_direction,
    take_repeated_watermarks,
    take_watermark,
)
from hintgate.corpus.readers.pdf.words import turned, words_of
from hintgate.errors import InvalidInput

_STRAY_LINES, _STRAY_CHARS = 2, 160  # a scan may carry a stamp or a page number as text
_FEW_CHARS = 600
_SCAN_SCALE, _MOST_PIXELS = 200 / 72, 12_000_000
_MOST_WARNINGS = 10
_WATERMARK = 'The watermark "{:.80}" was'

_LeftOut = dict[str, list[int]]
"""What was left out, and on which pages."""


def read_pdf(outline: Outline, content: bytes) -> None:
    left_out: _LeftOut = defaultdict(list)
    with closing(_open(content, outline.name)) as pdf:
        limits.require_within(len(pdf), limits.MAX_PAGES, outline.name, "pages")
        if pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
            outline.warnings.append(
                "This is an XFA form, whose fields were not read. Print it to PDF."
            )
        else:
            pdf.init_forms()
        pages, chars = [], 0
        for number in range(1, len(pdf) + 1):
            with closing(pdf[number - 1]) as source, closing(source.get_textpage()) as text:
                chars += text.count_chars()
                limits.require_within(
                    chars, limits.MAX_TEXT_CHARS, outline.name, "characters of text"
                )
                pages.append(_read_page(source, text, number, left_out))
        scanned = sum(page is None for page in pages)
        limits.require_within(scanned, limits.MAX_OCR_PAGES, outline.name, "pages to read by OCR")
        with_text = [page for page in pages if page]
        for watermark, number in take_repeated_watermarks(with_text):
            left_out[_WATERMARK.format(watermark)].append(number)
        writer = PageWriter(outline, with_text)
        for number, page in enumerate(pages, 1):
            if page:
                writer.add_page(page)
            else:
                writer.flush()
                _read_scan(outline, pdf, number)
        writer.flush()
    for what, numbers in sorted(left_out.items())[:_MOST_WARNINGS]:
        listed = ", ".join(map(str, numbers[:20])) + ", ..." * (len(numbers) > 20)
        outline.warnings.append(f"{what} left out on page{'s' * (len(numbers) > 1)} {listed}.")


def _open(content: bytes, name: str) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            cause, remedy = "is protected by a password", "Save a copy without one."
        else:
            cause, remedy = "is damaged, or is not a PDF", "Save or copy it again."
        raise InvalidInput(f"{name} {cause}.", remedy) from None


def _read_page(
    source: pypdfium2.PdfPage, text: pypdfium2.PdfTextPage, number: int, left_out: _LeftOut
) -> Page | None:
    """The page's lines, or None if it is a picture."""
    annotations, drawings = annotations_of(source), drawings_of(source.raw)
    by_direction = words_of(text.raw, bool(annotations.values))
    watermark = take_watermark(by_direction)
    turn = main_direction(by_direction)
    words = by_direction.pop(turn, [])
    pictured = drawings.picture_area / (source.get_width() * source.get_height())
    chars = sum(len(word.text) for word in words)
    scanned = pictured > 0.6 and chars <= _STRAY_CHARS and len(lines_of(words)) <= _STRAY_LINES
    # Text turned into outlines is as unreadable as a scan.
    if scanned or (not words and not annotations.values and raw.FPDFPage_CountObjects(source.raw)):
        return None
    for what, found in (
        (_WATERMARK.format(watermark), watermark),
        ("Comments were", annotations.has_comments),
        ("Large pictures were", pictured > 0.3 and chars < _FEW_CHARS),
    ):
        if found:
            left_out[what].append(number)
    annotations.add_addresses(words, turn)
    words += annotations.fields(turn, median([word.height for word in words] or [10]))
    sideways = _sideways(by_direction, turn)
    words += sideways
    level, upright = drawings.rules(turn)
    tables = take_ruled_tables(words, level, upright)
    runs = filled_runs([word for word in words if not word.sideways])
    left, bottom, right, top = source.get_bbox()
    *_, bottom, top = turned((left, right, bottom, top), turn)
    page = Page(number, with_spaces_closed(lines_of([*runs, *tables])), bottom, top, level)
    for direction in by_direction:
        own = [
            sideways[word][1] for word in words if word.sideways and sideways[word][0] == direction
        ]
        page.sideways += [with_spaces_closed(lines_of(own))] if own else []
    return page


def _sideways(by_direction: dict[int, list[Run]], turn: int) -> dict[Run, tuple[int, Run]]:
    """Where each run of another direction stands, so that it can be found in a table's cell."""
    return {
        moved(
            run,
            turned((run.left, run.right, run.bottom, run.bottom + run.height), (turn - own) % 4),
        ): (own, run)
        for own, words in by_direction.items()
        for run in runs_of(words)
    }


def _read_scan(outline: Outline, pdf: pypdfium2.PdfDocument, number: int) -> None:
    from hintgate.corpus.readers.ocr.reader import read_picture

    with closing(pdf[number - 1]) as page:
        scale = min(_SCAN_SCALE, math.sqrt(_MOST_PIXELS / (page.get_width() * page.get_height())))
        read_picture(outline, page.render(scale=scale).to_pil(), f"page {number}")
