"""Runs elementwise operators, reductions and joins in whatever order their inputs already have."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from ...ir import Operator, Shape, Value, View
from ...ops.chain import broadcast_shape
from ...ops.moves import Copy, Piece, reshaped
from ...ops.reduce import Reduction
from .tensor import Run, Tensor, in_memory_order, view_of, with_last


def is_whole(tensor: Tensor) -> bool:
    """Whether it has all of its value, in some order."""
    loops = sorted(zip(tensor.view.pitches, tensor.view.shape, strict=True), reverse=True)
    view = View(tuple(n for _, n in loops), tuple(p for p, _ in loops), tensor.view.offset)
    return view.is_all_of(tensor.value.size)


def from_memory_order(like: Tensor, value: Value, order: Sequence[int], shape: Shape) -> Tensor:
    """The value's last axes are the tensor's runs, in that order."""
    view = View.dense(value.shape[len(value.shape) - len(order) :])
    return Tensor(like.shop, value, view.transposed(np.argsort(order).tolist()), shape, value.dtype)


def combined(op: Operator, tensors: Sequence[Tensor], innermost: int | None = None) -> Tensor:
    """Elementwise. `innermost` chooses the order where no input has the output's size."""
    first, shape = tensors[0], broadcast_shape(*(tensor.shape for tensor in tensors))
    if len(tensors) == 1 and is_whole(first):
        return first.holding(first.shop.add(op, first.value))
    if math.prod(shape) == 1:
        return Tensor.of(first.shop, first.shop.add(op, *(t.arranged() for t in tensors))).reshaped(
            shape
        )
    full = [t for t in tensors if t.size == math.prod(shape) and not t.is_constant]
    if full:
        _, runs = max(full, key=is_whole).reshaped(shape).runs()
        order = in_memory_order(runs)
    else:
        runs, order = [Run(n, 0, i) for i, n in enumerate(shape)], with_last(len(shape), innermost)
    lengths = [run.length for run in runs]

    def operand(tensor: Tensor) -> Value:
        spread = tensor.broadcast(shape)
        if not spread.view.reshaped(lengths):
            spread = tensor.compact().broadcast(shape)
        view = spread.view.reshaped(lengths)
        assert view
        view = view.transposed(order)
        own = tuple(n if pitch else 1 for n, pitch in zip(view.shape, view.pitches, strict=True))
        return first.shop.gathered(spread.value, replace(view, shape=own), (1, *own))

    result = from_memory_order(first, first.shop.add(op, *map(operand, tensors)), order, shape)
    return replace(result, view=result.view.broadcast(lengths))


def reduced(op: Reduction, tensor: Tensor, axes: Sequence[int], in_steps: bool = True) -> Tensor:
    """It keeps the axes, with a size of 1. If they lie apart in memory, it takes a step for each
    group, or else copies them together."""
    tensor, runs = tensor.runs()
    order = in_memory_order(runs)
    if not in_steps:
        first = next((n for n, i in enumerate(order) if runs[i].axis in axes), 0)
        order[first:] = sorted(order[first:], key=lambda i: runs[i].axis not in axes)
    view = view_of([runs[i] for i in order], tensor.view.offset)
    value, before, after = tensor.shop.gathered(tensor.value, view, view.shape), 1, tensor.size
    groups = groupby((runs[i] for i in order), lambda run: run.axis in axes)
    steps = [(is_reduced, math.prod(run.length for run in group)) for is_reduced, group in groups]
    for is_reduced, length in steps if any(dict(steps)) else [(True, 1)]:
        after //= length
        if is_reduced:
            value = tensor.shop.add(op, reshaped(tensor.shop, value, (before, length, after)))
        else:
            before *= length
    kept = [i for i in order if runs[i].axis not in axes]
    value = reshaped(tensor.shop, value, [runs[i].length for i in kept])
    shape = tuple(1 if axis in axes else size for axis, size in enumerate(tensor.shape))
    return from_memory_order(tensor, value, kept, shape)


def assembled(parts: Sequence[tuple[Tensor, View]], shape: Shape, order: Sequence[int]) -> Tensor:
    """Copies each part to its place, which is a view of the result in that order."""
    first, values, pieces = parts[0][0], [], []
    for part, place in parts:
        source, runs = part.transposed(order).runs()
        target = place.reshaped([run.length for run in runs])
        assert target
        values.append(source.value)
        pieces.append(Piece(view_of(runs, source.view.offset), target))
    copy = Copy(tuple(shape[axis] for axis in order), tuple(map(with_all_axes, pieces, parts)))
    return first.like(first.shop.add(copy, *values), order)


def with_all_axes(piece: Piece, part: tuple[Tensor, View]) -> Piece:
    """In the shape of its place, if it can be, as passes and bands look for that."""
    source = piece.source.reshaped(part[1].shape)
    return Piece(source, part[1]) if source else piece


def joined(parts: Sequence[Tensor], axis: int, order: Sequence[int]) -> Tensor:
    """Their stored values mean the same."""
    if len(parts) == 1:
        return parts[0]
    shapes = [tuple(part.shape[i] for i in order) for part in parts]
    copy = Copy.joining(shapes, order.index(axis))
    shape = tuple(copy.shape[order.index(i)] for i in range(len(order)))
    return assembled(
        [*zip(parts, (piece.target for piece in copy.pieces), strict=True)], shape, order
    )
