"""Reshapes, which are free, and copies, which are padding, slices, transposes and joins."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, product
from typing import NamedTuple

import numpy as np

from .. import cpp
from ..errors import require
from ..ir import (
    Array,
    Builder,
    Margins,
    Node,
    Number,
    Operator,
    Reach,
    Shape,
    Site,
    Type,
    Value,
    View,
)
from ..ir.view import merged_loops
from .common import band_loop_table, by_rows, loop_table, rows_of, view_reach

MOST_PLANES = 7  # More are quicker in whole squares.


@dataclass(frozen=True)
class Reshape(Operator):
    """The same stored values, with another shape, scale or zero point."""

    output: Type

    def types(self, inputs: Sequence[Type]) -> list[Type]:
        (source,) = inputs
        require(source.size == self.output.size, "it changes the size")
        require(source.number.dtype == self.output.number.dtype, "it changes the type")
        return [self.output]

    def values(self, inputs: Sequence[Value]) -> list[Array]:
        return [inputs[0].stored.reshape(self.output.shape)]

    def cost(self, node: Node) -> int:
        return 0

    def calls(self, node: Node, site: Site) -> list[str]:
        return []

    def folds(self, inputs: Sequence[Type]) -> bool:
        return True

    def is_free(self) -> bool:
        return True


def reshaped(
    builder: Builder, value: Value, shape: Sequence[int] | None = None, number: Number | None = None
) -> Value:
    wanted = Type(number or value.number, value.shape if shape is None else tuple(shape))
    return value if wanted == value.type else builder.add(Reshape(wanted), value)


def gathered(builder: Builder, value: Value, view: View, shape: Shape | None = None) -> Value:
    """A view's elements in order, by a copy only if they need one."""
    if view.is_all_of(value.size):
        return reshaped(builder, value, view.shape if shape is None else shape)
    return builder.add(Copy.gathering(view, shape), value)


def transposed(builder: Builder, value: Value, order: Sequence[int]) -> Value:
    return gathered(builder, value, View.dense(value.shape).transposed(order))


def sliced(builder: Builder, value: Value, axis: int, positions: range) -> Value:
    picked = [positions if i == axis else range(size) for i, size in enumerate(value.shape)]
    return gathered(builder, value, View.dense(value.shape).picked(picked))


class Piece(NamedTuple):
    source: View
    target: View

    def call(self) -> tuple[str, str]:
        """Its function in operator/move.hpp, and its loops. The two that step by 1 go innermost."""
        loops = merged_loops(*self)
        read, written = (next((it for it in loops if it[side] == 1), None) for side in (1, 2))
        if not read or not written or read is written:
            return "move", loop_table(*self)
        outer = [loop for loop in loops if loop is not read and loop is not written]
        for pixels, planes, side in ((read, written, 2), (written, read, 1)):
            if pixels[side] == planes[0] <= MOST_PLANES and pixels[0] >= planes[0]:
                call = f"move_planes<{planes[0]}, {cpp.boolean(side == 2)}>"
                return call, cpp.braced([*outer, pixels, planes])
        return "move", cpp.braced([*outer, *sorted((read, written), key=loops.index)])

    def by_rows(self, row: int) -> tuple[int, "Piece"] | None:
        """Its top row in an output whose rows have that size, and itself with those rows first."""
        for has_rows in (True, False):
            source, target = (by_rows(view, has_rows) for view in self)
            top, offset = divmod(target.offset, row)
            if target.shape[0] == 1 or target.pitches[0] == row:
                if View(target.shape[1:], target.pitches[1:], offset).lies_within(row):
                    return top, Piece(source, replace(target, offset=offset))
        return None


