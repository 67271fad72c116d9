"""Pools, and reductions over one axis."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from .. import cpp
from ..errors import require
from ..ir import Array, Bounds, Node, Number, Operator, Reach, Site, Type, Value
from ..numerics.fixed_point import Factor, single
from .common import Axis, is_signal, nhwc, output_range, require_one_type, same_rows
from .plain import Plain


def require_sum_fits(number: Number, count: int) -> None:
    most = 65535 if number.dtype == "int16" else 2**23 - 1
    require(number.is_real or count <= most, "its sums could overflow 32 bits")


@dataclass(frozen=True)
class Pool(Operator):
    """On the stored values of an NHWC image. The padding takes no part."""

    kind: Literal["max", "average"]
    y: Axis
    x: Axis
    bounds: Bounds | None = None

    def types(self, inputs: Sequence[Type]) -> list[Type]:
        (source,) = inputs
        batch, height, width, channels = nhwc(source)
        shape = batch, self.y.outputs(height), self.x.outputs(width), channels
        for axis in (self.y, self.x):
            require(axis.dilation == 1, "a pool cannot be dilated")
            require(
                max(axis.before, axis.after) < axis.kernel, "a window lies wholly in the padding"
            )
        if self.kind == "average":
            require_sum_fits(source.number, min(self.y.kernel, height) * min(self.x.kernel, width))
        return [Type(source.number, shape)]

    def values(self, inputs: Sequence[Value]) -> list[Array]:
        (source,) = inputs
        output = np.empty(self.types([source.type])[0].shape)
        for row, column in np.ndindex(output.shape[1:3]):
            ys, xs = (
                slice(max(at * a.stride - a.before, 0), at * a.stride - a.before + a.kernel)
                for at, a in ((row, self.y), (column, self.x))
            )
            window = source.stored[:, ys, xs].astype(float)
            output[:, row, column] = (
                window.max((1, 2)) if self.kind == "max" else window.mean((1, 2))
            )
        if not source.number.is_real:
            output = np.trunc(output + np.copysign(0.5, output))
        return [np.clip(output, *(self.bounds or source.number.limits))]

    def cost(self, node: Node) -> int:
        _, height, width, _ = node.input.shape
        return node.output.size * min(self.y.kernel, height) * min(self.x.kernel, width)

    def calls(self, node: Node, site: Site) -> list[str]:
        tensors = f"{site.source(node.input)}, {site.target(node.output)}"
        return [f"ops::pool<ops::pooling::{self.kind}>({tensors}, {self.layer(node, site, False)})"]

    def reaches(self, node: Node) -> list[Reach] | None:
        axis = self.x if is_signal(node) else self.y
        return [axis.reach(node)] if node.input.shape[0] == 1 else None

    def band_calls(self, node: Node, site: Site) -> list[str]:
        arguments = f"turn, {site.source(node.input)}, {self.layer(node, site, is_signal(node))}"
        return [f"ops::pool<ops::pooling::{self.kind}>({arguments})"]

    def on_band(self, node: Node, rows: int) -> "Pool":
        if is_signal(node):
            return replace(self, x=self.x.on_band())
        return replace(self, y=self.y.on_band())

    def padding(self, node: Node) -> float | None:
        return node.input.number.limits[0] if self.kind == "max" else None

    def layer(self, node: Node, site: Site, swaps_axes: bool) -> str:
        (batch, *sizes, channels), dtype = node.input.shape, node.output.dtype
        axes = [
            (size, outputs, a.kernel, a.stride, a.before)
            for size, outputs, a in zip(
                sizes, node.output.shape[1:3], (self.y, self.x), strict=True
            )
        ]
        ends = output_range(replace(node.output.number, zero_points=()), self.bounds)
        fields = batch, *(axes[::-1] if swaps_axes else axes), channels, ends
        return site.define(f"ops::pool_layer<{cpp.type_of(dtype)}>", "pool", cpp.braced(fields))


class Reduction(Operator):
    """Over the middle of three axes."""

    @abstractmethod
    def number(self, source: Type) -> Number:
        """Of the output. It refuses what `call` could not do."""

    @abstractmethod
    def call(self, tensors: str, node: Node, site: Site) -> str:
        """Given the C++ for the input, the output and their shape."""

    def types(self, inputs: Sequence[Type]) -> list[Type]:
        (source,) = inputs
        before, _, after = source.shape
        require(source.size > 0, "its input is empty")
        return [Type(self.number(source), (before, after))]

    def cost(self, node: Node) -> int:
        return node.input.size

    def calls(self, node: Node, site: Site) -> list[str]:
        tensors = site.source(node.input), site.target(node.output), cpp.braced(node.input.shape)
        return [self.call(", ".join(tensors), node, site)]

    def folds(self, inputs: Sequence[Type]) -> bool:
        return not inputs[0].number.is_real

    def reaches(self, node: Node) -> list[Reach] | None:
        before = node.input.shape[0]
        return [same_rows(node.input, before)] if before > 1 else None

    def band_calls(self, node: Node, site: Site) -> list[str]:
        _, count, after = node.input.shape
        source = f"ops::same_rows(turn, {site.source(node.input)}, {count * after})"
        shape = cpp.braced(["turn.rows.size()", count, after])
        return [self.call(f"{source}, {site.target(node.output)}, {shape}", node, site)]


@dataclass(frozen=True)
class Mean(Reduction):
    """Of floats or of quantised values. Unless it divides, it is their sum."""

    output: Number
    divides: bool = True

    def factor(self, source: Type) -> Factor:
        factor = Factor.of(source.number.scale / self.output.scale)
        return factor.over(source.shape[1]) if self.divides else factor

    def number(self, source: Type) -> Number:
        require_one_type(source.number, self.output)
        require_sum_fits(source.number, source.shape[1])
        if not self.output.is_real:
            self.factor(source)
        return self.output

    def values(self, inputs: Sequence[Value]) -> list[Array]:
        (source,) = inputs
        if self.output.is_real:
            return [source.reals.mean(1) if self.divides else source.reals.sum(1)]
        levels = self.factor(source.type).times(source.levels.sum(1))
        return [np.clip(levels + self.output.zero_point, *self.output.limits)]

    def call(self, tensors: str, node: Node, site: Site) -> str:
        source, arguments = node.input, [tensors, output_range(self.output)]
        if not self.output.is_real:
            arguments += [str(source.number.zero_point), cpp.braced(self.factor(source.type))]
        divides = self.divides or not self.output.is_real
        return f"ops::mean{'' if divides else '<false>'}({', '.join(arguments)})"


@dataclass(frozen=True)
class Fold(Reduction):
    """Of stored values, by an operator whose order does not matter."""

    combine: Plain

    def number(self, source: Type) -> Number:
        return self.combine.types([source, source])[0].number

    def values(self, inputs: Sequence[Value]) -> list[Array]:
        return [self.combine.function.reduce(inputs[0].stored, 1)]

    def call(self, tensors: str, node: Node, site: Site) -> str:
        return f"ops::reduce({self.combine.stage([node.input.number] * 2, site)}, {tensors})"


@dataclass(frozen=True)
class FindExtreme(Reduction):
    """The index of the first largest or smallest value. A NaN counts only if it comes first."""

    is_largest: bool
    output: Number

    def number(self, source: Type) -> Number:
        require(self.output in map(Number, ("int32", "int64")), "its output must be int32 or int64")
        return self.output

    def values(self, inputs: Sequence[Value]) -> list[Array]:
        stored = inputs[0].stored
        if inputs[0].number.is_real:
            worst = single(-np.inf if self.is_largest else np.inf)
            stored = np.hstack([stored[:, :1], np.where(np.isnan(stored), worst, stored)[:, 1:]])
        return [stored.argmax(1) if self.is_largest else stored.argmin(1)]

    def call(self, tensors: str, node: Node, site: Site) -> str:
        return f"ops::find_extreme<{cpp.boolean(self.is_largest)}>({tensors})"
