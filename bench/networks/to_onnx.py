"""Restates a float residual network for ONNX Runtime, in that runtime's own layout."""

from typing import Any

import numpy as np
from convkit_model.graph import Array, Graph, Operator, Tensor
from onnx import TensorProto, helper, numpy_helper

KINDS = {"CONV_2D", "PAD", "MAX_POOL_2D", "ADD", "MEAN", "FULLY_CONNECTED"}
SAME, RELU = 0, 1


def can_restate(graph: Graph) -> bool:
    return graph.inputs[0].is_real and all(op.kind in KINDS for op in graph.operators)


def restate(graph: Graph) -> bytes:
    """The result takes its input, "image", in NCHW."""
    nodes: list[Any] = []
    constants: list[Any] = []
    names: dict[Tensor, str] = {graph.inputs[0]: "image"}

    def constant(values: Array) -> str:
        constants.append(numpy_helper.from_array(values, f"constant{len(constants)}"))
        return str(constants[-1].name)

    def node(kind: str, inputs: list[str], **attributes: Any) -> str:
        nodes.append(helper.make_node(kind, inputs, [f"value{len(nodes)}"], **attributes))
        return str(nodes[-1].output[0])

    def window(op: Operator) -> dict[str, object]:
        strides = [op.option("StrideH"), op.option("StrideW")]
        return {"strides": strides} | (
            {"auto_pad": "SAME_UPPER"} if op.option("Padding") == SAME else {}
        )

    for op in graph.operators:
        x = names[op.input(0)]
        bias = [constant(t.values) for t in op.inputs[2:] if t]
        if op.kind == "CONV_2D":
            x = node(
                "Conv", [x, constant(op.input(1).values.transpose(0, 3, 1, 2)), *bias], **window(op)
            )
        elif op.kind == "PAD":
            x = node(
                "Pad", [x, constant(op.input(1).values[[0, 3, 1, 2]].T.ravel().astype(np.int64))]
            )
        elif op.kind == "MAX_POOL_2D":
            size = [op.option("FilterHeight"), op.option("FilterWidth")]
            x = node("MaxPool", [x], kernel_shape=size, **window(op))
        elif op.kind == "ADD":
            x = node("Add", [x, names[op.input(1)]])
        elif op.kind == "MEAN":
            x = node("Flatten", [node("GlobalAveragePool", [x])])
        else:
            x = node("Gemm", [x, constant(op.input(1).values), *bias], transB=1)
        names[op.outputs[0]] = (
            node("Relu", [x]) if op.options.get("FusedActivationFunction") == RELU else x
        )

    batch, height, width, channels = graph.inputs[0].shape
    image = helper.make_tensor_value_info(
        "image", TensorProto.FLOAT, [batch, channels, height, width]
    )
    result = helper.make_tensor_value_info(names[graph.outputs[0]], TensorProto.FLOAT, None)
    whole = helper.make_graph(nodes, "network", [image], [result], constants)
    model = helper.make_model(whole, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    return bytes(model.SerializeToString())
