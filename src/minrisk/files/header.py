"""The names of a table's columns, from one row of header, from several, or from none."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import count, pairwise, zip_longest
from typing import NamedTuple

from minrisk.columns.cells import NO_VALUE
from minrisk.columns.names import loose
from minrisk.columns.numerals import readings
from minrisk.errors import MinriskError, listed, quoted, warn
from minrisk.files.layout import FIGURE, Cells, filled, find_header, is_remark, names_columns
from minrisk.files.limits import check_width
from minrisk.files.options import Options

_FURTHER_ROWS = 2  # of a header: survey tools write the question, and then an internal name
_NO_UNIT = re.compile(r"|-|\(.*\)|\[.*\]")


class Header(NamedTuple):
    """Its names, and which of the first filled rows it takes. The table starts at `rows.stop`."""

    names: list[str]
    rows: range


def read_header(rows: Sequence[Cells], options: Options, in_sheet: bool = False) -> Header:
    """The header among a file's first filled rows."""
    if not options.header:
        width = max(len(row) for row in rows)
        titles = (is_remark(row) or (width > 2 and filled(row) == 1) for row in rows)
        start = next((i for i, title in enumerate(titles) if not title), 0)
        width = Counter(map(len, rows[start:])).most_common(1)[0][0]
        # A sheet's empty margin is no column.
        starts = (next(i for i, cell in enumerate(row) if cell) for row in rows)
        margin = min(starts) if in_sheet else 0
        names = [""] * margin + [str(i + 1) for i in range(width - margin)]
        return Header(names, range(start, start))
    found = find_header(rows, options.expect)
    if options.matrix:
        return Header(list(rows[found]), range(found, found + 1))
    header = _starting_at(rows, found)
    if (
        found
        and 2 * filled(rows[found - 1]) > filled(rows[found])
        and not is_remark(rows[found - 1])
    ):
        # The row above is a title, unless this one cannot name the columns without it.
        above, wanted = _starting_at(rows, found - 1), set(map(loose, options.expect))
        hits = [len(wanted & set(map(loose, each.names))) for each in (above, header)]
        distinct = [len(set(each.names) - {""}) for each in (above, header)]
        if found in above.rows and (hits[0], distinct[0]) > (hits[1], distinct[1]):
            return above
    return header


def _starting_at(rows: Sequence[Cells], first: int) -> Header:
    names, end = list(rows[first]), first + 1
    while end <= first + _FURTHER_ROWS and end < len(rows) and _continues(names, rows[end:]):
        names, end = _join_names(names, rows[end]), end + 1
    return Header(names, range(first, end))


def _continues(names: Cells, rows: Sequence[Cells]) -> bool:
    """Whether the first of the rows is more of the header, such as units, rather than data."""
    row, *body = rows
    if len(body) < 2 or len(names) < 2 or any(row[len(names) :]) or not names_columns(rows, 0):
        return False
    cells = [*row, *[""] * len(names)][: len(names)]
    columns = list(zip_longest(*body, fillvalue=""))
    over_figures = [
        cell for cell, below in zip(cells, columns, strict=False) if _are_figures(below)
    ]
    # Such as `kg`, unlike `n/a`, `5 kg` or `USD 5`.
    words = sum(
        not (re.match(rf"{NO_VALUE}|\W*\d", cell) or readings(cell)) for cell in over_figures
    )
    spanned = any(cell and not name for name, cell in zip(names[1:], cells[1:], strict=True))
    spanned = spanned or len(set(names)) < len(names)
    # Its cells are new to their columns, which counts where those have a few levels over and over.
    novel = [cell for cell, below in zip(cells, columns, strict=False) if _are_levels(below)]
    if spanned:
        return bool(over_figures or novel)
    if not over_figures:  # as in `Response, Response`
        return len(set(novel)) < len(novel) and all(novel)
    return words > 1 or (words == 1 and (any(novel) or any(map(_NO_UNIT.fullmatch, cells))))


def _are_levels(cells: Cells) -> bool:
    return 2 <= len(set(cells)) <= (len(cells) + 1) / 2 and not _are_figures(cells)


def _are_figures(cells: Cells) -> bool:
    return 2 * sum(bool(FIGURE.fullmatch(cell)) for cell in cells) > filled(cells)


