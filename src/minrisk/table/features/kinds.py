"""Guessing each column's kind from a sample of its cells."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from minrisk.arrays import Floats, Ints
from minrisk.columns.identifiers import all_differ, names_code, names_identifier
from minrisk.columns.notation import Notation
from minrisk.columns.numerals import CURRENCY
from minrisk.errors import MinriskError, hint, quoted, warn
from minrisk.files import Batch, find_column
from minrisk.table.data.blocks import Block, Matrix, name_position, position_name
from minrisk.table.features.roles import Role
from minrisk.table.features.schema import KINDS, PRESENCE, Column, Schema
from minrisk.table.features.transformers import TRANSFORMERS, with_flags
from minrisk.table.features.words import UNSPACED, options_in

_CODE_SHARE = 0.01  # of cells with a leading zero; fewer are slips in a column of numbers
_FEW_LEVELS = 12  # as many as a scale or the months have
_FIXED_SHARE = 0.9  # of cells with the same number of parts, which then are no list
_MOST_PHRASES = 50  # so many different wordy cells are free text, not a list of options
_PLAIN_NUMBER = r"^(?:-?(?:0|[1-9][0-9]*)(?:[.,][0-9]+)?(?:[eE][-+][0-9]+)?|NA|NaN|nan|)$"


def guess_schema(
    sample: Block, columns: Sequence[str], named: bool, kinds: Mapping[str, str | None]
) -> Schema:
    """The schema of a table with these columns. `kinds` overrules the guess."""
    chosen = _chosen_columns(kinds, columns)
    if isinstance(sample, Batch):
        found = _guess_all(sample, columns, chosen)
    elif sample.sparse:
        listed = sorted({*chosen, *_measurements(sample)}, key=name_position)
        found = [chosen.get(name, Column(name, "number")) for name in listed]
        if len(listed) < len(columns):
            found.append(Column("counts", PRESENCE, Role.SPARSE))
    else:
        found = [chosen.get(name, Column(name, "number")) for name in columns]
    schema = Schema(tuple(found), named, len(columns))
    if not schema.used:
        reasons = "".join(f" Left out {quoted(c.name)}, {c.role.wording}." for c in found[:3])
        raise MinriskError(f"There is no column to learn from.{reasons}")
    return schema


def by_name(kinds: Any, columns: Sequence[str]) -> dict[str, str | None]:
    """The same kinds, with each column's name in place of its position."""
    if not hasattr(kinds, "items"):
        raise MinriskError("kinds must map each column to its kind, as in {'zip': 'category'}.")
    names = dict(enumerate(columns)) | dict(enumerate(columns, -len(columns))) if kinds else {}
    return {names.get(key, str(key)): kind for key, kind in kinds.items()}


def _chosen_columns(kinds: Mapping[str, str | None], columns: Sequence[str]) -> dict[str, Column]:
    chosen, known = {}, set(columns)
    for name, kind in kinds.items():
        if kind is not None and kind not in KINDS:
            raise MinriskError(f"There is no kind {quoted(kind)}. {hint(kind, KINDS)}")
        column = name if name in known else find_column(name, columns)
        chosen[column] = Column(column, kind or "ignore", Role.REQUESTED)
    return chosen


def _measurements(matrix: Matrix) -> list[str]:
    """Sparse columns that are no counts, such as scaled numbers beside one-hot flags."""
    values, width = matrix.values, matrix.values.shape[1]
    negative = np.bincount(values.indices[values.data < 0], minlength=width) > 0
    fractional = np.bincount(values.indices[values.data % 1 != 0], minlength=width) > 0
    filled = np.bincount(values.indices, minlength=width) > 0.9 * len(matrix)
    return [position_name(j) for j in np.flatnonzero(negative | fractional & filled).tolist()]


def _guess_all(sample: Batch, columns: Sequence[str], chosen: Mapping[str, Column]) -> list[Column]:
    found = {
        name: replace(column, notation=with_flags(notation, values))
        for name, values, notation in sample.numerals(c for c in columns if c not in chosen)
        if (column := _number_column(name, values)).kind == "number"
    }
    notations = {name: sample.notation(name) for name in columns if name not in found}
    sample = sample.following(notations)
    for name, notation in notations.items():
        column = chosen.get(name) or _guess(sample, name, notation.unit)
        column = replace(column, notation=replace(notation, separator=column.notation.separator))
        kind = TRANSFORMERS.get(column.kind)
        found[name] = kind.fit(column, sample) if kind else column
    return [found[name] for name in columns]


