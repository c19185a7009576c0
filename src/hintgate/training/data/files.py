"""Writes a file atomically."""

import os
from pathlib import Path

from hintgate.errors import Conflict


def check_output_path(path: Path, replace: bool) -> None:
    """Raises if `path` is taken, and creates its folder, so a command fails before its work."""
    if path.is_dir():
        raise Conflict(f"{path} is a folder.", "Give --out the name of a file.")
    if path.exists() and not replace:
        raise Conflict(f"{path} exists.", "Choose another --out, or pass --force to replace it.")
    path.parent.mkdir(parents=True, exist_ok=True)


def write_atomically(path: Path, text: str) -> None:
    new = path.with_name(f"{path.name}.{os.getpid()}.new")
    try:
        new.write_text(text, "utf-8", newline="")
        new.replace(path)
    finally:
        new.unlink(missing_ok=True)
