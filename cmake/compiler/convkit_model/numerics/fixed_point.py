"""Multipliers, shifts and their roundings."""

import math
from typing import NamedTuple

import numpy as np

from ..errors import require
from ..ir import Array, Bounds, Number

single = np.float32


def nearest(value: Array | float) -> Array:
    """Rounds ties away from zero."""
    size = np.minimum(np.abs(np.asarray(value, float)), 2.0**62)
    return np.asarray(np.copysign(np.floor(size + 0.5), value), np.int64)


def high_product(a: Array | int, b: Array | int, bits: int = 31) -> Array:
    rounded = np.right_shift(a * b + (1 << (bits - 1)), bits)
    return np.asarray(np.minimum(rounded, (1 << bits) - 1))


def shift_away(value: Array, bits: Array | int) -> Array:
    """A right shift that rounds ties away from zero."""
    return np.asarray(np.sign(value) * ((np.abs(value) + (1 << bits >> 1)) >> bits))


def saturated(value: Array, bits: int) -> Array:
    return np.clip(value, -(1 << bits), (1 << bits) - 1)


def interpolated(knots: Array, place: Array) -> Array:
    """Between 513 knots, at places from 0 to 65535."""
    left, right = (knots[(place >> 7) + i].astype(np.int64) for i in (0, 1))
    return np.asarray(left + (((right - left) * (place & 127) + 64) >> 7))


class Factor(NamedTuple):
    """multiplier * 2^(-31 - shift)"""

    multiplier: int
    shift: int

    @staticmethod
    def of(ratio: float) -> "Factor":
        require(abs(ratio) < 2**30, "its scales are too far apart")
        fraction, exponent = math.frexp(ratio)
        multiplier = int(nearest(fraction * 2**31))
        if abs(multiplier) == 2**31:
            multiplier, exponent = multiplier // 2, exponent + 1
        return Factor(multiplier, -exponent) if multiplier and exponent >= -31 else Factor(0, 1)

    def times(self, value: Array) -> Array:
        """It rounds twice: the product, and then the shift."""
        widened = saturated(value << max(-self.shift, 0), 31)
        return shift_away(high_product(widened, self.multiplier), max(self.shift, 0))

    def times_rounding_once(self, value: Array) -> Array:
        """For sums of 64 bits, by the multiplier's upper half."""
        upper, bits = (min(self.multiplier, 0x7FFF0000) + 0x8000) >> 16, 15 + self.shift
        return np.asarray((value * upper + (1 << (bits - 1))) >> bits)

    def over(self, count: int) -> "Factor":
        extra = min(count.bit_length() - 1, 31 - self.shift)
        return Factor((self.multiplier << extra) // count, self.shift + extra)


def quantised(reals: Array | Bounds, number: Number, ties_to_even: bool = False) -> Array:
    """The nearest stored values. A NaN becomes the zero point."""
    with np.errstate(over="ignore"):
        levels = np.asarray(reals, single) / single(number.scale)
    levels = np.rint(levels) if ties_to_even else levels
    rounded = nearest(np.where(np.isnan(levels), 0, levels))
    return np.asarray(np.clip(rounded + number.zero_point, *number.limits))


def stored_bounds(bounds: Bounds, number: Number) -> Bounds:
    """A clamp on real values, as one on the values that are stored."""
    low, high = bounds if number.is_real else quantised(bounds, number).tolist()
    return low, high
