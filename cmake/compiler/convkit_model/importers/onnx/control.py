"""An If on a constant, which is its branch, and loops with a fixed count."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import onnx

from ...errors import Refusal, require
from ...ir import Graph, Number, Type, Value
from ...ops.loop import carried, looped
from ...ops.plain import Plain
from ...passes.remove_dead import needed_by, read_values
from ..counters import Counters, step_of, with_rows
from ..layers import axis_of, scalar
from .conversions import actual, relabelled
from .layer import Layer
from .nodes import names_read_in
from .table import imports
from .tensor import Tensor, Workshop


def results_of(
    layer: Layer, graph: onnx.GraphProto, shop: Workshop, known: dict[str, Tensor | None]
) -> list[Tensor]:
    """Its obstacles are told as its own layers'."""
    count = len(layer.importer.obstacles.found)
    found = layer.importer.inner(graph, shop, known).results()
    if len(layer.importer.obstacles.found) > count or not all(found):
        raise Refusal()
    return [*filter(None, found)]


def captured(layer: Layer, graph: onnx.GraphProto) -> dict[str, Tensor | None]:
    """The tensors from around a graph that it reads."""
    known = layer.importer.known
    return {name: known[name] for name in names_read_in(graph) if name in known}


@imports("If")
def branch(layer: Layer) -> list[Tensor]:
    condition, branches = (
        layer.moved(0),
        [layer.option(f"{part}_branch") for part in ("else", "then")],
    )
    require(condition.is_constant, "its branch depends on the data")
    require(condition.size == 1, "its condition must be one value")
    graph = branches[bool(layer.constant(0).item())]
    return results_of(layer, graph, layer.shop, captured(layer, graph))


def plain_value(tensor: Tensor) -> Value:
    tensor = actual(tensor)
    return relabelled(tensor, Number(tensor.dtype), tensor.dtype).arranged()


class Body:
    """One turn of a loop, given a value for each of the graph's own inputs."""

    def __init__(self, layer: Layer, inputs: Sequence[Value]) -> None:
        graph, self.shop = layer.option("body"), Workshop()
        require(len(graph.input) == len(inputs), "its body has other inputs")
        self.shop.origin, self.shop.name = layer.shop.origin, layer.shop.name
        self.fixed: dict[Value, Value] = {}  # The loop's input for each that no turn changes.
        known = captured(layer, graph)
        for name, tensor in known.items():
            if tensor and not tensor.is_constant:
                read = Value(tensor.value.name, tensor.value.type)
                self.fixed[read], tensor = tensor.value, replace(tensor, value=read)
            known[name] = tensor and replace(tensor, shop=self.shop)
        known |= {
            end.name: Tensor.of(self.shop, v) for end, v in zip(graph.input, inputs, strict=True)
        }
        self.outputs = [*map(plain_value, results_of(layer, graph, self.shop, known))]
        self.sources = *self.fixed, *(value for value in inputs if not value.is_constant)

    @property
    def graph(self) -> Graph:
        return Graph(self.sources, tuple(self.outputs), tuple(self.shop.nodes))


def run(
    layer: Layer,
    body: Graph,
    turns: int,
    given: dict[Value, Value],
    states: Sequence[tuple[Value, Value, Value]],
    rows: Sequence[Value],
) -> tuple[list[Tensor], list[Tensor]]:
    """The last states, and the sequences of the rows. A state is what a turn reads, what it writes,
    and its first value."""
    for read, written, _ in states:
        require(read.type == written.type, "changes its shape in a turn", read.name)
    inner = Graph((*given,), (*rows,), body.nodes, tuple(carried(*state[:2]) for state in states))
    found = looped(layer.shop, inner, turns, [*given.values(), *(first for *_, first in states)])
    tensors = [Tensor.of(layer.shop, value) for value in found]
    return tensors[len(rows) :], tensors[: len(rows)]


