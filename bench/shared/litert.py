"""LiteRT as a peer: on one thread, with its default delegate, XNNPACK."""

import timeit
from functools import cache

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from convkit_model.importers.tflite.runtimes import saved

SIZES = "h", "w", "cin", "cout", "kh", "kw", "stride", "dilation", "groups"
PADS = "pad_top", "pad_bottom", "pad_left", "pad_right"
LEAST_LAYER = dict.fromkeys(SIZES, 1) | dict.fromkeys(PADS, 0)


def load(model: bytes) -> Interpreter:
    interpreter = Interpreter(model_content=model, num_threads=1)
    interpreter.allocate_tensors()
    return interpreter


def one_layer(n: dict[str, int], dtype: str) -> bytes:
    """A row of layers.csv as a model, with bias and ReLU. Unusual padding is an operator of its own."""
    graph = schema.SubGraphT(tensors=[], operators=[])
    model = schema.ModelT(
        version=3, operatorCodes=[], subgraphs=[graph], buffers=[schema.BufferT()]
    )

    def tensor(
        shape: list[int], kind: str = dtype, scales: int = 1, data: object = None, axis: int = 0
    ) -> int:
        t = schema.TensorT(shape=shape, type=getattr(schema.TensorType, kind.upper()))
        t.name = f"tensor{len(graph.tensors)}"
        if dtype == "int8":
            scale, zero = (1.0, -128) if data is None else (2.0**-12, 0)
            t.quantization = schema.QuantizationParametersT(
                scale=[scale] * scales, zeroPoint=[zero] * scales, quantizedDimension=axis
            )
        if data is not None:
            t.buffer = len(model.buffers)
            model.buffers.append(schema.BufferT(data=np.asarray(data, kind).ravel().view("u1")))
        graph.tensors.append(t)
        return len(graph.tensors) - 1

    def apply(kind: str, inputs: list[int], shape: list[int], options: object) -> int:
        code = getattr(schema.BuiltinOperator, kind)
        op = schema.OperatorT(
            opcodeIndex=len(graph.operators), inputs=inputs, outputs=[tensor(shape)]
        )
        op.builtinOptions, op.builtinOptionsType = (
            options,
            getattr(schema.BuiltinOptions, type(options).__name__[:-1]),
        )
        model.operatorCodes.append(
            schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code)
        )
        graph.operators.append(op)
        return len(graph.tensors) - 1

    sizes, stride, filters = np.array([n["h"], n["w"]]), n["stride"], n["cout"]
    pads = np.array([[n["pad_top"], n["pad_bottom"]], [n["pad_left"], n["pad_right"]]])
    reach = (np.array([n["kh"], n["kw"]]) - 1) * n["dilation"] + 1
    outputs = (sizes + pads.sum(1) - reach) // stride + 1
    # Padding that is a pixel off gives other values for the same work.
    is_same = (outputs == -(-sizes // stride)).all()
    x = tensor([1, *sizes, n["cin"]])
    graph.inputs = [x]
    if pads.any() and not is_same:
        amounts = tensor([4, 2], "int32", data=[[0, 0], *pads, [0, 0]])
        x = apply("PAD", [x, amounts], [1, *sizes + pads.sum(1), n["cin"]], schema.PadOptionsT())

    is_depthwise = n["groups"] == n["cin"] > 1
    options = (
        schema.DepthwiseConv2DOptionsT(depthMultiplier=filters // n["cin"])
        if is_depthwise
        else schema.Conv2DOptionsT()
    )
    options.padding = schema.Padding.SAME if is_same else schema.Padding.VALID
    options.strideH = options.strideW = stride
    options.dilationHFactor = options.dilationWFactor = n["dilation"]
    options.fusedActivationFunction = schema.ActivationFunctionType.RELU
    shape = (
        [1, n["kh"], n["kw"], filters]
        if is_depthwise
        else [filters, n["kh"], n["kw"], n["cin"] // n["groups"]]
    )
    weights = tensor(
        shape, dtype, filters, np.random.default_rng(1).integers(-127, 128, shape), 3 * is_depthwise
    )
    bias = tensor([filters], "int32" if dtype == "int8" else dtype, filters, np.ones(filters))
    graph.outputs = [
        apply(
            "DEPTHWISE_" * is_depthwise + "CONV_2D",
            [x, weights, bias],
            [1, *outputs, filters],
            options,
        )
    ]
    return saved(model)


def with_real_ends(file: bytes) -> bytes:
    """A quantised model that takes and gives floats."""
    model = schema.ModelT.InitFromPackedBuf(file)
    graph, model.signatureDefs = model.subgraphs[0], None

    def real_twin(index: int, is_input: bool) -> int:
        if graph.tensors[index].type == schema.TensorType.FLOAT32:
            return index
        twin, kinds = len(graph.tensors), schema.BuiltinOperator
        code, ends = (
            (kinds.QUANTIZE, (twin, index)) if is_input else (kinds.DEQUANTIZE, (index, twin))
        )
        graph.tensors.append(schema.TensorT(shape=graph.tensors[index].shape, name=f"real{twin}"))
        op = schema.OperatorT(len(model.operatorCodes), [ends[0]], [ends[1]])
        graph.operators.insert(0 if is_input else len(graph.operators), op)
        model.operatorCodes.append(
            schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code)
        )
        return twin

    graph.inputs = [real_twin(index, True) for index in graph.inputs]
    graph.outputs = [real_twin(index, False) for index in graph.outputs]
    return saved(model)


@cache
def call_seconds() -> float:
    """What Python adds to each run, as the time of a layer that has one multiplication."""
    return min(timeit.repeat(load(one_layer(LEAST_LAYER, "float32")).invoke, number=1, repeat=2000))
