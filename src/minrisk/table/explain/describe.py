"""A model in plain values, for `show` and for a notebook."""

from collections import defaultdict
from math import exp
from typing import Any

import numpy as np

from minrisk.arrays import Floats, ratio
from minrisk.decision import Costs
from minrisk.decision.loss import arguments_of
from minrisk.errors import counted, figure, listed, quoted
from minrisk.table.data.blocks import name_position
from minrisk.table.explain.points import falling_cautions, information_values, scorecard
from minrisk.table.features.rows import MISSING
from minrisk.table.features.schema import PRESENCE, Column
from minrisk.table.learn.update import outgrown
from minrisk.table.model.counts.tally import most_keys
from minrisk.table.model.model import AMOUNT, STACKED_MODELS, Model

_FEWEST_ROWS_TO_DOUBT_A_CLASS = 20  # in a toy table, a class of one row is no sign of a slip


def describe(model: Model) -> dict[str, Any]:
    """The columns come ranked by `influence`: the factor by which each moves typical odds."""
    rows, planned = float(model.totals.sum()), model.survey.rows
    influence = dict(zip(model.schema.used, model.survey.influence, strict=True))
    keys = _keys_counted(model)
    columns = [
        {
            "name": column.name,
            "kind": "text" if column.kind == PRESENCE else column.kind,
            "treatment": _treatment(column, keys.get(column.name, 0), len(model.classes)),
            "influence": exp(min(influence.get(column.name, 0), 700)),
        }
        for column in sorted(model.schema.columns, key=lambda c: -influence.get(c.name, -1))
    ]
    if given := model.schema.given:  # the kinds were set for the user, not by them
        classes = (label for k, label in enumerate(model.classes) if k != given.rest)
        roles = {c: f"the probability of {k}" for c, k in zip(given.columns, classes, strict=True)}
        columns = [each | {"treatment": roles.get(str(each["name"]), "")} for each in columns]
    if values := information_values(model):
        columns = [each | {"information_value": values.get(str(each["name"]))} for each in columns]
    return {
        "model": model.kind,
        "target": model.target,
        "rows": rows,
        "planned_rows": planned,
        "classes": [
            {"name": label, "rows": total}
            for label, total in zip(model.classes, model.totals.tolist(), strict=True)
        ],
        "costs": _given_costs(model),
        **_worth_and_spend(model),
        "prices": [price.to_dict() for price in model.prices],
        "columns": columns,
        "interactions": _interactions(model),
        "warnings": cautions(model),
        **({"bags": len(model.bags)} if model.bags else {}),
        **({"half_life": model.decay.to_dict()} if model.decay else {}),
        **({"scorecard": scorecard(model)} if model.kind == "scorecard" else {}),
    }


def _interactions(model: Model) -> list[list[str]]:
    """The crossed columns, by the summed weight of the terms that cross them, in any bag."""
    names: dict[frozenset[str], list[str]] = {}
    weights: dict[frozenset[str], float] = defaultdict(float)
    for term in model.terms:
        for columns, weight in term.interactions(model.schema).items():
            names.setdefault(frozenset(columns), list(columns))
            weights[frozenset(columns)] += weight
    return [names[key] for key in sorted(names, key=lambda key: -weights[key]) if weights[key]]


def cautions(model: Model) -> list[str]:
    """What a user should know before trusting the model."""
    found = [
        f"The column {quoted(column)} all but gives the label away. If it is only known after "
        "the decision, leave it out."
        for column in model.survey.giveaways
    ]
    found += falling_cautions(model)
    if model.effects:
        found += model.effects.assignment.cautions(model.arms)
    if model.kind == AMOUNT and (
        wild := model.amount.wild_amount(model.totals[0] / model.unit_weights[0])
    ):
        found.append(
            f"The amount {figure(wild, 12)} dwarfs all the others, and sways every mean and risk. "
            "If it is a slip or a placeholder, empty its cell."
        )
    lone = [label for label, rows in zip(model.classes, model.totals, strict=True) if rows == 1]
    if lone and model.totals.sum() >= _FEWEST_ROWS_TO_DOUBT_A_CLASS:
        found.append(
            f"Only one row has {'each of the classes' if lone[1:] else 'the class'} "
            f"{listed(lone)}. Check that the target holds classes, each spelled one way."
        )
    if model.kind in STACKED_MODELS and model.terms and not model.weighted_terms:
        found.append(
            "The plan had too few rows of each class to weigh the evidence, so this model is the "
            "naive one. Fit it again when there are more."
        )
    elif model.challenger and model.challenger.is_ahead and not model.forgetful:
        found.append("Its latest rows behave unlike the old. Fit again, or let it forget.")
    elif outgrown(model):
        found.append("The model has outgrown its plan. A new fit would decide better.")
    return found


def importances(model: Model) -> Floats:
    """Each column's share of the influence, by its position in the table that was learned."""
    schema, shares = model.schema, np.zeros(model.schema.width)
    for (name, kind), influence in zip(schema.used.items(), model.survey.influence, strict=True):
        if kind != PRESENCE:
            shares[schema.positions[name]] = influence
    for feature, (tally, evidence) in model.marginals.words.items():
        if schema.used[name := schema.texts[feature].column] == PRESENCE:
            # A sparse matrix's columns are words of one text, and divide its influence.
            sway = np.ptp(evidence(tally.keys), axis=0) * tally.table.sum(axis=0)
            influence = model.survey.influence[list(schema.used).index(name)]
            shares[list(map(name_position, tally.keys))] = influence * ratio(sway, sway.sum())
    return ratio(shares, shares.sum())


def _given_costs(model: Model) -> list[dict[str, Any]]:
    """The cells of the loss that are not the default. A true class of None stands for any."""
    costs, actions, *_ = arguments_of(model.loss).values()
    if not isinstance(costs, dict):
        names = Costs(model.loss, model.classes).actions
        costs = {names[i]: dict(zip(names, row, strict=False)) for i, row in enumerate(costs)}
    cells = [(true, *cell) for true, row in costs.items() for cell in row.items()]
    cells += [(None, *action) for action in actions.items()]
    return [dict(zip(("true", "action", "cost"), cell, strict=True)) for cell in cells]


def _worth_and_spend(model: Model) -> dict[str, Any]:
    given = arguments_of(model.loss)
    return {
        key: [{label: name, key: amount} for name, amount in given[key].items()]
        for key, label in (("worth", "class"), ("spend", "action"))
        if given[key]
    }


def _keys_counted(model: Model) -> dict[str, int]:
    schema, marginals = model.schema, model.marginals
    tallies = {schema.categories[j].column: each.counts for j, each in marginals.levels.items()}
    tallies |= {schema.texts[j].column: each.counts for j, each in marginals.words.items()}
    return {name: len(tally.keys) - (MISSING in tally.index) for name, tally in tallies.items()}


def _treatment(column: Column, keys: int, classes: int) -> str:
    hour = "its hour, " if column.hourly else ""
    unit = "seconds" if column.notation.durations else column.notation.unit
    word = "option" if column.notation.separator else "word"
    how = {
        "number": f"in {unit}" if unit else "",
        "category": counted(keys, "level"),
        "text": f"the presence of {counted(keys, word)}",
        PRESENCE: f"the presence of {keys:,}",
        "date": f"its day as a number, {hour}its weekday and its month",
    }.get(column.kind, "")
    full = keys + 1 >= most_keys(classes)
    limit = "at the limit, so some are dropped" if full else ""
    return "; ".join(filter(None, [how, limit, column.role.wording]))
