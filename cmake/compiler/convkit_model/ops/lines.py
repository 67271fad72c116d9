"""Operators that normalise each line of a tensor, which is a run along its last axis."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .. import cpp
from ..errors import require
from ..ir import Array, Node, Number, Operator, Reach, Site, Type, Value
from ..numerics.exponential import fixed_inverse_root
from ..numerics.fixed_point import high_product, shift_away
from .common import rows_of, same_rows, same_rows_source


class AlongLines(Operator):
    @abstractmethod
    def function(self, source: Number, site: Site) -> str:
        """What `ops::along_lines` takes."""

    def cost(self, node: Node) -> int:
        return node.output.size

    def calls(self, node: Node, site: Site) -> list[str]:
        return self.calls_on(site.source(node.input), node, site)

    def reaches(self, node: Node) -> list[Reach]:
        return [same_rows(node.input, rows_of(node.input))]

    def band_calls(self, node: Node, site: Site) -> list[str]:
        return self.calls_on(same_rows_source(node.input, site), node, site)

    def calls_on(self, source: str, node: Node, site: Site) -> list[str]:
        function, target = self.function(node.input.number, site), site.target(node.output)
        return [f"ops::along_lines({function}, {source}, {target}, {node.input.shape[-1]})"]


@dataclass(frozen=True, eq=False)
class LayerNorm(AlongLines):
    epsilon: float
    gains: Array  # These two have a float for each place in a line.
    offsets: Array

    def types(self, inputs: Sequence[Type]) -> list[Type]:
        (source,) = inputs
        suits = source.shape[-1:] == self.gains.shape == self.offsets.shape
        require(source.number.is_real and suits, "its gains do not suit its input")
        return [source]

    def values(self, inputs: Sequence[Value]) -> list[Array]:
        x = inputs[0].reals
        deviation = np.sqrt(x.var(-1, keepdims=True) + self.epsilon)
        return [(x - x.mean(-1, keepdims=True)) / deviation * self.gains + self.offsets]

    def function(self, source: Number, site: Site) -> str:
        tables = site.constant("gains", self.gains), site.constant("offsets", self.offsets)
        return f"ops::layer_norm{cpp.braced([cpp.real(self.epsilon), *tables])}"


@dataclass(frozen=True)
class ByteUnitLength(AlongLines):
    output: Number

    def types(self, inputs: Sequence[Type]) -> list[Type]:
        (source,) = inputs
        middle = int(self.output.limits[0]) + 128
        require(
            source.number.is_byte
            and self.output == Number(source.number.dtype, (2**-7,), (middle,)),
            f"its output must have a scale of 1/128 and a zero point of {middle}",
        )
        require(source.shape and source.shape[-1] <= 2**15, "it needs an axis of at most 32768")
        return [Type(self.output, source.shape)]

    def values(self, inputs: Sequence[Value]) -> list[Array]:
        levels = inputs[0].levels
        multipliers, shifts = fixed_inverse_root(np.square(levels).sum(-1, keepdims=True))
        left = 7 if self.output.dtype == "uint8" else np.maximum(7 - shifts, 0)
        found = shift_away(high_product(levels << left, multipliers), shifts + left - 7)
        return [np.clip(found + self.output.zero_point, *self.output.limits)]

    def function(self, source: Number, site: Site) -> str:
        return f"ops::byte_unit_length{{{source.zero_point}}}"
