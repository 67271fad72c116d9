"""Drops the channels that no result depends on, with the filters that write them."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..ir import Array, Graph, Mark, Node, Operator, Type, Value, View
from ..ops.convolution import Convolution
from ..ops.moves import Copy, Piece, Reshape
from .channels import Tie, channels, ties

# A count that is no multiple of four costs as much as the next that is, or more. With NEON or AVX2,
# four channels cost more than eight.
MULTIPLE, FEWEST = 4, 8

Flags = dict[Value, Array]  # A flag for each channel.
Ties = dict[Node, list[Tie] | None]
Each = TypeVar("Each", int, float)


def needed_channels(graph: Graph, tied: Ties) -> Flags:
    values = [*graph.sources, *graph.results]
    values += (value for node in graph.nodes for value in (*node.inputs, *node.outputs))
    needed = {value: np.zeros(channels(value), bool) for value in values}
    for value in graph.results:
        needed[value][:] = True
    for node in reversed(graph.nodes):
        if tied[node] is None:
            for value in (*node.inputs, *node.outputs):
                needed[value][:] = True
        for source, read, written in tied[node] or ():
            needed[source][read[needed[node.output][written]]] = True
        if isinstance(node.op, Convolution) and node.op.groups == 1 and tied[node] is not None:
            needed[node.input] |= node.op.weights.levels[needed[node.output]].any((0, 1, 2))
    return needed


def kept_channels(graph: Graph, tied: Ties, needed: Flags) -> Flags:
    """Those that are needed, and others to suit the ties and `MULTIPLE`, whose values may change."""
    kept = {value: flags.copy() for value, flags in needed.items()}
    for value in graph.sources:
        kept[value][:] = True

    def total() -> int:
        return sum(int(np.count_nonzero(flags)) for flags in kept.values())

    def spread() -> None:
        before = None
        while before != (before := total()):
            for node in (*graph.nodes, *reversed(graph.nodes)):
                for source, read, written in tied[node] or ():
                    kept[node.output][written[kept[source][read]]] = True
                    kept[source][read[kept[node.output][written]]] = True

    def lacking(flags: Array) -> int:
        count = int(np.count_nonzero(flags))
        return min(max(count + -count % MULTIPLE, FEWEST), len(flags)) - count

    spread()
    while ragged := [flags for flags in kept.values() if lacking(flags)]:
        flags = min(ragged, key=len)  # Before any tensor that repeats its channels.
        flags[np.flatnonzero(~flags)[: lacking(flags)]] = True
        spread()
    return kept


def narrow_value(value: Value, kept: Array) -> Value:
    if kept.all():
        return value
    shape = *value.shape[:-1], int(kept.sum())
    data = value.stored.compress(kept, -1) if value.is_constant else None
    return Value(value.name, Type(value.number, shape), data)


def narrow_view(view: View, kept: Array) -> View:
    (pixels, first), count = divmod(view.offset, len(kept)), int(kept.sum())
    return View(
        (*view.shape[:-1], int(kept[first : first + view.shape[-1]].sum())),
        (*(pitch // len(kept) * count for pitch in view.pitches[:-1]), 1),
        pixels * count + int(kept[:first].sum()),
    )


def narrow_convolution(conv: Convolution, inputs: Array, filters: Array) -> Convolution:
    def picked(each: tuple[Each, ...]) -> tuple[Each, ...]:
        return tuple(np.array(each)[filters].tolist()) if len(each) > 1 else each

    stored, number = conv.weights.stored[filters], conv.weights.number
    weights = Value.constant(
        stored.compress(inputs, 3) if conv.groups == 1 else stored,
        replace(number, scales=picked(number.scales), zero_points=picked(number.zero_points)),
        conv.weights.name,
    )
    bias = None if conv.bias is None else conv.bias[filters]
    return replace(conv, weights=weights, bias=bias, groups=int(inputs.sum()) // weights.shape[3])


def narrow_operator(node: Node, kept: Flags, output: Type) -> Operator:
    op, written = node.op, kept[node.output]
    if isinstance(op, Convolution):
        return narrow_convolution(op, kept[node.input], written)
    if isinstance(op, Copy):
        pieces = (
            Piece(narrow_view(source, kept[value]), narrow_view(target, written))
            for value, (source, target) in zip(node.inputs, op.pieces, strict=True)
        )
        return replace(op, shape=output.shape, pieces=tuple(pieces))
    return Reshape(output) if isinstance(op, Reshape) else op


def drop_unread_channels(graph: Graph) -> Graph:
    tied = {node: ties(node) for node in graph.nodes}
    needed = needed_channels(graph, tied)
    kept = kept_channels(graph, tied, needed)
    if all(flags.all() for flags in kept.values()):
        return graph
    narrow = {value: narrow_value(value, flags) for value, flags in kept.items()}

    def narrow_node(node: Node) -> Node:
        inputs, outputs = (tuple(map(narrow.__getitem__, v)) for v in (node.inputs, node.outputs))
        if (inputs, outputs) == (node.inputs, node.outputs):
            return node
        return Node(narrow_operator(node, kept, outputs[0].type), inputs, outputs, node.origin)

    def narrow_mark(mark: Mark) -> Mark:
        if mark.value not in kept:
            return mark
        is_right, is_kept = needed[mark.value], kept[mark.value]
        return mark.moved(
            narrow[mark.value],
            lambda places: np.where(is_right, places.reshape(-1, len(is_kept)), -1)[:, is_kept],
        )

    nodes, marks = map(narrow_node, graph.nodes), map(narrow_mark, graph.marks)
    return replace(graph, nodes=tuple(nodes), marks=tuple(marks))
