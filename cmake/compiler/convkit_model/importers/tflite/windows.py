"""How windows slide, and the pools and resizes."""

from dataclasses import replace

from ...errors import require
from ...ir import Value
from ...numerics.resize import bilinear_points, nearest_points
from ...ops.common import Axis, nhwc
from ...ops.reduce import Pool
from ...ops.resize import Resize
from .layer import Layer
from .table import COMPUTED, moves

SAME, VALID = 0, 1


def sliding(layer: Layer, letter: str, size: int, kernel: int) -> Axis:
    """The axis that an operator's options describe."""
    stride, padding = layer.option(f"Stride{letter}"), layer.option("Padding")
    axis = Axis(kernel, stride, layer.options.get(f"Dilation{letter}Factor", 1))
    axis.require_valid()
    require(padding in (SAME, VALID), "its padding is neither SAME nor VALID")
    pads = max((size - 1) // stride * stride + axis.window - size, 0) if padding == SAME else 0
    return replace(axis, before=pads // 2, after=pads - pads // 2)


def windows_of(layer: Layer, image: Value, kernel: tuple[int, ...]) -> tuple[Axis, Axis]:
    _, height, width, _ = nhwc(image.type)
    return sliding(layer, "H", height, kernel[0]), sliding(layer, "W", width, kernel[1])


@moves("AVERAGE_POOL_2D", "MAX_POOL_2D", types=COMPUTED, options="Pool2DOptions", fields=6)
def pool(layer: Layer) -> Value:
    source = layer.moved(0)
    y, x = windows_of(layer, source, (layer.option("FilterHeight"), layer.option("FilterWidth")))
    source.type.require_runnable(source.name)
    return layer.add(
        Pool("max" if layer.kind == "MAX_POOL_2D" else "average", y, x, layer.fused_bounds), source
    )


@moves("RESIZE_BILINEAR", types=COMPUTED, fields=4)
@moves("RESIZE_NEAREST_NEIGHBOR", types=COMPUTED, fields=2)
def resize(layer: Layer) -> Value:
    source, sizes = layer.moved(0), layer.integers(1, 2)
    source.type.require_runnable(source.name)
    require(all(0 < size <= 2**16 for size in sizes), "it must give 1 to 65536 rows and columns")
    manner = bool(layer.options.get("AlignCorners")), bool(layer.options.get("HalfPixelCenters"))
    is_bilinear = layer.kind == "RESIZE_BILINEAR"
    require(not (is_bilinear and all(manner)), "it sets both align_corners and half_pixel_centers")
    ys, xs = (
        bilinear_points(before, after, *manner, source.dtype)
        if is_bilinear
        else nearest_points(before, after, *manner)
        for before, after in zip(nhwc(source.type)[1:3], sizes, strict=True)
    )
    return layer.add(Resize(is_bilinear, ys, xs), source)
