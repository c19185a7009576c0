"""Prompt text, one versioned file each: NAME.VERSION.txt."""

import hashlib
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Self

from hintgate.errors import InvalidInput

_SHIPPED = Path(__file__).parent


@dataclass(frozen=True)
class Prompt:
    version: str
    """Such as "answer.v2"."""
    text: str


@dataclass(frozen=True)
class ChatPrompts:
    restate: Prompt
    hint: Prompt
    answer: Prompt
    judge: Prompt
    step_judge: Prompt
    repair: Prompt

    @property
    def versions(self) -> list[str]:
        """The versions of the prompts that can change an answer."""
        return [prompt.version for prompt in vars(self).values() if prompt is not self.step_judge]

    @classmethod
    def load(cls, overrides: Path | None = None) -> Self:
        names = [field.name for field in fields(cls)]
        custom = _read_overrides(overrides, names) if overrides else {}
        return cls(**{name: shipped(name) for name in names} | custom)


@cache
def shipped(name: str) -> Prompt:
    (path,) = _SHIPPED.glob(f"{name}.*.txt")
    return Prompt(path.stem, path.read_text("utf-8").strip())


def _read_overrides(folder: Path, names: list[str]) -> dict[str, Prompt]:
    """The folder's prompts. Each version ends in a hash of the text, so any edit is a new one."""
    choices = ", ".join(names)
    remedy = f"Put one UTF-8 file NAME.VERSION.txt in HINTGATE_PROMPTS for any of: {choices}."
    custom: dict[str, Prompt] = {}
    for path in sorted(folder.glob("[!.]*.[tT][xX][tT]")):
        name = path.name.partition(".")[0]
        if name not in names:
            raise InvalidInput(f"{path} is not named after a prompt.", remedy)
        if name in custom:
            raise InvalidInput(f"{folder} has more than one {name} prompt.", remedy)
        try:
            text = path.read_text("utf-8-sig").strip()
        except (OSError, UnicodeDecodeError) as error:
            raise InvalidInput(f"{path} cannot be read ({type(error).__name__}).", remedy) from None
        if not text:
            raise InvalidInput(f"{path} is empty.", remedy)
        custom[name] = Prompt(f"{path.stem}+{hashlib.sha256(text.encode()).hexdigest()[:8]}", text)
    if not custom:
        raise InvalidInput(f"{folder} holds no prompts.", remedy)
    return custom
