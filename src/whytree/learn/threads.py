"""Whole fits may run side by side, but each matrix product runs on one thread.

A product shared among threads waits for the slowest, so one busy core makes it many times slower,
and its rounding depends on their number.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import scipy.linalg  # noqa: F401  SciPy brings a BLAS of its own, which must be loaded to be limited.
from threadpoolctl import threadpool_limits

_lock = threading.Lock()
_limits = ExitStack()
_users = 0


@contextmanager
def one_thread_each() -> Iterator[None]:
    """Limit BLAS, and torch if it is loaded. The limit is the process's, so blocks may overlap."""
    global _users
    with _lock:
        if not _users:
            _limits.enter_context(threadpool_limits(1, user_api="blas"))
        if (torch := sys.modules.get("torch")) and torch.get_num_threads() > 1:
            _limits.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limits.close()
