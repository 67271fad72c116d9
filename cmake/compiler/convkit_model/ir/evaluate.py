"""Runs a graph in NumPy."""

from collections.abc import Callable, Iterable, Iterator, Sequence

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


# It sees each value that is computed, and its constant, and gives the constant to go on with.
Filter = Callable[[Value, Value], Value]


def evaluate(graph: Graph, sources: Sequence[Array], filtered: Filter | None = None) -> list[Array]:
    """The graph's results, given its sources."""
    known = {
        value: Value.constant(array.reshape(value.shape), value.number)
        for value, array in zip(graph.sources, sources, strict=True)
    }
    for node in graph.nodes:
        outputs = outputs_of(node.op, [known.get(value, value) for value in node.inputs])
        for value, found in zip(node.outputs, outputs, strict=True):
            known[value] = filtered(value, found) if filtered else found
    return [known.get(value, value).stored for value in graph.results]


def evaluate_steps(
    graph: Graph, frames: Iterable[Sequence[Array]], filtered: Filter | None = None
) -> Iterator[list[Array]]:
    """The outputs for each frame of inputs, from the initial state."""
    states = [state.initial for state in graph.states]
    for frame in frames:
        results = evaluate(graph, [*frame, *states], filtered)
        states = results[len(graph.outputs) :]
        yield results[: len(graph.outputs)]
