"""What decided amounts cost on held-out rows, beside simpler ways to decide them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import NamedTuple, Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.decision.metrics import Mean
from minrisk.decision.newsvendor import Orders, RowCosts, choose
from minrisk.decision.unit_costs import UnitCosts
from minrisk.files import Table
from minrisk.table.data.blocks import Block
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.decay import Decay
from minrisk.table.data.row_sample import LowestRows
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.data.segments import Segmenter
from minrisk.table.evaluate.amounts.result import CONSTANT, MEAN, AmountEvaluation
from minrisk.table.evaluate.cross_validation import own_settings, start, warn_of_fits
from minrisk.table.evaluate.held_out import Fitted, Learner, Task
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
from minrisk.table.settings import DecideSettings, EvaluateSettings, FitSettings

_ROWS_FOR_A_CONSTANT = 100_000
_ROWS_DRAWN = 1_500  # in the fan chart


class Ordered(NamedTuple):
    """What one learner made of some rows."""

    orders: Orders
    quantiles: Floats  # [level, row]
    invalid: InvalidCells

    @classmethod
    def of(
        cls,
        forecast: Forecast,
        costs: RowCosts,
        invalid: InvalidCells,
        means: Floats | None = None,
    ) -> Self:
        """`means` are another estimator's own predictions, in place of the forecast's."""
        orders = choose(forecast, costs)
        if means is not None:
            decision = costs.in_steps(means) if costs.under is None else orders.decision
            orders = orders._replace(decision=decision, mean=means)
        return cls(orders, np.array([*map(forecast.quantile, SHOWN_LEVELS)]), invalid)

    @classmethod
    def joined(cls, parts: Sequence[Self], order: Ints) -> Self:
        *by_row, invalid = zip(*parts, strict=True)
        orders, quantiles = (np.concatenate(each, axis=1)[:, order] for each in by_row)
        return cls(Orders(*orders), quantiles, reduce(add, invalid))


@dataclass(frozen=True)
class OwnRegressor(Learner):
    settings: FitSettings
    time: str | None  # the column by which rows are held out

    @property
    def name(self) -> str:
        return self.settings.name

    def fit(self, rows: Dataset, counts: ClassCounts, task: Task) -> Fitted:
        settings = replace(self.settings.leaving_out(task.left_out), unit_costs=UnitCosts())
        if decay := Decay.of(rows, settings.time, settings.half_life):
            rows, settings = decay.applied(rows), settings.leaving_out([decay.ordering.column])
            counts = ClassCounts.of(rows)
        model, invalid = fit(rows, counts, settings, self.time)
        encoder = Encoder(model.schema, task.table.columns, task.table.named)

        def score(block: Block) -> Ordered:
            features, cells = encoder.encode(block)
            costs = costs_of(block, task.table, task.unit_costs)
            return Ordered.of(model.amount.forecast(features), costs, cells)

        return Fitted(score, model=model, invalid=invalid)


def costs_of(block: Block, table: Dataset, costs: UnitCosts) -> RowCosts:
    """Those of some of a table's rows."""
    return row_costs(costs, CostReader(costs, table.columns), block, plain_numbers)[0]


def evaluate(
    dataset: Dataset,
    models: Mapping[str, FitSettings | Learner],
    costs: UnitCosts,
    settings: EvaluateSettings,
    test: Dataset | None = None,
    like: Table | None = None,
) -> dict[str, AmountEvaluation]:
    """Each model's figures on the same held-out rows."""
    costs, own = costs.over_defaults(UnitCosts()), own_settings(models)
    learners = {
        n: OwnRegressor(m, settings.time) if isinstance(m, FitSettings) else m
        for n, m in models.items()
    }
    counts, deciding = counted_amounts(dataset, costs), DecideSettings(unit_costs=costs)
    run = start(dataset, counts, learners, own, deciding, settings, test, like)
    table, segmenter = run.holdout.table, run.segmenter
    assert table.amounts
    constants = np.array([_best_constant(train, costs) for train in run.holdout.trains])
    totals = {name: Sums() for name in learners}
    drawn = {name: LowestRows(_ROWS_DRAWN) for name in learners}
    for block, _, weights, folds, scored in run.tested:
        real, by_row = table.amounts(block), costs_of(block, table, costs)
        places = segmenter.places(block) if segmenter else None
        judged = {
            name: JudgedAmounts(each.orders, by_row, real, weights)
            for name, each in zip(learners, scored, strict=True)
        }
        for name, (orders, quantiles, invalid) in zip(learners, scored, strict=True):
            ways = {CONSTANT: by_row.loss(real, constants[folds])}
            if not costs.is_squared:
                ways[MEAN] = by_row.loss(real, by_row.in_steps(orders.mean))
            ways |= {other: judged[other].cost for other in judged if other != name}
            totals[name] += _sums(judged[name], quantiles, ways, places) + Sums(invalid=invalid)
            drawn[name].add_numbers(np.column_stack([real, orders.decision, *quantiles]))

    results, warnings = {}, warn_of_fits(run, (each["invalid"] for each in totals.values()))
    for (name, learner), own_warnings in zip(learners.items(), warnings, strict=True):
        figures = {
            "model": learner.name,
            "target": dataset.target,
            "method": run.holdout.method,
            "from": run.holdout.cut,
            **vars(costs),
            **_figures(totals[name], segmenter),
            "notes": run.notes,
            "warnings": own_warnings,
        }
        results[name] = AmountEvaluation(figures, costs, drawn[name].numbers()[0])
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


def _best_constant(rows: Dataset, costs: UnitCosts) -> float:
    """The one amount that would have cost these rows least."""
    assert rows.amounts
    counts = ClassCounts.of(rows)
    block, _, weights = counts.draw(rows, min(_ROWS_FOR_A_CONSTANT, 10**7 // len(rows.columns)))
    real = rows.amounts(block)
    by_row = costs_of(block, rows, costs)
    best = np.average(real, weights=weights)
    if by_row.under is not None and by_row.over is not None:
        order = np.argsort(real)  # passing a row ends its shortage, and starts its surplus
        slopes = np.cumsum((weights * (by_row.under + by_row.over))[order]) - weights @ by_row.under
        best = real[order[np.argmax(slopes >= 0)]]
    near = by_row.in_steps(best + np.array([-0.5, 0.5]) * (costs.step or 0))
    return float(min(near, key=lambda amount: weights @ by_row.loss(real, amount)))
