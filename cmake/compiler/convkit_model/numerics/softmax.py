"""Integer softmax over the last axis, and its tables. Results are levels from the zero point."""

import math
from collections.abc import Callable

import numpy as np

from ..ir import Array
from .exponential import fixed_decay, fixed_logarithm, fixed_reciprocal
from .fixed_point import Factor, high_product, interpolated, nearest, shift_away, single


def distances(exponent: float) -> Array:
    """2^26 times each distance from the largest byte, as far as 32 bits go."""
    below = Factor.of(min(exponent, 15.99) * 2**26).times(-np.arange(256))
    is_far = np.arange(256) * exponent >= 15.99
    return np.where(is_far, np.maximum(-below, 2**30), -below).astype(np.int32)


def powers(exponent: float) -> Array:
    """For each distance from the largest byte, up to the first that is too far to count."""
    every = fixed_decay(-Factor.of(min(exponent, 15.5) * 2**26).times(-np.arange(256)))
    count = np.append(np.flatnonzero(every < 2**11), 255)[0] + 1
    return every[:count].astype(np.int32)


def curve(function: Callable[[float], float], first: float, last: float) -> Array:
    """513 knots, each lowered by half of its chord's error. The roundings are those of float."""
    places = np.linspace(first, last, 1025, dtype=single)
    heights = np.array([function(place) for place in places], single) * single(32768)
    left, middle, right = nearest(heights[:-1:2]), nearest(heights[1::2]), heights[2::2]
    error = nearest((right + left.astype(single)) / 2) - middle
    knots = np.append(left - nearest(error / 2), nearest(heights[-1]))
    return np.asarray(np.minimum(knots, 32767), np.int16)


def exponential_curve() -> Array:
    return curve(math.exp, -10, 0)


def reciprocal_curve() -> Array:
    return curve(lambda x: 1 / x, 1, 2)


def curve_factor(exponent: float) -> Factor:
    """Takes a level of a 16-bit input to 65535ths of the exponential's curve."""
    return Factor.of(min(exponent, 16) / (10 / 65535))


def normalised_sum(terms: Array) -> tuple[Array, Array]:
    """As mantissa * 2^(exponent - 30), with the mantissa's bit 30 set."""
    fraction, exponent = np.frexp(terms.sum(-1, keepdims=True))
    return (fraction * 2**31).astype(np.int64), exponent.astype(np.int64) - 1


def of_bytes(stored: Array, exponent: float, output_bits: int) -> Array:
    table = powers(exponent).astype(np.int64)
    terms = table[np.minimum(stored.max(-1, keepdims=True) - stored, len(table) - 1)]
    mantissa, bits = normalised_sum((terms + 2048) >> 12)
    share = np.minimum(2 * fixed_reciprocal(2 * mantissa - 2**31), 2**31 - 1)
    return shift_away(high_product(terms, share), bits + 12 - output_bits)


def logs_of_bytes(stored: Array, exponent: float) -> Array:
    """In sixteenths."""
    below, table = stored.max(-1, keepdims=True) - stored, powers(exponent).astype(np.int64)
    sums = ((table[np.minimum(below, len(table) - 1)] + 2048) >> 12).sum(-1, keepdims=True)
    halvings = np.maximum(np.frexp(sums)[1].astype(np.int64) - 31, 0)
    logs = fixed_logarithm(sums >> halvings) + halvings * nearest(2**26 * math.log(2))
    return -np.maximum(shift_away(logs + distances(exponent)[below], 22), 0)


def of_shorts(stored: Array, exponent: float) -> Array:
    below = curve_factor(exponent).times(stored - stored.max(-1, keepdims=True))
    terms = interpolated(exponential_curve(), np.maximum(below + 65535, 0))
    mantissa, bits = normalised_sum(terms)
    share = interpolated(reciprocal_curve(), np.minimum((mantissa - 2**30 + 2**13) >> 14, 65535))
    return shift_away(terms * share, np.minimum(bits, 31))
