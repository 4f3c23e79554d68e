"""The columns that `decide` adds to a table's rows, wherever the probabilities came from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from math import prod
from operator import add
from typing import Any, Generic, Protocol, TypeAlias, TypeGuard, TypeVar

import numpy as np
import polars as pl

from minrisk.arrays import Floats, Ints
from minrisk.compiled import stream_in_threads
from minrisk.decision.limits import FREE, Spending, Usage
from minrisk.decision.policy import Choices, Policy
from minrisk.errors import MinriskError, counted, warn
from minrisk.table.data.blocks import Block, slices
from minrisk.table.monitor.drift import Drift


class Decided(Protocol):
    """Some rows, each decided on its own."""

    @property
    def choices(self) -> Choices: ...

    @property
    def skipped(self) -> Ints: ...


T = TypeVar("T")
D = TypeVar("D", bound=Decided)


class Columns:
    """`decision`, `risk` and `p_<class>`; with `risks`, every risk and every limit's price."""

    def __init__(self, policy: Policy, risks: bool = False) -> None:
        self.policy, self._risks, costs = policy, risks, policy.costs
        self.usage: list[Usage | Spending] = []  # once the batch has been allotted
        alike = len({type(action) for action in costs.actions}) == 1  # a column has one type
        self.actions = costs.actions if alike else [str(action) for action in costs.actions]
        self.names = ["decision", "risk", *(f"p_{outcome}" for outcome in costs.outcomes)]
        self.names += [f"risk_{action}" for action in costs.actions if risks]
        self._priced = [*policy.limits.actions, *(["budget"] if policy.limits.paid else [])]
        self.names += [f"price_{name}" for name in self._priced if risks]

    @property
    def is_limited(self) -> bool:
        return bool(self.policy.limits)

    def numbers(self, choices: Choices) -> list[Floats]:
        """The columns that follow `decision`."""
        probabilities = choices.probabilities
        numbers = [choices.risk, *probabilities.reshape(-1, prod(probabilities.shape[1:])).T]
        if self._risks:
            prices = [each.price for each in self.usage] or [0.0] * len(self._priced)
            numbers += [*choices.risks.T, *(np.full(len(choices.chosen), p) for p in prices)]
        return numbers

    def frame(
        self,
        choices: Choices,
        skipped: Ints,
        reasons: Sequence[Sequence[str | None]] = (),
        sureness: Sequence[Floats] = (),
    ) -> pl.DataFrame:
        """A row that was `skipped` keeps only its probabilities, and the ends of any intervals."""
        columns = [pl.Series(self.actions).gather(choices.chosen)]
        columns += [pl.Series(each) for each in self.numbers(choices)]
        ends = range(len(columns), len(columns) + len(sureness) - 1)
        columns += [pl.Series(each) for each in sureness]
        columns += [pl.Series(each, dtype=pl.String) for each in reasons]
        if len(skipped):
            kept = {*range(2, 2 + len(self.policy.costs.outcomes)), *ends}
            columns = [c if n in kept else c.scatter(skipped, None) for n, c in enumerate(columns)]
        return pl.DataFrame(dict(zip(self.names, columns, strict=True)))

    def options(self, decided: Decided) -> tuple[Floats, Ints]:
        """All that `allot` needs to know of some rows: a number for each limit, and one more."""
        return self.policy.options(decided.choices), decided.skipped

    def allot(self, blocks: Iterable[tuple[Floats, Ints]]) -> Ints:
        """Each row's part in keeping the limits, given the `options` of all of a batch's blocks."""
        taking_part = [np.zeros(0, dtype=bool)]

        def without_skipped() -> Iterator[Floats]:
            for options, skipped in blocks:
                taking_part.append(np.ones(options.shape[1], dtype=bool))
                taking_part[-1][skipped] = False
                yield options[:, taking_part[-1]] if len(skipped) else options

        actions, self.usage = self.policy.limits.allocate(without_skipped())
        mask = np.concatenate(taking_part)
        if mask.all():
            return actions
        allotted = np.full(len(mask), FREE, dtype=actions.dtype)
        allotted[mask] = actions
        return allotted


class BaseAnnotator(ABC, Generic[T]):
    """Decides blocks of rows, and notes what they give to warn about."""

    names: list[str]  # of the added columns
    actions: list[Any]  # that a decision may be; none for an amount
    usage: list[Usage | Spending]  # of any limits, once the batch has been allotted

    @property
    @abstractmethod
    def rows_at_once(self) -> int:
        """How many rows to decide together in bounded memory."""

    @abstractmethod
    def decide(self, block: Block) -> T:
        """Each row on its own, as if there were no limits."""

    @abstractmethod
    def annotate(self, decided: T, allotted: Ints | None = None) -> tuple[pl.DataFrame, Drift]:
        """The added columns. Under limits, the rows' part of what `allot` gave is needed."""

    def __call__(self, block: Block, allotted: Ints | None = None) -> tuple[pl.DataFrame, Drift]:
        parts = dealt(slices(block, self.rows_at_once), len, allotted)
        found = (self.annotate(self.decide(rows), own) for rows, own in parts)
        frames, drifts = zip(*found, strict=True)
        return pl.concat(frames), reduce(add, drifts)

    def warn(self, drift: Drift, whole_table: bool = True) -> None:
        warn_of_skipped(drift.skipped, drift.rows)


class PolicyAnnotator(Columns, BaseAnnotator[D]):
    """Decides among the actions of a policy, which may have limits on a batch."""

    def together(self, blocks: Iterable[D]) -> Iterator[tuple[pl.DataFrame, Drift]]:
        """The added columns of a whole batch under limits, in one pass, as it fits in memory."""
        blocks = list(blocks)
        allotted = self.allot(map(self.options, blocks))
        parts = dealt(blocks, lambda decided: len(decided.choices.chosen), allotted)
        return stream_in_threads(lambda part: self.annotate(*part), parts)

    def block_options(self, block: Block) -> list[tuple[Floats, Ints]]:
        """The first pass under limits: a block's `options`."""
        return [self.options(self.decide(rows)) for rows in slices(block, self.rows_at_once)]


AnyAnnotator: TypeAlias = BaseAnnotator[Any]


def has_limits(annotator: AnyAnnotator) -> TypeGuard[PolicyAnnotator[Any]]:
    return isinstance(annotator, PolicyAnnotator) and annotator.is_limited


def dealt(
    parts: Iterable[T], rows: Callable[[T], int], allotted: Ints | None
) -> Iterator[tuple[T, Ints | None]]:
    """Consecutive parts of a batch, each with its own stretch of what was allotted, if any was."""
    end = 0
    for part in parts:
        start, end = end, end + rows(part)
        if allotted is not None and end > len(allotted):
            raise MinriskError("The table grew between the two passes that limits take. Try again.")
        yield part, None if allotted is None else allotted[start:end]


def warn_of_skipped(skipped: int, rows: int) -> None:
    if skipped:
        warn(
            f"Left {skipped:,} of {counted(rows, 'row')} with no decision, for lack of an amount "
            "that the costs need."
        )
