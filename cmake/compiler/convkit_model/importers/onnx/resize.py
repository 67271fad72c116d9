"""Nearest and linear resizing, along any axes."""

import math
from collections.abc import Callable

import numpy as np

from ...errors import require
from ...ir import Array
from ...ir.types import require_size
from ...numerics.fixed_point import single
from ...numerics.resize import Point
from ...ops.moves import reshaped
from ...ops.resize import Resize
from ..layers import axis_of
from .layer import Layer
from .table import imports
from .tensor import Tensor, with_last
from .windows import CHANNELS

PLACINGS = (
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
)
TIE = 1e-6  # ONNX Runtime takes a place that is so near to halfway as a tie.
ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda x: np.ceil(x - 0.5 - TIE),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5 + TIE),
    "floor": np.floor,
    "ceil": np.ceil,
}


def targets(layer: Layer, source: Tensor) -> dict[int, tuple[int, float]]:
    """Each axis that changes, with its new size and its scale."""
    axes = [axis_of(axis, source.rank) for axis in layer.option("axes", range(source.rank))]
    before = np.array([source.shape[axis] for axis in axes], single)
    policy = layer.choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller")
    given = [i for i in (2, 3) if (tensor := layer.optional(i)) and tensor.size]
    require(len(given) == 1, "it needs either scales or sizes")
    amounts = layer.constant(given[0])
    is_valid = amounts.shape == (len({*axes}),) == before.shape and (amounts > 0).all()
    require(is_valid, "its scales or sizes do not suit its input's axes")
    if given == [2]:
        scales = amounts.astype(single)
        sizes = np.floor(before * scales)
    else:
        scales, sizes = amounts.astype(single) / before, amounts
        if policy != "stretch":
            scales[:] = scales.min() if policy == "not_larger" else scales.max()
            sizes = np.floor(before * scales + 0.5)
    found = {
        axis: (size, float(scale))
        for axis, size, scale in zip(axes, sizes, scales, strict=True)
        if scale != 1
    }
    require(all(0 < n <= 2**16 for n, _ in found.values()), "it must give 1 to 65536 along an axis")
    if all(size == source.shape[axis] for axis, (size, _) in found.items()):
        return {}  # As in PyTorch and ONNX Runtime.
    return {axis: (int(size), scale) for axis, (size, scale) in found.items()}


def places(placing: str, before: int, after: int, scale: float) -> Array:
    """In float, as ONNX Runtime has them, since a tie decides which neighbour is nearest."""
    x, factor, half = np.arange(after, dtype=single), single(scale), single(0.5)
    if placing == "asymmetric":
        return np.asarray(x / factor)
    if after == 1 and placing in ("align_corners", "pytorch_half_pixel"):
        return x
    if placing == "align_corners":
        cause = (
            "with align_corners and a scale that gives no whole size, runtimes disagree: give sizes"
        )
        require(abs(before * scale - after) < 1e-5 * after, cause)
        return np.asarray(x * single(before - 1) / single(after - 1))
    shift = before / 2 * (1 - after / (scale * before)) if placing.endswith("symmetric") else 0
    return np.asarray(single(shift) + (x + half) / factor - half)


def between(place: float, is_real: bool) -> Point:
    place = place if is_real else round(place * 1024) / 1024
    return Point(math.floor(place), math.ceil(place), place % 1)


@imports("Resize", manner="move within axes")
def resize(layer: Layer) -> Tensor:
    source, is_linear = layer.moved(0), layer.choice("mode", "nearest", "linear") == "linear"
    placing = layer.choice("coordinate_transformation_mode", *PLACINGS)
    rounding = ROUNDINGS[layer.choice("nearest_mode", *ROUNDINGS)]
    # Only cubic weights and crops depend on these.
    layer.unread -= {1, "cubic_coeff_a", "exclude_outside", "extrapolation_value"}
    changes, is_smoothed = targets(layer, source), layer.option("antialias", 0)
    shrinks = any(scale < 1 for _, scale in changes.values())
    require(not (is_linear and is_smoothed and shrinks), "antialias is not supported")
    require_size([changes.get(axis, (size,))[0] for axis, size in enumerate(source.shape)])
    if is_linear and source.dtype == "float32":
        # Integers are rounded to the input's steps, once for each two axes.
        (source,), number = layer.numbers(0)
        if not number.is_real and (source.number.scale > number.scale or len(changes) > 2):
            source = layer.real(0)
    require(
        source.number.is_real or source.number.bytes < 4 and source.dtype != "bool",
        f"is {source.dtype}, which Resize does not take",
        layer.name_of(0),
    )

    def points(axis: int | None) -> tuple[Point, ...]:
        if axis is None:
            return (Point(0, 0, 0),)
        size = source.shape[axis]
        found = places(placing, size, *changes[axis]).astype(float)
        inside = np.clip(found if is_linear else rounding(found), 0, size - 1).tolist()
        return tuple(between(place, source.number.is_real) for place in inside)

    # The axes that change lie together, and any channels come after them.
    waiting, order = (
        sorted(changes),
        with_last(source.rank, None if CHANNELS in changes else CHANNELS),
    )
    if waiting:
        start = order.index(waiting[0])
        order[start:] = sorted(order[start:], key=lambda axis: axis not in changes)
    while waiting:
        y, x = (None, waiting.pop()) if len(waiting) == 1 else (waiting.pop(-2), waiting.pop())
        value, end = source.arranged(order), order.index(x) + 1
        first, shape = end - 1 - (y is not None), value.shape
        image = math.prod(shape[:first]), *(1, *shape[first:end])[-2:], math.prod(shape[end:])
        found = layer.shop.add(
            Resize(is_linear, points(y), points(x)), reshaped(layer.shop, value, image)
        )
        shape = *shape[:first], *found.shape[3 - (end - first) : 3], *shape[end:]
        source = source.like(reshaped(layer.shop, found, shape), order)
    return source
