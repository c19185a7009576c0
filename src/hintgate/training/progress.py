"""Progress reports and bounded concurrency for long jobs."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Progress(Protocol):
    def __call__(self, task: str, done: int, total: int) -> None: ...


async def map_concurrently(
    work: Callable[[T], Awaitable[R]], items: Sequence[T], at_once: int, task: str, report: Progress
) -> list[R]:
    """Returns the results in the order of `items`. The first failure stops the rest."""
    results: dict[int, R] = {}
    waiting = iter(enumerate(items))

    async def worker() -> None:
        for index, item in waiting:
            results[index] = await work(item)
            report(task, len(results), len(items))

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(at_once):
                group.create_task(worker())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from failures.exceptions[0].__cause__
    return [results[index] for index in range(len(items))]
