"""Reads PNG, JPEG, TIFF, WebP and BMP files by OCR."""

from io import BytesIO

from PIL import Image

from hintgate.corpus.readers.ocr import read_picture
from hintgate.corpus.readers.outline import Outline


def read_image(outline: Outline, content: bytes) -> None:
    read_picture(outline, Image.open(BytesIO(content)), "")
