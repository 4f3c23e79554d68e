"""The `minrisk-bogofilter` command, which answers to bogofilter's flags.

Statuses 0, 1 and 2 are verdicts. Python itself exits with 1 on a crash, so everything that can
fail, imports included, happens inside `main`.
"""

import gc
import sys

from minrisk.errors import MinriskError, printable

FAILURE_STATUS = 3


def main(argv: list[str] | None = None) -> int:
    """Run the command, and return the exit status."""
    if argv is None:
        gc.disable()  # as a process of its own it makes no cycles, and the collector costs a tenth
    try:
        from minrisk.cli.bogofilter.flags import parse
        from minrisk.cli.bogofilter.run import run

        return run(parse(sys.argv[1:] if argv is None else argv))
    except BaseException as error:
        complain(error)
        return FAILURE_STATUS
    finally:
        if argv is None:
            gc.freeze()  # spares the collection at exit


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
