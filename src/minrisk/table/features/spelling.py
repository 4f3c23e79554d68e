"""What only a column of a known kind can show of its notation: century, zones, Booleans."""

from dataclasses import replace

import numpy as np

from minrisk.columns.batch import Batch
from minrisk.columns.cells import BOOLEANS, Floats
from minrisk.columns.century import century
from minrisk.columns.notation import Notation
from minrisk.columns.zones import spans_zones
from minrisk.table.data.labels import level_key
from minrisk.table.features.schema import Column


def with_notation(column: Column, sample: Batch, notation: Notation) -> Column:
    """The column with all of its notation, given the part that does not depend on its kind."""
    name = column.name
    if column.kind == "date":
        notation = replace(notation, century=century(sample, name, notation))
        notation = replace(notation, local_time=spans_zones(sample, name, notation))
        hours = sample.following({name: notation}).dates(name)[0] % 1 * 24
        hours = np.unique(hours[hours >= 0].round(4))
        # Days that were shifted to UTC all have one time, or with summer time two an hour apart.
        column = replace(column, hourly=np.diff(hours).round(3).tolist() not in ([], [1], [23]))
    elif column.kind == "category":
        sample.check_na(name)
        notation = replace(notation, booleans=_booleans(sample.levels(name)[1].to_list()))
    elif column.kind == "number":
        notation = with_flags(notation, sample.numbers(name)[0])
    return replace(column, notation=notation)


def with_flags(notation: Notation, values: Floats) -> Notation:
    """The notation of these numbers. Where all are 0 or 1, words for false and true match them."""
    are_flags = ((values == 0) | (values == 1) | np.isnan(values)).all()
    return replace(notation, booleans=("0", "1")) if are_flags else notation


def _booleans(levels: list[str]) -> tuple[str, ...]:
    """The column's words for false and true. One short word alone, such as `F`, shows nothing."""
    spelled = {level.lower(): level for level in levels}
    for pair in BOOLEANS:
        sure = len(spelled) == 2 or (spelled and len(pair[0]) > 1)
        if sure and set(spelled) <= set(pair) and len({*map(level_key, levels)}) == len(spelled):
            return tuple(spelled.get(word, word) for word in pair)
    return ()
