"""`hintgate.yaml` in a folder or prefix: attributes for the files below it, by pattern."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import reduce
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
        mine, theirs = _tidied(self.pattern), _tidied(other.pattern)
        return matches(mine, theirs) and not matches(theirs, mine)


@dataclass(frozen=True)
class Manifest:
    rules: tuple[Rule, ...] = ()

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
        numbered = enumerate(entries, 1)
        return cls(tuple(_rule(entry, f"entry {at} of {name}") for at, entry in numbered))

    def attributes(self, name: str) -> Attributes:
        """A later rule's groups and dates override an earlier one's only as an exception to it."""
        rules = [rule for rule in self.rules if matches(name, rule.pattern)]
        standing = []
        for at, rule in enumerate(rules):
            exceptions = (later for later in rules[at + 1 :] if later.is_within(rule))
            overridden = {
                key for later in exceptions for key in access.restrictions(later.attributes)
            }
            standing.append(Attributes(**rule.attributes.model_dump(exclude=overridden)))
        merged = reduce(lambda a, b: access.combined(a, b, name), standing, Attributes())
        if merged.url:
            address = merged.url.replace("{path}", quote(name, errors="replace"))
            return merged.model_copy(update={"url": address})
        return merged

    def unmatched(self, names: Sequence[str]) -> list[Rule]:
        return [
            rule for rule in self.rules if not any(matches(name, rule.pattern) for name in names)
        ]


def _rule(entry: Any, where: str) -> Rule:
    if not isinstance(entry, dict) or not isinstance(entry.get("match"), str):
        raise InvalidInput(f'There is no "match" in {where}.', _REMEDY)
    stated = {key: value for key, value in entry.items() if key != "match"}
    return Rule(entry["match"], Attributes.parse(stated, where))


def matches(name: str, pattern: str) -> bool:
    """A pattern that names a folder takes everything in it, and `*` crosses folders."""
    name, pattern = normalize("NFC", name).lower(), _tidied(pattern)  # macOS decomposes names
    forms = {pattern, pattern.replace("**/", "")}
    wild = any(fnmatchcase(name, f"{form}{end}") for form in forms for end in ("", "/*"))
    return wild or name == pattern or name.startswith(f"{pattern}/")  # brackets may be literal


def _tidied(pattern: str) -> str:
    return normalize("NFC", pattern).lower().replace("\\", "/").removeprefix("./").strip("/")
