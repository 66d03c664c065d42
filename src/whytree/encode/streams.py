"""Lazy, ordered work on long sequences, in bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from whytree.progress import progress

Item = TypeVar("Item")
Result = TypeVar("Result")


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Yield lists of `size` items; the last may be shorter."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def threaded_map(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """Like `map`, on threads that stay a few items ahead of the reader."""
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) >= 4 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        # The garbage collector may get here in a thread that is starting, where a wait deadlocks.
        pool.shutdown(wait=False, cancel_futures=True)


def with_progress(description: str, items: Iterable[Item], total: int | None) -> Iterator[Item]:
    """Count items as they pass. The clock starts at the first, once a network has been loaded."""
    remaining = iter(items)
    for first in remaining:
        with progress(description, total) as advance:
            for item in chain([first], remaining):
                advance(1)
                yield item


def thread_limit() -> int | None:
    """`OMP_NUM_THREADS`, which OpenVINO would ignore if it were not passed on."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return int(limit) or None if limit.isdecimal() else None


def usable_cores() -> int:
    """How many threads are worth starting."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return thread_limit() or allowed or 1
