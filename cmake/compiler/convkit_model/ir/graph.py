"""Values, the nodes that write them, and the graph. None of them changes once it is made."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..errors import require
from .types import Array, Number, Shape, Type

if TYPE_CHECKING:
    from .operator import Operator


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor. It is an input, a constant, or the output of one node."""

    name: str
    type: Type
    data: Array | None = None  # A constant's stored values, in its shape.

    @staticmethod
    def constant(data: Array, number: Number | None = None, name: str = "constant") -> "Value":
        number = number or Number(data.dtype.name)
        return Value(name, Type(number, data.shape), np.asarray(data, number.dtype))

    @property
    def number(self) -> Number:
        return self.type.number

    @property
    def dtype(self) -> str:
        return self.type.number.dtype

    @property
    def shape(self) -> Shape:
        return self.type.shape

    @property
    def size(self) -> int:
        return self.type.size

    @property
    def is_constant(self) -> bool:
        return self.data is not None

    @property
    def stored(self) -> Array:
        assert self.data is not None, f"{self.name} is not a constant"
        return self.data

    @property
    def levels(self) -> Array:
        """A constant's distances from its zero point, in 64 bits."""
        points = self.number.zero_points
        return self.stored.astype(np.int64) - self.along_axis(points if any(points) else (0,))

    @property
    def reals(self) -> Array:
        """What a constant stands for, in double."""
        if "float" in self.dtype:
            return self.stored.astype(float)
        return np.asarray(self.levels * self.along_axis(self.number.scales))

    def along_axis(self, values: tuple[float, ...]) -> Array:
        if len(values) == 1:
            return np.array(values[0])
        axis = self.number.axis if len(self.shape) > 1 else 0
        suits = 0 <= axis < len(self.shape) and len(values) == self.shape[axis]
        require(suits, "needs one scale and zero point, or one for each along an axis", self.name)
        return np.reshape(values, [-1 if i == axis else 1 for i in range(len(self.shape))])


class Origin(NamedTuple):
    """The layers of the user's file that a node stands for, in the file's own words."""

    layers: tuple[tuple[int, str], ...]  # The index and the kind of each.
    name: str

    def joined(self, later: "Origin") -> "Origin":
        return Origin(tuple(dict.fromkeys(self.layers + later.layers)), self.name)

    @property
    def label(self) -> str:
        if not self.layers:
            return self.name
        return f"{self.layers[0][0]} {' + '.join(kind for _, kind in self.layers)}"

    def __str__(self) -> str:
        if not self.layers:
            return self.name
        (index, kind), *fused = self.layers
        return " + ".join([f"layer {index} ({kind}, {self.name})", *(kind for _, kind in fused)])


@dataclass(frozen=True, eq=False)
class Node:
    op: "Operator"
    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]
    origin: Origin

    @property
    def input(self) -> Value:
        """The first."""
        return self.inputs[0]

    @property
    def output(self) -> Value:
        """The only one."""
        (output,) = self.outputs
        return output


class State(NamedTuple):
    """What one run writes, the next one reads."""

    read: Value
    written: Value
    initial: Array


class Mark(NamedTuple):
    """Where one of the file's tensors is now. It keeps no node alive, so its value may be gone."""

    key: int | str  # As the file's format refers to a tensor.
    value: Value
    # For each of the value's elements, its index in the file's tensor, or -1. Those of a stream's
    # steps follow each other.
    places: Callable[[], Array]

    @staticmethod
    def of(key: int | str, value: Value) -> "Mark":
        return Mark(key, value, lambda: np.arange(value.size))

    def moved(self, value: Value, move: Callable[[Array], Array]) -> "Mark":
        return Mark(self.key, value, lambda: move(self.places()).ravel())


@dataclass(frozen=True)
class Graph:
    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]
    nodes: tuple[Node, ...]  # In the order in which they run.
    states: tuple[State, ...] = ()
    # What the file calls the inputs and the outputs, each with its index, if it says.
    input_names: tuple[tuple[str, int], ...] = ()
    output_names: tuple[tuple[str, int], ...] = ()
    marks: tuple[Mark, ...] = ()  # In the file's order.

    @property
    def sources(self) -> tuple[Value, ...]:
        """What exists before a run."""
        return (*self.inputs, *(state.read for state in self.states))

    @property
    def results(self) -> tuple[Value, ...]:
        """What must exist after it."""
        return (*self.outputs, *(state.written for state in self.states))
