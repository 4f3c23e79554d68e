"""How each leading column's evidence varies with its value, summarised for a chart."""

from typing import NamedTuple

import numpy as np

from minrisk.arrays import Floats, Ints, top_indices
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.features.encoder import Encoder
from minrisk.table.features.rows import MISSING, Bags, Levels
from minrisk.table.features.schema import PRESENCE, Feature
from minrisk.table.model.model import Model

_CURVES = 6  # two rows of a page's small charts
_ROWS = 5_000  # 250 behind each point, so that a curve shows no sampling noise
_NUMBER_POINTS = 20
_NAMED_POINTS = 12  # as many labels as a small chart has room for
_FEWEST_ROWS = 5  # behind a point, so that no point shows a single row's cell


class EvidenceCurve(NamedTuple):
    """`evidence[class, point]` is in nats, up to a constant for each point.

    The points of a `number` are means of runs of its values, and those of a `date` are days since
    1970. Those of a `category` are its commonest levels, and of a `text` its most telling words.
    """

    column: str
    kind: str
    points: list[float] | list[str]
    evidence: Floats


def evidence_curves(model: Model, dataset: Dataset) -> list[EvidenceCurve]:
    """The curves of the most influential columns, on a sample of a table's rows."""
    size = min(_ROWS, 4 * model.rows_at_once(split=True))
    block = ClassCounts.of(dataset, model.classes).draw(dataset, size).block
    rows, _ = Encoder(model.schema, dataset.columns, dataset.named).encode(block)
    parts, schema, curves = model.attributions(rows), model.schema, []
    for position in top_indices(list(model.survey.influence), _CURVES):
        column, kind = list(schema.used.items())[position]
        evidence = parts.get((column,))
        if evidence is None:
            continue
        points: list[float] | list[str]
        if kind == "category":
            levels = rows.categories[schema.categories.index(Feature(column))]
            points, means = _by_level(levels, evidence)
        elif kind in ("text", PRESENCE):
            feature = schema.texts.index(Feature(column))
            points, means = _by_word(model, feature, rows.texts[feature])
        else:
            feature = [each.column for each in schema.numbers].index(column)
            points, means = _by_value(rows.numbers[:, feature], evidence)
        if len(points) > 1:
            curves.append(EvidenceCurve(column, kind, points, means))
    return curves


def _means(groups: Ints, values: Floats) -> tuple[Ints, Floats]:
    """The groups that have enough rows, and for each the means of `values[:, row]`."""
    sizes = np.bincount(groups)
    kept = np.flatnonzero(sizes >= _FEWEST_ROWS)
    return kept, np.array([np.bincount(groups, row)[kept] for row in values]) / sizes[kept]


def _by_level(levels: Levels, evidence: Floats) -> tuple[list[str], Floats]:
    codes, means = _means(levels.codes, evidence)
    common = top_indices(np.bincount(levels.codes)[codes].astype(float), _NAMED_POINTS)
    names = [levels.names[code] for code in codes[common]]
    return ["(missing)" if name == MISSING else name for name in names], means[:, common]


def _by_value(values: Floats, evidence: Floats) -> tuple[list[float], Floats]:
    known = ~np.isnan(values)
    values, evidence = values[known], evidence[:, known]
    runs = min(_NUMBER_POINTS, len(values) // _FEWEST_ROWS)
    groups = np.searchsorted(np.sort(values), values) * runs // max(len(values), 1)
    _, means = _means(groups, np.vstack([values, evidence]))
    return means[0].tolist(), means[1:]


def _by_word(model: Model, feature: int, bags: Bags) -> tuple[list[str], Floats]:
    rows = np.bincount(bags.present.indices, minlength=len(bags.words))
    common = np.flatnonzero(rows >= _FEWEST_ROWS)
    evidence = model.marginals.words[feature].evidence([bags.words[i] for i in common.tolist()])
    telling = top_indices(np.ptp(evidence, axis=0) * np.log(rows[common]), _NAMED_POINTS)
    return [bags.words[i] for i in common[telling].tolist()], evidence[:, telling]
