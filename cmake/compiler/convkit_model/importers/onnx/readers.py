"""Looks ahead, to what a graph's nodes will do with each tensor."""

from collections import defaultdict
from collections.abc import Callable, Mapping

import onnx

from ...errors import Obstacles
from ...ir import Number
from .conversions import with_sign
from .nodes import attributes_of, graphs_of, kind_of, names_read_in
from .scales import Scaling, scaling_of
from .table import TABLE
from .tensor import Tensor

# Quantising before these gives the same as after them.
MONOTONIC = "Relu", "Clip", "MaxPool", "GlobalMaxPool"
WEIGHTED = "Conv", "ConvTranspose", "Gemm", "MatMul"


class Readers:
    def __init__(self, graph: onnx.GraphProto, known: Mapping[str, Tensor | None]) -> None:
        """`known` has the constants."""
        self.known, self.of = known, defaultdict[str, list[onnx.NodeProto]](list)
        inner = (name for n in graph.node for g in graphs_of(n) for name in names_read_in(g))
        self.escaping = {*inner, *(end.name for end in graph.output)}
        self.innermost: dict[str, int] = {}
        self.quantised_to: dict[str, Number | None] = {}
        for node in reversed(graph.node):
            for index, name in enumerate(node.input):
                self.of[name].append(node)
                if (axis := self.wish_of(node, index)) is not None:
                    self.innermost[name] = axis

    def is_read(self, name: str) -> bool:
        return bool(name) and (name in self.escaping or bool(self.of[name]))

    def wish_of(self, node: onnx.NodeProto, index: int) -> int | None:
        if not (entry := TABLE.get(kind_of(node))):
            return None
        if entry.innermost is not None:
            return entry.innermost if index == 0 else None
        later = next((self.innermost[n] for n in node.output if n in self.innermost), None)
        if later is not None and node.op_type == "Transpose":
            order = attributes_of(node).get("perm", [])
            return int(order[later]) if -len(order) <= later < len(order) else None
        return later if entry.manner in ("map", "move within axes") else None

    def scaling(self, node: onnx.NodeProto) -> Scaling | None:
        """Of a QuantizeLinear or a DequantizeLinear. Any obstacle is told when its turn comes."""
        given = [self.known.get(name) for name in node.input[1:3] if name]
        if all(tensor and tensor.is_constant for tensor in given):
            with Obstacles().noted():
                return scaling_of(node, *(tensor.array for tensor in given if tensor))
        return None

    def agreed(
        self, name: str, number_of: Callable[[onnx.NodeProto], Number | None]
    ) -> Number | None:
        numbers = {number_of(n) for n in self.of[name] if kind_of(n) not in ("Shape", "Size")}
        return numbers.pop() if len(numbers) == 1 else None

    def look_for_scales(self, graph: onnx.GraphProto, byte: str) -> None:
        """Fills `quantised_to` with what all of a tensor's readers make of it, in that type."""

        def after(node: onnx.NodeProto, name: str) -> Number | None:
            kind, is_subject = kind_of(node), name not in node.input[1:]
            if kind == "QuantizeLinear" and is_subject and (scaling := self.scaling(node)):
                number = scaling.number
                return with_sign(number, byte) if number and number.is_byte else None
            is_move = kind in TABLE and TABLE[kind].manner == "move"
            is_move |= kind == "Resize" and attributes_of(node).get("mode") in (None, b"nearest")
            passes_on = (is_move or kind in MONOTONIC) and is_subject and len(node.output) == 1
            passes_on |= kind == "Concat"
            return self.quantised_to.get(node.output[0]) if passes_on else None

        for name in (name for node in reversed(graph.node) for name in node.output):
            if name not in self.escaping:
                self.quantised_to[name] = self.agreed(name, lambda node: after(node, name))  # noqa: B023

    def has_wide_weights(self) -> bool:
        """Whether some bytes that a layer multiplies by take nine bits, less their zero points."""
        for name, nodes in self.of.items():
            narrow = tensor.narrow if (tensor := self.known.get(name)) else None
            if narrow and narrow.is_bytes and any(node.op_type in WEIGHTED for node in nodes):
                if not narrow.fits_int8:
                    return True
        return False

    def dequantised_as(self, name: str) -> Number | None:
        """What an integer input's readers take it to stand for."""

        def number_of(node: onnx.NodeProto) -> Number | None:
            is_subject = kind_of(node) == "DequantizeLinear" and name not in node.input[1:]
            return scaling.number if is_subject and (scaling := self.scaling(node)) else None

        return self.agreed(name, number_of)
