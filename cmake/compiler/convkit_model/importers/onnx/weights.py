"""A layer's weights and bias, as narrow as the file has them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...errors import require
from ...ir import Array, Number, Value
from ...ops.common import Axis
from ...ops.convolution import Convolution
from ..layers import runnable
from .conversions import REAL, actual, as_bytes, distance, with_sign
from .layer import Layer
from .tensor import Tensor


def weights_of(layer: Layer, index: int, arrange: Callable[[Array], Array]) -> Value:
    """`arrange` puts the filters first. They stay bytes if each has one scale."""
    reals, name = layer.constant(index), layer.name_of(index)
    require(reals.dtype == np.float32, f"is {reals.dtype}, which {layer.kind} does not take", name)
    require(reals.size > 0, "it has no weights")
    if narrow := layer.moved(index).narrow:
        narrow = narrow.moved(arrange)
        if narrow.stored.dtype == np.float16:
            return Value.constant(np.ascontiguousarray(narrow.stored), None, name)
        scales, points = (part.reshape(len(part), -1) for part in narrow[1:])
        is_uniform = all((part == part[:, :1]).all() for part in (scales, points))
        if narrow.is_bytes and is_uniform and scales.min() >= 0:
            shift = np.array(-distance(narrow.stored.dtype.name, "int8"))
            offsets = narrow.zero_points if narrow.fits_int8 else shift
            points = (narrow.zero_points - offsets).reshape(points.shape)
            number = Number("int8", (*scales[:, 0].tolist(),), (*points[:, 0].tolist(),))
            return Value.constant(
                np.ascontiguousarray(narrow.stored.astype(np.int64) - offsets), number, name
            )
    return Value.constant(np.ascontiguousarray(arrange(reals)), None, name)


def on_integers(conv: Convolution, source: Number, result: Number) -> Convolution | None:
    """Unless its sums could not hold the bias to well within a step of the output."""
    units = source.scale * np.array(conv.weights.number.scales)
    bias = conv.stored_bias().astype(float)
    with np.errstate(all="ignore"):
        levels = np.rint(np.where(bias == 0, 0, bias / units))
        is_near = np.abs(levels * units - bias) <= result.scale / 4 + np.abs(bias) * 2**-22
    if not is_near.all() or np.abs(levels).max() >= 2**31 or units.max() / result.scale >= 2**30:
        return None
    weights = conv.weights
    if source.dtype == "uint8":
        number = replace(weights.number, zero_points=weights.number.zero_points or (0,))
        weights = Value.constant(weights.stored.astype(np.int16) + 128, with_sign(number, "uint8"))
    conv = replace(conv, weights=weights, bias=levels.astype(np.int64), result=result)
    return conv if conv.sums_fit(source) else None


def convolution_of(
    layer: Layer,
    source: Tensor,
    weights: Value,
    bias: Array | None,
    axes: Sequence[Axis] = (),
    groups: int = 1,
    is_transposed: bool = False,
) -> tuple[Convolution, Tensor]:
    """And its input. Both are of integers if the file quantises the input, the weights and the output."""
    require(source.dtype == "float32", f"it takes float32, and not {source.dtype}")
    has_bias_for_each = bias is None or bias.shape == weights.shape[:1]
    require(has_bias_for_each, "its bias does not have one value for each filter")
    *depth, y, x = [*[Axis()] * (2 - len(axes)), *axes]
    conv = Convolution(weights, bias, y, x, REAL, groups, is_transposed, z=next(iter(depth), None))
    if weights.dtype == "int8" and layer.quantised_to and (integers := as_bytes(source)):
        if found := on_integers(conv, integers.number, layer.quantised_to):
            return found, integers
    return runnable(conv), actual(source)
