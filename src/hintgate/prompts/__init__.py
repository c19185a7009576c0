"""Prompt text, one versioned file each."""

from functools import cache
from importlib.resources import files
from string import Template


@cache
def load(name: str) -> Template:
    return Template((files(__name__) / f"{name}.txt").read_text("utf-8").strip())
