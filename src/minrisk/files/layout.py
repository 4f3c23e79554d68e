"""Where the table is among the rows of a sheet or a text file: below a title, above a total."""

import re
from collections.abc import Sequence

from minrisk.columns.names import loose
from minrisk.errors import quoted, warn

Cells = Sequence[str]

HEADER_ROWS = 60  # filled rows among which the header is sought: more than any preamble has
FOOTER_ROWS = 8  # filled rows at the end that may be totals or notes: a few of each

FIGURE = re.compile(r"\W{0,3}\d[\d\W]*+(?:[eE][-+]?\d+)?")
_TOTAL = re.compile(
    r"(?:grand |sub-?)?(?:totals?|sum|summe|gesamt|totaal|totale)\s*:?", re.IGNORECASE
)
_NOTE = re.compile(
    r"(?:sources?|notes?)\s*:|(?:generated|exported|printed|downloaded)(?::| on| at| by| from| \d)"
    r"|end of (?:report|file|data)|©|# |```|\(?\d[\d,]* (?:rows?|records?)\b",
    re.IGNORECASE,
)


def find_header(rows: Sequence[Cells], expect: Sequence[str]) -> int:
    """The position of the header among the first filled rows."""
    counts = [filled(row) for row in rows]
    # The second widest, since one ragged row must not make the header look like a title.
    usual = sorted(counts)[-2 if len(counts) > 2 else -1]
    # A header may leave its corner blank, over an index or the labels of a matrix.
    counts = [n + (not row[0] and bool(rows[-1][0])) for n, row in zip(counts, rows, strict=True)]
    wide = [i for i, count in enumerate(counts) if 2 * count > usual]
    first, *later = _with_most_expected(rows, wide, expect) or wide
    if counts[first] >= max(usual, 2) and not is_remark(rows[first]):
        return first
    # What remains is a note if a fuller row of names follows, and else a header with blanks.
    for i in later:
        if counts[i] >= max(usual, 2) and not is_remark(rows[i]):
            return i if names_columns(rows, i) else first
    return first


def _with_most_expected(rows: Sequence[Cells], wide: list[int], expect: Sequence[str]) -> list[int]:
    """The rows with the most expected names, leaving out data that happens to hold one."""
    wanted = {loose(name) for name in expect}
    hits = {
        i: len(wanted.intersection(map(loose, filter(None, row))))
        for i, row in enumerate(rows if wanted else ())
        if (i in wide or filled(row) > 1) and (i <= wide[0] or names_columns(rows, i))
    }
    return [i for i, count in hits.items() if count and count == max(hits.values())]


def filled(row: Cells) -> int:
    return sum(map(bool, row))


def is_remark(row: Cells) -> bool:
    """`Exported:,2024-03-01`, or a comment with a separator in it."""
    cells = [cell for cell in row if cell]
    keyed = len(cells) == 2 and cells[0].endswith(":") and not cells[1].endswith(":")
    return keyed or cells[0].startswith("#")


def names_columns(rows: Sequence[Cells], position: int) -> bool:
    """Whether a row has no figures, and no cell that another row has in the same column."""
    row = rows[position]
    return not any(map(FIGURE.fullmatch, row)) and not any(
        cell and cell == beside
        for other in rows
        if other != row and 2 * filled(other) > filled(row)
        for cell, beside in zip(row, other, strict=False)
    )


def is_one_column(rows: Sequence[Cells], header: int, expect: Sequence[str]) -> bool:
    """Whether the file has a single column, in whose cells a separator is only text."""
    if len(rows[header]) == 1:
        return True
    wanted = {loose(name) for name in expect}
    if len(rows[0]) > 1 or not wanted.isdisjoint(map(loose, rows[header])):
        return False
    # What was taken for a title may be the column's name, and for a header, `1,5` or `hi; you`.
    mostly_single = 2 * sum(len(row) == 1 for row in rows[header:]) >= len(rows) - header
    fraction = len(rows[header]) == 2 and all(map(str.isdigit, rows[header]))
    return mostly_single or fraction or loose(rows[0][0]) in wanted


def footer_length(rows: Sequence[Cells], numbers: Sequence[int], file: str, width: int) -> int:
    """How many of the last filled rows are totals or notes. Leaving them out earns a warning."""
    start = len(rows)
    while width > 1 and start > 0:
        set_apart = start > 1 and numbers[start - 1] > numbers[start - 2] + 1
        if not (_is_note(rows[start - 1], set_apart, width) or _is_total(rows[:start])):
            break
        start -= 1
    for row, number in zip(rows[start:], numbers[start:], strict=True):
        text = quoted(next(filter(None, row), ""))
        warn(f"{file}, row {number}: left out {text}, as a total or a note below the table.")
    return len(rows) - start


def _is_note(row: Cells, set_apart: bool, width: int) -> bool:
    cells = [cell for cell in row if cell]
    if len(cells) != 1:
        return False
    if set_apart and not any(row[:width]):  # a stray cell, both below and beside the table
        return True
    alone = width > 2 and " " in cells[0] and (set_apart or len(row) == 1)
    return alone or _NOTE.match(cells[0]) is not None


def _is_total(rows: Sequence[Cells]) -> bool:
    """Whether the last row is the word Total and figures, and that word is not also data above."""
    label, *rest = [cell for cell in rows[-1] if cell] or [""]
    if not (_TOTAL.fullmatch(label) and all(map(FIGURE.fullmatch, rest))):
        return False
    return not any(label in row for row in rows[:-1])
