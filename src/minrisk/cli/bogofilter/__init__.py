"""The `minrisk-bogofilter` command, which answers to bogofilter's flags.

Statuses 0, 1 and 2 are verdicts. Python itself exits with 1 on a crash, so everything that can
fail, imports included, happens inside `status_of`.
"""

import gc
import os
import sys

from minrisk.cli.bogofilter.failure import FAILURE_STATUS, complain


def main() -> None:
    """Be the whole process, without the time that Python's collector and shutdown would take."""
    gc.disable()  # nothing here makes cycles
    os._exit(status_of(sys.argv[1:]))  # every stream that was written has been closed


def status_of(argv: list[str]) -> int:
    """Run the command, and return the exit status."""
    try:
        from minrisk.cli.bogofilter.flags import parse
        from minrisk.cli.bogofilter.run import run

        return run(parse(argv))
    except BaseException as error:
        complain(error)
        return FAILURE_STATUS
