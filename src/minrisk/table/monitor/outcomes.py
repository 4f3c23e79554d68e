"""What became of audited rows: the decisions that a table records, and the true classes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from minrisk.arrays import Floats, Ints
from minrisk.decision.labels import position_of
from minrisk.decision.newsvendor import Orders, risk_of
from minrisk.decision.policy import Choices, Policy
from minrisk.decision.probabilities import sound_rows
from minrisk.errors import MinriskError, listed, quoted, warn
from minrisk.files import find_column, match_columns
from minrisk.table.data import frames
from minrisk.table.data.amounts import amounts_in
from minrisk.table.data.blocks import Block, as_batch
from minrisk.table.data.bounds import MOST_CLASSES
from minrisk.table.data.labels import level_key
from minrisk.table.predict.amounts import AmountDecisions
from minrisk.table.predict.costs import plain_numbers
from minrisk.table.predict.predictor import BasePredictor, Decisions, Predictor

NONE = -1  # in place of a class or an action

_ROWS_AT_ONCE = 2**17  # of a table of outcomes, of which only two columns are kept
_PREFIXES = ("minrisk_minrisk_", "minrisk_", "")  # that `decide` gives its columns, latest first


def positions(block: Block, column: str, known: Sequence[Any]) -> tuple[Ints, Counter[str]]:
    """Each row's place among the `known` labels, or `NONE`; and the rows with each other label."""
    codes, levels = as_batch(block, [column]).levels(column)
    if len(levels) > 2 * MOST_CLASSES:
        raise MinriskError(
            f"The column {quoted(column)} has {len(levels):,} different values, such as "
            f"{listed(levels[:3])}. It should have only {listed(known)}."
        )
    spelled = {level_key(str(label)): place for place, label in enumerate(known)}
    sizes = np.bincount(codes[codes >= 0], minlength=len(levels)).tolist()
    places, others = [], Counter[str]()
    for name, size in zip(levels, sizes, strict=True):
        place = position_of(name, known)
        places.append(spelled.get(level_key(name), NONE) if place is None else place)
        others[name] = size * (places[-1] == NONE)
    return np.array([*places, NONE])[codes], +others


@dataclass(frozen=True, eq=False)
class Outcomes:
    """A table of outcomes by key. It is held in memory, sorted, while the rows stream past."""

    key: str  # as the audited rows name it
    keys: pl.Series
    labels: Ints  # or amounts
    others: Counter[str]  # the labels that are no class
    unknown: float = NONE

    @classmethod
    def read(cls, table: Any, key: str, target: str, classes: Sequence[Any] | None) -> Self:
        """With no `classes`, the outcomes are amounts."""
        unknown = np.nan if classes is None else NONE
        columns = frames.header(table).columns
        own = find_column(key, columns)
        rest = [column for column in columns if column != own]
        if not rest:
            raise MinriskError(f"The outcomes have only the key {quoted(own)}. Add their classes.")
        if rest[1:] and not match_columns([target], rest):
            lack = f"The outcomes have no column {quoted(target)}. " if target else ""
            raise MinriskError(f"{lack}Say which of {listed(rest)} has the classes (--target; y).")
        target = find_column(target, rest) if rest[1:] else rest[0]

        def pairs(block: Block) -> tuple[pl.DataFrame, Counter[str]]:
            labels, others = (
                (amounts_in(target, block), Counter())
                if classes is None
                else positions(block, target, classes)
            )
            return pl.DataFrame({"key": _keys(block, own), "label": labels}), others

        parts, others = zip(*frames.map_blocks(pairs, table, _ROWS_AT_ONCE), strict=True)
        found = (
            pl.concat(parts).drop_nulls().filter(pl.col("label") != unknown).unique().sort("key")
        )
        if len(twice := found["key"].filter(found["key"].is_duplicated())):
            noun = "amount" if classes is None else "class"
            raise MinriskError(
                f"The outcomes give more than one {noun} for the key {quoted(twice[0])}. Keep one "
                "row for each key."
            )
        return cls(key, found["key"], found["label"].to_numpy(), sum(others, Counter()), unknown)

    @property
    def unmatched(self) -> str:
        """The warning for rows of which none has an outcome."""
        return (
            f"No row's {quoted(self.key)} has an outcome. Check that both tables spell their keys "
            "alike."
        )

    def of(self, block: Block) -> Ints:
        """Each row's outcome, or `unknown`."""
        if not len(self.keys):
            return np.full(len(block), self.unknown)
        keys = _keys(block, self.key)
        places = self.keys.search_sorted(keys.fill_null("")).clip(0, len(self.keys) - 1)
        matches = (self.keys.gather(places) == keys).fill_null(False).to_numpy()
        return np.where(matches, self.labels[places.to_numpy()], self.unknown)


