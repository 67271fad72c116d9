"""Pools over windows of 1 to 3 dimensions."""

import math
from dataclasses import replace

import numpy as np

from ...errors import require
from ...ir import Number, Value
from ...ops.common import Axis
from ...ops.moves import Copy, reshaped
from ...ops.reduce import Pool
from .layer import Layer
from .table import imports
from .tensor import Tensor, with_last
from .weights import convolution_of
from .windows import CHANNELS, as_image, over_channels_last, sliding


def windows_of(layer: Layer, source: Tensor) -> tuple[list[Axis], list[Axis]]:
    """The axes as the file pads them, and with any last window that ceil_mode adds."""
    axes, rounds_up = (
        sliding(layer, source, layer.option("kernel_shape")),
        layer.option("ceil_mode", 0),
    )
    axes = [replace(axis, dilation=1) if axis.kernel == 1 else axis for axis in axes]

    def extended(axis: Axis, size: int) -> Axis:
        last = -((axis.window - size - axis.before - axis.after) // axis.stride) * axis.stride
        is_added = rounds_up and last < size + axis.before
        return (
            replace(axis, after=max(last + axis.window - size - axis.before, axis.after))
            if is_added
            else axis
        )

    return axes, [*map(extended, axes, source.shape[2:])]


def pooled(pool: Pool, source: Tensor, axes: list[Axis]) -> Tensor:
    """A volume's planes are pooled first, and then its depth."""
    *depth, y, x = [*[Axis()] * (2 - len(axes)), *axes]
    if not depth:
        return over_channels_last(replace(pool, y=y, x=x), source)
    order, shop = with_last(source.rank, CHANNELS), source.shop
    volume = source.arranged(order)
    batch, planes, *plane = volume.shape
    flat = shop.add(replace(pool, y=y, x=x), reshaped(shop, volume, (batch * planes, *plane)))
    columns = reshaped(shop, flat, (batch, 1, planes, math.prod(flat.shape[1:])))
    found = shop.add(replace(pool, x=depth[0]), columns)
    return source.like(reshaped(shop, found, (batch, found.shape[2], *flat.shape[1:])), order)


@imports("MaxPool", innermost=CHANNELS)
def max_pool(layer: Layer) -> Tensor:
    source = layer.moved(0)
    layer.option("storage_order", 0)  # It is that of the indices, which are refused.
    is_known = source.number.is_real or source.number.is_byte or source.is_dequantised
    require(is_known, f"is {source.dtype}, which MaxPool does not take", layer.name_of(0))
    return pooled(Pool("max", Axis(), Axis()), source, windows_of(layer, source)[1])


def as_depthwise(layer: Layer, source: Tensor, axes: list[Axis]) -> Tensor:
    """It rounds only once, whatever the output's scale."""
    shape = as_image((source.shape[CHANNELS], *(axis.kernel for axis in axes), 1))
    share = Number("int8", (1 / math.prod(shape[1:]),) * shape[0])
    ones = Value.constant(np.ones(shape), share)
    return over_channels_last(*convolution_of(layer, source, ones, None, axes, shape[0]))


@imports("AveragePool", innermost=CHANNELS)
def average_pool(layer: Layer) -> Tensor:
    stated, axes = windows_of(layer, layer.moved(0))
    counts_padding = layer.option("count_include_pad", 0)
    (source,), number = layer.numbers(0)
    # A pool rounds to its input's steps, which must be no coarser than the output's.
    if not number.is_real and (source.number.scale > number.scale or len(axes) == 3):
        if axes == stated and (counts_padding or not any(a.before or a.after for a in axes)):
            return as_depthwise(layer, source, axes)
        source = layer.real(0)
    if counts_padding and any(axis.before or axis.after for axis in stated):
        order = with_last(source.rank, CHANNELS)
        image, margins = (
            source.arranged(order),
            ((0, 0), *((a.before, a.after) for a in stated), (0, 0)),
        )
        padded = layer.shop.add(Copy.padded(image.shape, margins, source.number.zero_point), image)
        source = source.like(padded, order)
        axes = [
            replace(a, before=0, after=a.after - b.after) for a, b in zip(axes, stated, strict=True)
        ]
    return pooled(Pool("average", Axis(), Axis()), source, axes)
