"""ONNX Runtime. Its package is imported only when it is used."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx
from onnx import version_converter

from ...errors import Obstacles
from ...ir import Array
from ..runtime import Found, Key, Runtime, Step
from .file import OPSETS, forget_shapes, load_weights, opset_of, parsed
from .nodes import graphs_in, kind_of
from .unfuse import KINDS, unfuse


def session_for(model: bytes | Path) -> Any:
    """Without its optimisations, a quantised layer is the definition: in float, between roundings."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def judged(path: Path) -> onnx.ModelProto:
    """The runtime's own integer layers saturate with AVX2, so it gets their definitions."""
    model = parsed(path)
    load_weights(model, path)
    if any(kind_of(node) in KINDS for graph in graphs_in(model.graph) for node in graph.node):
        if opset_of(model) < OPSETS.start:
            model = version_converter.convert_version(model, OPSETS.start)
        unfuse(model.graph, Obstacles())
        for node in (node for graph in graphs_in(model.graph) for node in graph.node):
            node.ClearField("name")  # The parts of one layer share theirs.
    return model


def stated(name: str, values: Array) -> onnx.ValueInfoProto:
    code = onnx.helper.np_dtype_to_tensor_dtype(values.dtype)
    return onnx.helper.make_tensor_value_info(name, code, values.shape)


def opened(
    path: Path, frame: Sequence[Array], keys: Sequence[Key], cuts: Mapping[Key, Array]
) -> Step:
    model = judged(path)
    graph, constants = model.graph, {tensor.name for tensor in model.graph.initializer}
    forget_shapes(graph)
    inputs = [info for info in graph.input if info.name not in constants]
    for info, values in zip(inputs, frame, strict=True):
        info.CopyFrom(stated(info.name, values))
    makers = {name: node for node in graph.node for name in node.output}
    inner, made = [str(key) for key in keys if key in makers], dict[str, str]()
    for key, values in cuts.items():
        name, outputs = str(key), makers[key].output
        made[name] = outputs[[*outputs].index(name)] = f"{name}/convkit/made"
        graph.input.append(stated(name, values))
    count = len(graph.output)
    wanted = [made.get(name, name) for name in (*(end.name for end in graph.output), *inner)]
    graph.ClearField("output")
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in dict.fromkeys(wanted))
    session, names = session_for(model.SerializeToString()), [info.name for info in inputs]

    def step(given: Sequence[Array], at_cuts: Mapping[Key, Array]) -> Found:
        found = session.run(wanted, {**dict(zip(names, given, strict=True)), **at_cuts})
        return Found(found[:count], dict(zip(inner, found[count:], strict=True)))

    return step


RUNTIMES = (Runtime("ONNX Runtime", ("onnxruntime",), opened),)
