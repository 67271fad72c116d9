"""A tensor as the file sees it, whose elements may lie in memory in any order.

Transposes, reshapes and slices only change its view. A copy is made when a layer needs an order
that the elements do not have, so a run of moves costs one copy at most, and usually none.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...errors import require
from ...ir import Array, Builder, Number, Operator, Origin, Shape, Value, View
from ...ir.types import require_size
from ...ir.view import merged_loops
from ...ops.chain import broadcast_shape
from ...ops.moves import gathered, reshaped


class Workshop(Builder):
    """Makes each copy or conversion once, however many layers need it."""

    def __init__(self) -> None:
        super().__init__()
        self.made: dict[object, Value] = {}
        self.byte = "int8"  # The type in which layers compute, whichever the file has.

    def once(self, key: object, purpose: str, make: Callable[[], Value]) -> Value:
        if key not in self.made:
            origin = self.origin
            if purpose:
                layers = tuple((i, f"{purpose} for {kind}") for i, kind in origin.layers)
                self.origin = Origin(layers, origin.name)
            try:
                self.made[key] = make()
            finally:
                self.origin = origin
        return self.made[key]

    def gathered(self, value: Value, view: View, shape: Shape) -> Value:
        require(view.size > 0 and 0 not in shape, "is empty", value.name)
        key, view = (value, view.offset, *merged_loops(view)), view.reshaped(shape) or view
        found = self.once(key, "copy", lambda: gathered(self, value, view, shape))
        return reshaped(self, value if view.is_all_of(value.size) else found, shape)

    def converted(self, op: Operator, value: Value, purpose: str = "conversion") -> Value:
        return self.once((op, value), purpose, lambda: self.add(op, value))


class Run(NamedTuple):
    """One loop over a tensor's elements. An axis takes one or more, unless its size is 1."""

    length: int
    pitch: int
    axis: int


class Narrow(NamedTuple):
    """What a float constant was widened from. Each array has the constant's shape."""

    stored: Array
    scales: Array
    zero_points: Array

    @property
    def is_bytes(self) -> bool:
        return self.stored.dtype.name in ("int8", "uint8")

    @property
    def fits_int8(self) -> bool:
        """Less the zero points."""
        levels = self.stored - self.zero_points
        return bool(levels.min(initial=0) >= -128 and levels.max(initial=0) <= 127)

    def moved(self, move: Callable[[Array], Array]) -> "Narrow":
        return Narrow(*map(move, self))


def in_memory_order(runs: Sequence[Run]) -> list[int]:
    return sorted(range(len(runs)), key=lambda i: -abs(runs[i].pitch))


def with_last(rank: int, innermost: int | None) -> list[int]:
    """The axes in order, but for one."""
    is_axis = innermost is not None and -rank <= innermost < rank
    return sorted(range(rank), key=lambda axis: is_axis and axis == (innermost or 0) % rank)


def view_of(runs: Sequence[Run], offset: int) -> View:
    return View(tuple(run.length for run in runs), tuple(run.pitch for run in runs), offset)


