"""TensorFlow Lite Micro's integer arithmetic, for the factors and tables that generated code holds."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .graph import Array, Tensor, require

single = np.float32
Bounds = tuple[float, float]


def nearest(value: float) -> int:
    """Rounds ties away from zero."""
    return int(math.copysign(math.floor(min(abs(value), 2.0**62) + 0.5), value))


def high_product(a: int, b: int, bits: int = 31) -> int:
    return min((a * b + (1 << (bits - 1))) >> bits, (1 << bits) - 1)


def shift_away(value: int, bits: int) -> int:
    size = (abs(value) + (1 << bits >> 1)) >> bits
    return -size if value < 0 else size


def saturated(value: int, bits: int) -> int:
    return max(-(1 << bits), min(value, (1 << bits) - 1))


class Factor(NamedTuple):
    """multiplier * 2^(-31 - shift)"""

    multiplier: int
    shift: int

    @staticmethod
    def of(ratio: float) -> "Factor":
        require(abs(ratio) < 2**30, "its scales are too far apart")
        fraction, exponent = math.frexp(ratio)
        multiplier = nearest(fraction * 2**31)
        if abs(multiplier) == 2**31:
            multiplier, exponent = multiplier // 2, exponent + 1
        return Factor(multiplier, -exponent) if multiplier and exponent >= -31 else Factor(0, 1)

    def times(self, value: int) -> int:
        widened = saturated(value << max(-self.shift, 0), 31)
        return shift_away(high_product(widened, self.multiplier), max(self.shift, 0))

    def over(self, count: int) -> "Factor":
        extra = min(count.bit_length() - 1, 31 - self.shift)
        return Factor((self.multiplier << extra) // count, self.shift + extra)


def stored_bounds(bounds: Bounds, tensor: Tensor) -> Bounds:
    """A clamp on real values, as one on the values that the tensor stores."""
    if tensor.is_real:
        return bounds
    low, high = (
        np.clip(
            tensor.zero_point + nearest(float(single(bound) / single(tensor.scale))), *tensor.limits
        )
        for bound in bounds
    )
    return int(low), int(high)


class Slopes(NamedTuple):
    """A change of scale, with another slope below zero, and then a clamp."""

    input_zero_point: int
    above: Factor
    below: Factor
    zero_point: int
    bounds: Bounds

    def apply(self, value: int) -> int:
        steps = value - self.input_zero_point
        result = (self.below if steps < 0 else self.above).times(steps) + self.zero_point
        return int(max(self.bounds[0], min(result, self.bounds[1])))


class Arithmetic(NamedTuple):
    """An operator on two integers. Each term of a sum is widened by some bits, and then scaled."""

    kind: str
    zero_points: tuple[int, int, int]
    of_a: tuple[int, Factor]
    of_b: tuple[int, Factor]
    of_result: Factor

    @staticmethod
    def of(kind: str, a: Tensor, b: Tensor, output: Tensor) -> "Arithmetic":
        zero_points = a.zero_point, b.zero_point, output.zero_point
        unused = 0, Factor(0, 1)
        if kind == "multiply":
            return Arithmetic(
                kind, zero_points, unused, unused, Factor.of(a.scale * b.scale / output.scale)
            )
        if kind == "prelu":
            above = Factor.of(a.scale / output.scale)
            return Arithmetic(
                kind, zero_points, (0, above), unused, Factor.of(a.scale * b.scale / output.scale)
            )
        widening = 15 if a.dtype == "int16" else 20
        common = 2 * max(a.scale, b.scale)

        def term(tensor: Tensor) -> tuple[int, Factor]:
            # A half is exact, so it can take a shift, which vectors need.
            factor = Factor.of(tensor.scale / common)
            return (
                (widening, factor) if factor.shift > 0 else (widening + 1, factor._replace(shift=1))
            )

        return Arithmetic(
            kind, zero_points, term(a), term(b), Factor.of(common / (2**widening * output.scale))
        )

    def __call__(self, a: int, b: int) -> int:
        a, b = a - self.zero_points[0], b - self.zero_points[1]
        if self.kind == "prelu" and a >= 0:
            return self.of_a[1].times(a) + self.zero_points[2]
        total = a * b
        if self.kind in ("add", "subtract"):
            a, b = self.of_a[1].times(a << self.of_a[0]), self.of_b[1].times(b << self.of_b[0])
            total = a + b if self.kind == "add" else a - b
        return self.of_result.times(total) + self.zero_points[2]


def table_of(function: Callable[[int], int], source: Tensor, bounds: Bounds) -> Array:
    """The outputs for every value of a byte, lowest first."""
    low, high = source.limits
    return np.clip([function(value) for value in range(low, high + 1)], *bounds).astype(np.int64)


def hard_swish(source: Tensor, output: Tensor) -> Callable[[int], int]:
    """It works in 16 bits: x at the output's scale, times a gate that runs from 0 to 1."""

    def short(ratio: np.float32) -> Factor:
        factor = Factor.of(float(ratio))
        return Factor(min((factor.multiplier + 2**15) >> 16, 2**15 - 1), factor.shift)

    fine_scale = single(source.scale) / single(128)
    to_output = short(fine_scale / single(output.scale))
    to_gate = short(fine_scale / single(3 / 32768))
    require(to_output.shift >= 0, "its output's scale is too far below its input's")

    def function(value: int) -> int:
        fine = (value - source.zero_point) * 128
        gate = high_product(
            saturated(fine << max(-to_gate.shift - 1, 0), 15), to_gate.multiplier, 15
        )
        gate = saturated(2 * gate, 15) if to_gate.shift < 0 else shift_away(gate, to_gate.shift)
        product = ((gate + 2**15) >> 1) * high_product(fine, to_output.multiplier, 15)
        return shift_away(math.trunc(product / 2**15), to_output.shift) + output.zero_point

    return function


