"""`hintgate.yaml` in a folder or prefix: attributes for the files below it, by pattern."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial, reduce
from typing import Any, Self
from unicodedata import normalize
from urllib.parse import quote

import yaml

from hintgate.corpus import access
from hintgate.corpus.attributes import Attributes
from hintgate.corpus.decoding import ENCODINGS, decode
from hintgate.corpus.readers.front_matter import load_yaml
from hintgate.errors import InvalidInput

_REMEDY = 'Make it a list in which each entry has a "match" and the attributes for those files.'


@dataclass(frozen=True)
class Rule:
    pattern: str
    attributes: Attributes

    def is_within(self, other: "Rule") -> bool:
        """Whether it is an exception to the other: for only some of that one's files."""
        inner, outer = _normalised(self.pattern), _normalised(other.pattern)
        return matches(inner, outer) and not matches(outer, inner)


@dataclass(frozen=True)
class Manifest:
    rules: tuple[Rule, ...] = ()

    @classmethod
    def parse(cls, content: bytes, name: str) -> Self:
        """Every rule or an error, since a skipped rule could leave a document open to everyone."""
        try:
            entries = load_yaml(decode(content, name, ENCODINGS, lambda warning: None)) or []
        except yaml.YAMLError as error:
            problem = " ".join(str(error).split()).replace('"<unicode string>", ', "")
            raise InvalidInput(f"{name} is not valid YAML ({problem}).", _REMEDY) from None
        if not isinstance(entries, list):
            raise InvalidInput(f"{name} is not a list.", _REMEDY)
        numbered = enumerate(entries, 1)
        return cls(tuple(_rule(entry, f"entry {at} of {name}") for at, entry in numbered))

    def attributes(self, name: str) -> Attributes:
        """The file's attributes. A later rule's restrictions override only as an exception."""
        rules = [rule for rule in self.rules if matches(name, rule.pattern)]
        effective = []
        for at, rule in enumerate(rules):
            exceptions = (later.attributes for later in rules[at + 1 :] if later.is_within(rule))
            overridden = {key for exception in exceptions for key in access.restrictions(exception)}
            effective.append(Attributes(**rule.attributes.model_dump(exclude=overridden)))
        merged = reduce(partial(access.combined, name=name), effective, Attributes())
        if merged.url:
            url = merged.url.replace("{path}", quote(name, errors="replace"))
            return merged.model_copy(update={"url": url})
        return merged

    def unmatched(self, names: Sequence[str]) -> list[Rule]:
        return [
            rule for rule in self.rules if not any(matches(name, rule.pattern) for name in names)
        ]


def _rule(entry: Any, where: str) -> Rule:
    if not isinstance(entry, dict) or not isinstance(entry.get("match"), str):
        raise InvalidInput(f'There is no "match" in {where}.', _REMEDY)
    fields = {key: value for key, value in entry.items() if key != "match"}
    return Rule(entry["match"], Attributes.parse(fields, where))


def matches(name: str, pattern: str) -> bool:
    """Whether the pattern covers the file. A folder covers its contents; `*` crosses folders."""
    name, pattern = normalize("NFC", name).lower(), _normalised(pattern)  # macOS decomposes names
    forms = {pattern, pattern.replace("**/", "")}
    wild = any(fnmatchcase(name, f"{form}{end}") for form in forms for end in ("", "/*"))
    return wild or name == pattern or name.startswith(f"{pattern}/")  # brackets may be literal


def _normalised(pattern: str) -> str:
    return normalize("NFC", pattern).lower().replace("\\", "/").removeprefix("./").strip("/")
