"""Makes a model that takes a few rows at a time, and computes nothing twice.

It is a model in bands whose rounds are its steps, and so rests on the same `reaches`. Each node
computes one band in a step, and a window slides over the rows of its inputs that it reads again.
A node that ends time gets the latest whole window, and those after it are left as they are.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import numpy as np

from ..errors import Obstacle, Obstacles, Refusal, require
from ..ir import Array, Builder, Cadence, Graph, Mark, Node, Origin, Shape, State, Type, Value, View
from ..ops.chain import Elementwise
from ..ops.common import rows_of
from ..ops.history import slid
from ..ops.loop import Loop, looped
from ..ops.moves import Copy, Reshape, gathered, reshaped
from ..ops.plain import BOOL, Select
from .stream_ends import Ends


@dataclass(frozen=True)
class Signal:
    """A tensor's elements in order, some in each step. All the figures count elements."""

    value: Value  # This step's.
    lag: int  # So many come before the tensor's first. If it is negative, so many never come.
    row: int
    clean: range  # Those that no padding reaches, and so are the same in any window.
    spoiler: Origin | None = None  # The first layer to leave others.
    early: float = 0  # The stored value of those that never come.

    @property
    def rate(self) -> int:
        return self.value.size


def time_axis(shape: Shape) -> int:
    return next((i for i, size in enumerate(shape) if size > 1), len(shape))


def resized(shape: Shape, size: int) -> Shape:
    """With so many elements, by a change to its time axis. Failing that, it is flat."""
    axis = time_axis(shape)
    rows, rest = divmod(size, int(np.prod(shape[axis + 1 :])))
    return (size,) if rest or axis == len(shape) else (*shape[:axis], rows, *shape[axis + 1 :])


def only_within(span: range, places: Array) -> Array:
    indices = np.arange(len(places))
    return np.where((span.start <= indices) & (indices < span.stop), places, -1)


