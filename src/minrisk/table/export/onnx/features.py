"""The encoder in ONNX: from the inputs to numbers, and to each axis's bin."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from minrisk.columns.cells import marked_numbers
from minrisk.columns.notation import UNKNOWN, Notation
from minrisk.table.data.bounds import LARGEST_NUMBER
from minrisk.table.export.dates import (
    LONGEST_DATE,
    RUNS,
    DateText,
    date_aspects,
    read_date,
    trusts_iso,
)
from minrisk.table.export.levels import SHORT_CODE, Vocabulary
from minrisk.table.export.onnx.graph import Graph, Tensor
from minrisk.table.export.program import Program
from minrisk.table.model.axes import LevelAxis, NumberAxis

_NUMERAL = r"[-+]?(\d{1,100}\.?\d*|\.\d+)([eE][-+]?\d\d?)?"
_ISO = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?Z?)?"
_ISO_MARKS = "-", ":", "t", ".", "+", "z", "/"
_MOST_OF_A_MARK = {"-": 3, ":": 3, ".": 4, "/": 2, ",": 3}  # in one date; of any other, two


class Encoded:
    """`numbers` is [row, feature], with NaN for missing, and `bins` is [row, axis]."""

    def __init__(self, graph: Graph, program: Program, inputs: Mapping[str, Tensor]) -> None:
        inputs = {name: _without_markers(cell, name, program) for name, cell in inputs.items()}
        self._graph, self._program, self._inputs = graph, program, inputs
        self._dates = {
            name: date_aspects(_date_fields(self._cells([name]), notation))
            for name, notation in program.schema.notations.items()
            if program.inputs.get(name) == "date"
        }
        first = self._cells([next(iter(inputs))])
        self.zeros = graph.constant(0.0).apply("Expand", first.apply("Shape"))  # [row, 1]
        self.numbers = self._numbers()
        searched = [axis for axis in program.axes if isinstance(axis, NumberAxis)]
        listed = [axis for axis in program.axes if isinstance(axis, LevelAxis)]
        bins = [_number_bins(self.numbers, searched)] if searched else []
        bins += [self._level_bins(listed)] if listed else []
        self.bins = graph.joined([*bins, self.zeros.cast(np.int64)])
        self.places = {axis: n for n, axis in enumerate([*searched, *listed])}

    def operand(self, name: str | float) -> Tensor:
        """A column as a number, or a constant."""
        if not isinstance(name, str):
            return self.zeros + name
        cell = self._cells([name])
        if self._program.inputs[name] == "number":
            return _usable(cell)
        return cell.matches(_NUMERAL).choose(cell, "nan").cast(float)

    def _cells(self, columns: Sequence[str]) -> Tensor:
        """[row, column], of columns that all have one type."""
        dtype = float if self._program.inputs[columns[0]] == "number" else str
        return self._graph.with_spare_row([self._inputs[column] for column in columns], dtype)

    def _numbers(self) -> Tensor:
        features = self._program.schema.numbers
        plain = [j for j, feature in enumerate(features) if not feature.aspect]
        dated = [j for j, feature in enumerate(features) if feature.aspect]
        parts = [self._cells([features[j].column for j in plain])] if plain else []
        parts += [self._dates[features[j].column][features[j].aspect] for j in dated]
        numbers = _usable(self._graph.joined([*parts, self.zeros]))  # never of width 0
        return numbers.take(np.argsort(plain + dated), axis=1) if dated else numbers

    def _level_bins(self, axes: Sequence[LevelAxis]) -> Tensor:
        """The bins of all the axes at once, from their tables laid end to end."""
        features = self._program.schema.categories
        known = {axis.feature: self._program.vocabulary(axis.feature) for axis in axes}
        spelled = [j for j in known if not features[j].aspect]
        dated = [j for j in known if features[j].aspect]
        positions = []  # of each cell in its vocabulary from 1, or 0 if it is not there
        if spelled:
            cells = self._cells([features[j].column for j in spelled])
            positions.append(_positions(cells, [known[j] for j in spelled]))
        if dated:
            values = self._graph.joined(
                [self._dates[c][a] for c, a in (features[j] for j in dated)]
            )
            positions.append(values.apply("IsNaN").choose(0.0, values).cast(np.int64) + 1)
        tables = [np.append(len(axis.keys), known[axis.feature].bins(axis)) for axis in axes]
        places = [(spelled + dated).index(axis.feature) for axis in axes]
        starts = np.cumsum([0, *map(len, tables[:-1])])
        return (self._graph.joined(positions).take(places, 1) + starts).at(np.concatenate(tables))


def _positions(cells: Tensor, vocabularies: Sequence[Vocabulary]) -> Tensor:
    """Each of the cells [row, category] in its vocabulary. Each distinct text is worked on once."""
    distinct, _, inverse = cells.graph.node("Unique", cells, outputs=3, sorted=0)
    trimmed = _words(distinct.expanded(1), maxsplit=0).take(0, axis=2)
    folded = trimmed.matches(f"(?s).{{0,{SHORT_CODE}}}").choose(trimmed, _lowered(trimmed))
    if any(re.fullmatch("-?[0-9]+", cell) for each in vocabularies for cell in each.spellings):
        whole = _words(trimmed, maxsplit=1, delimiter=".").take(0, axis=2)
        folded = trimmed.matches(r"-?(0|[1-9]\d*)\.0+").choose(whole, folded)
    inverse = inverse.apply("Reshape", cells.apply("Shape"))

    def look_up(texts: Tensor, tables: Sequence[Mapping[str, int]], default: int) -> Tensor:
        """By one table for all the categories, in which a text follows its category's number."""
        tags = [f"{n}:" for n in range(len(tables))]
        tagged = texts.graph.constant(tags).apply("StringConcat", texts.take(0, 1).take(inverse))
        return tagged.apply(
            "LabelEncoder",
            domain="ai.onnx.ml",
            keys_strings=[tag + key for tag, own in zip(tags, tables, strict=True) for key in own],
            values_int64s=[place for own in tables for place in own.values()],
            default_int64=default,
        )

    places = [{cell: n for n, cell in enumerate(each.spellings, 1)} for each in vocabularies]
    seen = [
        {cell: own.get(level, 0) for cell, level in each.seen.items()}
        for each, own in zip(vocabularies, places, strict=True)
    ]
    found = look_up(folded, places, 0)
    if any(seen):
        exact = look_up(trimmed, seen, -1)
        found = (exact < 0).choose(found, exact)
    return found


