"""PNG, JPEG, TIFF, WebP and BMP, by OCR."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from itertools import islice

from PIL import Image, ImageOps, ImageSequence
from PIL.TiffImagePlugin import TiffImageFile

from hintgate.corpus import limits
from hintgate.corpus.readers.ocr.reader import read_picture
from hintgate.corpus.readers.outline import Outline
from hintgate.errors import InvalidInput, TooLarge

MAX_PIXELS = 80_000_000

_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP")  # for some others, Pillow starts a program
_SUBFILE_TYPE, _THUMBNAIL_OR_MASK = 254, 0b101


def read_image(outline: Outline, content: bytes) -> None:
    with _decoding(outline.name):
        image = Image.open(BytesIO(content), formats=_FORMATS)
        frames = _pages(image, outline.name)
        if image.format in ("PNG", "WEBP") and getattr(image, "is_animated", False):
            outline.warnings.append("Only the first frame of the animation was read.")
    for number, frame in enumerate(frames, 1):
        with _decoding(outline.name):
            image.seek(frame)
            page = ImageOps.exif_transpose(_with_square_pixels(image))
        read_picture(outline, page, f"page {number}" if len(frames) > 1 else "")


def _pages(image: Image.Image, name: str) -> list[int]:
    """The frames that are pages. All are checked against the limits before any is decoded."""
    if not isinstance(image, TiffImageFile):
        _require_size(image, name)
        return [0]
    pages = []
    for frame, _ in enumerate(islice(ImageSequence.Iterator(image), limits.MAX_OCR_PAGES + 1)):
        limits.require_within(frame + 1, limits.MAX_OCR_PAGES, name, "pages to read by OCR")
        _require_size(image, name)
        if not (frame and image.tag_v2.get(_SUBFILE_TYPE, 0) & _THUMBNAIL_OR_MASK):
            pages.append(frame)
    return pages


def _require_size(image: Image.Image, name: str) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise _too_large(name)


def _too_large(name: str) -> TooLarge:
    return TooLarge(f"{name} has more than {MAX_PIXELS:,} pixels.", "Save it at a smaller size.")


def _with_square_pixels(image: Image.Image) -> Image.Image:
    """A fax has half as many rows to the inch as columns."""
    across, down = map(float, image.info.get("dpi", (1, 1)))
    if not (1.5 * down < across < 2.5 * down and 2 * image.width * image.height < MAX_PIXELS):
        return image
    return image.resize((image.width, round(image.height * across / down)))


@contextmanager
def _decoding(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about its own size limit, and metadata
            yield
    except Image.DecompressionBombError:
        raise _too_large(name) from None
    except (OSError, SyntaxError, ValueError, TypeError, EOFError) as error:
        raise InvalidInput(
            f"{name} is damaged, or is not a PNG, JPEG, TIFF, WebP or BMP picture.",
            "Open it and save it again.",
        ) from error
