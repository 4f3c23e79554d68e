"""The encoder in ONNX: from the inputs to numbers, and to each axis's bin."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from minrisk.table.data.bounds import LARGEST_NUMBER
from minrisk.table.export.arithmetic import date_aspects
from minrisk.table.export.onnx.graph import Graph, Tensor
from minrisk.table.export.program import Program, Vocabulary
from minrisk.table.export.spellings import SHORT_CODE
from minrisk.table.model.axes import LevelAxis, NumberAxis

_DATE = r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|\+00:?0*)?)?"
_NUMERAL = r"[-+]?(\d{1,100}\.?\d*|\.\d+)([eE][-+]?\d\d?)?"


class Encoded:
    """`numbers` is [row, feature], with NaN for missing, and `bins` is [row, axis]."""

    def __init__(self, graph: Graph, program: Program, inputs: Mapping[str, Tensor]) -> None:
        inputs = {name: _unmarked(cell, name, program) for name, cell in inputs.items()}
        self._program, self._inputs = program, inputs
        self._dates = {n: _date(inputs[n]) for n, kind in program.inputs.items() if kind == "date"}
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
        return (
            cell.apply("RegexFullMatch", pattern=_NUMERAL).apply("Where", cell, "nan").cast(float)
        )

    def _cells(self, feature: int) -> tuple[Vocabulary, Tensor]:
        """Each row's position in the feature's vocabulary; -1, and so the last, if it has none."""
        vocabulary = self._program.vocabulary(feature)
        column, aspect = self._program.schema.categories[feature]
        if aspect:
            value = self._dates[column][aspect]
            return vocabulary, value.apply("IsNaN").apply("Where", 0.0, value).cast(np.int64)
        cell = self._inputs[column]
        lowered = cell.apply("Reshape", [-1]).apply(
            "StringNormalizer",
            case_change_action="LOWER",
            locale="C",  # every system has it
        )
        short = cell.apply("RegexFullMatch", pattern=f"(?s).{{0,{SHORT_CODE}}}")
        return vocabulary, short.apply("Where", cell, lowered.expanded(1)).apply(
            "LabelEncoder",
            domain="ai.onnx.ml",
            keys_strings=vocabulary.spellings,
            values_int64s=range(len(vocabulary.spellings)),
            default_int64=-1,
        )


def _unmarked(cell: Tensor, column: str, program: Program) -> Tensor:
    for marker in program.markers(column)[1] if program.inputs[column] == "number" else ():
        cell = cell.apply("Equal", marker).apply("Where", np.nan, cell)
    return cell


def _usable(numbers: Tensor) -> Tensor:
    usable = numbers.apply("Abs").apply("LessOrEqual", LARGEST_NUMBER)
    return usable.apply("Where", numbers, np.nan)


def _date(cell: Tensor) -> dict[str, Tensor]:
    """The aspects of ISO text. Any other text is missing."""
    valid = cell.apply("RegexFullMatch", pattern=_DATE)
    text = valid.apply("Where", cell, "1970-01-01")
    for mark in "Z+":
        (text,) = _split(text, mark, 1)
    day, time = _split(text, "T", 2)
    day, time = _split(day.apply("StringConcat", " ").apply("StringConcat", time), " ", 2)
    year, month, day = (each.cast(float) for each in _split(day, "-", 3))
    time = cell.graph.constant("0").apply("StringConcat", time).apply("StringConcat", ":0:0")
    hour, minute, second = (each.cast(float) for each in _split(time, ":", 3))
    aspects = date_aspects(year, month, day, (hour * 60.0 + minute) * 60.0 + second)
    return {name: valid.apply("Where", value, np.nan) for name, value in aspects.items()}


def _split(text: Tensor, mark: str, count: int) -> list[Tensor]:
    """The first pieces between the marks, with "" for those that are not there."""
    padded = text.apply("StringConcat", mark * count + "0")
    pieces, _ = text.graph.node("StringSplit", padded, outputs=2, delimiter=mark)
    return [pieces.take(n, axis=2) for n in range(count)]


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
