"""Gives the tensors inside a model a twin of their type, in which some targets are quicker.

A convolution always takes the twin. Another operator does if it can, and if an input already has
that type. The model's inputs, outputs and states keep their own.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..ir import HALF, Bounds, Builder, Graph, Node, Number, Operator, Type, Value
from ..ops.binary import Binary
from ..ops.convolution import Convolution
from ..ops.moves import Copy, Reshape
from ..ops.reduce import Mean, Pool
from ..ops.resize import Resize
from ..ops.unary import Clamp, Table, Twin, Unary, table_of

LARGEST_HALF = 65504

# A node's operator for the twins of its tensors, if it has one.
Rule = Callable[[Node], Operator | None]


def with_twins(graph: Graph, dtype: str, twin: Callable[[Number], Number], rule: Rule) -> Graph:
    builder = Builder()
    own, twins = {value: value for value in graph.sources}, dict[Value, Value]()

    def read(value: Value, as_twin: bool) -> Value:
        found, other = (twins, own) if as_twin else (own, twins)
        if value.is_constant and not as_twin:
            return value
        if value not in found:
            number = twin(value.number) if as_twin else value.number
            found[value] = builder.add(Twin(number), other.get(value, value))
        return found[value]

    for node in graph.nodes:
        builder.origin, builder.name = node.origin, node.outputs[0].name
        suits = all(value.dtype == dtype for value in node.inputs + node.outputs)
        is_drawn = isinstance(node.op, Convolution) or any(value in twins for value in node.inputs)
        op = rule(node) if suits and is_drawn else None
        inputs = tuple(read(value, bool(op)) for value in node.inputs)
        if op:
            twins[node.output] = builder.add(op, *inputs)
        else:
            builder.append(replace(node, inputs=inputs))
            own.update((value, value) for value in node.outputs)
    if not twins:
        return graph
    outputs = tuple(read(value, False) for value in graph.outputs)
    states = tuple(state._replace(written=read(state.written, False)) for state in graph.states)
    computed = {value: made for value, made in twins.items() if own.get(value) is not value}
    marks = tuple(mark._replace(value=computed.get(mark.value, mark.value)) for mark in graph.marks)
    return replace(graph, outputs=outputs, states=states, nodes=tuple(builder.nodes), marks=marks)


def fits_half(values: object) -> bool:
    return bool((np.abs(np.asarray(values)) <= LARGEST_HALF).all())


def half_operator(node: Node) -> Operator | None:
    op = node.op
    if not all(fits_half(value.stored) for value in node.inputs if value.is_constant):
        return None
    if isinstance(op, Convolution):
        if not fits_half(op.weights.reals) or not fits_half(op.stored_bias()):
            return None
        tail = tuple(replace(stage, output=HALF) for stage in op.tail)
        return replace(op, weights=Value.constant(op.weights.reals, HALF), result=HALF, tail=tail)
    if isinstance(op, Reshape):
        return Reshape(Type(HALF, op.output.shape))
    if isinstance(op, Binary | Mean):
        # Squares and long sums soon overflow.
        grows = op.kind == "squared_difference" if isinstance(op, Binary) else not op.divides
        return None if grows else replace(op, output=HALF)
    if isinstance(op, Unary) and op.activation():
        return replace(op, output=HALF)
    is_move = isinstance(op, Copy) and fits_half(op.fill or 0)
    return op if is_move or isinstance(op, Pool | Resize) else None


def in_halves(graph: Graph) -> Graph:
    """For FAST_MATH."""
    return with_twins(graph, "float32", lambda _: HALF, half_operator)


def unsigned_number(number: Number) -> Number:
    return replace(
        number, dtype="uint8", zero_points=tuple(z + 128 for z in number.zero_points or (0,))
    )


def unsigned_bounds(bounds: Bounds | None) -> Bounds | None:
    return bounds and (bounds[0] + 128, bounds[1] + 128)


def unsigned_stage(op: Binary | Unary, source: Number) -> Binary | Unary:
    output = unsigned_number(op.output)
    if isinstance(op, Binary | Clamp):
        return replace(op, output=output, bounds=unsigned_bounds(op.bounds))
    return Table(output, tuple((table_of(op, source) + 128).tolist()))


def unsigned_operator(node: Node) -> Operator | None:
    """Averages and blends round stored values away from zero, so they need their sign."""
    op = node.op
    if not all(value.number.is_quantised for value in node.inputs + node.outputs):
        return None
    if isinstance(op, Convolution):
        if op.filters == 1:  # The library would take its one scale for uint8's coarser rounding.
            return None
        weights = Value.constant(
            op.weights.stored.view("uint8") ^ 128, unsigned_number(op.weights.number)
        )
        tail = tuple(unsigned_stage(stage, op.before_activation) for stage in op.tail)
        return replace(op, weights=weights, result=unsigned_number(op.result), tail=tail)
    if isinstance(op, Reshape):
        return Reshape(Type(unsigned_number(op.output.number), op.output.shape))
    if isinstance(op, Binary | Unary):
        return unsigned_stage(op, node.input.number)
    if isinstance(op, Mean):
        return replace(op, output=unsigned_number(op.output))
    if isinstance(op, Copy):
        return replace(op, fill=None if op.fill is None else op.fill + 128)
    if isinstance(op, Pool) and op.kind == "max":
        return replace(op, bounds=unsigned_bounds(op.bounds))
    return op if isinstance(op, Resize) and not op.is_bilinear else None


def unsigned(graph: Graph) -> Graph:
    """For VNNI, whose multiply wants one operand so. No result changes."""
    return with_twins(graph, "int8", unsigned_number, unsigned_operator)
