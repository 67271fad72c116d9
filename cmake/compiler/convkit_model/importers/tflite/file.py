"""Reads a .tflite file as it is, through the classes that are generated from its schema."""

import inspect
import math
import traceback
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
import tflite as schema
from flatbuffers.number_types import Int32Flags, SOffsetTFlags, VOffsetTFlags

from ...errors import plain, require
from ...ir import Array, Number, Origin, Shape, Type
from ...ir.types import MAX_ELEMENTS
from .storage import DAMAGED, Level, densified, from_nibbles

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
    "SignatureDef": 5,
    "TensorMap": 2,
    "SparsityParameters": 3,
    "DimensionMetadata": 6,
}
EXTERNAL_BUFFER = 10  # A field of Tensor.
BUILTIN_CODE = 3  # A field of OperatorCode.
NUMPY_TYPES = {"float16", "float32", "int8", "uint8", "int16", "int32", "int64", "bool"}
Item = TypeVar("Item")


@dataclass(eq=False)
class Tensor:
    name: str
    type: Type
    open_axes: Shape  # Those whose size the file leaves to the interpreter.
    is_variable: bool
    obstacles: list[str]  # Why a model that uses it is refused.
    data: Array | None = None
    index: int = -1  # In its graph.


@dataclass
class Options:
    table: str
    fields: list[int]  # Those that the file sets.
    values: dict[str, Any] = field(default_factory=dict)  # By the names of the generated methods.


@dataclass
class Operator:
    kind: str
    origin: Origin
    inputs: list[Tensor | None]
    outputs: list[Tensor]
    options: list[Options]
    obstacles: list[str]
    custom_options: bytes = b""


@dataclass(eq=False)
class Subgraph:
    inputs: list[Tensor]
    outputs: list[Tensor]
    operators: list[Operator]


@dataclass
class Signature:
    name: str
    graph: Subgraph
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]


@dataclass
class File:
    graphs: list[Subgraph]
    signatures: list[Signature]
    obstacles: list[str]


def names_of(enumeration: Any) -> dict[int, str]:
    return {value: name for name, value in vars(enumeration).items() if isinstance(value, int)}


KINDS = names_of(schema.BuiltinOperator)
OPTION_TABLES = names_of(schema.BuiltinOptions)
TYPES = names_of(schema.TensorType)
INDEX_VECTORS = {1: schema.Int32Vector, 2: schema.Uint16Vector, 3: schema.Uint8Vector}


def numbers(vector: Any) -> tuple[Any, ...]:
    """The generated classes give 0 for a vector that is absent."""
    return () if isinstance(vector, int) else tuple(vector.tolist())


def text(raw: bytes | None) -> str:
    return plain((raw or b"unnamed").decode(errors="replace"))


def checked(index: int, count: int) -> int:
    require(0 <= index < count, DAMAGED)
    return index


def picked(items: list[Item], index: int) -> Item:
    return items[checked(index, len(items))]


def each(table: Any, vector: str) -> list[Any]:
    return [getattr(table, vector)(i) for i in range(getattr(table, f"{vector}Length")())]


def slot(field: int) -> int:
    """Where a table's index holds a field's place."""
    return 4 + 2 * field


def set_fields(table: Any) -> list[int]:
    count = table.Get(VOffsetTFlags, table.Pos - table.Get(SOffsetTFlags, table.Pos)) // 2 - 2
    return [field for field in range(count) if table.Offset(slot(field))]


def unknown_fields(table: str, fields: list[int], known: int) -> list[str]:
    return [
        f"sets field {n} of {table}, which convkit does not know" for n in fields if n >= known
    ][:1]


def later_fields(*readers: Any) -> list[str]:
    named = ((type(reader).__name__, reader._tab) for reader in readers if reader)
    return [
        cause
        for name, table in named
        for cause in unknown_fields(name, set_fields(table), KNOWN_FIELDS[name])
    ]


