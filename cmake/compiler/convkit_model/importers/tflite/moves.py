"""The operators that copy."""

import math
from itertools import accumulate, pairwise

import numpy as np

from ...errors import require
from ...ir import Margins, Number, Shape, Value, View
from ...numerics.fixed_point import nearest, quantised, single
from ...ops.chain import broadcast_shape
from ...ops.common import nhwc
from ...ops.moves import Copy, gathered, sliced, transposed
from ...ops.unary import Table, every_byte
from ..layers import axis_of
from .layer import Layer, is_copyable
from .shapes import with_new_axis
from .table import moves


@moves("TRANSPOSE")
def transpose(layer: Layer) -> Value:
    source = layer.moved(0)
    order = [axis_of(axis, len(source.shape)) for axis in layer.integers(1)]
    return transposed(layer.builder, source, order)


@moves("REVERSE_V2")
def reverse(layer: Layer) -> Value:
    source = layer.moved(0)
    axes = {axis_of(axis, len(source.shape)) for axis in layer.integers(1)}
    picked = [range(size)[:: -1 if i in axes else 1] for i, size in enumerate(source.shape)]
    return gathered(layer.builder, source, View.dense(source.shape).picked(picked))


@moves("BROADCAST_TO")
def broadcast_to(layer: Layer) -> Value:
    source, shape = layer.moved(0), tuple(layer.integers(1))
    suits = min(shape, default=1) > 0 and broadcast_shape(source.shape, shape) == shape
    require(suits and len(shape) <= 16, "its new shape does not suit its input")
    return gathered(layer.builder, source, View.dense(source.shape).broadcast(shape))


@moves("DEPTH_TO_SPACE", "SPACE_TO_DEPTH", fields=1)
def depth_and_space(layer: Layer) -> Value:
    source, n = layer.moved(0), layer.option("BlockSize")
    batch, height, width, channels = nhwc(source.type)
    require(n > 0, "its blocks do not suit its input")
    if layer.kind == "DEPTH_TO_SPACE":
        split = batch, height, width, n, n, channels // n**2
        shape = batch, height * n, width * n, channels // n**2
    else:
        split = batch, height // n, n, width // n, n, channels
        shape = batch, height // n, width // n, channels * n**2
    require(math.prod(split) == source.size, "its blocks do not suit its input")
    return gathered(layer.builder, source, View.dense(split).transposed((0, 1, 3, 2, 4, 5)), shape)


def parts_of(layer: Layer, source: Value, axis: int, sizes: list[int]) -> list[Value]:
    suits = min(sizes) >= 0 and sum(sizes) == source.shape[axis]
    require(suits and len(sizes) == len(layer.outputs), "its parts do not add up to its input")
    ends = pairwise([0, *accumulate(sizes)])
    return [
        sliced(layer.builder, source, axis, range(first, last))
        if first < last
        else Value.constant(
            np.empty([*source.shape[:axis], 0, *source.shape[axis + 1 :]]), source.number
        )
        for first, last in ends
    ]


