"""Builds PDFs, either from placed text or from paragraphs and tables that flow."""

import io

from PIL import Image
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph, SimpleDocTemplate

BOLD = "Helvetica-Bold"


def _scan(canvas):
    canvas.drawImage(ImageReader(Image.new("L", (20, 20))), 0, 0, 595, 842)
    canvas.drawString(20, 820, "Envelope ID: 0F8FAD5B-D9CB-469F-A165-70867728950E")


SCAN = [_scan]


def pdf(*pages, **options):
    """A page lists (left, line, text) with an optional font and size, or functions that draw."""
    canvas = Canvas(file := io.BytesIO(), **options)
    for page in pages:
        for item in page:
            canvas.saveState()
            if callable(item):
                item(canvas)
            else:
                left, line, text, *font = item
                canvas.setFont(*(font or ("Helvetica", 10)))
                canvas.drawString(left, height_of(line), text)
            canvas.restoreState()
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def height_of(line):
    return 780 - 12 * line


def column(lines, left=60, *font):
    return [(left, at, text, *font) for at, text in enumerate(lines)]


def placed(rows, lefts, first=0, step=1.3):
    return [
        (left, first + step * at, text)
        for at, row in enumerate(rows)
        for left, text in zip(lefts, row, strict=True)
    ]


def paragraph(text, **style):
    return Paragraph(text, ParagraphStyle("text", **style))


def flowed(*parts, **options):
    SimpleDocTemplate(file := io.BytesIO(), **options).build(list(parts))
    return file.getvalue()
