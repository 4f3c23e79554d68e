"""Learning an amount's distribution: its scale, its three scores, and their held-out errors."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from minrisk.arrays import Floats, Ints, ratio
from minrisk.compiled import one_blas_thread, release_memory
from minrisk.decision.arithmetic import cost_columns
from minrisk.decision.newsvendor import RowCosts
from minrisk.decision.unit_costs import UnitCosts
from minrisk.errors import MinriskError, counted, quoted, warn
from minrisk.files import find_column
from minrisk.table.data.blocks import Block, as_batch
from minrisk.table.data.dataset import Dataset, Progress
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.features.encoder import Encoder, InvalidCells
from minrisk.table.features.rows import Labelled, Sample
from minrisk.table.learn.amounts.cross_fit import CrossFit, Fitted, number_axis
from minrisk.table.learn.amounts.objectives import Centre, Odds, Spread
from minrisk.table.learn.copies import amounts_without_copies
from minrisk.table.learn.fit import count, schema_for
from minrisk.table.learn.holdout import tested_shares
from minrisk.table.learn.planning_sample import draw, groups_by, rows_that_fit, rows_to_read
from minrisk.table.model.counts.residuals import Residuals
from minrisk.table.model.forecast import Scale
from minrisk.table.model.hyperparameters import DEFAULTS, Hyperparameters, Regression
from minrisk.table.model.model import AMOUNT, Model, Survey
from minrisk.table.model.terms.amount import Amount, Score, amount_shares
from minrisk.table.settings import FitSettings

_NO_COUNTS = Residuals(np.zeros(0), np.zeros(0), np.zeros(0), (), (), ())
_FEWEST_TIMES = 50  # with fewer, a fold would lack whole weekdays or seasons
_COUNTED_BINS = 20  # of a number: two for each of drift's deciles
_LEAST_ON_A_BOUND = 0.01, 3  # as a share of the weight, and in rows
_FEWEST_ROWS_FOR_A_GIVEAWAY = 40
_GIVEAWAY = 0.999  # a number's correlation with the amount
_SURVEYED_ROWS = 250  # they place a column's influence to about a tenth of itself


@one_blas_thread
def fit(
    dataset: Dataset,
    counts: ClassCounts,
    settings: FitSettings,
    time: str | None = None,
    hyper: Hyperparameters = DEFAULTS,
) -> tuple[Model, InvalidCells]:
    """A new model of a table of amounts, with the settings' costs. It warns of nothing.

    Rows of one date share that day's luck, which a later day will not. So where no groups are
    given, those of one `time`, or of one date among the predictors, are held out together.
    """
    data, groups, invalid = _gather(dataset, counts, settings, time or settings.time, hyper)
    sample, unit = amounts_without_copies(data, groups)
    dataset.progress("Planning", 0)
    term = _plan(sample, hyper.regression, dataset.progress)
    rows, few = data.rows, sample.subsample(_SURVEYED_ROWS)
    model = Model(
        AMOUNT,
        dataset.target,
        rows.schema,
        (0,),
        data.totals,
        rows.extent,
        np.zeros(1),
        (term,),
        units=(unit,),
        spellings=rows.spellings(),
        unit_costs=settings.unit_costs,
    )
    if len(rows) < counts.rows.sum():
        del data, rows, sample
        release_memory()
        model, invalid = _with_all_rows(model, dataset, counts)
    return replace(model, survey=_survey(model, few)), invalid


def counted_amounts(dataset: Dataset, costs: UnitCosts) -> ClassCounts:
    """How many rows have an amount. Costs that do not fit the table are refused before a fit."""
    cost_columns(costs.over_defaults(UnitCosts()).columns, dataset.columns)
    counts = ClassCounts.of(dataset)
    where = f" in the column {quoted(dataset.target)}" if dataset.target else ""
    if not counts.rows.sum():
        raise MinriskError(f"There are no rows with an amount{where}.")
    if counts.unlabelled:
        warn(f"Left out {counted(counts.unlabelled, 'row')} with no amount{where}.")
    return counts


def _gather(
    dataset: Dataset,
    counts: ClassCounts,
    settings: FitSettings,
    time: str | None,
    hyper: Hyperparameters,
) -> tuple[Labelled, Ints | None, InvalidCells]:
    """As many rows as fit a bound on memory, with their groups and their invalid cells."""
    size = rows_to_read(dataset, hyper.sampling.rows_for_kinds, hyper.sampling)
    block, labels, weights = counts.draw(dataset, size)
    schema = schema_for(dataset, block, settings.column_kinds)
    dates = [column for column, kind in schema.used.items() if kind == "date"]
    if time:
        dates = [find_column(time, dataset.columns)]
    shared = None if dataset.grouped else next((c for c in dates if _is_shared(block, c)), None)
    encoder = Encoder(schema, dataset.columns, dataset.named)
    rows, invalid = encoder.encode(block)
    if len(block) < counts.rows.sum() or dataset.grouped:
        first = Labelled(rows, labels, weights, hyper.regression.classes_in_memory)
        size = max(rows_that_fit(first, hyper.sampling.max_bytes), size)
        return draw(dataset, counts, encoder, size, partial(groups_by, column=shared))
    assert dataset.amounts
    data = Labelled(rows, labels, weights, 1, amounts=dataset.amounts(block))
    return data, groups_by(block, shared), invalid


def _is_shared(block: Block, column: str) -> bool:
    """Whether a column's times repeat, and are many enough for a fold to lack some."""
    codes, times = as_batch(block, [column]).levels(column)
    return _FEWEST_TIMES <= len(times) <= int(np.count_nonzero(codes >= 0)) / 2


