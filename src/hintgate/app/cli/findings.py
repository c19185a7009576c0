"""Runs one of `hintgate doctor`'s checks, and holds its result."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from hintgate.errors import HintgateError

Check = Callable[[], Awaitable[str]]


class CheckWarning(Exception):
    """It works, but not as the operator may expect."""


@dataclass(frozen=True)
class Finding:
    name: str
    status: Literal["ok", "warning", "failed"]
    detail: str


async def run_check(name: str, check: Check, seconds: float = 30) -> Finding:
    try:
        async with asyncio.timeout(seconds):
            return Finding(name, "ok", await check())
    except CheckWarning as warning:
        return Finding(name, "warning", str(warning))
    except HintgateError as error:
        return Finding(name, "failed", str(error))
    except TimeoutError:
        detail = f"No answer in {seconds:g} s. Check the address and network."
        return Finding(name, "failed", detail)
