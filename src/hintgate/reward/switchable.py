"""A PRM whose checkpoint can be changed while it serves. No single reply mixes two."""

from typing import Any

from hintgate.reward.checkpoint import Checkpoint
from hintgate.reward.prm import PRM


class SwitchablePRM:
    def __init__(self, base: PRM) -> None:
        self._base = self._current = base

    def adopt(self, promoted: Checkpoint | None) -> None:
        self._current = self._base.using(promoted) if promoted else self._base

    def __getattr__(self, name: str) -> Any:
        """Forwards the methods of `Scorer` to the current PRM."""
        return getattr(self._current, name)
