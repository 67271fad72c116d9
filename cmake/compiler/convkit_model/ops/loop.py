"""A loop with a fixed count. Every kind of recurrent layer becomes one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import require
from ..ir import Array, Builder, Graph, Node, Operator, Site, State, Type, Value, evaluate, verify
from .moves import reshaped


@dataclass(frozen=True, eq=False)
class Loop(Operator):
    """Its body is a graph with state, which takes a step in each turn.

    It has an input for each of the body's sources, and an output for each of its results. For the
    body's inputs they are either the same in each turn, or sequences with a row for each. For its
    outputs they are sequences, and for its states, the first values and the last.
    """

    body: Graph
    turns: int

    def is_sequence(self, index: int, given: Type) -> bool:
        return given.size != self.body.sources[index].size

    def types(self, inputs: Sequence[Type]) -> list[Type]:
        require(self.turns > 1, "it needs several turns")
        require(not any(isinstance(n.op, Loop) for n in self.body.nodes), "loops cannot be nested")
        verify(self.body)
        for i, (given, source) in enumerate(zip(inputs, self.body.sources, strict=True)):
            rows = self.turns if i < len(self.body.inputs) and self.is_sequence(i, given) else 1
            suits = given.number.dtype == source.dtype and given.size == rows * source.size
            require(suits, "an input does not suit its body")
        sequences = (Type(row.number, (self.turns, *row.shape)) for row in self.body.outputs)
        return [*sequences, *(state.read.type for state in self.body.states)]

    def values(self, inputs: Sequence[Value]) -> list[Array]:
        count, outputs = len(self.body.inputs), len(self.body.outputs)
        carried, rows = [value.stored for value in inputs[count:]], []
        for turn in range(self.turns):
            given = [
                v.stored.reshape(self.turns, -1)[turn] if self.is_sequence(i, v.type) else v.stored
                for i, v in enumerate(inputs[:count])
            ]
            results = evaluate(self.body, given + carried)
            rows.append(results[:outputs])
            carried = results[outputs:]
        return [*map(np.stack, zip(*rows, strict=True)), *carried]

    def cost(self, node: Node) -> int:
        return self.turns * sum(inner.op.cost(inner) for inner in self.body.nodes)

    def calls(self, node: Node, site: Site) -> list[str]:
        """Its body's nodes take its place, in memory/lifetimes.py."""
        raise NotImplementedError


def carried(read: Value, written: Value) -> State:
    """For a body. The loop's input takes the place of the initial values."""
    return State(read, written, np.zeros(read.shape, read.dtype))


def looped(builder: Builder, body: Graph, turns: int, inputs: Sequence[Value]) -> list[Value]:
    """A `Loop`'s outputs. One turn needs no loop."""
    if turns > 1:
        return builder.add_many(Loop(body, turns), *inputs)
    known = {
        source: reshaped(builder, given, source.shape, source.number)
        for source, given in zip(body.sources, inputs, strict=True)
    }
    for node in body.nodes:
        found = builder.add_many(node.op, *(known.get(value, value) for value in node.inputs))
        known.update(zip(node.outputs, found, strict=True))
    rows = [reshaped(builder, known.get(row, row), (1, *row.shape)) for row in body.outputs]
    return rows + [known.get(state.written, state.written) for state in body.states]
