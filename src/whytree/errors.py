"""How the library speaks to its user: one error, one warning and a log."""

import difflib
import logging
import warnings
from collections.abc import Iterable

logger = logging.getLogger("whytree")


class WhytreeError(ValueError):
    """Something that the user can put right. The message names the cause and the way out."""


class WhytreeWarning(UserWarning):
    """The work went on, but the user should know."""


def warn(message: str) -> None:
    """Issue a `WhytreeWarning`; the command line prints it on standard error."""
    warnings.warn(message, WhytreeWarning, stacklevel=3)


def note(message: str) -> None:
    """Say what is going on. The command line prints it; a program sees it in the log."""
    logger.info("%s", message)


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
