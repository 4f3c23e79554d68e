"""What a model of effects is worth: its held-out decisions, judged on the log that it came from."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from minrisk.errors import counted, listed, warn
from minrisk.files import find_column
from minrisk.plain import plain
from minrisk.result import Result
from minrisk.summary import Chart, Summary
from minrisk.table.data.blocks import row_numbers
from minrisk.table.evaluate.cross_validation import Run
from minrisk.table.explain.describe import cautions
from minrisk.table.features.encoder import Encoder, InvalidCells
from minrisk.table.learn.effects.arms import action_columns
from minrisk.table.learn.effects.log import with_time
from minrisk.table.model.effects import Assignment
from minrisk.table.monitor.effects import wording
from minrisk.table.monitor.effects.value import Logged, LogSample, PolicyValue
from minrisk.table.monitor.outcomes import positions
from minrisk.table.settings import FitSettings, has_goals


class PolicyEvaluation(Result):
    """What a policy would cost for each held-out row of a log, had it chosen the actions."""

    def __init__(self, figures: dict[str, Any]) -> None:
        self._figures: dict[str, Any] = {key: plain(each) for key, each in figures.items()}

    @property
    def cost(self) -> float:
        """The doubly robust estimate."""
        return float(self._figures["cost"])

    @property
    def stated_cost(self) -> float:
        """What the model expected the policy to cost."""
        return float(self._figures["stated_cost"])

    def to_dict(self) -> dict[str, Any]:
        """All that `minrisk evaluate --json` prints: intervals, other ways and the Qini curve."""
        return deepcopy(self._figures)

    def summary(self) -> Summary:
        """The policy's cost beside each single action's and the logged actions'."""
        figures = self._figures
        method = f"The {figures['model']} model of effects, {figures['method']}"
        *lead, assumption = wording.sentences(figures)
        return Summary(
            [f"{method}: {counted(figures['rows'], 'row')}.", *lead],
            assumption,
            figures["limits"],
            *wording.tables(figures),
            title=f"Effects of {figures['treatment']}",
            headline=wording.headline(figures),
            method=f"{method}.",
            warnings=figures["warnings"],
        )

    def charts(self) -> list[Chart]:
        """The Qini curve, and the savings."""
        return wording.charts(self._figures)


def evaluate_policy(run: Run, settings: FitSettings, time: str | None) -> PolicyEvaluation:
    """The value of the held-out decisions of a model of these settings."""
    table, policy, trial, segmenter = run.holdout.table, run.task.policy, run.trial, run.segmenter
    treatment, *propensity = action_columns(table, settings)
    columns, costs = Assignment(treatment, "".join(propensity)), policy.costs
    sample, invalid = LogSample(len(table.columns)), InvalidCells()
    for block, labels, weights, _, (scored,) in run.tested:
        if weights.groups is None and (weights.counts < 1).any():  # a row is tested several times
            weights = weights._replace(groups=row_numbers(block))
        arms = positions(block, columns.column, costs.actions)[0]
        parts = segmenter.places(block)[:, None] if segmenter else np.zeros((len(block), 0))
        sample.add_complete(Logged(block, scored.choices, arms, labels, weights, parts))
        invalid += scored.invalid
    invalid.report()
    rows, model = sample.as_added(), trial.first[0].model
    assert model
    assert model.effects
    columns = replace(columns, left_out=model.effects.assignment.left_out)
    time = time or settings.time
    schema = with_time(model.schema, rows.block, time and find_column(time, table.columns))
    value = PolicyValue(rows, Encoder(schema, table.columns, table.named), costs, columns)
    value.log.require_overlap(costs.actions)

    warnings = [*run.holdout.observations.warnings, *cautions(replace(model, effects=None))]
    warnings += value.log.assignment.cautions(model.arms)
    if sample.incomplete:
        rest = counted(sample.incomplete, "tested row")
        warnings.append(f"Left out {rest} with none of the actions {listed(costs.actions)}.")
    for warning in warnings:
        warn(warning)
    usage = [used for ration in trial.rations for used in ration.usage]
    prices = trial.typical_prices(0) + [p for ration in trial.rations for p in ration.prices]
    budget = next((price.share for price in prices if price.on_spend), None)
    if policy.limits.budget is not None:
        budget = policy.limits.budget / rows.weights.values.sum()
    return PolicyEvaluation(
        {"model": settings.name, "target": run.target, "method": run.holdout.method}
        | value.figures({"segments": segmenter.name} if segmenter else {})
        | {
            "by": segmenter and segmenter.column,
            "limited": bool(policy.limits) or has_goals(settings),
            "limits": [*map(str, usage), *(price.wording(costs) for price in prices)],
            "gain_by_budget": value.gain_by_budget(budget) if budget else None,
            "warnings": warnings,
        }
    )
