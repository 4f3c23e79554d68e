"""What a sample shows of a model's columns: which matter, and which give the label away."""

import numpy as np

from minrisk.arrays import Floats, Ints, ratio
from minrisk.decision import posterior
from minrisk.table.features.rows import Sample
from minrisk.table.model.model import Model, Survey

SURVEY_ROWS = 1_000
_FEWEST_ROWS_FOR_A_GIVEAWAY = 40
# Of the neighbours that would differ by chance. Each misplaced row makes about two unlike pairs.
_GIVEAWAY = 0.03
_SUSPECT = 0.17  # a match of about 96%, which real measurements reach too, but seldom one alone


def survey(model: Model, sample: Sample) -> Survey:
    few = sample.subsample(min(SURVEY_ROWS, 4 * model.rows_at_once(split=True)))
    influence = dict.fromkeys(model.schema.used, 0.0)
    evidence = model.attributions(few.rows)
    for columns, part in evidence.items():
        swing = np.ptp(part - part.mean(axis=1, keepdims=True), axis=0).mean()
        for column in columns:
            influence[column] += float(swing) / len(columns)
    # A rare class has more than its share of the sample, so rows are weighed back to the table's.
    weights = few.weights * ratio(model.shares, few.totals)[few.labels]
    probabilities = posterior(np.sum(list(evidence.values()), axis=0).T, model.shares)
    bias = weights @ probabilities / weights.sum() - model.shares
    giveaways = _giveaways(sample.subsample(SURVEY_ROWS))
    return Survey(
        float(model.totals.sum()), tuple(influence.values()), giveaways, tuple(bias.tolist())
    )


def _giveaways(sample: Sample) -> tuple[str, ...]:
    """The columns that, once the rows are sorted by them, leave hardly any unlike neighbours."""
    sizes = np.bincount(sample.labels)
    size, classes = int(sizes.sum()), np.count_nonzero(sizes)
    if classes < 2 or size < _FEWEST_ROWS_FOR_A_GIVEAWAY * classes / 2:
        return ()
    by_chance = size - sizes @ sizes / size
    if by_chance <= 5 * classes:
        return ()
    order = np.random.default_rng(0).permutation(size)  # so that ties are not in the file's order
    rows, labels, schema = sample.rows.take(order), sample.labels[order], sample.rows.schema
    weights = sample.weights[order]
    features: list[Floats | Ints] = [*rows.numbers.T, *(levels.codes for levels in rows.categories)]
    unlike: dict[str, float] = {}
    copies = set()  # columns with about a value for each class, as a flag set afterwards has
    for feature, values in zip(schema.numbers + schema.categories, features, strict=True):
        changes = np.count_nonzero(np.diff(labels[np.argsort(values, kind="stable")]))
        share = (changes - (classes - 1)) / by_chance
        unlike[feature.column] = min(share, unlike.get(feature.column, share))
        distinct, codes = np.unique(values, return_inverse=True)
        if len(distinct) <= classes + 1 and min(share, _gini(codes, labels, weights)) <= _SUSPECT:
            copies.add(feature.column)
    second_best = sorted(unlike.values())[1] if len(unlike) > 1 else 0
    return tuple(
        column
        for column, share in unlike.items()
        if share <= _GIVEAWAY or column in copies or share <= min(_SUSPECT, second_best / 4)
    )


def _gini(codes: Ints, labels: Ints, weights: Floats) -> float:
    """The share of Gini impurity that a flag leaves. By weight, as a sample holds twins once."""
    cells = np.zeros((codes.max() + 1, labels.max() + 1))
    np.add.at(cells, (codes, labels), weights)
    total, by_class = cells.sum(), cells.sum(axis=0)
    within = total - ratio((cells**2).sum(axis=1), cells.sum(axis=1)).sum()
    return float(within / (total - by_class @ by_class / total))