def _plan(sample: Sample, settings: Regression, progress: Progress) -> Amount:
    """The term, which has counted the sample's rows against their held-out scores."""
    sample, folds = _dealt(sample, settings)
    amounts, weights = sample.amounts, sample.weights
    assert amounts is not None
    atom = _atom(amounts, weights, settings.min_atom)
    hits = (amounts == atom).astype(float)
    rest, folded = weights * (1 - hits), CrossFit(sample, folds, settings, progress)
    scale = _likeliest_scale(amounts, rest, folded, settings)
    values = scale.transform(amounts)
    centre = folded.fit(Centre(values), rest)
    sizes = abs(values - centre.held_out)
    # Residuals that are all but 0 would drive the spread down without end.
    spread = folded.fit(
        Spread(sizes + 1e-3 * np.average(sizes, weights=rest)), rest, centre.held_out
    )
    odds = Fitted(Score(0.0), *np.zeros((2, len(values))))
    if atom is not None:
        odds = folded.fit(Odds(hits), weights, centre.held_out)
    gain = np.log(_gain_of_averaging(values, centre, spread, rest, len(folded.learns)))
    term = Amount(
        _NO_COUNTS,
        scale,
        atom,
        tuple(_is_bound(end, amounts, rest) for end in (np.min, np.max)),
        float(np.average(abs(amounts - np.average(amounts, weights=weights)), weights=weights)),
        _knots(centre.held_out, rest, settings.knots),
        tuple(number_axis(sample, j, _COUNTED_BINS) for j in range(sample.rows.numbers.shape[1])),
        (centre.score, replace(spread.score, base=spread.score.base + float(gain)), odds.score),
    )
    held_out = np.array([centre.held_out, spread.held_out, odds.held_out])
    return replace(term, counts=term.count_against(held_out, sample).without_gradients())


def _dealt(sample: Sample, settings: Regression) -> tuple[Sample, Ints]:
    """The rows and each one's fold. One that is several observations comes once for each fold."""
    count = settings.folds if len(sample.labels) < settings.long_rows else settings.long_folds
    shares = np.array([*tested_shares(sample, count)] or [np.ones(len(sample.labels))])
    rows, folds = np.nonzero(shares.T)
    dealt = sample.take(rows) if len(rows) > len(sample.labels) else sample
    weights = dealt.weights * shares[folds, rows]
    return replace(dealt, weights=weights, own=np.minimum(dealt.own, weights)), folds


def _atom(amounts: Floats, weights: Floats, least: float) -> float | None:
    """The commonest amount, if it is common, and is the lowest or stands out from all others."""
    values, places = np.unique(amounts, return_inverse=True)
    shares = np.bincount(places, weights) / weights.sum()
    if len(values) < 2 or shares[top := int(shares.argmax())] < least:
        return None
    stands_out = top == 0 or shares[top] >= 2 * np.sort(shares)[-2]
    return float(values[top]) if stands_out and (places == top).sum() > 2 else None


