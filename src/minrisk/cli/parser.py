"""What every command's parser does of its own accord: it checks outputs and notices repeats.

A command says which arguments are files through their usual names, and has nothing to call:

- an output is `--output`, or has the metavar OUT or PAGE;
- an input has one of the metavars in `_FILES`, and is no output.
"""

import argparse
import os
from collections.abc import Iterator, Sequence
from typing import Any

from minrisk.errors import MinriskError, quoted, warn

_FILES = ("DATA", "COUNTS", "MODEL", "FILE", "PATH", "DUMP", "MATRIX.csv")
_OUTPUT_KINDS = {"OUT": "table", "PAGE": "page", "MODEL": "model", "DUMP": "dump"}


class Parser(argparse.ArgumentParser):
    """Refuses a bad output before the work starts. Its subcommands' parsers do so too."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for name in (None, "store"):
            self.register("action", name, _StoreOnce)  # type: ignore[arg-type,unused-ignore]

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        arguments, unknown = super().parse_known_args(args, namespace)
        if not unknown:
            _check_outputs(self._actions, arguments)
        return arguments, unknown


class _StoreOnce(argparse.Action):
    """Like argparse's own default, but it says so when it drops an earlier value."""

    given = False

    def __call__(self, _: Any, namespace: Any, values: Any, flag: str | None = None) -> None:
        if self.given and flag:
            kept = " ".join(map(quoted, values if isinstance(values, list) else [values]))
            warn(f"{flag} is given more than once. Only the last counts: {kept}.")
        self.given = True
        setattr(namespace, self.dest, values)


def _check_outputs(actions: Sequence[argparse.Action], arguments: argparse.Namespace) -> None:
    outputs = [a for a in actions if a.dest == "output" or a.metavar in ("OUT", "PAGE")]
    inputs = [a for a in actions if a.metavar in _FILES and a not in outputs]
    taken: dict[str, str] = {}
    for flag, kind, path in _files_to_write(outputs, arguments):
        from minrisk.atomic.checks import check_output

        if (first := taken.setdefault(os.path.realpath(path), flag)) != flag:
            raise MinriskError(f"Both {first} and {flag} would write {path}. Rename one.")
        # A model may take the place of one that it was made from, as in `merge a b -o a`.
        kept = [a for a in inputs if not (kind == "model" and a.metavar == "MODEL")]
        check_output(path, kind, [name for a in kept for name in _values(a, arguments)])


def _files_to_write(
    outputs: Sequence[argparse.Action], arguments: argparse.Namespace
) -> Iterator[tuple[str, str | None, str]]:
    """The flag, kind and path of each output that is neither standard output nor a folder."""
    for action in outputs:
        flag, kind = [*action.option_strings, "OUT"][0], _OUTPUT_KINDS.get(str(action.metavar))
        for path in _values(action, arguments):
            is_folder = not os.path.basename(path)
            if kind == "model" and path == "-":
                raise MinriskError(f"A model goes to a file. Give {flag} a name, as in model.json.")
            if kind == "page" and (path == "-" or is_folder or os.path.isdir(path)):
                raise MinriskError(f"{flag} takes the name of a file, such as report.html.")
            by_workers = kind == "table" and is_folder and getattr(arguments, "scheduler", None)
            if path != "-" and not (by_workers and path):
                yield flag, kind, path


def _values(action: argparse.Action, arguments: argparse.Namespace) -> list[str]:
    value = getattr(arguments, action.dest, None)
    return [v for v in (value if isinstance(value, list) else [value]) if isinstance(v, str)]