@moves("SPLIT", subject=1, fields=1)
def split(layer: Layer) -> list[Value]:
    source, count = layer.moved(1), len(layer.outputs)
    require(layer.option("NumSplits") == count, "it miscounts its outputs")
    axis = axis_of(layer.integers(0, 1)[0], len(source.shape))
    return parts_of(layer, source, axis, [source.shape[axis] // count] * count)


@moves("SPLIT_V", fields=1)
def split_unevenly(layer: Layer) -> list[Value]:
    source, sizes = layer.moved(0), layer.integers(1, len(layer.outputs))
    require(layer.option("NumSplits") == len(sizes), "it miscounts its outputs")
    axis = axis_of(layer.integers(2, 1)[0], len(source.shape))
    if -1 in sizes:
        sizes[sizes.index(-1)] = source.shape[axis] - sum(sizes) - 1
    return parts_of(layer, source, axis, sizes)


@moves("UNPACK", fields=2)
def unpack(layer: Layer) -> list[Value]:
    source, count = layer.moved(0), len(layer.outputs)
    require(layer.option("Num") == count, "it miscounts its outputs")
    axis = axis_of(layer.option("Axis"), len(source.shape))
    shape = *source.shape[:axis], *source.shape[axis + 1 :]
    return [layer.reshaped(part, shape) for part in parts_of(layer, source, axis, [1] * count)]


@moves("TILE")
def tile(layer: Layer) -> Value:
    source = layer.moved(0)
    pairs = list(zip(layer.integers(1, len(source.shape)), source.shape, strict=True))
    require(all(copies > 0 for copies, _ in pairs), "it must make at least one copy")
    spaced = View.dense([n for _, size in pairs for n in (1, size)])
    repeated = spaced.broadcast([n for pair in pairs for n in pair])
    return layer.add(Copy.gathering(repeated, [copies * size for copies, size in pairs]), source)


@moves("STRIDED_SLICE", fields=6)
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


@moves("SLICE")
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


def at_joined_scale(layer: Layer, index: int) -> Value:
    """The interpreter rescales the bytes that it joins in float."""
    given, wanted = layer.unchecked(index).number, layer.outputs[0].type.number
    are_bytes = given.is_byte and given.dtype == wanted.dtype and wanted.is_quantised
    if not are_bytes or not given.is_quantised or is_copyable(given, wanted):
        return layer.converted(index)
    source, number = layer.input(index), layer.number
    with np.errstate(all="ignore"):
        ratio = single(given.scale) * (single(1) / single(number.scale))
        levels = every_byte(given).stored.astype(single) * ratio + single(-given.zero_point) * ratio
    entries = np.clip(nearest(np.nan_to_num(levels)) + number.zero_point, *number.limits)
    return layer.add(Table(number, tuple(entries.tolist())), source)


@moves("CONCATENATION", fields=2)
def concatenation(layer: Layer) -> Value:
    require(not layer.options.get("FusedActivationFunction"), "a fused activation is not supported")
    filled = [i for i in range(len(layer.inputs)) if layer.unchecked(i).size > 0]
    return joined(layer, [at_joined_scale(layer, i) for i in filled or [0]])


@moves("PACK", fields=2)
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
        stored: float = value.stored.item()
        return stored
    real = value.reals.item()
    require(layer.number.is_real or not math.isnan(real), "its pad value is not a number")
    return float(real if number.is_real else quantised(real, layer.number))


@moves("PAD", "PADV2")
def pad(layer: Layer) -> Value:
    source = layer.moved(0)
    margins = margins_of(layer, 1, len(source.shape))
    return layer.add(Copy.padded(source.shape, margins, pad_value(layer, source.number)), source)


@moves("MIRROR_PAD", fields=1)
def mirror_pad(layer: Layer) -> Value:
    source, mode = layer.moved(0), layer.option("Mode")
    require(mode in (0, 1) and source.size > 0, "its mode is neither REFLECT nor SYMMETRIC")
    copy = Copy.mirrored(source.shape, margins_of(layer, 1, len(source.shape)), mode == 1)
    return layer.add(copy, *[source] * len(copy.pieces))


def blocks_and_margins(layer: Layer, source: Value) -> tuple[Shape, Margins]:
    blocks = tuple(layer.integers(1))
    suits = len(source.shape) == len(blocks) + 2 and min(blocks, default=0) > 0
    require(suits, "its blocks do not suit its input")
    return blocks, ((0, 0), *margins_of(layer, 2, len(blocks)), (0, 0))


@moves("SPACE_TO_BATCH_ND")
def space_to_batch(layer: Layer) -> Value:
    source = layer.moved(0)
    blocks, margins = blocks_and_margins(layer, source)
    padded = layer.add(Copy.padded(source.shape, margins, source.number.zero_point), source)
    divides = all(size % block == 0 for size, block in zip(padded.shape[1:], blocks, strict=False))
    require(divides, "its blocks do not suit its input")
    return layer.add(Copy.space_to_batch(padded.shape, blocks), padded)


@moves("BATCH_TO_SPACE_ND")
def batch_to_space(layer: Layer) -> Value:
    source = layer.moved(0)
    blocks, margins = blocks_and_margins(layer, source)
    require(source.shape[0] % math.prod(blocks) == 0, "its blocks do not suit its input")
    whole = layer.add(Copy.batch_to_space(source.shape, blocks), source)
    return layer.add(Copy.gathering(View.dense(whole.shape).inside(margins)), whole)
