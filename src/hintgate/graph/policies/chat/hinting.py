"""Asks the cheap model what is missing, and remembers for a day what it said."""

import unicodedata
from collections.abc import Sequence
from typing import Protocol

from hintgate.graph.policies.chat import passages
from hintgate.graph.policies.chat.caller import Malformed
from hintgate.graph.policies.chat.fields import fields
from hintgate.graph.policies.chat.model import Request
from hintgate.graph.policy import Hint, Situation
from hintgate.prompts import Prompt
from hintgate.reward.scorer import Reasoning
from hintgate.text.digest import digest

KEPT_SECONDS = 24 * 3600

_MAX_TOKENS = 400
_MAX_QUERIES = 6
_LINE_CHARS = 300
_NOTHING = ("none", "n/a", "nothing", "unknown", "-")


class HintCache(Protocol):
    """A cache that fails behaves as an empty one."""

    async def get(self, key: str) -> str | None: ...

    async def put(self, key: str, value: str, seconds: float) -> None: ...

    async def clear(self) -> None:
        """Deletes every hint. An erasure relies on it, so it raises Unavailable if it cannot."""


def hint_request(prompt: Prompt, situation: Situation, unsupported: str | None) -> Request:
    given = [item.passage for item in situation.evidence]
    parts = (
        passages.shown(passages.keyed(given, situation.question)),
        unsupported and f"Nothing yet backs this: {passages.tagged('sentence', unsupported)}",
        f"Question: {situation.topic}",
    )
    return Request(prompt, ("\n\n".join(filter(None, parts)),), _MAX_TOKENS)


def hint_key(model: str, prompt: Prompt, situation: Situation, unsupported: str | None) -> str:
    """The cache key. A passage's id changes with its document, so no stale hint follows an edit."""
    question = " ".join(unicodedata.normalize("NFKC", situation.topic).casefold().split())
    evidence = sorted(item.passage.id for item in situation.evidence)
    setting = (model, prompt.version, situation.permissions, unsupported or "")
    return digest(*setting, question.rstrip("?!.。 "), *evidence)


def read_hint(reply: str) -> Hint:
    values = fields(reply, "missing", "so far", "because", "query")
    queries = read_queries(values["query"])
    if not values["missing"] or not queries:
        raise Malformed('it needs a line that starts "Missing:" and lines that start "Query:"')
    known = [line for line in values["so far"] if line.lower().strip(". ") not in _NOTHING]
    reasoning = None
    if known and values["because"]:
        statement = values["because"][0].strip('"')[: 2 * _LINE_CHARS]
        reasoning = Reasoning(answer=known[0][:_LINE_CHARS].rstrip("."), statement=statement)
    return Hint.written(values["missing"][0][:_LINE_CHARS], queries, reasoning)


def read_queries(lines: Sequence[str]) -> list[str]:
    queries = dict.fromkeys(line.strip('"` ')[:_LINE_CHARS] for line in lines)
    return [query for query in queries if query][:_MAX_QUERIES]
