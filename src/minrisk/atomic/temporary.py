"""Temporary files that are removed even if the process is told to end.

Python runs no `finally` on SIGTERM. A handler that raised an exception would not do either, since
a library's callback may swallow it. So the handler removes the files itself, and then lets the
signal end the process as it would have.
"""

import os
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
_owners: dict[str, int] = {}  # each path's process, since a fork's child inherits the handler


@contextmanager
def removed_after(path: str) -> Iterator[str]:
    """Remove the file or folder at `path`, if there is one, when the block or the process ends."""
    remove_on_signal(path)
    try:
        yield path
    finally:
        remove(path)


def remove_on_signal(path: str) -> None:
    """Have `path` removed if a signal ends the process before `remove` is called."""
    _owners[path] = os.getpid()
    _swap_handler(signal.SIG_DFL, _end)


def remove(path: str) -> None:
    """Remove a temporary file or folder of this process."""
    if _owners.get(path) == os.getpid():
        shutil.rmtree(path, ignore_errors=True)
        with suppress(OSError):
            os.unlink(path)
    _owners.pop(path, None)
    if not _owners:
        _swap_handler(_end, signal.SIG_DFL)


def _end(number: int, _frame: object) -> None:
    for path in list(_owners):
        remove(path)
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
    os._exit(128 + number)  # the first process of a container outlives its own signal


def _swap_handler(old: "signal._HANDLER", new: "signal._HANDLER") -> None:
    """A program's own handler is left alone."""
    for number in _SIGNALS:
        if signal.getsignal(number) == old:
            with suppress(ValueError):  # only the main thread may set one
                signal.signal(number, new)
