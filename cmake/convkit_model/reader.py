"""Reads a .tflite file, through the classes that are generated from its schema."""

import math
import struct
from pathlib import Path
from typing import Any

import numpy as np
import tflite as schema
from flatbuffers.number_types import Int32Flags

from .graph import MAX_ELEMENTS, Graph, ModelError, Operator, Tensor, plain, require

# How many fields of each table are accounted for: each is honoured, is refused, or cannot change a
# result. A file that sets a later one is refused, whichever schema wrote it or reads it.
KNOWN_FIELDS = {
    "Model": 10,
    "SubGraph": 6,
    "Tensor": 10,
    "QuantizationParameters": 7,
    "Buffer": 3,
    "Operator": 14,
    "OperatorCode": 4,
    "AddOptions": 2,
    "ConcatenationOptions": 2,
    "Conv2DOptions": 7,
    "DepthwiseConv2DOptions": 7,
    "FullyConnectedOptions": 5,
    "GatherOptions": 2,
    "LeakyReluOptions": 1,
    "MulOptions": 1,
    "PackOptions": 2,
    "Pool2DOptions": 6,
    "ReducerOptions": 1,
    "ReshapeOptions": 1,
    "ResizeBilinearOptions": 4,
    "ResizeNearestNeighborOptions": 2,
    "ShapeOptions": 1,
    "SoftmaxOptions": 1,
    "SqueezeOptions": 1,
    "StridedSliceOptions": 6,
    "SubOptions": 2,
    "TransposeConvOptions": 5,
}
# Any other operator's options are named after it.
SHARED_OPTIONS = {
    "AVERAGE_POOL_2D": "Pool2D",
    "MAX_POOL_2D": "Pool2D",
    "MEAN": "Reducer",
    "REDUCE_PROD": "Reducer",
}
OPTIONS = """AlignCorners Alpha Axis BatchDims BeginMask Beta DepthMultiplier DilationHFactor
DilationWFactor EllipsisMask EndMask FilterHeight FilterWidth FusedActivationFunction
HalfPixelCenters KeepDims KeepNumDims NewAxisMask NewShapeAsNumpy Offset Padding QuantizedBiasType
ShrinkAxisMask SqueezeDimsAsNumpy StrideH StrideW ValuesCount WeightsFormat""".split()
EXTERNAL_BUFFER = 10  # A field of Tensor.
BUILTIN_CODE = 3  # A field of OperatorCode.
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


def slot(field: int) -> int:
    """Where a table's index holds a field's place."""
    return 4 + 2 * field


def set_fields(table: Any) -> list[int]:
    index = table.Pos - struct.unpack_from("<i", table.Bytes, table.Pos)[0]
    count = struct.unpack_from("<H", table.Bytes, index)[0] // 2 - 2
    return [field for field in range(count) if table.Offset(slot(field))]


def unknown_fields(*readers: Any) -> list[str]:
    return [
        f"sets field {field} of {type(reader).__name__}, which convkit does not know"
        for reader in readers
        if reader
        for field in set_fields(reader._tab)
        if field >= KNOWN_FIELDS.get(type(reader).__name__, 0)
    ]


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
    features = {
        "is sparse": source.Sparsity(),
        "has its values in another file": EXTERNAL_BUFFER in set_fields(source._tab),
        "has custom or blockwise quantisation": quantization and quantization.DetailsType(),
        "is a variable": source.IsVariable() and data,
    }
    tensor.obstacles = [cause for cause, is_used in features.items() if is_used]
    tensor.obstacles += unknown_fields(source, quantization, buffer)
    if not tensor.obstacles and dtype in NUMPY_TYPES and (data or tensor.size == 0):
        require(len(data) == tensor.bytes, f"the file is damaged: {tensor.name} has the wrong size")
        tensor.data = np.frombuffer(data, np.dtype(dtype).newbyteorder("<")).astype(dtype)
    return tensor


def read_options(source: Any, op: Operator) -> None:
    own = SHARED_OPTIONS.get(op.kind, op.kind.replace("_", "")) + "Options"
    for name, table in (
        (OPTION_TABLES.get(source.BuiltinOptionsType(), "unknown"), source.BuiltinOptions()),
        ("builtin_options_2" if source.BuiltinOptions2Type() else "NONE", source.BuiltinOptions2()),
    ):
        if table is None or name == "NONE":
            continue
        if name.lower() == own.lower():
            reader = getattr(schema, name)()
            reader.Init(table.Bytes, table.Pos)
            op.options = {key: getattr(reader, key)() for key in OPTIONS if hasattr(reader, key)}
            op.obstacles += unknown_fields(reader)
        elif set_fields(table):
            op.obstacles.append(f"has another operator's options ({name})")


def read_kind(code: Any) -> str:
    # The package's BuiltinCode() gives the deprecated field for codes below 127, even if it is unset.
    number = max(code._tab.GetSlot(slot(BUILTIN_CODE), 0, Int32Flags), code.DeprecatedBuiltinCode())
    kind = OPERATORS.get(number, f"operator {number}")
    return f"CUSTOM {text(code.CustomCode())}" if kind == "CUSTOM" else kind


def read_graph(file: bytes) -> Graph:
    model = schema.Model.GetRootAs(file)
    require(model.SubgraphsLength() > 0, "the model has no graph")
    graph = model.Subgraphs(0)
    require(model.Version() == 3, f"its schema has version {model.Version()}, and not 3")
    for cause in unknown_fields(model, graph):
        raise ModelError(f"it {cause}")
    metadata = [model.Metadata(i).Name() for i in range(model.MetadataLength())]
    require(b"COMPRESSION_METADATA" not in metadata, "compressed weights are not supported")
    codes = [model.OperatorCodes(i) for i in range(model.OperatorCodesLength())]
    tensors = [read_tensor(file, model, graph.Tensors(i)) for i in range(graph.TensorsLength())]

    def listed(indices: Any) -> list[Tensor]:
        return [tensors[i] for i in numbers(indices, "int64").astype("uint32")]

    operators = []
    for index in range(graph.OperatorsLength()):
        source = graph.Operators(index)
        inputs = [None if i < 0 else tensors[i] for i in numbers(source.InputsAsNumpy(), "int64")]
        code = codes[source.OpcodeIndex()]
        op = Operator(index, read_kind(code), inputs, listed(source.OutputsAsNumpy()))
        op.obstacles = unknown_fields(source, code)
        read_options(source, op)
        operators.append(op)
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
