"""Follows a loop's counters at compile time, to learn its count and the rows that it picks."""

from dataclasses import replace

import numpy as np

from ..errors import require
from ..ir import Graph, Node, Value, evaluate
from ..ir.evaluate import outputs_of
from ..ops.chain import Elementwise
from ..ops.gather import Gather
from ..ops.moves import Copy, Reshape
from ..ops.plain import Plain
from ..passes.remove_dead import needed_by, read_values

MOST_TURNS = 2**16


def step_of(body: Graph, read: Value, written: Value) -> int | None:
    """What each turn adds, if it is a counter."""
    for node in needed_by(body, written).nodes[-1:]:
        constants = [value for value in node.inputs if value.is_constant and value.size == 1]
        if node.op == Plain("add") and read in node.inputs and constants and read.size == 1:
            return int(constants[0].stored.item())
    return None


class Counters(dict[Value, tuple[int, int]]):
    """Each one's first value, and its step."""

    def line(self, body: Graph, value: Value) -> tuple[list[int], list[int]] | None:
        """A tensor in the first turn, and what each turn adds, if it follows the counters so."""
        part = needed_by(body, value)
        is_linear = all(
            isinstance(node.op, Reshape | Copy) or node.op in (Plain("add"), Plain("subtract"))
            for node in part.nodes
        )
        if not is_linear or not read_values(part).isdisjoint(set(body.inputs) - set(self)):
            return None
        part = replace(part, inputs=tuple(self))
        first, second = (
            evaluate(part, [np.array(start + turn * step) for start, step in self.values()])[
                0
            ].ravel()
            for turn in (0, 1)
        )
        return first.tolist(), (second - first).tolist()

    def turns(self, condition: Graph) -> int:
        """It tries them all at once."""
        require(
            [(v.dtype, v.size) for v in condition.outputs] == [("bool", 1)],
            "its condition must give one bool",
        )
        every = np.arange(MOST_TURNS + 1)
        known = {
            v: Value.constant(start + every * step, v.number) for v, (start, step) in self.items()
        }
        for node in needed_by(condition, *condition.outputs).nodes:
            inputs = [known.get(value, value) for value in node.inputs]
            is_fixed = isinstance(node.op, Elementwise | Reshape)
            require(
                is_fixed and all(v.is_constant for v in inputs), "its count depends on the data"
            )
            (known[node.output],) = inputs if node.op.is_free() else outputs_of(node.op, inputs)
        result = known.get(condition.outputs[0], condition.outputs[0])
        require(result.is_constant, "its count depends on the data")
        require(not result.stored.all(), f"it has over {MOST_TURNS} turns")
        return int(result.stored.argmin())


def with_rows(
    body: Graph, fixed: dict[Value, Value], counters: Counters, turns: int
) -> tuple[Graph, dict[Value, Value]]:
    """The body without the nodes that pick each turn's row, and the sequence for each such row.
    `fixed` has the loop's input for those of the body's that no turn changes."""
    whole, rows, nodes = dict(fixed), dict[Value, Value](), list[Node]()
    for node in body.nodes:
        source = whole.get(node.input, node.input)
        if isinstance(node.op, Reshape) and node.input in whole:
            whole[node.output] = source
        is_row = isinstance(node.op, Gather) and node.input.shape[:-1] == (1, 1, turns)
        if (
            is_row
            and (node.input in whole or source.is_constant)
            and counters.line(body, node.inputs[1]) == ([0], [1])
        ):
            rows[node.output] = source
        else:
            nodes.append(node)
    return replace(body, nodes=tuple(nodes)), rows
