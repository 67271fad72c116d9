"""The exponential, the reciprocal, the root and the logarithm in fixed point."""

import math

import numpy as np

from ..ir import Array
from .fixed_point import high_product, nearest, saturated, shift_away

ROOT_OF_HALF = 1518500250  # Times 2^31.


def fixed_decay(size: Array, bits: int = 26) -> Array:
    """2^31 e^-x for x = size / 2^bits: a series within a quarter, times a factor for each higher bit."""
    quarters, rest = np.divmod(size - 1, 2 ** (bits - 2))
    x = 2**28 - ((rest + 1) << (31 - bits))  # From the middle of the quarter.
    square = high_product(x, x)
    higher = shift_away(high_product(square, square), 2) + high_product(square, x)
    series = x + shift_away(high_product(higher, nearest(2**31 / 3)) + square, 1)
    middle = nearest(2**31 * math.exp(-1 / 8))
    result = saturated(middle + high_product(middle, series), 31)
    for bit in range(7):
        smaller = high_product(result, nearest(2**31 * math.exp(-(2**bit) / 4)))
        result = np.where(quarters >> bit & 1, smaller, result)
    return np.where(size == 0, 2**31 - 1, result)


def fixed_reciprocal(x: Array) -> Array:
    """2^30 / (1 + x / 2^31), by three of Newton's steps."""
    half = (x + 2**31) // 2
    guess = nearest(2**29 * 48 / 17) + high_product(half, nearest(-(2**29) * 32 / 17))
    for _ in range(3):
        guess = guess + 4 * high_product(guess, 2**29 - high_product(half, guess))
    return np.asarray(guess)


def headroom(value: Array) -> Array:
    """How far a 32-bit value can be shifted to the left."""
    return 31 - np.frexp(np.where(value < 0, ~value, value))[1].astype(np.int64)


def fixed_inverse_root(value: Array) -> tuple[Array, Array]:
    """The multipliers and the right shifts of 1 / sqrt(value). See operator/fixed_math.hpp."""
    pairs = (headroom(value) - 2) // 2
    scaled = np.where(pairs < 0, value >> 2, value << 2 * np.maximum(pairs, 0))
    half, guess = shift_away(scaled >> 1, 1), np.full_like(value, 1 << 28)
    for _ in range(5):
        cube = saturated(64 * high_product(high_product(guess, guess), guess), 31)
        guess = saturated(8 * (high_product(3 << 27, guess) - high_product(half, cube)), 31)
    multiplier = high_product(guess, ROOT_OF_HALF) << np.maximum(pairs - 11, 0)
    return np.where(value > 1, multiplier, 2**31 - 1), np.maximum(11 - pairs, 0)


def fixed_logarithm(value: Array) -> Array:
    """2^26 log(value / 2^19), for a value of at least 2^19. See operator/fixed_math.hpp."""
    own, lowered = headroom(value), headroom(high_product(value, ROOT_OF_HALF))
    rest = saturated(np.minimum(2 * high_product(value << own, ROOT_OF_HALF), value << lowered), 31)
    quarters, centre = np.maximum(45 - 4 * own, 47 - 4 * lowered), 1805811301
    middle, q = (rest + centre + 1) // 2, 2 * (rest - centre)
    square = high_product(q, q)
    above = high_product(q, rest) + high_product(high_product(q, square), 117049297)
    below = high_product(middle, 1057819769 + q + high_product(127690142, square))
    share = saturated(2 * fixed_reciprocal(below + high_product(638450708, q)), 31)
    whole = high_product(quarters << 23, 1488522236)
    return 2 * (whole + high_product(shift_away(above, 6), share))
