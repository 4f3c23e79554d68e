"""The one check that every output passes: it is no input, no store and no other kind of file."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from minrisk.errors import MinriskError, quoted

_HEAD = 2**16  # bytes; a model's format may follow its classes, once a tool has sorted its keys
_NEVER = "(?!)"
_DESCRIPTOR = r"/dev/std(out|err)$|/(dev|proc/\w+)/fd/\d+$"
_BESIDE_A_STORE = r"\.sqlite-(wal|shm|journal)$"


class Kind(NamedTuple):
    """A kind of file, known by how it starts or else by how its name ends."""

    noun: str
    start: str = _NEVER
    ending: str = _NEVER
    replaces: str = ""  # by how their names end, the files of no known kind that it may replace


# The first that fits a file is its kind. One that always starts the same way cannot be an earlier
# version of a file that starts otherwise, so it replaces few of those.
KINDS = {
    "store": Kind("a mail store or another database", "SQLite format 3\0", r"\.(sqlite3?|db)$"),
    "model": Kind("a model", r'\s*\{.*"format"\s*:\s*"minrisk ', replaces=r"\.json$"),
    "dump": Kind("a mail dump", "minrisk-mail-dump", replaces=r"\.(txt|dump|bak|gz)$"),
    "page": Kind("a page", r"\s*<(!doctype html|html)", r"\.html?$", replaces=_NEVER),
    "table": Kind(
        "a table",
        r'PAR1|[\s\[]*\{\s*"',
        r"\.(csv|tsv|tab|jsonl|ndjson|xls[xmb]?|ods|parquet|pq|arff|sav|dta|sas7bdat)(\.gz)?$",
    ),
    "mail": Kind(
        "mail",
        r"From \S+ +\w{3},? |(from|received|return-path|delivered-to|subject): ",
        r"\.(eml|mbox)(\.gz)?$",
    ),
    "export": Kind("a query or an ONNX model", ending=r"\.(sql|onnx)$"),
    "other": Kind("another kind of file", ending=r"\.(docx?|pptx?|pdf|png|jpe?g|zip|py|ipynb)$"),
}


def check_output(path: str, kind: str | None = None, inputs: Iterable[str] = ()) -> None:
    """Refuse to write a `kind` of file at `path` where that must fail, or would lose something.

    `inputs` are the files and folders that the work reads; `-` is standard input.
    """
    if os.path.isdir(path) or not os.path.basename(path):
        raise MinriskError(f"Cannot write {quoted(path)}: name a file, not a folder.")
    if any(_is_read(path, source, kind) for source in inputs):
        raise MinriskError(f"Writing to {path} would destroy an input. Choose another name.")
    if is_stream(path):
        return
    folder = os.path.dirname(os.path.realpath(path))
    if not os.path.isdir(folder):
        raise MinriskError(
            f"Cannot write {path}: No such file can be made, since its folder does not exist."
        )
    if not all(os.access(place, os.W_OK) for place in (folder, path) if os.path.exists(place)):
        raise MinriskError(f"Cannot write {path}: Permission denied.")
    if re.search(_BESIDE_A_STORE, path):
        raise MinriskError(f"Writing to {path} would damage a mail store. Choose another name.")
    if os.path.exists(path) and os.path.getsize(path) and (noun := _other_kind(path, kind)):
        raise MinriskError(
            f"Writing to {path} would destroy {noun}. Choose another name, or delete it first."
        )


def is_stream(path: str) -> bool:
    """Whether it is a device, a pipe or an open descriptor, which is written but never replaced."""
    special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    return special or bool(re.match(_DESCRIPTOR, path))


def _other_kind(path: str, kind: str | None) -> str | None:
    """What the file holds, unless it may be an earlier version of this `kind` of output."""
    if kind is None and re.search(KINDS["export"].ending, path, re.I):
        kind = "export"  # its name is what chooses its format
    found = kind_of(path)
    if found is not None:
        return None if found == kind else KINDS[found].noun
    if kind is None or re.search(KINDS[kind].replaces, path, re.I):
        return None
    is_placeholder = _head(path).strip().isprintable()  # one line, as `echo` leaves
    return None if is_placeholder else f"a file that is not {KINDS[kind].noun}"


def _head(path: str) -> str:
    with suppress(PermissionError), open(path, "rb") as file:
        return file.read(_HEAD).decode("utf-8-sig", "surrogateescape")
    return ""


def kind_of(path: str) -> str | None:
    """Which of the `KINDS` a file is, if any."""
    head, name = _head(path), os.path.realpath(path)
    for key, kind in KINDS.items():
        if re.match(kind.start, head, re.I | re.S) or re.search(kind.ending, name, re.I):
            return key
    return None


def _is_read(path: str, source: str, kind: str | None) -> bool:
    if not os.path.isfile(path):
        return False
    if os.path.isdir(source):  # other kinds than its tables and mail are not read
        steps = os.path.relpath(os.path.realpath(path), os.path.realpath(source)).split(os.sep)
        within = not any(step.startswith((".", "_")) for step in steps)  # nor are hidden files
        return within and kind in ("table", "mail") and kind_of(path) == kind
    try:
        return os.path.samestat(os.stat(path), os.stat(0 if source == "-" else source))
    except (OSError, ValueError):
        return False
