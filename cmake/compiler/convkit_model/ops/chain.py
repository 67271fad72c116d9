"""Operators that work element by element, and chains of them that are one pass over memory."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

from .. import cpp
from ..errors import require
from ..ir import Array, Node, Number, Operator, Reach, Shape, Site, Type, Value, View
from ..ir.evaluate import outputs_of
from .common import band_loop_table, by_rows, loop_table, rows_of, view_reach


def broadcast_shape(*shapes: Shape) -> Shape:
    axes = [{*sizes} - {1} for sizes in zip_longest(*(s[::-1] for s in shapes), fillvalue=1)]
    require(all(len(sizes) < 2 for sizes in axes), "its inputs differ in shape")
    return tuple(max(sizes, default=1) for sizes in axes[::-1])


def broadcast_views(node: Node) -> tuple[View, ...]:
    return tuple(View.dense(value.shape).broadcast(node.output.shape) for value in node.inputs)


def row_views(views: Sequence[View], output: Value) -> list[View]:
    return [by_rows(view, rows_of(output) > 1) for view in views]


class Elementwise(Operator):
    """Its inputs are broadcast. Unless it has calls of its own, it runs as a chain of one."""

    @abstractmethod
    def stage(self, inputs: Sequence[Number], site: Site) -> str:
        """As C++, to the contract in operator/chain.hpp."""

    def chain(self, node: Node) -> "Chain":
        operands, numbers = range(len(node.inputs)), (value.number for value in node.inputs)
        return Chain(broadcast_views(node), (Stage(self, tuple(operands), tuple(numbers)),))

    def cost(self, node: Node) -> int:
        return node.output.size

    def calls(self, node: Node, site: Site) -> list[str]:
        return self.chain(node).calls(node, site)

    def folds(self, inputs: Sequence[Type]) -> bool:
        """Broadcasting would spend flash, except on shapes."""
        output = self.types(inputs)[0]
        is_shape = output.number.dtype in ("int32", "int64")
        return is_shape or output.size <= max(given.size for given in inputs)

    def overwritable(self, node: Node) -> list[int]:
        return self.chain(node).overwritable(node)

    def reaches(self, node: Node) -> list[Reach]:
        return self.chain(node).reaches(node)

    def band_calls(self, node: Node, site: Site) -> list[str]:
        return self.chain(node).band_calls(node, site)


class Stage(NamedTuple):
    op: Elementwise
    operands: tuple[int, ...]  # The chain's inputs come first, and then its stages' results.
    numbers: tuple[Number, ...]  # What the operands mean to this stage.

    @property
    def output(self) -> Number:
        return self.op.types([Type(number, ()) for number in self.numbers])[0].number


@dataclass(frozen=True)
class Chain(Operator):
    """It reads a view of each input. All have the output's shape, and the last stage gives that."""

    views: tuple[View, ...]
    stages: tuple[Stage, ...]

    def types(self, inputs: Sequence[Type]) -> list[Type]:
        for given, view in zip(inputs, self.views, strict=True):
            is_inside = view.lies_within(given.size) and view.shape == self.views[0].shape
            require(is_inside, "it reads outside a tensor")
        dtypes = [given.number.dtype for given in inputs]
        for stage in self.stages:
            wanted = [number.dtype for number in stage.numbers]
            require([dtypes[i] for i in stage.operands] == wanted, "a stage reads another type")
            dtypes.append(stage.output.dtype)
        return [Type(self.stages[-1].output, self.views[0].shape)]

    def values(self, inputs: Sequence[Value]) -> list[Array]:
        known = [view.of(value.stored) for value, view in zip(inputs, self.views, strict=True)]
        for op, operands, numbers in self.stages:
            given = list(map(Value.constant, (known[i] for i in operands), numbers))
            known.append(outputs_of(op, given)[0].stored)
        return known[-1:]

    def cost(self, node: Node) -> int:
        return node.output.size * len(self.stages)

    def overwritable(self, node: Node) -> list[int]:
        return [
            i
            for i, (value, view) in enumerate(zip(node.inputs, self.views, strict=True))
            if view.is_all_of(value.size)
            and (value.dtype == node.output.dtype or node.output.number.is_byte)
        ]

    def reaches(self, node: Node) -> list[Reach]:
        rows = rows_of(node.output)
        return [view_reach(view, rows) for view in row_views(self.views, node.output)]

    def buffers(self) -> list[tuple[str, int]]:
        """The type of each result but the last, and which of that type's buffers it takes."""
        last_reads = {i: n for n, stage in enumerate(self.stages) for i in stage.operands}
        taken, busy_until = list[tuple[str, int]](), dict[tuple[str, int], int]()
        for n, stage in enumerate(self.stages[:-1]):
            dtype = stage.output.dtype
            index = next(i for i in range(n + 1) if busy_until.get((dtype, i), n) <= n)
            taken.append((dtype, index))
            busy_until[dtype, index] = last_reads[len(self.views) + n]
        return taken

    @property
    def blocks_on_stack(self) -> int:
        return len(set(self.buffers())) + sum(not view.is_run for view in self.views)

    def calls(self, node: Node, site: Site) -> list[str]:
        axes = site.define(f"ops::isize[][{len(self.views) + 1}]", "axes", loop_table(*self.views))
        sources = [f"{{{site.source(value)}}}" for value in node.inputs]
        return [self.call(f"{axes}, {{0, {axes}[0][0]}}", sources, node, site)]

    def band_calls(self, node: Node, site: Site) -> list[str]:
        table = band_loop_table(*row_views(self.views, node.output))
        axes = site.define(f"ops::isize[][{len(self.views) + 1}]", "axes", table)
        return [self.call(f"{axes}, turn.rows", [*map(site.source, node.inputs)], node, site)]

    def call(self, loops: str, sources: list[str], node: Node, site: Site) -> str:
        numbers = [node.output.number, *(n for stage in self.stages for n in stage.numbers)]
        widest = cpp.type_of(max(numbers, key=lambda number: number.bytes).dtype)
        block, operands = f"ops::block_of<{widest}>", []
        for i, (value, view) in enumerate(zip(node.inputs, self.views, strict=True)):
            kind = cpp.type_of(value.dtype) + ("" if view.is_run else f", {block}")
            operands.append(f"ops::operand<{kind}>({sources[i]}, {i}, {view.offset})")
        arguments = loops, self.body(block, node, site), site.target(node.output), *operands
        return f"ops::chain<{block}>(" + ",\n      ".join(arguments) + ")"

    def body(self, block: str, node: Node, site: Site) -> str:
        """The function of one block."""
        buffers = self.buffers()
        names = [f"x{i}" for i in range(len(self.views))]
        parameters = ["ops::isize count", f"{cpp.type_of(node.output.dtype)}* to"]
        parameters += [f"const {cpp.type_of(v.dtype)}* x{i}" for i, v in enumerate(node.inputs)]
        names += [*(f"{dtype}_{i}" for dtype, i in buffers), "to"]
        lines = [f"{cpp.type_of(dtype)} {dtype}_{i}[{block}];" for dtype, i in sorted(set(buffers))]
        for result, (op, operands, numbers) in zip(
            names[len(self.views) :], self.stages, strict=True
        ):
            stage = site.define("auto", "stage", op.stage(numbers, site))
            lines.append(
                f"ops::stage({stage}, count, {', '.join([result, *(names[i] for i in operands)])});"
            )
        return "\n        ".join([f"[]({', '.join(parameters)}) {{", *lines]) + "\n      }"
