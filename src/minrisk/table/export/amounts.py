"""An amount's decision, written once for ONNX and SQL. It follows `Forecast` and `choose`."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import pairwise
from operator import add, mul
from typing import Any, Generic, Protocol

import numpy as np

from minrisk.arrays import Floats
from minrisk.decision.arithmetic import parse
from minrisk.decision.newsvendor import INTERVAL, Orders
from minrisk.table.export.arithmetic import V, amount_of
from minrisk.table.export.program import Program
from minrisk.table.model.forecast import LARGEST_ODDS, LARGEST_SCORE, LEVELS, MASSES


class Writer(Protocol[V]):
    """What a format does beyond arithmetic."""

    def operand(self, name: str | float) -> V:
        """A column as a number, or a constant."""

    def keep(self, value: V) -> V:
        """The value, worked out once however often it is used."""

    def total(self, term: Callable[..., V], *columns: Floats) -> V:
        """For each row, the sum of `term` over the lines of a table of these columns."""


def orders(program: Program, writer: Writer[V], scores: Sequence[V]) -> dict[str, V]:
    """The columns that `decide` adds. A row that lacks a cost has no decision and no risk."""
    belief, costs, keep = _Belief(program, writer, scores), program.unit_costs, writer.keep
    mean = best = belief.expected(lambda amount: amount)
    lacking = writer.operand(0.0)
    if not costs.is_squared:
        given = (cost for cost in (costs.under, costs.over) if cost is not None)
        expressions = (
            parse(c, program.schema.positions) if isinstance(c, str) else c for c in given
        )
        under, over = (keep(amount_of(each, writer.operand)) for each in expressions)
        lacking = keep((over < 0.0).choose(np.nan, (under + over) * 0.0))
        level = keep((under > 0.0).choose(under / (under + over).missing_if_zero(), 0.0))
        best = belief.quantile(level)
        best = keep((level > 0.0).choose(best, 0.0)) if program.shape.is_never_negative else best

    def risk(decided: V) -> V:
        def loss(amount: V) -> V:
            short = amount - decided
            return short * (short if costs.is_squared else (short > 0.0).choose(under, over * -1.0))

        return belief.expected(loss)

    if step := costs.step:
        packs = [best // step + each for each in (0.0, 1.0)]
        fewer, more = (keep(each / (1 / step) if step < 1 else each * step) for each in packs)
        best = keep((risk(more) < risk(fewer)).choose(more, fewer))
    low, high = (belief.quantile(writer.operand(level)) for level in INTERVAL)
    found = keep(best + lacking), keep(risk(best) + lacking), mean, low, high
    return dict(zip(Orders._fields, found, strict=True))


class _Belief(Generic[V]):
    def __init__(self, program: Program, writer: Writer[V], scores: Sequence[V]) -> None:
        self._shape, self._writer = program.shape, writer
        self._centre, spread, odds = scores
        self._spread = writer.keep(_clip(spread, -LARGEST_SCORE, LARGEST_SCORE).through("exp"))
        against = (_clip(odds, -LARGEST_ODDS, LARGEST_ODDS) * -1.0).through("exp")
        self._share = writer.keep(writer.operand(1.0) / (against + 1.0))  # of the atom
        ramps = [
            writer.keep(_clip((self._centre - low) / (high - low), 0.0, 1.0))
            for low, high in pairwise(self._shape.knots)
        ]
        self._ramps, self._rises = ramps, np.diff(self._shape.errors, axis=0, prepend=0)

    def _between_knots(self, rises: Iterable[Any]) -> Any:
        """A value that gains one of the `rises` at each knot."""
        first, *others = rises
        return reduce(add, map(mul, self._ramps, others), self._writer.operand(0.0) + first)

    def _amount(self, error: V) -> V:
        shape = self._shape
        value = _clip(self._centre + self._spread * error, *shape.scale.transform(shape.bounds))
        sinh = (value.through("exp") - (value * -1.0).through("exp")) / 2.0
        amount = sinh * shape.scale.unit + shape.scale.origin
        return (amount + 0.5).through("floor") if shape.is_whole else amount

    def expected(self, function: Callable[[V], V]) -> V:
        writer, atom = self._writer, self._shape.atom
        rest = writer.total(
            lambda mass, *rises: function(self._amount(self._between_knots(rises))) * mass,
            MASSES,
            *self._rises,
        )
        if atom is None:
            return rest
        return writer.keep(rest + (function(writer.operand(atom)) - rest) * self._share)

    def quantile(self, level: V) -> V:
        writer, atom = self._writer, self._shape.atom
        if atom is None:
            return self._quantile_of_rest(level)
        rest = self._share * -1.0 + 1.0
        below, above = writer.keep(level / rest), writer.keep((level - self._share) / rest)
        lower, upper = self._quantile_of_rest(below), self._quantile_of_rest(above)
        found = writer.keep(((below < 1.0) & (lower < atom)).choose(lower, atom))
        return writer.keep(((above > 0.0) & (upper > found)).choose(upper, found))

    def _quantile_of_rest(self, level: V) -> V:
        """The errors are interpolated as a sum of ramps."""
        writer, rises, widths = self._writer, self._rises, np.diff(LEVELS)
        rise = writer.total(
            lambda start, width, *slopes: (
                _clip(level - start, 0.0, width) * self._between_knots(slopes)
            ),
            LEVELS[:-1],
            widths,
            *(np.diff(rises) / widths),
        )
        amount = writer.keep(self._amount(rise + self._between_knots(rises[:, 0])))
        return writer.keep(_clip(amount, *self._shape.bounds))


def _clip(value: V, low: Any, high: Any) -> V:
    clipped: V = (value < low).choose(low, (value > high).choose(high, value))
    return clipped