@dataclass(frozen=True)
class Copy(Operator):
    """Copies a view of each input to a view of the output, which any `fill` has filled."""

    shape: Shape
    pieces: tuple[Piece, ...]
    fill: float | None = None  # As it is stored.

    @staticmethod
    def gathering(view: View, shape: Sequence[int] | None = None) -> "Copy":
        """A view's elements in order, in its own shape or another."""
        piece = Piece(view, View.dense(view.shape))
        return Copy(view.shape if shape is None else tuple(shape), (piece,))

    @staticmethod
    def padded(source: Shape, margins: Margins, fill: float) -> "Copy":
        shape = tuple(size + sum(pair) for size, pair in zip(source, margins, strict=True))
        return Copy(shape, (Piece(View.dense(source), View.dense(shape).inside(margins)),), fill)

    @staticmethod
    def joining(parts: Sequence[Shape], axis: int) -> "Copy":
        others = {(part[:axis], part[axis + 1 :], len(part)) for part in parts}
        require(len(others) == 1, "its inputs differ in shape")
        ends = [0, *accumulate(part[axis] for part in parts)]
        whole = View.dense([*parts[0][:axis], ends[-1], *parts[0][axis + 1 :]])
        pieces = (
            Piece(View.dense(part), View(part, whole.pitches, first * whole.pitches[axis]))
            for part, first in zip(parts, ends, strict=False)
        )
        return Copy(whole.shape, tuple(pieces))

    @staticmethod
    def space_to_batch(source: Shape, blocks: Shape) -> "Copy":
        """Each position within a block of the inner axes becomes an image of its own."""
        (batch, *sizes, channels), rank = source, len(blocks)
        coarse = [size // block for size, block in zip(sizes, blocks, strict=True)]
        split = [batch, *(n for pair in zip(coarse, blocks, strict=True) for n in pair), channels]
        order = [*range(2, 2 * rank + 1, 2), 0, *range(1, 2 * rank + 2, 2)]
        shape = batch * math.prod(blocks), *coarse, channels
        return Copy.gathering(View.dense(split).transposed(order), shape)

    @staticmethod
    def batch_to_space(source: Shape, blocks: Shape) -> "Copy":
        (images, *coarse, channels), rank = source, len(blocks)
        batch = images // math.prod(blocks)
        order = [rank, *(n for i in range(rank) for n in (rank + 1 + i, i)), 2 * rank + 1]
        shape = batch, *(size * block for size, block in zip(coarse, blocks, strict=True)), channels
        return Copy.gathering(
            View.dense([*blocks, batch, *coarse, channels]).transposed(order), shape
        )

    @staticmethod
    def mirrored(source: Shape, margins: Margins, repeats_edge: bool) -> "Copy":
        """It takes its input once for each piece."""
        shape = tuple(size + sum(pair) for size, pair in zip(source, margins, strict=True))
        gap, along = int(not repeats_edge), []
        for size, (before, after) in zip(source, margins, strict=True):
            require(max(before, after) + gap <= size, "its padding is too wide to be a reflection")
            end = before + size
            parts = (
                (range(before + gap - 1, gap - 1, -1), range(before)),
                (range(size), range(before, end)),
                (range(size - gap - 1, size - gap - 1 - after, -1), range(end, end + after)),
            )
            along.append([part for part in parts if part[0]])
        require(math.prod(map(len, along)) <= 3**5, "it pads more than five axes")
        whole, padded = View.dense(source), View.dense(shape)
        pieces = (
            Piece(whole.picked([part[0] for part in box]), padded.picked([part[1] for part in box]))
            for box in product(*along)
        )
        return Copy(shape, tuple(pieces))

    @property
    def gathered(self) -> View | None:
        """The view, if it is a `gathering`."""
        (source, target), *others = self.pieces
        return None if others or not target.is_all_of(math.prod(self.shape)) else source

    def types(self, inputs: Sequence[Type]) -> list[Type]:
        output = Type(inputs[0].number, self.shape)
        for given, (source, target) in zip(inputs, self.pieces, strict=True):
            require(given.number == output.number, "its inputs differ in type or scale")
            is_inside = source.lies_within(given.size) and target.lies_within(output.size)
            require(is_inside and source.shape == target.shape, "it copies from outside a tensor")
        copied = sum(piece.target.size for piece in self.pieces)
        require(self.fill is not None or copied == output.size, "it leaves a gap in its output")
        return [output]

    def values(self, inputs: Sequence[Value]) -> list[Array]:
        output = np.full(self.shape, self.fill or 0, inputs[0].dtype)
        for value, (source, target) in zip(inputs, self.pieces, strict=True):
            target.of(output)[...] = source.of(value.stored)
        return [output]

    def cost(self, node: Node) -> int:
        return node.output.size

    def calls(self, node: Node, site: Site) -> list[str]:
        output, calls = site.target(node.output), self.fills(node, site)
        for i, (value, piece) in enumerate(zip(node.inputs, self.pieces, strict=True)):
            (source, target), (call, loops) = piece, piece.call()
            axes = site.define("ops::move_axis[]", f"axes{i}", loops)
            ends = f"{site.source(value)}, {source.offset}, {output}, {target.offset}"
            calls.append(f"ops::{call}({ends}, {axes})")
        return calls

    def reaches(self, node: Node) -> list[Reach] | None:
        rows, pieces = rows_of(node.output), self.row_pieces(node)
        if len(pieces) < len(self.pieces):
            return None
        reaches = [view_reach(piece.source, rows, top) for top, piece in pieces]
        # Its rows are alike if each has every piece, or if the others pad a whole input.
        first = pieces[0][1].source
        is_padding = len(pieces) == 1 and first.is_all_of(node.input.size)
        if is_padding or all(piece.source.shape[0] == rows for _, piece in pieces):
            return reaches
        return [reach._replace(cadence=None) for reach in reaches]

    def band_calls(self, node: Node, site: Site) -> list[str]:
        calls = self.fills(node, site)
        for i, (top, (source, target)) in enumerate(self.row_pieces(node)):
            axes = site.define("ops::move_axis[]", f"axes{i}", band_loop_table(source, target))
            ends = f"{site.source(node.inputs[i])}, {source.offset}, {top}, {target.offset}"
            calls.append(f"ops::move(turn, {ends}, {axes})")
        return calls

    def on_band(self, node: Node, rows: int) -> "Copy":
        def band(view: View, offset: int) -> View:
            return View((rows, *view.shape[1:]), view.pitches, offset)

        pieces = []
        for _, (source, target) in self.row_pieces(node):
            lowest, _ = source.span()
            pieces.append(Piece(band(source, source.offset - lowest), band(target, target.offset)))
        row = node.output.size // rows_of(node.output)
        return replace(self, shape=(rows, row), pieces=tuple(pieces))

    def padding(self, node: Node) -> float | None:
        return self.fill

    def row_pieces(self, node: Node) -> list[tuple[int, Piece]]:
        """Those that have rows of the output as an axis, or lie in one."""
        row = node.output.size // rows_of(node.output)
        return [found for p in self.pieces if p.source.size > 0 and (found := p.by_rows(row))]

    def fills(self, node: Node, site: Site) -> list[str]:
        if self.fill is None:
            return []
        return [
            f"ops::fill({site.target(node.output)}, {cpp.literal(self.fill, node.output.dtype)})"
        ]

    def folds(self, inputs: Sequence[Type]) -> bool:
        return True
