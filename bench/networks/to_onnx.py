"""Restates a float residual network for ONNX Runtime, in that runtime's own layout."""

import math
from typing import Any

import numpy as np
from convkit_model.ir import Array, Graph, Node, Value
from convkit_model.ops.common import Axis
from convkit_model.ops.convolution import Convolution
from convkit_model.ops.moves import Copy, Reshape
from convkit_model.ops.reduce import Mean, Pool
from convkit_model.ops.unary import Clamp
from onnx import TensorProto, helper, numpy_helper


def can_restate(graph: Graph) -> bool:
    def is_known(node: Node) -> bool:
        op = node.op
        if isinstance(op, Convolution):
            is_relu = op.activation in (None, Clamp(op.result, (0, math.inf)))
            return is_relu and op.groups == 1 and not op.is_transposed
        return isinstance(op, Copy | Reshape | Mean) or (isinstance(op, Pool) and op.kind == "max")

    return graph.inputs[0].number.is_real and not graph.states and all(map(is_known, graph.nodes))


def window(y: Axis, x: Axis) -> dict[str, list[int]]:
    return {
        "kernel_shape": [y.kernel, x.kernel],
        "strides": [y.stride, x.stride],
        "pads": [y.before, x.before, y.after, x.after],
    }


def restate(graph: Graph) -> bytes:
    """The result takes its input, "image", in NCHW. Its copies are padding, and its mean is global."""
    nodes: list[Any] = []
    constants: list[Any] = []
    names: dict[Value, str] = {graph.inputs[0]: "image"}

    def constant(values: Array) -> str:
        constants.append(numpy_helper.from_array(values, f"constant{len(constants)}"))
        return str(constants[-1].name)

    def add(kind: str, inputs: list[str], **attributes: Any) -> str:
        nodes.append(helper.make_node(kind, inputs, [f"value{len(nodes)}"], **attributes))
        return str(nodes[-1].output[0])

    for node in graph.nodes:
        op, x = node.op, names[node.input]
        if isinstance(op, Convolution):
            weights, bias = op.weights.stored.transpose(0, 3, 1, 2), constant(op.stored_bias())
            if node.input.shape[1:3] == (1, 1):
                x = add("Gemm", [add("Flatten", [x]), constant(weights[..., 0, 0]), bias], transB=1)
            else:
                x = add("Conv", [x, constant(weights), bias], **window(op.y, op.x))
            x = add("Add", [x, names[node.inputs[1]]]) if op.residual else x
            x = add("Relu", [x]) if op.activation else x
        elif isinstance(op, Copy):
            margins = np.array(op.pieces[0].target.margins(op.shape), np.int64)
            x = add("Pad", [x, constant(margins[[0, 3, 1, 2]].T.ravel())])
        elif isinstance(op, Pool):
            x = add("MaxPool", [x], **window(op.y, op.x))
        elif isinstance(op, Mean):
            x = add("GlobalAveragePool", [x])
        names[node.output] = x

    batch, height, width, channels = graph.inputs[0].shape
    image = helper.make_tensor_value_info(
        "image", TensorProto.FLOAT, [batch, channels, height, width]
    )
    result = helper.make_tensor_value_info(names[graph.outputs[0]], TensorProto.FLOAT, None)
    whole = helper.make_graph(nodes, "network", [image], [result], constants)
    model = helper.make_model(whole, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    return bytes(model.SerializeToString())
