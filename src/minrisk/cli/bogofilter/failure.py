"""Reporting a failure so that it is never taken for a verdict."""

from minrisk.errors import MinriskError, printable

FAILURE_STATUS = 3


def complain(problem: BaseException | str) -> None:
    """Say what went wrong on standard error, if that can be written."""
    if isinstance(problem, OSError) and problem.strerror:
        problem = ": ".join(filter(None, (problem.filename, f"{problem.strerror}.")))
    text = problem if isinstance(problem, MinriskError | str) else repr(problem)
    note(f"minrisk-bogofilter: {text}")


def note(line: str) -> None:
    """Write to standard error. A failure to do so must not change the exit status."""
    try:
        with open(2, "wb", closefd=False) as stream:
            stream.write(f"{printable(line)}\n".encode())
    except OSError:
        pass
