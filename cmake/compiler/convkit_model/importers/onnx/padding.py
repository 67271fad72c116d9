"""Padding, with a constant or with the tensor's own values."""

import numpy as np

from ...errors import require
from ...ir import Margins, View
from ...ir.types import require_size
from ...numerics.fixed_point import single
from ...ops.moves import Copy
from .compute import joined
from .conversions import actual, distance, stored
from .layer import Layer
from .table import imports
from .tensor import Tensor


def with_constant(layer: Layer, source: Tensor, margins: Margins) -> Tensor:
    given = (
        layer.constant(2)
        if (fill := layer.optional(2)) and fill.size
        else np.zeros(1, source.dtype)
    )
    require(
        given.size == 1 and given.dtype == source.dtype, "its pad value does not suit its input"
    )
    fill_value = given.item() + distance(source.dtype, source.value.dtype)
    if source.is_dequantised:
        number, level = source.number, stored(given, source.number).item()
        is_exact = single((level - number.zero_point) * number.scale) == given.item()
        fill_value = level if is_exact or layer.quantised_to == number else None
    if fill_value is None:
        return with_constant(layer, actual(source), margins)
    order = layer.order(source)
    value = source.arranged(order)
    padded = Copy.padded(value.shape, tuple(margins[axis] for axis in order), fill_value)
    return source.like(layer.shop.add(padded, value), order)


def with_own_values(layer: Layer, source: Tensor, margins: Margins, mode: str) -> Tensor:
    order = layer.order(source)
    if mode == "reflect":
        value = source.arranged(order)
        copy = Copy.mirrored(value.shape, tuple(margins[axis] for axis in order), False)
        return source.like(layer.shop.add(copy, *[value] * len(copy.pieces)), order)
    for axis, (before, after) in enumerate(margins):
        size = source.shape[axis]
        if mode == "edge":
            ends = View((before,), (0,)), View((after,), (0,), size - 1)
        else:
            require(max(before, after) <= size, "its padding is too wide to wrap")
            ends = View((before,), (1,), size - before), View((after,), (1,))
        parts = (
            source.picked(axis, view)
            for view in (ends[0], View.dense([size]), ends[1])
            if view.size
        )
        source = joined([*parts], axis, order)
    return source


@imports("Pad", manner="move within axes")
def pad(layer: Layer) -> Tensor:
    source, amounts = layer.moved(0), layer.integers(1)
    axes, mode = (
        layer.axes(3, source.rank, range(source.rank)),
        layer.choice("mode", "constant", "reflect", "edge", "wrap"),
    )
    require(len(amounts) == 2 * len(axes), "its padding does not suit its input's axes")
    margins = [(0, 0)] * source.rank
    for axis, before, after in zip(axes, amounts, amounts[len(axes) :], strict=False):
        source = source.sliced(axis, range(max(-before, 0), source.shape[axis] - max(-after, 0)))
        margins[axis] = max(before, 0), max(after, 0)
    require(source.size > 0, "it crops all of its input")
    require_size([size + sum(pair) for size, pair in zip(source.shape, margins, strict=True)])
    layer.optional(2)
    if not any(map(any, margins)):
        return source
    if mode == "constant":
        return with_constant(layer, source, tuple(margins))
    return with_own_values(layer, source, tuple(margins), mode)
