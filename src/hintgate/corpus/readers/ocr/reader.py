"""Reads the text in a picture of a page."""

import numpy as np
from PIL import Image, ImageStat

from hintgate.corpus import time_limit
from hintgate.corpus.documents import OCR, UNCLEAR
from hintgate.corpus.readers.ocr.layout import add_pieces
from hintgate.corpus.readers.ocr.lines import read_page
from hintgate.corpus.readers.outline import ILLEGIBLE, Outline


def read_picture(outline: Outline, image: Image.Image, place: str) -> None:
    """Add the picture's text. `place` is such as "page 3", or empty if the file is one picture."""
    time_limit.restart()  # a page takes seconds, so each has the time that a whole file has
    page = read_page(_on_paper(image))
    outline.move_to(f"{place}, {OCR}" if place else OCR)
    add_pieces(outline, page.pieces)
    for aside in page.asides:
        outline.add("paragraph", aside)
    where = f"on {place}" if place else "in the picture"
    if page.poor:
        warning = f"The text {where} is hard to read, so every figure is marked {UNCLEAR}."
        outline.warnings.append(warning)
    if page.illegible:
        outline.warnings.append(f"Some text {where} {ILLEGIBLE}, and was left out.")
    elif not (page.pieces or page.asides):
        outline.warnings.append(f"OCR found no text {where}.")


def _on_paper(image: Image.Image) -> Image.Image:
    """The picture in RGB. What is transparent becomes white, or black if the ink is light."""
    if image.mode[0] in "IF":  # more than 8 bits of grey, which Pillow would clip
        levels = np.asarray(image, dtype=np.float32)
        image = Image.fromarray((levels * (255 / max(levels.max(), 1))).astype(np.uint8))
    if not image.has_transparency_data:
        return image if image.mode == "RGB" else image.convert("RGB")
    image = image.convert("RGBA")
    shown = ImageStat.Stat(image.convert("L"), image.getchannel("A"))
    light = shown.count[0] and shown.extrema[0][0] > 160
    paper = Image.new("RGB", image.size, "black" if light else "white")
    paper.paste(image, mask=image)
    return paper
