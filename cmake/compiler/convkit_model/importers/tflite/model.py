"""Turns a file's operators into a graph, at a batch of 1 where the file leaves that open.

It goes on past an operator that is refused, with the types that the file states for its outputs.
"""

from typing import Any

import numpy as np

from ...errors import Obstacle, Obstacles, Refusal, refuse, require
from ...ir import Builder, Graph, Value
from ...ir.types import RUNNABLE
from ...ops.moves import reshaped
from .file import File, Operator, Tensor, unknown_fields
from .layer import Layer
from .table import TABLE, Entry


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


class Importer:
    def __init__(self, file: File) -> None:
        self.file, self.builder, self.obstacles = file, Builder(), Obstacles()
        # None where a refusal has left too little known to judge a tensor's readers.
        self.values: dict[Tensor, Value | None] = {}
        self.computed = set(file.inputs)  # Those that no folding would make constants.

    def graph(self) -> Graph:
        file = self.file
        self.obstacles.found += [*map(Obstacle, file.obstacles), *tensor_obstacles(file.inputs)]
        with self.obstacles.noted():
            require(file.inputs and file.outputs, "the model needs an input and an output")
        self.note_other_graphs()
        for tensor in file.inputs:
            with self.obstacles.noted():
                self.add_input(tensor)
        for op in file.operators:
            with self.obstacles.noted(str(op.origin)):
                self.add_operator(op)
            self.stand_in_for(op)
        outputs = []
        for tensor in file.outputs:
            with self.obstacles.noted():
                if value := self.value_of(tensor, "is an output that nothing computes"):
                    value.type.require_runnable(tensor.name)
                    outputs.append(value)
        self.obstacles.refuse_any()
        inputs = filter(None, (self.values[tensor] for tensor in file.inputs))
        return Graph(tuple(inputs), tuple(outputs), tuple(self.builder.nodes))

    def note_other_graphs(self) -> None:
        if self.file.other_graphs:
            self.obstacles.found.append(
                Obstacle("the model has several graphs: convert one signature at a time")
            )
        for index, kinds in enumerate(self.file.other_graphs, 1):
            lacking = (kind for kind in kinds if kind not in TABLE)
            self.obstacles.found += [
                Obstacle(f"convkit lacks the operator {kind}", layer=f"graph {index}")
                for kind in lacking
            ]

    def add_input(self, tensor: Tensor) -> None:
        require(tensor not in self.values, "is an input twice", tensor.name)
        self.values[tensor] = None
        require(
            set(tensor.open_axes) <= {0},
            "is an input with an open size beside its batch",
            tensor.name,
        )
        tensor.type.require_runnable(tensor.name)
        self.values[tensor] = Value(tensor.name, tensor.type)

    def value_of(self, tensor: Tensor, lack: str) -> Value | None:
        if tensor in self.values:
            return self.values[tensor]
        causes = [*tensor.obstacles, "is a variable" if tensor.is_variable else lack]
        require(tensor.data is not None, causes[0], tensor.name)
        number = tensor.type.number
        if number.is_quantised and number.dtype in RUNNABLE and not number.varies:
            number.require_one_scale(tensor.name)
        return Value(tensor.name, tensor.type, tensor.data)

    def add_operator(self, op: Operator) -> None:
        entry = TABLE.get(op.kind)
        options = checked_options(op, entry)
        assert entry
        require(op.outputs, "it has no output")
        require(self.values.keys().isdisjoint(op.outputs), "its output is written twice")
        inputs = [
            self.value_of(tensor, "is read before it has a value") if tensor else None
            for tensor in op.inputs
        ]
        if any(tensor and not value for tensor, value in zip(op.inputs, inputs, strict=True)):
            return
        self.builder.origin, self.builder.name = op.origin, op.outputs[0].name
        layer = Layer(op, inputs, options, self.builder)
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
        self.computed.update(op.outputs if is_computed else [])
        for tensor in op.outputs:
            is_sure = tensor.type.shape and tensor.type.size and set(tensor.open_axes) <= {0}
            stand_in = (
                Value(tensor.name, tensor.type)
                if is_computed and is_sure and not tensor.obstacles
                else None
            )
            self.values.setdefault(tensor, stand_in)
