"""A record of every decision, as JSON Lines that the table commands read."""

import json
import math
import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPStatus

from minrisk.atomic.checks import check_output, is_stream
from minrisk.errors import MinriskError, warn
from minrisk.servers.http.decider import Row
from minrisk.servers.http.refusal import Refusal
from minrisk.table.api import free_prefix


class DecisionLog:
    """Opens its file for each request, so that the file can be moved away at any time."""

    def __init__(self, path: str) -> None:
        self._path = path
        check_output(path, "table")
        self._write(b"")
        if not is_stream(path) and (size := os.path.getsize(path)):
            with open(path, "rb") as file:
                ends = file.read(1) + os.pread(file.fileno(), 1, size - 1)
            if ends != b"{\n":
                raise MinriskError(
                    f"{path} is not whole lines of JSON, so decisions cannot be added to it. "
                    "Name another log."
                )

    def append(self, rows: Sequence[Row], answers: Sequence[Row], model: str) -> None:
        """Write all the rows or none. A decision that cannot be recorded is not given."""
        stamp = {
            "decided_at": datetime.now(UTC).isoformat("T", "milliseconds"),
            "decided_by": model,
        }
        lines = (_line(row, answer | stamp) for row, answer in zip(rows, answers, strict=True))
        try:
            self._write("".join(lines).encode())
        except OSError as error:
            warn(f"Cannot write {self._path}, so requests are refused: {error.strerror}.")
            raise Refusal(
                "The decision could not be logged.", status=HTTPStatus.SERVICE_UNAVAILABLE
            ) from None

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


def _line(row: Row, added: Row) -> str:
    """The row, less any lists and objects, and then the added columns."""
    cells = {name: cell for name, cell in row.items() if not isinstance(cell, list | dict)}
    # 1e999 is JSON, but what Python writes for it is not.
    cells |= {name: str(cell) for name, cell in cells.items() if cell in (math.inf, -math.inf)}
    prefix = free_prefix(list(added), cells)
    cells |= {prefix + name: cell for name, cell in added.items()}
    return json.dumps(cells, ensure_ascii=False, separators=(",", ":")) + "\n"
