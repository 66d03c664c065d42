"""The `whytree` command: how it starts, and how it reports trouble."""

import errno
import io
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from whytree.errors import WhytreeError, WhytreeWarning, logger
from whytree.names import displayable


def main(arguments: list[str] | None = None) -> None:
    """Run a command. What the user can put right ends in one line and exit status 2."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Names come in any script, whatever the locale.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    try:
        with _printing_messages():
            from whytree.cli.app import app  # Imported here, where Ctrl-C is handled.

            app(arguments, prog_name="whytree")
    except WhytreeError as error:
        _fail(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        if error.errno == errno.ENOSPC and sys.stdout is sys.__stdout__ and sys.stdout:
            with suppress(OSError):  # Python would otherwise fail at it again on exit.
                sys.stdout.close()
        where = (
            f"{os.fsdecode(error.filename)}: " if isinstance(error.filename, str | bytes) else ""
        )
        _fail(f"{where}{error.strerror or error}. Put that right and try again.")
    except MemoryError:
        _fail("Out of memory. Try fewer images (--shots) or fewer concepts.")


@contextmanager
def _printing_messages() -> Iterator[None]:
    """Print notes and warnings on standard error, each only the first time that it comes."""
    said: set[str] = set()

    class Printer(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if (message := record.getMessage()) not in said:
                said.add(message)
                _say(message)

    handler = Printer()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", WhytreeWarning)
            warnings.showwarning = lambda message, *_, **__: logger.info("warning: %s", message)
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)


def _say(message: str) -> None:
    """It looks the stream up each time, since a progress bar stands in for it while it runs."""
    with suppress(OSError):  # That nobody reads the messages is no reason to give up the work.
        print(displayable(message.strip()), file=sys.stderr)


def _fail(message: str) -> NoReturn:
    _say(f"error: {message}")
    sys.exit(2)
