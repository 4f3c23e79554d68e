"""What decided amounts cost on held-out rows, beside simpler ways to decide them."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl

from minrisk.arrays import Floats, Ints
from minrisk.decision.metrics import Mean, Weights
from minrisk.decision.newsvendor import Orders, RowCosts, choose
from minrisk.decision.unit_costs import UnitCosts
from minrisk.errors import warn
from minrisk.files import Table
from minrisk.table.data.blocks import Block
from minrisk.table.data.dataset import Dataset, no_progress
from minrisk.table.data.decay import Decay
from minrisk.table.data.row_sample import LowestRows
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.data.segments import Segmenter
from minrisk.table.evaluate.amounts.result import CONSTANT, MEAN, AmountEvaluation
from minrisk.table.evaluate.cross_validation import holdout_for, own_settings, segmenter_for
from minrisk.table.evaluate.held_out import pieces
from minrisk.table.evaluate.predictions import predictions_file
from minrisk.table.evaluate.splits import Holdout
from minrisk.table.explain.describe import cautions
from minrisk.table.features.encoder import Encoder, InvalidCells
from minrisk.table.learn.amounts.fit import counted_amounts, fit
from minrisk.table.model.forecast import Forecast
from minrisk.table.monitor.amounts.sums import (
    SHOWN_LEVELS,
    JudgedAmounts,
    Sums,
    calibration_of,
    figures_of,
)
from minrisk.table.monitor.wording import Figures
from minrisk.table.predict.amounts import row_costs
from minrisk.table.predict.costs import CostReader, plain_numbers
from minrisk.table.settings import EvaluateSettings, FitSettings

_ROWS_AT_ONCE = 2**14  # each has a hundred outcomes
_ROWS_FOR_A_CONSTANT = 100_000
_ROWS_DRAWN = 1_500  # in the fan chart


class Foreseen(NamedTuple):
    forecast: Forecast
    invalid: InvalidCells
    means: Floats | None = None  # another estimator's own predictions, in place of the forecast's


class Fitted(NamedTuple):
    foresee: Callable[[Block], Foreseen]
    warnings: Sequence[str] = ()


class Learner(Protocol):
    """Anything that learns amounts from rows, without the columns that are `left_out`."""

    @property
    def name(self) -> str: ...

    def fit(self, rows: Dataset, holdout: Holdout, left_out: Sequence[str], /) -> Fitted: ...


@dataclass(frozen=True)
class OwnModel:
    settings: FitSettings
    time: str | None  # the column by which rows are held out
    name: str = "auto"

    def fit(self, rows: Dataset, holdout: Holdout, left_out: Sequence[str]) -> Fitted:
        settings = replace(self.settings.leaving_out(left_out), unit_costs=UnitCosts())
        if decay := Decay.of(rows, settings.time, settings.half_life):
            rows, settings = decay.applied(rows), settings.leaving_out([decay.ordering.column])
        model, invalid = fit(rows, ClassCounts.of(rows), settings, self.time)
        if len(holdout.trains) == 1:  # or else every row is tested, and reported then
            invalid.report()
        encoder = Encoder(model.schema, holdout.table.columns, holdout.table.named)

        def foresee(block: Block) -> Foreseen:
            features, invalid = encoder.encode(block)
            return Foreseen(model.amount.forecast(features), invalid)

        return Fitted(foresee, cautions(model))


class _Tested(NamedTuple):
    """Some held-out rows, in the table's order. Arrays by learner are [learner, ..., row]."""

    block: Block
    folds: Ints
    weights: Weights
    real: Floats
    costs: RowCosts
    constants: Floats
    orders: Floats
    quantiles: Floats
    invalid: InvalidCells


def evaluate(
    dataset: Dataset,
    models: Mapping[str, FitSettings | Learner],
    costs: UnitCosts,
    settings: EvaluateSettings,
    test: Dataset | None = None,
    like: Table | None = None,
) -> dict[str, AmountEvaluation]:
    """Each model's figures on the same held-out rows."""
    costs = costs.over_defaults(UnitCosts())
    own = own_settings(models)
    holdout, unused, notes = holdout_for(
        dataset, counted_amounts(dataset, costs), own, settings, test
    )
    segmenter = segmenter_for(holdout, settings.by, own.kinds)
    learners = {
        n: OwnModel(m, settings.time) if isinstance(m, FitSettings) else m
        for n, m in models.items()
    }
    fits = []
    for fold, train in enumerate(holdout.trains):
        dataset.progress("Fitting the folds", fold / len(holdout.trains))
        train = replace(train, progress=no_progress) if holdout.trains[1:] else train
        fits.append([learner.fit(train, holdout, unused) for learner in learners.values()])
    tested = _tested(holdout, fits, costs)
    if settings.predictions is not None:
        tested = _written(tested, settings.predictions, like, holdout, list(learners))

    totals, invalid = {name: Sums() for name in learners}, InvalidCells()
    drawn = {name: LowestRows(_ROWS_DRAWN) for name in learners}
    for rows in tested:
        invalid += rows.invalid
        judged = {
            name: JudgedAmounts(Orders(*orders), rows.costs, rows.real, rows.weights)
            for name, orders in zip(learners, rows.orders, strict=True)
        }
        for (name, each), quantiles in zip(judged.items(), rows.quantiles, strict=True):
            ways = {CONSTANT: rows.costs.loss(rows.real, rows.constants)}
            if not costs.is_squared:
                ways[MEAN] = rows.costs.loss(rows.real, rows.costs.in_steps(each.orders.mean))
            ways |= {other: judged[other].cost for other in judged if other != name}
            places = segmenter.places(rows.block) if segmenter else None
            totals[name] += _sums(each, quantiles, ways, places)
            drawn[name].add_numbers(np.column_stack([rows.real, each.orders.decision, *quantiles]))
    invalid.report()

    results, warnings = {}, []
    for (name, learner), first in zip(learners.items(), fits[0], strict=True):
        own_warnings = [*holdout.observations.warnings, *first.warnings]
        figures = {
            "model": learner.name,
            "target": dataset.target,
            "method": holdout.method,
            "from": holdout.cut,
            **vars(costs),
            **_figures(totals[name], segmenter),
            "notes": notes,
            "warnings": own_warnings,
        }
        results[name] = AmountEvaluation(figures, costs, drawn[name].numbers()[0])
        warnings += own_warnings
    for warning in dict.fromkeys(warnings):
        warn(warning)
    return results


