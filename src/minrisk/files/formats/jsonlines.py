"""JSON Lines: an object on each line, whose keys are the columns."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from minrisk.arrays import Positions
from minrisk.columns.batch import Backing, Batch
from minrisk.columns.notation import settle
from minrisk.errors import MinriskError
from minrisk.files import limits
from minrisk.files.formats.reader import POLARS_FAILURES, Reader, Span, Style
from minrisk.files.formats.text import Text
from minrisk.files.options import Options

_STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'
_KEY_OR_BRACKET = rf"{_STRING}(?:\s*:)?|[\]\[{{}}]"  # other strings too, so as to pass over them
_NOT_FINITE = r"NaN|-?Infinity|-?[0-9.]+[eE]\+?[0-9]{3,}"  # Python writes these; Polars takes none
_CELLS_A_BATCH = 1 << 23  # where rows leave most keys out, the table dwarfs the file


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
        lines, rows = self._lines(text.head[text.start :], 1)
        if not keys:
            self._parse(lines, rows, [""])  # a line that is no object is the likelier cause
            raise MinriskError(f"{self.file.name} is empty.")
        self.places = {key: key for key in keys}
        head = self._read(lines.head(_CELLS_A_BATCH // len(keys)), rows, list(keys))
        self.notations = settle(head, options.notation, usual_mark=".")
        for key, clues in self.notations.items():
            # A JSON number always has a point, whatever the text beside it has.
            if not head[key].alias("").str.contains(",", literal=True).any():
                self.notations[key] = clues.with_mark(".")

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_spans": []}

    def _blocks(self) -> Iterator[tuple[Span, bytes]]:
        start, row = self._text.start, 1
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
        backing = Backing(json_lines=lines) if whole else Backing(full_rows)
        return self._wrap(self._read(lines, rows, columns), rows, backing, done)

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
        """The objects' own keys, in order. Polars' inference fails where a key's types differ."""
        token, depth = pl.col("token"), pl.col("depth")
        step = token.is_in(["{", "["]).cast(pl.Int32) - token.is_in(["}", "]"]).cast(pl.Int32)
        tokens = (
            pl.DataFrame({"row": rows, "token": lines.str.extract_all(_KEY_OR_BRACKET)})
            .explode("token")
            .with_columns(depth=step.cum_sum().over("row"))
        )
        for row in tokens.filter(depth > limits.JSON_DEPTH)["row"].head(1):
            raise MinriskError(
                f"{self.file.name}, row {row}: values are nested more than "
                f"{limits.JSON_DEPTH} deep, the limit."
            )
        keys = tokens.filter(depth == 1, token.str.ends_with(":"))["token"]
        keys = keys.unique(maintain_order=True).str.strip_suffix(":")
        return keys.str.json_decode(pl.String).to_list()

    def _read(self, lines: pl.Series, rows: Positions, columns: Sequence[str]) -> pl.DataFrame:
        if lines.str.contains(rf"[:,\[]\s*(?:{_NOT_FINITE})").any():
            # Each match runs on from the last, and the one that ends a line adds a `""` to it.
            up_to_next = rf'((?:{_STRING}|[^"])*?)(?:({_NOT_FINITE})|$)'
            lines = lines.str.replace_all(up_to_next, '$1"$2"').str.strip_suffix('""')
        frame = self._parse(lines, rows, [self.places[name] for name in columns])
        frame.columns = list(columns)
        return frame

    def _parse(self, lines: pl.Series, rows: Positions, keys: Sequence[str]) -> pl.DataFrame:
        """The keys' values as text. Polars names no line at fault, so that is found by halves."""
        text = "\n" + lines.str.join("\n").item()
        try:
            return pl.read_ndjson(text.encode(), schema=dict.fromkeys(keys, pl.String))
        except POLARS_FAILURES:
            if not (half := len(lines) // 2):
                raise MinriskError(
                    f"{self.file.name}, row {rows[0]} is not a JSON object. "
                    "JSON Lines has one whole object on each line."
                ) from None
        parts = slice(half), slice(half, None)
        return pl.concat(self._parse(lines[part], rows[part], keys) for part in parts)
