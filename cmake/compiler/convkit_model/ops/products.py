"""Sums of products that no packed weights can serve, as both factors vary or both have 16 bits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .. import cpp
from ..errors import require
from ..ir import Array, Node, Number, Operator, Site, Type, Value
from ..numerics.fixed_point import Factor
from .common import require_one_type
from .plain import each_value
from .unary import Unary


@dataclass(frozen=True)
class Products(Operator):
    """[batch, row, depth] by [batch, depth, column]. If it is lanewise, the first is like the
    second, and there is one row. Integers give their raw sums, which wrap."""

    output: Number
    is_lanewise: bool = False

    def types(self, inputs: Sequence[Type]) -> list[Type]:
        a, b = inputs
        require_one_type(a.number, b.number)
        require(a.number.is_real == self.output.is_real, "its tensors differ in type")
        for number in (a.number, b.number):
            require(number.is_byte or not number.zero_point, "only bytes may have a zero point")
        (batches, depth, columns), rows = b.shape, 1 if self.is_lanewise else a.shape[1]
        wanted = b.shape if self.is_lanewise else (batches, rows, depth)
        require(a.shape == wanted, "its inputs differ in shape")
        return [Type(self.output, (batches, rows, columns))]

    def values(self, inputs: Sequence[Value]) -> list[Array]:
        a, b = (value.reals if self.output.is_real else value.levels for value in inputs)
        return [(a * b).sum(1, keepdims=True) if self.is_lanewise else a @ b]

    def cost(self, node: Node) -> int:
        return node.output.size * node.inputs[1].shape[1]

    def calls(self, node: Node, site: Site) -> list[str]:
        (batches, rows, columns), depth = node.output.shape, node.inputs[1].shape[1]
        shape = batches, rows, depth, columns, *(value.number.zero_point for value in node.inputs)
        arguments = *map(site.source, node.inputs), site.target(node.output), cpp.braced(shape)
        return [f"ops::sum_products<{cpp.boolean(self.is_lanewise)}>({', '.join(arguments)})"]


@dataclass(frozen=True)
class RescaleOnce(Unary):
    """From 64-bit sums to 16 bits."""

    def check(self, source: Number) -> None:
        require((source.dtype, self.output.dtype) == ("int64", "int16"), "it must narrow sums")
        require(self.factor(source).shift > -15, "its scales are too far apart")

    def factor(self, source: Number) -> Factor:
        return Factor.of(source.scale / self.output.scale)

    def apply(self, x: Value) -> Array:
        return self.factor(x.number).times_rounding_once(np.clip(x.levels, 1 - 2**48, 2**48 - 1))

    def function(self, source: Number, site: Site) -> str:
        multiplier, shift = self.factor(source)
        upper = (min(multiplier, 0x7FFF0000) + 0x8000) & 0x7FFF0000
        return each_value("rescaled_once", (upper, shift))
