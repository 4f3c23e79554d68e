"""The pass over the audited rows, which adds up their drift and their costs."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sized
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain, starmap
from operator import add
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from minrisk.additive import Additive, ByKey
from minrisk.arrays import Floats, Ints, members
from minrisk.compiled import stream_in_threads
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
from minrisk.table.monitor.findings import Latest, cost_findings, findings, undecided_warning
from minrisk.table.monitor.outcomes import NONE, Outcomes, Recorded, positions
from minrisk.table.monitor.periods import by_period, latest_period
from minrisk.table.monitor.result import Audit
from minrisk.table.monitor.stability import Histograms
from minrisk.table.monitor.sums import JudgedClasses, Sums
from minrisk.table.monitor.wording import Figures
from minrisk.table.predict.amounts import AmountPredictor
from minrisk.table.predict.predictor import BasePredictor, Decisions, Predictor

P = TypeVar("P", bound=Predictor | AmountPredictor)
J = TypeVar("J", bound="Judged")

_KEPT_ROWS = 4_000  # to look new levels up in, and to find a column's impact to about a point


class Rows(NamedTuple):
    """A block, and its part of any values that were given beside the table."""

    block: Block
    y: Block
    by: Block


class Judged(Protocol):
    """Decided rows beside their outcomes, of whichever kind."""

    def take(self, rows: Ints) -> Self: ...

    def sums(self) -> Any:
        """Their figures, as a value that adds."""


@dataclass(frozen=True, eq=False)
class Found(Additive):
    """What some rows showed. `whole`, each segment and each period are `Judged.sums`."""

    drift: Drift
    whole: Any
    details: Any  # what only the whole table is asked for
    segments: ByKey[int, Any]
    periods: ByKey[int, Any]
    histograms: ByKey[int, Histograms]  # by period


def audit(
    kind: Callable[..., "Auditor[Any, Any]"],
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


class Auditor(ABC, Generic[P, J]):
    """Goes through the audited rows, with their outcomes, segments and periods.

    A subclass for each kind of outcome judges a block's decisions, and words what was found.
    """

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
        self._recorded: Recorded | None = None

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

    def run(self) -> Audit:
        """The pass itself. Its first block shows whether the table records its decisions."""
        blocks = self._blocks("Auditing")
        first = next(blocks)
        self._recorded = Recorded.among(self.columns, self._predictor, first.block)
        founds = stream_in_threads(self._count, chain([first], blocks))
        found = reduce(add, starmap(self._keep, founds))
        self._monitor.warn(found.drift, whole_table=False)

        stability, priors = self._monitor.stability, self._predictor.priors
        moved = {
            place: [change for change in stability.changes(seen, priors) if change.moved]
            for place, seen in found.histograms.items()
        }
        latest: Latest = "", []
        if self._time and (last := latest_period(self._time, found.histograms)) is not None:
            latest = self._time.name(last), moved[last]
        figures = self._findings(found, latest) | self._figures_of(found.whole)
        figures |= {
            "decisions": self._recorded and self._recorded.decision,
            "time": self._time and self._time.column,
            "periods": self._parts(self._time, found.periods),
            "by": self._by and self._by.column,
            "segments": self._parts(self._by, found.segments),
        }
        for period, place in zip(figures["periods"], sorted(moved), strict=True):
            period["moved"] = [change.profile.column for change in moved[place]]
        if lacking := figures["without_decision"]:
            figures["warnings"].insert(0, undecided_warning(lacking, figures["rows"]))
        result = self._result(figures)
        for caution in figures["warnings"]:
            warn(caution)
        return result

    def _count(self, rows: Rows) -> tuple[Rows, J, Found]:
        block, count = rows.block, self._monitor.stability.count
        decided = self._predictor.decide(block)
        weights = self._monitor.weights(decided)
        judged, details = self._judge(rows, decided, weights)
        segments = members(self._by.places(rows.by)) if self._by else {}
        periods = members(self._time.places(block)) if self._time else {}
        found = Found(
            self._monitor.observe(decided, every_row=True),
            judged.sums(),
            details,
            ByKey({k: judged.take(own).sums() for k, own in segments.items()}),
            ByKey({k: judged.take(own).sums() for k, own in periods.items()}),
            ByKey({k: count(decided.rows.take(own), weights[own]) for k, own in periods.items()}),
        )
        return rows, judged, found

    def _keep(self, rows: Rows, judged: J, found: Found) -> Found:
        """What a block showed, once a sample of its rows is kept. Blocks come here in order."""
        self._kept.add(rows.block)
        return found

    def _parts(self, by: Segmenter | None, sums: Mapping[int, Any]) -> list[Figures]:
        return [{"name": by.name(k), **self._figures_of(sums[k])} for k in sorted(sums) if by]

    @abstractmethod
    def _judge(self, rows: Rows, decided: Any, weights: Floats) -> tuple[J, Any]:
        """A block's decisions, or those that it records, with its outcomes; and its `details`."""

    @abstractmethod
    def _figures_of(self, sums: Any) -> Figures:
        """Those of the whole, a segment or a period."""

    @abstractmethod
    def _findings(self, found: Found, latest: Latest) -> Figures:
        """The columns' figures, the `alarms` and the `warnings`."""

    @abstractmethod
    def _result(self, figures: Figures) -> Audit: ...


