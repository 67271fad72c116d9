"""The operators that copy."""

import math

from ...errors import require
from ...ir import Margins, Number, Shape, Value, View
from ...numerics.fixed_point import quantised
from ...ops.moves import Copy
from .layer import Layer, axis_of, is_copyable
from .shapes import with_new_axis
from .table import imports


@imports("TRANSPOSE", takes_short_zero_points=True)
def transpose(layer: Layer) -> Value:
    source = layer.moved(0)
    order = [axis_of(axis, len(source.shape)) for axis in layer.integers(1)]
    return layer.add(Copy.gathering(View.dense(source.shape).transposed(order)), source)


@imports("TILE", takes_short_zero_points=True)
def tile(layer: Layer) -> Value:
    source = layer.moved(0)
    pairs = list(zip(layer.integers(1, len(source.shape)), source.shape, strict=True))
    require(all(copies > 0 for copies, _ in pairs), "it must make at least one copy")
    spaced = View.dense([n for _, size in pairs for n in (1, size)])
    repeated = spaced.broadcast([n for pair in pairs for n in pair])
    return layer.add(Copy.gathering(repeated, [copies * size for copies, size in pairs]), source)


@imports("STRIDED_SLICE", fields=6, takes_short_zero_points=True)
def strided_slice(layer: Layer) -> Value:
    require(
        not layer.options.get("Offset"), "ends that count from the beginnings are not supported"
    )
    source, begins = layer.moved(0), layer.integers(1)
    ends, strides = (layer.integers(n, len(begins)) for n in (2, 3))

    def has(mask: str, i: int) -> bool:
        return bool(layer.options.get(f"{mask}Mask", 0) >> i & 1)

    named = sum(not has("Ellipsis", i) and not has("NewAxis", i) for i in range(len(begins)))
    ellipses = sum(has("Ellipsis", i) for i in range(len(begins)))
    require(named <= len(source.shape) and ellipses <= 1, "its slices do not suit its input's axes")
    left, picked, shape = [range(size) for size in source.shape], [], []
    for i, (begin, end, stride) in enumerate(zip(begins, ends, strides, strict=True)):
        if has("Ellipsis", i):
            taken = [left.pop(0) for _ in range(len(source.shape) - named)]
        elif has("NewAxis", i):
            shape.append(1)
            continue
        elif has("ShrinkAxis", i):
            size, index = len(left.pop(0)), 0 if has("Begin", i) else begin
            require(-size <= index < size, "an index lies outside its input")
            picked.append(range(index % size, index % size + 1))
            continue
        else:
            require(stride != 0, "a stride is zero")
            taken = [
                left.pop(0)[
                    None if has("Begin", i) else begin : None if has("End", i) else end : stride
                ]
            ]
        picked += taken
        shape += map(len, taken)
    view = View.dense(source.shape).picked(picked + left)
    return layer.add(Copy.gathering(view, [*shape, *map(len, left)]), source)


@imports("SLICE", takes_short_zero_points=True)
def slice_(layer: Layer) -> Value:
    source = layer.moved(0)
    spans = zip(*(layer.integers(n, len(source.shape)) for n in (1, 2)), source.shape, strict=True)
    picked = [range(begin, size if count < 0 else begin + count) for begin, count, size in spans]
    is_inside = all(0 <= r.start <= r.stop <= n for r, n in zip(picked, source.shape, strict=True))
    require(is_inside, "its slice lies outside its input")
    return layer.add(Copy.gathering(View.dense(source.shape).picked(picked)), source)


def joined(layer: Layer, parts: list[Value]) -> Value:
    axis = axis_of(layer.options.get("Axis", 0), len(parts[0].shape))
    return layer.add(Copy.joining([part.shape for part in parts], axis), *parts)


@imports("CONCATENATION", fields=2, takes_short_zero_points=True)
def concatenation(layer: Layer) -> Value:
    require(not layer.options.get("FusedActivationFunction"), "a fused activation is not supported")
    filled = [i for i in range(len(layer.inputs)) if layer.unchecked(i).size > 0]
    return joined(layer, [layer.moved(i) for i in filled or [0]])


@imports("PACK", fields=2, takes_short_zero_points=True)
def pack(layer: Layer) -> Value:
    axis, count = layer.options.get("Axis", 0), len(layer.inputs)
    require(layer.options.get("ValuesCount", count) == count > 0, "it miscounts its inputs")
    return joined(layer, [with_new_axis(layer, layer.moved(i), axis) for i in range(count)])


def margins_of(layer: Layer, index: int, axes: int) -> Margins:
    amounts = layer.integers(index, 2 * axes)
    require(min(amounts, default=0) >= 0, "its padding is negative")
    return tuple(zip(amounts[::2], amounts[1::2], strict=True))


def pad_value(layer: Layer, number: Number) -> float:
    """As the output stores it."""
    if not layer.optional(2):
        return number.zero_point
    value = layer.constant(2)
    require(value.size == 1, "must hold one value", value.name)
    if is_copyable(value.number, number):
        return float(value.stored.item())
    real = value.reals.item()
    require(layer.number.is_real or not math.isnan(real), "its pad value is not a number")
    return float(real if number.is_real else quantised(real, layer.number))


@imports("PAD", "PADV2", takes_short_zero_points=True)
def pad(layer: Layer) -> Value:
    source = layer.moved(0)
    margins = margins_of(layer, 1, len(source.shape))
    return layer.add(Copy.padding(source.shape, margins, pad_value(layer, source.number)), source)


def blocks_and_margins(layer: Layer, source: Value) -> tuple[Shape, Margins]:
    blocks = tuple(layer.integers(1))
    suits = len(source.shape) == len(blocks) + 2 and min(blocks, default=0) > 0
    require(suits, "its blocks do not suit its input")
    return blocks, ((0, 0), *margins_of(layer, 2, len(blocks)), (0, 0))


@imports("SPACE_TO_BATCH_ND", takes_short_zero_points=True)
def space_to_batch(layer: Layer) -> Value:
    source = layer.moved(0)
    blocks, margins = blocks_and_margins(layer, source)
    padded = layer.add(Copy.padding(source.shape, margins, source.number.zero_point), source)
    divides = all(size % block == 0 for size, block in zip(padded.shape[1:], blocks, strict=False))
    require(divides, "its blocks do not suit its input")
    return layer.add(Copy.space_to_batch(padded.shape, blocks), padded)


@imports("BATCH_TO_SPACE_ND", takes_short_zero_points=True)
def batch_to_space(layer: Layer) -> Value:
    source = layer.moved(0)
    blocks, margins = blocks_and_margins(layer, source)
    require(source.shape[0] % math.prod(blocks) == 0, "its blocks do not suit its input")
    whole = layer.add(Copy.batch_to_space(source.shape, blocks), source)
    return layer.add(Copy.gathering(View.dense(whole.shape).inside(margins)), whole)