def _knots(centres: Floats, weights: Floats, count: int) -> tuple[float, ...]:
    levels = (np.arange(count) + 0.5) / count
    return tuple(
        np.unique(np.quantile(centres, levels, weights=weights, method="inverted_cdf")).tolist()
    )


def _is_bound(end: Callable[[Floats], Any], amounts: Floats, weights: Floats) -> bool:
    share, rows = _LEAST_ON_A_BOUND
    return bool(
        weights @ (amounts == end(amounts[weights > 0])) >= max(share * weights.sum(), rows)
    )


def _likeliest_scale(
    amounts: Floats, weights: Floats, folded: CrossFit, settings: Regression
) -> Scale:
    """The scale on which an additive model's residuals are likeliest, as Box and Cox choose one."""
    levels = [0, 0.01, 0.1, 0.5, 0.9, 0.99, 1]
    lowest, *usual, highest = np.quantile(amounts, levels, weights=weights, method="inverted_cdf")
    scales = [Scale(float(usual[2]), 100 * float(usual[4] - usual[0] or highest - lowest or 1))]
    origin = 0.0 if lowest >= 0 else float(usual[1])
    scales += [Scale(origin, float(unit)) for unit in np.unique(usual[1:4]) - origin if unit > 0]
    values = np.array([scale.transform(amounts) for scale in scales])
    every, each = np.tile(weights, (len(scales), 1)), np.ones(len(weights))
    start = (values @ weights / weights.sum())[:, None]
    quick = replace(settings, newton_steps=1)
    fits = start + folded.design.scores(
        folded.design.fit(Centre(values), start, every, each, quick)
    )
    losses = [
        Centre(own).loss(fitted, weights) + weights @ np.log(scale.slope(amounts))
        for scale, own, fitted in zip(scales, values, fits, strict=True)
    ]
    return scales[int(np.argmin(losses))]


def _gain_of_averaging(
    values: Floats, centre: Fitted, spread: Fitted, weights: Floats, models: int
) -> float:
    """The size of the errors of all the models' mean, as a share of one model's.

    The mean of m models sheds (m − 1) / m of the variance in which they differ, and the rows that
    two of them have not seen show half of it.
    """
    weights = weights * (centre.second != centre.held_out) * np.exp(-spread.held_out)
    one, other = values - centre.held_out, values - centre.second
    if not (apart := weights @ (abs(one) + abs(other))):
        return 1.0
    differing = 2 * (1 - (weights @ abs(one + other) / apart) ** 2)
    return float(np.sqrt(1 - min(differing, 1) * (models - 1) / models))


def _with_all_rows(
    model: Model, dataset: Dataset, counts: ClassCounts
) -> tuple[Model, InvalidCells]:
    """A sample's model with the counts of the whole table, but with errors that were held out."""
    found, (held_out,) = count(model, dataset, counts), model.statistics.counts
    statistics, (own,) = found.statistics, found.statistics.counts
    errors = held_out.errors * ratio(own.errors.sum(), held_out.errors.sum())
    own = replace(own.without_gradients(), errors=errors)
    return model.with_statistics(replace(statistics, counts=[own])), found.invalid


def _survey(model: Model, few: Sample) -> Survey:
    """Influence is how far a column moves the mean, as a share of the amounts' deviation."""
    term, rows, schema, amounts = model.amount, few.rows, model.schema, few.amounts
    assert amounts is not None
    shares = amount_shares(term, rows, RowCosts(None, None, None))
    moves = [
        np.average(abs(shares.get((name,), 0 * amounts)), weights=few.weights)
        for name in schema.used
    ]
    giveaways = []
    if len(amounts) >= _FEWEST_ROWS_FOR_A_GIVEAWAY:
        with np.errstate(all="ignore"):  # a blank or constant column gives nothing away
            for feature, values in zip(schema.numbers, rows.by_feature, strict=True):
                if abs(np.corrcoef([amounts, values])).min() > _GIVEAWAY:
                    giveaways.append(feature.column)
    influence = ratio(np.array(moves), np.array(term.deviation)).tolist()
    return Survey(float(model.totals.sum()), tuple(influence), tuple(giveaways), (0.0,))
