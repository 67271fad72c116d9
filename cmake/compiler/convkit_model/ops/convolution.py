"""Convolutions of every kind, and dense layers, with what has been fused after them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .. import cpp
from ..errors import require
from ..ir import Array, Node, Number, Operator, Reach, Site, Type, Value, View
from ..ir.evaluate import outputs_of
from ..numerics.fixed_point import Factor
from .binary import Binary
from .chain import Chain, Stage
from .common import Axis, is_signal, nhwc, rows_of, same_rows
from .unary import Clamp, Table, Unary

WEIGHT_TYPES = {
    "float32": ("float32", "float16", "int8"),
    "float16": ("float16",),
    "int8": ("int8",),
    "uint8": ("uint8",),
    "int16": ("int8",),
}
NARROW_TYPES = {"float16": "convkit::half", "int8": "convkit::detail::byte_real"}


@dataclass(frozen=True, eq=False)
class Convolution(Operator):
    """Its first input is NHWC. A second is the residual.

    A float layer's weights may be narrow: float16, or int8 with a scale for each filter. An int8
    layer with an int16 result is a recurrent gate's, and has no tail.
    """

    weights: Value  # As [filter, y, x, channel of its group].
    bias: Array | None  # In float, or in levels of the sums.
    y: Axis
    x: Axis
    result: Number  # Of the sums, as they enter the tail.
    groups: int = 1
    is_transposed: bool = False
    rounds_once: bool = False  # Only 16-bit layers can.
    # What follows, in order: perhaps the sum with the residual, and then perhaps one activation.
    tail: tuple[Binary | Unary, ...] = ()
    z: Axis | None = None  # Then the images and the weights have a depth before their height.

    @property
    def filters(self) -> int:
        return self.weights.shape[0]

    @property
    def axes(self) -> tuple[Axis, ...]:
        return (self.z, self.y, self.x) if self.z else (self.y, self.x)

    @property
    def has_narrow_weights(self) -> bool:
        return self.result.is_real and not self.weights.number.is_real

    @property
    def has_scaled_weights(self) -> bool:
        return self.result.is_real and self.weights.dtype == "int8"

    def is_gate(self, source: Number) -> bool:
        return (source.dtype, self.result.dtype) == ("int8", "int16")

    @property
    def residual(self) -> Binary | None:
        return next((op for op in self.tail if isinstance(op, Binary)), None)

    @property
    def activation(self) -> Unary | None:
        return next((op for op in self.tail if isinstance(op, Unary)), None)

    @property
    def before_activation(self) -> Number:
        return self.residual.output if self.residual else self.result

    def lacks_extras(self, source: Number) -> bool:
        """Whether it is int8, with none of what such packed weights normally keep room for."""
        has_zero_points = any(self.weights.number.zero_points)
        has_extras = self.residual or isinstance(self.activation, Table) or has_zero_points
        return source.dtype == "int8" and not has_extras

    def can_apply(self, activation: Unary) -> bool:
        """Whether the library can, in the place of any activation that it has."""
        if self.result.is_real:
            return activation.activation() is not None
        if isinstance(activation, Table):
            return not self.residual and activation.output.dtype == self.result.dtype
        return isinstance(activation, Clamp) and activation.output == self.before_activation

    def with_activation(self, activation: Unary) -> "Convolution":
        """In the place of any that it has. A clamp that holds nothing back is left out."""
        is_idle = isinstance(activation, Clamp) and activation.ends == activation.output.limits
        tail = self.residual, None if is_idle else activation
        return replace(self, tail=tuple(op for op in tail if op))

    def types(self, inputs: Sequence[Type]) -> list[Type]:
        source, *rest = inputs
        require(not self.z or len(source.shape) == 5, "its input must have five axes")
        batch, *sizes, channels = source.shape if self.z else nhwc(source)
        self.check_weights(source.number, channels)
        if self.weights.dtype in ("int8", "uint8"):
            self.check_quantisation(source.number)
        found = Type(self.result, (batch, *self.outputs(sizes), self.filters))

        add, activation = self.residual, self.activation
        is_known = self.tail == tuple(op for op in (add, activation) if op)
        is_known &= not add or add == Binary("add", add.output)
        is_known &= not self.tail or not self.is_gate(source.number)
        require(
            is_known and (not activation or self.can_apply(activation)),
            "its tail is not one that runs",
        )
        require(
            [t.shape for t in rest] == [found.shape] * bool(add), "its residual does not suit it"
        )
        for op in self.tail:
            (found,) = op.types([found, *rest] if op is add else [found])
        return [found]

    def outputs(self, sizes: Sequence[int]) -> list[int]:
        return [a.outputs(n, self.is_transposed) for a, n in zip(self.axes, sizes, strict=True)]

    def check_weights(self, source: Number, channels: int) -> None:
        weights = self.weights
        require(
            weights.dtype in WEIGHT_TYPES.get(source.dtype, ())
            and (source.dtype == self.result.dtype or self.is_gate(source)),
            f"{weights.dtype} weights from {source.dtype} to {self.result.dtype} are not supported: "
            "convert the model to float, or quantise its activations too",
        )
        require(weights.size > 0, "it has no weights")
        require(
            weights.shape[1:-1] == tuple(axis.kernel for axis in self.axes)
            and weights.shape[-1] * self.groups == channels > 0
            and self.filters % self.groups == 0,
            "its weights do not suit its input's channels",
        )
        has_bias_for_each = self.bias is None or self.bias.shape == (self.filters,)
        require(has_bias_for_each, "its bias does not have one value for each filter")
        require(not self.rounds_once or source.dtype == "int16", "only 16-bit sums can round once")

    def check_quantisation(self, source: Number) -> None:
        number, counts = self.weights.number, (1, self.filters)
        is_symmetric = not self.result.is_byte
        low, high = (0, 0) if is_symmetric else number.limits
        require(len(number.scales) in counts, "it needs one weight scale, or one for each filter")
        require(
            len(number.scales) == 1 or number.axis == 0,
            "its weight scales are not along the filters",
        )
        require(
            all(0 <= s < np.inf for s in number.scales), "a weight scale is negative or not finite"
        )
        require(
            len(number.zero_points) in (0, *counts),
            "it needs one weight zero point, or one for each filter",
        )
        require(
            all(low <= point <= high for point in number.zero_points),
            "the weights of a 16-bit layer must have a zero point of 0"
            if is_symmetric
            else "a weight zero point is outside the range of the weights",
        )
        require(
            not source.is_byte or self.sums_fit(source),
            "a filter's bias and sum could overflow 32 bits",
        )

    def sums_fit(self, source: Number) -> bool:
        bias = self.stored_bias().astype(float)
        if np.abs(bias).max() + 255 * 255 * (self.weights.size // self.filters) < 2**31:
            return True
        levels = self.weights.levels.reshape(self.filters, -1)
        ends = np.array([levels * (end - source.zero_point) for end in source.limits])
        lowest, highest = bias + ends.min(0).sum(1), bias + ends.max(0).sum(1)
        return bool(lowest.min() >= -(2**31) and highest.max() < 2**31)

    def values(self, inputs: Sequence[Value]) -> list[Array]:
        source, *rest = inputs
        bias = self.stored_bias()
        if self.result.is_real:
            stored = self.sums(source.reals, self.weights.reals) + bias
        else:
            sums = self.sums(source.levels, self.weights.levels).astype(np.int64) + bias
            stored = np.clip(self.rescaled(sums, source.number), *self.result.limits)
        found = Value.constant(stored, self.result)
        for op in self.tail:
            (found,) = outputs_of(op, [found, *rest] if op is self.residual else [found])
        return [found.stored]

    def sums(self, image: Array, weights: Array) -> Array:
        """In double, which holds any integer layer's exactly."""
        batch, *sizes, channels = image.shape
        counts = self.outputs(sizes)

        def taps(a: Axis, tap: int, inputs: int, outputs: int) -> tuple[Array, Array]:
            """The inputs that a tap reads, and the outputs that they reach."""
            near, far = (inputs, outputs) if self.is_transposed else (outputs, inputs)
            reach = np.arange(near) * a.stride - a.before + tap * a.dilation
            (inside,) = np.nonzero((reach >= 0) & (reach < far))
            return (inside, reach[inside]) if self.is_transposed else (reach[inside], inside)

        grouped = image.reshape(batch, *sizes, self.groups, -1).astype(float)
        sums = np.zeros((batch, *counts, self.groups, self.filters // self.groups))
        for place in np.ndindex(*weights.shape[1:-1]):
            along = zip(*map(taps, self.axes, place, sizes, counts), strict=True)
            read, written = ((slice(None), *np.ix_(*each)) for each in along)
            tap = weights[(slice(None), *place)].reshape(self.groups, -1, channels // self.groups)
            sums[written] += np.einsum("...gc,gfc->...gf", grouped[read], tap.astype(float))
        return sums.reshape(batch, *counts, self.filters)

    def rescaled(self, sums: Array, source: Number) -> Array:
        times = Factor.times_rounding_once if self.rounds_once else Factor.times
        scales = np.broadcast_to(self.weights.number.scales, self.filters)
        factors = (Factor.of(source.scale * scale / self.result.scale) for scale in scales)
        levels = [times(factor, sums[..., f]) for f, factor in enumerate(factors)]
        return np.stack(levels, -1) + self.result.zero_point

    def cost(self, node: Node) -> int:
        pixels = (node.input if self.is_transposed else node.output).shape[:-1]
        return math.prod(pixels) * self.weights.size

    def for_library(self, keeps_narrow_weights: bool) -> "Convolution":
        """The layer that is planned and packed. Scales and a tail may be left to `finishing`."""
        if self.has_narrow_weights and not keeps_narrow_weights:
            return replace(self, weights=Value.constant(self.weights.reals.astype(np.float32)))
        if self.has_scaled_weights:
            return replace(self, bias=self.stored_bias() / self.filter_scales(), tail=())
        return self

    def filter_scales(self) -> Array:
        return np.broadcast_to(np.array(self.weights.number.scales, np.float32), self.filters)

    def has_room_for_bias(self) -> bool:
        """Whether int8 weights can keep their scales apart, so that the bias is divided by them."""
        with np.errstate(all="ignore"):
            return bool((np.abs(self.stored_bias() / self.filter_scales()) < 1e30).all())

    def library_types(self, source: Number) -> tuple[str, str]:
        """The C++ types of its input and its output."""
        if self.has_narrow_weights:
            narrow = f"convkit::detail::narrowly_weighted<{NARROW_TYPES[self.weights.dtype]}>"
            return narrow, narrow
        plain = cpp.type_of(source.dtype)
        return plain, "convkit::detail::gate_level" if self.is_gate(source) else plain

    def finishing(self, node: Node) -> Node:
        """Scales the sums of int8 weights where they lie, and then runs the tail."""
        real, shape, activation = self.result, node.output.shape, self.activation
        scales = Value.constant(self.filter_scales())
        inputs = node.output, scales, *node.inputs[1:]
        bounds = activation.bounds if isinstance(activation, Clamp) else None
        binaries = [Binary("multiply", real), *filter(None, [self.residual])]
        binaries[-1] = replace(binaries[-1], bounds=bounds)
        stages = [Stage(binaries[0], (0, 1), (real, real))]
        stages += [Stage(add, (len(inputs), 2), (real, real)) for add in binaries[1:]]
        if activation and not isinstance(activation, Clamp):
            stages.append(Stage(activation, (len(inputs) + len(stages) - 1,), (real,)))
        views = tuple(View.dense(value.shape).broadcast(shape) for value in inputs)
        return Node(Chain(views, tuple(stages)), inputs, node.outputs, node.origin)

    def calls(self, node: Node, site: Site) -> list[str]:
        return self.calls_for(node, site, False)

    def band_calls(self, node: Node, site: Site) -> list[str]:
        return self.calls_for(node, site, True)

    def calls_for(self, node: Node, site: Site, in_bands: bool) -> list[str]:
        own = self.for_library(site.keeps_narrow_weights())
        (plan, packed), (read, written) = site.plan(), own.library_types(node.input.number)

        def typed(kind: str, tensor: str) -> str:
            return (
                f"ops::retyped<{kind}>({tensor})" if kind.startswith("convkit::detail") else tensor
            )

        arguments = [
            *site.crew(),
            *["turn"] * in_bands,
            typed(read, site.source(node.input)),
            packed,
        ]
        arguments += [] if in_bands else [typed(written, site.target(node.output))]
        arguments.append(site.workspace())
        arguments += [typed(written, site.source(node.inputs[1]))] if own.residual else []
        calls = [f"{plan}.run({', '.join(arguments)})"]
        if own.has_scaled_weights:
            rest = self.finishing(node)
            calls += rest.op.band_calls(rest, site) if in_bands else rest.op.calls(rest, site)
        return calls

    def overwritable(self, node: Node) -> list[int]:
        # A depthwise layer adds its residual more quickly from elsewhere.
        is_depthwise = self.groups > 1 and self.weights.shape[-1] == 1
        return [1] if self.residual and not is_depthwise and not self.has_scaled_weights else []

    def reaches(self, node: Node) -> list[Reach] | None:
        if node.input.shape[0] > 1 or self.z or self.is_gate(node.input.number):
            return None
        window = (self.x if is_signal(node) else self.y).reach(node, self.is_transposed)
        if self.has_scaled_weights and window.rows != rows_of(node.output):
            return None
        return [window, same_rows(node.output, window.rows)][: len(node.inputs)]

    def on_band(self, node: Node, rows: int) -> "Convolution":
        if is_signal(node):
            return replace(self, x=self.x.on_band(self.is_transposed))
        return replace(self, y=self.y.on_band(self.is_transposed))

    def padding(self, node: Node) -> float:
        return node.input.number.zero_point

    def layer(self, node: Node) -> str:
        """As a `convkit::layer`."""

        def each(field: str) -> tuple[int, ...]:
            return tuple(getattr(axis, field) for axis in self.axes)

        padding = each("before") + each("after")
        function = self.activation.activation() if self.activation and self.result.is_real else None
        calls = {
            f"input{node.input.shape}": True,
            f"filters{(self.filters, *each('kernel'))}": True,
            f"stride{each('stride')}": max(each("stride")) > 1,
            f"dilation{each('dilation')}": max(each("dilation")) > 1,
            f"pad{padding}": any(padding),
            f"groups({self.groups})": self.groups > 1,
            "transposed()": self.is_transposed,
            f"output_padding{each('extra')}": any(each("extra")),
            f"activation(convkit::{function})": function is not None,
        }
        return cpp.chained("convkit::layer{}", [call for call, is_used in calls.items() if is_used])

    def stored_bias(self) -> Array:
        """As `pack` takes it. Its type says how 16-bit sums round."""
        dtype = (
            self.result.dtype if self.result.is_real else "int64" if self.rounds_once else "int32"
        )
        return np.zeros(self.filters, dtype) if self.bias is None else self.bias.astype(dtype)

    def quantization(self, node: Node, constant: Callable[[str, Array], str]) -> str:
        """As a `convkit::quantization`. `constant` names an array."""

        def affine(number: Number) -> str:
            return f"({cpp.real(number.scale)}, {number.zero_point})"

        if self.result.is_real:
            return "convkit::quantization{}"
        weights, activation = self.weights.number, self.activation
        # One scale for each filter keeps uint8 to the arithmetic of the other types.
        scales = self.filter_scales()
        calls = [f"input{affine(node.input.number)}", f"weights({constant('scales', scales)})"]
        if any(weights.zero_points):
            points = np.array(weights.zero_points, np.int32)
            calls.append(f"weight_zero_points({constant('zero_points', points)})")
        if self.residual:
            calls += [
                f"preactivation{affine(self.result)}",
                f"residual{affine(node.inputs[1].number)}",
            ]
        calls.append(f"output{affine(self.before_activation)}")
        if isinstance(activation, Table):
            calls.append(
                f"table({constant('table', np.array(activation.entries, self.result.dtype))})"
            )
        elif isinstance(activation, Clamp):
            calls.append(f"output_range{activation.ends}")
        return cpp.chained("convkit::quantization{}", calls)