def _sums(
    judged: JudgedAmounts, quantiles: Floats, ways: Mapping[str, Floats], segments: Ints | None
) -> Sums:
    """What one learner's rows add up to. `ways` has their costs by each other way to decide."""
    weights = judged.weights
    return Sums(
        whole=judged.sums(),
        calibration=judged.calibration(quantiles),
        segments=Sums() if segments is None else judged.by_part(segments),
        costs=Sums({way: Mean.of_costs(costs, weights) for way, costs in ways.items()}),
        savings=Sums({way: Mean.of(costs - judged.cost, weights) for way, costs in ways.items()}),
    )


def _figures(sums: Sums, segmenter: Segmenter | None) -> Figures:
    return {
        **figures_of(sums["whole"]),
        **calibration_of(sums["calibration"]),
        "ways": [
            {
                "way": way,
                **cost.estimate.keyed("cost"),
                **sums["savings"][way].estimate.keyed("saving"),
            }
            for way, cost in sums["costs"].items()
        ],
        "by": segmenter and segmenter.column,
        "segments": [
            {"name": segmenter.name(place), **figures_of(sums["segments"][place])}
            for place in sorted(sums["segments"])
            if segmenter
        ],
    }


def _tested(holdout: Holdout, fits: list[list[Fitted]], costs: UnitCosts) -> Iterator[_Tested]:
    """Every held-out row, decided by each learner's fit that has not seen it."""
    reader, amounts = CostReader(costs, holdout.table.columns), holdout.table.amounts
    assert amounts
    constants = np.array([_best_constant(train, costs) for train in holdout.trains])
    for dealt, rows, folds, held in pieces(holdout, range(len(fits)), _ROWS_AT_ONCE, "Testing"):
        block, invalid = dealt.chunk.load(rows), InvalidCells()
        by_row, _ = row_costs(costs, reader, block, plain_numbers)
        orders = np.empty((len(fits[0]), len(Orders._fields), len(rows)))
        quantiles = np.empty((len(fits[0]), len(SHOWN_LEVELS), len(rows)))
        for fold in np.unique(folds).tolist():
            own = np.flatnonzero(folds == fold)
            for n, fitted in enumerate(fits[fold]):
                seen = fitted.foresee(block.take(own))
                orders[n][:, own] = _orders(seen, by_row.take(own))
                quantiles[n][:, own] = [*map(seen.forecast.quantile, SHOWN_LEVELS)]
                invalid += InvalidCells() if n else seen.invalid
        weights, real = holdout.weights(dealt, rows, block, held), amounts(block)
        yield _Tested(
            block, folds, weights, real, by_row, constants[folds], orders, quantiles, invalid
        )


def _orders(seen: Foreseen, costs: RowCosts) -> Orders:
    orders = choose(seen.forecast, costs)
    if seen.means is None:
        return orders
    decision = costs.in_steps(seen.means) if costs.under is None else orders.decision
    return orders._replace(decision=decision, mean=seen.means)


def _best_constant(rows: Dataset, costs: UnitCosts) -> float:
    """The one amount that would have cost these rows least."""
    assert rows.amounts
    counts = ClassCounts.of(rows)
    block, _, weights = counts.draw(rows, min(_ROWS_FOR_A_CONSTANT, 10**7 // len(rows.columns)))
    real = rows.amounts(block)
    by_row, _ = row_costs(costs, CostReader(costs, rows.columns), block, plain_numbers)
    best = np.average(real, weights=weights)
    if by_row.under is not None and by_row.over is not None:
        order = np.argsort(real)  # passing a row ends its shortage, and starts its surplus
        slopes = np.cumsum((weights * (by_row.under + by_row.over))[order]) - weights @ by_row.under
        best = real[order[np.argmax(slopes >= 0)]]
    near = by_row.in_steps(best + np.array([-0.5, 0.5]) * (costs.step or 0))
    return float(min(near, key=lambda amount: weights @ by_row.loss(real, amount)))


def _written(
    tested: Iterator[_Tested],
    path: str | os.PathLike[str],
    like: Table | None,
    holdout: Holdout,
    models: Sequence[str],
) -> Iterator[_Tested]:
    """The same rows, once they are written."""
    with predictions_file(path, like, holdout, models) as write:
        for rows in tested:
            frames = [pl.DataFrame(Orders(*each)._asdict()) for each in rows.orders]
            write(rows.block, pl.Series(rows.real), rows.folds, rows.weights, frames)
            yield rows
