"""Functions of one value on integers. Inputs are levels from the zero point, as are outputs."""

import math
from collections.abc import Callable

import numpy as np

from ..errors import require
from ..ir import Array, Number
from .exponential import fixed_decay, fixed_inverse_root, fixed_reciprocal
from .fixed_point import Factor, high_product, nearest, saturated, shift_away, single

RealFunction = Callable[[Array], Array]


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


def byte_function(function: RealFunction, levels: Array, source: Number, output: Number) -> Array:
    """In float. Where the function has no value, it gives zero."""
    heights = function((levels * source.scale).astype(single).astype(float)).astype(single)
    return nearest(np.nan_to_num(heights * (single(1) / single(output.scale))))


def byte_root(levels: Array, source: Number, output: Number) -> Array:
    """It is cut towards zero."""
    roots = np.sqrt(np.maximum(levels * source.scale, 0).astype(single)) / single(output.scale)
    return np.minimum(roots, 512).astype(np.int64)


def inverse_root_factor(source: Number, output: Number) -> Factor:
    """For roots that are times 2^20."""
    divisor = math.sqrt(source.scale) * output.scale
    require(divisor > 2**-20, "its scales are too far apart")
    multiplier, shift = Factor.of(1 / divisor)
    return Factor(multiplier, shift + 20) if shift <= 11 else Factor(0, 1)


def inverse_root(levels: Array, source: Number, output: Number) -> Array:
    """That of zero saturates, and that of a negative number is zero."""
    multipliers, shifts = fixed_inverse_root(np.maximum(levels, 0))
    found = inverse_root_factor(source, output).times(high_product(1 << (20 - shifts), multipliers))
    return np.select([levels > 0, levels == 0], [found, 2**16])


def short_curve(function: RealFunction, source: Number, output: Number) -> Array:
    """513 knots, each lowered by half of its chord's error. The roundings are those of float."""

    def ends(number: Number) -> Array:
        return single(number.scale) * np.array([-32768, 32767], single)

    def heights(places: Array) -> Array:
        found = function(places.astype(float)).astype(single) * (65536 / np.ptp(ends(output)))
        return np.asarray(np.nan_to_num(found, posinf=1e30, neginf=-1e30))

    def rounded(values: Array) -> Array:
        return np.asarray(np.copysign(np.floor(np.abs(values.astype(float)) + 0.5), values), single)

    first, last = ends(source)
    step = (last - first) / single(512)
    places = first + np.arange(513, dtype=single) * step
    left, middle = rounded(heights(places[:-1])), rounded(heights(places[:-1] + step / single(2)))
    error = rounded((heights(places[1:]) + left) / single(2)) - middle
    knots = np.append(left - rounded(error / single(2)), rounded(heights(ends(source)[1:])))
    return np.asarray(np.clip(knots, -32768, 32767), np.int16)
