"""English is written in place. Japanese is looked up by it, in `ja.toml`."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Literal

Language = Literal["en", "ja"]

_SLOT = re.compile(r"\{(\w+)\}")
_PHRASE = "phrase"  # a slot whose name starts so is translated in turn; any other is left alone
_LONGEST = 3000


def preferred(chosen: str | None, accepted: str) -> Language:
    """Browsers list the accepted ones best first."""
    listed = re.findall(r"(?:^|,)\s*(en|ja)\b", f"{chosen or ''},{accepted}".lower())
    return "ja" if listed[:1] == ["ja"] else "en"


@dataclass(frozen=True)
class Catalogue:
    console: dict[str, str]
    service: dict[str, str]
    patterns: list[tuple[re.Pattern[str], str]]

    def text(self, english: str, /, **values: object) -> str:
        """One of the console's own."""
        return self.console.get(english, english).format(**values)

    def message(self, english: str) -> str:
        """A reason, hint or error that the service has put together. The unknown stays English."""
        if not self.service or len(english) > _LONGEST:
            return english
        if english in self.service:
            return self.service[english]
        for pattern, translated in self.patterns:
            if found := pattern.fullmatch(english):
                slots = found.groupdict().items()
                return translated.format(
                    **{x: self.message(y) if x.startswith(_PHRASE) else y for x, y in slots}
                )
        for between, joined in ((r"(?<=\.) (?=[A-Z])", ""), ("; ", "、")):
            parts = re.split(between, english)
            if len(parts) > 1 and (done := list(map(self.message, parts))) != parts:
                return joined.join(done)
        return english


@cache
def catalogue(language: Language) -> Catalogue:
    if language == "en":
        return Catalogue({}, {}, [])
    read = tomllib.loads(files(__package__).joinpath(f"{language}.toml").read_text("utf-8"))
    patterns = [(_pattern(x), y) for x, y in read["service"].items() if _SLOT.search(x)]
    return Catalogue(read["console"], read["service"], patterns)


def _pattern(english: str) -> re.Pattern[str]:
    """A slot ends with its sentence, unless it is a quotation or the rest of the message."""
    parts = _SLOT.split(english)
    pattern = re.escape(parts[0])
    for name, after in zip(parts[1::2], parts[2::2], strict=True):
        anything = ".+?" if not after or after[0] == '"' else r"(?:(?!\. [A-Z]).)+?"
        pattern += f"(?P<{name}>{anything}){re.escape(after)}"
    return re.compile(pattern, re.DOTALL)
