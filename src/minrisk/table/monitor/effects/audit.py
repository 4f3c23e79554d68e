"""An audit of a model of effects, whose outcomes tell of the logged actions and not of its own."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.decision.metrics import Weights
from minrisk.decision.policy import Choices
from minrisk.errors import counted, figure, listed, quoted
from minrisk.files import match_columns
from minrisk.plain import plain
from minrisk.table.data.blocks import Block, as_batch, row_numbers
from minrisk.table.data.row_roles import NO_GROUP, groups_in
from minrisk.table.features.encoder import Encoder
from minrisk.table.features.roles import Role
from minrisk.table.learn.effects.log import with_time
from minrisk.table.model.effects import Assignment
from minrisk.table.monitor.effects.value import Logged, LogSample, PolicyValue
from minrisk.table.monitor.effects.words import rival
from minrisk.table.monitor.findings import COST_MARGINS, excess_beyond_doubt
from minrisk.table.monitor.outcomes import NONE, positions
from minrisk.table.monitor.stability import FEWEST_ROWS
from minrisk.table.predict.predictor import Predictor


class PolicyAudit:
    """Gathers the rows that have an action and an outcome, and judges the policy on them."""

    def __init__(self, predictor: Predictor, decision: str | None) -> None:
        """Without the model's treatment column, a recorded `decision` is what was done."""
        self._predictor, self._sample = predictor, LogSample(len(predictor.columns))
        roles = {column.name: column.role for column in predictor.model.schema.columns}
        names = {roles[n]: own for n, own in match_columns(roles, predictor.columns).items()}
        self._columns = Assignment(
            names.get(Role.TREATMENT, decision or ""), names.get(Role.PROPENSITY, "")
        )
        self._group, self._outcomes = names.get(Role.GROUP), 0

    def add(
        self, block: Block, choices: Choices, labels: Ints, weights: Floats, parts: list[Ints]
    ) -> None:
        """Take in the next rows."""
        self._outcomes += int(((labels != NONE) & (choices.chosen != NONE)).sum())
        arms, groups = np.full(len(block), NONE), None
        if column := self._columns.column:
            arms = positions(block, column, self._predictor.policy.costs.actions)[0]
        if self._group:
            groups = groups_in(as_batch(block, [self._group]), self._group)
            groups = np.where(groups == NO_GROUP, row_numbers(block), groups)
        places = np.reshape(parts, (len(parts), len(block))).T
        labels = np.where(weights > 0, labels, NONE)
        self._sample.add_complete(
            Logged(block, choices, arms, labels, Weights.of(weights, groups), places)
        )

    def amend(
        self, figures: dict[str, Any], parts: Mapping[str, Callable[[int], str]]
    ) -> Iterator[str]:
        """Add the policy's value to an audit's `figures`, and yield any warnings."""
        predictor, model = self._predictor, self._predictor.model
        if self._sample.seen < FEWEST_ROWS:
            if self._outcomes:
                column = model.effects and model.effects.assignment.column
                yield (
                    f"The outcomes are not used: it takes {FEWEST_ROWS} rows that also have, in "
                    f"the column {quoted(column)}, one of the actions {listed(model.arms)}."
                )
            return
        rows = self._sample.as_added()
        schema = with_time(model.schema, rows.block, figures["time"])
        encoder = Encoder(schema, predictor.columns, predictor.named)
        value = PolicyValue(rows, encoder, predictor.policy.costs, self._columns)
        found = value.figures(parts)
        for key in parts:
            earlier = {part["name"]: part for part in figures[key]}
            found[key] = [earlier[part["name"]] | part for part in found[key]]
        found |= {"rows": figures["rows"], "limited": bool(predictor.policy.prices)}
        figures |= {key: plain(each) for key, each in found.items()}
        figures["without_outcome"] = figures["rows"] - figures["without_decision"] - self._outcomes
        yield from value.log.assignment.cautions(())
        if lacking := self._sample.incomplete:
            yield (
                f"The costs leave out {counted(lacking, 'row')} with no outcome or no known "
                "action. That biases them, if an outcome's being known depends on it."
            )
        stated, weight = figures["stated_cost"], rows.weights.values.sum()
        if excess_beyond_doubt(model, value.excess, weight, stated) > 0:
            figures["cost_exceeded"] = True
            figures["alarms"].append(
                f"The policy costs {figure(figures['cost'])} a row, against the {figure(stated)} "
                "that was stated."
            )
        way = rival(figures)
        if way and way["saving"] < COST_MARGINS * (way["saving_interval"][0] - way["saving"]):
            figures["alarms"].append(
                f"The policy costs {figure(-way['saving'])} a row more than {way['way']}."
            )
