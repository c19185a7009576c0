"""What every index stores of a chunk, and the rules that all of them apply alike."""

import math
from collections.abc import Sequence
from dataclasses import fields
from datetime import date
from typing import Any

from hintgate.corpus.attributes import Scope
from hintgate.corpus.documents import Block, Chunk
from hintgate.corpus.index import Entry
from hintgate.errors import Conflict

_DATE_KEYS = {"valid_from": "first_day", "valid_until": "last_day"}  # ordinals, for ranges
_PLAIN_FIELDS = [field.name for field in fields(Chunk) if field.name not in ("blocks", *_DATE_KEYS)]
_EVERYONE = "\n"  # no group's name, key or value holds a control character


def payload_of(entry: Entry) -> dict[str, Any]:
    chunk, attributes = entry.chunk, entry.attributes
    payload = {name: getattr(chunk, name) for name in _PLAIN_FIELDS} | {
        "blocks": [_compact_block(block, chunk) for block in chunk.blocks],
        "readers": attributes.groups or [_EVERYONE],
        "tags": [tag for key, values in attributes.metadata.items() for tag in _tags(key, values)],
    }
    for name, key in _DATE_KEYS.items():
        if day := getattr(attributes, name):
            payload[key] = day.toordinal()
    return payload


def chunk_of(payload: dict[str, Any]) -> Chunk:
    blocks = []
    for block in payload["blocks"]:
        text = payload["text"][block["start"] - payload["start"] : block["end"] - payload["start"]]
        blocks.append(Block(**{"quote": text, "plain": text, **block}))
    stored = {name: payload[name] for name in _PLAIN_FIELDS}
    days = {name: payload[key] for name, key in _DATE_KEYS.items() if key in payload}
    stored |= {name: date.fromordinal(day) for name, day in days.items()}
    return Chunk(**stored, blocks=tuple(blocks))


def required_labels(scope: Scope) -> list[tuple[str, list[str]]]:
    """Fields of the payload, each with the values of which the scope requires one."""
    required = [("tags", _tags(key, values)) for key, values in scope.filter.items()]
    if scope.groups is not None:
        required.append(("readers", [_EVERYONE, *scope.groups]))
    return required


def require_embedder(entries: Sequence[Entry], embedder: str) -> None:
    if others := {entry.embedder for entry in entries} - {embedder}:
        cause = f"The index holds vectors of {embedder}, not of {min(others)}."
        raise Conflict(cause, "Run `hintgate reindex` to rebuild it with one model.")


def rarity_of(idf: float, chunks: int) -> float:
    """The IDF of a term that is present, as a share of an absent term's."""
    return min(max(round(idf / math.log(2 * max(chunks, 1) + 2), 4), 0.001), 0.999)


def _tags(key: str, values: list[str]) -> list[str]:
    return [f"{key}\n{value}" for value in values]


def _compact_block(block: Block, chunk: Chunk) -> dict[str, Any]:
    """The block's fields, less those that repeat the chunk's text, which saves two thirds."""
    text = chunk.text[block.start - chunk.start : block.end - chunk.start]
    repeated = [key for key in ("quote", "plain") if getattr(block, key) == text]
    return {key: value for key, value in vars(block).items() if key not in repeated}