def read_number(source: Any) -> Number:
    dtype, scaling = TYPES.get(source.Type(), "unknown").lower(), source.Quantization()
    dtype = "int8" if dtype == "int4" else dtype
    if scaling is None or "int" not in dtype:
        return Number(dtype)
    scales, points = numbers(scaling.ScaleAsNumpy()), numbers(scaling.ZeroPointAsNumpy())
    if scales and len(set(points)) < 2:
        points = points[:1] or (0,)
    number = Number(dtype, scales, points)
    return replace(number, axis=scaling.QuantizedDimension()) if number.varies else number


def read_level(source: Any) -> Level:
    def indices(table: Any, kind: int) -> Array:
        require(table and kind in INDEX_VECTORS, DAMAGED)
        reader = INDEX_VECTORS[kind]()
        reader.Init(table.Bytes, table.Pos)
        return np.array(numbers(reader.ValuesAsNumpy()), np.int64)

    if source.Format() == schema.DimensionType.DENSE:
        return Level(source.DenseSize())
    require(source.Format() == schema.DimensionType.SPARSE_CSR, DAMAGED)
    segments = indices(source.ArraySegments(), source.ArraySegmentsType())
    return Level(0, segments, indices(source.ArrayIndices(), source.ArrayIndicesType()))


def read_values(source: Any, data: bytes, name: str, given: Type, levels: list[Any]) -> Array:
    """Nibbles become bytes, and a sparse tensor dense."""
    dtype, sparsity = given.number.dtype, source.Sparsity()
    is_narrow, wrong_size = (
        source.Type() == schema.TensorType.INT4,
        f"the file is damaged: {name} has the wrong size",
    )

    def stored(count: int) -> Array:
        require(
            len(data) == (-(-count // 2) if is_narrow else count * given.number.bytes), wrong_size
        )
        if is_narrow:
            return from_nibbles(data)[:count]
        if dtype == "bool":
            return np.asarray(np.frombuffer(data, np.uint8) != 0)
        return np.frombuffer(data, np.dtype(dtype).newbyteorder("<")).astype(dtype, copy=False)

    if not sparsity:
        return stored(given.size).reshape(given.shape)
    order, blocked = numbers(sparsity.TraversalOrderAsNumpy()), numbers(sparsity.BlockMapAsNumpy())
    return densified(stored, given.shape, order, blocked, [*map(read_level, levels)])


def read_tensor(content: bytes, model: Any, source: Any, is_compressed: bool) -> Tensor:
    name, shape, number = text(source.Name()), numbers(source.ShapeAsNumpy()), read_number(source)
    open_axes = tuple(i for i, n in enumerate(numbers(source.ShapeSignatureAsNumpy())) if n < 0)
    buffer = model.Buffers(checked(source.Buffer(), model.BuffersLength()))
    data = buffer.DataAsNumpy().tobytes() if buffer.DataLength() else b""
    if buffer.Offset() > 1:
        data = content[buffer.Offset() : buffer.Offset() + buffer.Size()]
        require(len(data) == buffer.Size(), DAMAGED)
    require(min(shape, default=0) >= 0 and len(shape) <= 16, DAMAGED)
    scaling, sparsity = source.Quantization(), source.Sparsity()
    levels = each(sparsity, "DimMetadata") if sparsity else []
    is_packed = sparsity or source.Type() == schema.TensorType.INT4
    features = {
        "has over 2^28 - 1 elements": math.prod(filter(None, shape)) > MAX_ELEMENTS,
        "is compressed": is_compressed
        and number.dtype in NUMPY_TYPES
        and not is_packed
        and 0 < len(data) < Type(number, shape).bytes,
        "is int4, but not a constant": is_packed and not data and not sparsity,
        "is sparse, but does not say how": sparsity and not levels,
        "is sparse, and has a zero point": sparsity and any(number.zero_points),
        "has its values in another file": EXTERNAL_BUFFER in set_fields(source._tab),
        "has custom or blockwise quantisation": scaling and scaling.DetailsType(),
        f"is {number.dtype}, which is not supported": number.dtype
        not in {*NUMPY_TYPES, "resource"},
    }
    obstacles = [cause for cause, is_used in features.items() if is_used]
    obstacles += later_fields(source, scaling, buffer, sparsity, *levels) if not obstacles else []
    tensor = Tensor(name, Type(number, shape), open_axes, source.IsVariable(), obstacles)
    if not obstacles and number.dtype != "resource" and (data or levels or tensor.type.size == 0):
        tensor.data = read_values(source, data, name, tensor.type, levels)
    return tensor


def read_options(source: Any) -> list[Options]:
    found = []
    if (table := source.BuiltinOptions()) and source.BuiltinOptionsType():
        name = OPTION_TABLES.get(source.BuiltinOptionsType(), "unknown")
        found.append(Options(name, set_fields(table)))
        if hasattr(schema, name):
            reader = getattr(schema, name)()
            reader.Init(table.Bytes, table.Pos)
            for key, method in vars(type(reader)).items():
                if inspect.isfunction(method) and method.__code__.co_argcount == 1:
                    found[0].values[key] = method(reader)
    if (table := source.BuiltinOptions2()) and source.BuiltinOptions2Type():
        found.append(Options("builtin_options_2", set_fields(table)))
    return found


def read_kind(code: Any) -> str:
    # The package's BuiltinCode() gives the deprecated field for codes below 127, even if it is unset.
    number = max(code._tab.GetSlot(slot(BUILTIN_CODE), 0, Int32Flags), code.DeprecatedBuiltinCode())
    kind = KINDS.get(number, f"operator {number}")
    return f"CUSTOM {text(code.CustomCode())}" if kind == "CUSTOM" else kind


def read_operator(model: Any, source: Any, index: int, tensors: list[Tensor]) -> Operator:
    code = model.OperatorCodes(checked(source.OpcodeIndex(), model.OperatorCodesLength()))
    inputs = [None if i < 0 else picked(tensors, i) for i in numbers(source.InputsAsNumpy())]
    kind, outputs = read_kind(code), [picked(tensors, i) for i in numbers(source.OutputsAsNumpy())]
    origin = Origin(((index, kind),), outputs[0].name if outputs else "")
    custom = bytes(numbers(source.CustomOptionsAsNumpy()))
    obstacles = later_fields(source, code)
    return Operator(kind, origin, inputs, outputs, read_options(source), obstacles, custom)


def read_model(content: bytes) -> File:
    model = schema.Model.GetRootAs(content)
    require(model.SubgraphsLength() > 0, "the model has no graph")
    require(model.Version() == 3, f"its schema has version {model.Version()}, and not 3")
    is_compressed = b"COMPRESSION_METADATA" in (entry.Name() for entry in each(model, "Metadata"))
    graphs, tensors, tables = list[Subgraph](), list[list[Tensor]](), [model]
    for graph in each(model, "Subgraphs"):
        own = [read_tensor(content, model, t, is_compressed) for t in each(graph, "Tensors")]
        for index, tensor in enumerate(own):
            tensor.index = index
        inputs, outputs = (
            [picked(own, i) for i in numbers(indices)]
            for indices in (graph.InputsAsNumpy(), graph.OutputsAsNumpy())
        )
        operators = [
            read_operator(model, op, i, own) for i, op in enumerate(each(graph, "Operators"))
        ]
        graphs.append(Subgraph(inputs, outputs, operators))
        tensors.append(own)
        tables.append(graph)

    def read_signature(source: Any) -> Signature:
        own, ends = (
            picked(tensors, source.SubgraphIndex()),
            (each(source, "Inputs"), each(source, "Outputs")),
        )
        tables.extend([source, *ends[0], *ends[1]])
        inputs, outputs = (
            {text(e.Name()): picked(own, e.TensorIndex()) for e in end} for end in ends
        )
        return Signature(
            text(source.SignatureKey()), graphs[source.SubgraphIndex()], inputs, outputs
        )

    signatures = [*map(read_signature, each(model, "SignatureDefs"))]
    obstacles = [f"it {cause}" for cause in later_fields(*tables)]
    if is_compressed:
        obstacles.append("compressed weights are not supported")
    return File(graphs, signatures, obstacles)


def read(content: bytes) -> File:
    try:
        return read_model(content)
    except Exception as error:
        # Only what the flatbuffers package could not follow is the file's fault.
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        require(not frame.f_globals["__name__"].startswith("flatbuffers."), DAMAGED)
        raise
