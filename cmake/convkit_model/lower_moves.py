"""The operators that only reshape or copy. On constants, they fold away."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .arithmetic import stored_bounds
from .builder import Builder, phantom, whole
from .graph import MAX_ELEMENTS, Array, Tensor, require
from .steps import Move, View

Amounts = list[tuple[int, int]]


def reshape_to(b: Builder, view: View) -> None:
    source = b.operator.input(0)
    b.alias(source, b.output(view(phantom(source)).shape))


def reshape(b: Builder) -> None:
    op = b.operator
    given = op.optional(1)
    shape = (
        given.values if given and len(given.shape) == 1 else op.options.get("NewShapeAsNumpy", 0)
    )
    reshape_to(b, lambda a: a.reshape(op.outputs[0].shape if isinstance(shape, int) else shape))


def expand_dims(b: Builder) -> None:
    reshape_to(b, lambda a: np.expand_dims(a, b.operator.integers(1)[0]))


def squeeze(b: Builder) -> None:
    axes = b.operator.options.get("SqueezeDimsAsNumpy", 0)
    reshape_to(
        b, lambda a: np.squeeze(a, None if isinstance(axes, int) or not len(axes) else tuple(axes))
    )


def known(b: Builder, values: Array) -> None:
    """The result of arithmetic on shapes."""
    output = b.output(np.shape(values))
    output.data = np.array(values, output.dtype)


def gather(b: Builder) -> None:
    op = b.operator
    require(not op.options.get("BatchDims"), "batch axes are not supported")
    known(b, np.take(op.input(0).values, op.input(1).values, op.options.get("Axis", 0)))


def reduce_product(b: Builder) -> None:
    op = b.operator
    require(op.input(0).dtype in ("int32", "int64"), "it is supported only on shapes")
    known(
        b,
        np.prod(
            op.input(0).values, tuple(op.integers(1)), keepdims=bool(op.options.get("KeepDims"))
        ),
    )


def shape(b: Builder) -> None:
    known(b, np.array(b.operator.input(0).shape))


def copy_view(b: Builder, view: View, shape: list[int] | None = None) -> None:
    source = b.operator.input(0)
    b.move(b.rearrange(source, view, b.output(shape or view(phantom(source)).shape)))


def transpose(b: Builder) -> None:
    copy_view(b, lambda a: a.transpose(b.operator.integers(1)))


def tile(b: Builder) -> None:
    pairs = list(zip(b.operator.integers(1), b.operator.input(0).shape, strict=True))
    sizes = [copies * size for copies, size in pairs]
    require(math.prod(sizes) <= MAX_ELEMENTS, "its output has over 2^28 - 1 elements")
    spaced = [n for _, size in pairs for n in (1, size)]
    copy_view(
        b, lambda a: np.broadcast_to(a.reshape(spaced), [n for pair in pairs for n in pair]), sizes
    )


def strided_slice(b: Builder) -> None:
    op = b.operator
    require(not op.options.get("Offset"), "ends that count from the beginnings are not supported")
    index: list[Any] = []
    for i, (begin, end, step) in enumerate(zip(*(op.integers(n) for n in (1, 2, 3)), strict=True)):
        has = {
            mask: op.options.get(f"{mask}Mask", 0) >> i & 1
            for mask in ("Begin", "End", "Ellipsis", "NewAxis", "ShrinkAxis")
        }
        if has["Ellipsis"] or has["NewAxis"]:
            index.append(... if has["Ellipsis"] else None)
        elif has["ShrinkAxis"]:
            index.append(0 if has["Begin"] else begin)
        else:
            index.append(slice(None if has["Begin"] else begin, None if has["End"] else end, step))
    # An ellipsis keeps a single element a view.
    copy_view(b, lambda a: a[tuple(index if ... in index else [*index, ...])])


def slice_(b: Builder) -> None:
    spans = zip(b.operator.integers(1), b.operator.integers(2), strict=True)
    index = tuple(slice(begin, None if size < 0 else begin + size) for begin, size in spans)
    copy_view(b, lambda a: a[index])


def join(b: Builder, parts: list[Tensor], axis: int) -> None:
    shape = list(parts[0].shape)
    axis = range(len(shape))[axis]
    require(
        len({(p.shape[:axis], p.shape[axis + 1 :]) for p in parts}) == 1,
        "its inputs differ in shape",
    )
    ends = np.cumsum([0] + [part.shape[axis] for part in parts]).tolist()
    shape[axis] = ends[-1]
    output = b.output(shape)
    require(
        not b.operator.options.get("FusedActivationFunction"), "a fused activation is not supported"
    )

    def place(first: int, last: int) -> View:
        return lambda a: a[(slice(None),) * axis + (slice(first, last),)]

    filled = [i for i, part in enumerate(parts) if part.size > 0] or [0]
    views: list[tuple[View, View]] = [(whole, place(ends[i], ends[i + 1])) for i in filled]
    b.move(Move(b.operator.title, [parts[i] for i in filled], output, views))


def all_inputs(b: Builder) -> list[Tensor]:
    return [b.operator.input(i) for i in range(max(len(b.operator.inputs), 1))]


def concatenation(b: Builder) -> None:
    join(b, all_inputs(b), b.operator.options.get("Axis", 0))


def pack(b: Builder) -> None:
    axis, count = b.operator.options.get("Axis", 0), len(b.operator.inputs)
    require(b.operator.options.get("ValuesCount", count) == count, "it miscounts its inputs")
    join(b, [t.reshaped(np.expand_dims(phantom(t), axis).shape) for t in all_inputs(b)], axis)


def inside(amounts: Amounts) -> View:
    return lambda a: a[
        tuple(
            slice(before, size - after)
            for (before, after), size in zip(amounts, a.shape, strict=True)
        )
    ]


def pairs_of(values: Array) -> Amounts:
    require(values.size == 0 or values.min() >= 0, "its padding is negative")
    return [(before, after) for before, after in values.reshape(-1, 2).tolist()]


def grown(source: Tensor, amounts: Amounts, sign: int = 1) -> tuple[int, ...]:
    return tuple(size + sign * sum(pair) for size, pair in zip(source.shape, amounts, strict=True))


def padded(b: Builder, source: Tensor, amounts: Amounts, output: Tensor, value: float) -> Tensor:
    return b.move(
        Move(b.operator.title, [source], output, [(whole, inside(amounts))], value, "pad", amounts)
    )


def pad_value(value: Tensor | None, output: Tensor) -> float:
    """As the output stores it."""
    if value is None:
        return output.zero_point
    if value.can_be_copied_to(output):
        return float(value.values.item())
    real = value.reals.item()
    require(output.is_real or not math.isnan(real), "its pad value is not a number")
    return stored_bounds((real, real), output)[0]


def pad(b: Builder) -> None:
    source, amounts = b.operator.input(0), pairs_of(b.operator.input(1).values)
    output = b.output(grown(source, amounts))
    padded(b, source, amounts, output, pad_value(b.operator.optional(2), output))


def block_amounts(b: Builder) -> tuple[list[int], Amounts]:
    blocks = b.operator.integers(1)
    require(
        len(b.operator.input(0).shape) == len(blocks) + 2 and min(blocks) > 0,
        "its blocks do not suit its input",
    )
    return blocks, [(0, 0), *pairs_of(b.operator.input(2).values), (0, 0)]


def space_to_batch(b: Builder) -> None:
    source = b.operator.input(0)
    blocks, amounts = block_amounts(b)
    wide = padded(b, source, amounts, source.sibling(grown(source, amounts)), source.zero_point)
    batch, *sizes, channels = wide.shape
    rank = len(blocks)
    coarse = [size // block for size, block in zip(sizes, blocks, strict=True)]
    split = [batch, *(n for pair in zip(coarse, blocks, strict=True) for n in pair), channels]
    order = [*range(2, 2 * rank + 1, 2), 0, *range(1, 2 * rank + 2, 2)]
    output = b.output([batch * math.prod(blocks), *coarse, channels])
    step = b.rearrange(wide, lambda a: a.reshape(split).transpose(order), output, "to_batch")
    step.blocks = blocks
    b.move(step)


def batch_to_space(b: Builder) -> None:
    source = b.operator.input(0)
    blocks, amounts = block_amounts(b)
    phases, *coarse, channels = source.shape
    rank, batch = len(blocks), phases // math.prod(blocks)
    order = [rank, *(n for i in range(rank) for n in (rank + 1 + i, i)), 2 * rank + 1]
    wide = source.sibling(
        (batch, *(size * block for size, block in zip(coarse, blocks, strict=True)), channels)
    )
    step = b.rearrange(
        source,
        lambda a: a.reshape([*blocks, batch, *coarse, channels]).transpose(order),
        wide,
        "to_space",
    )
    step.blocks = blocks
    b.move(step)
    crop = b.rearrange(wide, inside(amounts), b.output(grown(wide, amounts, -1)), "crop")
    crop.amounts = amounts
    b.move(crop)


MOVES: dict[str, Callable[[Builder], None]] = {
    "BATCH_TO_SPACE_ND": batch_to_space,
    "CONCATENATION": concatenation,
    "EXPAND_DIMS": expand_dims,
    "GATHER": gather,
    "PACK": pack,
    "PAD": pad,
    "PADV2": pad,
    "REDUCE_PROD": reduce_product,
    "RESHAPE": reshape,
    "SHAPE": shape,
    "SLICE": slice_,
    "SPACE_TO_BATCH_ND": space_to_batch,
    "SQUEEZE": squeeze,
    "STRIDED_SLICE": strided_slice,
    "TILE": tile,
    "TRANSPOSE": transpose,
}
