"""A file of reason codes: a row for each of a model's columns, with the words that stand for it."""

import os
import re
from collections.abc import Sequence

from minrisk.columns.names import loose
from minrisk.errors import MinriskError, Notice, listed, quoted, warn
from minrisk.files import limits
from minrisk.files.bins import BASE
from minrisk.files.table import open_table

# By column, then by a bin's name. The wording under None is for the column's other bins.
Wordings = dict[str, dict[str | None, str]]

_FIGURES = re.compile("from|below|rows|rate_.*|points(_.*)?", re.I)  # of a table of points


def read_reason_codes(path: str | os.PathLike[str], columns: Sequence[str]) -> Wordings:
    """Each name's wording. Where a row has several cells beside the name, they are joined.

    The names are found by the `columns` that they match, so the header may say anything. Only
    the heading `bin` has a meaning, and beside it a table of points may keep its figures.
    """
    table, known = open_table([path]), set(map(loose, columns))
    rows: list[tuple[str | None, ...]] = []
    for batch in table.batches():
        rows += zip(*(batch.texts(name).to_list() for name in table.columns), strict=True)
        if len(rows) > limits.COLUMNS:
            raise MinriskError(f"{table.name} has more rows than a model can have columns.")
    matches = [sum(loose(row[j] or "") in known for row in rows) for j in range(len(table.columns))]
    if not any(matches) and not known.intersection(map(loose, table.columns[:1])):
        raise MinriskError(
            f"{table.name} names none of the model's columns, such as {listed(columns[:3])}. "
            "Give a row for each, with its name and its wording."
        )
    at = matches.index(max(matches))
    if loose(table.columns[at]) in known - {loose(row[at] or "") for row in rows}:
        rows.insert(0, tuple(table.columns))  # there was no header
    others = {j: heading for j, heading in enumerate(table.columns) if j != at}
    bin_at = next((j for j, heading in others.items() if loose(heading) == "bin"), None)
    words = [
        j for j, h in others.items() if bin_at is None or not (j == bin_at or _FIGURES.fullmatch(h))
    ]
    codes: Wordings = {}
    spelled = {loose(column): column for column in columns}
    for row in rows:
        name, wording = row[at], ": ".join(filter(None, (row[j] for j in words)))
        held = None if bin_at is None else row[bin_at]
        if name == BASE or (held and not wording):
            continue
        if name is None or not wording:
            raise MinriskError(
                f"{table.name} has {quoted(name or wording)} alone in a row. "
                "Give each row a column's name and its wording."
            )
        if name not in columns:  # rows for one column may spell it in several ways
            name = spelled.get(loose(name), name)
        if codes.setdefault(name, {}).setdefault(held, wording) != wording:
            raise MinriskError(f"{table.name} has two wordings for {quoted(name)}. Keep one.")
    if len(words) > 1 and codes:  # a column of notes must not reach a customer unseen
        example = quoted(max((text for own in codes.values() for text in own.values()), key=len))
        warn(f"Each reason joins all the cells of its row in {table.name}, as {example}.", Notice)
    return codes