@dataclass(frozen=True, eq=False)
class Tensor:
    """`dtype` is the file's. Where the value has another, floats are still quantised, or bytes
    have been moved by 128 to the other type."""

    shop: Workshop
    value: Value
    view: View  # Of the value: the elements in the file's order. Its shape is its own.
    shape: Shape
    dtype: str
    narrow: Narrow | None = None

    @staticmethod
    def of(shop: Workshop, value: Value, order: Sequence[int] | None = None) -> "Tensor":
        """`order` names the tensor's axis for each of the value's."""
        view = View.dense(value.shape)
        view = view.transposed(np.argsort(order).tolist()) if order else view
        return Tensor(shop, value, view, view.shape, value.dtype)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def number(self) -> Number:
        return self.value.number

    @property
    def is_constant(self) -> bool:
        return self.value.is_constant

    @property
    def is_dequantised(self) -> bool:
        return self.dtype == "float32" and not self.number.is_real

    @property
    def array(self) -> Array:
        """A constant's."""
        if self.view.is_all_of(self.value.size) or self.size == 0:
            return self.value.stored.ravel()[: self.size].reshape(self.shape)
        return np.array(self.view.of(self.value.stored)).reshape(self.shape)

    def holding(self, value: Value, dtype: str | None = None) -> "Tensor":
        """With other values in the same places."""
        return Tensor(self.shop, value, self.view, self.shape, dtype or value.dtype)

    def like(self, value: Value, order: Sequence[int] | None = None) -> "Tensor":
        """As `of`, for stored values that mean what this one's do."""
        return replace(Tensor.of(self.shop, value, order), dtype=self.dtype)

    def seen(self, view: View, shape: Sequence[int]) -> "Tensor":
        require_size(shape)
        return Tensor(self.shop, self.value, view, tuple(shape), self.dtype)

    def reshaped(self, shape: Sequence[int]) -> "Tensor":
        require(min(shape, default=0) >= 0 and math.prod(shape) == self.size, "it changes the size")
        return self.seen(self.view, shape)

    def compact(self) -> "Tensor":
        return self.like(self.shop.gathered(self.value, self.view, self.shape))

    def runs(self) -> tuple["Tensor", list[Run]]:
        """They are of the tensor that comes with them, which is a copy if its axes cut a loop."""
        require(self.size > 0, "is empty", self.value.name)
        loops, found = merged_loops(self.view), list[Run]()
        for axis, left in reversed([*enumerate(self.shape)]):
            while left > 1:
                length, pitch = loops.pop()
                if max(length, left) % min(length, left):
                    return self.compact().runs()
                if length > left:
                    loops.append((length // left, pitch * left))
                found.insert(0, Run(min(length, left), pitch, axis))
                left //= found[0].length
        return self, found

    def order(self) -> list[int]:
        """Its axes as they lie in memory, outermost first. Those of size 1 stay where they are."""
        pitches = {run.axis: abs(run.pitch) for run in reversed(self.runs()[1])}
        longer = iter(sorted(sorted(pitches), key=lambda axis: -pitches[axis]))
        return [next(longer) if axis in pitches else axis for axis in range(self.rank)]

    def transposed(self, order: Sequence[int]) -> "Tensor":
        shape, (tensor, runs) = View.dense(self.shape).transposed(order).shape, self.runs()
        moved = [run for axis in order for run in runs if run.axis == axis]
        return tensor.seen(view_of(moved, tensor.view.offset), shape)

    def broadcast(self, shape: Sequence[int]) -> "Tensor":
        require(broadcast_shape(self.shape, (*shape,)) == (*shape,), "its inputs differ in shape")
        (tensor, runs), extra = self.runs(), len(shape) - self.rank
        spread = [
            run
            for axis, size in enumerate(shape)
            for run in [r for r in runs if r.axis == axis - extra] or [Run(size, 0, axis)]
        ]
        return tensor.seen(view_of(spread, tensor.view.offset), shape)

    def picked(self, axis: int, positions: View) -> "Tensor":
        """Some positions of one axis, in their order."""
        tensor, runs = self.runs()
        (_, pitch, _), *inner = [run for run in runs if run.axis == axis] or [Run(1, 0, axis)]
        if block := math.prod(run.length for run in inner) * bool(inner):
            if not positions.is_run or positions.size % block or positions.offset % block:
                order = self.order()
                return self.like(self.arranged(order), order).picked(axis, positions)
        blocks = (
            View((positions.size // block,), (1,), positions.offset // block)
            if block
            else positions
        )
        own = [Run(n, step * pitch, axis) for n, step in merged_loops(blocks)] + inner
        runs = [r for r in runs if r.axis < axis] + own + [r for r in runs if r.axis > axis]
        shape = *self.shape[:axis], positions.size, *self.shape[axis + 1 :]
        return tensor.seen(view_of(runs, tensor.view.offset + blocks.offset * pitch), shape)

    def sliced(self, axis: int, positions: range) -> "Tensor":
        if not positions or self.size == 0:
            shape = *self.shape[:axis], len(positions), *self.shape[axis + 1 :]
            return Tensor.of(self.shop, Value.constant(np.empty(shape, self.dtype)))
        if positions == range(self.shape[axis]):
            return self
        return self.picked(axis, View.dense([self.shape[axis]]).picked([positions]))

    def arranged(self, order: Sequence[int] | None = None) -> Value:
        """Dense, with its axes in that order."""
        tensor = self if order is None else self.transposed(order)
        return self.shop.gathered(tensor.value, tensor.view, tensor.shape)
