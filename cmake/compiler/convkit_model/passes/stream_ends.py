"""Lets a model stream whose inputs or outputs have their channels before time, as in NCHW.

The transposes at its ends are set aside while it is cut into steps, and then made for one step.
"""

from dataclasses import replace
from itertools import permutations

import numpy as np

from ..ir import Builder, Graph, Node, Origin, Shape, Type, Value, View
from ..ir.view import merged_loops
from ..ops.moves import Copy, Reshape, gathered, reshaped, transposed
from .remove_dead import remove_dead
from .rewrite import Editor

Order = tuple[int, ...]
MOST_AXES = 6


def orders(shape: Shape) -> list[Order]:
    """The one that only puts the channels last comes first."""
    rank = len(shape)
    every = permutations(range(rank)) if 1 < rank <= MOST_AXES else []
    return sorted(every, key=lambda order: order != (0, *range(2, rank), 1))


def whole_view(node: Node) -> View | None:
    view = node.op.gathered if isinstance(node.op, Copy) else None
    return view if view and view.offset == 0 and view.size == node.input.size else None


class Ends:
    def __init__(self, graph: Graph) -> None:
        edit = Editor(graph)
        for node in graph.nodes:
            edit.keep(node)
        self.nodes, self.results, self.builder = [*graph.nodes], graph.results, Builder()
        inputs = [self.inner_input(value, edit) for value in graph.inputs]
        outputs = [self.inner_output(value, edit) for value in graph.outputs]
        self.input_orders, self.output_orders = ([o for _, o in ends] for ends in (inputs, outputs))
        ends = [tuple(value for value, _ in pairs) for pairs in (inputs, outputs)]
        nodes = *self.nodes, *self.builder.nodes
        self.inner = remove_dead(replace(graph, inputs=ends[0], outputs=ends[1], nodes=nodes))

    def inner_input(self, value: Value, edit: Editor) -> tuple[Value, Order]:
        """What its one reader makes of it, if that only transposes it."""
        readers = [
            n for n in self.nodes if value in map(edit.root, n.inputs) and not n.op.is_free()
        ]
        is_output = value in map(edit.root, self.results)
        view = whole_view(readers[0]) if len(readers) == 1 and not is_output else None
        for order in orders(value.shape) if view else []:
            moved = View.dense(value.shape).transposed(order)
            if view and merged_loops(moved) == merged_loops(view):
                inner, (copy,) = Value(value.name, Type(value.number, moved.shape)), readers
                free = replace(copy, op=Reshape(copy.output.type), inputs=(inner,))
                self.nodes[self.nodes.index(copy)] = free
                return inner, order
        return value, ()

    def inner_output(self, value: Value, edit: Editor) -> tuple[Value, Order]:
        """With its axes in the order of the tensor that it is copied from, if that is another."""
        found = edit.maker(value, Copy)
        if not found or found[0] not in self.nodes or not (view := found[1].gathered):
            return value, ()
        source = found[0].input
        places = view.of(np.arange(source.size)).reshape(value.shape)
        spans = {i: np.ptp(places, i).max() for i, size in enumerate(value.shape) if size > 1}
        longer = iter(sorted(spans, key=lambda axis: -spans[axis]))
        order = tuple(next(longer) if axis in spans else axis for axis in range(places.ndim))
        moved = places.transpose(order)
        if order == (*range(places.ndim),) or not (inner := View.fitting(moved)):
            return value, ()
        self.builder.origin, self.builder.name = found[0].origin, value.name
        picked = gathered(self.builder, source, inner.reshaped(moved.shape) or inner, moved.shape)
        return reshaped(self.builder, picked, None, value.number), order

    def around(self, graph: Graph) -> Graph:
        """The streamed form of `inner`, with the file's axes at its ends."""
        builder, inputs = Builder(), []
        for value, order in zip(graph.inputs, self.input_orders, strict=True):
            inputs.append(value)
            if order:
                shape = tuple(value.shape[axis] for axis in np.argsort(order))
                inputs[-1] = Value(value.name, Type(value.number, shape))
                copy = Copy.gathering(View.dense(shape).transposed(order))
                builder.append(
                    Node(copy, (inputs[-1],), (value,), Origin((), f"copy of {value.name}"))
                )
        builder.nodes += graph.nodes
        outputs = []
        for value, order in zip(graph.outputs, self.output_orders, strict=True):
            builder.origin, builder.name = Origin((), f"copy to {value.name}"), value.name
            outputs.append(
                transposed(builder, value, np.argsort(order).tolist()) if order else value
            )
        return replace(graph, inputs=(*inputs,), outputs=(*outputs,), nodes=(*builder.nodes,))
