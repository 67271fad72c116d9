"""Turns a file's nodes into a graph.

It goes on past a node that is refused, with the types that inference gives for its outputs.
"""

from collections import ChainMap
from collections.abc import MutableMapping, Sequence
from dataclasses import replace

import numpy as np
import onnx

from ...errors import plain, refuse, require
from ...ir import Array, Graph, Mark, Number, Origin, Type, Value, evaluate
from ...ir.types import RUNNABLE
from ...ops.moves import reshaped
from ...ops.unary import Table, every_byte
from .compute import combined
from .constants import can_fold, folded, stored_constant
from .conversions import actual, stored
from .file import OPSETS, File
from .layer import Layer
from .nodes import dtype_of, graphs_of, kind_of, names_read_in, origins_of
from .readers import Readers
from .table import TABLE, Entry
from .tensor import Tensor, Workshop, with_last

# By name. None where a refusal has left too little known to judge a tensor's readers.
Scope = MutableMapping[str, Tensor | None]

ADVICE = dict.fromkeys(
    ("DynamicQuantizeLinear", "ConvInteger", "MatMulInteger", "com.microsoft.DynamicQuantizeLSTM"),
    ": quantise the model statically, or leave it in float",
)
ADVICE |= dict.fromkeys(
    ("NonMaxSuppression", "NonZero", "Unique", "Compress"), ", whose size depends on the data"
)


def tabulated(layer: Layer, entry: Entry) -> Tensor | None:
    """A map from one quantised tensor to another, as the table of what it gives in float."""
    given = [
        tensor for tensor in layer.inputs if tensor and (tensor.size > 1 or not tensor.is_constant)
    ]
    source, number = given[0] if given else None, layer.quantised_to
    if not source or not number or any(tensor is not source for tensor in given):
        return None
    is_highest = all(tensor.rank <= source.rank for tensor in layer.inputs if tensor)
    if not source.is_dequantised or not source.number.is_byte or not is_highest:
        return None
    shop, reals = Workshop(), every_byte(source.number).reals.astype("float32")
    probe = Value(source.value.name, Type(Number("float32"), reals.shape))
    inputs = [
        Tensor.of(shop, probe) if tensor is source else tensor and replace(tensor, shop=shop)
        for tensor in layer.inputs
    ]
    trial = Layer(layer.node, inputs, layer.importer, shop)
    result = entry.function(trial)
    assert isinstance(result, Tensor)
    heights, layer.unread = result.arranged(), trial.unread
    (found,) = evaluate(Graph((probe,), (heights,), tuple(shop.nodes)), [reals])
    table = Table(number, tuple(stored(found.ravel(), number).tolist()))
    return replace(combined(table, [source]), dtype="float32")


