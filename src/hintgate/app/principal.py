"""Who is calling. Every service call takes one."""

from dataclasses import dataclass
from enum import IntEnum

from hintgate.errors import Forbidden


class Role(IntEnum):
    ASKER = 1
    REVIEWER = 2
    ADMIN = 3


@dataclass(frozen=True)
class Principal:
    name: str
    role: Role
    groups: frozenset[str] = frozenset()

    def require(self, role: Role) -> None:
        if self.role < role:
            raise Forbidden(
                f"{self.name} lacks the {role.name.lower()} role.", "Ask an administrator for it."
            )


LOCAL = Principal("local", Role.ADMIN)
"""Whoever reaches the service on loopback."""