class Streamer(Builder):
    def __init__(self, graph: Graph, steps: int, phase: int, streams_loops: bool) -> None:
        """The input lags by `phase` rows, so that a step may end where a window does."""
        super().__init__()
        self.graph, self.steps, self.streams_loops = graph, steps, streams_loops
        self.length = graph.inputs[0].shape[time_axis(graph.inputs[0].shape)]
        self.steps_of_window = (self.length + phase) // steps
        self.states, self.obstacles = list[State](), Obstacles()
        self.signals, self.wholes = dict[Value, Signal](), dict[Value, Value]()
        self.timed = dict[Value, Origin]()  # Wholes that still have time, and who needed it all.
        self.read = {*graph.outputs, *(value for node in graph.nodes for value in node.inputs)}
        for value in graph.inputs:
            row = value.size // self.length
            some = Value(value.name, Type(value.number, resized(value.shape, steps * row)))
            self.signals[value] = Signal(some, phase * row, row, range(value.size))
        for node in graph.nodes:
            self.origin, self.name = node.origin, node.outputs[0].name
            self.add_node(node)

    def window(self, newest: Value, history: Array) -> Value:
        self.states.append(slid(self, history, newest))
        return self.states[-1].written

    def is_started(self, rows: int, lag: int) -> Value:
        """For each of a step's rows, whether it belongs to the signal."""
        window = self.window(Value.constant(np.ones(rows, bool)), np.zeros(lag, bool))
        return gathered(self, window, View.dense([rows, 1]))

    def recent(self, signal: Signal, first: int, count: int, padding: float | None = None) -> Value:
        """The elements that are `first` on from where the step would start without a lag.
        `padding` is what those before the tensor's first must be."""
        value, history = signal.value, -signal.lag - first
        if padding is not None and signal.lag > 0:
            row = int(np.gcd(signal.rate, signal.lag))
            flags = self.is_started(signal.rate // row, signal.lag // row)
            rows = reshaped(self, value, (signal.rate // row, row))
            value = self.add(Select(), flags, rows, Value.constant(np.array(padding), value.number))
        if history > 0:
            is_inside = np.arange(first, -signal.lag) >= 0
            value = self.window(value, np.where(is_inside, signal.early, padding or 0))
        return gathered(self, value, View((count,), (1,), max(-history, 0)))

    def add_node(self, node: Node) -> None:
        if isinstance(node.op, Reshape) and (signal := self.signals.get(node.input)):
            value = reshaped(self, signal.value, None, node.output.number)
            self.signals[node.output] = replace(signal, value=value)
        elif isinstance(node.op, Loop) and self.is_recurrence(node, node.op):
            self.add_recurrence(node, node.op)
        elif found := self.cadences(node):
            self.add_band(node, *found)
        else:
            self.add_whole(node)

    def cadences(self, node: Node) -> tuple[int, dict[int, Cadence]] | None:
        """The size of its output's row, and its cadence on each signal, if it can stream."""
        if not any(value in self.signals for value in node.inputs):
            return None
        if any(value not in self.signals and not value.is_constant for value in node.inputs):
            return None
        reaches, size = node.op.reaches(node), node.outputs[0].size
        timed = {i: self.signals[v] for i, v in enumerate(node.inputs) if v in self.signals}
        if isinstance(node.op, Elementwise) and rows_of(node.output) == 1 < size:
            is_flat = all(v.size == (size if i in timed else 1) for i, v in enumerate(node.inputs))
            is_flat &= all(signal.row == 1 for signal in timed.values())
            return (1, dict.fromkeys(timed, Cadence(1, 1, 0, 1))) if is_flat else None
        if not reaches or reaches[0].rows == 1:
            return None
        found = {i: reach.cadence for i, reach in enumerate(reaches) if reach.cadence}
        if len(found) < len(reaches) or any((i in timed) != (found[i].pitch > 0) for i in found):
            return None
        if len({Fraction(s.rate, found[i].pitch) * found[i].period for i, s in timed.items()}) > 1:
            return None
        if any(found[i].pitch >= node.inputs[i].size for i in timed):
            return None
        # A transpose's rows are channels, and each of them spans time.
        if isinstance(node.op, Copy):
            if any(found[i].pitch < min(s.row, found[i].extent) for i, s in timed.items()):
                return None
        return size // reaches[0].rows, {i: found[i] for i in timed}

    def groups_of(self, signal: Signal, pitch: int) -> int:
        """How many pitches a step has."""
        groups = Fraction(signal.rate, pitch)
        if groups.denominator > 1:
            cause = f"it needs STREAM to be a multiple of {(groups / self.steps).denominator}"
            raise Refusal(Obstacle(cause, layer=str(self.origin)))
        return int(groups)

    def add_band(self, node: Node, row: int, cadences: dict[int, Cadence]) -> None:
        """It counts in groups, each of a period's rows."""
        inputs, padding = [*node.inputs], node.op.padding(node)
        reading = [(i, self.signals[inputs[i]], cadence) for i, cadence in cadences.items()]
        _, signal, (period, pitch, *_) = reading[0]
        groups, group = self.groups_of(signal, pitch), period * row
        lag = max(-((c.pitch - c.offset - c.extent - s.lag) // c.pitch) for _, s, c in reading)
        # Rows of nothing but padding are known in advance, so they need not come.
        leads = isinstance(node.op, Copy) and padding is not None and signal.lag >= 0
        lag = lag if leads else max(lag, 0)
        first, last, spoiler = 0, -(-node.output.size // group), None
        for i, signal, (_, pitch, offset, extent) in reading:
            with self.obstacles.noted(str(node.origin)):
                require(offset >= 0 or padding is not None, "its padding in time cannot stream")
            count = (groups - 1) * pitch + extent
            some = self.recent(signal, offset - lag * pitch, count, padding if offset < 0 else None)
            inputs[i] = reshaped(self, some, resized(inputs[i].shape, count))
            first = max(first, -((offset - signal.clean.start) // pitch))
            last = min(last, (signal.clean.stop - offset - extent) // pitch + 1)
            spoiler = spoiler or signal.spoiler
        clean = range(first * group, min(last * group, node.output.size))
        spoiler = spoiler or (node.origin if len(clean) < node.output.size else None)
        value = self.add(node.op.on_band(node, groups * period), *inputs)
        assert value.size == groups * group, f"the band of {node.origin}"
        self.signals[node.output] = Signal(value, lag * group, row, clean, spoiler, padding or 0)

    def is_recurrence(self, node: Node, loop: Loop) -> bool:
        """Whether it is a loop over time, of which only the sequences are read."""
        count = len(loop.body.inputs)
        suits = all(
            v in self.signals if i < count and loop.is_sequence(i, v.type) else v.is_constant
            for i, v in enumerate(node.inputs)
        )
        rates = {Fraction(s.rate, v.size) for v in node.inputs if (s := self.signals.get(v))}
        has_finals = not self.read.isdisjoint(node.outputs[len(loop.body.outputs) :])
        return self.streams_loops and suits and len(rates) == 1 and not has_finals

    def add_recurrence(self, node: Node, loop: Loop) -> None:
        """Its states become the model's. They stay as they are until the signal starts."""
        body, inputs, count = loop.body, [*node.inputs], len(loop.body.inputs)
        rows = {i: body.inputs[i].size for i, value in enumerate(inputs) if value in self.signals}
        lag = max(0, *(-(-self.signals[inputs[i]].lag // row) for i, row in rows.items()))
        for i, row in rows.items():
            signal = self.signals[inputs[i]]
            turns = self.groups_of(signal, row)
            inputs[i] = self.recent(signal, -lag * row, signal.rate)
        firsts = [value.stored for value in inputs[count:]]
        reads = [Value(state.read.name, state.read.type) for state in body.states]
        inputs[count:] = reads
        if lag > 0:
            gate, flag = Builder(), Value("started", Type(BOOL, ()))
            gate.origin = node.origin
            states = [
                s._replace(written=gate.add(Select(), flag, s.written, s.read)) for s in body.states
            ]
            body = Graph(
                (*body.inputs, flag), body.outputs, (*body.nodes, *gate.nodes), tuple(states)
            )
            inputs.insert(count, self.is_started(turns, lag))
        found = looped(self, body, turns, inputs)
        for read, final, first in zip(reads, found[len(body.outputs) :], firsts, strict=True):
            self.states.append(State(read, final, first.reshape(read.shape)))
        for output, row_value, value in zip(node.outputs, body.outputs, found, strict=False):
            size = row_value.size
            self.signals[output] = Signal(value, lag * size, size, range(0), node.origin)

    def latest(self, value: Value, span: range) -> Value:
        """Some of a tensor's elements, as the model gives them on the latest window."""
        if not (signal := self.signals.get(value)):
            return self.wholes.get(value, value)
        has_come = span.stop <= self.steps_of_window * signal.rate - signal.lag
        is_exact = signal.clean.start <= span.start and span.stop <= signal.clean.stop and has_come
        with self.obstacles.noted(str(signal.spoiler or self.origin)):
            cause = "it pads in time, so the window that ends the model would not be exact"
            require(is_exact, cause)
        if not is_exact:
            return Value(value.name, Type(value.number, (len(span),)))
        return self.recent(signal, span.start - (self.steps_of_window - 1) * signal.rate, len(span))

    def add_whole(self, node: Node) -> None:
        op, spans = node.op, [range(value.size) for value in node.inputs]
        if isinstance(op, Copy) and (view := op.gathered) and node.input in self.signals:
            spans = [range(*view.span())]
            op = Copy.gathering(replace(view, offset=view.offset - spans[0].start), op.shape)
        inputs = [
            reshaped(self, self.latest(value, span), resized(value.shape, len(span)))
            for value, span in zip(node.inputs, spans, strict=True)
        ]
        self.wholes.update(zip(node.outputs, self.add_many(op, *inputs), strict=True))
        causes = [self.timed[value] for value in node.inputs if value in self.timed]
        causes += [node.origin for value in node.inputs if value in self.signals]
        self.timed |= {value: causes[0] for value in node.outputs if causes and rows_of(value) > 1}

    def is_timed(self, output: Value) -> bool:
        signal = self.signals.get(output)
        return signal is not None and (rows_of(output) > 1 or signal.row == 1)

    def in_steps(self, mark: Mark) -> Mark:
        """Over the steps of one window. A whole tensor is right only in the last of them."""
        if signal := self.signals.get(mark.value):
            value, lag = signal.value, signal.lag
            if not any(map(self.is_timed, self.graph.outputs)):  # Then it may be any window.
                mark = mark.moved(value, partial(only_within, signal.clean))
        else:
            value = self.wholes.get(mark.value, mark.value)
            lag = (self.steps_of_window - 1) * value.size
        count = self.steps_of_window * value.size
        margins = max(lag, 0), count
        return mark.moved(
            value,
            lambda places: np.pad(places[max(-lag, 0) :], margins, constant_values=-1)[:count],
        )

    def finished(self) -> tuple[Graph, int]:
        """The graph, and its delay."""
        rows = {
            value: value.size // value.shape[time_axis(value.shape)]
            for value in filter(self.is_timed, self.graph.outputs)
        }
        delay = max([0, *(-(-self.signals[value].lag // row) for value, row in rows.items())])
        outputs = []
        for value in self.graph.outputs:
            self.origin, self.name = Origin((), f"the output {value.name}"), value.name
            with self.obstacles.noted(str(self.timed.get(value))):
                require(
                    value not in self.timed, "it needs all of time at once, so it cannot stream"
                )
            if value in rows:
                signal = self.signals[value]
                self.groups_of(signal, rows[value])
                found = self.recent(signal, -delay * rows[value], signal.rate)
            else:
                found = self.latest(value, range(value.size))
            outputs.append(reshaped(self, found, resized(value.shape, found.size)))
        self.obstacles.refuse_any()
        if not self.states:  # Its calls are those of any other stream.
            unused = Value("unused", Type(outputs[0].number, ()))
            self.states.append(State(unused, unused, np.zeros((), unused.dtype)))
        inputs = tuple(self.signals[value].value for value in self.graph.inputs)
        nodes, states = tuple(self.nodes), tuple(self.states)
        marks = tuple(map(self.in_steps, self.graph.marks))
        return replace(
            self.graph, inputs=inputs, outputs=(*outputs,), nodes=nodes, states=states, marks=marks
        ), delay


def streamed(graph: Graph, steps: int) -> tuple[Graph, int]:
    """The graph that takes so many rows at a time, and by how many rows its outputs lag."""
    require(not graph.states, "it has state of its own, so it needs no STREAM")
    ends = Ends(graph)
    graph, delay = in_steps(ends.inner, steps)
    return ends.around(graph), delay


def has_time(shape: Shape) -> bool:
    """After a batch of 1, or else before it, as ONNX's recurrent layers have it."""
    axis = time_axis(shape)
    return 0 < axis < len(shape) or (len(shape) == 3 and axis == 0 and shape[1] == 1)


def in_steps(graph: Graph, steps: int) -> tuple[Graph, int]:
    shapes = [value.shape for value in graph.inputs]
    require(
        all(map(has_time, shapes)), "STREAM needs each input to have a batch of 1, and a time axis"
    )
    lengths = {shape[time_axis(shape)] for shape in shapes}
    require(len(lengths) == 1, "STREAM needs its inputs to have time axes of one length")
    (length,) = lengths
    require(0 < steps <= length, f"STREAM must be from 1 to {length}, the length of its input")
    first = Streamer(graph, steps, 0, True)
    is_timed = [*map(first.is_timed, graph.outputs)]
    if all(is_timed):
        return first.finished()
    mixes = any(is_timed) and length % steps
    require(not mixes, f"only some of its outputs keep time, so STREAM must divide {length}")
    # A recurrent layer remembers what came before a window, so it must start anew on each.
    return Streamer(graph, steps, -length % steps, False).finished()