def byte_sigmoid(is_tanh: bool, source: Tensor, output: Tensor) -> Callable[[int], int]:
    def function(value: int) -> int:
        x = (value - source.zero_point) * source.scale
        height = math.tanh(x) if is_tanh else (1 + math.tanh(x / 2)) / 2
        return nearest(height / output.scale) + output.zero_point

    return function


def sigmoid_curve() -> Array:
    """The knots of the 16-bit logistic function, raised by half of what a chord falls short."""

    def height(knots: Array) -> Array:
        return np.asarray(65536 / (1 + np.exp(-knots / 24)))

    knots = np.arange(256)
    sag = (height(knots) - (height(knots - 1) + height(knots + 1)) / 2) / 4
    return np.append(np.round(height(knots) + sag / 2)[:-1], 65535).astype(np.uint16)


def sigmoid_factor(is_tanh: bool, scale: float) -> tuple[int, int]:
    """The multiplier and the right shift that take an input to 12288ths of a unit."""
    exponent = math.log2(scale * 4096)
    if abs(exponent - round(exponent)) < 1e-3 and 0 <= round(exponent) <= is_tanh:
        return 3 << round(exponent), 0
    multiplier, shift = scale * 12288, 0
    while multiplier <= 32767 / 2 and shift < 30:
        multiplier, shift = 2 * multiplier, shift + 1
    require(multiplier < 65536, "its input's scale is too large")
    return int(multiplier), shift


Point = tuple[int, int, float]


def nearest_points(before: int, after: int, aligns: bool, centres: bool) -> list[Point]:
    ends = int(aligns and after > 1)
    places = (np.arange(after, dtype=single) + single(centres / 2)) * (
        single(before - ends) / single(after - ends)
    )
    picks = np.minimum(np.floor(places.astype(float) + aligns / 2), before - 1)
    return [(int(pick), int(pick), 0) for pick in picks]


def bilinear_points(
    before: int, after: int, aligns: bool, centres: bool, is_real: bool
) -> list[Point]:
    ends = int(aligns and after > 1)
    if is_real:
        step = single(before - ends) / single(after - ends)
        places = (np.arange(after, dtype=single) + single(centres / 2)) * step - single(centres / 2)
    else:
        fine = (1024 * (before - ends) + (after - ends) // 2) // (after - ends)
        places = (np.arange(after) * fine + centres * (fine // 2 - 512)) / 1024
    inside = np.clip(places, 0, before - 1).tolist()
    return [(math.floor(place), math.ceil(place), place % 1) for place in inside]
