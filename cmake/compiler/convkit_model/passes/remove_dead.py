"""Drops the nodes that no result depends on."""

from dataclasses import replace

from ..ir import Graph


def remove_dead(graph: Graph) -> Graph:
    needed, kept = set(graph.results), []
    for node in reversed(graph.nodes):
        if not needed.isdisjoint(node.outputs):
            needed.update(node.inputs)
            kept.append(node)
    return graph if len(kept) == len(graph.nodes) else replace(graph, nodes=tuple(kept[::-1]))
