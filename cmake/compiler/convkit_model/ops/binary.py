"""Arithmetic on two tensors, with broadcasting."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from .. import cpp
from ..ir import Array, Bounds, Node, Number, Site, Type, Value
from ..numerics.fixed_point import Factor
from .chain import Elementwise, broadcast_shape, broadcast_views, row_views
from .common import band_loop_table, loop_table, output_range, require_one_type

Kind = Literal["add", "subtract", "multiply", "prelu", "squared_difference"]


class Term(NamedTuple):
    """How an integer operand is scaled, after a shift to the left."""

    left_shift: int = 0
    factor: Factor = Factor(0, 1)

    def of(self, levels: Array) -> Array:
        return self.factor.times(levels << self.left_shift)


@dataclass(frozen=True)
class Binary(Elementwise):
    kind: Kind
    output: Number
    bounds: Bounds | None = None  # On the stored values.

    def scaling(self, a: Number, b: Number) -> tuple[Term, Term, Factor]:
        """Of each integer operand, and of the result. PReLU's first is for the positive inputs."""
        if self.kind in ("multiply", "prelu"):
            above = (
                Term(0, Factor.of(a.scale / self.output.scale)) if self.kind == "prelu" else Term()
            )
            # Converters give a product that was always zero a vanishing scale. Any other saturates.
            return above, Term(), Factor.of(min(a.scale * b.scale / self.output.scale, 2**17))
        is_short, common = a.dtype == "int16", 2 * max(a.scale, b.scale)
        if self.kind == "squared_difference":
            bits, power = 0 if is_short else 7, 2
        else:
            bits, power = 15 if is_short else 20, 1

        def term(number: Number) -> Term:
            # A half of an even number is exact, so it can take a shift, which vectors need.
            factor = Factor.of(number.scale / common)
            if factor.shift > 0 or bits == 0:
                return Term(bits, factor)
            return Term(bits + 1, factor._replace(shift=1))

        return (
            term(a),
            term(b),
            Factor.of(common**power / (2 ** (bits * power) * self.output.scale)),
        )

    def types(self, inputs: Sequence[Type]) -> list[Type]:
        a, b = inputs
        require_one_type(a.number, b.number)
        # An LSTM's 16-bit gates give bytes.
        if (self.kind, a.number.dtype, self.output.dtype) != ("multiply", "int16", "int8"):
            require_one_type(a.number, self.output)
        if not self.output.is_real:
            self.scaling(a.number, b.number)
        return [Type(self.output, broadcast_shape(a.shape, b.shape))]

    def values(self, inputs: Sequence[Value]) -> list[Array]:
        a, b = inputs
        found = self.on_reals(a.stored, b.stored) if self.output.is_real else self.on_integers(a, b)
        return [np.clip(found, *(self.bounds or self.output.limits))]

    def on_reals(self, a: Array, b: Array) -> Array:
        if self.kind == "prelu":
            return np.where(a < 0, a * b, a)
        if self.kind == "squared_difference":
            return np.asarray(np.square(a - b))
        return np.asarray(getattr(np, self.kind)(a, b))

    def on_integers(self, a: Value, b: Value) -> Array:
        of_a, of_b, of_result = self.scaling(a.number, b.number)
        if self.kind in ("add", "subtract", "squared_difference"):
            levels = of_result.times(self.on_reals(of_a.of(a.levels), of_b.of(b.levels)))
        else:
            levels = of_result.times(a.levels * b.levels)
        if self.kind == "prelu":
            levels = np.where(a.levels < 0, levels, of_a.of(a.levels))
        return levels + self.output.zero_point

    def stage(self, inputs: Sequence[Number], site: Site) -> str:
        kind = f"ops::binary::{self.kind}, {cpp.type_of(self.output.dtype)}"
        return f"ops::combining<{kind}>{{{self.numbers(*inputs)}}}"

    def calls(self, node: Node, site: Site) -> list[str]:
        if node.input.dtype != self.output.dtype:
            return super().calls(node, site)
        axes = site.define("ops::broadcast_axis[]", "axes", loop_table(*broadcast_views(node)))
        tensors = *map(site.source, node.inputs), site.target(node.output)
        return [self.call([*tensors, axes], node, site)]

    def band_calls(self, node: Node, site: Site) -> list[str]:
        if node.input.dtype != self.output.dtype:
            return super().band_calls(node, site)
        views = row_views(broadcast_views(node), node.output)
        axes = site.define("ops::broadcast_axis[]", "axes", band_loop_table(*views))
        return [self.call(["turn", *map(site.source, node.inputs), axes], node, site)]

    def call(self, arguments: list[str], node: Node, site: Site) -> str:
        kind = f"ops::binary_numbers<{cpp.type_of(self.output.dtype)}>"
        numbers = site.define(kind, "numbers", self.numbers(*(v.number for v in node.inputs)))
        return f"ops::combine<ops::binary::{self.kind}>({', '.join(arguments)}, {numbers})"

    def numbers(self, a: Number, b: Number) -> str:
        fields: list[object] = [output_range(self.output, self.bounds)]
        if not self.output.is_real:
            fields += [a.zero_point, b.zero_point, *self.scaling(a, b)]
        return cpp.braced(fields)
