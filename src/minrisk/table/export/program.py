"""All that an export computes, as plain data."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from minrisk.arrays import Floats
from minrisk.columns.dates import MONTHS, WEEKDAYS
from minrisk.decision.arithmetic import Expression, cost_columns, parse
from minrisk.decision.policy import Policy
from minrisk.errors import MinriskError, listed, quoted, warn
from minrisk.table.export.levels import Vocabulary
from minrisk.table.features.rows import MISSING, Levels
from minrisk.table.features.schema import PRESENCE
from minrisk.table.features.spellings import Spellings
from minrisk.table.model.axes import Axis, LevelAxis
from minrisk.table.model.forecast import SCORES
from minrisk.table.model.forms.ensemble import Ensemble
from minrisk.table.model.forms.formula import Formula
from minrisk.table.model.forms.lookups import Lookup, SparseLookup
from minrisk.table.model.model import AMOUNT, Model
from minrisk.table.settings import is_estimate

_NEVER = -1e100  # the logarithm of a prior of 0, since SQL has no infinity
_CALENDAR = {"weekday": WEEKDAYS, "month": MONTHS}


class Program:
    """Scores are the sum of the `formulas`, which hold the priors too.

    Any `effects` turn those of the classes into those of the `outcomes`. An amount's three scores
    stand in the place of the classes.
    """

    def __init__(self, model: Model) -> None:
        self.schema, self.classes, self.effects = model.schema, model.classes, model.effects
        self.target, self._spellings = model.target, model.spellings
        _refuse_words(model)
        if is_estimate(model.priors):
            warn("An export sees no batch to estimate priors from, so it keeps those of training.")
        with np.errstate(divide="ignore"):
            log_priors = np.maximum(np.log(model.prior()), _NEVER)
        if model.effects:  # which have the priors among their lookups
            log_priors = np.zeros(len(log_priors))
        formulas = [*model.formulas, Formula([Lookup((), log_priors[:, None])])]
        self.is_amount, self.unit_costs = model.kind == AMOUNT, model.unit_costs
        if self.is_amount:
            self.classes, self.shape, formulas = (
                (*SCORES,),
                model.amount.shape,
                [model.amount.formula],
            )
        plain = Formula([form for f in formulas if f.is_plain for form in f.forms])
        self.formulas = [plain, *(formula for formula in formulas if not formula.is_plain)]
        forms = [form for formula in self.formulas for form in formula.forms]
        forms += model.effects.lookups if model.effects else ()
        binned = (form for form in forms if isinstance(form, Lookup | SparseLookup | Ensemble))
        axes = (axis for form in binned for axis in form.axes)
        self.axes: dict[Axis, int] = {axis: n for n, axis in enumerate(dict.fromkeys(axes))}

        policy = Policy(model.loss, model.classes, prices=model.prices, arms=model.arms)
        costs = policy.costs
        self.outcomes = costs.outcomes
        self.actions = (
            costs.actions if len(set(map(type, costs.actions))) == 1 else [*map(str, costs.actions)]
        )
        self.costs = self._parse({by: costs.factors(by) for by in (None, *costs.columns)})
        self.surcharges = self._parse(policy.surcharges)
        self.costed = cost_columns(
            [*costs.columns, *self.unit_costs.columns], self.schema.positions
        )
        self.inputs = self._inputs()

    def _parse(self, matrices: Mapping[str | None, Any]) -> list[tuple[Expression, Floats]]:
        """Each amount, with the part of the matrix [outcome, action] that it multiplies."""
        arms = len(self.effects.arms) if self.effects else 1
        applies = np.eye(arms).repeat(len(self.outcomes) // arms, axis=0)  # under its own arm alone
        return [
            (
                1.0 if by is None else parse(by, self.schema.positions),
                np.tile(matrix, (arms, 1)) * applies,
            )
            for by, matrix in matrices.items()
        ]

    def _inputs(self) -> dict[str, str]:
        """The kind of each column that is read, in the order of the table that was learned."""
        used = self.schema.used
        kinds = {name: used[name] for name in self.schema.positions if name in used}
        for name in self.costed:
            if kinds.setdefault(name, "number") == "date":
                raise MinriskError(f"A cost names {quoted(name)}, which holds dates.")
        return kinds

    def vocabulary(self, feature: int) -> Vocabulary:
        column, aspect = self.schema.categories[feature]
        if aspect:
            names = [MISSING, *_CALENDAR[aspect]]
            return Vocabulary((), Levels(np.arange(len(names)), names))
        axes = [a for a in self.axes if isinstance(a, LevelAxis) and a.feature == feature]
        keys = LevelAxis.finest(axes).keys
        recorded = self._spellings[feature] if self._spellings[feature:] else Spellings()
        return Vocabulary.of(keys, self.schema.notations[column], recorded)


def _refuse_words(model: Model) -> None:
    used = model.schema.used
    if PRESENCE in used.values():
        raise MinriskError("A model of a sparse matrix cannot be exported. Fit it on a dense one.")
    if texts := [name for name, kind in used.items() if kind == "text"]:
        raise MinriskError(
            f"Cannot export the text of {listed(texts)}, since ONNX and SQL cannot split it into "
            "the same words or ticked options. Fit again, ignoring it or with the kind 'category'."
        )
