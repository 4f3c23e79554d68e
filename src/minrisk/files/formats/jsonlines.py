"""JSON Lines: an object on each line, whose keys are the columns."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from minrisk.columns.batch import Backing, Batch
from minrisk.columns.cells import Positions
from minrisk.columns.notation import settle
from minrisk.errors import MinriskError
from minrisk.files import limits
from minrisk.files.formats.reader import POLARS_FAILURES, Reader, Style
from minrisk.files.formats.text import Text
from minrisk.files.options import Options

_STRING = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?')
_CELLS_A_BATCH = 1 << 23  # where rows leave most keys out, the table dwarfs the file


class Span(NamedTuple):
    """Whole lines of a file."""

    start: int
    length: int
    first_row: int
    done: float


class JsonLines(Reader):
    """A JSON Lines file. Opening it reads it through, since any line may bring a new key."""

    def __init__(self, text: Text, options: Options) -> None:
        self.file, self._text = text.file, text
        self.style = Style("jsonl")
        self._spans: list[Span] = []
        keys: dict[str, None] = {}
        for span, block in self._blocks():
            self._spans.append(span)
            keys |= dict.fromkeys(self._keys(*self._lines(block, span.first_row)))
            limits.check_width(self.file.name, len(keys))
        if not keys:
            raise MinriskError(f"{self.file.name} is empty.")
        self.places = {key: key for key in keys}
        lines, rows = self._lines(text.head.removeprefix(text.bom.encode()), 1)
        head = self._read(lines.head(_CELLS_A_BATCH // len(keys)), rows, list(keys))
        self.notations = settle(head, options.notation, usual_mark=".")
        for key, clues in self.notations.items():
            # A JSON number always has a point, whatever the text beside it has.
            if not head[key].alias("").str.contains(",", literal=True).any():
                self.notations[key] = clues.with_mark(".")

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_spans": []}

    def _blocks(self) -> Iterator[tuple[Span, bytes]]:
        start, row = len(self._text.bom.encode()), 1
        for block, done in self._text.blocks(start):
            yield Span(start, len(block), row, done), block
            start, row = start + len(block), row + block.count(b"\n")

    def pieces(self) -> Sequence[Span | None]:
        return self._spans if self._text.seekable else [None]

    def batches(self, columns: Sequence[str], piece: Span | None) -> Iterator[Batch]:
        blocks = [(piece, self._text.lines_at(piece.start, piece.length))] if piece else None
        step = _CELLS_A_BATCH // len(self.places)
        for span, block in blocks or self._blocks():
            lines, rows = self._lines(block, span.first_row)
            for i in range(0, len(rows), step):
                yield self._batch(columns, lines[i : i + step], rows[i : i + step], span.done)

    def _batch(
        self, columns: Sequence[str], lines: pl.Series, rows: Positions, done: float
    ) -> Batch:
        def full_rows(chosen: Positions) -> pl.DataFrame:
            return self._read(lines[chosen], rows[chosen], list(self.places))

        whole = list(columns) == list(self.places)
        return Batch(
            self._read(lines, rows, columns),
            file=self.file.name,
            rows=rows,
            notations=self.notations,
            backing=Backing(json_lines=lines) if whole else Backing(full_rows),
            done=done,
        )

    def _lines(self, block: bytes, first_row: int) -> tuple[pl.Series, Positions]:
        """The lines that are not blank, and their numbers."""
        try:
            lines = pl.Series([block.decode()]).str.split("\n")[0].str.strip_chars()
        except UnicodeDecodeError as error:
            row = first_row + block.count(b"\n", 0, error.start)
            raise self._text.undecodable(f"{self.file.name}, row {row}") from None
        filled = np.flatnonzero((lines != "").to_numpy())
        return lines[filled], filled + first_row

    def _keys(self, lines: pl.Series, rows: Positions) -> list[str]:
        openings = lines.str.count_matches(r"[\[{]")
        for i in (openings > limits.JSON_DEPTH).arg_true():
            if _depth(lines[i]) > limits.JSON_DEPTH:
                raise MinriskError(
                    f"{self.file.name}, row {rows[i]}: values are nested more than "
                    f"{limits.JSON_DEPTH} deep, the limit."
                )
        if lines.str.starts_with("{").all():
            with suppress(*POLARS_FAILURES):
                found = pl.scan_ndjson(_joined(lines), infer_schema_length=None)
                return found.collect_schema().names()
        return list({key: None for row in self._objects(lines, rows) for key in row})

    def _read(self, lines: pl.Series, rows: Positions, columns: Sequence[str]) -> pl.DataFrame:
        schema = dict.fromkeys((self.places[name] for name in columns), pl.String)
        try:
            frame = pl.read_ndjson(_joined(lines), schema=schema)
        except POLARS_FAILURES:
            cells = [
                [_as_text(row.get(key)) for key in schema] for row in self._objects(lines, rows)
            ]
            frame = pl.DataFrame(cells, schema, orient="row")
        frame.columns = list(columns)
        return frame

    def _objects(self, lines: pl.Series, rows: Positions) -> Iterator[dict[str, Any]]:
        """The slow way, which names the line at fault and takes the NaN that Python writes."""
        for line, row in zip(lines, rows, strict=False):
            try:
                found = json.loads(line)
                json.dumps(found, ensure_ascii=False).encode()  # half a surrogate pair is not text
            except ValueError:
                found = None
            if not isinstance(found, dict):
                raise MinriskError(
                    f"{self.file.name}, row {row} is not a JSON object. "
                    "JSON Lines has one whole object on each line."
                )
            yield found


def _joined(lines: pl.Series) -> bytes:
    text: str = lines.str.join("\n").item()
    return b"\n" + text.encode()


def _depth(line: str) -> int:
    brackets = re.findall(r"[][{}]", _STRING.sub("", line))
    return max(accumulate(1 if bracket in "[{" else -1 for bracket in brackets), default=0)


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)