def _guess(batch: Batch, name: str, unit: str) -> Column:
    dtype = batch.dtype(name)
    if dtype.is_numeric() or isinstance(dtype, pl.Duration | pl.Time):
        return _number_column(name, batch.numbers(name)[0])
    if isinstance(dtype, pl.Date | pl.Datetime):
        return Column(name, "date")
    if dtype == pl.String and batch.frame[name].alias("").str.contains(_PLAIN_NUMBER).all():
        values, invalid = batch.numbers(name)  # a tenth of the work of spelling its levels
        if _share_read(values, invalid) == 1:
            return _number_column(name, values)
    codes, levels = batch.levels(name)
    cells = int(np.count_nonzero(codes >= 0))
    if not cells:
        return Column(name, "category", Role.EMPTY)
    declared = isinstance(dtype, pl.Boolean | pl.Categorical | pl.Enum)
    if not declared and (parsed := _parse(batch, name, codes[codes >= 0], levels, unit)):
        return parsed
    if not declared and (separator := _separator(levels)):
        return Column(name, "text", notation=Notation(separator=separator))
    if len(levels) > min(_MOST_PHRASES, cells / 2) and _is_wordy(levels):
        return Column(name, "text")
    if all_differ(len(levels), cells):
        return Column(name, "ignore", Role.IDENTIFIER)
    return Column(name, "category")


def _parse(batch: Batch, name: str, filled: Ints, levels: pl.Series, unit: str) -> Column | None:
    """The column as numbers or dates, if most of its cells read that way."""
    if not levels.str.contains("[0-9]").any():
        return None
    if levels.str.contains("^0[0-9]+$").to_numpy()[filled].mean() >= _CODE_SHARE:
        return None
    values, invalid = batch.numbers(name)
    share = _share_read(values, invalid)
    few = len(levels) <= min(_FEW_LEVELS, len(filled) / 3)  # as in 2, 3, 4, 5+ or 3G, 4G, 5G
    all_bare = share == 1 and (not unit or re.fullmatch(CURRENCY, unit))
    if all_bare or (share > 0.5 and not few):
        return _number_column(name, values)
    if _share_read(*batch.dates(name)) > 0.5:
        return Column(name, "date")
    if len(np.unique(values)) > _FEW_LEVELS and share > 0.1:
        warn(
            f"The column {quoted(name)} mixes numbers with text, such as "
            f"{quoted(batch.texts(name)[int(invalid[0])])} in {batch.where(invalid[0])}, so it "
            "was not read as numbers. Give it the kind 'number' if it should be."
        )
    return None


def _share_read(values: Floats, invalid: Ints) -> float:
    read = int(np.count_nonzero(~np.isnan(values)))
    return read / max(read + len(invalid), 1)


def _number_column(name: str, values: Floats) -> Column:
    """Whole numbers may be amounts, so only the name can mark an identifier or a code."""
    identifier, code = names_identifier(name), names_code(name)
    if (identifier or code) and not (values % 1 > 0).any():
        values = values[~np.isnan(values)]
        if identifier and all_differ(len(np.unique(values)), len(values)):
            return Column(name, "ignore", Role.NAMED_IDENTIFIER)
        if code:
            return Column(name, "category", Role.CODE)
    return Column(name, "number")


def _separator(levels: pl.Series) -> str:
    """What parts a column's ticked options, if its cells are more than the options they combine."""
    for separator in ";|\n,":
        if not levels.str.contains(separator, literal=True).any():
            continue
        lists = options_in(levels, separator)
        options = lists.explode().drop_nulls().unique()
        # Commas also stand in numbers, and between the fixed parts of a name or an address.
        sizes = lists.list.len().unique_counts().to_numpy()
        wordless = not options.str.contains(r"\p{L}").any()
        if separator == "," and (wordless or sizes.max() > _FIXED_SHARE * len(levels)):
            continue
        if 1 < len(options) < lists.n_unique():
            return separator
    return ""


def _is_wordy(levels: pl.Series) -> bool:
    words = levels.str.count_matches(r"\S+") + levels.str.count_matches(f"[{UNSPACED}]") / 3
    return bool(words.sum() >= 2.5 * len(levels))
