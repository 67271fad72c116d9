"""Convolutions of 1 to 3 dimensions, plain and transposed."""

from dataclasses import replace

import numpy as np

from ...errors import require
from ...ir import Array
from ...ops.common import Axis
from .layer import Layer
from .table import imports
from .tensor import Tensor
from .weights import convolution_of, weights_of
from .windows import (
    CHANNELS,
    as_image,
    over_channels_last,
    per_axis,
    shared_out,
    sliding,
    stated_axes,
)


def spreading(layer: Layer, source: Tensor, kernel: tuple[int, ...]) -> list[Axis]:
    """The axes of a transposed layer."""
    axes, is_same = stated_axes(layer, source, kernel)
    extras, sizes = per_axis(layer, "output_padding", len(axes), 0), source.shape[2:]
    axes = [replace(axis, extra=extra) for axis, extra in zip(axes, extras, strict=True)]
    wanted = layer.option("output_shape", [])
    wanted = wanted[2:] if len(wanted) == source.rank else wanted
    if not wanted and not is_same:
        return axes
    require(len(wanted) in (0, len(axes)), "its output_shape does not suit its input's axes")

    def fitted(axis: Axis, size: int, output: int | None) -> Axis:
        whole = replace(axis, before=0, after=0).outputs(size, True)
        require(
            output is not None or whole >= size * axis.stride,
            "with auto_pad, its kernel must not be smaller than its stride",
        )
        spare = whole - (size * axis.stride if output is None else output)
        return shared_out(layer, replace(axis, extra=axis.extra + max(-spare, 0)), max(spare, 0))

    return [*map(fitted, axes, sizes, wanted or [None] * len(axes))]


@imports("Conv", "ConvTranspose", innermost=CHANNELS)
def convolution(layer: Layer) -> Tensor:
    source, shape, groups = layer.moved(0), layer.constant(1).shape, layer.option("group", 1)
    is_transposed, kernel = layer.kind == "ConvTranspose", shape[2:]
    axes = (spreading if is_transposed else sliding)(layer, source, kernel)
    stated = layer.option("kernel_shape", []) or kernel
    require((*stated,) == kernel, "its kernel_shape is not that of its weights")
    require(groups > 0 and shape[0] % groups == 0, "its weights do not suit its groups")

    def arrange(weights: Array) -> Array:
        if is_transposed:
            by_filter = weights.reshape(groups, -1, *shape[1:]).swapaxes(1, 2)
            weights = by_filter.reshape(groups * shape[1], -1, *kernel)
        moved = np.moveaxis(weights, CHANNELS, -1)
        return moved.reshape(as_image(moved.shape))

    bias = layer.constant(2) if layer.optional(2) else None
    weights = weights_of(layer, 1, arrange)
    conv, source = convolution_of(layer, source, weights, bias, axes, groups, is_transposed)
    return over_channels_last(conv, source)