def _keys(block: Block, column: str) -> pl.Series:
    """As levels, so that 17 in one kind of file is 17.0 in another."""
    codes, levels = as_batch(block, [column]).levels(column)
    return levels.cast(pl.String).extend_constant(None, 1).gather(codes % (len(levels) + 1))


@dataclass(frozen=True)
class Recorded:
    """The columns that an earlier `decide` added, perhaps by a model that has since changed."""

    columns: dict[str, str]  # by their names without a prefix

    @property
    def decision(self) -> str:
        return self.columns["decision"]

    @classmethod
    def among(cls, columns: Sequence[str], predictor: BasePredictor, sample: Block) -> Self | None:
        """None where there is no column of decisions, or the `sample` has none in it."""
        model, names = predictor.model, list(Orders._fields)
        taken = {model.target, *predictor.encoder.names.values()}
        if model.effects:
            taken.add(model.effects.assignment.column)
        if isinstance(predictor, Predictor):
            names = ["decision", *(f"p_{label}" for label in model.classes if not model.effects)]
        spare = [column for column in columns if column not in taken]
        for prefix in _PREFIXES:
            found = match_columns([prefix + name for name in names], spare)
            if decision := found.get(f"{prefix}decision"):
                if lack := _lack_of_decisions(sample, decision, predictor):
                    warn(
                        f"The column {quoted(decision)} has {lack}, so the model's own decisions "
                        "are judged."
                    )
                    return None
                return cls({name.removeprefix(prefix): own for name, own in found.items()})
        return None

    def _numbers(self, block: Block, names: Iterable[str]) -> dict[str, Floats]:
        columns = {name: self.columns[name] for name in names if name in self.columns}
        cells = as_batch(block, columns.values())
        return {name: cells.numbers(column)[0] for name, column in columns.items()}

    def choices(self, block: Block, decided: Decisions, policy: Policy) -> Choices:
        """As they were made and stated then. A row that has no known action has `NONE`."""
        choices, names = decided.choices, [f"p_{label}" for label in policy.costs.classes]
        if self.columns.keys() >= set(names):
            stated = np.column_stack([*self._numbers(block, names).values()])
            valid = sound_rows(stated)[:, None]
            choices = policy.choose(np.where(valid, stated, choices.probabilities), choices.amounts)
        return replace(choices, chosen=positions(block, self.decision, policy.costs.actions)[0])

    def orders(self, block: Block, decided: AmountDecisions) -> Orders:
        """The same for amounts, with NaN for none. What is not recorded, the model says of them."""
        given = self._numbers(block, Orders._fields)
        decision = given.pop("decision")
        risk = risk_of(decided.forecast, decided.costs, decision)
        orders = decided.orders._replace(decision=decision, risk=risk)
        if {"mean", "risk"} <= given.keys():
            # A recorded risk may be in other costs. Of the same forecast, ours is in these.
            is_ours = np.isclose(given["mean"], orders.mean, atol=0)
            given["risk"] = np.where(is_ours, np.nan, given["risk"])
        known = {n: np.where(np.isnan(v), getattr(orders, n), v) for n, v in given.items()}
        return orders._replace(**known)


def _lack_of_decisions(sample: Block, column: str, predictor: BasePredictor) -> str:
    """What a column lacks, if it has another meaning than a decision of this model."""
    if not isinstance(predictor, Predictor):
        return "no amounts" if np.isnan(plain_numbers(sample, column)).all() else ""
    actions = predictor.policy.costs.actions
    is_other = (positions(sample, column, actions)[0] == NONE).all()
    return f"none of the actions {listed(actions)}" if is_other else ""
