"""What a user has settled of a scorecard's columns: their bins, codes, orders and directions."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from minrisk.columns.numerals import readings
from minrisk.decision import find
from minrisk.errors import MinriskError, hint, quoted
from minrisk.files import find_column, match_columns
from minrisk.files.bins import GivenBins
from minrisk.table.data.blocks import Block, as_batch
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.labels import Label, label_text, level_key
from minrisk.table.features.rows import MISSING
from minrisk.table.learn.scorecard.order import plain_order
from minrisk.table.settings import FitSettings

_MOST_BANDS = 50  # a column with more values is a number, even if a few cells say `<0.5`


class Given(NamedTuple):
    """For one column. `rising` is a class's position, and `special` and `order` are text."""

    rising: int | None = None
    special: Sequence[str] = ()
    order: Sequence[str] = ()
    bins: GivenBins | None = None


def given_by_column(
    settings: FitSettings, columns: Sequence[str], classes: Sequence[Label]
) -> dict[str, Given]:
    """What the settings say of each of a table's columns."""
    problem = "A column is to rise towards {}, which is not a class."
    fields: dict[str, Mapping[str, Any]] = {
        "rising": {name: find(to, classes, problem) for name, to in settings.rising.items()},
        "special": {name: _texts(codes) for name, codes in settings.special.items()},
        "order": {name: _texts(levels) for name, levels in settings.order.items()},
        "bins": settings.bins,
    }
    found = dict.fromkeys(columns, Given())
    for field, by_name in fields.items():
        for name, value in by_name.items():
            column = find_column(name, columns)
            found[column] = found[column]._replace(**{field: value})
    return found


def _texts(values: Any) -> list[str]:
    """One cell or several, as a table's reader would spell them."""
    several = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    return [label_text(value).strip() for value in several]


def banded_kinds(settings: FitSettings, sample: Block, columns: Sequence[str]) -> dict[str, str]:
    """The kind of each rising column that holds bands such as `10+ years`, and so no numbers."""
    settled = match_columns(settings.rising, [*settings.kinds, *settings.bins])
    kinds = {}
    for name, column in match_columns(settings.rising.keys() - settled, columns).items():
        levels = _levels(sample, column)
        bands = plain_order(levels).values() if len(levels) <= _MOST_BANDS else ()
        if any(low < high for low, high in bands):
            kinds[name] = "category"
    return kinds


def _levels(block: Block, column: str) -> list[str]:
    return as_batch(block, [column]).spelled_levels(column)[1]


def check_given(dataset: Dataset, settings: FitSettings) -> None:
    """Refuse a level that is given twice, or that no row has. A sample or a fold may lack one."""
    for name, levels in settings.order.items():
        where = f"The order of {quoted(name)}"
        _check_levels(dataset, name, [(where, level) for level in _texts(levels)])
    for name, given in settings.bins.items():
        if not match_columns([name], dataset.columns):
            raise MinriskError(
                f"{given.rows[0]}: there is no column {quoted(name)}. {hint(name, dataset.columns)}"
            )
        pairs = zip(given.rows, given.bins, strict=True)
        _check_levels(dataset, name, [(at, key) for at, each in pairs for key in each.levels or ()])


def _check_levels(dataset: Dataset, name: str, levels: list[tuple[str, str]]) -> None:
    """`levels` has the place where each was given, and its text."""
    column, unseen = find_column(name, dataset.columns), dict[str, tuple[str, str]]()
    for where, level in levels:
        if level_key(level) in unseen:
            raise MinriskError(f"{where}: {quoted(level)} is given twice for {quoted(name)}.")
        unseen[level_key(level)] = where, level
    unseen.pop(MISSING, None)
    seen: set[str] = set()
    for block in dataset.blocks() if unseen else ():
        seen.update(found := _levels(block, column))
        for level in found:
            unseen.pop(level_key(level), None)
        if not unseen:
            return
    for where, level in unseen.values():
        advice = hint(level, sorted(seen))
        if not readings(level) and all(map(readings, seen)):
            advice = "Write a range of numbers as 'under 20', '20 to under 40' or '40 or more'."
        raise MinriskError(f"{where}: {quoted(name)} has no level {quoted(level)}. {advice}")