class Importer:
    """Of one of the file's graphs. A branch shares its caller's workshop, and a loop has its own."""

    def __init__(self, file: File, graph: onnx.GraphProto, shop: Workshop, outer: Scope) -> None:
        self.file, self.graph, self.shop, self.obstacles = file, graph, shop, file.obstacles
        self.known: Scope = ChainMap({}, outer)
        self.readers = Readers(graph, self.known)
        self.inferred = {info.name: info.type for info in (*graph.value_info, *graph.output)}
        self.computed = {
            info.name for info in graph.input
        }  # No folding would make these constants.
        for given in graph.initializer:
            self.known[given.name] = None
            with self.obstacles.noted():
                self.known[given.name] = stored_constant(shop, given, given.name)
        self.computed -= {given.name for given in graph.initializer}
        # Constants come first, so that the scales are known before the layers that they follow.
        self.waiting = []
        for node, origin in zip(graph.node, origins_of(graph), strict=True):
            names = [name for name in node.input if name]
            is_known = all((t := self.known.get(name)) and t.is_constant for name in names)
            if is_known and self.computed.isdisjoint(names) and not graphs_of(node):
                self.add_node(node, origin)
            else:
                self.waiting.append((node, origin))
        # Every core's quickest kernels take int8, but only those for uint8 take any zero points.
        if graph is file.graph and self.readers.has_wide_weights():
            shop.byte = "uint8"
        self.readers.look_for_scales(graph, shop.byte)

    def inner(self, graph: onnx.GraphProto, shop: Workshop, outer: Scope) -> "Importer":
        origin, found = shop.origin, Importer(self.file, graph, shop, outer)
        shop.origin = origin
        return found

    def results(self) -> list[Tensor | None]:
        """Imports the nodes. The inputs have their tensors."""
        origin = self.shop.origin
        for node, own in self.waiting:
            self.add_node(node, own)
        self.shop.origin = origin
        return [self.known.get(end.name) for end in self.graph.output]

    def add_node(self, node: onnx.NodeProto, origin: Origin) -> None:
        self.shop.origin, self.shop.name = origin, plain("".join(node.output[:1]))
        with self.obstacles.noted(str(origin)):
            results = self.outputs_of(node)
            for index, name in enumerate(node.output if results else []):
                if index < len(results):
                    self.known[name] = results[index]
                else:
                    cause = f"its output {index}, {plain(name)}, is not supported"
                    require(not self.readers.is_read(name), cause)
        self.stand_in_for(node)

    def outputs_of(self, node: onnx.NodeProto) -> Sequence[Tensor]:
        """None of them, if an earlier refusal hides an input."""
        kind, opset = kind_of(node), self.file.opset
        entry, inputs = (
            TABLE.get(kind),
            [self.known.get(name) if name else None for name in node.input],
        )
        is_hidden = any(
            name and not tensor for name, tensor in zip(node.input, inputs, strict=True)
        )
        is_constant = can_fold(node) and all(tensor.is_constant for tensor in inputs if tensor)
        if is_constant and self.computed.isdisjoint(node.input):
            if not entry or not entry.takes_constants:
                moves = bool(entry and entry.manner == "move")
                return [] if is_hidden else folded(self.shop, node, inputs, opset, moves)
        if not entry:
            refuse(f"convkit lacks the operator {kind}{ADVICE.get(kind, '')}")
        version = onnx.defs.get_schema(kind, opset).since_version
        require(version < OPSETS.stop, f"convkit lacks version {version} of the operator {kind}")
        if is_hidden:
            return []
        layer = Layer(node, inputs, self, self.shop)
        layer.quantised_to = self.readers.quantised_to.get(node.output[0])
        layer.innermost = self.readers.innermost.get(node.output[0])
        found = (entry.manner == "map" and tabulated(layer, entry)) or entry.function(layer)
        layer.require_all_read()
        return [found] if isinstance(found, Tensor) else found

    def stand_in_for(self, node: onnx.NodeProto) -> None:
        """Gives each output that is still missing its inferred type, if that is sure."""
        read = *node.input, *(name for graph in graphs_of(node) for name in names_read_in(graph))
        is_computed = node.op_type not in ("Shape", "Size") and not self.computed.isdisjoint(read)
        for name in (name for name in node.output if name):
            if name not in self.known:
                self.known[name] = self.stand_in(name) if is_computed else None
            tensor = self.known[name]
            if not tensor.is_constant if tensor else is_computed:
                self.computed.add(name)

    def stand_in(self, name: str) -> Tensor | None:
        given = self.inferred.get(name, onnx.TypeProto()).tensor_type
        dtype, shape = dtype_of(given.elem_type), tuple(size.dim_value for size in given.shape.dim)
        if dtype not in RUNNABLE or not given.HasField("shape") or min(shape, default=1) < 1:
            return None
        return Tensor.of(self.shop, Value(plain(name), Type(Number(dtype), shape)))

    def add_input(self, name: str, given: Type) -> Value:
        """Its one copy comes first, if the layers after it would like another order."""
        number = self.readers.dequantised_as(name)
        if number and number.dtype == given.number.dtype:
            given = replace(given, number=number)
        value = Value(plain(name), given)
        value.type.require_runnable(value.name)
        tensor = Tensor.of(self.shop, value)
        order = with_last(tensor.rank, self.readers.innermost.get(name))
        self.shop.origin, self.shop.name = Origin((), f"copy of {value.name}"), value.name
        self.known[name] = tensor.like(tensor.arranged(order), order)
        return value

    def output(self, name: str, tensor: Tensor) -> Value:
        self.shop.origin, self.shop.name = Origin((), f"copy to {plain(name)}"), plain(name)
        require(tensor.size > 0, "must have 1 to 2^28 - 1 elements", plain(name))
        value = reshaped(self.shop, actual(tensor).arranged(), tensor.shape)
        value.type.require_runnable(plain(name))
        stated = dtype_of(self.inferred[name].tensor_type.elem_type)
        cause = f"is {value.dtype}, but the file says {stated}"
        require(stated in (value.dtype, "undefined"), cause, plain(name))
        return value


def mark_of(name: str, tensor: Tensor) -> Mark:
    value, view = tensor.value, tensor.view

    def places() -> Array:
        found = np.full(value.size, -1)
        found[view.of(np.arange(value.size)).ravel()] = np.arange(view.size)
        return found

    return Mark(name, value, places)


def graph_of(file: File) -> Graph:
    importer, obstacles = Importer(file, file.graph, Workshop(), {}), file.obstacles
    inputs, outputs, names = [], [], [end.name for end in file.graph.output]
    with obstacles.noted():
        require(file.inputs and names, "the model needs an input and an output")
    for name, stated in file.inputs.items():
        importer.known[name] = None
        with obstacles.noted():
            if stated:
                inputs.append(importer.add_input(name, Type(Number(stated[0]), stated[1])))
    for name, tensor in zip(names, importer.results(), strict=True):
        with obstacles.noted():
            require(tensor or obstacles.found, "is an output that nothing computes", plain(name))
            outputs += [importer.output(name, tensor)] if tensor else []
    obstacles.refuse_any()
    # Floats that are still bytes may have been rounded already.
    exact = {
        n: t for n, t in importer.known.items() if t and not t.is_constant and not t.is_dequantised
    }
    written = (name for node in file.graph.node for name in node.output)
    return Graph(
        tuple(inputs),
        tuple(outputs),
        tuple(importer.shop.nodes),
        input_names=tuple((name, index) for index, name in enumerate(file.inputs)),
        output_names=tuple((name, index) for index, name in enumerate(names)),
        marks=tuple(mark_of(name, exact[name]) for name in written if name in exact),
    )
