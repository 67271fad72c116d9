"""A WHILE whose count is fixed, which is how Keras saves its recurrent layers.

Its counters are followed at compile time. A row that one picks from a sequence becomes an input of
the loop's body, and a row that one puts into a sequence becomes an output.
"""

from typing import NamedTuple

import numpy as np

from ...errors import require
from ...ir import Builder, Graph, Type, Value
from ...ops.loop import carried, looped
from ...ops.moves import reshaped
from ..counters import Counters, step_of, with_rows
from .file import Operator, Subgraph, Tensor
from .layer import Layer
from .table import EVERY, imports


class Update(NamedTuple):
    """The operators that put a row into a sequence, and the indices that say where."""

    row: Tensor
    indices: list[Tensor]
    operators: list[Operator]


def update_of(body: Subgraph, index: int) -> Update | None:
    """Converters join the row to the slices around it, or have an operator for the purpose."""
    makers = {tensor: op for op in body.operators for tensor in op.outputs}
    old, op = body.inputs[index], makers.get(body.outputs[index])
    inputs = [*filter(None, op.inputs)] if op else []
    if not op or len(inputs) != 3:
        return None
    slices = [makers[end] for end in inputs[::2] if end in makers and makers[end].kind == "SLICE"]
    has_options = any(options.fields for options in op.options)
    if op.kind == "DYNAMIC_UPDATE_SLICE" and inputs[0] is old:
        found = Update(inputs[1], inputs[2:], [op])
    elif (
        op.kind == "CONCATENATION"
        and not has_options
        and [s.inputs[:1] for s in slices] == [[old]] * 2
    ):
        found = Update(inputs[1], [t for s in slices for t in s.inputs[1:] if t], [op, *slices])
    else:
        return None
    private = {old, *(tensor for one in found.operators for tensor in one.outputs)}
    others = [
        t
        for one in body.operators
        if all(one is not own for own in found.operators)
        for t in one.inputs
    ]
    is_private = private.isdisjoint([*others, *body.outputs[:index], *body.outputs[index + 1 :]])
    has_one_scale = len({tensor.type.number for tensor in (*private, found.row)}) == 1
    return (
        found
        if is_private and has_one_scale and not any(one.obstacles for one in found.operators)
        else None
    )


def puts_each_row(lines: list[tuple[list[int], list[int]] | None], rank: int) -> bool:
    """Whether an update's indices say that turn n puts row n."""
    zeros, ones = [0] * rank, [1, *[0] * (rank - 1)]
    rest = [-1] * rank
    before, after = [(zeros, zeros), ([0, *rest[1:]], ones)], [(ones, ones), (rest, zeros)]
    return lines in ([(zeros, ones)], before + after)


@imports("WHILE", types=EVERY, fields=2, takes_short_zero_points=True)
def loop(layer: Layer) -> list[Value]:
    firsts = [layer.unchecked(i) for i in range(len(layer.inputs))]
    test, source = (
        layer.shared.graph(layer.option(f"{part}SubgraphIndex")) for part in ("Cond", "Body")
    )
    count = len(firsts)
    require(
        len(source.inputs) == len(source.outputs) == count, "a graph that it calls has other inputs"
    )
    fixed = {i for i in range(count) if source.inputs[i] is source.outputs[i]}
    updates = {i: update for i in range(count) if (update := update_of(source, i))}
    reads = [
        first
        if i in fixed and first.is_constant
        else Value(tensor.name, Type(tensor.type.number, first.shape))
        for i, (first, tensor) in enumerate(zip(firsts, source.inputs, strict=True))
    ]
    for first, read in zip(firsts, reads, strict=True):
        require(first.dtype == read.dtype, "a graph that it calls has other inputs")
        if not read.is_constant:
            read.type.require_runnable(read.name)
    dropped = {id(op) for update in updates.values() for op in update.operators}
    outputs = [
        updates[i].row if i in updates else tensor for i, tensor in enumerate(source.outputs)
    ]
    outputs += [tensor for update in updates.values() for tensor in update.indices]
    kept = [op for op in source.operators if id(op) not in dropped]
    body = layer.importer.call(Subgraph(source.inputs, outputs, kept), reads)
    writes, indices = body.outputs[:count], iter(body.outputs[count:])

    counters = Counters()
    for first, read, written in zip(firsts, reads, writes, strict=True):
        if first.is_constant and (step := step_of(body, read, written)) is not None:
            counters[read] = int(first.stored.item()), step
    turns = counters.turns(layer.importer.call(test, reads))
    if turns == 0:
        return firsts
    for i, update in updates.items():
        lines = [counters.line(body, next(indices)) for _ in update.indices]
        is_filled = firsts[i].shape[:1] == (turns,) and writes[i].size * turns == firsts[i].size
        require(
            is_filled and puts_each_row(lines, len(firsts[i].shape)),
            "each turn must fill the next row of a sequence",
        )

    given = {reads[i]: firsts[i] for i in sorted(fixed) if not reads[i].is_constant}
    body, rows = with_rows(body, given, counters, turns)
    changing = [i for i in range(count) if i not in fixed and i not in updates]
    for i in changing:
        require(writes[i].shape == reads[i].shape, "changes its shape in a turn", reads[i].name)
    inner = Builder()
    inner.nodes, inner.origin = [*body.nodes], layer.builder.origin
    states = [
        carried(reads[i], reshaped(inner, writes[i], number=reads[i].number)) for i in changing
    ]
    body = Graph(
        (*given, *rows), tuple(writes[i] for i in updates), tuple(inner.nodes), tuple(states)
    )
    inputs = [*given.values(), *rows.values(), *(firsts[i] for i in changing)]
    found = dict(
        zip([*updates, *changing], looped(layer.builder, body, turns, inputs), strict=True)
    )
    for i in changing:
        if reads[i] in counters:
            start, step = counters[reads[i]]
            found[i] = Value.constant(
                np.full(reads[i].shape, start + turns * step), reads[i].number
            )
    return [layer.reshaped(found.get(i, first), first.shape) for i, first in enumerate(firsts)]
