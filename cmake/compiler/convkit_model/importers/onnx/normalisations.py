"""The normalisations, spelled in the operators that passes then fuse or fold."""

from collections.abc import Sequence

import numpy as np

from ...errors import require
from ...ir import Array, Number, Value
from ...ops.common import Axis
from ...ops.functions import Function
from ...ops.moves import Copy, reshaped
from ...ops.plain import Plain, Select
from ...ops.reduce import Mean, Pool
from ..layers import axis_of
from .compute import reduced
from .conversions import REAL
from .layer import Layer
from .reductions import norm
from .table import imports
from .tensor import Tensor, with_last
from .weights import convolution_of
from .windows import CHANNELS, over_channels_last


def per_channel(source: Tensor, given: Tensor) -> Tensor:
    require(
        source.rank > 1 and given.shape == source.shape[1:2], "it needs a value for each channel"
    )
    return given.reshaped([given.size, *[1] * (source.rank - 2)])


def centred(layer: Layer, source: Tensor, axes: Sequence[int]) -> tuple[Tensor, Tensor]:
    """And its mean."""
    mean = reduced(Mean(REAL), source, axes)
    return layer.binary("subtract", source, mean), mean


def mean_square(layer: Layer, source: Tensor, axes: Sequence[int]) -> Tensor:
    return reduced(Mean(REAL), layer.map(Function(REAL, "square"), source), axes)


def inverse_deviation(layer: Layer, source: Tensor, axes: Sequence[int]) -> Tensor:
    total = layer.binary("add", mean_square(layer, source, axes), layer.option("epsilon", 1e-5))
    return layer.map(Function(REAL, "inverse_root"), total)


def standardised(layer: Layer, source: Tensor, axes: Sequence[int]) -> Tensor:
    source, _ = centred(layer, source, axes)
    return layer.binary("multiply", source, inverse_deviation(layer, source, axes))


def scaled_channels(layer: Layer, source: Tensor, gains: Tensor, offsets: Tensor) -> Tensor:
    scaled = layer.binary("multiply", source, per_channel(source, gains))
    return layer.binary("add", scaled, per_channel(source, offsets))


def as_depthwise(layer: Layer, source: Tensor, gains: Array, offsets: Array) -> Tensor:
    """Each weight is 1 or -1 at a scale of its own, so it is exact on the integer kernels."""
    signs = np.where(gains < 0, -1, 1).reshape(-1, 1, 1, 1)
    weights = Value.constant(
        signs * 127, Number("int8", tuple((np.abs(gains) / 127).astype("float32").tolist()))
    )
    image = source.reshaped([*source.shape[:2], source.size // source.shape[0] // len(gains)])
    conv, image = convolution_of(
        layer, image, weights, offsets.astype("float32"), groups=len(gains)
    )
    return over_channels_last(conv, image).reshaped(source.shape)


@imports("BatchNormalization", manner="move within axes")
def batch_normalisation(layer: Layer) -> Tensor:
    require(
        not layer.option("training_mode", 0),
        "it is set for training: export the model for inference",
    )
    layer.option("momentum", 0)  # It is for training.
    scales, offsets, means, variances = (layer.constant(i).astype(float) for i in range(1, 5))
    (source,), number = layer.numbers(0)
    shapes = {part.shape for part in (scales, offsets, means, variances)}
    require(shapes == {source.shape[1:2]} != {()}, "it needs a value for each channel")
    with np.errstate(all="ignore"):
        gains = scales / np.sqrt(variances + layer.option("epsilon", 1e-5))
        offsets = offsets - means * gains
    if not number.is_real and np.isfinite(gains).all():
        return as_depthwise(layer, source, gains, offsets)
    return scaled_channels(layer, layer.real(0), layer.tensor(gains), layer.tensor(offsets))


@imports("InstanceNormalization", manner="move within axes")
def instance_normalisation(layer: Layer) -> Tensor:
    source = layer.real(0)
    found = standardised(layer, source, range(2, source.rank))
    return scaled_channels(layer, found, layer.real(1), layer.real(2))


@imports("GroupNormalization", manner="move within axes")
def group_normalisation(layer: Layer) -> Tensor:
    source, count = layer.real(0), layer.option("num_groups")
    layer.choice("stash_type", 1)
    require(
        source.rank > 1 and count > 0 and source.shape[1] % count == 0,
        "its groups do not suit its input",
    )
    batch, channels, *rest = source.shape
    groups = source.reshaped([batch, count, channels // count, *rest])
    found = standardised(layer, groups, range(2, groups.rank)).reshaped(source.shape)
    return scaled_channels(layer, found, layer.real(1), layer.real(2))


@imports("LayerNormalization", "RMSNormalization")
def layer_normalisation(layer: Layer) -> list[Tensor]:
    source = layer.real(0)
    axes, means = range(layer.axis(source.rank, -1), source.rank), list[Tensor]()
    layer.choice("stash_type", 1)
    # The pass that makes it one operator looks for whole lines.
    order = [*(axis for axis in source.order() if axis not in axes), *axes]
    source = source.like(source.arranged(order), order)
    if layer.kind == "LayerNormalization":
        source, *means = centred(layer, source, axes)
    factor = inverse_deviation(layer, source, axes)
    found = layer.binary("multiply", source, factor)
    found = layer.binary("multiply", found, layer.real(1).broadcast(source.shape))
    if layer.optional(2):
        found = layer.binary("add", found, layer.real(2).broadcast(source.shape))
    return [found, *means, factor]


@imports("MeanVarianceNormalization", manner="move within axes")
def mean_variance_normalisation(layer: Layer) -> Tensor:
    source = layer.real(0)
    axes = [axis_of(axis, source.rank) for axis in layer.option("axes", [0, 2, 3])]
    source, _ = centred(layer, source, axes)
    deviation = layer.map(Function(REAL, "sqrt"), mean_square(layer, source, axes))
    return layer.map(
        Plain("divide"), source, layer.binary("add", deviation, layer.option("epsilon", 1e-9))
    )


@imports("LpNormalization", manner="move within axes")
def unit_length(layer: Layer) -> Tensor:
    source = layer.real(0)
    length = norm(layer, source, [layer.axis(source.rank, -1)], f"L{layer.choice('p', 2, 1)}")
    divisor = layer.map(Select(), layer.map(Plain("equal"), length, 0), np.inf, length)
    return layer.map(Plain("divide"), source, divisor)


@imports("LRN", innermost=CHANNELS)
def local_response(layer: Layer) -> Tensor:
    source, size, shop = layer.real(0), layer.option("size"), layer.shop
    require(source.rank > 1 and 0 < size <= 2**16, "its size does not suit its input")
    order = with_last(source.rank, CHANNELS)
    squares = layer.map(Function(REAL, "square"), source).arranged(order)
    lines = reshaped(shop, squares, (1, squares.size // squares.shape[-1], squares.shape[-1], 1))
    margins = (0, 0), (0, 0), ((size - 1) // 2, size // 2), (0, 0)
    means = shop.add(
        Pool("average", Axis(), Axis(size)), shop.add(Copy.padded(lines.shape, margins, 0), lines)
    )
    near = source.like(reshaped(shop, means, squares.shape), order)
    near = layer.binary("multiply", near, layer.option("alpha", 1e-4))
    near = layer.binary("add", near, layer.option("bias", 1.0))
    return layer.binary(
        "multiply", source, layer.map(Plain("power"), near, -layer.option("beta", 0.75))
    )
