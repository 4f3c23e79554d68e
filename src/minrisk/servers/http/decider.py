"""One model, ready for rows that come as JSON objects."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from minrisk.errors import MinriskError, listed
from minrisk.files import match_columns
from minrisk.servers.http.refusal import Refusal
from minrisk.table import api
from minrisk.table.settings import MOST_REASONS, DecideSettings

Row: TypeAlias = dict[str, Any]

_REMEMBERED_CELLS = 1 << 14  # the levels and dates of a wide model
_LONGEST_REMEMBERED = 200  # characters; longer cells would let clients fill the memory
_ROWS_AT_ONCE = 256  # more are no quicker, and a bad row has all its company decided again


class Wanted(NamedTuple):
    """What a request asks for, beside the decision."""

    reasons: int = 0
    reasons_for: str | None = None
    risks: bool = False
    interval: float | None = None


class Decider:
    """Decides as `decide` does, but refuses a cell that `decide` would count as missing."""

    def __init__(self, model: api.Model, fingerprint: str, reason_codes: str | None) -> None:
        self.model, self.fingerprint, self._records = model, fingerprint, api.RecordDecider(model)
        self.fields = api.fields_of(model)
        self._names = dict.fromkeys(field.name for field in self.fields).keys()
        self._glances = [(n, field.name, field.is_plain) for n, field in enumerate(self.fields)]
        self._numbers = [field.name for field in self.fields if field.column.kind == "number"]
        self.predictor = self._records.annotator(list(self._names), DecideSettings()).predictor
        self._codes = api.wordings(model, reason_codes) if reason_codes else None
        self.annotator = lru_cache(32)(self._annotator)
        self._remembered = lru_cache(_REMEMBERED_CELLS, typed=True)(self._read_warning)
        # The first row loads the compiled loops, which no request should wait for.
        blank: Row = {field.name: 1 if field.is_cost else None for field in self.fields}
        blank |= {f.name: 1 / len(model.classes) for f in self.fields if f.is_probability}
        with suppress(MinriskError):  # a cost may divide by 0 for this row
            self.annotator(Wanted(reasons=1)).records([blank])
            self.annotator(Wanted()).ordinary(blank)

    def _annotator(self, wanted: Wanted) -> api.ModelAnnotator:
        codes = self._codes if wanted.reasons or wanted.reasons_for is not None else None
        try:
            settings = DecideSettings(**wanted._asdict(), reason_codes=codes)
            return self._records.annotator(list(self._names), settings)
        except MinriskError as error:
            field = "reasons" if wanted.reasons > MOST_REASONS else "reasons_for"
            if wanted.risks and wanted.reasons_for is None and self.model.kind == api.AMOUNT:
                field = "risks"
            if wanted.interval is not None:
                self.annotator(wanted._replace(interval=None))  # refuses any other option
                field = "interval"
            raise Refusal(str(error), field) from None

    def ordinary(self, row: Any, wanted: Wanted) -> Row | None:
        """One row's answer by the compiled way, or None if it needs `decide`."""
        try:
            answer = self.annotator(wanted).ordinary(named := self._match_names(row))
        except (MinriskError, Refusal):
            return None
        return answer and self._with_warnings(answer, named)

    def decide(self, rows: Sequence[Any], wanted: Wanted) -> list[Row]:
        """All the rows' answers, or a refusal of the first bad row."""
        annotator, answers = self.annotator(wanted), []
        size = min(annotator.rows_at_once, _ROWS_AT_ONCE)
        for start in range(0, len(rows), size):
            some = rows[start : start + size]
            try:
                answers += self._decide_all(annotator, some)
            except (MinriskError, Refusal):  # singly, the fault is found and named
                answers += (
                    self._decide_one(annotator, row, i) for i, row in enumerate(some, start)
                )
        return answers

    def _decide_all(self, annotator: api.ModelAnnotator, rows: Sequence[Any]) -> list[Row]:
        named = [self._match_names(row) for row in rows]
        answers, drift = annotator.records(named)
        if drift.invalid.found:
            raise MinriskError("A cell does not fit its column.")
        annotator.warn(drift, whole_table=False)
        return [*map(self._with_warnings, answers, named)]

    def _with_warnings(self, answer: Row, row: Row) -> Row:
        for place, name, is_plain in self._glances:
            if not is_plain(row[name]) and (warning := self._warning_of(place, row[name])):
                answer.setdefault("warnings", []).append(warning)
        return answer

    def _warning_of(self, place: int, cell: Any) -> str:
        is_short = len(str(cell)) <= _LONGEST_REMEMBERED and not isinstance(cell, list | dict)
        return (self._remembered if is_short else self._read_warning)(place, cell)

    def _read_warning(self, place: int, cell: Any) -> str:
        return self.fields[place].read(cell).warning

    def _decide_one(self, annotator: api.ModelAnnotator, row: Any, place: int) -> Row:
        try:
            return self._decide_all(annotator, [row])[0]
        except Refusal as refusal:
            raise replace(refusal, row=place) from None
        except MinriskError as error:
            named = self._match_names(row)
            for field in self.fields:
                if fault := field.fault(named[field.name]):
                    raise Refusal(fault, field.name, place) from None
            # It was decided as a table of one row, whose number would mislead.
            raise Refusal(str(error).replace("In row 0,", "In this row,"), row=place) from None

    def explain(self, row: Row) -> api.BaseExplanation:
        """Of a row that `decide` has accepted."""
        return self._records.explain(self._match_names(row), DecideSettings())

    def as_read(self, row: Row) -> Row:
        """An accepted row, spelled so that a table of many clients' rows reads as each did."""
        if not self._names <= row.keys():
            names = {key: name for name, key in match_columns(self._names, row).items()}
            row = {names.get(key, key): cell for key, cell in row.items()}
        return row | {name: int(row[name]) for name in self._numbers if type(row[name]) is bool}

    def _match_names(self, row: Any) -> Row:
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
