"""Layers that every format has, made of the graph's operators."""

import math
from dataclasses import replace

import numpy as np

from ..errors import require
from ..ir import Array, Builder, Number, Shape, Value, View
from ..ops.common import Axis
from ..ops.convolution import Convolution
from ..ops.gather import Gather
from ..ops.moves import gathered, reshaped
from ..ops.products import Products, RescaleOnce
from ..ops.unary import Clamp


def scalar(stored: float, number: Number) -> Value:
    return Value.constant(np.array(stored), number)


def axis_of(axis: int, rank: int) -> int:
    """A negative one counts from the end."""
    require(-rank <= axis < rank, "it names an axis that its tensor lacks")
    return axis % rank


def runnable(conv: Convolution) -> Convolution:
    """int8 weights on float tensors stay narrow only if they have nothing but scales to keep."""
    if not conv.has_scaled_weights:
        return conv
    weights, number = conv.weights, conv.weights.number
    require(number.is_quantised or number.scales, "needs a scale", weights.name)
    reals = weights.reals.astype(np.float32)
    suits = not any(number.zero_points) and (not number.varies or number.axis == 0)
    has_bias_for_each = conv.stored_bias().shape == (conv.filters,)
    if suits and has_bias_for_each and min(number.scales) >= 0:
        # A filter of zeros often has a scale of zero, and any other serves as well.
        is_zero = ~reals.reshape(conv.filters, -1).any(1)
        scales = tuple(np.where(is_zero, 1, conv.filter_scales()).tolist())
        stored = weights.stored * (reals != 0)
        conv = replace(conv, weights=Value.constant(stored, Number("int8", scales), weights.name))
        if conv.has_room_for_bias():
            return conv
    return replace(conv, weights=Value.constant(reals, None, weights.name))


def dense(
    builder: Builder, source: Value, matrix: Value, bias: Array | None, result: Number
) -> Value:
    """With a row for each of the source's."""
    filters, depth = matrix.shape
    require(source.shape[-1] == depth, "its weights do not suit its input")
    pixels = reshaped(builder, source, (1, 1, source.size // depth, depth))
    weights = reshaped(builder, matrix, (filters, 1, 1, depth))
    found = builder.add(runnable(Convolution(weights, bias, Axis(), Axis(), result)), pixels)
    return reshaped(builder, found, (*source.shape[:-1], filters))


def matrix_product(builder: Builder, a: Value, b: Value, batches: Shape, number: Number) -> Value:
    """Of two stacks of matrices, whose other axes are broadcast to `batches`."""

    def spread(value: Value) -> Value:
        view = View.dense(value.shape).broadcast((*batches, *value.shape[-2:]))
        return gathered(builder, value, view, (math.prod(batches), *value.shape[-2:]))

    if math.prod(b.shape[:-2]) == 1:
        a = reshaped(builder, a, (1, a.size // a.shape[-1], a.shape[-1]))
        b = reshaped(builder, b, (1, *b.shape[-2:]))
    else:
        a, b = spread(a), spread(b)
    require(number.dtype == a.dtype, "its tensors differ in type")
    if number.is_real:
        return builder.add(Products(number), a, b)
    require(a.shape[-1] <= 2**15 or not number.is_byte, "its sums could overflow 32 bits")
    raw = Number("int32" if number.is_byte else "int64", (a.number.scale * b.number.scale,), (0,))
    rescale = Clamp if number.is_byte else RescaleOnce
    return builder.add(rescale(number), builder.add(Products(raw), a, b))


def checked_indices(indices: Value, sizes: Shape) -> Value:
    """They have one for each of some axes last. Constant ones may count from the end."""
    require(indices.dtype in ("int16", "int32", "int64"), "must hold integers", indices.name)
    if not indices.is_constant:
        return indices
    stored = indices.stored.reshape(-1, len(sizes))
    is_inside = (np.negative(sizes) <= stored) & (stored < sizes)
    require(is_inside.all(), "an index lies outside its input")
    return Value.constant((stored % sizes).reshape(indices.shape).astype(np.int32))


def picked(builder: Builder, source: Value, indices: Value, batch_axes: int, axes: range) -> Value:
    shape = source.shape
    batches, outer = math.prod(shape[:batch_axes]), math.prod(shape[batch_axes : axes.start])
    slices = batches, outer, *shape[axes.start : axes.stop], math.prod(shape[axes.stop :])
    require(source.size > 0, "its input is empty")
    picks = batches, indices.size // batches // len(axes), len(axes)
    return builder.add(
        Gather(), reshaped(builder, source, slices), reshaped(builder, indices, picks)
    )
