"""`hintgate.yaml` at the top of a folder or prefix: attributes for its files, by pattern."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Self
from urllib.parse import quote

import yaml

from hintgate.corpus.attributes import Attributes
from hintgate.corpus.decoding import ENCODINGS, decode
from hintgate.corpus.front_matter import load_yaml
from hintgate.errors import InvalidInput

_REMEDY = 'Make it a list in which each entry has a "match" and the attributes for those files.'


@dataclass(frozen=True)
class Manifest:
    rules: tuple[tuple[str, Attributes], ...] = ()

    @classmethod
    def parse(cls, content: bytes, name: str) -> Self:
        """All or nothing: a rule that was passed over could leave a document open to everyone."""
        try:
            entries = load_yaml(decode(content, name, ENCODINGS, lambda warning: None)) or []
        except yaml.YAMLError as error:
            problem = " ".join(str(error).split()).replace('"<unicode string>", ', "")
            raise InvalidInput(f"{name} is not valid YAML ({problem}).", _REMEDY) from None
        if not isinstance(entries, list):
            raise InvalidInput(f"{name} is not a list.", _REMEDY)
        return cls(tuple(_rule(x, f"entry {at} of {name}") for at, x in enumerate(entries, 1)))

    def attributes(self, name: str) -> Attributes:
        """Later rules override earlier ones."""
        merged = Attributes()
        for pattern, attributes in self.rules:
            if matches(name, pattern):
                merged = merged.under(attributes, f"the manifest's rules for {name}")
        if merged.url:
            address = merged.url.replace("{path}", quote(name, errors="replace"))
            return merged.model_copy(update={"url": address})
        return merged

    def unmatched(self, names: list[str]) -> list[str]:
        return [rule for rule, _ in self.rules if not any(matches(x, rule) for x in names)]


def _rule(entry: Any, where: str) -> tuple[str, Attributes]:
    if not isinstance(entry, dict) or not isinstance(entry.get("match"), str):
        raise InvalidInput(f'There is no "match" in {where}.', _REMEDY)
    stated = {key: value for key, value in entry.items() if key != "match"}
    return entry["match"], Attributes.parse(stated, where)


def matches(name: str, pattern: str) -> bool:
    """A pattern that names a folder takes everything in it, and `*` crosses folders."""
    pattern = pattern.removeprefix("./").strip("/")
    forms = {pattern, pattern.replace("**/", "")}
    wild = any(fnmatchcase(name.lower(), f"{x}{end}".lower()) for x in forms for end in ("", "/*"))
    return wild or name == pattern or name.startswith(f"{pattern}/")  # brackets may be literal
