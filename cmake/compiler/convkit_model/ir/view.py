"""Some of a tensor's elements, as data: an offset, and a pitch for each axis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import require
from .types import Array, Shape

# What lies before and after a box, on each axis.
Margins = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class View:
    """Offsets and pitches are in elements. A pitch may be zero or negative."""

    shape: Shape
    pitches: Shape
    offset: int = 0

    @staticmethod
    def dense(shape: Sequence[int]) -> "View":
        return View(tuple(shape), tuple(math.prod(shape[i + 1 :]) for i in range(len(shape))))

    @staticmethod
    def fitting(offsets: Array) -> "View | None":
        """The one that has those elements in that order, if there is one. Its shape is its own."""
        offsets, loops = offsets.ravel().astype(np.int64), list[tuple[int, int]]()
        while offsets.size > 1:
            steps = np.diff(offsets)
            longest = int(np.argmax(np.append(steps != steps[0], True))) + 1
            count = math.gcd(longest, offsets.size)
            if count == 1 or (np.diff(offsets.reshape(-1, count)) != steps[0]).any():
                return None
            loops.insert(0, (count, int(steps[0])))
            offsets = offsets[::count]
        return View(tuple(n for n, _ in loops), tuple(p for _, p in loops), int(offsets[0]))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def transposed(self, order: Sequence[int]) -> "View":
        require(sorted(order) == [*range(len(self.shape))], "its order must name each axis once")
        shape, pitches = (
            tuple(per_axis[i] for i in order) for per_axis in (self.shape, self.pitches)
        )
        return View(shape, pitches, self.offset)

    def picked(self, ranges: Sequence[range]) -> "View":
        """Some positions of each axis."""
        pairs = list(zip(ranges, self.pitches, strict=True))
        return View(
            tuple(len(positions) for positions in ranges),
            tuple(
                pitch * (positions.step if len(positions) > 1 else 1) for positions, pitch in pairs
            ),
            self.offset + sum(positions.start * pitch for positions, pitch in pairs),
        )

    def inside(self, margins: Margins) -> "View":
        pairs = zip(self.shape, margins, strict=True)
        return self.picked([range(before, size - after) for size, (before, after) in pairs])

    def broadcast(self, shape: Sequence[int]) -> "View":
        """As NumPy does."""
        pitches = [pitch * (size > 1) for size, pitch in zip(self.shape, self.pitches, strict=True)]
        return View(tuple(shape), (*[0] * (len(shape) - len(pitches)), *pitches), self.offset)

    def reshaped(self, shape: Sequence[int]) -> "View | None":
        """The same elements in the same order, if a view of that shape can have them."""
        loops, pitches = merged_loops(self), list[int]()
        left, pitch = 1, 1
        for size in shape[::-1]:
            if left == 1 and size > 1:
                left, pitch = loops.pop()
            if left % size:
                return None
            pitches.insert(0, pitch)
            left, pitch = left // size, pitch * size
        return View(tuple(shape), tuple(pitches), self.offset)

    def margins(self, whole: Shape) -> Margins | None:
        """The inverse of `inside`, if it is a box of a dense tensor."""
        dense = View.dense(whole)
        if self.pitches != dense.pitches:
            return None
        firsts = np.unravel_index(self.offset, whole)
        margins = tuple(
            (int(first), size - int(first) - inner)
            for first, size, inner in zip(firsts, whole, self.shape, strict=True)
        )
        return margins if all(after >= 0 for _, after in margins) else None

    @property
    def is_run(self) -> bool:
        """Whether its elements follow each other in memory."""
        return merged_loops(self) == merged_loops(View.dense([self.size]))

    def is_all_of(self, size: int) -> bool:
        """Whether it has each element of such a tensor, in order."""
        return self.offset == 0 and self.size == size and self.is_run

    def span(self) -> tuple[int, int]:
        """Its lowest offset, and one past its highest."""
        ends = [(count - 1) * pitch for count, pitch in zip(self.shape, self.pitches, strict=True)]
        first, last = (self.offset + sum(pick(end, 0) for end in ends) for pick in (min, max))
        return first, last + 1

    def lies_within(self, size: int) -> bool:
        first, last = self.span()
        return self.size == 0 or (first >= 0 and last <= size)

    def of(self, dense: Array) -> Array:
        """Writes to the result reach the array."""
        strides = [pitch * dense.itemsize for pitch in self.pitches]
        return np.lib.stride_tricks.as_strided(
            dense.reshape(-1)[self.offset :], self.shape, strides
        )


def merged_loops(*views: View) -> list[tuple[int, ...]]:
    """The fewest loops that walk views of one shape together. Each is a count, and their pitches."""
    merged: list[tuple[int, ...]] = []
    for count, *pitches in zip(views[0].shape, *(view.pitches for view in views), strict=True):
        if merged and merged[-1][1:] == tuple(count * pitch for pitch in pitches):
            merged[-1] = (merged[-1][0] * count, *pitches)
        elif count > 1:
            merged.append((count, *pitches))
    return merged
