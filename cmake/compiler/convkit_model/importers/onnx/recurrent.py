"""The LSTM, the GRU and the plain recurrent layer, each a dense layer and then a loop."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...errors import plain, require
from ...ir import Array, Builder, Graph, Type, Value
from ...ops.binary import Binary, Kind
from ...ops.functions import Function
from ...ops.loop import carried, looped
from ...ops.moves import sliced
from ...ops.unary import Clamp, LeakyRelu, Sigmoid, Unary
from ..layers import dense
from .compute import joined
from .conversions import REAL
from .layer import Layer
from .table import imports
from .tensor import Tensor
from .weights import weights_of


def activations_of(layer: Layer, defaults: list[str]) -> list[Unary]:
    """Each that has parameters takes the next of them."""
    names = [
        plain(name.decode(errors="replace")) for name in layer.option("activations", [])
    ] or defaults
    alphas, betas = (iter(layer.option(f"activation_{part}", [])) for part in ("alpha", "beta"))
    makers: dict[str, Callable[[], Unary]] = {
        "sigmoid": lambda: Sigmoid(REAL, False),
        "tanh": lambda: Sigmoid(REAL, True),
        "relu": lambda: Clamp(REAL, (0, np.inf)),
        "leakyrelu": lambda: LeakyRelu(REAL, next(alphas, 0.01)),
        "hardsigmoid": lambda: Function(
            REAL, "hard_sigmoid", (next(alphas, 0.2), next(betas, 0.5))
        ),
    }
    for name in names:
        require(name.lower() in makers, f"its activation {name} is not supported")
    require(len(names) >= len(defaults), "it needs an activation for each gate and direction")
    return [makers[name.lower()]() for name in names]


@dataclass
class Cell:
    """Builds one step of one direction. Each kind's method takes the step's products with the
    layer's input and the old states, and gives the new states."""

    layer: Layer
    direction: int
    units: int
    activations: list[Unary]
    body: Builder

    def recurrent(self, source: Value, gates: range, bias: Array | None = None) -> Value:
        rows = slice(gates.start * self.units, gates.stop * self.units)
        weights = weights_of(self.layer, 2, lambda given: given[self.direction, rows])
        return dense(self.body, source, weights, bias, REAL)

    def part(self, value: Value, gate: int) -> Value:
        return sliced(self.body, value, 1, range(gate * self.units, (gate + 1) * self.units))

    def binary(self, kind: Kind, a: Value, b: Value) -> Value:
        return self.body.add(Binary(kind, REAL), a, b)

    def gate(self, activation: int, *terms: Value) -> Value:
        total = terms[0]
        for term in terms[1:]:
            total = self.binary("add", total, term)
        if (clip := self.layer.option("clip", np.inf)) < np.inf:
            require(clip > 0, "its clip must be positive")
            total = self.body.add(Clamp(REAL, (-clip, clip)), total)
        return self.body.add(self.activations[activation], total)

    def rnn(self, given: Value, output: Value) -> list[Value]:
        return [self.gate(0, given, self.recurrent(output, range(1)))]

    def gru(self, given: Value, output: Value, bias: Array | None) -> list[Value]:
        """With a bias, the candidate's product is taken before the reset."""
        products = self.recurrent(output, range(2 if bias is None else 3), bias)
        update, reset = (self.gate(0, self.part(given, i), self.part(products, i)) for i in (0, 1))
        if bias is None:
            past = self.recurrent(self.binary("multiply", reset, output), range(2, 3))
        else:
            past = self.binary("multiply", reset, self.part(products, 2))
        candidate = self.gate(1, self.part(given, 2), past)
        change = self.binary("multiply", update, self.binary("subtract", output, candidate))
        return [self.binary("add", candidate, change)]

    def lstm(self, given: Value, output: Value, cell: Value) -> list[Value]:
        """Its gates are those of input, output and forgetting, and then the candidate."""
        products, peepholes = self.recurrent(output, range(4)), np.zeros((3, self.units))
        if self.layer.optional(7):
            peepholes = parameters(self.layer, 7, 3 * self.units)[self.direction].reshape(3, -1)

        def gate(index: int, seen: Value | None) -> Value:
            terms = [self.part(given, index), self.part(products, index)]
            if seen and peepholes[index].any():
                terms.append(self.binary("multiply", seen, Value.constant(peepholes[index])))
            return self.gate(0 if seen else 1, *terms)

        kept = self.binary("multiply", gate(2, cell), cell)
        new = self.binary("add", kept, self.binary("multiply", gate(0, cell), gate(3, None)))
        return [self.binary("multiply", gate(1, new), self.body.add(self.activations[2], new)), new]


