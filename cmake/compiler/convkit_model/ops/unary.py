"""Functions of one value. From bytes to integers, each runs as a table of its NumPy value."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from .. import cpp
from ..errors import require
from ..ir import Array, Bounds, Node, Number, Reach, Site, Type, Value
from ..numerics import activations
from ..numerics.fixed_point import Factor, quantised, single
from .chain import Elementwise
from .common import output_range, require_one_type, rows_of, same_rows, same_rows_source


def every_byte(number: Number) -> Value:
    """Lowest first."""
    low, high = number.limits
    return Value.constant(np.arange(low, high + 1), number)


@dataclass(frozen=True)
class Unary(Elementwise):
    output: Number

    def check(self, source: Number) -> None:
        """Refuses what `function` could not do. Whatever `apply` refuses of bytes is seen to."""
        require_one_type(source, self.output)

    @abstractmethod
    def apply(self, x: Value) -> Array:
        """The stored outputs. Integers are then saturated."""

    def function(self, source: Number, site: Site) -> str:
        """Its form in operator/unary.hpp, if it takes more than bytes."""
        raise NotImplementedError

    def activation(self) -> str | None:
        """Its builder in core/activation.hpp, if a float convolution can apply it."""
        return None

    def is_table(self, source: Number) -> bool:
        return source.is_byte and not self.output.is_real

    def types(self, inputs: Sequence[Type]) -> list[Type]:
        (source,) = inputs
        self.check(source.number)
        if self.is_table(source.number):
            table_of(self, source.number)
        return [Type(self.output, source.shape)]

    def values(self, inputs: Sequence[Value]) -> list[Array]:
        return [np.clip(self.apply(inputs[0]), *self.output.limits)]

    def calls(self, node: Node, site: Site) -> list[str]:
        tensors = f"{site.source(node.input)}, {site.target(node.output)}"
        return [f"ops::map({self.stage([node.input.number], site)}, {tensors})"]

    def folds(self, inputs: Sequence[Type]) -> bool:
        return not self.output.is_real or self.is_exact()

    def is_exact(self) -> bool:
        """Whether its floats have the same bits in NumPy and on every target."""
        return False

    def overwritable(self, node: Node) -> list[int]:
        return [0] if node.input.dtype == self.output.dtype or self.output.is_byte else []

    def reaches(self, node: Node) -> list[Reach]:
        return [same_rows(node.input, rows_of(node.input))]

    def band_calls(self, node: Node, site: Site) -> list[str]:
        tensors = f"{same_rows_source(node.input, site)}, {site.target(node.output)}"
        return [f"ops::map({self.stage([node.input.number], site)}, {tensors})"]

    def stage(self, inputs: Sequence[Number], site: Site) -> str:
        (source,) = inputs
        if not self.is_table(source):
            return self.function(source, site)
        by_bits = np.roll(table_of(self, source), int(source.limits[0])).astype(self.output.dtype)
        return (
            f"ops::byte_lookup<{cpp.type_of(by_bits.dtype)}>{{{site.constant('table', by_bits)}}}"
        )


@cache
def table_of(function: Unary, source: Number) -> Array:
    """Its stored output for each byte, lowest first."""
    with np.errstate(all="ignore"):
        return function.values([every_byte(source)])[0].astype(np.int64)


def real_function(kind: str, a: float = 0, b: float = 0) -> str:
    fields = cpp.braced([cpp.real(a), cpp.real(b)])
    return f"ops::real_function<convkit::detail::activation_kind::{kind}>{fields}"


@dataclass(frozen=True)
class Table(Unary):
    entries: tuple[int, ...]  # For each byte, lowest first.

    def check(self, source: Number) -> None:
        require(self.is_table(source) and len(self.entries) == 256, "it must map bytes to integers")

    def apply(self, x: Value) -> Array:
        return np.array(self.entries)[x.stored.astype(np.int64) - int(x.number.limits[0])]


@dataclass(frozen=True)
class Clamp(Unary):
    """Integers first take the output's scale, so with no bounds it only converts them."""

    bounds: Bounds | None = None  # On the stored values.

    @property
    def ends(self) -> Bounds:
        return self.bounds or self.output.limits

    def check(self, source: Number) -> None:
        require(source.is_real == self.output.is_real, "its tensors differ in type")
        if not source.is_real:
            self.factor(source)
            has_room = all(n.bytes < 4 or n.zero_point == 0 for n in (source, self.output))
            require(has_room, "a 32-bit tensor must have a zero point of 0")

    def factor(self, source: Number) -> Factor:
        return Factor.of(source.scale / self.output.scale)

    def apply(self, x: Value) -> Array:
        stored = x.stored
        if not x.number.is_real:
            stored = self.factor(x.number).times(x.levels) + self.output.zero_point
        return np.asarray(np.clip(stored, *self.ends))

    def function(self, source: Number, site: Site) -> str:
        if source.is_real:
            return real_function("clamp", *self.ends)
        fields = source.zero_point, self.factor(source), output_range(self.output, self.ends)
        return f"ops::one_slope<{cpp.type_of(self.output.dtype)}>{cpp.braced(fields)}"

    def activation(self) -> str:
        low, high = self.ends
        return (
            "relu()" if self.ends == (0, math.inf) else f"clamp({cpp.real(low)}, {cpp.real(high)})"
        )


