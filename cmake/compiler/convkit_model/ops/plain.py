"""Operators on stored values of any type: integer arithmetic, comparisons, selection and casts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import cpp
from ..errors import require
from ..ir import Array, Bounds, Node, Number, Operator, Site, Type, Value
from ..numerics.exponential import fixed_reciprocal, headroom
from ..numerics.fixed_point import Factor, high_product, saturated, shift_away, single
from .chain import Elementwise, broadcast_shape
from .common import output_range, require_one_type
from .unary import Unary

BOOL = Number("bool")


def divide(a: Array, b: Array) -> Array:
    """Integers are cut towards zero."""
    return np.asarray(a / b if a.dtype == single else (a - np.fmod(a, b)) // b)


COMPARISONS = {name: getattr(np, name) for name in ("less", "less_equal", "equal", "not_equal")}
FUNCTIONS = COMPARISONS | {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": divide,
    "floor_divide": np.floor_divide,
    "floor_modulo": np.mod,
    "power": np.power,
    "maximum": np.maximum,
    "minimum": np.minimum,
}
OF_REALS = {"divide": "quotient_of", "power": "power_of"}


def each_value(function: str, *fields: object) -> str:
    return f"ops::each_value<ops::{function}>{cpp.braced([fields])}"


@dataclass(frozen=True)
class Plain(Elementwise):
    """Of two tensors whose stored values mean the same. Integers wrap. `Binary` adds floats."""

    kind: str

    @property
    def function(self) -> Any:
        return FUNCTIONS[self.kind]

    def types(self, inputs: Sequence[Type]) -> list[Type]:
        a, b = inputs
        require_one_type(a.number, b.number)
        is_sum = self.kind in ("add", "subtract", "multiply")
        require(not (is_sum and a.number.is_real), "it takes only integers")
        output = BOOL if self.kind in COMPARISONS else a.number
        return [Type(output, broadcast_shape(a.shape, b.shape))]

    def values(self, inputs: Sequence[Value]) -> list[Array]:
        return [self.function(*(value.stored for value in inputs))]

    def folds(self, inputs: Sequence[Type]) -> bool:
        return super().folds(inputs) and (self.kind != "power" or not inputs[0].number.is_real)

    def stage(self, inputs: Sequence[Number], site: Site) -> str:
        if inputs[0].is_real and self.kind in OF_REALS:
            return f"ops::of_two_reals<ops::{OF_REALS[self.kind]}>{{}}"
        return each_value(f"plain<ops::plainly::{self.kind}>")


@dataclass(frozen=True)
class SaturatingSum(Elementwise):
    """Of two 16-bit tensors of one scale."""

    bounds: Bounds = (-(2**15), 2**15 - 1)

    def types(self, inputs: Sequence[Type]) -> list[Type]:
        a, b = inputs
        require(a.number == b.number and a.number.dtype == "int16", "its terms differ in scale")
        return [Type(a.number, broadcast_shape(a.shape, b.shape))]

    def values(self, inputs: Sequence[Value]) -> list[Array]:
        return [np.clip(inputs[0].stored.astype(np.int64) + inputs[1].stored, *self.bounds)]

    def stage(self, inputs: Sequence[Number], site: Site) -> str:
        return each_value("saturating_sum", *self.bounds)


@dataclass(frozen=True)
class Quotient(Elementwise):
    """Of two quantised tensors. No divisor is zero."""

    output: Number

    def factor(self, a: Number, b: Number) -> Factor:
        return Factor.of(a.scale / (b.scale * self.output.scale))

    def types(self, inputs: Sequence[Type]) -> list[Type]:
        a, b = inputs
        require_one_type(a.number, b.number, self.output)
        self.factor(a.number, b.number)
        return [Type(self.output, broadcast_shape(a.shape, b.shape))]

    def values(self, inputs: Sequence[Value]) -> list[Array]:
        factor, (a, b) = self.factor(*(v.number for v in inputs)), (v.levels for v in inputs)
        a, b = a * np.sign(b), np.abs(b)
        reciprocal = saturated(2 * fixed_reciprocal((b << headroom(b) + 1) - 2**31), 31)
        product = high_product(high_product(a << headroom(a), reciprocal), factor.multiplier)
        shift = np.minimum(factor.shift + 30 - headroom(b) + headroom(a), 62)
        levels = shift_away(product << np.maximum(-shift, 0), np.maximum(shift, 0))
        return [np.clip(levels + self.output.zero_point, *self.output.limits)]

    def stage(self, inputs: Sequence[Number], site: Site) -> str:
        a, b = inputs
        fields = a.zero_point, b.zero_point, self.factor(a, b), output_range(self.output)
        return each_value("quantized_quotient", *fields)


@dataclass(frozen=True)
class Select(Elementwise):
    """The second input where the first is true, and elsewhere the third."""

    def types(self, inputs: Sequence[Type]) -> list[Type]:
        condition, then, otherwise = inputs
        require(condition.number.dtype == "bool", "its condition must be bool")
        require_one_type(then.number, otherwise.number)
        return [Type(then.number, broadcast_shape(*(given.shape for given in inputs)))]

    def values(self, inputs: Sequence[Value]) -> list[Array]:
        condition, then, otherwise = (value.stored for value in inputs)
        return [np.where(condition, then, otherwise)]

    def stage(self, inputs: Sequence[Number], site: Site) -> str:
        return each_value("selection")


@dataclass(frozen=True)
class Cast(Unary):
    """Integers wrap. A float is cut towards zero, and saturates."""

    def check(self, source: Number) -> None:
        pass

    def apply(self, x: Value) -> Array:
        stored, dtype = x.stored, self.output.dtype
        if "float" not in x.dtype or "int" not in dtype:
            return stored.astype(dtype)
        (low, high), reals = self.output.limits, np.nan_to_num(stored.astype(float))
        inside = np.where(reals >= high, 0, np.maximum(reals, low)).astype(dtype)
        return np.where(reals >= high, np.array(high, dtype), inside)

    def values(self, inputs: Sequence[Value]) -> list[Array]:
        return [self.apply(inputs[0])]

    def is_exact(self) -> bool:
        return True

    def is_table(self, source: Number) -> bool:
        return source.is_byte and self.output.is_byte

    def function(self, source: Number, site: Site) -> str:
        return each_value(f"cast<{cpp.type_of(self.output.dtype)}>")


@dataclass(frozen=True)
class Exclude(Operator):
    """Its input, unless a stored value lies within the bounds. Then the run gives a status."""

    bounds: Bounds

    def types(self, inputs: Sequence[Type]) -> list[Type]:
        return [*inputs]

    def values(self, inputs: Sequence[Value]) -> list[Array]:
        (low, high), stored = self.bounds, inputs[0].stored
        is_excluded = (low <= stored) & (stored <= high)
        require(not is_excluded.any(), "an integer divisor is zero, or an exponent negative")
        return [stored]

    def cost(self, node: Node) -> int:
        return node.output.size

    def calls(self, node: Node, site: Site) -> list[str]:
        ends = ", ".join(cpp.literal(end, node.input.dtype) for end in self.bounds)
        return [f"ops::exclude({site.source(node.input)}, {site.target(node.output)}, {ends})"]

    def folds(self, inputs: Sequence[Type]) -> bool:
        return True

    def overwritable(self, node: Node) -> list[int]:
        return [0]
