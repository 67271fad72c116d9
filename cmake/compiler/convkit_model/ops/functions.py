"""The functions of real analysis. On integers each is a table, which for 16 bits is interpolated."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .. import cpp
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


def soft_relu(x: Array) -> Array:
    return np.asarray(np.logaddexp(x, 0))


class Form(NamedTuple):
    value: Callable[..., Array]  # Of the input, and then of any parameters.
    function: str = ""  # In operator/functions.hpp. Without one, it is the activation of its name.
    is_exact: bool = False


FORMS = {
    "abs": Form(np.abs, is_exact=True),
    "square": Form(np.square, is_exact=True),
    "sqrt": Form(np.sqrt, is_exact=True),
    "gelu": Form(gelu),
    "gelu_tanh": Form(gelu_tanh),
    "elu": Form(lambda x, alpha: np.where(x < 0, alpha * np.expm1(x), x)),
    "silu": Form(lambda x: x / (1 + np.exp(-x))),
    "soft_relu": Form(soft_relu),
    "mish": Form(lambda x: x * np.tanh(soft_relu(x))),
    "hard_sigmoid": Form(lambda x, slope, offset: np.clip(slope * x + offset, 0, 1)),
    "erf": Form(np.vectorize(math.erf, [float]), "erf_of"),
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
    parameters: tuple[float, ...] = ()

    def value(self, x: Array) -> Array:
        return FORMS[self.kind].value(x, *self.parameters)

    def check(self, source: Number) -> None:
        super().check(source)
        require(all(map(math.isfinite, self.parameters)), "a parameter is not finite")
        if self.kind == "inverse_root" and not source.is_real:
            activations.inverse_root_factor(source, self.output)

    def apply(self, x: Value) -> Array:
        value, source, output = self.value, x.number, self.output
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
            found = self.value(x)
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
        if name := FORMS[self.kind].function:
            return f"ops::of_one_real<ops::{name}>{{}}"
        return real_function(self.kind, *self.parameters)

    def activation(self) -> str | None:
        if FORMS[self.kind].function:
            return None
        return f"{self.kind}({', '.join(map(cpp.real, self.parameters))})"


@dataclass(frozen=True)
class Negative(LeakyRelu):
    """Of quantised values."""

    slope: float = -1

    def factors(self, source: Number) -> tuple[Factor, Factor]:
        require(not source.is_real, "it takes only integers")
        _, below = super().factors(source)
        return below, below
