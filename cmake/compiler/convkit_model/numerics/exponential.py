"""The exponential and the reciprocal in fixed point, which sigmoids and softmax share."""

import math

import numpy as np

from ..ir import Array
from .fixed_point import high_product, nearest, saturated, shift_away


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
