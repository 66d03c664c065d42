"""Progress of long work, with the time left, on standard error."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TypeAlias

from whytree.errors import logger

Advance: TypeAlias = Callable[[int], None]

_SECONDS_BETWEEN_LINES = 5.0


@contextmanager
def progress(description: str, total: int | None) -> Iterator[Advance]:
    """Yield a function to call with each amount of work done.

    A terminal gets a bar, and anything else a line in the log every few seconds.
    """
    if not (logger.isEnabledFor(logging.INFO) and sys.stderr.isatty()):
        yield _ProgressLines(description, total)
        return

    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(description, total=total)
        yield lambda amount: bar.advance(task, amount)


class _ProgressLines:
    def __init__(self, description: str, total: int | None) -> None:
        self._description = description
        self._total = total
        self._done = 0
        self._started = self._last_line = monotonic()

    def __call__(self, amount: int) -> None:
        self._done += amount
        now = monotonic()
        if now - self._last_line < _SECONDS_BETWEEN_LINES or self._done in (0, self._total):
            return
        self._last_line = now
        if self._total is None:
            logger.info("%s: %d done", self._description, self._done)
            return
        left = (now - self._started) / self._done * max(self._total - self._done, 0)
        minutes, seconds = divmod(round(left), 60)
        logger.info(
            "%s: %d of %d, %d:%02d left",
            *(self._description, self._done, self._total, minutes, seconds),
        )