@dataclass(frozen=True)
class LeakyRelu(Unary):
    slope: float

    def check(self, source: Number) -> None:
        super().check(source)
        require(math.isfinite(self.slope), "its slope is not finite")
        if not source.is_real:
            self.factors(source)

    def factors(self, source: Number) -> tuple[Factor, Factor]:
        """Above zero, and below it."""
        above, below = (Factor.of(source.scale * s / self.output.scale) for s in (1, self.slope))
        return above, below

    def apply(self, x: Value) -> Array:
        if x.number.is_real:
            return np.where(x.stored < 0, x.stored * single(self.slope), x.stored)
        above, below = (factor.times(x.levels) for factor in self.factors(x.number))
        return np.where(x.levels < 0, below, above) + self.output.zero_point

    def function(self, source: Number, site: Site) -> str:
        if source.is_real:
            return real_function("leaky_relu", self.slope)
        fields = source.zero_point, *self.factors(source), output_range(self.output)
        return f"ops::two_slopes<{cpp.type_of(self.output.dtype)}>{cpp.braced(fields)}"

    def activation(self) -> str:
        return f"leaky_relu({cpp.real(self.slope)})"


@dataclass(frozen=True)
class HardSwish(Unary):
    def check(self, source: Number) -> None:
        super().check(source)
        require(source.is_real or source.is_byte, "it is not supported in 16 bits")

    def apply(self, x: Value) -> Array:
        if x.number.is_real:
            return np.asarray(x.reals * np.clip(x.reals + 3, 0, 6) / 6)
        return activations.byte_hard_swish(x.levels, x.number, self.output) + self.output.zero_point

    def function(self, source: Number, site: Site) -> str:
        return real_function("hard_swish")

    def activation(self) -> str:
        return "hard_swish()"


@dataclass(frozen=True)
class Sigmoid(Unary):
    """The logistic function, or tanh."""

    is_tanh: bool

    @property
    def kind(self) -> str:
        return "tanh" if self.is_tanh else "logistic"

    def check(self, source: Number) -> None:
        super().check(source)
        if source.dtype == "int16":
            require(abs(self.output.scale * 32768 - 1) < 1e-3, "its output's scale must be 2^-15")
            activations.sigmoid_factor(self.is_tanh, source.scale)

    def apply(self, x: Value) -> Array:
        if x.number.is_real:
            return np.asarray(np.tanh(x.reals) if self.is_tanh else 1 / (1 + np.exp(-x.reals)))
        if not x.number.is_byte:
            return activations.short_sigmoid(self.is_tanh, x.levels, x.number)
        levels = activations.byte_sigmoid(self.is_tanh, x.levels, x.number, self.output)
        return levels + self.output.zero_point

    def function(self, source: Number, site: Site) -> str:
        if source.is_real:
            return real_function(self.kind)
        curve = site.constant("curve", activations.sigmoid_curve())
        fields = cpp.braced([curve, *activations.sigmoid_factor(self.is_tanh, source.scale)])
        return f"ops::interpolated_sigmoid<{cpp.boolean(self.is_tanh)}>{fields}"

    def activation(self) -> str:
        return f"{self.kind}()"


@dataclass(frozen=True)
class Twin(Unary):
    """The same values: floats as halves, bytes with the other sign, or back."""

    def check(self, source: Number) -> None:
        pair = {source.dtype, self.output.dtype}
        require(pair in ({"float32", "float16"}, {"int8", "uint8"}), "its types are not twins")

    def is_table(self, source: Number) -> bool:
        return False

    def apply(self, x: Value) -> Array:
        return x.stored if x.number.is_real else x.levels + self.output.zero_point

    def function(self, source: Number, site: Site) -> str:
        return "ops::twin{}"

    def is_exact(self) -> bool:
        return True


@dataclass(frozen=True)
class Quantize(Unary):
    ties_to_even: bool = False  # Or else away from zero.

    def check(self, source: Number) -> None:
        require(source.is_real and not self.output.is_real, "it must convert float to an integer")
        # Helium and ARMv7 would take it for zero.
        require(self.output.scale >= 2**-126, "its scale is subnormal")

    def apply(self, x: Value) -> Array:
        return quantised(x.stored, self.output, self.ties_to_even)

    def function(self, source: Number, site: Site) -> str:
        fields = cpp.braced([cpp.real(self.output.scale), self.output.zero_point])
        return f"ops::quantize<{cpp.boolean(self.ties_to_even)}>{fields}"


@dataclass(frozen=True)
class Dequantize(Unary):
    """A constant may have any type, and several scales."""

    def check(self, source: Number) -> None:
        require(self.output.is_real and not source.is_real, "it must convert to float")

    def apply(self, x: Value) -> Array:
        return x.reals.astype(single)

    def function(self, source: Number, site: Site) -> str:
        return f"ops::dequantize{cpp.braced([cpp.real(source.scale), source.zero_point])}"

    def is_exact(self) -> bool:
        return True
