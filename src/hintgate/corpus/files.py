"""Finds and reads the documents in files and folders."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hintgate.corpus.decoding import read_bytes
from hintgate.corpus.readers import Reading, format_of, read
from hintgate.errors import InvalidInput, NotFound, UnsupportedFormat


@dataclass(frozen=True)
class File:
    path: Path
    name: str
    """Its path below the folder that was given, or its own name: the document's id."""

    def read(self) -> Reading:
        format_of(self.name)  # before loading what may be a video
        return read(self.name, read_bytes(self.path))

    @property
    def readable(self) -> bool:
        try:
            return bool(format_of(self.name) and self.path.suffix)
        except UnsupportedFormat:
            return False


def files_in(path: Path) -> list[File]:
    """Hidden files and folders are passed over, and linked folders are not entered."""
    if not path.exists():
        raise NotFound(f"{path} does not exist.", "Check the path.")
    if not path.is_dir():
        return [File(path, path.name)]
    return [File(found, found.relative_to(path).as_posix()) for found in sorted(_walk(path))]


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InvalidInput(
            f"{error.filename} cannot be listed: {error.strerror}.", "Check its permissions."
        )

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths = (Path(parent, name) for name in names if not name.startswith("."))
        yield from (path for path in paths if path.is_file() or not path.exists())
