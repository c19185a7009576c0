"""Ends the process that reads files when one takes too long."""

import faulthandler
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_seconds: ContextVar[float | None] = ContextVar("seconds", default=None)


@contextmanager
def enforced(seconds: float) -> Iterator[None]:
    token = _seconds.set(seconds)
    restart()
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()
        _seconds.reset(token)


def restart() -> None:
    """Count from now, if a limit is being enforced."""
    if seconds := _seconds.get():
        # This timer needs no GIL, so it also ends a loop inside a C library.
        faulthandler.dump_traceback_later(seconds, exit=True)
