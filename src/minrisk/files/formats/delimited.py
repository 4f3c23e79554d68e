"""CSV and its relatives, handed to Polars a block at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from minrisk.arrays import Positions
from minrisk.columns.batch import Backing, Batch
from minrisk.columns.notation import settle
from minrisk.compiled import stream_in_threads
from minrisk.errors import MinriskError, counted, quoted, warn
from minrisk.files import layout, limits
from minrisk.files.formats.dialect import ANNOUNCEMENT, NO_SEPARATOR, Dialect, sniff
from minrisk.files.formats.reader import Reader, Span, Style, reading
from minrisk.files.formats.records import Records
from minrisk.files.formats.text import Text
from minrisk.files.header import (
    Header,
    check_header,
    has_row_names,
    may_be_split,
    name_columns,
    read_header,
)
from minrisk.files.options import Options

_MAGIC = (b"x", b"(", b"\x1f", b"\xef")  # Polars may take these for compression, or a BOM
_MOST_CELLS_PADDED = 1 << 25  # in a batch: short rows under a wide header could fill the memory


class Delimited(Reader):
    """A file of separated values, with its layout settled from its head."""

    def __init__(self, text: Text, options: Options) -> None:
        self.file, self._text = text.file, text
        self._spans: list[Span] | None = None  # known after one pass
        self._warned: set[str] = set()
        self._dialect = sniff(text, options)
        announced = ANNOUNCEMENT.match(text.head, text.start)
        header = self._find_header(announced.end() if announced else text.start, options)
        self._width = len(header)
        records = Records(text.head[self._start :] or b"\n", self._dialect)
        first = records.filled()[: limits.HEAD_BYTES // self._width]
        head = self._parse(records.stretches(first), range(self._width))
        used = [
            bool(name) or _has_text(cells).any() for name, cells in zip(header, head, strict=True)
        ]
        self.places = name_columns(self.file.name, header, used, options)
        self._unused = sorted(set(range(self._width)) - set(self.places.values()))
        separator = self._dialect.separator
        # Beside commas a point is the decimal mark; beside anything else, either may be.
        usual = "." if separator in (",", NO_SEPARATOR) else None
        self.notations = settle(
            self._select_columns(head, list(self.places)), options.notation, usual
        )
        marks = Counter(clues.likely.decimal for clues in self.notations.values())
        self.style = Style(
            format="tsv" if separator == "\t" and ".csv" not in self.file.name.lower() else "csv",
            separator="," if separator == NO_SEPARATOR else separator,
            quotes=self._dialect.quotes,
            decimal="," if marks[","] > marks["."] else ".",
            encoding=text.encoding,
            newline=text.newline,
            preamble=text.bom + (f"sep={separator}{text.newline}" if announced else ""),
            from_csv=True,
        )

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_spans": None}

    def _find_header(self, start: int, options: Options) -> list[str]:
        head = self._text.head
        numbered = enumerate(self._dialect.rows(head, start), 1)
        rows = list(islice((row for row in numbered if any(row[1].cells)), layout.HEADER_ROWS))
        if not rows:
            raise MinriskError(f"{self.file.name} is empty.")
        numbers, cells = [number for number, _ in rows], [row.cells for _, row in rows]
        if any(len(row) > limits.COLUMNS for row in cells[:1]):
            raise MinriskError(f"{self.file.name} has over {limits.COLUMNS:,} columns, the limit.")
        # Without R's quotes, one cell too many may also come from a comma inside a cell.
        sure = self._dialect.separator != "," or head.startswith(b'"', start)
        if options.header and has_row_names(cells) and (sure or not may_be_split(cells[1:])):
            header = Header(["", *cells[0]], range(1))
            if not sure:
                warn(
                    f"{self.file.name} has one cell more in each row than in its header, so the "
                    "first was taken for the row's name, as R writes it."
                )
        else:
            header = read_header(cells, options)
            split = options.header and self._dialect.separator != NO_SEPARATOR
            if (
                split
                and not options.separator
                and layout.is_one_column(cells, header.rows.start, options.expect)
            ):
                self._dialect = Dialect(NO_SEPARATOR)
                return self._find_header(start, options)
            check_header(self.file.name, cells, numbers, header, options)
        ends = [start, *(row.end for _, row in rows)]
        self._start, self._first_row = ends[header.rows.stop], [0, *numbers][header.rows.stop] + 1
        lines = (head[ends[i] : ends[i + 1]] for i in header.rows)
        self._header_lines = [line[line.rfind(b"\n", 0, -1) + 1 :] for line in lines]
        return header.names

    def pieces(self) -> Sequence[Span | None]:
        if not self._text.seekable:
            return [None]
        if self._spans is None:
            for _ in self._blocks():
                pass
        return self._spans or []

    def batches(self, columns: Sequence[str], piece: Span | None) -> Iterator[Batch]:
        spans = [piece] if piece else self._spans
        # Reading every column already keeps all cores busy, and batches in waiting would be large.
        each: Any = map if len(columns) == len(self.places) else stream_in_threads
        if spans is None:
            yield from each(lambda block: self._batch(columns, *block), self._blocks())
        else:
            yield from each(partial(self._reread, columns), spans)

    def _blocks(self) -> Iterator[tuple[Span, Records, Positions]]:
        """Cut the file between records, and find the table's rows among them."""
        spans, rest, start, row = [], b"", self._start, self._first_row
        for block, done in self._text.blocks(start):
            lines = rest + block
            records = Records(lines, self._dialect)
            span, count = Span(start, records.length(), row, done), len(records)
            unfinished = len(lines) - span.length
            if records.bad_quote or unfinished > (0 if done == 1 else limits.ROW_BYTES):
                raise MinriskError(
                    f"{self._where(row + count)}: a quote is opened and never closed. "
                    "Close it, or double it inside a quoted cell."
                )
            if count:
                kept = self._table_rows(records, span)
                tidy = len(kept) == count and records.data is lines
                spans.append(span._replace(tidy_rows=count if tidy else 0))
                yield span, records, kept
            rest, start, row = lines[span.length :], start + span.length, row + count
        if self._text.seekable:
            self._spans = spans

    def _reread(self, columns: Sequence[str], span: Span) -> Batch:
        lines = self._text.lines_at(span.start, span.length)
        if span.tidy_rows and len(columns) == len(self.places):
            rows = span.first_row + np.arange(span.tidy_rows)
            return self._wrap(self._read([lines], columns, rows), rows, None, span.done)
        records = Records(lines, self._dialect)
        kept = np.arange(span.tidy_rows) if span.tidy_rows else self._table_rows(records, span)
        return self._batch(columns, span, records, kept)

    def _batch(
        self, columns: Sequence[str], span: Span, records: Records, kept: Positions
    ) -> Batch:
        rows = span.first_row + kept

        def full_rows(chosen: Positions) -> pl.DataFrame:
            return self._read(records.stretches(kept[chosen]), list(self.places), rows[chosen])

        frame = self._read(records.stretches(kept), columns, rows)
        whole = len(columns) == len(self.places)
        return self._wrap(frame, rows, None if whole else Backing(full_rows), span.done)

    def _table_rows(self, records: Records, span: Span) -> Positions:
        """Which records are rows of the table, rather than gaps or notes."""
        kept = records.filled()
        repeats = np.concatenate([kept[:0], *map(records.equal_to, self._header_lines)])
        if len(repeats) and self._width > 1:
            kept = kept[~np.isin(kept, repeats)]
            self._warn_once(
                "repeat", span.first_row + repeats[0], "left out a repeat of the header"
            )
        if span.done == 1:
            tail = kept[-layout.FOOTER_ROWS :]
            tail = tail[records.starts[tail] >= records.ends[-1] - limits.TAIL_BYTES]
            rows, numbers = [records.cells(i) for i in tail], (span.first_row + tail).tolist()
            footer = layout.footer_length(rows, numbers, self.file.name, self._width)
            kept = kept[: len(kept) - footer]
        self._check_widths(records, kept, span.first_row)
        return kept

    def _check_widths(self, records: Records, kept: Positions, first_row: int) -> None:
        widths = records.widths[kept]
        for record in kept[widths > self._width]:
            extra = [cell for cell in records.cells(record)[self._width :] if cell]
            if extra or records.widths[record] > limits.COLUMNS:
                raise MinriskError(
                    f"{self._where(first_row + record)} has {records.widths[record]:,} cells, but "
                    f"the header has {self._width:,}. Put quotes around any cell that holds "
                    f"{quoted(self._dialect.separator)}, or give every column a name."
                )
        needed = max(self.places.values()) + 1
        for record in kept[widths < needed][:1]:
            cells = counted(records.widths[record], "cell")
            problem = f"{cells} where the header has {needed:,}; the last are taken as missing"
            if len(kept) * needed - widths.sum() > _MOST_CELLS_PADDED:
                raise MinriskError(
                    f"{self._where(first_row + record)} has {cells}, but the header has {needed:,}."
                )
            self._warn_once("short", first_row + record, problem)

    def _warn_once(self, kind: str, row: int, problem: str) -> None:
        if kind not in self._warned:
            self._warned.add(kind)
            warn(f"{self._where(row)}: {problem}, here and in any later row like it.")

    def _where(self, row: int) -> str:
        return f"{self.file.name}, row {row}"

    def _read(
        self, stretches: Sequence[bytes | memoryview], columns: Sequence[str], rows: Positions
    ) -> pl.DataFrame:
        places = [self.places[name] for name in columns]
        frame = self._parse(stretches, sorted([*places, *self._unused]))
        for place in self._unused:
            for stray in _has_text(frame[str(place)]).arg_true().head(1):
                raise MinriskError(
                    f"{self._where(rows[stray])} has a value in column {place + 1}, "
                    "which has no name. Name the column in the header."
                )
        return self._select_columns(frame, columns)

    def _select_columns(self, frame: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
        named = frame[:, [frame.get_column_index(str(self.places[name])) for name in columns]]
        named.columns = list(columns)
        return named

    def _parse(
        self, stretches: Sequence[bytes | memoryview], places: Sequence[int]
    ) -> pl.DataFrame:
        return parse_cells(self._text, self._dialect, self._width, stretches, places)


def parse_cells(
    text: Text,
    dialect: Dialect,
    width: int,
    stretches: Sequence[bytes | memoryview],
    places: Sequence[int],
) -> pl.DataFrame:
    """The cells at `places` of strictly quoted records, as text, in columns named by place."""
    names = [str(place) for place in range(width)]
    data = stretches[0] if len(stretches) == 1 else None
    # Polars judges a block by its start. A header of our own, at the cost of a copy, is safe.
    headed = not (isinstance(data, bytes) and _starts_plainly(data, dialect, width))
    header = f"{dialect.separator.join(names)}\n".encode()
    block = b"".join([header, *stretches] if headed else stretches)
    with reading(text.file, "CSV"):
        try:
            return pl.read_csv(
                block,
                has_header=headed,
                columns=list(places) if len(places) < len(names) else None,
                schema=dict.fromkeys(names, pl.String),
                separator=dialect.separator,
                quote_char='"' if dialect.quotes else None,
                truncate_ragged_lines=True,
                extra_columns="ignore",
            )
        except pl.exceptions.ComputeError as error:
            if "utf-8" in str(error).lower():
                raise text.undecodable(text.file.name) from None
            raise


def _starts_plainly(lines: bytes, dialect: Dialect, width: int) -> bool:
    first = lines[: lines.find(b"\n")]
    full = first.count(dialect.separator.encode()) + 1 == width
    return full and b'"' not in first and not first.startswith(_MAGIC)


def _has_text(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().ne("")
