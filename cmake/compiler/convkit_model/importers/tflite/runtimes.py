"""TensorFlow Lite Micro and LiteRT. Their packages are imported only when they are used."""

import copy
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
import tflite as codes

from ...ir import Array
from ..runtime import Found, Key, Runtime, Step
from .file import KINDS

WEIGHTED = "CONV_2D DEPTHWISE_CONV_2D TRANSPOSE_CONV FULLY_CONNECTED BATCH_MATMUL SVDF".split()
WEIGHTED.append("UNIDIRECTIONAL_SEQUENCE_LSTM")
# Converters give a dead tensor such a scale, and the interpreters overflow on it.
VANISHING_SCALE = 1e-30

Interpreter = Callable[[Sequence[Array]], list[Array]]


def schema() -> Any:
    from ai_edge_litert import schema_py_generated

    return schema_py_generated


def saved(model: Any) -> bytes:
    builder = flatbuffers.Builder(0)
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def kind_of(model: Any, op: Any) -> str:
    code = model.operatorCodes[op.opcodeIndex]
    return KINDS[max(code.builtinCode, code.deprecatedBuiltinCode)]


def new_buffer(model: Any, values: Array) -> int:
    model.buffers.append(schema().BufferT(data=values.ravel().view("u1")))
    return len(model.buffers) - 1


def widen_weights(model: Any) -> None:
    """Of float layers. The interpreters would quantise those layers' inputs, and be coarser."""
    for graph in model.subgraphs:
        for op in (op for op in graph.operators if kind_of(model, op) in WEIGHTED):
            is_float = graph.tensors[op.outputs[0]].type == codes.TensorType.FLOAT32
            for tensor in (graph.tensors[i] for i in op.inputs if i >= 0 and is_float):
                if tensor.type == codes.TensorType.INT8 and not tensor.sparsity:
                    q, stored = tensor.quantization, model.buffers[tensor.buffer].data.view("int8")
                    along = [-1] + [1] * (len(tensor.shape) - 1 - q.quantizedDimension)
                    reals = stored.reshape(tensor.shape) * q.scale.reshape(along)
                    tensor.type, tensor.quantization = codes.TensorType.FLOAT32, None
                    tensor.buffer = new_buffer(model, reals)


def respell_custom_operators(model: Any) -> None:
    """MediaPipe's transposed convolution has a built-in form."""
    for graph in model.subgraphs:
        for op in graph.operators:
            code = model.operatorCodes[op.opcodeIndex]
            if code.customCode == b"Convolution2DTransposeBias":
                code.builtinCode = code.deprecatedBuiltinCode = codes.BuiltinOperator.TRANSPOSE_CONV
                shape = new_buffer(model, graph.tensors[op.outputs[0]].shape)
                graph.tensors.append(schema().TensorT([4], codes.TensorType.INT32, shape))
                source, weights, bias = op.inputs
                padding, across, down = op.customOptions.view("int32")
                op.inputs = [len(graph.tensors) - 1, weights, source, bias]
                op.builtinOptions = schema().TransposeConvOptionsT(padding - 1, across, down)
                op.builtinOptionsType = codes.BuiltinOptions.TransposeConvOptions


def judged(content: bytes) -> Any:
    """The model as the interpreters must have it, to be a standard."""
    model = schema().ModelT.InitFromPackedBuf(content)
    for buffer in (buffer for buffer in model.buffers if buffer.offset > 1):
        buffer.data = np.frombuffer(content, "u1", buffer.size, buffer.offset)
        buffer.offset = buffer.size = 0
    for tensor in (tensor for graph in model.subgraphs for tensor in graph.tensors):
        if tensor.quantization and np.size(tensor.shape) == 1:
            tensor.quantization.quantizedDimension = 0  # Old files give a bias its weights' axis.
    model.metadata = None  # It may hold a plan for the arena, which new tensors would spoil.
    widen_weights(model)
    respell_custom_operators(model)
    return model


