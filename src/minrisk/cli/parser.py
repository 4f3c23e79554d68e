"""What every command's parser does of its own accord: it checks outputs and notices repeats.

An argument that names a file says so by its `type`: one of `Reads` or `Writes`.
"""

import argparse
import os
import re
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from typing import Any

from minrisk.errors import MinriskError, quoted, warn


class _File(Enum):
    def __call__(self, path: str) -> str:
        return path


class Reads(_File):
    DATA = "data"  # anything that no output may replace
    MODEL = "model"  # which a model that is made from it may, as in `merge a b -o a`


class Writes(_File):
    """The kind of an output, which may replace only a file of that kind."""

    TABLE = "table"
    PAGE = "page"
    MODEL = "model"
    DUMP = "dump"
    OTHER = None


class Parser(argparse.ArgumentParser):
    """Refuses a bad output before the work starts. Its subcommands' parsers do so too."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        # Before Python 3.14, argparse takes `-1e3` and `-20%` for flags.
        self._negative_number_matcher = re.compile(r"-[\d.,$€£¥₹]")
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


class Pairs(argparse.Action):
    """A repeatable flag of a name and a value, gathered in a dict. `read` takes both as typed."""

    def __init__(self, read: Callable[[str, str], Any] | None = None, **settings: Any) -> None:
        super().__init__(nargs=2, default={}, **settings)
        self.help, self._read = f"{self.help} (repeatable)", read

    def __call__(self, _: Any, namespace: Any, values: Any, flag: str | None = None) -> None:
        (name, text), pairs = values, getattr(namespace, self.dest)
        if name in pairs:
            raise MinriskError(f"{flag} {quoted(name)} is given twice. Keep one.")
        setattr(
            namespace, self.dest, {**pairs, name: self._read(name, text) if self._read else text}
        )


def _check_outputs(actions: Sequence[argparse.Action], arguments: argparse.Namespace) -> None:
    inputs = [action for action in actions if isinstance(action.type, Reads)]
    taken: dict[str, str] = {}
    for flag, kind, path in _files_to_write(actions, arguments):
        from minrisk.atomic.checks import check_output

        if (first := taken.setdefault(os.path.realpath(path), flag)) != flag:
            raise MinriskError(f"Both {first} and {flag} would write {path}. Rename one.")
        kept = [a for a in inputs if not (kind is Writes.MODEL and a.type is Reads.MODEL)]
        check_output(path, kind.value, [name for a in kept for name in _values(a, arguments)])


def _files_to_write(
    actions: Sequence[argparse.Action], arguments: argparse.Namespace
) -> Iterator[tuple[str, Writes, str]]:
    """The flag, kind and path of each output that is neither standard output nor a folder."""
    for action in actions:
        if not isinstance(kind := action.type, Writes):
            continue
        flag = [*action.option_strings, "OUT"][0]
        for path in _values(action, arguments):
            is_folder = not os.path.basename(path)
            if kind is Writes.MODEL and path == "-":
                raise MinriskError(f"A model goes to a file. Give {flag} a name, as in model.json.")
            if kind is Writes.PAGE and (path == "-" or is_folder or os.path.isdir(path)):
                raise MinriskError(f"{flag} takes the name of a file, such as report.html.")
            if path == "-" and vars(arguments).get("json"):
                raise MinriskError(f"Both --json and {flag} - would print. Give {flag} a file.")
            by_workers = kind is Writes.TABLE and is_folder and vars(arguments).get("scheduler")
            if path != "-" and not (by_workers and path):
                yield flag, kind, path


def _values(action: argparse.Action, arguments: argparse.Namespace) -> list[str]:
    value = getattr(arguments, action.dest, None)
    return [v for v in (value if isinstance(value, list) else [value]) if isinstance(v, str)]
