"""Turns a file's operators into a graph, at a batch of 1 where the file leaves that open.

It goes on past an operator that is refused, with the types that the file states for its outputs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...errors import Obstacle, Obstacles, Refusal, refuse, require
from ...ir import Builder, Graph, Mark, Shape, State, Type, Value
from ...ir.types import QUANTISED
from ...ops.moves import reshaped
from ..open_sizes import Stated, input_shapes
from .file import File, Operator, Subgraph, Tensor, unknown_fields
from .layer import Layer
from .table import TABLE, Entry
from .variables import Variables


def tensor_obstacles(tensors: list[Tensor], takes_short_zero_points: bool = True) -> list[Obstacle]:
    found = [Obstacle(cause, tensor.name) for tensor in tensors for cause in tensor.obstacles]
    for tensor in tensors:
        number = tensor.type.number
        if number.dtype == "int16" and any(number.zero_points) and not takes_short_zero_points:
            found.append(Obstacle("must have a zero point of 0, as it has 16 bits", tensor.name))
    return found


def checked_options(op: Operator, entry: Entry | None) -> dict[str, Any]:
    """Refuses all that is wrong with an operator before any of its values is known."""
    causes, values = [f"it {cause}" for cause in op.obstacles], {}
    if entry is None:
        refuse(f"convkit lacks the operator {op.kind}")
    for options in op.options:
        if options.table.lower() == entry.options.lower():
            causes += [
                f"it {cause}"
                for cause in unknown_fields(options.table, options.fields, entry.fields)
            ]
            values = options.values
        elif options.fields:
            causes.append(f"it has another operator's options ({options.table})")
    operands = [*filter(None, op.inputs), *op.outputs]
    if found := [
        *map(Obstacle, causes),
        *tensor_obstacles(operands, entry.takes_short_zero_points),
    ]:
        raise Refusal(*found)
    return values


def require_stated_shape(tensor: Tensor, value: Value) -> None:
    stated = tensor.type.shape
    require(
        not stated or tensor.open_axes or value.shape == stated,
        f"its output has the shape {value.shape}, but the file says {stated}",
    )


def require_scales_moved_too(sources: list[Value], output: Value) -> None:
    if sources and any(value.number.varies for value in (*sources, output)):
        require(
            all(value.is_constant for value in sources), "needs one positive scale", output.name
        )
        reals = np.concatenate([value.reals.ravel() for value in sources])
        cause = f"it cannot convert {sources[0].name} to the scales of {output.name}"
        require(np.isin(output.reals, reals).all(), cause)


@dataclass
class Shared:
    """What the importers of a file's graphs have in common."""

    file: File
    variables: Variables
    obstacles: Obstacles = field(default_factory=Obstacles)
    states: list[State] = field(default_factory=list)
    narrow: dict[Value, Value] = field(default_factory=dict)  # What constants were widened from.
    owned: set[Tensor] = field(default_factory=set)  # The variable tensors that a layer has.

    def graph(self, index: int) -> Subgraph:
        require(0 <= index < len(self.file.graphs), "it names a graph that the file lacks")
        return self.file.graphs[index]


