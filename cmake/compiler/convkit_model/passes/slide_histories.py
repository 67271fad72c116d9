"""A state that is only a signal's history becomes a window that slides, so no step shifts it.

Converters join the old rows to the new, and keep either the last of the result or all of it.
"""

from dataclasses import replace

from ..ir import Builder, Graph, Node, State, Value
from ..ops.history import slid
from ..ops.moves import Copy, Reshape
from .remove_dead import remove_dead
from .rewrite import Editor


def ending(value: Value, edit: Editor) -> Value:
    """The tensor whose last elements it is. That may be itself."""
    if (found := edit.maker(value, Copy)) and (view := found[1].gathered) and view.is_run:
        if view.offset + view.size == found[0].input.size:
            return edit.root(found[0].input)
    return edit.root(value)


def joiner(state: State, edit: Editor) -> Node | None:
    """The node that puts new elements after the last of the state's, and whose last it keeps."""
    if not (found := edit.maker(ending(state.written, edit), Copy)) or len(found[0].inputs) != 2:
        return None
    node, copy = found
    old, new = node.inputs
    is_join = all(
        source.is_all_of(value.size) and target.is_run and target.offset == first
        for value, (source, target), first in zip(
            node.inputs, copy.pieces, (0, old.size), strict=True
        )
    )
    if (
        not is_join
        or old.size + new.size != node.output.size
        or ending(old, edit) is not state.read
    ):
        return None
    while old is not state.read and edit.reads[old] == 1:
        old = edit.makers[old].input
    return node if edit.reads[old] == 1 else None


def slide_histories(graph: Graph) -> Graph:
    if not graph.states:
        return graph
    edit = Editor(graph)
    for node in graph.nodes:
        edit.keep(node)
    joins = {join: state for state in graph.states if (join := joiner(state, edit))}
    builder, windows = Builder(), dict[Value, State]()
    for node in graph.nodes:
        if not (state := joins.get(node)):
            builder.append(node)
            continue
        builder.origin, builder.name, (old, new) = node.origin, node.output.name, node.inputs
        window = windows[state.read] = slid(builder, state.initial.ravel()[-old.size :], new)
        builder.append(replace(node, op=Reshape(node.output.type), inputs=(window.written,)))
    states = tuple(windows.get(state.read, state) for state in graph.states)
    return (
        remove_dead(replace(graph, nodes=tuple(builder.nodes), states=states)) if joins else graph
    )
