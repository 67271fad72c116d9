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


def fixed_decay(size: int, bits: int = 26) -> int:
    """2^31 e^-x for x = size / 2^bits: a series within a quarter, times a factor for each higher bit."""
    if size == 0:
        return 2**31 - 1
    quarters, rest = divmod(size - 1, 2 ** (bits - 2))
    x = 2**28 - ((rest + 1) << (31 - bits))  # From the middle of the quarter.
    square = high_product(x, x)
    higher = shift_away(high_product(square, square), 2) + high_product(square, x)
    series = x + shift_away(high_product(higher, nearest(2**31 / 3)) + square, 1)
    middle = nearest(2**31 * math.exp(-1 / 8))
    result = saturated(middle + high_product(middle, series), 31)
    for bit in range(7):
        if quarters >> bit & 1:
            result = high_product(result, nearest(2**31 * math.exp(-(2**bit) / 4)))
    return result


def fixed_reciprocal(x: int) -> int:
    """2^30 / (1 + x / 2^31), by three of Newton's steps."""
    half = (x + 2**31) // 2
    guess = nearest(2**29 * 48 / 17) + high_product(half, nearest(-(2**29) * 32 / 17))
    for _ in range(3):
        guess += 4 * high_product(guess, 2**29 - high_product(half, guess))
    return guess


def byte_sigmoid(is_tanh: bool, source: Tensor, output: Tensor) -> Callable[[int], int]:
    """In fixed point where TensorFlow Lite Micro is right, and otherwise in float as in LiteRT."""

    def in_fixed_point(value: int) -> int:
        x = Factor.of(source.scale * 2**27).times(value - source.zero_point)
        share = fixed_reciprocal(fixed_decay(abs(x), 26 if is_tanh else 27))
        if is_tanh:
            return shift_away(share - 2**29 if x > 0 else 2**29 - share, 22)
        return shift_away(2 * share if x > 0 else 2**31 - 1 - 2 * share, 23) - 128

    def in_float(value: int) -> int:
        x = single(np.clip((value - source.zero_point) * source.scale, -80, 80))
        height = single(math.tanh(x)) if is_tanh else single(1) / (single(1) + single(math.exp(-x)))
        return nearest(float(height * single(1 / output.scale))) + output.zero_point

    is_usual = (output.scale, output.zero_point) == ((1 / 128, 0) if is_tanh else (1 / 256, -128))
    return in_fixed_point if is_usual and source.dtype == "int8" and source.scale < 2 else in_float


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


def softmax_powers(exponent: float) -> Array:
    """For each distance from the largest byte, up to the first that is too far to count."""
    factor = Factor.of(min(exponent, 15.5) * 2**26)
    powers: list[int] = []
    while len(powers) < 256 and min(powers, default=2**11) >= 2**11:
        powers.append(fixed_decay(-factor.times(-len(powers))))
    return np.array(powers, np.int32)


def softmax_curve(function: Callable[[float], float], first: float, last: float) -> Array:
    """513 knots, each lowered by half of its chord's error. The roundings are those of float."""
    places = np.linspace(first, last, 1025, dtype=single)
    heights = np.array([function(place) for place in places], single) * single(32768)
    knots = []
    for left, middle, right in zip(heights[:-1:2], heights[1::2], heights[2::2], strict=True):
        error = nearest(float(right + single(nearest(float(left)))) / 2) - nearest(float(middle))
        knots.append(nearest(float(left)) - nearest(error / 2))
    return np.minimum([*knots, nearest(float(heights[-1]))], 32767).astype(np.int16)


Point = tuple[int, int, float]


def nearest_points(before: int, after: int, aligns: bool, centres: bool) -> list[Point]:
    ends = int(aligns and after > 1)
    places = (np.arange(after, dtype=single) + single(centres / 2)) * (
        single(before - ends) / single(after - ends)
    )
    picks = np.minimum(np.floor(places.astype(float) + aligns / 2), before - 1)
    return [(int(pick), int(pick), 0) for pick in picks]


def bilinear_points(
    before: int, after: int, aligns: bool, centres: bool, dtype: str
) -> list[Point]:
    ends = int(aligns and after > 1)
    if dtype in ("float32", "uint8"):
        step = single(before - ends) / single(after - ends)
        places = (np.arange(after, dtype=single) + single(centres / 2)) * step - single(centres / 2)
    else:
        fine = (1024 * (before - ends) + (after - ends) // 2) // (after - ends)
        places = (np.arange(after) * fine + centres * (fine // 2 - 512)) / 1024
    if dtype == "uint8":
        places = np.round(places * 1024) / 1024
    inside = np.clip(places, 0, before - 1).tolist()
    return [(math.floor(place), math.ceil(place), place % 1) for place in inside]