def is_vanishing(tensor: Any) -> bool:
    scales = tensor.quantization.scale if tensor.quantization else None
    return scales is not None and len(scales) > 0 and 0 < scales[0] < VANISHING_SCALE


def micro(model: Any, inputs: Sequence[Array]) -> Interpreter:
    from tflite_micro.python.tflite_micro import runtime

    graph = model.subgraphs[0]
    if [int(np.prod(graph.tensors[i].shape)) for i in graph.inputs] != [a.size for a in inputs]:
        raise ValueError("it cannot resize a model")
    room = sum(
        8 * int(np.prod(t.shape)) for g in model.subgraphs for t in g.tensors if t.shape is not None
    )
    interpreter = runtime.Interpreter.from_bytes(saved(model), arena_size=room + (1 << 24))

    def invoke(given: Sequence[Array]) -> list[Array]:
        for index, values in enumerate(given):
            interpreter.set_input(values, index)
        interpreter.invoke()
        return [interpreter.get_output(index) for index in range(len(graph.outputs))]

    return invoke


def litert(kernels: str, model: Any, inputs: Sequence[Array]) -> Interpreter:
    from ai_edge_litert import interpreter as package

    graph, resolver = model.subgraphs[0], package.OpResolverType[kernels]
    interpreter = package.Interpreter(
        model_content=saved(model), experimental_op_resolver_type=resolver
    )
    for index, values in zip(graph.inputs, inputs, strict=True):
        interpreter.resize_tensor_input(index, np.array(values.shape, np.int32))
    interpreter.allocate_tensors()

    def invoke(given: Sequence[Array]) -> list[Array]:
        for index, values in zip(graph.inputs, given, strict=True):
            interpreter.set_tensor(index, values)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in graph.outputs]

    return invoke


def opened(
    interpreter_for: Callable[[Any, Sequence[Array]], Interpreter],
    path: Path,
    frame: Sequence[Array],
    keys: Sequence[Key],
    cuts: Mapping[Key, Array],
) -> Step:
    model = judged(path.read_bytes())
    graph, model.signatureDefs = model.subgraphs[0], None
    makers = {int(i): op for op in graph.operators if op.outputs is not None for i in op.outputs}
    inner = [key for key in keys if key in makers and not is_vanishing(graph.tensors[key])]
    made = dict[Key, int]()
    for key, values in cuts.items():
        made[key], op = len(graph.tensors), makers[int(key)]
        graph.tensors[key].shape = np.array(values.shape, np.int32)
        graph.tensors.append(copy.copy(graph.tensors[key]))
        op.outputs = [made[key] if index == key else index for index in op.outputs]
    wanted, count = [made.get(i, i) for i in (*graph.outputs, *inner)], len(graph.outputs)
    graph.inputs, graph.outputs = [*graph.inputs, *cuts], [*dict.fromkeys(wanted)]
    invoke = interpreter_for(model, [*frame, *cuts.values()])

    def step(inputs: Sequence[Array], given: Mapping[Key, Array]) -> Found:
        by_index = dict(
            zip(graph.outputs, invoke([*inputs, *map(given.__getitem__, cuts)]), strict=True)
        )
        found = [by_index[index] for index in wanted]
        return Found(found[:count], dict(zip(inner, found[count:], strict=True)))

    return step


# Each is for the operators and types that those before it lack.
RUNTIMES = (
    Runtime(
        "TensorFlow Lite Micro", ("tflite_micro", "ai_edge_litert"), partial(opened, micro), True
    ),
    Runtime(
        "LiteRT's reference kernels",
        ("ai_edge_litert",),
        partial(opened, partial(litert, "BUILTIN_REF")),
    ),
    Runtime(
        "LiteRT",
        ("ai_edge_litert",),
        partial(opened, partial(litert, "BUILTIN_WITHOUT_DEFAULT_DELEGATES")),
    ),
)