def _join_names(upper: Cells, lower: Cells) -> list[str]:
    """The upper name, with the lower one after it where the upper stands over several columns."""
    lower = [*lower, *[""] * len(upper)][: len(upper)]
    spread: list[str] = []
    for name, below in zip(upper, lower, strict=True):
        spread.append(name or (spread[-1] if spread and below else ""))
    uses = Counter(spread)
    return [
        name if name and uses[name] == 1 else " ".join(filter(None, (name, below)))
        for name, below in zip(spread, lower, strict=True)
    ]


def has_row_names(rows: Sequence[Cells]) -> bool:
    """Whether each row starts with a name of its own that the header leaves out, as in R."""
    header, *body = rows
    return (
        len(header) > 1
        and {len(row) for row in body} == {len(header) + 1}
        and len({row[0] for row in body}) == len(body)
        and any(row[-1] for row in body)
        and not (is_remark(header) or names_columns(body, 0))
    )


def may_be_split(rows: Sequence[Cells]) -> bool:
    """Whether each row may hold a number that its own comma has cut in two, as in `2,5`."""
    lines = [",".join(row) for row in rows]
    cut = r"[0-9],[0-9]{3}\b" if re.search(r"[0-9]\.[0-9]", "\n".join(lines)) else r"[0-9],[0-9]"
    return all(re.search(cut, line) for line in lines)


def check_header(
    file: str, rows: Sequence[Cells], numbers: Sequence[int], header: Header, options: Options
) -> None:
    """Say where a header has further rows, or seems to be data. `numbers` numbers the rows."""
    for i in header.rows[1:]:
        shown = listed(filter(None, rows[i]))
        warn(f"{file}, row {numbers[i]}: took {shown} for a further row of the header.")
    if len(header.rows) != 1 or options.matrix:
        return
    names, body = header.names, [row for row in rows[header.rows.stop :] if row != header.names]
    columns = [
        pair for pair in zip(names, zip_longest(*body, fillvalue=""), strict=False) if any(pair[1])
    ]
    figures, words = [], []
    for name, below in columns:
        if not _are_figures(below):
            words.append(name)
        elif FIGURE.fullmatch(name):
            figures.append(name)
        elif not re.match(NO_VALUE, name):
            return  # a word above figures is a name
    recurring = [name for name, below in columns if name and name in below]
    repeated = len(set(words) & set(recurring))
    if figures:
        if not repeated and _may_be_names(figures):
            return
    elif repeated < max(2, len(set(words)) / 2):  # one name may be a value too, as `spam` is
        return
    sure = bool(repeated) or not words
    wanted = set(map(loose, options.expect))
    problem = (
        f"{file} seems to have no header: row {numbers[header.rows.start]} looks like data "
        f"({listed(filter(None, names))}). Give --no-header, which names the columns 1, 2, ..."
    )
    if wanted - set(map(loose, names)) or (sure and wanted & set(map(loose, recurring))):
        raise MinriskError(problem)
    if sure:
        warn(problem)


def _may_be_names(figures: Cells) -> bool:
    """Positions in any order, or steadily rising figures, such as years or wavelengths."""
    if set(figures) in ({str(i + first) for i in range(len(figures))} for first in (0, 1)):
        return True
    if not all(values := [readings(figure) for figure in figures]):
        return len(figures) > 2 and list(figures) == sorted(set(figures))  # such as months
    steps = [b[0] - a[0] for a, b in pairwise(values)]
    return len(steps) > 1 and 0 < max(steps) <= 2 * min(steps)


def name_columns(
    file: str, header: Cells, used: Sequence[bool], options: Options
) -> dict[str, int]:
    """The position of each column that has a name or is `used`.

    A nameless first column, such as pandas' index, is called "". Others go by their position.
    """
    check_width(file, len(header))
    places = [i for i, name in enumerate(header) if name or used[i]]
    names = [header[i] or ("" if i == places[0] else f"column {i + 1}") for i in places]
    uses, taken = Counter(names), set(map(loose, names))
    suffixes = {name: count(2) for name in uses}
    found: dict[str, int] = {}
    for name, place in zip(names, places, strict=True):
        if name in found:
            problem = f"{file} has {uses[name]} columns named {quoted(name)}"
            if options.matrix:
                raise MinriskError(f"{problem}. Give each column a name of its own.")
            name = next(new for n in suffixes[name] if loose(new := f"{name}_{n}") not in taken)
            taken.add(loose(name))
            warn(f"{problem}, so column {place + 1} is called {quoted(name)}.")
        found[name] = place
    return found
