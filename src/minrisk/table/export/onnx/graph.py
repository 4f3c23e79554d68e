"""Building an ONNX graph as one would compute with arrays."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from minrisk.errors import MinriskError
from minrisk.table.export.arithmetic import Value

try:
    import onnx
    from onnx import helper, numpy_helper
except ImportError:
    raise MinriskError(
        "Writing ONNX needs the package onnx. Install minrisk with its extra: "
        "pip install '.[export]'."
    ) from None

_OPERATORS = {"+": "Add", "-": "Sub", "*": "Mul", "/": "Div", "<": "Less", ">": "Greater"}
_OPERATORS |= {"AND": "And", "OR": "Or"}
_OPERATOR_SETS = {"": 20, "ai.onnx.ml": 2}  # 20 is the first that can split a date's text
_IR_VERSION = 9  # that of operator set 20; a later one would shut out older runtimes for nothing
_LARGEST_FILE = 2**31 - 2**20  # a protocol buffer ends at 2 GB


@dataclass(frozen=True, eq=False)
class Tensor(Value):
    graph: "Graph"
    name: str

    def apply(self, operator: str, *others: Any, **attributes: Any) -> "Tensor":
        """An operator whose first input is this tensor."""
        return self.graph.node(operator, self, *others, **attributes)[0]

    def combined(self, operator: str, other: Any) -> "Tensor":
        return self.apply(_OPERATORS[operator], other)

    def through(self, function: str) -> "Tensor":
        return self.apply(function.title())

    def choose(self, then: Any, otherwise: Any) -> "Tensor":
        return self.apply("Where", then, otherwise)

    def missing_if_zero(self) -> "Tensor":
        return (self.apply("Abs") > 0.0).choose(self, np.nan)

    def matches(self, pattern: str) -> "Tensor":
        return self.apply("RegexFullMatch", pattern=pattern)

    def cast(self, dtype: type) -> "Tensor":
        return self.apply("Cast", to=_element(dtype))

    def take(self, positions: Any, axis: int = 0) -> "Tensor":
        return self.apply("Gather", positions, axis=axis)

    def at(self, table: Any, axis: int = 0) -> "Tensor":
        """The entries of `table` at these positions."""
        return self.graph.constant(table).take(self, axis)

    def sum(self, axis: int) -> "Tensor":
        return self.apply("ReduceSum", [axis], keepdims=0)

    def expanded(self, *axes: int) -> "Tensor":
        return self.apply("Unsqueeze", axes)


class Graph:
    """Names its values `prefix` and a number, so that no input can have one's name."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._names = count()
        self._prefix, taken = "_", list(taken)
        while any(name.startswith(self._prefix) for name in taken):
            self._prefix += "_"
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []
        self._read: set[str] = set()
        self._small: dict[str, Tensor] = {}  # each once, since a runtime's load grows with them
        self._size = 0

    def _new(self) -> Tensor:
        return Tensor(self, f"{self._prefix}{next(self._names)}")

    def constant(self, value: Any) -> Tensor:
        """Python's floats become doubles, and its whole numbers 64-bit ones."""
        if isinstance(value, Tensor):
            return value
        array, tensor = np.asarray(value), self._new()
        if array.size == 1:
            key = f"{array.dtype} {array.tolist()}"
            if key in self._small:
                return self._small[key]
            self._small[key] = tensor
        self._size += array.nbytes
        if self._size > _LARGEST_FILE:
            raise MinriskError("The model is past the 2 GB that ONNX can hold. Export it as SQL.")
        array = array.astype(object) if array.dtype.kind == "U" else array
        self._constants.append(numpy_helper.from_array(array, tensor.name))
        return tensor

    def node(
        self, operator: str, *inputs: Any, outputs: int = 1, **attributes: Any
    ) -> list[Tensor]:
        results = [self._new() for _ in range(outputs)]
        names = [self.constant(each).name for each in inputs]
        self._read.update(names)
        self._nodes.append(
            helper.make_node(operator, names, [r.name for r in results], **attributes)
        )
        return results

    def joined(self, tensors: Sequence[Tensor], axis: int = 1) -> Tensor:
        return self.node("Concat", *tensors, axis=axis)[0]

    def loop(
        self, times: Tensor, start: Sequence[Tensor], step: Callable[..., Sequence[Tensor]]
    ) -> list[Tensor]:
        """Apply `step` to tensors of doubles so many times. Their shapes may change."""
        outer, self._nodes = self._nodes, []
        turn, going, *state = (self._new() for _ in range(2 + len(start)))
        inputs = [_described(turn.name, np.int64, []), _described(going.name, bool, [])]
        inputs += [_described(each.name, float) for each in state]
        outputs = [_described(going.apply("Identity").name, bool, [])]
        outputs += [_described(each.name, float) for each in step(*state)]
        body, self._nodes = helper.make_graph(self._nodes, "step", inputs, outputs), outer
        return self.node("Loop", times, True, *start, outputs=len(start), body=body)

    def either(
        self, condition: Tensor, *branches: Callable[[], Sequence[Tensor]]
    ) -> Sequence[Tensor]:
        """The doubles of the first branch if the condition holds, and else those of the second."""
        outer, bodies = self._nodes, {}
        for name, branch in zip(("then_branch", "else_branch"), branches, strict=True):
            self._nodes = []
            outputs = [_described(each.name, float) for each in branch()]
            bodies[name] = helper.make_graph(self._nodes, name, [], outputs)
        self._nodes = outer
        return self.node("If", condition, outputs=len(outputs), **bodies)

    def input(self, name: str, dtype: type) -> Tensor:
        """An input [row, 1], to be read through `with_spare_row`."""
        self._inputs.append(_described(name, dtype, ["rows", 1]))
        return Tensor(self, name)

    def with_spare_row(self, inputs: Sequence[Tensor], dtype: type) -> Tensor:
        """[row, input], with one more row, since several operators fail on a batch of none."""
        spare = self.constant([[dtype(0)] * len(inputs)])
        return self.joined([self.joined(inputs) if inputs[1:] else inputs[0], spare], axis=0)

    def output(self, name: str, tensor: Tensor, dtype: type, *widths: int) -> None:
        tensor = tensor.apply("Slice", [0], [-1])  # without the spare row
        self._read.add(tensor.name)
        self._nodes.append(helper.make_node("Identity", [tensor.name], [name]))
        self._outputs.append(_described(name, dtype, ["rows", *widths]))

    def serialise(self, metadata: dict[str, str]) -> bytes:
        # A runtime warns of each constant that no node reads.
        constants = [each for each in self._constants if each.name in self._read]
        graph = helper.make_graph(self._nodes, "minrisk", self._inputs, self._outputs, constants)
        sets = [helper.make_opsetid(*each) for each in _OPERATOR_SETS.items()]
        model = helper.make_model(
            graph, opset_imports=sets, ir_version=_IR_VERSION, producer_name="minrisk"
        )
        helper.set_model_props(model, metadata)
        return bytes(model.SerializeToString())


def _element(dtype: type) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(object if dtype is str else dtype)))


def _described(name: str, dtype: type, shape: Sequence[Any] | None = None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, _element(dtype), shape)
