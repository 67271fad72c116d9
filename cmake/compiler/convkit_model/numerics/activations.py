"""Hard swish and the sigmoids on integers. Inputs are levels from the zero point, as are outputs."""

import math

import numpy as np

from ..errors import require
from ..ir import Array, Number
from .exponential import fixed_decay, fixed_reciprocal
from .fixed_point import Factor, high_product, nearest, saturated, shift_away, single


def byte_hard_swish(levels: Array, source: Number, output: Number) -> Array:
    """It works in 16 bits: x at the output's scale, times a gate that runs from 0 to 1."""

    def short(scale: float) -> Factor:
        factor = Factor.of(float(single(source.scale) / single(128) / single(scale)))
        return Factor(min((factor.multiplier + 2**15) >> 16, 2**15 - 1), factor.shift)

    to_output, to_gate = short(output.scale), short(3 / 32768)
    require(to_output.shift >= 0, "its output's scale is too far below its input's")
    fine = levels * 128
    gate = high_product(saturated(fine << max(-to_gate.shift - 1, 0), 15), to_gate.multiplier, 15)
    gate = saturated(2 * gate, 15) if to_gate.shift < 0 else shift_away(gate, to_gate.shift)
    product = ((gate + 2**15) >> 1) * high_product(fine, to_output.multiplier, 15)
    return shift_away(np.sign(product) * (np.abs(product) >> 15), to_output.shift)


def byte_sigmoid(is_tanh: bool, levels: Array, source: Number, output: Number) -> Array:
    """In fixed point where TensorFlow Lite Micro is right, and otherwise in float as in LiteRT."""
    is_usual = (output.scale, output.zero_point) == ((1 / 128, 0) if is_tanh else (1 / 256, -128))
    if is_usual and source.dtype == "int8" and source.scale < 2:
        x = Factor.of(source.scale * 2**27).times(levels)
        share = fixed_reciprocal(fixed_decay(np.abs(x), 26 if is_tanh else 27))
        if is_tanh:
            return shift_away(np.where(x > 0, share - 2**29, 2**29 - share), 22)
        return shift_away(np.where(x > 0, 2 * share, 2**31 - 1 - 2 * share), 23)
    x = np.clip(levels * source.scale, -80, 80).astype(single).astype(float)
    height: Array = np.tanh(x).astype(single) if is_tanh else 1 / (1 + np.exp(-x).astype(single))
    return nearest(height * single(min(1 / output.scale, 1e38)))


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


def short_sigmoid(is_tanh: bool, levels: Array, source: Number) -> Array:
    """Interpolates the curve, which tanh reads twice as fast."""
    multiplier, shift = sigmoid_factor(is_tanh, source.scale)
    curve, bits = sigmoid_curve().astype(np.int64), 8 if is_tanh else 9
    x = (levels * multiplier + (1 << shift >> 1)) >> shift
    knot, rest = np.divmod(np.abs(x), 1 << bits)
    left = np.minimum(knot, 254)
    between = (curve[left] << bits) + rest * (curve[left + 1] - curve[left])
    height = np.where(knot < 255, between, 0xFFFF << 8 if is_tanh else 0x7FFF << 10)
    middle = 1 << (15 + bits)
    offset = np.where(x < 0, middle - height - 1, height - middle)
    return (offset + 128) >> 8 if is_tanh else (offset + middle + 512) >> 10
