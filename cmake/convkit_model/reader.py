"""Reads a .tflite file, through the classes that are generated from its schema."""

import math
import struct
from pathlib import Path
from typing import Any

import numpy as np

from .graph import MAX_ELEMENTS, Graph, ModelError, Operator, Tensor, plain, require

try:
    import tflite as schema
except ImportError:
    from ai_edge_litert import schema_py_generated as schema

OPTIONS = """AlignCorners Alpha Axis BatchDims BeginMask Beta DilationHFactor DilationWFactor
EllipsisMask EndMask FilterHeight FilterWidth FusedActivationFunction HalfPixelCenters KeepDims
KeepNumDims NewAxisMask NewShapeAsNumpy Offset Padding ShrinkAxisMask SqueezeDimsAsNumpy StrideH
StrideW WeightsFormat""".split()
NUMPY_TYPES = {"float16", "float32", "int8", "uint8", "int16", "int32", "int64"}


def names_of(enumeration: Any) -> dict[int, str]:
    return {value: name for name, value in vars(enumeration).items() if isinstance(value, int)}


OPERATORS = names_of(schema.BuiltinOperator)
OPTION_TABLES = names_of(schema.BuiltinOptions)
TYPES = names_of(schema.TensorType)


def numbers(vector: Any, dtype: str) -> Any:
    """The generated classes give 0 for a vector that is absent."""
    return np.array([] if isinstance(vector, int) else vector, dtype)


def text(raw: bytes | None) -> str:
    return plain((raw or b"unnamed").decode(errors="replace"))


def read_tensor(file: bytes, model: Any, source: Any) -> Tensor:
    shape = tuple(numbers(source.ShapeAsNumpy(), "int64").tolist())
    dtype = TYPES.get(source.Type(), "unknown").lower()
    tensor = Tensor(text(source.Name()), dtype, shape)
    require(min(shape, default=0) >= 0, f"the tensor {tensor.name} has a negative size")
    require(
        math.prod(shape) <= MAX_ELEMENTS, f"the tensor {tensor.name} has over 2^28 - 1 elements"
    )
    signature = numbers(source.ShapeSignatureAsNumpy(), "int64")
    tensor.open_axes = tuple(np.flatnonzero(signature < 0).tolist())
    if (quantization := source.Quantization()) is not None:
        tensor.scales = numbers(quantization.ScaleAsNumpy(), "float32")
        tensor.zero_points = numbers(quantization.ZeroPointAsNumpy(), "int64")
        tensor.scaled_axis = quantization.QuantizedDimension()
    buffer = model.Buffers(range(model.BuffersLength())[source.Buffer()])
    data = numbers(buffer.DataAsNumpy(), "uint8").tobytes()
    if buffer.Offset() > 1:
        data = file[buffer.Offset() : buffer.Offset() + buffer.Size()]
        require(len(data) == buffer.Size(), "the file is truncated")
    if source.Sparsity() is not None:
        tensor.dtype = f"sparse {dtype}"
    elif dtype in NUMPY_TYPES and (data or tensor.size == 0):
        require(len(data) == tensor.bytes, f"the file is damaged: {tensor.name} has the wrong size")
        tensor.data = np.frombuffer(data, np.dtype(dtype).newbyteorder("<")).astype(dtype)
    return tensor


def read_options(source: Any) -> dict[str, Any]:
    table = source.BuiltinOptions()
    if table is None or source.BuiltinOptionsType() == 0:
        return {}
    options = getattr(schema, OPTION_TABLES.get(source.BuiltinOptionsType(), ""), None)
    if options is None:
        return {}
    reader = options()
    reader.Init(table.Bytes, table.Pos)
    return {name: getattr(reader, name)() for name in OPTIONS if hasattr(reader, name)}


def read_kind(code: Any) -> str:
    number = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
    kind = OPERATORS.get(number, f"operator {number}")
    return f"CUSTOM {text(code.CustomCode())}" if kind == "CUSTOM" else kind


def read_graph(file: bytes) -> Graph:
    model = schema.Model.GetRootAs(file)
    require(model.SubgraphsLength() > 0, "the model has no graph")
    graph = model.Subgraphs(0)
    kinds = [read_kind(model.OperatorCodes(i)) for i in range(model.OperatorCodesLength())]
    tensors = [read_tensor(file, model, graph.Tensors(i)) for i in range(graph.TensorsLength())]

    def listed(indices: Any) -> list[Tensor]:
        return [tensors[i] for i in numbers(indices, "int64").astype("uint32")]

    operators = []
    for index in range(graph.OperatorsLength()):
        source = graph.Operators(index)
        inputs = [None if i < 0 else tensors[i] for i in numbers(source.InputsAsNumpy(), "int64")]
        outputs = listed(source.OutputsAsNumpy())
        operators.append(
            Operator(index, kinds[source.OpcodeIndex()], inputs, outputs, read_options(source))
        )
    return Graph(
        listed(graph.InputsAsNumpy()),
        listed(graph.OutputsAsNumpy()),
        operators,
        model.SubgraphsLength(),
    )


def read(path: Path) -> Graph:
    with path.open("rb") as stream:
        start = stream.read(64)
        require(
            not start.startswith(b"version https://git-lfs"),
            "it is a Git LFS pointer, not the model",
        )
        require(start[4:8] == b"TFL3", "it is not a TensorFlow Lite model: it lacks the TFL3 mark")
        file = start + stream.read()
    try:
        return read_graph(file)
    except (struct.error, IndexError, ValueError, TypeError, OverflowError) as error:
        raise ModelError("the file is truncated or damaged") from error
