"""One model, ready for rows that come as JSON objects."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import polars as pl

from minrisk.errors import MinriskError, listed
from minrisk.files import Batch, match_columns
from minrisk.servers.http.fields import fields_of
from minrisk.servers.http.refusal import Refusal
from minrisk.table.data.blocks import Record, objects_as_cells
from minrisk.table.features.schema import PRESENCE
from minrisk.table.model.model import Model, is_estimate
from minrisk.table.predict.annotate import Annotator
from minrisk.table.predict.explanations import Explanation, Reasoning
from minrisk.table.predict.predictor import Predictor
from minrisk.table.predict.reasons import MOST_REASONS, WantedReasons, wordings

Row: TypeAlias = dict[str, Any]

_FEWEST_FOR_A_BATCH = 40  # fewer rows are decided singly before Polars has made a frame of them
_NUMBERS, _TEXTS = {int, float, type(None)}, {str, bool, type(None)}


class Wanted(NamedTuple):
    """What a request asks for, beside the decision."""

    reasons: int = 0
    reasons_for: str | None = None
    risks: bool = False


class Decider:
    """Decides as `decide` does, but refuses a cell that `decide` would count as missing."""

    def __init__(self, model: Model, fingerprint: str, reason_codes: str | None) -> None:
        if PRESENCE in model.schema.used.values():
            raise MinriskError("This model learned from a sparse matrix, which JSON rows are not.")
        if is_estimate(model.priors):
            raise MinriskError("One row does not show the class mix. Save priors as numbers.")
        self.model, self.fingerprint, self.fields = model, fingerprint, fields_of(model)
        self._names = dict.fromkeys(field.name for field in self.fields).keys()
        self.predictor = Predictor(model, list(self._names))
        self._codes = wordings(model, reason_codes) if reason_codes else None
        self.annotator = lru_cache(32)(self._annotator)
        # The first row loads the compiled loops, which no request should wait for.
        blank = {field.name: 1 if field.is_cost else None for field in self.fields}
        with suppress(MinriskError):  # a cost may divide by 0 for this row
            self.annotator(Wanted(reasons=1)).cells(Record(blank))

    def _annotator(self, wanted: Wanted) -> Annotator:
        codes = self._codes if wanted.reasons or wanted.reasons_for is not None else None
        reasons = WantedReasons(wanted.reasons, wanted.reasons_for, codes)
        try:
            return Annotator(self.predictor, wanted.risks, reasons)
        except MinriskError as error:
            field = "reasons" if wanted.reasons > MOST_REASONS else "reasons_for"
            raise Refusal(str(error), field) from None

    def one(self, row: Any, wanted: Wanted) -> Row:
        annotator, record = self.annotator(wanted), Record(self._named(row))
        try:
            answer, drift = annotator.cells(record)
        except MinriskError as error:
            raise self._fault(record) or Refusal(str(error)) from None
        if drift.invalid.found and (fault := self._fault(record)):
            raise fault
        annotator.warn(drift)
        return answer

    def many(self, rows: Sequence[Any], wanted: Wanted) -> list[Row]:
        """All the rows' answers, or a refusal of the first bad row."""
        annotator = self.annotator(wanted)
        if len(rows) >= _FEWEST_FOR_A_BATCH:
            with suppress(MinriskError, Refusal):  # singly, below, the fault is found and named
                if (batch := self._batch(rows)) is not None:
                    answers, drift = annotator(batch)
                    if not drift.invalid.found:
                        annotator.warn(drift, whole_table=False)
                        return answers.to_dicts()
        found = []
        for place, row in enumerate(rows):
            try:
                found.append(self.one(row, wanted))
            except Refusal as refusal:
                raise replace(refusal, row=place) from None
        return found

    def explain(self, row: Row) -> Explanation:
        """Of a row that `one` has accepted."""
        decided = self.predictor.decide(Record(self._named(row)))
        return next(Reasoning(self.predictor, decided).explanations())

    def _named(self, row: Any) -> Row:
        """The row under the model's names, which may differ from its own in case and spacing."""
        if not isinstance(row, dict):
            raise Refusal("A row must be a JSON object, with a field for each column.")
        if self._names <= row.keys():
            return row
        try:
            keys = match_columns(self._names, row)
        except MinriskError as error:
            raise Refusal(str(error)) from None
        if absent := [name for name in self._names if name not in keys]:
            raise Refusal(f"The row lacks {listed(absent)}. A value may be null.", absent[0])
        return {name: row[key] for name, key in keys.items()}

    def _fault(self, record: Record) -> Refusal | None:
        faults = ((field.fault(record.cell(field.name)), field.name) for field in self.fields)
        return next((Refusal(error, name) for error, name in faults if error), None)

    def _batch(self, rows: Sequence[Any]) -> Batch | None:
        """None if a column mixes numbers and text, as the text's notation would govern both."""
        named = [self._named(row) for row in rows]
        columns = {name: [row[name] for row in named] for name in self._names}
        types = [set(map(type, cells)) for cells in columns.values()]
        if not (types and all(found <= _NUMBERS or found <= _TEXTS for found in types)):
            return None
        return Batch(pl.DataFrame({name: objects_as_cells(c) for name, c in columns.items()}))
