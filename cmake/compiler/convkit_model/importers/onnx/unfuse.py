"""Respells each quantised operator as the float one between DequantizeLinear and QuantizeLinear.

That is their definition, so the QOperator form needs no importers of its own.
"""

from collections.abc import Sequence
from typing import Any

import onnx

from ...errors import Obstacles, require
from .nodes import attributes_of, graphs_in, kind_of, origins_of

VENDOR = "com.microsoft."
# The count of operands. Each comes with a scale and a zero point, and the output's two follow.
PLAIN = {
    "QLinearMatMul": 2,
    **{f"{VENDOR}QLinear{kind}": 2 for kind in ("Add", "Mul")},
    **{
        f"{VENDOR}QLinear{kind}": 1
        for kind in ("AveragePool", "GlobalAveragePool", "LeakyRelu", "Sigmoid", "Softmax")
    },
}
KINDS = [*PLAIN, "QLinearConv", *(VENDOR + k for k in ("QGemm", "QLinearConcat", "QLinearWhere"))]


class Spelling:
    def __init__(self, fused: onnx.NodeProto) -> None:
        self.fused, self.nodes = fused, list[onnx.NodeProto]()
        self.given = [*fused.input, *[""] * 9]

    def add(self, kind: str, inputs: Sequence[str], **attributes: Any) -> str:
        output = f"{self.fused.output[0]}/unfused/{len(self.nodes)}"
        name, mark = self.fused.name or self.fused.output[0], self.fused.doc_string
        self.nodes.append(onnx.helper.make_node(kind, inputs, [output], name, mark, **attributes))
        return output

    def reals(self, first: int, axis: int = 1) -> str:
        return self.add("DequantizeLinear", self.given[first : first + 3], axis=axis)

    def bias(self, index: int, factor: float = 1) -> list[str]:
        if not self.given[index]:
            return []
        scales = self.add("Mul", [self.given[1], self.given[4]])
        scales = self.add("Mul", [scales, self.add("Constant", [], value_float=float(factor))])
        return [self.add("DequantizeLinear", [self.given[index], scales], axis=-1)]

    def operands(self, kind: str, attributes: dict[str, Any]) -> tuple[list[str], int]:
        """The float operator's, and the index of the output's scale."""
        if kind in PLAIN:
            return [self.reals(3 * i, -1) for i in range(PLAIN[kind])], 3 * PLAIN[kind]
        if kind == "QLinearConv":
            return [self.reals(0), self.reals(3, 0), *self.bias(8)], 6
        if kind.endswith("QGemm"):
            weights = self.reals(3, 0 if attributes.get("transB") else 1)
            return [self.reals(0), weights, *self.bias(6, attributes.get("alpha", 1))], 7
        if kind.endswith("Concat"):
            return [self.reals(first) for first in range(2, len(self.fused.input), 3)], 0
        return [self.given[0], self.reals(1), self.reals(4)], 7


def respelled(node: onnx.NodeProto) -> list[onnx.NodeProto]:
    kind, attributes, spelling = kind_of(node), attributes_of(node), Spelling(node)
    require(len(node.output) == 1, "it has the wrong number of outputs")
    require(not attributes.pop("channels_last", 0), "channels_last is not supported")
    operands, scale = spelling.operands(kind, attributes)
    plain = node.op_type.removeprefix("QLinear").removeprefix("Q")
    if plain == "Softmax" and attributes.pop("opset", 13) < 13:
        rows = spelling.add("Flatten", operands, axis=attributes.pop("axis", 1))
        shares = spelling.add(plain, [rows], **attributes)
        result = spelling.add("Reshape", [shares, spelling.add("Shape", operands)])
    else:
        result = spelling.add(plain, operands, **attributes)
    if spelling.given[scale]:
        zero_point = spelling.given[scale + 1]
        if not zero_point:  # The output has the input's type.
            zero = spelling.add("Constant", [], value_int=0)
            zero_point = spelling.add("CastLike", [zero, node.input[0]])
        spelling.add("QuantizeLinear", [result, spelling.given[scale], zero_point])
    spelling.nodes[-1].output[0] = node.output[0]
    return spelling.nodes


def unfuse(whole: onnx.GraphProto, obstacles: Obstacles) -> None:
    for graph in graphs_in(whole):
        for index, origin in reversed([*enumerate(origins_of(graph))]):
            node = graph.node[index]
            if kind_of(node) in (f"{VENDOR}QuantizeLinear", f"{VENDOR}DequantizeLinear"):
                node.domain = ""
            elif kind_of(node) in KINDS:
                with obstacles.noted(str(origin)):
                    parts = respelled(node)
                    del graph.node[index]
                    for part in reversed(parts):
                        graph.node.insert(index, part)
