"""Draws a page of a PDF, in a process of its own, so that a bad file harms only itself."""

import io
import subprocess
import sys
from contextlib import suppress
from threading import BoundedSemaphore

from hintgate.errors import NotFound

_LONGER_SIDE = 1600  # pixels
_SECONDS = 20
_MEMORY_BYTES = 2 * 2**30
_AT_ONCE = BoundedSemaphore(2)


def page_picture(pdf: bytes, number: int) -> bytes:
    """The page as a JPEG. It blocks."""
    command = [sys.executable, "-P", "-m", __name__, str(number)]
    try:
        with _AT_ONCE:
            return subprocess.check_output(
                command, input=pdf, timeout=_SECONDS, stderr=subprocess.DEVNULL
            )
    except subprocess.SubprocessError:
        raise NotFound(f"Page {number} could not be drawn.", "Open the original file.") from None


def _draw(content: bytes, number: int) -> bytes:
    import pypdfium2

    with suppress(ImportError, OSError, ValueError):  # not every system has this limit
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    pdf = pypdfium2.PdfDocument(content)
    pdf.init_forms()
    page, picture = pdf[number - 1], io.BytesIO()
    drawn = page.render(scale=_LONGER_SIDE / max(page.get_size())).to_pil()
    drawn.convert("RGB").save(picture, "JPEG", quality=85)
    return picture.getvalue()


if __name__ == "__main__":
    sys.stdout.buffer.write(_draw(sys.stdin.buffer.read(), int(sys.argv[1])))
