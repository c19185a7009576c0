"""Reads the YAML or TOML at the top of a Markdown file."""

import re
import tomllib
from dataclasses import dataclass, field
from typing import Any

import yaml

from hintgate.corpus.attributes import Attributes
from hintgate.errors import InvalidInput

# A page may also just open with a rule.
OPENING = re.compile(r"---[ \t]*\r?\n(?:[ \t]*(?:#.*)?\r?\n)*[\w\"'][\w\"' -]{0,40}:")
_FENCED = re.compile(
    r"\s*(---|\+\+\+)[ \t]*\n(.*?)(?:^(\1|\.\.\.)[ \t]*$|\Z)", re.DOTALL | re.MULTILINE
)
_NEARLY = {"group": "groups", "validto": "valid_until", "validtill": "valid_until"}
_NAMES = {name.replace("_", ""): name for name in ("title", *Attributes.model_fields)}
_RESTRICTS = re.compile(r"^\W*(?:groups|valid[-_ ]?(?:from|until))\W*[:=]", re.MULTILINE | re.I)


@dataclass(frozen=True)
class FrontMatter:
    title: str | None = None
    attributes: Attributes = field(default_factory=Attributes)
    warnings: tuple[str, ...] = ()


class _Loader(yaml.BaseLoader):
    """Every value stays as written: YAML would make `no` false and `1.10` a number."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise yaml.MarkedYAMLError(problem="a key is given twice", problem_mark=node.start_mark)
        return mapping


def load_yaml(text: str) -> Any:
    return yaml.load(text, _Loader)


def front_matter(text: str, name: str) -> FrontMatter:
    """Other tools write front matter too, so only a fault in a restriction stops the file."""
    found, where = _FENCED.match(re.sub(r"\r\n?", "\n", text)), f"the front matter of {name}"
    if not found:
        return FrontMatter()
    try:
        stated = (load_yaml if found[1] == "---" else tomllib.loads)(found[2]) if found[3] else None
    except (yaml.YAMLError, tomllib.TOMLDecodeError, RecursionError):
        stated = None
    if not isinstance(stated, dict):
        if _RESTRICTS.search(found[2][:5000]):
            raise InvalidInput(
                f"The front matter of {name} cannot be read, and it restricts the document.",
                "Correct it, and end it with a line like its first.",
            )
        ignored = f"The front matter of {name} is not YAML, and was ignored."
        return FrontMatter(warnings=(ignored,) if OPENING.match(text) else ())
    bare = ((re.sub(r"[-_ ]", "", key.lower()), key, x) for key, x in stated.items() if x != "")
    given = {_NAMES.get(known, known): (key, x) for known, key, x in bare}
    restricting: dict[str, Any] = {
        x: given.pop(x)[1] for x in ("groups", "valid_from", "valid_until") if x in given
    }
    attributes = Attributes.parse(restricting, where)
    warnings = [
        f'In {where}, "{given[key][0]}" is only metadata. To restrict it, write "{meant}".'
        for key, meant in _NEARLY.items()
        if key in given
    ]
    _, title = given.pop("title", ("", None))
    for known, (key, value) in given.items():
        try:
            more = {known: value} if known in ("url", "metadata") else {"metadata": {key: value}}
            attributes = attributes.under(Attributes.parse(more, where), where)
        except InvalidInput as error:
            if known in ("url", "metadata"):  # a long description, say, is simply not metadata
                warnings.append(f"{error.cause} It was ignored.")
    return FrontMatter(title if isinstance(title, str) else None, attributes, tuple(warnings))