def turns_of(layer: Layer, body: Body, counters: Counters, turn: Value) -> int:
    goes_on = body.outputs[0] if layer.optional(1) else scalar(True, Number("bool"))
    if layer.optional(0):
        require(layer.moved(0).is_constant, "its count depends on the data")
        (count,) = layer.constant(0).ravel()[:1].tolist() or [0]
        is_early = body.shop.add(Plain("less"), turn, scalar(max(count, 1) - 1, turn.number))
        goes_on = body.shop.add(Plain("minimum"), goes_on, is_early)
        require(count > 0, "it has no turns")
    return counters.turns(replace(body.graph, outputs=(goes_on,))) + 1


@imports("Loop")
def loop(layer: Layer) -> list[Tensor]:
    if condition := layer.optional(1):
        require(condition.is_constant, "its count depends on the data")
        require(layer.constant(1).all(), "it has no turns")
    firsts = [plain_value(layer.moved(i)) for i in range(2, len(layer.inputs))]
    turn, reads = Value("turn", Type(Number("int64"), ())), [Value(v.name, v.type) for v in firsts]
    body = Body(layer, [turn, scalar(True, Number("bool")), *reads])
    writes, rows = body.outputs[1 : 1 + len(reads)], body.outputs[1 + len(reads) :]
    require(len(writes) == len(reads), "its body has other outputs")
    counters = Counters({turn: (0, 1)})
    for first, read, written in zip(firsts, reads, writes, strict=True):
        if first.is_constant and (step := step_of(body.graph, read, written)) is not None:
            counters[read] = int(first.stored.item()), step
    turns = turns_of(layer, body, counters, turn)
    graph, picked = with_rows(body.graph, body.fixed, counters, turns)
    graph, given = needed_by(graph, *writes, *rows), body.fixed | picked
    if turn in read_values(graph):
        given[turn] = Value.constant(np.arange(turns, dtype=np.int64))
    states = [*zip(reads, writes, firsts, strict=True)]
    lasts, sequences = run(layer, graph, turns, given, states, rows)
    return lasts + sequences


@imports("Scan")
def scan(layer: Layer) -> list[Tensor]:
    count = len(layer.inputs) - layer.option("num_scan_inputs")
    require(0 <= count < len(layer.inputs), "it needs a sequence to scan")

    def manners(side: str, total: int) -> list[tuple[int, int]]:
        axes, ways = (
            layer.option(f"scan_{side}_{part}", [0] * total) for part in ("axes", "directions")
        )
        require(len(axes) == len(ways) == total, "its lists differ in length")
        return [(axis, -1 if way else 1) for axis, way in zip(axes, ways, strict=True)]

    def by_time(index: int, axis: int, way: int) -> Value:
        tensor = layer.input(index)
        axis = axis_of(axis, tensor.rank)
        tensor = tensor.sliced(axis, range(tensor.shape[axis])[::way])
        return tensor.arranged(sorted(range(tensor.rank), key=lambda other: other != axis))

    firsts = [plain_value(layer.moved(i)) for i in range(count)]
    inputs = [
        by_time(i, *how) for i, how in enumerate(manners("input", len(layer.inputs) - count), count)
    ]
    require(len({value.shape[0] for value in inputs}) == 1, "its sequences differ in length")
    reads, turns = [Value(first.name, first.type) for first in firsts], inputs[0].shape[0]
    given = {Value(value.name, Type(value.number, value.shape[1:])): value for value in inputs}
    body = Body(layer, [*reads, *given])
    require(len(body.outputs) >= count, "its body has other outputs")
    states, rows = [*zip(reads, body.outputs, firsts, strict=False)], body.outputs[count:]
    lasts, sequences = run(layer, body.graph, turns, body.fixed | given, states, rows)
    for sequence, (axis, way) in zip(sequences, manners("output", len(rows)), strict=True):
        order = [*range(1, sequence.rank)]
        order.insert(axis_of(axis, sequence.rank), 0)
        lasts.append(sequence.sliced(0, range(turns)[::way]).transposed(order))
    return lasts
