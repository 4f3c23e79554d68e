"""A model as an ONNX graph of standard operators, in double precision."""

import json
from collections.abc import Callable, Sequence

import numpy as np

from minrisk.arrays import Floats
from minrisk.decision.arithmetic import Expression
from minrisk.decision.newsvendor import Orders
from minrisk.errors import quoted, warn
from minrisk.table.export.amounts import orders
from minrisk.table.export.arithmetic import amount_of, linked
from minrisk.table.export.onnx import forms
from minrisk.table.export.onnx.features import Encoded
from minrisk.table.export.onnx.graph import Graph, Tensor
from minrisk.table.export.program import Program

_OUTPUTS = "probabilities", "decision", "risk"


def serialise(program: Program) -> bytes:
    names = {column: _input_name(column, program) for column in program.inputs}
    graph = Graph(names.values())
    inputs = {
        column: graph.input(names[column], float if kind == "number" else str)
        for column, kind in program.inputs.items()
    }
    rows = Encoded(graph, program, inputs)
    scores = zeros = rows.zeros + np.zeros(len(program.classes))
    for formula in program.formulas:
        summed = sum(forms.values(formula.forms, rows), zeros)
        scores += linked(formula.link, summed, summed.apply("ReduceMax", [1])) * formula.weight
    if program.is_amount:
        each = [scores.take([k], axis=1) for k in program.classes]
        for name, values in orders(program, _Writer(graph, rows), each).items():
            graph.output(name, values.apply("Squeeze", [1]), float)
        return graph.serialise({})
    metadata = {"classes": json.dumps(program.classes)}
    if effects := program.effects:
        scores = sum(forms.values(effects.lookups, rows), scores.apply("MatMul", effects.mixing.T))
        probabilities = scores.apply("Reshape", [-1, *effects.means.shape]).apply("Softmax")
        graph.output(_OUTPUTS[0], probabilities, float, *effects.means.shape)
        probabilities = probabilities.apply("Flatten")
        metadata["actions"] = json.dumps(effects.arms)
    else:
        probabilities = scores.apply("Softmax")
        graph.output(_OUTPUTS[0], probabilities, float, len(program.classes))
    _decide(graph, program, rows, probabilities)
    return graph.serialise(metadata)


class _Writer:
    """An amount's arithmetic on tensors [row, 1]."""

    def __init__(self, graph: Graph, rows: Encoded) -> None:
        self._graph, self.operand = graph, rows.operand

    def keep(self, value: Tensor) -> Tensor:
        return value

    def total(self, term: Callable[..., Tensor], *columns: Floats) -> Tensor:
        return term(*map(self._graph.constant, columns)).apply("ReduceSum", [1])


def _input_name(column: str, program: Program) -> str:
    name, outputs = column, Orders._fields if program.is_amount else _OUTPUTS
    while name in ("", *outputs) or (name != column and name in program.inputs):
        name = f"input_{name}"
    if name != column:
        warn(f"ONNX cannot have an input named {quoted(column)}, so it is named {quoted(name)}.")
    return name


def _decide(graph: Graph, program: Program, rows: Encoded, probabilities: Tensor) -> None:
    def expected(matrices: Sequence[tuple[Expression, Floats]]) -> Tensor:
        parts = [
            probabilities.apply("MatMul", matrix) * amount_of(amount, rows.operand)
            for amount, matrix in matrices
        ]
        return sum(parts[1:], parts[0])

    risks = expected(program.costs)
    priced = risks + expected(program.surcharges)
    chosen = priced.apply("ArgMin", axis=1, keepdims=1)
    risk = risks.apply("GatherElements", chosen, axis=1).apply("Squeeze", [1])
    decision, kind = chosen.apply("Squeeze", [1]).at(program.actions), type(program.actions[0])
    if kind is str:  # a row that lacks an amount has no risk, and so no decision
        decision = risk.apply("IsNaN").apply("Where", "", decision)
    graph.output(_OUTPUTS[1], decision, kind)
    graph.output(_OUTPUTS[2], risk, float)
