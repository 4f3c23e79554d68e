"""An error in place of the endless wait that Polars meets in a forked process.

A fork copies Polars' pool of threads, but not the threads. What needs no pool still works there:
arrays, numbers, dates and a category's plain levels with none missing. So it is in Polars 2.2;
tests/test_workarounds.py shows when this can go.
"""

import os
from contextlib import suppress

from minrisk.errors import MinriskError


class _Pool:
    started = False  # as of the last fork
    lost = False


def require_threads() -> None:
    """Call this ahead of work that Polars hands to its threads, as it does with most text."""
    if _Pool.lost:
        raise MinriskError(
            "This process was forked after Polars had started its threads, so reading these cells "
            "would hang. Spawn it instead, as with multiprocessing.get_context('spawn'), or load "
            "the model after the fork."
        )


def _before_fork() -> None:
    """Linux lists a process's threads by name. Asking Polars would start them."""
    with suppress(OSError):
        for thread in os.listdir("/proc/self/task"):
            with suppress(OSError), open(f"/proc/self/task/{thread}/comm", "rb") as name:
                _Pool.started |= name.read() == b"polars-0\n"


def _in_child() -> None:
    _Pool.lost = _Pool.started


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
