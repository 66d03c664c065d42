"""How the library speaks to its user: one error, one warning and a log."""

import difflib
import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

logger = logging.getLogger("whytree")

_is_quiet = ContextVar("is_quiet", default=False)


class WhytreeError(ValueError):
    """Something that the user can put right. The message names the cause and the way out."""


class WhytreeWarning(UserWarning):
    """The work went on, but the user should know."""


def warn(message: str) -> None:
    """Issue a `WhytreeWarning`; the command line prints it on standard error."""
    if not is_quiet():
        warnings.warn(message, WhytreeWarning, stacklevel=3)


def note(message: str) -> None:
    """Say what is going on. The command line prints it; a program sees it in the log."""
    if not is_quiet():
        logger.info("%s", message)


@contextmanager
def quietly() -> Iterator[None]:
    """Drop this thread's warnings, notes and progress, as for a fit that only measures."""
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)


def is_quiet() -> bool:
    return _is_quiet.get()


def nearest(wanted: str, choices: Iterable[str]) -> str | None:
    """The choice that `wanted` is most likely a misspelling of."""
    by_folded = {choice.casefold(): choice for choice in choices}
    matches = difflib.get_close_matches(wanted.casefold(), by_folded, n=1, cutoff=0)
    return by_folded[matches[0]] if matches else None


def missing_extra(purpose: str, extra: str) -> WhytreeError:
    """The error for an optional dependency that is not installed."""
    return WhytreeError(
        f"{purpose} needs the '{extra}' extra. "
        f"Install it from whytree's folder with: pip install '.[{extra}]'"
    )