# The count of gates, that of states, and the activations by default.
KINDS = {
    "RNN": (1, 1, ["Tanh"]),
    "GRU": (3, 1, ["Sigmoid", "Tanh"]),
    "LSTM": (4, 2, ["Sigmoid", "Tanh", "Tanh"]),
}


def parameters(layer: Layer, index: int, *shape: int) -> Array:
    """A constant that has that shape for each direction."""
    found = layer.constant(index)
    suits = found.shape == (len(layer.constant(1)), *shape) and found.dtype == np.float32
    require(suits, "does not suit the layer's other tensors", layer.name_of(index))
    return found


def one_direction(layer: Layer, cell: Cell, steps: Value, firsts: list[Value]) -> list[Value]:
    """Its outputs, and then its last states."""
    (turns, batch, _), units, width = steps.shape, cell.units, KINDS[layer.kind][0] * cell.units
    biases = np.zeros((2, width), np.float32)
    if layer.optional(3):
        biases = parameters(layer, 3, 2 * width)[cell.direction].reshape(2, width)
    inner, shared = (
        np.where((np.arange(width) >= 2 * units) == last, biases[1], 0) for last in (1, 0)
    )
    resets_last = layer.kind == "GRU" and layer.option("linear_before_reset", 0)
    outer = biases[0] + (shared if resets_last else biases[1])
    weights = weights_of(layer, 1, lambda given: given[cell.direction])
    products = dense(layer.shop, steps, weights, outer, REAL)

    cell.body.origin, cell.body.name = layer.shop.origin, layer.shop.name
    given = Value(cell.body.name, Type(REAL, (batch, width)))
    reads = [Value(cell.body.name, Type(REAL, (batch, units))) for _ in firsts]
    if layer.kind == "GRU":
        writes = cell.gru(given, reads[0], inner if resets_last else None)
    else:
        writes = cell.lstm(given, *reads) if layer.kind == "LSTM" else cell.rnn(given, *reads)
    body = Graph((given,), (writes[0],), tuple(cell.body.nodes), tuple(map(carried, reads, writes)))
    return looped(layer.shop, body, turns, [products, *firsts])


@imports(*KINDS, innermost=-1)
def recurrent(layer: Layer) -> list[Tensor]:
    gates, states, defaults = KINDS[layer.kind]
    source, has_batch_first = layer.real(0), layer.choice("layout", 0, 1)
    require(
        source.rank == layer.constant(1).ndim == layer.constant(2).ndim == 3,
        "its input and its weights must have three axes",
    )
    swap = (1, 0, 2) if has_batch_first else (0, 1, 2)
    source, units = source.transposed(swap), layer.constant(2).shape[-1]
    turns, batch, depth = source.shape
    steps = {"forward": [1], "reverse": [-1], "bidirectional": [1, -1]}
    ways = steps[layer.choice("direction", *steps)]
    suits = layer.option("hidden_size", units) == units and len(layer.constant(1)) == len(ways)
    require(suits, "its weights do not suit its attributes")
    parameters(layer, 1, gates * units, depth), parameters(layer, 2, gates * units, units)
    require(not layer.option("input_forget", 0), "input_forget is not supported")
    lengths = layer.integers(4, [turns])
    require({*lengths} == {turns}, "its sequence_lens must all be the length of its input")
    activations, shape = activations_of(layer, defaults * len(ways)), (len(ways), batch, units)
    firsts = [
        layer.real(i).transposed(swap) if layer.optional(i) else layer.tensor(np.zeros(shape))
        for i in range(5, 5 + states)
    ]
    require(all(first.shape == shape for first in firsts), "its first states do not suit its input")

    results = []
    for i, way in enumerate(ways):
        cell, order = (
            Cell(layer, i, units, activations[i * len(defaults) :], Builder()),
            range(turns)[::way],
        )
        own = [first.sliced(0, range(i, i + 1)).reshaped(shape[1:]).arranged() for first in firsts]
        sequence, *finals = map(
            layer.computed, one_direction(layer, cell, source.sliced(0, order).arranged(), own)
        )
        sequence = sequence.sliced(0, order).reshaped((turns, 1, batch, units))
        results.append([sequence, *(final.reshaped((1, batch, units)) for final in finals)])
    sequences, *lasts = zip(*results, strict=True)
    # Readers put the directions' units side by side.
    outputs = joined(sequences, 1, (0, 2, 1, 3))
    return [
        outputs.transposed((2, 0, 1, 3)) if has_batch_first else outputs,
        *(joined(parts, 0, (0, 1, 2)).transposed(swap) for parts in lasts),
    ]
