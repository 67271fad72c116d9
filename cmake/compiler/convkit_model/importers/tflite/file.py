"""Reads a .tflite file as it is, through the classes that are generated from its schema."""

import inspect
import math
import traceback
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import tflite as schema
from flatbuffers.number_types import Int32Flags, SOffsetTFlags, VOffsetTFlags

from ...errors import plain, require
from ...ir import Array, Number, Origin, Shape, Type
from ...ir.types import MAX_ELEMENTS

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
}
EXTERNAL_BUFFER = 10  # A field of Tensor.
BUILTIN_CODE = 3  # A field of OperatorCode.
NUMPY_TYPES = {"float16", "float32", "int8", "uint8", "int16", "int32", "int64"}
DAMAGED = "the file is truncated or damaged"


@dataclass(eq=False)
class Tensor:
    name: str
    type: Type
    open_axes: Shape  # Those whose size the file leaves to the interpreter.
    is_variable: bool
    obstacles: list[str]  # Why a model that uses it is refused.
    data: Array | None = None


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


@dataclass
class File:
    inputs: list[Tensor]
    outputs: list[Tensor]
    operators: list[Operator]
    other_graphs: list[list[str]]  # The kinds of their operators.
    obstacles: list[str]


def names_of(enumeration: Any) -> dict[int, str]:
    return {value: name for name, value in vars(enumeration).items() if isinstance(value, int)}


KINDS = names_of(schema.BuiltinOperator)
OPTION_TABLES = names_of(schema.BuiltinOptions)
TYPES = names_of(schema.TensorType)


def numbers(vector: Any) -> tuple[Any, ...]:
    """The generated classes give 0 for a vector that is absent."""
    return () if isinstance(vector, int) else tuple(vector.tolist())


def text(raw: bytes | None) -> str:
    return plain((raw or b"unnamed").decode(errors="replace"))


def checked(index: int, count: int) -> int:
    require(0 <= index < count, DAMAGED)
    return index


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
    if scaling is None or "float" in dtype:
        return Number(dtype)
    scales, points = numbers(scaling.ScaleAsNumpy()), numbers(scaling.ZeroPointAsNumpy())
    if scales and len(set(points)) < 2:
        points = points[:1] or (0,)
    number = Number(dtype, scales, points)
    return replace(number, axis=scaling.QuantizedDimension()) if number.varies else number


def read_tensor(content: bytes, model: Any, source: Any, is_compressed: bool) -> Tensor:
    name, shape, number = text(source.Name()), numbers(source.ShapeAsNumpy()), read_number(source)
    open_axes = tuple(i for i, n in enumerate(numbers(source.ShapeSignatureAsNumpy())) if n < 0)
    buffer = model.Buffers(checked(source.Buffer(), model.BuffersLength()))
    data = buffer.DataAsNumpy().tobytes() if buffer.DataLength() else b""
    if buffer.Offset() > 1:
        data = content[buffer.Offset() : buffer.Offset() + buffer.Size()]
        require(len(data) == buffer.Size(), DAMAGED)
    require(min(shape, default=0) >= 0 and len(shape) <= 16, DAMAGED)
    scaling = source.Quantization()
    features = {
        "has over 2^28 - 1 elements": math.prod(filter(None, shape)) > MAX_ELEMENTS,
        "is compressed": is_compressed
        and number.dtype in NUMPY_TYPES
        and 0 < len(data) < Type(number, shape).bytes,
        "is sparse": source.Sparsity(),
        "has its values in another file": EXTERNAL_BUFFER in set_fields(source._tab),
        "has custom or blockwise quantisation": scaling and scaling.DetailsType(),
        "is a variable": source.IsVariable() and data,
        f"is {number.dtype}, which is not supported": number.dtype not in NUMPY_TYPES,
    }
    obstacles = [cause for cause, is_used in features.items() if is_used]
    obstacles += later_fields(source, scaling, buffer) if not obstacles else []
    tensor = Tensor(name, Type(number, shape), open_axes, source.IsVariable(), obstacles)
    if not tensor.obstacles and (data or tensor.type.size == 0):
        require(len(data) == tensor.type.bytes, f"the file is damaged: {name} has the wrong size")
        stored = np.frombuffer(data, np.dtype(number.dtype).newbyteorder("<"))
        tensor.data = stored.astype(number.dtype, copy=False).reshape(shape)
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


def read_model(content: bytes) -> File:
    model = schema.Model.GetRootAs(content)
    require(model.SubgraphsLength() > 0, "the model has no graph")
    require(model.Version() == 3, f"its schema has version {model.Version()}, and not 3")
    graph, *others = (model.Subgraphs(i) for i in range(model.SubgraphsLength()))
    metadata = [model.Metadata(i).Name() for i in range(model.MetadataLength())]
    is_compressed = b"COMPRESSION_METADATA" in metadata
    tensors = [
        read_tensor(content, model, graph.Tensors(i), is_compressed)
        for i in range(graph.TensorsLength())
    ]

    def listed(indices: Any) -> list[Tensor]:
        return [tensors[checked(i, len(tensors))] for i in numbers(indices)]

    def code_of(source: Any) -> Any:
        return model.OperatorCodes(checked(source.OpcodeIndex(), model.OperatorCodesLength()))

    def read_operator(index: int, source: Any) -> Operator:
        inputs = [
            None if i < 0 else tensors[checked(i, len(tensors))]
            for i in numbers(source.InputsAsNumpy())
        ]
        kind, outputs = read_kind(code_of(source)), listed(source.OutputsAsNumpy())
        origin = Origin(((index, kind),), outputs[0].name if outputs else "")
        return Operator(
            kind,
            origin,
            inputs,
            outputs,
            read_options(source),
            later_fields(source, code_of(source)),
        )

    obstacles = [f"it {cause}" for cause in later_fields(model, graph)]
    if is_compressed:
        obstacles.append("compressed weights are not supported")
    return File(
        listed(graph.InputsAsNumpy()),
        listed(graph.OutputsAsNumpy()),
        [read_operator(i, graph.Operators(i)) for i in range(graph.OperatorsLength())],
        [[read_kind(code_of(g.Operators(i))) for i in range(g.OperatorsLength())] for g in others],
        obstacles,
    )


def read(content: bytes) -> File:
    try:
        return read_model(content)
    except Exception as error:
        # Only what the flatbuffers package could not follow is the file's fault.
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        require(not frame.f_globals["__name__"].startswith("flatbuffers."), DAMAGED)
        raise
