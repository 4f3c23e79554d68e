"""The pass over the audited rows, which adds up their drift and their costs."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain
from operator import add
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from minrisk.additive import Additive, ByKey
from minrisk.arrays import Floats, Ints, members
from minrisk.compiled import stream_in_threads
from minrisk.decision.policy import Choices
from minrisk.errors import MinriskError, counted, listed, quoted, warn
from minrisk.files import Batch, Table, find_column, match_columns
from minrisk.table.data import frames
from minrisk.table.data.blocks import Block
from minrisk.table.data.dataset import Progress, no_progress
from minrisk.table.data.in_memory import is_frame
from minrisk.table.data.row_roles import cells_beside
from minrisk.table.data.row_sample import LowestRows
from minrisk.table.data.segments import SAMPLED_ROWS, Segmenter
from minrisk.table.model.model import AMOUNT
from minrisk.table.monitor.drift import Drift, Monitor
from minrisk.table.monitor.findings import cost_findings, findings
from minrisk.table.monitor.outcomes import NONE, Outcomes, Recorded, positions
from minrisk.table.monitor.periods import by_period, latest_period
from minrisk.table.monitor.result import Audit
from minrisk.table.monitor.stability import Change, Histograms
from minrisk.table.monitor.sums import Sums, Unresolved
from minrisk.table.monitor.wording import Figures
from minrisk.table.predict.predictor import BaseDecisions, BasePredictor, Predictor

P = TypeVar("P", bound=BasePredictor)
S = TypeVar("S")

_KEPT_ROWS = 4_000  # to look new levels up in, and to find a column's impact to about a point


class Rows(NamedTuple):
    """A block, and its part of any values that were given beside the table."""

    block: Block
    y: Block
    by: Block


@dataclass(frozen=True, eq=False)
class _Found(Additive):
    """What some rows showed."""

    drift: Drift
    whole: Sums
    unresolved: Unresolved
    segments: ByKey[int, Sums]
    periods: ByKey[int, Sums]
    histograms: ByKey[int, Histograms]  # by period
    others: Counter[str]  # outcomes that are no class


class Counted(NamedTuple):
    """Some rows with their choices, classes and weights, and what they showed."""

    rows: Rows
    choices: Choices
    labels: Ints
    weights: Floats
    found: _Found


def audit(
    kind: Callable[..., "BaseAuditor[Any]"],
    predictor: BasePredictor,
    table: Any,
    y: Any = None,
    by: Any = None,
    time: str | None = None,
    outcomes: Any = None,
    key: str | None = None,
    progress: Progress = no_progress,
) -> Audit:
    """One pass over files, a frame or an array, and one before it to plan `by` or `time`."""
    _check(y, by, time, outcomes, key)
    auditor = kind(predictor, table, y, by, progress)
    if key is not None:
        target, model = y or predictor.model.target, predictor.model
        key = find_column(key, auditor.columns)
        auditor.outcomes = Outcomes.read(
            outcomes, key, target, None if model.kind == AMOUNT else model.classes
        )
    else:
        auditor.find_target(y)
    auditor.plan_parts(by, time)
    return auditor.run()


def _check(y: Any, by: Any, time: Any, outcomes: Any, key: Any) -> None:
    for name, given in {"y": y, "by": by}.items():
        if not isinstance(given, Sized | None):
            raise MinriskError(f"{name} must name a column, or hold a value for each row.")
    for name, given in {"time": time, "key": key}.items():
        if not isinstance(given, str | None):
            raise MinriskError(f"{name} must name a column of X.")
    if (outcomes is None) != (key is None):
        raise MinriskError("Give the outcomes (--outcomes) and their key (--key) together.")
    if outcomes is None:
        return
    if not (isinstance(outcomes, Table) or is_frame(outcomes) or frames.is_lazy(outcomes)):
        raise MinriskError(
            f"outcomes must be a frame with the column {quoted(key)} and one of classes. "
            "read_table makes one from a file."
        )
    if not isinstance(y, str | None):
        raise MinriskError("With a table of outcomes, y may only name its column of classes.")


class BaseAuditor(ABC, Generic[P]):
    """Goes through the audited rows, with their outcomes, segments and periods."""

    def __init__(self, predictor: P, table: Any, y: Any, by: Any, progress: Progress) -> None:
        self._predictor, self._table, self._progress = predictor, table, progress
        self._model, self._monitor = predictor.model, Monitor(predictor)
        self.columns = frames.header(table).columns
        self._beside = _beside(y, "y", "label"), _beside(by, "by", "segment")
        self.outcomes: Outcomes | None = None
        self._target: str | None = None
        self._by: Segmenter | None = None
        self._time: Segmenter | None = None
        self._kept = LowestRows(_KEPT_ROWS)

    def find_target(self, y: Any) -> None:
        """Unless it is given, the column that the model learned from, if the rows have it."""
        if y is None:
            own = self._model.target
            self._target = match_columns([own], self.columns).get(own) if own else None
        else:
            self._target = find_column(y, self.columns) if isinstance(y, str) else "y"

    def plan_parts(self, by: Any, time: str | None) -> None:
        if (values := self._beside[1]) is not None:
            self._by, by = Segmenter.of(values, "by"), None
        by, time = (name and find_column(name, self.columns) for name in (by, time))
        if not (by or time):
            return
        sample = LowestRows(min(SAMPLED_ROWS, 4 * self._model.rows_at_once(split=True)))
        for rows in self._blocks("Sampling"):
            sample.add(rows.block)
        block, _ = sample.lowest()
        if by:
            kinds, names = self._model.schema.used, self._predictor.encoder.names
            used = {column: kinds[name] for name, column in names.items()}
            self._by = Segmenter.of(block, by, used.get(by) == "category")
        if time:
            self._time = by_period(block, time)

    def _blocks(self, stage: str) -> Iterator[Rows]:
        size, report, end = self._model.rows_at_once(), partial(self._progress, stage), 0
        given = [each for each in self._beside if each is not None]
        for block in frames.map_blocks(lambda block: block, self._table, size, report):
            span = np.arange(end, end := end + len(block))
            if len(block) and all(end <= len(each) for each in given):
                yield Rows(block, *(block if b is None else b.take(span) for b in self._beside))
        for each in given:
            if len(each) != end:
                name = each.frame.columns[0]
                raise MinriskError(f"X has {end:,} rows, but {name} has {len(each):,} values.")
        if not end:
            raise MinriskError("There are no rows to audit.")

    def _audited_blocks(self) -> Iterator[Rows]:
        """The blocks of the main pass, of which a sample is kept."""
        for rows in self._blocks("Auditing"):
            self._kept.add(rows.block)
            yield rows

    def _histograms_by_period(
        self, decided: BaseDecisions, block: Block, weights: Floats
    ) -> ByKey[int, Histograms]:
        count = self._monitor.stability.count
        periods = members(self._time.places(block)) if self._time else {}
        return ByKey({k: count(decided.rows.take(own), weights[own]) for k, own in periods.items()})

    def _changes_by_period(
        self, histograms: ByKey[int, Histograms]
    ) -> tuple[dict[int, list[Change]], tuple[str, list[Change]]]:
        """The columns that moved in each period, and the name and those of the latest."""
        stability, priors = self._monitor.stability, self._predictor.priors
        changes = {
            place: [change for change in stability.changes(seen, priors) if change.moved]
            for place, seen in histograms.items()
        }
        if self._time and (last := latest_period(self._time, histograms)) is not None:
            return changes, (self._time.name(last), changes[last])
        return changes, ("", [])

    def _parts(
        self,
        periods: Mapping[int, S],
        segments: Mapping[int, S],
        figures_of: Callable[[S], Figures],
        changes: Mapping[int, list[Change]],
    ) -> Figures:
        """Each period's and segment's name and figures, in order, and what moved in a period."""

        def listing(by: Segmenter | None, sums: Mapping[int, S]) -> list[Figures]:
            return [{"name": by.name(k), **figures_of(sums[k])} for k in sorted(sums) if by]

        in_order = listing(self._time, periods)
        for period, place in zip(in_order, sorted(periods), strict=True):
            period["moved"] = [change.profile.column for change in changes[place]]
        return {
            "time": self._time and self._time.column,
            "periods": in_order,
            "by": self._by and self._by.column,
            "segments": listing(self._by, segments),
        }

    @abstractmethod
    def run(self) -> Audit:
        """The pass itself."""


class Auditor(BaseAuditor[Predictor]):
    """Audits a model of classes."""

    def __init__(self, predictor: Predictor, *rows: Any) -> None:
        super().__init__(predictor, *rows)
        self._costs = predictor.policy.costs
        self._focus = int(self._model.shares.argmin()) if len(self._model.classes) == 2 else None
        self._recorded: Recorded | None = None

    def run(self) -> Audit:
        return Audit(self._figures(self._counted()))

    def _counted(self) -> Iterator[Counted]:
        """Each block, counted. The first shows whether the table records its decisions."""
        blocks = self._audited_blocks()
        first = next(blocks)
        self._recorded = Recorded.among(self.columns, self._predictor, first.block)
        return stream_in_threads(self._count, chain([first], blocks))

    def _count(self, rows: Rows) -> Counted:
        block = rows.block
        decided = self._predictor.decide(block)
        choices, weights = decided.choices, self._monitor.weights(decided)
        if self._recorded:
            choices = self._recorded.choices(block, decided, self._predictor.policy)
        choices = replace(choices, chosen=choices.chosen.astype(np.intp))
        choices.chosen[decided.skipped] = NONE
        labels, others = self._labels(rows)
        costed, known = self._costed(choices, labels)

        def sums(some: Ints) -> Sums:
            return Sums.of(self._costs, costed.take(some), known[some], weights[some], self._focus)

        segments = members(self._by.places(rows.by)) if self._by else {}
        periods = members(self._time.places(block)) if self._time else {}
        found = _Found(
            self._monitor.observe(decided, every_row=True),
            Sums.of(self._costs, costed, known, weights, self._focus),
            Unresolved.of(self._costs, costed, known, weights),
            ByKey({place: sums(some) for place, some in segments.items()}),
            ByKey({place: sums(some) for place, some in periods.items()}),
            self._histograms_by_period(decided, block, weights),
            others,
        )
        return Counted(rows, choices, labels, weights, found)

    def _costed(self, choices: Choices, labels: Ints) -> tuple[Choices, Ints]:
        """The choices whose costs are added up, and the classes that tell those costs."""
        return choices, labels

    def _labels(self, rows: Rows) -> tuple[Ints, Counter[str]]:
        if self.outcomes:
            return self.outcomes.of(rows.block), Counter()
        if self._target:
            return positions(rows.y, self._target, self._model.classes)
        return np.full(len(rows.block), NONE), Counter()

    def _figures(self, blocks: Iterable[Counted]) -> Figures:
        found = reduce(add, (each.found for each in blocks))
        sample, _ = self._kept.lowest()
        monitor, costs, whole = self._monitor, self._costs, found.whole
        monitor.warn(found.drift, whole_table=False)
        costly, gaps = cost_findings(self._model, costs, whole, found.unresolved)
        cautions = [*self._cautions(found), *gaps]
        for caution in cautions:
            warn(caution)

        changes, latest = self._changes_by_period(found.histograms)
        figures = findings(monitor, self._predictor, found.drift, whole, sample, latest)
        if costly:
            figures["alarms"].append(costly)
        return (
            figures
            | whole.to_dict(costs)
            | {
                "cost_exceeded": costly is not None,
                "cost_bounds": found.unresolved.bounds(whole),
                "warnings": cautions,
                "decisions": self._recorded and self._recorded.decision,
                "calibrated_class": None if self._focus is None else costs.classes[self._focus],
            }
            | self._parts(found.periods, found.segments, lambda sums: sums.to_dict(costs), changes)
        )

    def _cautions(self, found: _Found) -> Iterator[str]:
        if others := self.outcomes.others if self.outcomes else found.others:
            yield (
                f"In {counted(others.total(), 'row')}, the outcome is none of the classes "
                f"{listed(self._model.classes)}, and counts as unknown: "
                f"{listed(label for label, _ in others.most_common())}."
            )
        elif self.outcomes and not found.whole.judged.rows and not self._model.effects:
            yield self.outcomes.unmatched


def _beside(values: Any, name: str, noun: str) -> Batch | None:
    """Values that stand beside the table, as a table of one column."""
    if values is None or isinstance(values, str):
        return None
    return Batch(cells_beside(values, len(values), noun).to_frame(name))
