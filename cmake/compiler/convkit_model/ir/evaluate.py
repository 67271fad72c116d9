"""Runs a graph in NumPy."""

from collections.abc import Sequence

import numpy as np

from .graph import Graph, Value
from .operator import Operator
from .types import Array


def outputs_of(op: Operator, inputs: Sequence[Value], name: str = "") -> list[Value]:
    """As constants, as the inputs are."""
    types = op.types([value.type for value in inputs])
    with np.errstate(all="ignore"):  # Infinities and NaNs are values like any other.
        found = [np.asarray(array) for array in op.values(inputs)]
        assert [array.shape for array in found] == [t.shape for t in types], f"the shapes of {op}"
        return [
            Value.constant(array, t.number, name) for array, t in zip(found, types, strict=True)
        ]


def evaluate(graph: Graph, sources: Sequence[Array]) -> list[Array]:
    """The graph's results, given its sources."""
    known = {
        value: Value.constant(array.reshape(value.shape), value.number)
        for value, array in zip(graph.sources, sources, strict=True)
    }
    for node in graph.nodes:
        outputs = outputs_of(node.op, [known.get(value, value) for value in node.inputs])
        known.update(zip(node.outputs, outputs, strict=True))
    return [known.get(value, value).stored for value in graph.results]
