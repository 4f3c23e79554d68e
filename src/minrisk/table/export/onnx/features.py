"""The encoder in ONNX: from the inputs to numbers, and to each axis's bin."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from minrisk.columns.cells import marked_numbers
from minrisk.columns.notation import UNKNOWN
from minrisk.table.data.bounds import LARGEST_NUMBER
from minrisk.table.export.dates import LONGEST_DATE, RUNS, DateText, read_date
from minrisk.table.export.levels import SHORT_CODE, Vocabulary
from minrisk.table.export.onnx.graph import Graph, Tensor
from minrisk.table.export.program import Program
from minrisk.table.model.axes import LevelAxis, NumberAxis

_NUMERAL = r"[-+]?(\d{1,100}\.?\d*|\.\d+)([eE][-+]?\d\d?)?"
_ISO_MARKS = "-", ":", "t", ".", "+", "z", "/"
_MOST_OF_A_MARK = {"-": 3, ":": 3, ".": 4, "/": 2, ",": 3}  # in one date; of any other, two


class Encoded:
    """`numbers` is [row, feature], with NaN for missing, and `bins` is [row, axis]."""

    def __init__(self, graph: Graph, program: Program, inputs: Mapping[str, Tensor]) -> None:
        inputs = {name: _unmarked(cell, name, program) for name, cell in inputs.items()}
        self._program, self._inputs = program, inputs
        self._dates = {
            name: read_date(_DateText(inputs[name], notation.marks), notation)
            for name, notation in program.schema.notations.items()
            if program.inputs.get(name) == "date"
        }
        first = next(iter(inputs.values()))
        self.zeros = graph.constant(0.0).apply("Expand", first.apply("Shape"))  # [row, 1]
        numbers = [self._dates[c][a] if a else inputs[c] for c, a in program.schema.numbers]
        self.numbers = _usable(graph.joined([*numbers, self.zeros]))  # never of width 0
        searched = [axis for axis in program.axes if isinstance(axis, NumberAxis)]
        listed = [axis for axis in program.axes if isinstance(axis, LevelAxis)]
        bins = [_searched(self.numbers, searched)] if searched else []
        cells = cache(self._cells)
        for axis in listed:
            vocabulary, positions = cells(axis.feature)
            bins.append(positions.at(np.append(vocabulary.bins(axis), len(axis.keys))))
        self.bins = graph.joined([*bins, self.zeros.cast(np.int64)])
        self.places = {axis: n for n, axis in enumerate([*searched, *listed])}

    def operand(self, name: str | float) -> Tensor:
        """A column as a number, or a constant."""
        if not isinstance(name, str):
            return self.zeros + name
        cell = self._inputs[name]
        if self._program.inputs[name] == "number":
            return _usable(cell)
        return cell.matches(_NUMERAL).choose(cell, "nan").cast(float)

    def _cells(self, feature: int) -> tuple[Vocabulary, Tensor]:
        """Each row's position in the feature's vocabulary; -1, and so the last, if it has none."""
        vocabulary = self._program.vocabulary(feature)
        column, aspect = self._program.schema.categories[feature]
        if aspect:
            value = self._dates[column][aspect]
            return vocabulary, value.apply("IsNaN").choose(0.0, value).cast(np.int64)
        cell = _words(self._inputs[column], maxsplit=0).take(0, axis=2)  # which trims it
        folded = cell.matches(f"(?s).{{0,{SHORT_CODE}}}").choose(cell, _lowered(cell))
        if any(re.fullmatch("-?[0-9]+", each) for each in vocabulary.spellings):
            whole = _words(cell, maxsplit=1, delimiter=".").take(0, axis=2)
            folded = cell.matches(r"-?(0|[1-9]\d*)\.0+").choose(whole, folded)
        places = {spelling: n for n, spelling in enumerate(vocabulary.spellings)}
        found = _looked_up(folded, places, -1)
        if vocabulary.seen:
            seen = {own: places.get(level, -1) for own, level in vocabulary.seen.items()}
            exact = _looked_up(cell, seen, -2)
            found = (exact < -1).choose(found, exact)
        return vocabulary, found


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


def _looked_up(cell: Tensor, places: Mapping[str, int], default: int) -> Tensor:
    return cell.apply(
        "LabelEncoder",
        domain="ai.onnx.ml",
        keys_strings=list(places),
        values_int64s=list(places.values()),
        default_int64=default,
    )


def _unmarked(cell: Tensor, column: str, program: Program) -> Tensor:
    markers = program.schema.notations.get(column, UNKNOWN).missing
    for marker in marked_numbers(markers) if program.inputs[column] == "number" else ():
        cell = cell.apply("Equal", marker).choose(np.nan, cell)
    return cell


def _usable(numbers: Tensor) -> Tensor:
    return numbers.apply("Abs").apply("LessOrEqual", LARGEST_NUMBER).choose(numbers, np.nan)


def _searched(numbers: Tensor, axes: list[NumberAxis]) -> Tensor:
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
