"""Writing an ONNX graph an operator at a time. A value in the graph is its name."""

from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any, NewType

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

Value = NewType("Value", str)
DOUBLE, FLOAT, INT, TEXT = TensorProto.DOUBLE, TensorProto.FLOAT, TensorProto.INT64, TensorProto.STRING
ML, MICROSOFT = "ai.onnx.ml", "com.microsoft"
OPSETS = {"": 21, ML: 5, MICROSOFT: 1}  # the first that have text operators, and trees in float64
IR_VERSION = 10  # goes with those. The library's default is its newest, which older runtimes refuse


def tensor(values: Any) -> TensorProto:
    return numpy_helper.from_array(np.asarray(values))


class Graph:
    def __init__(self, columns: Iterable[str]) -> None:
        self._taken, self._numbers = set(columns), count()
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []
        self._domains = {""}

    def input(self, column: str, element: int) -> Value:
        self._inputs.append(helper.make_tensor_value_info(column, element, ["rows"]))
        return Value(column)

    def output(self, name: str, value: Value, element: int, *shape: int) -> None:
        name = self._free(name)
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, element, ["rows", *shape]))

    def constant(self, values: Any) -> Value:
        name = self._fresh("constant")
        self._constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def text(self, values: str | Sequence[str]) -> Value:
        return self.constant(np.array(values, object))

    def op(self, operator: str, *inputs: Any, **attributes: Any) -> Value:
        """An input that is no `Value` becomes a constant: float64 for a float, and int64 for an int."""
        return self.ops(1, operator, *inputs, **attributes)[0]

    def ops(self, outputs: int, operator: str, *inputs: Any, domain: str = "", **attributes: Any) -> list[Value]:
        given = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        made = [self._fresh(operator) for _ in range(outputs)]
        self._nodes.append(helper.make_node(operator, given, made, domain=domain, **attributes))
        self._domains.add(domain)
        return made

    def loop(self, times: Value, start: Value, element: int, step: Callable[[Value, Value], Value]) -> Value:
        """`start` after `step(turn, value)` has been applied `times` times."""
        turn, go, go_on, value = (self._fresh("loop") for _ in range(4))
        outer, self._nodes = self._nodes, [helper.make_node("Identity", [go], [go_on])]
        result, typed = step(turn, value), helper.make_tensor_value_info
        inputs = [typed(turn, INT, []), typed(go, TensorProto.BOOL, []), typed(value, element, [None])]
        outputs = [typed(go_on, TensorProto.BOOL, []), typed(result, element, [None])]
        body, self._nodes = helper.make_graph(self._nodes, self._fresh("body"), inputs, outputs), outer
        return self.op("Loop", times, True, start, body=body)

    def model(self) -> onnx.ModelProto:
        graph = helper.make_graph(self._nodes, "detector", self._inputs, self._outputs, self._constants)
        opsets = [helper.make_opsetid(domain, OPSETS[domain]) for domain in sorted(self._domains)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="fedbench")

    def _fresh(self, stem: str) -> Value:
        return self._free(f"{stem}_{next(self._numbers)}")

    def _free(self, name: str) -> Value:
        """Inputs, outputs and all between share one set of names, and a column may be called anything."""
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return Value(name)
