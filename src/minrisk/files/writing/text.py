"""Writing CSV, TSV and JSON Lines in the style of the input."""

import codecs

import polars as pl

from minrisk.columns.batch import Batch
from minrisk.columns.cells import holds_text
from minrisk.errors import MinriskError, printable, quoted
from minrisk.files.writing.writer import Writer, flatten

_FORMULA = r"^\s*[-+=@]"
_HARMLESS = r"^\s*(?:=|[-+@]\w*|[-+][\PLeE]*\pL*)$"  # one word, or figures and at most a unit


class _TextWriter(Writer):
    def _emit(self, text: str) -> None:
        if not self.started:
            self._encoder = codecs.getincrementalencoder(self._style.encoding)()
            text = self._style.preamble + text
        if self._stream.isatty():
            lines = (map(printable, line.split("\t")) for line in text.split("\n"))
            text = "\n".join(map("\t".join, lines))
        try:
            self._stream.write(self._encoder.encode(text))
        except UnicodeEncodeError as error:
            raise MinriskError(
                f"Cannot write {quoted(error.object[error.start])} to {self._name} in the input's "
                f"encoding, {self._style.encoding}. Save the input as UTF-8, or write .xlsx."
            ) from None


class DelimitedWriter(_TextWriter):
    def _write(self, batch: Batch, frame: pl.DataFrame) -> None:
        copied = batch.frame.width if self._style.from_csv else 0
        frame = flatten(frame)
        frame = frame.with_columns(
            _escape_formulas(c) for c in frame[:, copied:] if holds_text(c.dtype)
        )
        frame.columns = [
            *frame.columns[:copied],
            *_escape_formulas(pl.Series(frame.columns[copied:], dtype=pl.String)),
        ]
        # Unquoted tabs stay unquoted, unless a new cell could not be read back that way.
        bare = not self._style.quotes and not any(
            cells.alias("").cast(pl.String).str.contains("[\t\n]").any() for cells in frame
        )
        text = frame.write_csv(
            include_header=not self.started,
            separator=self._style.separator,
            line_terminator=self._style.newline,
            quote_style="never" if bare else "necessary",
            decimal_comma=self._style.decimal == ",",
        )
        if not self.started and frame.columns[:1] == [""] and frame.width > 1:
            text = text.removeprefix('""')
        self._emit(text)


def _escape_formulas(cells: pl.Series) -> pl.Series:
    """The cells, with an apostrophe before any that a spreadsheet would run as a formula."""
    text = cells.alias("").cast(pl.String)
    if not (runs := text.str.contains(_FORMULA)).any():
        return cells
    return ("'" + text).zip_with(runs & ~text.str.contains(_HARMLESS), text).alias(cells.name)


class JsonLinesWriter(_TextWriter):
    def _write(self, batch: Batch, frame: pl.DataFrame) -> None:
        lines = batch.backing.json_lines
        if lines is None:
            binary = [cells for cells in frame if cells.dtype == pl.Binary]
            self._emit(
                frame.with_columns(cells.bin.encode("hex") for cells in binary).write_ndjson()
            )
            return
        # The input's own lines keep every value's type and spelling.
        if frame.width > batch.frame.width:
            added = pl.Series(frame[:, batch.frame.width :].write_ndjson().split("\n")[:-1])
            opened = lines.str.strip_suffix("}").str.strip_chars_end()
            lines = (opened + ",").str.replace(r"^\{,$", "{") + added.str.strip_prefix("{")
        self._emit((lines + "\n").str.join("").item())
