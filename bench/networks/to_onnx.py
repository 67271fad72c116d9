"""Restates a network of plain layers as an ONNX file in NCHW, with integers in QDQ form."""

import math
from typing import Any

import numpy as np
from convkit_model.ir import Array, Graph, Node, Number, Value
from convkit_model.ops.binary import Binary
from convkit_model.ops.common import Axis
from convkit_model.ops.convolution import Convolution
from convkit_model.ops.moves import Copy, Reshape
from convkit_model.ops.reduce import Mean, Pool
from convkit_model.ops.softmax import Softmax
from convkit_model.ops.unary import Clamp, HardSwish, Sigmoid
from convkit_model.passes.fuse_padding import fuse_padding
from onnx import helper, numpy_helper


def window(y: Axis, x: Axis) -> dict[str, list[int]]:
    return {
        "kernel_shape": [y.kernel, x.kernel],
        "strides": [y.stride, x.stride],
        "pads": [y.before, x.before, y.after, x.after],
    }


def in_nchw(shape: tuple[int, ...]) -> list[int]:
    return [shape[axis] for axis in (0, 3, 1, 2)] if len(shape) == 4 else [*shape]


class Writer:
    """Every tensor of four axes is in NCHW. A layer that it cannot restate is NotImplementedError."""

    def __init__(self, graph: Graph) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.stored = {value: f"input{i}" for i, value in enumerate(graph.inputs)}
        self.roots: dict[Value, Value] = {}
        for node in graph.nodes:
            if isinstance(node.op, Reshape):
                self.roots[node.output] = self.roots.get(node.input, node.input)
            else:
                self.stored[node.output] = self.quantised(self.layer(node), node.output.number)

    def add(self, kind: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self.constant(given) for given in inputs]
        self.nodes.append(helper.make_node(kind, names, [f"value{len(self.nodes)}"], **attributes))
        return str(self.nodes[-1].output[0])

    def constant(self, values: Array) -> str:
        self.constants.append(numpy_helper.from_array(values, f"constant{len(self.constants)}"))
        return str(self.constants[-1].name)

    def scaled(self, kind: str, tensor: str | Array, number: Number) -> str:
        scales = np.array(number.scales, "float32").squeeze()
        points = np.full(scales.shape, number.zero_point, number.dtype)
        return self.add(kind, tensor, scales, points, axis=0)

    def quantised(self, reals: str, number: Number) -> str:
        return reals if number.is_real else self.scaled("QuantizeLinear", reals, number)

    def held(self, value: Value) -> str | Array:
        if value.is_constant:
            return value.stored.transpose(0, 3, 1, 2) if len(value.shape) == 4 else value.stored
        root = self.roots.get(value, value)
        if root.shape == value.shape:
            return self.stored[root]
        if any(
            len(v.shape) == 4 and 1 not in (v.shape[3], v.size // v.shape[3]) for v in (root, value)
        ):
            raise NotImplementedError
        return self.add("Reshape", self.stored[root], np.array(in_nchw(value.shape)))

    def reals(self, value: Value) -> str | Array:
        held = self.held(value)
        return held if value.number.is_real else self.scaled("DequantizeLinear", held, value.number)

    def clamped(self, reals: str, clamp: Clamp) -> str:
        if clamp.ends == clamp.output.limits:
            return reals
        ends = Value.constant(np.array(clamp.ends), clamp.output).reals.astype("float32")
        if ends[0] == 0 and clamp.ends[1] == clamp.output.limits[1]:
            return self.add("Relu", reals)
        return self.add("Clip", reals, np.array(ends[0]), np.array(ends[1]))

    def convolution(self, node: Node, conv: Convolution) -> str:
        if conv.is_transposed or conv.z or conv.has_narrow_weights or node.input.dtype == "int16":
            raise NotImplementedError
        bias: str | Array = conv.stored_bias()
        if not conv.result.is_real:
            scales = conv.filter_scales() * np.float32(node.input.number.scale)
            bias = self.scaled("DequantizeLinear", bias, Number("int32", tuple(scales)))
        how = window(conv.y, conv.x) | {"dilations": [conv.y.dilation, conv.x.dilation]}
        sums = self.add(
            "Conv", self.reals(node.input), self.reals(conv.weights), bias, group=conv.groups, **how
        )
        return self.clamped(sums, conv.activation) if isinstance(conv.activation, Clamp) else sums

    def layer(self, node: Node) -> str:
        op, source = node.op, self.roots.get(node.input, node.input)
        if isinstance(op, Convolution):
            return self.convolution(node, op)
        if isinstance(op, Binary) and op.kind in ("add", "multiply"):
            if any(v.size > 1 and len(v.shape) != len(node.output.shape) for v in node.inputs):
                raise NotImplementedError
            found = self.add("Add" if op.kind == "add" else "Mul", *map(self.reals, node.inputs))
            return self.clamped(found, Clamp(op.output, op.bounds))
        if (
            isinstance(op, Mean)
            and op.divides
            and node.input.shape[1] == math.prod(source.shape[1:3])
        ):
            return self.add("Flatten", self.add("GlobalAveragePool", self.reals(source)))
        if isinstance(op, Pool) and not op.bounds:
            return self.add(f"{op.kind.title()}Pool", self.reals(node.input), **window(op.y, op.x))
        if isinstance(op, Copy) and op.fill == source.number.zero_point and len(op.shape) == 4:
            margins = np.array(op.pieces[0].target.margins(op.shape))
            return self.add("Pad", self.reals(node.input), margins[[0, 3, 1, 2]].T.ravel())
        if isinstance(op, Clamp):
            return self.clamped(self.add("Identity", self.reals(node.input)), op)
        if isinstance(op, Softmax) and op.beta == 1 and len(node.input.shape) < 4:
            return self.add("Softmax", self.reals(node.input))
        if isinstance(op, HardSwish) or (isinstance(op, Sigmoid) and not op.is_tanh):
            return self.add(type(op).__name__, self.reals(node.input))
        raise NotImplementedError


def restated(graph: Graph) -> bytes | None:
    """None if it has state, or a layer of another kind."""

    def end(name: str | Array, value: Value) -> Any:
        code = helper.np_dtype_to_tensor_dtype(np.dtype(value.dtype))
        return helper.make_tensor_value_info(str(name), code, in_nchw(value.shape))

    if graph.states:
        return None
    graph = fuse_padding(graph)
    try:
        writer = Writer(graph)
        inputs, outputs = (
            [end(writer.held(v), v) for v in ends] for ends in (graph.inputs, graph.outputs)
        )
    except NotImplementedError:
        return None
    whole = helper.make_graph(writer.nodes, "network", inputs, outputs, writer.constants)
    model = helper.make_model(whole, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    return bytes(model.SerializeToString())
