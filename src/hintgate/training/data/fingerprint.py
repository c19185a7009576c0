"""Identifies the code that produced a saved result."""

from functools import cache
from pathlib import Path

from hintgate.text.digest import digest


@cache
def code_fingerprint() -> str:
    """Returns a digest of the source. A version number would miss changes between releases."""
    package = Path(__file__).parents[2]
    files = sorted(path for pattern in ("*.py", "*.txt") for path in package.rglob(pattern))
    return digest(*(path.read_text("utf-8") for path in files))