class Importer:
    """Of one of the file's graphs. That of a loop or of a first call has a caller."""

    def __init__(self, shared: Shared, graph: Subgraph, caller: "Importer | None" = None) -> None:
        self.shared, self.source, self.caller = shared, graph, caller
        self.builder, self.obstacles = Builder(), shared.obstacles
        # None where a refusal has left too little known to judge a tensor's readers.
        self.values: dict[Tensor, Value | None] = {}
        self.computed = set(graph.inputs)  # Those that no folding would make constants.

    def results(self) -> list[Value | None]:
        """Imports the operators. The inputs have their values."""
        for op in self.source.operators:
            within = f" in {self.caller.builder.origin}" if self.caller else ""
            with self.obstacles.noted(f"{op.origin}{within}"):
                self.add_operator(op)
            self.stand_in_for(op)
        outputs: list[Value | None] = []
        for tensor in self.source.outputs:
            outputs.append(None)
            with self.obstacles.noted():
                outputs[-1] = self.value_of(tensor, "is an output that nothing computes")
        return outputs

    def call(self, graph: Subgraph, inputs: list[Value]) -> Graph:
        """Another of the file's graphs, on some values."""
        require(not self.caller, "it cannot run within a loop or a first call")
        require(len(graph.inputs) == len(inputs), "a graph that it calls has other inputs")
        inner = Importer(self.shared, graph, self)
        inner.values.update(zip(graph.inputs, inputs, strict=True))
        inner.computed = {
            t for t, value in zip(graph.inputs, inputs, strict=True) if not value.is_constant
        }
        known = len(self.obstacles.found)
        outputs = tuple(filter(None, inner.results()))
        if len(self.obstacles.found) > known:
            raise Refusal()
        sources = tuple(value for value in inputs if not value.is_constant)
        return Graph(sources, outputs, tuple(inner.builder.nodes))

    def add_input(self, tensor: Tensor, shape: Shape | None) -> None:
        require(tensor not in self.values, "is an input twice", tensor.name)
        self.values[tensor] = None
        if shape is not None:
            given = Type(tensor.type.number, shape)
            given.require_runnable(tensor.name)
            self.values[tensor] = Value(tensor.name, given)

    def value_of(self, tensor: Tensor, lack: str) -> Value | None:
        if tensor in self.values:
            return self.values[tensor]
        cause = "is a variable, which only a recurrent layer may have"
        require(not tensor.is_variable, cause, tensor.name)
        causes = [*tensor.obstacles, lack]
        require(tensor.data is not None, causes[0], tensor.name)
        number = tensor.type.number
        if number.is_quantised and number.dtype in QUANTISED and not number.varies:
            number.require_one_scale(tensor.name)
        return Value(tensor.name, tensor.type, tensor.data)

    def initial_value(self, tensor: Tensor) -> Value:
        """Of a variable tensor, which becomes the reader's own."""
        is_own = tensor.is_variable and tensor not in self.shared.owned and not self.caller
        require(is_own, "must be a variable that no other layer has, outside any loop", tensor.name)
        self.shared.owned.add(tensor)
        tensor.type.require_runnable(tensor.name)
        number, shape = tensor.type.number, tensor.type.shape
        data = np.full(shape, number.zero_point) if tensor.data is None else tensor.data
        return Value.constant(data, number, tensor.name)

    def operand(self, tensor: Tensor | None, is_variable: bool) -> Value | None:
        if not tensor:
            return None
        lack = "is read before it has a value"
        return self.initial_value(tensor) if is_variable else self.value_of(tensor, lack)

    def add_operator(self, op: Operator) -> None:
        entry = TABLE.get(op.kind)
        options = checked_options(op, entry)
        assert entry
        require(op.outputs or op.kind in ("CALL_ONCE", "ASSIGN_VARIABLE"), "it has no output")
        require(self.values.keys().isdisjoint(op.outputs), "its output is written twice")
        inputs = [self.operand(tensor, i in entry.variables) for i, tensor in enumerate(op.inputs)]
        if any(tensor and not value for tensor, value in zip(op.inputs, inputs, strict=True)):
            return
        for subject in filter(None, inputs[entry.subject : entry.subject + 1]):
            is_taken = subject.is_constant or subject.dtype in entry.types or not entry.types
            require(is_taken, f"is {subject.dtype}, which {op.kind} does not take", subject.name)
        self.builder.origin, self.builder.name = op.origin, op.origin.name
        if self.caller:
            self.builder.origin = op.origin._replace(
                layers=((self.caller.builder.origin.layers[0][0], op.kind),)
            )
        layer = Layer(op, inputs, options, self)
        found = entry.function(layer)
        results = [found] if isinstance(found, Value) else found
        require(not layer.unread, "it has more inputs than convkit knows of")
        require(len(results) == len(op.outputs), "it has the wrong number of outputs")
        for tensor, result in zip(op.outputs, results, strict=True):
            require_stated_shape(tensor, result)
            self.builder.name = tensor.name
            value = reshaped(self.builder, result, number=tensor.type.number)
            require_scales_moved_too(layer.moved_inputs, value)
            self.values[tensor] = value

    def stand_in_for(self, op: Operator) -> None:
        """Gives each output that is still missing the type that the file states, if that is sure."""
        is_computed = op.kind != "SHAPE" and not self.computed.isdisjoint(op.inputs)
        is_computed |= op.kind == "READ_VARIABLE"
        self.computed.update(op.outputs if is_computed else [])
        for tensor in op.outputs:
            is_sure = tensor.type.shape and tensor.type.size and set(tensor.open_axes) <= {0}
            stand_in = (
                Value(tensor.name, tensor.type)
                if is_computed and is_sure and not tensor.obstacles
                else None
            )
            self.values.setdefault(tensor, stand_in)


def indices_of(named: dict[str, Tensor], ends: list[Tensor]) -> tuple[tuple[str, int], ...]:
    for name, tensor in named.items():
        require(tensor in ends, f"its signature's {name} is not one of its inputs or outputs")
    return tuple((name, ends.index(tensor)) for name, tensor in named.items())


def stated_input(tensor: Tensor) -> Stated:
    """An open batch keeps the size in the file."""
    sizes = [None if i in tensor.open_axes else n for i, n in enumerate(tensor.type.shape)]
    return Stated(tensor.name, sizes, {0: tensor.type.shape[0]} if 0 in tensor.open_axes else {})


def graph_of(file: File, shapes: Sequence[Shape]) -> Graph:
    signature = file.signatures[0] if file.signatures else None
    main = signature.graph if signature else file.graphs[0]
    shared = Shared(file, Variables(main))
    importer, obstacles = Importer(shared, main), shared.obstacles
    obstacles.found += [*map(Obstacle, file.obstacles), *tensor_obstacles(main.inputs)]
    with obstacles.noted():
        names = ", ".join(one.name for one in file.signatures)
        require(
            len(file.signatures) < 2, f"it has several signatures ({names}): convert one at a time"
        )
    with obstacles.noted():
        require(main.inputs and main.outputs, "the model needs an input and an output")
    settled = input_shapes([*map(stated_input, main.inputs)], shapes, obstacles)
    for tensor, shape in zip(main.inputs, settled, strict=True):
        with obstacles.noted():
            importer.add_input(tensor, shape)
    outputs = tuple(filter(None, importer.results()))
    for value in outputs:
        with obstacles.noted():
            value.type.require_runnable(value.name)
    obstacles.refuse_any()
    return Graph(
        tuple(filter(None, (importer.values[tensor] for tensor in main.inputs))),
        outputs,
        tuple(importer.builder.nodes),
        (*shared.states, *shared.variables.states()),
        indices_of(signature.inputs, main.inputs) if signature else (),
        indices_of(signature.outputs, main.outputs) if signature else (),
        tuple(Mark.of(t.index, v) for t, v in importer.values.items() if v and not v.is_constant),
    )
