"""A dense layer on each row of a sequence leaves its loop, to do all the rows at once. A loop also
loses the inputs, the states and the outputs that nothing needs."""

from dataclasses import replace

from ..ir import Graph, Node, Value
from ..ops.common import Axis
from ..ops.convolution import Convolution
from ..ops.loop import Loop
from ..ops.moves import reshaped
from .remove_dead import needed_by, read_values, remove_dead
from .rewrite import Editor, rewrite


def is_dense(node: Node) -> bool:
    conv = node.op
    return isinstance(conv, Convolution) and conv.axes == (Axis(), Axis()) and not conv.residual


def hoisted(node: Node, loop: Loop, given: dict[Value, Value], edit: Editor) -> Graph:
    """The body that is left. `given` has the loop's input for each of its sources."""
    body, nodes = loop.body, []
    rows = {row: given[row] for row in body.inputs if given[row].size != row.size}
    for inner in body.nodes:
        if inner.op.is_free() and inner.input in rows:
            rows[inner.output] = rows[inner.input]
        if not is_dense(inner) or inner.input not in rows:
            nodes.append(inner)
            continue
        sequence, channels = rows[inner.input], inner.input.shape[-1]
        shape = 1, 1, sequence.size // channels, channels
        edit.origin = inner.origin
        found = edit.add(inner.op, reshaped(edit, sequence, shape, inner.input.number))
        given[inner.output] = rows[inner.output] = found
        body = replace(body, inputs=(*body.inputs, inner.output))
    edit.origin = node.origin
    return replace(body, nodes=tuple(nodes))


def pruned(body: Graph, outputs: list[Value], finals: list[Value]) -> Graph:
    """With only those outputs, the states that read as `finals` do, and what they need."""
    needed, before = set(finals), None
    while before != (before := len(needed)):
        states = tuple(state for state in body.states if state.read in needed)
        needed |= read_values(needed_by(body, *outputs, *(state.written for state in states)))
    inputs = tuple(value for value in body.inputs if value in needed)
    return remove_dead(Graph(inputs, tuple(outputs), body.nodes, states))


@rewrite
def hoist_products(node: Node, edit: Editor) -> list[Value | None] | None:
    if not isinstance(loop := node.op, Loop):
        return None
    given, count = dict(zip(loop.body.sources, node.inputs, strict=True)), len(loop.body.outputs)
    keys = [*loop.body.outputs, *(state.read for state in loop.body.states)]
    used = [i for i, value in enumerate(node.outputs) if edit.reads[value]]
    ends = [keys[i] for i in used if i < count], [keys[i] for i in used if i >= count]
    body = pruned(hoisted(node, replace(loop, body=pruned(loop.body, *ends)), given, edit), *ends)
    if (body.sources, body.results) == (loop.body.sources, loop.body.results):
        return None
    found = edit.add_many(Loop(body, loop.turns), *(given[source] for source in body.sources))
    finals = dict(zip((state.read for state in body.states), found[len(ends[0]) :], strict=True))
    sequences = dict(zip(used, found[: len(ends[0])], strict=False))
    return [sequences.get(i) if i < count else finals.get(key) for i, key in enumerate(keys)]