class ClassAuditor(Auditor[Predictor, JudgedClasses]):
    """Audits a model of classes."""

    def __init__(self, predictor: Predictor, *rows: Any) -> None:
        super().__init__(predictor, *rows)
        self._costs = predictor.policy.costs
        self._focus = int(self._model.shares.argmin()) if len(self._model.classes) == 2 else None

    def _judge(self, rows: Rows, decided: Decisions, weights: Floats) -> tuple[JudgedClasses, Any]:
        choices, labels, others = decided.choices, np.full(len(weights), NONE), Counter[str]()
        if self._recorded:
            choices = self._recorded.choices(rows.block, decided, self._predictor.policy)
        choices = replace(choices, chosen=choices.chosen.astype(np.intp))
        choices.chosen[decided.skipped] = NONE
        if self.outcomes:
            labels = self.outcomes.of(rows.block)
        elif self._target:
            labels, others = positions(rows.y, self._target, self._model.classes)
        judged = JudgedClasses(self._costs, self._focus, choices, labels, weights)
        return judged, [judged.unresolved(), others]

    def _figures_of(self, sums: Sums) -> Figures:
        return sums.to_dict(self._costs)

    def _findings(self, found: Found, latest: Latest) -> Figures:
        whole, (unresolved, others), (sample, _) = found.whole, found.details, self._kept.lowest()
        figures = findings(self._monitor, self._predictor, found.drift, whole, sample, latest)
        costly, gaps = cost_findings(self._model, self._costs, whole, unresolved)
        if costly:
            figures["alarms"].append(costly)
        return figures | {
            "cost_exceeded": costly is not None,
            "cost_bounds": unresolved.bounds(whole),
            "warnings": [*self._cautions(whole, others), *gaps],
            "calibrated_class": None if self._focus is None else self._costs.classes[self._focus],
        }

    def _cautions(self, whole: Sums, others: Counter[str]) -> Iterator[str]:
        if others := self.outcomes.others if self.outcomes else others:
            yield (
                f"In {counted(others.total(), 'row')}, the outcome is none of the classes "
                f"{listed(self._model.classes)}, and counts as unknown: "
                f"{listed(label for label, _ in others.most_common())}."
            )
        elif self.outcomes and not whole.judged.rows and not self._model.effects:
            yield self.outcomes.unmatched

    def _result(self, figures: Figures) -> Audit:
        return Audit(figures)


def _beside(values: Any, name: str, noun: str) -> Batch | None:
    """Values that stand beside the table, as a table of one column."""
    if values is None or isinstance(values, str):
        return None
    return Batch(cells_beside(values, len(values), noun).to_frame(name))
