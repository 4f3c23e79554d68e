"""A record of every decision, as JSON Lines that the table commands read."""

import json
import math
import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPStatus
from mmap import ACCESS_READ, mmap
from tempfile import TemporaryFile

from minrisk.atomic.checks import check_output, is_stream
from minrisk.errors import MinriskError, warn
from minrisk.servers.http.decider import Row
from minrisk.servers.http.refusal import Refusal
from minrisk.table.api import free_prefix

_LAST_NAME = "decided_by"


class DecisionLog:
    """Opens its file for each request, so that the file can be moved away at any time."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._prefix: str | None = None  # of the added names; the log's first line settles it
        self._refused = 0  # the bytes of the last write, if it failed
        check_output(path, "table")
        self._write(b"")
        if not is_stream(path) and os.path.getsize(path):
            self._resume()

    def _resume(self) -> None:
        """Take up an earlier log's names, and drop the half line that a crash may have left."""
        with open(self._path, "rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as lines:
            first, whole = lines.readline(), lines.rfind(b"\n", 0) + 1
            rest = lines[whole:]
        if not (_keys(first) or (not whole and first.startswith(b'{"'))):
            raise MinriskError(
                f"{self._path} is not whole lines of JSON, so decisions cannot be added to it. "
                "Name another log."
            )
        for name in _keys(first):
            if name.endswith(_LAST_NAME):
                self._prefix = name.removesuffix(_LAST_NAME)
        if _keys(rest):
            self._write(b"\n")
        elif rest:
            os.truncate(self._path, whole)
            warn(f"Dropped half a line at the end of {self._path}. That decision was never given.")

    def append(self, rows: Sequence[Row], answers: Sequence[Row], model: str) -> None:
        """Write all the rows or none. A decision that cannot be recorded is not given."""
        stamp = {"decided_at": datetime.now(UTC).isoformat("T", "milliseconds"), _LAST_NAME: model}
        pairs = zip(rows, answers, strict=True)
        lines = "".join(self._line(row, answer | stamp) for row, answer in pairs).encode()
        try:
            self._write(lines)
            self._refused = 0
        except OSError as error:
            self._refused = len(lines)
            warn(f"Cannot write {self._path}, so requests are refused: {error.strerror}.")
            raise Refusal(
                "The decision could not be logged.", status=HTTPStatus.SERVICE_UNAVAILABLE
            ) from None

    def is_writable(self) -> bool:
        """Whether the log opens, and there is room beside it for what it last refused.

        A load balancer sends no requests to a server that is down, so none would show it mended.
        """
        if is_stream(self._path):
            return not self._refused
        try:
            self._write(b"")
            if self._refused:
                with TemporaryFile(dir=os.path.dirname(os.path.realpath(self._path))) as trial:
                    trial.seek(os.path.getsize(self._path))  # a file's size may be the limit
                    trial.write(bytes(self._refused))
        except OSError:
            return False
        self._refused = 0
        return True

    def _write(self, lines: bytes) -> None:
        with open(self._path, "ab", buffering=0) as file:
            written = 0
            try:
                while written < len(lines):
                    written += file.write(lines[written:])
            except OSError:
                with suppress(OSError):  # half a line would make the whole log unreadable
                    file.truncate(file.tell() - written)
                raise

    def _line(self, row: Row, answer: Row) -> str:
        """The row and then the added columns, less any lists and objects."""
        cells, added = (
            {name: cell for name, cell in each.items() if not isinstance(cell, list | dict)}
            for each in (row, answer)
        )
        # 1e999 is JSON, but what Python writes for it is not.
        cells |= {name: str(cell) for name, cell in cells.items() if cell in (math.inf, -math.inf)}
        if self._prefix is None:
            self._prefix = free_prefix(list(added), cells)
        added = {self._prefix + name: cell for name, cell in added.items()}
        taken = set(map(str.casefold, added))
        cells = {f"sent_{n}" if n.casefold() in taken else n: cell for n, cell in cells.items()}
        return json.dumps(cells | added, ensure_ascii=False, separators=(",", ":")) + "\n"


def _keys(line: bytes) -> list[str]:
    """A JSON object's keys; none for any other line."""
    try:
        return list(json.loads(line).keys())
    except (ValueError, AttributeError, RecursionError):
        return []
