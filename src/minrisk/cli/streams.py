"""Standard streams that lose nothing in silence, however the command was started."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedWriter, TextIOWrapper

from minrisk.atomic import NamedFile
from minrisk.errors import MinriskError


@contextmanager
def standard_streams() -> Iterator[None]:
    """Make standard output notice a short write, and spell out what its encoding lacks."""
    _fill_closed()
    earlier = sys.stdout
    if sys.__stdout__ is None or earlier is sys.__stdout__:  # else it is the caller's own
        # Under `python -u`, Python's own has no buffer, and so drops the rest of a short write.
        sys.stdout = TextIOWrapper(
            BufferedWriter(NamedFile(1, "standard output", closefd=False)),
            earlier.encoding,
            "backslashreplace",
            line_buffering=os.isatty(1) or getattr(earlier, "write_through", False),
        )
        earlier.flush()
    try:
        yield
    finally:
        for stream in (sys.stdout, sys.stderr):
            try:
                stream.flush()
            except (OSError, MinriskError):
                # Python would try again as it exits, and then change the status.
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        sys.stdout = earlier


def _fill_closed() -> None:
    """Take each closed stream's number, or the next file to be opened would get what is printed.

    Standard output is opened for reading, so that writing a result to it still fails.
    """
    for number, (name, mode) in enumerate((("stdin", "r"), ("stdout", "w"), ("stderr", "w"))):
        if getattr(sys, name) is None:
            with suppress(OSError):
                descriptor = os.open(os.devnull, os.O_WRONLY if number == 2 else os.O_RDONLY)
                setattr(sys, name, open(descriptor, mode, closefd=False))  # noqa: SIM115