def _date_fields(cell: Tensor, notation: Notation) -> Sequence[Tensor]:
    """What `read_date` gives, by the short way if all of a batch's dates are plain ISO."""

    def in_any_spelling() -> Sequence[Tensor]:
        return read_date(_DateText(cell, notation.marks), notation)

    if not trusts_iso(notation):
        return in_any_spelling()
    is_plain = cell.matches(rf"{_ISO}|\D*|0").cast(np.int64).apply("ReduceMin", keepdims=0)
    return cell.graph.either(is_plain > 0, lambda: _iso_fields(cell), in_any_spelling)


def _iso_fields(cell: Tensor) -> Sequence[Tensor]:
    def split(text: Tensor, mark: str, count: int) -> list[Tensor]:
        """The first pieces between the marks, with "" for those that are not there."""
        padded = text.apply("StringConcat", mark * count + "0")
        pieces, _ = text.graph.node("StringSplit", padded, outputs=2, delimiter=mark)
        return [pieces.take(n, axis=2) for n in range(count)]

    [text] = split(cell.matches(_ISO).choose(cell, "0-0-0"), "Z", 1)
    date, after_t = split(text, "T", 2)
    date, after_space = split(date, " ", 2)
    time = (
        cell.graph.constant("0").apply("StringConcat", after_t).apply("StringConcat", after_space)
    )
    hour, minute, second = (
        p.cast(float) for p in split(time.apply("StringConcat", ":0:0"), ":", 3)
    )
    return *(p.cast(float) for p in split(date, "-", 3)), (hour * 60.0 + minute) * 60.0 + second


