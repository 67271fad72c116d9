"""How windows slide, for convolutions and pools alike."""

from collections.abc import Sequence
from dataclasses import replace

from ...errors import require
from ...ir import Operator, Shape
from ...ops.common import Axis
from ...ops.moves import reshaped
from .layer import Layer
from .tensor import Tensor, with_last

CHANNELS = 1  # Their axis in the file.


def per_axis(layer: Layer, name: str, count: int, default: int) -> list[int]:
    found: list[int] = layer.option(name, []) or [default] * count
    require(len(found) == count, f"its {name} do not suit its input's axes")
    return found


def shared_out(layer: Layer, axis: Axis, padding: int) -> Axis:
    """Any odd one goes after for SAME_UPPER, and otherwise before."""
    is_upper = layer.option("auto_pad", "") == "SAME_UPPER"
    before = padding // 2 if is_upper else padding - padding // 2
    return replace(axis, before=before, after=padding - before)


def stated_axes(layer: Layer, source: Tensor, kernel: Sequence[int]) -> tuple[list[Axis], bool]:
    """With any explicit padding, and whether the padding is to keep the size instead."""
    count = len(kernel)
    require(source.rank == count + 2, "its kernel does not suit its input's axes")
    require(1 <= count <= 3, "it must have 1 to 3 spatial axes")
    strides, dilations = (per_axis(layer, name, count, 1) for name in ("strides", "dilations"))
    pads = per_axis(layer, "pads", 2 * count, 0)
    manner = layer.choice("auto_pad", "NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER")
    require(manner in ("NOTSET", "") or not any(pads), "it has both auto_pad and pads")
    axes = [*map(Axis, kernel, strides, dilations, pads[:count], pads[count:])]
    for axis in axes:
        axis.require_valid()
    return axes, manner.startswith("SAME")


def sliding(layer: Layer, source: Tensor, kernel: Sequence[int]) -> list[Axis]:
    axes, is_same = stated_axes(layer, source, kernel)
    if not is_same:
        return axes
    pairs = zip(axes, source.shape[2:], strict=True)
    paddings = [(size - 1) // a.stride * a.stride + a.window - size for a, size in pairs]
    cause = "with auto_pad and a stride so far above its kernel, runtimes disagree: give pads"
    require(min(paddings) >= (-2 if layer.kind == "Conv" else -1), cause)
    return [shared_out(layer, a, max(n, 0)) for a, n in zip(axes, paddings, strict=True)]


def as_image(shape: Shape) -> Shape:
    """A signal has one row."""
    return (shape[0], 1, *shape[1:]) if len(shape) == 3 else shape


def over_channels_last(op: Operator, source: Tensor) -> Tensor:
    order, shop = with_last(source.rank, CHANNELS), source.shop
    image = source.arranged(order)
    found = shop.add(op, reshaped(shop, image, as_image(image.shape)))
    return source.like(
        reshaped(shop, found, (found.shape[0], *found.shape[1 - source.rank :])), order
    )
