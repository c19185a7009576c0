"""Opens the container that a Word 97 document or an Outlook message is."""

import io
from typing import Any

import olefile

from hintgate.errors import InvalidInput


def open_compound_file(content: bytes, name: str) -> Any:
    if not content.startswith(olefile.MAGIC):
        raise damaged(name)
    # Sectors may form a loop, which would be followed for as long as the stated sizes say.
    sector_bytes = 1 << int.from_bytes(content[30:32], "little")
    tables = (int.from_bytes(content[at : at + 4], "little") for at in (44, 64, 72))
    if sector_bytes not in (512, 4096) or max(tables) * sector_bytes > len(content):
        raise damaged(name)
    container = olefile.OleFileIO(io.BytesIO(content))
    if sum(entry.size for entry in container.direntries if entry) > 2 * len(content):
        raise damaged(name)
    return container


def damaged(name: str) -> InvalidInput:
    cause = f"{name} is damaged, or is not what its extension says."
    return InvalidInput(cause, "Open it and save it again.")
