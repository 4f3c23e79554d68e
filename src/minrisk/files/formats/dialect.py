"""The separator and the quoting of a delimited file, judged from its first rows."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from minrisk.files import limits

_SEPARATORS = "\t;|,"  # a tie goes to the earlier, which is less likely to be part of a cell
_ROWS_JUDGED = 60
_INSIDE_QUOTES = rb'[^"]*+(?:""[^"]*+)*+'
ANNOUNCEMENT = re.compile(rb'"?sep=([\t !#-~])"?[,;\t]*\r?\n', re.IGNORECASE)  # Excel's `sep=;`
NO_SEPARATOR = "\x1f"  # for a single column


class Row(NamedTuple):
    cells: list[str]
    end: int  # the offset of the next row


@dataclass(frozen=True)
class Dialect:
    """A cell is quoted if quotes enclose all of it, spaces aside. Any other quote is text."""

    separator: str = ","
    quotes: bool = True

    def _pattern(self, template: bytes) -> re.Pattern[bytes]:
        quoted = rb' *+"(?P<inside>%s)"[ \r]*+(?=[SEP\n])' % _INSIDE_QUOTES
        template = template.replace(b"QUOTED", quoted if self.quotes else rb"(?P<inside>(?!))")
        return re.compile(template.replace(b"SEP", re.escape(self.separator.encode())))

    def rows(self, lines: bytes, start: int = 0) -> Iterator[Row]:
        """Rows of trimmed cells. This is for a few rows only: Polars reads the rest."""
        cell = self._pattern(rb"(?:QUOTED|(?P<bare>[^SEP\n]*+))(?:(?P<last>\n)|SEP)")
        cells: list[str] = []
        for match in cell.finditer(lines, start):
            text = (
                match["bare"] if match["inside"] is None else match["inside"].replace(b'""', b'"')
            )
            cells.append(text.decode(errors="replace").strip().strip("\ufeff\x1a"))
            if len(cells) > limits.COLUMNS:
                yield Row(cells, len(lines))
                return
            if match["last"]:
                yield Row(cells, match.end())
                cells = []

    def _cells_with_quotes(self) -> re.Pattern[bytes]:
        still_open = rb'(?P<open> *+"%s\Z)' % _INSIDE_QUOTES
        stray = rb'(?P<stray>[^SEP\n"]*+"(?:[^SEP\r\n]|\r(?!\n))*+)'
        return self._pattern(rb"(?<![^SEP\n])(?:QUOTED|%s|%s)" % (still_open, stray))

    def requoted(self, lines: bytes) -> tuple[bytes, bool]:
        """The lines with strict quoting, as Polars needs, up to any quote that is left open.

        Also whether that quote is a fault, rather than one that may close in lines to come.
        """
        pieces, done = [], 0
        for match in self._cells_with_quotes().finditer(lines):
            pieces.append(lines[done : match.start()])
            done, stray = match.end(), match["stray"]
            if match["open"]:
                return b"".join([*pieces, b'"\n']), False
            if stray and self.separator != "\t" and _never_closes(stray):
                return b"".join([*pieces, b'"\n']), True
            pieces += b'"', stray.replace(b'"', b'""') if stray else match["inside"], b'"'
        return b"".join([*pieces, lines[done:]]), False

    def has_loose_quotes(self, lines: bytes, whole: bool) -> bool:
        """Whether a cell starts with a quote that does not enclose it."""
        return b'"' in lines and any(
            (match["stray"] or b"").startswith(b'"') or (whole and match["open"])
            for match in self._cells_with_quotes().finditer(lines)
        )


def _never_closes(cell: bytes) -> bool:
    """Whether a cell opens a quote that it does not close, unlike `"Hi" she said`."""
    return cell.lstrip(b" ").startswith(b'"') and cell.count(b'"') % 2 == 1


def sniff(head: bytes, start: int, whole: bool) -> Dialect:
    """The dialect under which most rows have the same number of cells, two or more."""

    def agreement(dialect: Dialect) -> int:
        if dialect.separator.encode() not in head:
            return 0
        rows = (row.cells for row in islice(dialect.rows(head, start), 20 * _ROWS_JUDGED))
        widths = Counter(map(len, islice(filter(any, rows), _ROWS_JUDGED)))
        return max((count for width, count in widths.items() if width > 1), default=0)

    announced = ANNOUNCEMENT.match(head, start)
    separators = announced[1].decode() if announced else _SEPARATORS
    scores = {dialect: agreement(dialect) for dialect in map(Dialect, separators)}
    best = max(scores, key=scores.__getitem__)
    if not scores[best] and not announced:
        return Dialect()
    # Many programs write tabs with no quoting at all, since a cell hardly ever holds a tab.
    if best.separator == "\t" and best.has_loose_quotes(head[start:], whole):
        return Dialect("\t", quotes=False)
    return best
