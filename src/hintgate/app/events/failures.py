"""Logs the failures of background work, which stays in the database to be tried again."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from hintgate.errors import HintgateError

log = logging.getLogger(__name__)


def log_failure(what: str, error: Exception) -> None:
    if isinstance(error, HintgateError):
        log.warning("%s: %s", what, error)
    else:
        log.error(what, exc_info=error)


@contextmanager
def logging_failures(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log_failure(what, error)
