"""Folds steps into their neighbours, wherever the result stays the same."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from .arithmetic import stored_bounds
from .graph import Shape, Tensor
from .lower import Program
from .steps import UNBOUNDED, Binary, Convolution, Move, RealFunction, Step, Unary

Kind = TypeVar("Kind", bound=Step)
Value = TypeVar("Value")


def on_image(
    shape: Shape, values: Sequence[Value], neutral: Value, nhwc: Shape
) -> tuple[Value, Value] | None:
    """Moves one value for each axis of a shape to the height and width of the same tensor as an image."""
    mine = [i for i, size in enumerate(shape) if size != 1]
    theirs = [i for i, size in enumerate(nhwc) if size != 1]
    if len(shape) == 4 and shape == nhwc:
        mine = theirs = [0, 1, 2, 3]
    if [shape[i] for i in mine] != [nhwc[i] for i in theirs]:
        return None
    placed = dict(zip(mine, theirs, strict=True))
    if any(value != neutral and placed.get(i) not in (1, 2) for i, value in enumerate(values)):
        return None
    found = {placed[i]: values[i] for i in mine}
    return found.get(1, neutral), found.get(2, neutral)


def is_plain(conv: Convolution) -> bool:
    """Whether nothing follows its sums."""
    return (
        is_clamped(conv)
        and conv.bounds == stored_bounds(UNBOUNDED, conv.output)
        and len(conv.inputs) == 1
        and conv.output.means_the_same_as(conv.result)
    )


def is_clamped(conv: Convolution) -> bool:
    return conv.function is None and conv.table is None


class Fuser:
    """Each rule tries to fold one step, or its neighbour, away."""

    def __init__(self, program: Program) -> None:
        self.steps = program.steps
        self.kept = {tensor.storage for tensor in program.outputs}

    def maker(self, tensor: Tensor, kind: type[Kind]) -> Kind | None:
        found = next((s for s in self.steps if s.output.storage is tensor.storage), None)
        return found if isinstance(found, kind) else None

    def uses(self, tensor: Tensor) -> list[Step]:
        return [s for s in self.steps for t in s.inputs if t.storage is tensor.storage]

    def private_maker(self, tensor: Tensor, kind: type[Kind]) -> Kind | None:
        """The step that makes a tensor which is read once, and with the scale that it was made with."""
        step = self.maker(tensor, kind)
        is_private = tensor.storage not in self.kept and len(self.uses(tensor)) == 1
        return step if step and is_private and step.output.means_the_same_as(tensor) else None

    def absorb(self, first: Step, second: Step) -> bool:
        """The first step now gives the second's output, in its turn."""
        first.output = second.output
        first.title += f" + {second.title.partition('(')[2].partition(',')[0]}"
        self.steps.remove(first)
        self.steps[self.steps.index(second)] = first
        return True

    def dilation(self, to_space: Step) -> bool:
        if not isinstance(to_space, Move) or to_space.kind != "to_space":
            return False
        conv = self.private_maker(to_space.inputs[0], Convolution)
        to_batch = self.maker(conv.inputs[0], Move) if conv else None
        if (
            not conv
            or not to_batch
            or (to_batch.kind, to_batch.blocks) != ("to_batch", to_space.blocks)
        ):
            return False
        source, per_axis = conv.inputs[0], [1, *to_batch.blocks, 1]
        # The batch holds the blocks on both sides, so only the other axes need to be matched.
        blocks = on_image((1, *to_batch.output.shape[1:]), per_axis, 1, (1, *source.shape[1:]))
        again = on_image(
            (1, *to_space.inputs[0].shape[1:]), per_axis, 1, (1, *conv.result.shape[1:])
        )
        if not blocks or blocks != again or source.shape[0] != to_batch.output.shape[0]:
            return False
        if conv.is_transposed or conv.y.stride * conv.x.stride > 1 or len(conv.inputs) > 1:
            return False

        def spread(tensor: Tensor) -> Shape:
            batch, height, width, channels = tensor.shape
            return batch // (blocks[0] * blocks[1]), height * blocks[0], width * blocks[1], channels

        conv.y, conv.x = (
            replace(a, dilation=a.dilation * n, before=a.before * n, after=a.after * n)
            for a, n in zip((conv.y, conv.x), blocks, strict=True)
        )
        conv.inputs = [replace(source, shape=spread(source), storage=to_batch.inputs[0].storage)]
        conv.result = conv.result.reshaped(spread(conv.result))
        return self.absorb(conv, to_space)

    def padding(self, conv: Step) -> bool:
        if not isinstance(conv, Convolution) or conv.is_transposed:
            return False
        source = conv.inputs[0]
        pad = self.maker(source, Move)
        if not pad or pad.kind != "pad" or pad.fill != source.zero_point:
            return False
        amounts = on_image(pad.output.shape, pad.amounts, (0, 0), source.shape)
        if not amounts or pad.inputs[0].data is not None:
            return False
        conv.y, conv.x = (
            replace(a, before=a.before + before, after=a.after + after)
            for a, (before, after) in zip((conv.y, conv.x), amounts, strict=True)
        )
        conv.inputs[0] = replace(
            source, shape=shrunk(source.shape, amounts), storage=pad.inputs[0].storage
        )
        return True

    def cropping(self, crop: Step) -> bool:
        if not isinstance(crop, Move) or crop.kind != "crop":
            return False
        conv = self.private_maker(crop.inputs[0], Convolution)
        amounts = (
            on_image(crop.inputs[0].shape, crop.amounts, (0, 0), conv.result.shape)
            if conv
            else None
        )
        if not conv or not amounts or conv.is_transposed or len(conv.inputs) > 1:
            return False
        y, x = (
            replace(a, before=a.before - before * a.stride, after=a.after - after * a.stride)
            for a, (before, after) in zip((conv.y, conv.x), amounts, strict=True)
        )
        if min(y.before, y.after, x.before, x.after) < 0:
            return False
        conv.y, conv.x, conv.result = y, x, conv.result.reshaped(shrunk(conv.result.shape, amounts))
        return self.absorb(conv, crop)

    def addition(self, add: Step) -> bool:
        if not isinstance(add, Binary) or add.kind != "add":
            return False
        sides = [(self.private_maker(a, Convolution), b) for a, b in (add.inputs, add.inputs[::-1])]
        takers = [
            (conv, other)
            for conv, other in sides
            if conv and is_plain(conv) and conv.output.size == add.output.size
        ]
        # The later layer, so that the other's input need not wait.
        for conv, other in sorted(takers, key=lambda side: -self.steps.index(side[0])):
            filters = conv.result.shape[3]
            if other.data is None and other.size == add.output.size:
                conv.inputs.append(other)
            elif (
                other.is_real
                and other.data is not None
                and (other.size == 1 or other.shape[-1] == other.size == filters)
            ):
                conv.bias = (
                    np.zeros(filters, np.float32) if conv.bias is None else conv.bias
                ) + other.values.ravel()
            else:
                continue
            conv.bounds = add.bounds
            return self.absorb(conv, add)
        return False

    def activation(self, unary: Step) -> bool:
        if not isinstance(unary, Unary) or not (
            conv := self.private_maker(unary.inputs[0], Convolution)
        ):
            return False
        function = unary.function
        if isinstance(function, RealFunction) and is_clamped(conv) and conv.bounds == UNBOUNDED:
            if function.kind == "clamp":
                conv.bounds = function.a, function.b
            else:
                conv.function = function
        elif (
            isinstance(function, np.ndarray)
            and unary.output.dtype == conv.output.dtype
            and len(conv.inputs) == 1
        ):
            low, high = conv.output.limits
            every = np.arange(low, high + 1)
            table = function[
                (np.clip(every, *conv.bounds) if conv.table is None else conv.table) - low
            ]
            bounds = int(table[0]), int(table[-1])
            is_clamp = np.array_equal(table, np.clip(every, *bounds))
            conv.table, conv.bounds = (None, bounds) if is_clamp else (table, (low, high))
        else:
            return False
        return self.absorb(conv, unary)

    def tables(self, second: Step) -> bool:
        if not isinstance(second, Unary) or not (
            first := self.private_maker(second.inputs[0], Unary)
        ):
            return False
        if not isinstance(first.function, np.ndarray) or not isinstance(
            second.function, np.ndarray
        ):
            return False
        first.function = second.function[first.function - first.output.limits[0]]
        return self.absorb(first, second)

    def unused(self, step: Step) -> bool:
        if step.output.storage in self.kept or self.uses(step.output):
            return False
        self.steps.remove(step)
        return True


def shrunk(nhwc: Shape, amounts: Sequence[tuple[int, int]]) -> Shape:
    return nhwc[0], nhwc[1] - sum(amounts[0]), nhwc[2] - sum(amounts[1]), nhwc[3]


def fuse(program: Program) -> None:
    fuser = Fuser(program)
    rules = (
        fuser.unused,
        fuser.dilation,
        fuser.padding,
        fuser.cropping,
        fuser.addition,
        fuser.activation,
        fuser.tables,
    )
    while [step for step in list(program.steps) if any(rule(step) for rule in rules)]:
        pass
