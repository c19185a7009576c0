"""PDF, page by page."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import closing

import pypdfium2
import pypdfium2.raw as raw

from hintgate.corpus import limits
from hintgate.corpus.readers.outline import Outline
from hintgate.corpus.readers.pdf_layout import PageWriter
from hintgate.corpus.readers.pdf_lines import Line, lines_of
from hintgate.errors import InvalidInput

_STRAY_LINES, _STRAY_CHARS = 2, 160  # a scan may carry a stamp or a page number as text
_OCR = "Run it through OCR first."


def read_pdf(outline: Outline, content: bytes) -> None:
    pages, scanned = [], []
    with closing(_open(content, outline.name)) as pdf:
        limits.require_within(len(pdf), limits.MAX_PAGES, outline.name, "pages")
        for number in range(1, len(pdf) + 1):
            with closing(pdf[number - 1]) as page, closing(page.get_textpage()) as text:
                pages.append(lines := lines_of(text.raw))
                if _is_picture(page, lines):
                    scanned.append(number)
    if scanned and all(not lines or number in scanned for number, lines in enumerate(pages, 1)):
        raise InvalidInput(f"{outline.name} is scanned: its pages are pictures, not text.", _OCR)
    if scanned:
        listed = ", ".join(map(str, scanned[:20])) + ", ..." * (len(scanned) > 20)
        outline.warnings.append(f"These pages are scanned, and were not read: {listed}. {_OCR}")
    pages = _without_repeated_headers(pages)
    writer = PageWriter(outline, [run for page in pages for line in page for run in line])
    for number, lines in enumerate(pages, 1):
        outline.move_to(f"page {number}")
        writer.add_page(lines)


def _open(content: bytes, name: str) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            cause, remedy = "is protected by a password", "Save a copy without one."
        else:
            cause, remedy = "is damaged, or is not a PDF", "Save or copy it again."
        raise InvalidInput(f"{name} {cause}.", remedy) from None


def _is_picture(page: pypdfium2.PdfPage, lines: Sequence[Line]) -> bool:
    chars = sum(len(run.text) for line in lines for run in line)
    if chars > _STRAY_CHARS or len(lines) > _STRAY_LINES:
        return False
    if not chars:  # text turned into outlines is as unreadable as a scan
        return bool(raw.FPDFPage_CountObjects(page.raw))
    boxes = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(area > 0.6 * page.get_width() * page.get_height())


def _without_repeated_headers(pages: list[list[Line]]) -> list[list[Line]]:
    """The pages, with each header or footer kept once. Copies may differ in the page number."""

    def key(line: Line, number: int) -> tuple[str, int]:
        text = " ".join(run.text for run in line)
        return re.sub(rf"\b{number}\b(?!.*\b{number}\b)", "#", text), round(line[0].bottom / 5)

    def edges(page: list[Line]) -> list[Line]:
        by_height = sorted(page, key=lambda line: line[0].bottom)
        return [by_height[0], by_height[-1]] if len(page) > 2 else []

    numbered = list(enumerate(pages, 1))
    counts = Counter(key(line, number) for number, page in numbered for line in edges(page))
    repeated = {line for line, count in counts.items() if count >= max(3, len(pages) / 2)}
    seen: set[tuple[str, int]] = set()
    for number, page in numbered:
        # A line of several runs may be the header of a table that goes on over the pages.
        for line in edges(page):
            if len(line) == 1 and (copy := key(line, number)) in repeated:
                if copy in seen:
                    page.remove(line)
                seen.add(copy)
    return pages
