"""Reads and checks a file, and brings it to one spelling, all with the `onnx` package."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from onnx import checker, external_data_helper, inliner, shape_inference, version_converter

from ...errors import Obstacle, Obstacles, Refusal, plain, refuse, require
from ...ir import Shape
from ..open_sizes import Stated, input_shapes
from .nodes import DOMAINS, dtype_of, graphs_in, mark_origins
from .unfuse import unfuse

# Older files are converted to the first. The importers know each operator's changes up to the last.
OPSETS = range(21, 30)
CHANGES_OF_MEANING = {"PRelu": 7, "Upsample": 11, "Resize": 11}
HALF_A_PIXEL_ON = {b"floor": b"round_prefer_ceil", b"round_prefer_floor": b"ceil"}


class File(NamedTuple):
    graph: onnx.GraphProto  # With the types that can be inferred.
    opset: int
    inputs: dict[str, tuple[str, Shape] | None]  # None for one that has an obstacle.
    obstacles: Obstacles


@contextmanager
def blamed_on_the_file(cause: str) -> Iterator[None]:
    """The package tells of a file's faults in exceptions of many kinds."""
    try:
        yield
    except Refusal:
        raise
    except Exception as error:
        text = re.sub(r"^\S+\.(?:h|cc):\d+: \S+ (?:Assertion `.*` failed:?)?", "", str(error))
        refuse(f"{cause}: {' '.join(re.findall('[!-~]+', text))[:300]}")


def parsed(path: Path) -> onnx.ModelProto:
    try:
        model = onnx.load_model(path, "protobuf", load_external_data=False)
    except (DecodeError, UnicodeDecodeError):
        refuse("it is a truncated or damaged ONNX model, or another kind of file")
    is_whole = model.HasField("graph") and (model.opset_import or model.ir_version < 3)
    require(is_whole, "it is a truncated or damaged ONNX model, or another kind of file")
    return model


def external_tensors(model: onnx.ModelProto, path: Path) -> dict[Path, list[onnx.TensorProto]]:
    """By the file that holds them."""
    found, folder = dict[Path, list[onnx.TensorProto]](), path.parent.resolve()
    for graph in graphs_in(model.graph):
        attributes = (a for node in graph.node for a in node.attribute)
        tensors = *graph.initializer, *(t for a in attributes for t in (a.t, *a.tensors))
        for tensor in filter(external_data_helper.uses_external_data, tensors):
            location = external_data_helper.ExternalDataInfo(tensor).location
            file, name = (folder / location).resolve(), plain(location)
            require(file.is_relative_to(folder), f"its weights in {name} lie outside its folder")
            require(file.is_file(), f"its weights are in {name}, which is missing from its folder")
            found.setdefault(file, []).append(tensor)
    return found


def weight_files(path: Path) -> list[Path]:
    return [*external_tensors(parsed(path), path)]


def load_weights(model: onnx.ModelProto, path: Path) -> None:
    with blamed_on_the_file("its weights cannot be read"):
        for file, tensors in external_tensors(model, path).items():
            for tensor in tensors:
                # The package follows no link, but one within the folder is harmless.
                for entry in (e for e in tensor.external_data if e.key == "location"):
                    entry.value = file.name
                external_data_helper.load_external_data_for_tensor(tensor, str(file.parent))


def batch_axes(names: Sequence[str | None]) -> list[int]:
    """Given the name of each open size. Unless one says that it is the batch, the first is."""
    named = [i for i, name in enumerate(names) if re.search("batch|^[bn]$", name or "", re.I)]
    if named or len(names) < 2 or names[0] is None:
        return named[:1]
    return [] if re.search("seq|time|len|step|frame|^t$|height", names[0], re.I) else [0]


def stated_input(info: onnx.ValueInfoProto) -> Stated:
    given = info.type.tensor_type
    if not given.HasField("shape"):
        return Stated(plain(info.name), None if info.type.HasField("tensor_type") else [], {})
    # Some exporters write an open size as -1 or 0.
    sizes = [size.dim_value if size.dim_value > 0 else None for size in given.shape.dim]
    names = [None if size.dim_value > 0 else size.dim_param for size in given.shape.dim]
    return Stated(plain(info.name), sizes, dict.fromkeys(batch_axes(names), 1))


