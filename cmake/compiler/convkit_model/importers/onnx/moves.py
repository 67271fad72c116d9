"""The operators that only move values. All but a join just change a tensor's view."""

import math
from itertools import accumulate, pairwise

from ...errors import require
from ...ops.chain import broadcast_shape
from ..layers import axis_of
from .compute import joined
from .conversions import requantised
from .layer import Layer
from .table import imports
from .tensor import Tensor
from .windows import CHANNELS


@imports("Transpose", manner="move")
def transpose(layer: Layer) -> Tensor:
    source = layer.moved(0)
    order = layer.option("perm", []) or range(source.rank)[::-1]
    return source.transposed([axis_of(axis, source.rank) for axis in order])


@imports("Expand", takes_constants=True)
def expand(layer: Layer) -> Tensor:
    source, wanted = layer.moved(0), tuple(layer.integers(1))
    require(min(wanted, default=0) >= 0 and len(wanted) <= 16, "its new shape is not valid")
    shape = broadcast_shape(source.shape, wanted)
    if 0 in shape:
        return source.seen(source.view, shape).sliced(shape.index(0), range(0))
    return source.broadcast(shape)


@imports("Tile", manner="move within axes")
def tile(layer: Layer) -> Tensor:
    source, copies = layer.moved(0), layer.integers(1)
    require(
        len(copies) == source.rank and min(copies, default=1) > 0,
        "it needs a count of copies for each axis",
    )
    pairs = [*zip(copies, source.shape, strict=True)]
    spaced = source.reshaped([n for size in source.shape for n in (1, size)])
    return spaced.broadcast([n for pair in pairs for n in pair]).reshaped([*map(math.prod, pairs)])


@imports("DepthToSpace", "SpaceToDepth", innermost=CHANNELS)
def depth_and_space(layer: Layer) -> Tensor:
    source, n = layer.moved(0), layer.option("blocksize")
    require(source.rank == 4 and n > 0, "its blocks do not suit its input")
    has_blocks_first = layer.choice("mode", "DCR", "CRD") == "DCR"
    batch, channels, height, width = source.shape
    if layer.kind == "DepthToSpace":
        depth = channels // n**2
        split = (batch, n, n, depth) if has_blocks_first else (batch, depth, n, n)
        order = (0, 3, 4, 1, 5, 2) if has_blocks_first else (0, 1, 4, 2, 5, 3)
        parts, shape = (*split, height, width), (batch, depth, height * n, width * n)
    else:
        order = (0, 3, 5, 1, 2, 4) if has_blocks_first else (0, 1, 3, 5, 2, 4)
        parts = batch, channels, height // n, n, width // n, n
        shape = batch, channels * n**2, height // n, width // n
    require(math.prod(parts) == source.size, "its blocks do not suit its input")
    return source.reshaped(parts).transposed(order).reshaped(shape)


@imports("Slice", manner="move within axes", takes_constants=True)
def slice_(layer: Layer) -> Tensor:
    source, starts, ends = layer.moved(0), layer.integers(1), layer.integers(2)
    axes, steps = (
        layer.axes(3, source.rank, range(len(starts))),
        layer.integers(4, [1] * len(starts)),
    )
    require(len(starts) == len(ends) == len(axes) == len(steps), "its lists differ in length")
    require(all(steps), "a step is zero")
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        size = source.shape[axis]
        # Unlike Python's, a backward slice that starts before the first element has that one.
        source = source.sliced(axis, range(size)[max(start, -size) : end : step])
    return source


@imports("Split", manner="move within axes")
def split(layer: Layer) -> list[Tensor]:
    source, count = layer.moved(0), len(layer.node.output)
    axis = layer.axis(source.rank, 0)
    size, share = source.shape[axis], -(-source.shape[axis] // count)
    require(layer.option("num_outputs", count) == count, "it miscounts its outputs")
    sizes = layer.integers(1, [min(share, max(size - i * share, 0)) for i in range(count)])
    suits = len(sizes) == count and min(sizes) >= 0 and sum(sizes) == size
    require(suits, "its parts do not add up to its input")
    return [source.sliced(axis, range(*ends)) for ends in pairwise([0, *accumulate(sizes)])]


def alike(layer: Layer, indices: list[int]) -> list[Tensor]:
    """Those inputs, held so that their stored values mean the same."""
    given = [*map(layer.moved, indices)]
    require(len({tensor.dtype for tensor in given}) == 1, "its tensors differ in type")
    if len({tensor.number for tensor in given}) == 1:
        return given
    are_bytes = all(t.is_constant or (t.is_dequantised and t.number.is_byte) for t in given)
    if are_bytes and (number := layer.quantised_to):
        return [requantised(tensor, number) for tensor in given]
    return [*map(layer.input, indices)]


@imports("Concat", manner="move within axes")
def concatenation(layer: Layer) -> Tensor:
    parts = alike(layer, [i for i in range(len(layer.inputs)) if layer.moved(i).size > 0])
    require(len({part.rank for part in parts}) == 1, "its inputs differ in shape")
    largest = max(parts, key=lambda part: (not part.is_constant, part.size))
    return joined(parts, layer.axis(largest.rank), layer.order(largest))
