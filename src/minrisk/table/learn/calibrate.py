"""Learning how far another model's probabilities can be believed, as a model of their columns."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from minrisk.arrays import Floats, ratio
from minrisk.decision.calibration import FLOORS, MOST_CELLS, Calibration
from minrisk.decision.probabilities import with_rest
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.features.encoder import Encoder
from minrisk.table.features.given import GivenColumns
from minrisk.table.features.rows import Sample
from minrisk.table.learn.fit import count, schema_for
from minrisk.table.learn.observations import Observations
from minrisk.table.learn.survey import survey
from minrisk.table.model.counts.cells import Cells
from minrisk.table.model.model import CALIBRATION, Model
from minrisk.table.model.terms.calibrated import REST, Calibrated

# The forms reach p by way of a typical p, or of the other classes', and so round it near 1e-16.
_FLOORS = tuple(floor for floor in FLOORS if floor > 1e-15)
_MOST_COUNTED = 50  # columns, as each has a histogram for every class
_BINS = 50  # finer than an audit's ten, so that it can put a drifted column back closely


def fit(
    dataset: Dataset, counts: ClassCounts, probabilities: Mapping[Any, str]
) -> tuple[Model, Calibration]:
    """A model that reads only the column of each class in `probabilities`."""
    classes = len(counts.classes)
    given = GivenColumns.among(dataset.columns, probabilities, counts.classes)
    observations = Observations.of(dataset, counts, {})
    block, labels, counted = observations.draw(dataset, counts, MOST_CELLS // classes)
    roles = dataset.weight, dataset.group
    kinds = {c: "number" if c in given.columns else None for c in dataset.columns if c not in roles}
    schema = replace(schema_for(dataset, block, kinds), given=given)
    rows, _ = Encoder(schema, dataset.columns, dataset.named).encode(block)
    dataset.progress("Calibrating", 0)
    drawn = ratio(np.bincount(labels, minlength=classes).astype(float), counts.rows.sum(axis=0))
    features = [list(schema.used).index(column) for column in given.columns]
    chances = with_rest(rows.numbers[:, features], given.rest)
    weights = counted.values
    sample = Sample(rows, labels, weights, classes, np.minimum(weights, 1))
    totals = ratio(sample.totals, drawn)
    found = Calibration.fit(chances, labels, counted, totals, floors=_FLOORS)
    if given.rest is not None:
        features.insert(given.rest, REST)
    usual = ratio(weights, drawn[labels])  # the sample has more than their share of rare classes
    edges = tuple(_edges(values, usual) for values in rows.by_feature[:_MOST_COUNTED])
    term = Calibrated(
        Cells(np.zeros((classes, sum(len(each) + 1 for each in edges)))),
        tuple(features),
        tuple((totals / totals.sum()).tolist()),
        _FLOORS,
        tuple(map(tuple, found.powers.tolist())),
        edges,
    )
    plan = schema, (*counts.classes,), totals, rows.extent, found.intercepts, (term,)
    model = Model(CALIBRATION, dataset.target, *plan)
    model = model.with_statistics(count(model, dataset, counts).statistics)
    # The calibrated probabilities hold for this class mix, which is added again as the prior.
    shares = np.where(model.totals > 0, model.shares, 1)
    model = replace(model, intercepts=found.intercepts - np.log(shares))
    return replace(model, survey=survey(model, sample)), found


def _edges(values: Floats, weights: Floats) -> tuple[float, ...]:
    """Bins of equal weight. Edges lie between values, so that rounding moves no tie across one."""
    distinct, places = np.unique(values.astype(np.float32), return_inverse=True)
    ranks = np.cumsum(np.bincount(places, weights)) / weights.sum()
    below = np.unique(np.searchsorted(ranks, np.arange(1, _BINS) / _BINS).clip(0, len(ranks) - 2))
    middles = (distinct[:-1].astype(float) + distinct[1:]) / 2
    return tuple(middles[below].tolist()) if len(middles) else ()