class _DateText(DateText[Tensor]):
    """ONNX can only split at fixed text, so it parts digits at ISO's marks and the learned ones."""

    def __init__(self, cell: Tensor, marks: Sequence[str]) -> None:
        self._text = text = _lowered(cell.matches(f".{{0,{LONGEST_DATE}}}").choose(cell, ""))
        others = [mark for mark in marks if mark.strip("".join(_ISO_MARKS))]
        for mark in (*sorted(others, key=len, reverse=True), *_ISO_MARKS):
            count = _MOST_OF_A_MARK.get(mark, 2)
            pieces = _words(text, count + 1, maxsplit=count, delimiter=mark)
            pieces = pieces.apply("StringConcat", " ")
            text = pieces.take(0, axis=2)
            for n in range(1, count + 1):
                text = text.apply("StringConcat", pieces.take(n, axis=2))
        words = _words(text.matches(r"(?: *(?:\d+|[^\d ]+) )* *").choose(text, ""))
        runs = words.matches(r"\d+")
        # A run's place among the words is the number of places that have no more runs than it.
        counts = runs.cast(np.int64).apply("CumSum", 2).apply("Slice", [0], [-1], [2])
        places = (counts < np.arange(1, RUNS + 1)[:, None]).cast(np.int64).sum(2).expanded(1)
        self._runs = words.apply("GatherElements", places, axis=2)
        self._numbers = cache(
            lambda prefix: cell.graph.constant(prefix).apply("StringConcat", self._runs).cast(float)
        )
        self._matches = cache(self._text.matches)

    def like(self, *patterns: str) -> Tensor:
        either = "|".join(map(re.escape, patterns))
        return self._matches(either.replace("%", ".*").replace("_", "."))

    def run(self, position: int, prefix: str = "0") -> Tensor:
        return self._numbers(prefix).take(position, axis=2)


def _words(text: Tensor, spare: int = 1, **how: Any) -> Tensor:
    """[row, 1, piece]: the pieces between spaces or a `delimiter`, and some `spare` empty ones."""
    pieces, _ = text.graph.node("StringSplit", text, outputs=2, **how)
    empty = text.graph.constant([""] * spare).apply("Expand", text.expanded(2).apply("Shape"))
    return text.graph.joined([pieces, empty], axis=2)


def _lowered(cell: Tensor) -> Tensor:
    flat = cell.apply("Reshape", [-1])
    # Every system has the locale C.
    return flat.apply("StringNormalizer", case_change_action="LOWER", locale="C").expanded(1)


def _without_markers(cell: Tensor, column: str, program: Program) -> Tensor:
    markers = program.schema.notations.get(column, UNKNOWN).missing
    for marker in marked_numbers(markers) if program.inputs[column] == "number" else ():
        cell = cell.apply("Equal", marker).choose(np.nan, cell)
    return cell


def _usable(numbers: Tensor) -> Tensor:
    return numbers.apply("Abs").apply("LessOrEqual", LARGEST_NUMBER).choose(numbers, np.nan)


def _number_bins(numbers: Tensor, axes: list[NumberAxis]) -> Tensor:
    """A binary search of every axis's edges at once."""
    width = 2 ** max(len(axis.edges) for axis in axes).bit_length()
    padded = np.full((len(axes), width), np.inf)
    for line, axis in zip(padded, axes, strict=True):
        line[: len(axis.edges)] = axis.edges
    edges, starts = numbers.graph.constant(padded.ravel()), width * np.arange(len(axes))
    values, found = numbers.take([axis.feature for axis in axes], axis=1), numbers.graph.constant(0)
    while width := width // 2:
        passed = edges.take(found + (starts + width - 1)).apply("LessOrEqual", values)
        found += passed.cast(np.int64) * width
    return values.apply("IsNaN").apply("Where", [len(axis.ranks) for axis in axes], found)
