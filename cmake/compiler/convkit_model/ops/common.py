"""What several families of operators share."""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from .. import cpp
from ..errors import require
from ..ir import Array, Bounds, Cadence, Node, Number, Reach, Site, Type, Value, View
from ..ir.view import merged_loops


@dataclass(frozen=True)
class Axis:
    """How a window slides along the height or the width."""

    kernel: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0  # Both are padding. A transposed layer takes them from its output.
    extra: int = 0  # A transposed layer's output padding.

    @property
    def window(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    def require_valid(self) -> None:
        counts = self.kernel, self.stride, self.dilation
        require(min(counts) > 0, "its kernel, stride and dilation must be positive")
        require(min(self.before, self.after, self.extra) >= 0, "its padding is negative")
        require(self.window + self.before + self.after < 2**31, "its window is too large")

    def outputs(self, inputs: int, is_transposed: bool = False) -> int:
        self.require_valid()
        padding = self.before + self.after
        if is_transposed:
            found = (inputs - 1) * self.stride + self.window - padding + self.extra
        else:
            found = (inputs + padding - self.window) // self.stride + 1
        require(found > 0, "its window is larger than its input")
        return found

    def reach(self, node: Node, is_transposed: bool = False) -> Reach:
        """As `banding::inputs_of` in front/band_plan.hpp."""
        inputs, outputs = (value.shape[1 + is_signal(node)] for value in (node.input, node.output))
        row, stride, before, window = (
            node.input.size // inputs,
            self.stride,
            self.before,
            self.window,
        )

        def of(starts: Array, ends: Array) -> tuple[Array, Array]:
            if is_transposed:
                firsts = -((window - 1 - before - starts) // stride)
                lasts = (ends - 1 + before) // stride + 1
            else:
                firsts, lasts = starts * stride - before, (ends - 1) * stride - before + window
            firsts = np.minimum(np.maximum(firsts, 0), inputs - 1)
            return firsts * row, np.minimum(np.maximum(lasts, firsts + 1), inputs) * row

        if not is_transposed:
            cadence = Cadence(1, row * stride, -before * row, window * row)
            return Reach(outputs, row * stride, of, cadence)
        taps = self.transposed_inputs
        cadence = Cadence(stride, row, taps.start * row, len(taps) * row)
        return Reach(outputs, Fraction(row, stride), of, cadence)

    @property
    def transposed_inputs(self) -> range:
        """Those that a transposed layer's first `stride` outputs read."""
        first = min(-((self.window - 1 - self.before) // self.stride), 0)
        return range(first, (self.stride - 1 + self.before) // self.stride + 1)

    def on_band(self, is_transposed: bool = False) -> "Axis":
        if not is_transposed:
            return replace(self, before=0, after=0)
        taps = self.transposed_inputs
        before = self.before - taps.start * self.stride
        after = (len(taps) - 2) * self.stride + self.window - before
        return replace(self, before=before, after=max(after, 0), extra=max(-after, 0))


def nhwc(image: Type) -> tuple[int, int, int, int]:
    require(len(image.shape) == 4, "its input must have four axes")
    batch, height, width, channels = image.shape
    return batch, height, width, channels


def is_signal(node: Node) -> bool:
    """Whether its images have one row. Bands then take their pixels as rows."""
    return node.input.shape[1] == node.output.shape[1] == 1


def rows_of(value: Value) -> int:
    """The size of its first axis that is longer than 1, but for the last."""
    return next((size for size in value.shape[:-1] if size > 1), 1)


def same_rows(value: Value, rows: int) -> Reach:
    """Of an input whose rows each give the same row of the output."""
    row = value.size // rows
    cadence = Cadence(1, row, 0, row)
    return Reach(rows, row, lambda starts, ends: (starts * row, ends * row), cadence)


def same_rows_source(value: Value, site: Site) -> str:
    """A band's share of an input that has the output's shape."""
    return f"ops::same_rows(turn, {site.source(value)}, {value.size // rows_of(value)})"


def by_rows(view: View, has_rows: bool) -> View:
    """Its first axis that is longer than 1 comes first, or else a new axis of one row."""
    axis = next((i for i, size in enumerate(view.shape) if size > 1), None)
    if axis is None or not has_rows:
        return View((1, *view.shape), (0, *view.pitches), view.offset)
    return View(view.shape[axis:], view.pitches[axis:], view.offset)


def view_reach(view: View, rows: int, top: int = 0) -> Reach:
    """The view's first axis is the output's rows from `top` on."""
    count, pitch = view.shape[0], view.pitches[0]
    low, high = View(view.shape[1:], view.pitches[1:], view.offset).span()

    def of(starts: Array, ends: Array) -> tuple[Array, Array]:
        starts, ends = np.maximum(starts - top, 0), np.minimum(ends - top, count)
        near, far = (starts, ends - 1) if pitch >= 0 else (ends - 1, starts)
        return low + near * pitch, np.where(starts < ends, high + far * pitch, low + near * pitch)

    cadence = Cadence(1, pitch, low - top * pitch, high - low) if pitch >= 0 else None
    return Reach(rows, abs(pitch) or Fraction(high - low, rows), of, cadence)


def require_one_type(*numbers: Number) -> None:
    require(len({number.dtype for number in numbers}) == 1, "its tensors differ in type")


def output_range(number: Number, bounds: Bounds | None = None) -> str:
    """The C++ struct of that name: a zero point to add, and then a clamp."""
    fields = number.zero_point, *(bounds or number.limits)
    return cpp.braced(cpp.literal(field, number.dtype) for field in fields)


def loop_table(*views: View) -> str:
    """The loops that walk some views together. The C++ wants at least two."""
    loops = merged_loops(*views)
    return cpp.braced([(1, *[0] * len(views))] * (2 - len(loops)) + loops)


def band_loop_table(*views: View) -> str:
    """The same, with the first axis as a loop of its own."""
    inner = merged_loops(*(View(view.shape[1:], view.pitches[1:]) for view in views))
    rows = views[0].shape[0], *(view.pitches[0] for view in views)
    return cpp.braced([rows, *(inner or [(1, *[0] * len(views))])])
