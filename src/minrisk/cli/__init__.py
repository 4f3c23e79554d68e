"""The `minrisk` command: finds the chosen command's module, runs it, and words its failures.

A command's module has `configure(parser)`, `run(arguments)` and an `EXAMPLE`; its docstring is
its description. `run` may return an exit status.
"""

import atexit
import gc
import sys
import warnings
from contextlib import suppress
from importlib import import_module

from minrisk import __version__
from minrisk.errors import MinriskError, MinriskWarning, Notice, hint, printable, quoted

COMMANDS = {
    "fit": "learn a model from a labelled table",
    "decide": "add the cheapest decision, its risk and the probabilities to each row",
    "evaluate": "measure what a model's decisions cost on rows that it has not seen",
    "explain": "show the evidence behind a row's decision",
    "show": "describe a model",
    "audit": "find what has drifted since the fit, and what the decisions have cost",
    "update": "add more labelled rows to a model",
    "merge": "add models together",
    "serve": "answer requests for decisions over HTTP",
    "export": "write a model as ONNX or SQL",
    "anomalies": "rank the rows of a table by how odd they are",
    "cluster": "group the rows of a table, and describe each group",
    "example": "write out a table to try things on",
    "rate": "estimate a rate from counts",
    "compare": "find the best of several variants",
    "plan": "find how many trials an experiment needs",
    "bayes": "work through Bayes' rule as a table",
    "theory": "find the best rule for known distributions",
    "mail": "filter spam",
}

# Where the usual statuses are verdicts, one other stands for every failure, even a crash.
_FAILURE_STATUS = {"mail": 3}

_OVERVIEW = """\
usage: minrisk COMMAND ...

Learn from counts and decide at the least expected cost.

commands:
{commands}

example:
  minrisk fit loans.csv --target outcome --cost bad good 5 -o model.json
  minrisk decide model.json applications.csv -o decided.csv

`minrisk COMMAND --help` describes a command, and `minrisk --version` prints the version."""


def main(argv: list[str] | None = None) -> int:
    """Run one command, and return the exit status."""
    name, *rest = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if name in ("-h", "--help", "help"):
        lines = (f"  {command:<11}{summary}" for command, summary in COMMANDS.items())
        print(_OVERVIEW.format(commands="\n".join(lines)))
        return 0
    if name == "--version":
        print(f"minrisk {__version__}")
        return 0
    if name not in COMMANDS:
        _say("error", f"There is no command {quoted(name)}. {hint(name, COMMANDS)}")
        return 2
    from minrisk.cli.streams import standard_streams

    # NumPy, Polars and Numba make very many objects that live to the end. Sweeping them for
    # cycles, as they load and again at exit, takes a quarter of a small job's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    with standard_streams(), warnings.catch_warnings():
        warnings.simplefilter("default", MinriskWarning)
        shown: set[str] = set()  # Python forgets what it has shown when a library sets a filter
        warnings.showwarning = lambda message, *_, **__: _show(message, shown)
        return _guarded(name, rest)


def _run(name: str, argv: list[str]) -> int:
    import argparse  # not at the top, where every `minrisk-bogofilter` delivery would pay for it

    from minrisk.cli.parser import Parser

    command = import_module(f"minrisk.cli.commands.{name}")
    parser = Parser(
        prog=f"minrisk {name}",
        description=command.__doc__,
        epilog=f"example:\n{command.EXAMPLE}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # an abbreviation would break as soon as a similar flag is added
    )
    command.configure(parser)
    arguments = parser.parse_args(argv)
    if getattr(arguments, "report", None):
        import logging

        # With no home folder Matplotlib works, but advises at length on where to keep its fonts.
        logging.getLogger("matplotlib").setLevel(logging.ERROR)
    status: int = command.run(arguments) or 0
    sys.stdout.flush()
    return status


def _guarded(name: str, argv: list[str]) -> int:
    failure = _FAILURE_STATUS.get(name)
    try:
        return _run(name, argv)
    except SystemExit as stop:
        return (failure or 2) if stop.code else 0
    except KeyboardInterrupt:
        return failure or 130
    except BrokenPipeError:  # the reader has gone, as after `| head`
        return failure or 141
    except Exception as error:
        if failure is None and not isinstance(error, MinriskError | OSError | MemoryError):
            raise
        _say("error", _cause(error))
        return failure or 1


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return "Out of memory."
    return str(error) if isinstance(error, MinriskError) else repr(error)


def _show(warning: Warning | str, shown: set[str]) -> None:
    if str(warning) not in shown:
        shown.add(str(warning))
        _say("" if isinstance(warning, Notice) else "warning", str(warning))


def _say(severity: str, message: str) -> None:
    with suppress(OSError):  # a full log must not change the exit status
        prefix = f"minrisk: {severity}: " if severity else ""
        print(prefix + printable(message), file=sys.stderr)
