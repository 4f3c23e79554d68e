"""A file of reason codes: a row for each of a model's columns, with the words that stand for it."""

import os
from collections.abc import Sequence

from minrisk.columns.names import loose
from minrisk.errors import MinriskError, Notice, listed, quoted, warn
from minrisk.files import limits
from minrisk.files.table import open_table


def read_reason_codes(path: str | os.PathLike[str], columns: Sequence[str]) -> dict[str, str]:
    """Each name's wording. Where a row has several cells beside the name, they are joined.

    The names are found by the `columns` that they match, so the header may say anything.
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
    codes: dict[str, str] = {}
    for row in rows:
        name, wording = row[at], ": ".join(filter(None, row[:at] + row[at + 1 :]))
        if name is None or not wording:
            raise MinriskError(
                f"{table.name} has {quoted(name or wording)} alone in a row. "
                "Give each row a column's name and its wording."
            )
        if codes.setdefault(name, wording) != wording:
            raise MinriskError(f"{table.name} has two wordings for {quoted(name)}. Keep one.")
    if len(table.columns) > 2 and codes:  # a column of notes must not reach a customer unseen
        example = quoted(max(codes.values(), key=len))
        warn(f"Each reason joins all the cells of its row in {table.name}, as {example}.", Notice)
    return codes