def settle_inputs(
    graph: onnx.GraphProto, given: Sequence[Shape], obstacles: Obstacles
) -> dict[str, tuple[str, Shape] | None]:
    constants = {tensor.name for tensor in graph.initializer}
    inputs = [info for info in graph.input if info.name not in constants]
    found = dict[str, tuple[str, Shape] | None]()
    shapes = input_shapes([*map(stated_input, inputs)], given, obstacles)
    for info, shape in zip(inputs, shapes, strict=True):
        found[info.name] = None
        if not info.type.HasField("tensor_type"):
            obstacles.found.append(Obstacle("is an input that is not a tensor", plain(info.name)))
        elif shape is not None:
            element = info.type.tensor_type.elem_type
            info.type.CopyFrom(onnx.helper.make_tensor_type_proto(element, shape))
            found[info.name] = dtype_of(element), shape
    return found


def check(model: onnx.ModelProto) -> None:
    """The ends need no shapes, as for runtimes, and a batch may have changed since the export."""
    ends = [info.type for info in (*model.graph.input, *model.graph.output)]
    bare = [
        t.tensor_type
        for t in ends
        if t.tensor_type.elem_type and not t.tensor_type.HasField("shape")
    ]
    for given in bare:
        given.shape.SetInParent()
    with blamed_on_the_file("it is not a valid ONNX model"):
        checker.check_model(model)
    for given in bare:
        given.ClearField("shape")


def forget_shapes(graph: onnx.GraphProto) -> None:
    """Exporters leave those of the sample that they traced, and inference would trust them."""
    for inner in graphs_in(graph):
        inner.ClearField("value_info")
        for info in (end for end in inner.output if end.type.HasField("tensor_type")):
            info.type.tensor_type.ClearField("shape")


def opset_of(model: onnx.ModelProto) -> int:
    versions = (entry.version for entry in model.opset_import if entry.domain in DOMAINS)
    return int(max(versions, default=1 if model.ir_version < 3 else OPSETS.start))


def prepare_for_conversion(whole: onnx.GraphProto, opset: int) -> None:
    """Sees to the changes of meaning that the converter does not."""
    for node in (node for graph in graphs_in(whole) for node in graph.node):
        given = {attribute.name: attribute for attribute in node.attribute}
        is_changed = opset < CHANGES_OF_MEANING.get(node.op_type, 0)
        require(
            not is_changed, f"its {node.op_type} is of opset {opset}: export it with 11 or later"
        )
        placing, rounding = given.get("coordinate_transformation_mode"), given.get("nearest_mode")
        if (
            placing
            and placing.s == b"tf_half_pixel_for_nn"
            and given.get("mode", placing).s != b"linear"
        ):
            rounding = rounding or node.attribute.add(
                name="nearest_mode", type=placing.type, s=b"round_prefer_floor"
            )
            if rounding.s in HALF_A_PIXEL_ON:
                placing.s, rounding.s = b"half_pixel", HALF_A_PIXEL_ON[rounding.s]


def read(path: Path, shapes: Sequence[Shape]) -> File:
    model, obstacles = parsed(path), Obstacles()
    opset, known = opset_of(model), onnx.defs.onnx_opset_version()
    cause = f"it has opset {opset}, and the onnx package here knows only up to {known}: upgrade it"
    require(opset <= known, cause)
    load_weights(model, path)
    check(model)
    with obstacles.noted():
        require(not model.training_info, "it has graphs for training: export it for inference")
    with obstacles.noted():
        is_sparse = any(graph.sparse_initializer for graph in graphs_in(model.graph))
        require(not is_sparse, "it has sparse weights, which are not supported")
    inputs = settle_inputs(model.graph, shapes, obstacles)
    forget_shapes(model.graph)
    with obstacles.noted():
        with blamed_on_the_file(f"the onnx package cannot convert it from opset {opset}"):
            model = inliner.inline_local_functions(model) if model.functions else model
            mark_origins(model.graph)
            if opset < OPSETS.start:
                prepare_for_conversion(model.graph, opset)
                model = version_converter.convert_version(model, OPSETS.start)
        with blamed_on_the_file("the onnx package cannot infer its shapes"):
            unfuse(model.graph, obstacles)
            graph = shape_inference.infer_shapes(model, data_prop=True).graph
        return File(graph, opset_of(model), inputs, obstacles)
    raise Refusal(*obstacles.found)
