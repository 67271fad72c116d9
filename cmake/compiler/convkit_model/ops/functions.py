"""The functions of real analysis. On integers each is a table, which for 16 bits is interpolated."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..errors import require
from ..ir import Array, Number, Site, Value
from ..numerics import activations
from ..numerics.fixed_point import Factor, interpolated, single
from .plain import each_value
from .unary import LeakyRelu, Unary, real_function


def gelu(reals: Array) -> Array:
    """These two round to float at each step, as the interpreter's tables do."""
    x = reals.astype(single)
    return np.asarray(x / 2 * np.vectorize(math.erfc, [single])(x * single(-math.sqrt(0.5))))


def gelu_tanh(reals: Array) -> Array:
    x = reals.astype(single)
    inner = single(math.sqrt(2 / math.pi)) * (x + single(0.044715) * x * x * x)
    return np.asarray(x / 2 * (1 + np.tanh(inner.astype(float)).astype(single)))


class Form(NamedTuple):
    value: activations.RealFunction
    function: str = ""  # In operator/functions.hpp. Without one, it is the activation of its name.
    is_exact: bool = False


FORMS = {
    "abs": Form(np.abs, is_exact=True),
    "square": Form(np.square, is_exact=True),
    "sqrt": Form(np.sqrt, is_exact=True),
    "gelu": Form(gelu),
    "gelu_tanh": Form(gelu_tanh),
    "elu": Form(lambda x: np.where(x < 0, np.expm1(x), x)),
    "negative": Form(np.negative, "negative_of", True),
    "inverse_root": Form(lambda x: 1 / np.sqrt(x), "inverse_root_of"),
    "exp": Form(np.exp, "exp_of"),
    "log": Form(np.log, "log_of"),
    "floor": Form(np.floor, "floor_of", True),
    "ceiling": Form(np.ceil, "ceiling_of", True),
    "nearest": Form(np.rint, "nearest_of", True),
}


@dataclass(frozen=True)
class Function(Unary):
    kind: str

    def check(self, source: Number) -> None:
        super().check(source)
        if self.kind == "inverse_root" and not source.is_real:
            activations.inverse_root_factor(source, self.output)

    def apply(self, x: Value) -> Array:
        value, source, output = FORMS[self.kind].value, x.number, self.output
        if source.is_real:
            return value(x.reals)
        if self.kind == "inverse_root":
            return activations.inverse_root(x.levels, source, output) + output.zero_point
        if not source.is_byte:
            return interpolated(self.curve(source), x.levels + 32768)
        if self.kind == "sqrt":
            return activations.byte_root(x.levels, source, output) + output.zero_point
        return activations.byte_function(value, x.levels, source, output) + output.zero_point

    def curve(self, source: Number) -> Array:
        def value(x: Array) -> Array:
            lowest = -32768 * single(self.output.scale)
            found = FORMS[self.kind].value(x)
            return np.where(x > 0, found, lowest) if self.kind == "log" else found

        with np.errstate(all="ignore"):
            return activations.short_curve(value, source, self.output)

    def is_exact(self) -> bool:
        return FORMS[self.kind].is_exact

    def function(self, source: Number, site: Site) -> str:
        if self.kind == "inverse_root" and not source.is_real:
            return each_value(
                "short_inverse_root", activations.inverse_root_factor(source, self.output)
            )
        if not source.is_real:
            return f"ops::interpolated{{{site.constant('curve', self.curve(source))}}}"
        name = FORMS[self.kind].function
        return f"ops::of_one_real<ops::{name}>{{}}" if name else real_function(self.kind, 1)

    def activation(self) -> str | None:
        if FORMS[self.kind].function:
            return None
        return "elu(1.0F)" if self.kind == "elu" else f"{self.kind}()"


@dataclass(frozen=True)
class Negative(LeakyRelu):
    """Of quantised values."""

    slope: float = -1

    def factors(self, source: Number) -> tuple[Factor, Factor]:
        require(not source.is_real, "it takes only integers")
        _, below = super().factors(source)
        return below, below
