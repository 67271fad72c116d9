"""Drops the nodes that no result depends on."""

from dataclasses import replace

from ..ir import Graph, Value


def remove_dead(graph: Graph) -> Graph:
    needed, kept = set(graph.results), []
    for node in reversed(graph.nodes):
        if not needed.isdisjoint(node.outputs):
            needed.update(node.inputs)
            kept.append(node)
    return graph if len(kept) == len(graph.nodes) else replace(graph, nodes=tuple(kept[::-1]))


def needed_by(graph: Graph, *values: Value) -> Graph:
    """The graph that computes only those, with no state."""
    return remove_dead(replace(graph, outputs=values, states=()))


def read_values(graph: Graph) -> set[Value]:
    return {*graph.results, *(value for node in graph.nodes for value in node.inputs)}
