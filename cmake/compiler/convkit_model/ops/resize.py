"""Nearest and bilinear resizing of an NHWC image."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from .. import cpp
from ..errors import require
from ..ir import Array, Cadence, Node, Operator, Reach, Site, Type, Value
from ..numerics.fixed_point import nearest
from ..numerics.resize import Point
from .common import is_signal, nhwc


@dataclass(frozen=True)
class Resize(Operator):
    """On the stored values. The points say where each row and column of the output lies."""

    is_bilinear: bool
    ys: tuple[Point, ...]
    xs: tuple[Point, ...]

    def types(self, inputs: Sequence[Type]) -> list[Type]:
        (source,) = inputs
        batch, height, width, channels = nhwc(source)
        for points, size in ((self.ys, height), (self.xs, width)):
            is_inside = all(0 <= point.low <= point.high < size for point in points)
            require(is_inside, "a point to resize from lies outside its input")
        return [Type(source.number, (batch, len(self.ys), len(self.xs), channels))]

    def values(self, inputs: Sequence[Value]) -> list[Array]:
        image = inputs[0].stored.astype(float)
        for axis, points in ((1, self.ys), (2, self.xs)):
            lows, highs, weights = zip(*points, strict=True)
            low, high = image.take(lows, axis), image.take(highs, axis)
            share = np.reshape(weights, [-1] + [1] * (3 - axis))
            image = low * (1 - share) + high * share if self.is_bilinear else low
        return [image if inputs[0].number.is_real else nearest(image)]

    def cost(self, node: Node) -> int:
        return node.output.size * (4 if self.is_bilinear else 1)

    def calls(self, node: Node, site: Site) -> list[str]:
        layer = self.layer(node, site, False)
        tensors = f"{site.source(node.input)}, {site.target(node.output)}"
        return [f"ops::resize<{cpp.boolean(self.is_bilinear)}>({tensors}, {layer})"]

    def reaches(self, node: Node) -> list[Reach] | None:
        inputs = node.input.shape[1 + is_signal(node)]
        lows, highs = np.array([point[:2] for point in (self.xs if is_signal(node) else self.ys)]).T
        if node.input.shape[0] > 1 or (np.diff([lows, highs]) < 0).any():
            return None
        row = node.input.size // inputs

        def of(starts: Array, ends: Array) -> tuple[Array, Array]:
            return lows[starts] * row, (highs[ends - 1] + 1) * row

        copies = max(len(lows) // inputs, 1)
        repeats = np.array_equal([lows, highs], [np.arange(inputs).repeat(copies)] * 2)
        cadence = Cadence(copies, row, 0, row) if repeats else None
        return [Reach(len(lows), Fraction(node.input.size, len(lows)), of, cadence)]

    def on_band(self, node: Node, rows: int) -> "Resize":
        copies = node.output.shape[1 + is_signal(node)] // node.input.shape[1 + is_signal(node)]
        points = tuple(Point(i // copies, i // copies, 0) for i in range(rows))
        return replace(self, xs=points) if is_signal(node) else replace(self, ys=points)

    def band_calls(self, node: Node, site: Site) -> list[str]:
        arguments = f"turn, {site.source(node.input)}, {self.layer(node, site, is_signal(node))}"
        return [f"ops::resize<{cpp.boolean(self.is_bilinear)}>({arguments})"]

    def layer(self, node: Node, site: Site, swaps_axes: bool) -> str:
        def table(purpose: str, points: tuple[Point, ...]) -> str:
            fields = ((low, high, cpp.real(weight)) for low, high, weight in points)
            return site.define("ops::resize_point[]", purpose, cpp.braced(fields))

        (batch, *sizes, channels), order = node.input.shape, -1 if swaps_axes else 1
        tables = table("rows", self.ys), table("columns", self.xs)
        return cpp.braced([batch, *sizes[::order], channels, *tables[::order]])
