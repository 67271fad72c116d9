"""Puts a graph's nodes in one list, with loops' bodies in their places, and says which values
share their bytes. It adds copies only where a result cannot be written where it must end up."""

from collections.abc import Sequence
from typing import NamedTuple

from ..ir import Graph, Node, Origin, State, Value, View
from ..ops.history import Slide
from ..ops.loop import Loop
from ..ops.moves import Copy


class Part(NamedTuple):
    """Where a value lies in another, in elements."""

    whole: Value
    first: int
    pitch: int = 0  # From one turn of a loop to the next.


class Repeat(NamedTuple):
    times: range
    turns: int
    sequences: list[Value]  # Those that it writes, a row in each turn.
    finals: list[Value]  # Its states, which change until its last turn.


class Schedule:
    """A time is an index in `nodes`. A *home* is a value whose bytes others share."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.inputs = graph, graph.inputs
        self.nodes: list[Node] = []
        self.homes: dict[Value, Value] = {}
        self.parts: dict[Value, Part] = {}
        self.loops: list[Repeat] = []
        self.states = {state.read: state for state in graph.states}
        self.windows: dict[Value, int] = {}  # The states that slide, and by how many bytes.
        self.add(graph.nodes)
        self.outputs = [
            value if self.is_in_arena(value) else self.copy(value) for value in graph.outputs
        ]
        slots = [(s.written, s.read) for s in graph.states if s.read not in self.windows]
        self.settle(slots, 0, {self.home(value) for value in self.outputs})

    @property
    def has_state(self) -> bool:
        return bool(self.states)

    def home(self, value: Value) -> Value:
        while value in self.homes:
            value = self.homes[value]
        return value

    def part(self, value: Value) -> Part | None:
        while value not in self.parts and value in self.homes:
            value = self.homes[value]
        return self.parts.get(value)

    def is_in_arena(self, value: Value) -> bool:
        home = self.home(value)
        return not home.is_constant and home not in self.states

    def loop_at(self, time: int) -> Repeat | None:
        return next((loop for loop in self.loops if time in loop.times), None)

    def turns_at(self, time: int) -> int:
        return loop.turns if (loop := self.loop_at(time)) else 1

    def overwrites(self, node: Node, home: Value) -> bool:
        """Whether its first output may take the bytes of a home that it reads."""
        reading = [i for i, value in enumerate(node.inputs) if self.home(value) is home]
        is_whole = not any(self.part(node.inputs[i]) for i in reading)
        return is_whole and set(reading) <= set(node.op.overwritable(node))

    def add(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            view = node.op.gathered if isinstance(node.op, Copy) else None
            if isinstance(node.op, Loop):
                self.add_loop(node, node.op)
            elif node.op.is_free():
                self.homes[node.output] = node.input
            elif view and view.is_run and self.home(node.input) in self.windows:
                self.place(node.output, Part(node.input, view.offset))
            else:
                self.nodes.append(node)
            if isinstance(node.op, Slide):
                self.homes[node.output] = node.input
                self.windows[node.input] = node.inputs[1].type.bytes

    def place(self, value: Value, part: Part) -> None:
        self.homes[value], self.parts[value] = part.whole, part

    def copy(self, value: Value, output: Value | None = None) -> Value:
        output = output or Value(value.name, value.type)
        origin = Origin((), f"{'constant' if value.is_constant else 'copy of'} {value.name}")
        whole = Copy.gathering(View.dense(output.shape))
        self.nodes.append(Node(whole, (value,), (output,), origin))
        return output

    def add_loop(self, node: Node, loop: Loop) -> None:
        body = loop.body
        sequences, finals = node.outputs[: len(body.outputs)], node.outputs[len(body.outputs) :]
        for i, (source, given) in enumerate(zip(body.inputs, node.inputs, strict=False)):
            self.place(source, Part(given, 0, source.size * loop.is_sequence(i, given.type)))
        carried: list[tuple[State, Value]] = [*zip(body.states, finals, strict=True)]
        for (state, final), first in zip(carried, node.inputs[len(body.inputs) :], strict=True):
            self.homes[state.read] = self.copy(first, final)
        start = len(self.nodes)
        self.add(body.nodes)
        slots = [(state.written, final) for state, final in carried]
        for row, sequence in zip(body.outputs, sequences, strict=True):
            slots.append((row, Value(row.name, row.type)))
            self.place(slots[-1][1], Part(sequence, 0, row.size))
        self.settle(slots, start, set())
        if start < len(self.nodes):
            times = range(start, len(self.nodes))
            self.loops.append(Repeat(times, loop.turns, [*sequences], [*finals]))

    def settle(self, slots: list[tuple[Value, Value]], start: int, taken: set[Value]) -> None:
        """Makes each value end up in its slot, whose old contents the nodes from `start` may read.
        The homes that are `taken` must stay where they are."""
        slots = [(v, slot) for v, slot in slots if self.home(v) is not slot or self.part(v)]
        olds = {slot for _, slot in slots}
        # Any old contents that move to another slot are read before a slot is written.
        slots = [(self.copy(v) if self.home(v) in olds else v, slot) for v, slot in slots]
        for value, slot in slots:
            home = self.home(value)
            if home not in taken and not self.part(value) and self.may_write(home, slot, start):
                self.homes[home] = slot
            else:
                self.homes[self.copy(value)] = slot

    def may_write(self, home: Value, slot: Value, start: int) -> bool:
        """Whether the node that computes a home could write it over a slot."""
        made = (t for t in range(start, len(self.nodes)) if self.nodes[t].outputs == (home,))
        if (time := next(made, None)) is None or self.loop_at(time):
            return False
        later = (value for node in self.nodes[time + 1 :] for value in node.inputs)
        is_read_later = any(self.home(value) is slot for value in later)
        return not is_read_later and self.overwrites(self.nodes[time], slot)
