"""Softmax over the last axis, and its logarithm."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .. import cpp
from ..errors import require
from ..ir import Array, Number, Site, Type, Value
from ..numerics import softmax
from .lines import AlongLines


@dataclass(frozen=True)
class Softmax(AlongLines):
    beta: float
    output: Number

    def types(self, inputs: Sequence[Type]) -> list[Type]:
        (source,) = inputs
        dtypes = source.number.dtype, self.output.dtype
        is_valid = source.shape and 0 <= self.beta < math.inf
        require(is_valid, "it needs an axis, and a beta that is not negative")
        require(dtypes[0] == dtypes[1] or dtypes == ("int8", "int16"), "its tensors differ in type")
        if not self.output.is_real:
            low, high = (0, 32767) if dtypes[0] == "int16" else self.output.limits
            levels = high - low + 1
            require(
                self.output.zero_point == low and abs(self.output.scale * levels - 1) < 1e-3,
                f"its output must have a scale of 1/{levels} and a zero point of {low}",
            )
        return [Type(self.output, source.shape)]

    def values(self, inputs: Sequence[Value]) -> list[Array]:
        (source,) = inputs
        if self.output.is_real:
            powers = np.exp(self.beta * (source.reals - source.reals.max(-1, keepdims=True)))
            return [powers / powers.sum(-1, keepdims=True)]
        exponent = self.beta * source.number.scale
        if source.number.is_byte:
            levels = softmax.of_bytes(source.levels, exponent, 8 if self.output.is_byte else 16)
        else:
            levels = softmax.of_shorts(source.levels, exponent)
        return [np.clip(levels + self.output.zero_point, *self.output.limits)]

    def function(self, source: Number, site: Site) -> str:
        if source.is_real:
            return f"ops::real_softmax<>{cpp.braced([cpp.real(self.beta)])}"
        exponent = self.beta * source.scale
        if source.is_byte:
            powers = softmax.powers(exponent)
            return (
                f"ops::byte_softmax{cpp.braced([site.constant('powers', powers), len(powers) - 1])}"
            )
        fields = (
            (site.constant("exponential", softmax.exponential_curve()),),
            (site.constant("reciprocal", softmax.reciprocal_curve()),),
            softmax.curve_factor(exponent),
        )
        return f"ops::interpolated_softmax{cpp.braced(fields)}"


@dataclass(frozen=True)
class LogSoftmax(AlongLines):
    output: Number

    def types(self, inputs: Sequence[Type]) -> list[Type]:
        (source,) = inputs
        require(source.shape, "it needs an axis")
        require(source.number.dtype == self.output.dtype, "its tensors differ in type")
        if not self.output.is_real:
            high = self.output.limits[1]
            require(
                self.output.is_byte
                and (self.output.scale, self.output.zero_point) == (1 / 16, high),
                f"its output must have a scale of 1/16 and a zero point of {high}",
            )
        return [Type(self.output, source.shape)]

    def values(self, inputs: Sequence[Value]) -> list[Array]:
        (source,) = inputs
        if self.output.is_real:
            below = source.reals - source.reals.max(-1, keepdims=True)
            return [below - np.log(np.exp(below).sum(-1, keepdims=True))]
        levels = softmax.logs_of_bytes(source.levels, source.number.scale)
        return [np.clip(levels + self.output.zero_point, *self.output.limits)]

    def function(self, source: Number, site: Site) -> str:
        if source.is_real:
            return "ops::real_softmax<true>{1}"
        powers, distances = softmax.powers(source.scale), softmax.distances(source.scale)
        tables = site.constant("powers", powers), site.constant("distances", distances)
        return f"ops::byte_log_softmax{cpp.braced([tables[0], len(powers) - 1, tables[1]])}"
