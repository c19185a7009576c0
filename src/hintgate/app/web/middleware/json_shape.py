"""Refuses JSON of too many parts before it is parsed, as a part costs many times its bytes."""

import re
from dataclasses import dataclass

from hintgate.errors import InvalidInput, TooLarge

_MAX_DEPTH = 200
_MAX_LIST_ITEMS = 100_000
_SLICE = 2**16
_NOT_STRUCTURE = bytes(set(range(256)) - set(b"[]{},"))
_TOKEN = re.compile(rb"[\[\]{}]|,+")


@dataclass(frozen=True)
class Shape:
    """The most that a body may hold."""

    values: int = 250_000
    containers: int = 100_000  # objects and lists
    keys: int = 1000  # in one object


class ShapeCheck:
    """Takes a body piece by piece. Whether it is valid JSON is left to the parser."""

    def __init__(self, limits: Shape) -> None:
        self.values = 0
        self._limits = limits
        self._containers = 0
        self._in_string = False
        self._backslash = b""
        self._open: list[bytes] = []
        self._members: list[int] = []

    def feed(self, data: bytes) -> None:
        if b"\0" in data:  # Python would parse UTF-16 too, whose strings cannot be told apart here
            raise InvalidInput("The body is not valid JSON in UTF-8.", "Check how it is encoded.")
        for start in range(0, len(data), _SLICE):
            outside = self._outside_strings(data[start : start + _SLICE])
            for token in _TOKEN.findall(outside.translate(None, _NOT_STRUCTURE)):
                self._count(token)

    def _outside_strings(self, data: bytes) -> bytes:
        data = (self._backslash + data).replace(b"\\\\", b"").replace(b'\\"', b"")
        self._backslash = b"\\" if data.endswith(b"\\") else b""
        parts = data.split(b'"')
        outside = b"".join(parts[self._in_string :: 2])
        self._in_string ^= len(parts) % 2 == 0
        return outside

    def _count(self, token: bytes) -> None:
        if token in (b"[", b"{"):
            self._open.append(token)
            self._members.append(1)
            self._containers += 1
            self.values += 1
            _require(self._containers, self._limits.containers, "objects and lists")
            if len(self._open) > _MAX_DEPTH:
                raise InvalidInput("The body's JSON is nested too deeply.", "Flatten it.")
        elif not self._open:
            raise InvalidInput("The body is not a valid JSON object.", "Send one.")
        elif token in (b"]", b"}"):
            del self._open[-1], self._members[-1]
        else:
            self._members[-1] += len(token)
            self.values += len(token)
            if self._open[-1] == b"{":
                _require(self._members[-1], self._limits.keys, "keys in one object")
            else:
                _require(self._members[-1], _MAX_LIST_ITEMS, "items in one list")
        _require(self.values, self._limits.values, "values")


def _require(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise TooLarge(f"The body's JSON has more than {limit:,} {what}.", "Send less at once.")
