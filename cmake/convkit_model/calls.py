"""Writes the C++ that defines and calls each step."""

import math
from collections.abc import Sequence

import numpy as np

from . import cpp
from .arithmetic import (
    Bounds,
    Factor,
    Slopes,
    sigmoid_curve,
    softmax_curve,
    softmax_powers,
    stored_bounds,
)
from .builder import phantom
from .cpp import braced, real, type_of
from .graph import Array, Tensor
from .memory import Layout, chain_rows
from .probe import QUICK, STREAM
from .steps import (
    UNBOUNDED,
    Axis,
    Binary,
    Convolution,
    Mean,
    Move,
    Pool,
    RealFunction,
    Resize,
    Sigmoid,
    Softmax,
    Step,
    Unary,
)


def loops(shape: Sequence[int], *strides: Sequence[int]) -> list[tuple[int, ...]]:
    """The fewest loops, and at least two, that walk some views together. Each is a count and steps."""
    merged: list[tuple[int, ...]] = []
    for count, *steps in zip(shape, *strides, strict=True):
        if merged and merged[-1][1:] == tuple(count * step for step in steps):
            merged[-1] = (merged[-1][0] * count, *steps)
        elif count > 1:
            merged.append((count, *steps))
    return [(1, *[0] * len(strides))] * (2 - len(merged)) + merged


def output_range(tensor: Tensor, bounds: Bounds, zero_point: int | None = None) -> str:
    offset = tensor.zero_point if zero_point is None else zero_point
    return braced(cpp.number(value, tensor) for value in (offset, *bounds))


class Calls:
    """Collects the constants and the definitions of one stage at a time."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.constants: list[str] = []
        self.lines: list[str] = []
        self.name = ""  # Of the step at hand.

    def constant(self, purpose: str, values: Array) -> str:
        name = f"{self.name}_{purpose}"
        self.constants.append(cpp.array(name, values))
        return name

    def define(self, kind: str, purpose: str, value: str) -> str:
        name = f"{self.name}_{purpose}"
        self.lines.append(
            f"constexpr {kind.removesuffix('[]')} {name}{'[]' * kind.endswith('[]')} = {value};"
        )
        return name

    def source(self, tensor: Tensor, index: int = 0) -> str:
        kind = type_of(tensor.dtype)
        if tensor.data is not None:
            return f"convkit::span<const {kind}>({self.constant(f'input{index}', tensor.data)})"
        return f"at.source<{kind}>({self.layout.offsets[tensor.storage]}, {tensor.size})"

    def target(self, tensor: Tensor, key: object = None) -> str:
        key = key or tensor.storage
        count = self.layout.sizes[key] // np.dtype(tensor.dtype).itemsize
        return f"at.tensor<{type_of(tensor.dtype)}>({self.layout.offsets[key]}, {count})"

    def bytes(self, view: str, step: Step, purpose: str) -> str:
        key = step, purpose
        return f"at.bytes<convkit::{view}>({self.layout.offsets[key]}, {self.layout.sizes[key]})"

    def plan(self, conv: Convolution) -> str:
        """The definitions of a layer and its plan."""
        manner, kind = self.layout.manners[conv], type_of(conv.output.dtype)
        options = "" if manner == QUICK else f", convkit::automatic, {kind}, frugal"
        return (
            f"constexpr auto {self.name}_layer =\n    {cpp.layer(conv, manner == STREAM)};\n"
            f"constexpr convkit::fixed_{'streaming_' * (manner == STREAM)}convolution<{kind}, {self.name}_layer{options}> {self.name};"
        )

    def pack_arguments(self, conv: Convolution, weights: str) -> str:
        bias = "{}" if conv.bias is None else self.constant("bias", conv.bias)
        if conv.output.is_real:
            return f"{weights}, {bias}"

        def steps(tensor: Tensor) -> str:
            return f"({real(tensor.scale)}, {tensor.zero_point})"

        # One scale for each filter keeps uint8 to the arithmetic of the other types.
        scales = self.constant(
            "scales", np.broadcast_to(conv.weights.scales, conv.result.shape[3:])
        )
        calls = [f"input{steps(conv.inputs[0])}", f"weights({scales})"]
        if conv.weights.zero_points.any():
            points = conv.weights.zero_points.clip(-999, 999).astype(np.int32)
            calls.append(f"weight_zero_points({self.constant('zero_points', points)})")
        if len(conv.inputs) > 1:
            calls += [f"preactivation{steps(conv.result)}", f"residual{steps(conv.inputs[1])}"]
        calls.append(f"output{steps(conv.output if len(conv.inputs) > 1 else conv.result)}")
        if conv.table is not None:
            calls.append(f"table({self.constant('table', conv.table.astype(conv.output.dtype))})")
        if conv.bounds != conv.output.limits:
            calls.append(f"output_range({conv.bounds[0]}, {conv.bounds[1]})")
        return f"{weights}, {bias},\n    {cpp.chained('convkit::quantization{}', calls)}"

    def function(self, step: Unary) -> str:
        f, source, output = step.function, step.inputs[0], step.output
        if isinstance(f, RealFunction):
            return f"ops::real_function<convkit::detail::activation_kind::{f.kind}>{braced([real(f.a), real(f.b)])}"
        if isinstance(f, Slopes):
            fields = f.input_zero_point, f.above, f.below, (f.zero_point, *f.bounds)
            return f"ops::two_slopes<{type_of(output.dtype)}>{braced(fields)}"
        if isinstance(f, Sigmoid):
            return f"ops::interpolated_sigmoid<{str(f.is_tanh).lower()}>{braced([self.constant('curve', sigmoid_curve()), *f[1:]])}"
        if f is not None:
            entries = np.roll(f, source.limits[0]).astype(output.dtype)
            return f"ops::byte_lookup<{type_of(output.dtype)}>{{{self.constant('table', entries)}}}"
        name, integers = ("quantize", output) if source.is_real else ("dequantize", source)
        return f"ops::{name}{braced([real(integers.scale), integers.zero_point])}"

    def softmax(self, step: Softmax) -> str:
        source = step.inputs[0]
        if source.is_real:
            return f"ops::real_softmax{braced([real(step.beta)])}"
        exponent = step.beta * source.scale
        if source.dtype != "int16":
            powers = softmax_powers(exponent)
            return f"ops::byte_softmax{braced([self.constant('powers', powers), len(powers) - 1])}"
        fields = (
            self.constant("exponential", softmax_curve(math.exp, -10, 0)),
            self.constant("reciprocal", softmax_curve(lambda x: 1 / x, 1, 2)),
            Factor.of(min(exponent, 16) / (10 / 65535)),
        )
        return f"ops::interpolated_softmax{braced(fields)}"

    def pool_layer(self, step: Pool, is_stream: bool) -> str:
        (batch, *sizes, channels), outputs = step.inputs[0].shape, step.output.shape[1:3]
        windows: tuple[Axis, Axis] = step.y, step.x
        axes = [
            (n, m, a.kernel, a.stride, a.before)
            for n, m, a in zip(sizes, outputs, windows, strict=True)
        ]
        if is_stream and sizes[0] == 1:
            axes.reverse()
        fields = batch, *axes, channels, output_range(step.output, step.bounds, 0)
        return self.define(f"ops::pool_layer<{type_of(step.output.dtype)}>", "pool", braced(fields))

    def moves(self, step: Move, output: str) -> list[str]:
        calls = (
            []
            if step.fill is None
            else [f"ops::fill({output}, {cpp.number(step.fill, step.output)})"]
        )
        for i, (tensor, views) in enumerate(zip(step.inputs, step.views, strict=True)):
            wholes = phantom(tensor), phantom(step.output)
            parts = [view(array) for view, array in zip(views, wholes, strict=True)]
            origins = [
                part.ctypes.data - array.ctypes.data
                for part, array in zip(parts, wholes, strict=True)
            ]
            axes = self.define(
                "ops::move_axis[]",
                f"axes{i}",
                braced(loops(parts[0].shape, *(p.strides for p in parts))),
            )
            calls.append(
                f"ops::move({self.source(tensor, i)}, {origins[0]}, {output}, {origins[1]}, {axes})"
            )
        return calls

    def combination(self, step: Binary, output: str) -> str:
        shape = step.output.shape
        strides = [np.broadcast_to(phantom(tensor), shape).strides for tensor in step.inputs]
        axes = self.define("ops::broadcast_axis[]", "axes", braced(loops(shape, *strides)))
        fields: list[object] = [output_range(step.output, step.bounds)]
        if a := step.arithmetic:
            fields += [*a.zero_points[:2], a.of_a, a.of_b, a.of_result]
        numbers = self.define(
            f"ops::binary_numbers<{type_of(step.output.dtype)}>", "numbers", braced(fields)
        )
        sources = ", ".join(self.source(tensor, i) for i, tensor in enumerate(step.inputs))
        return f"ops::combine<ops::binary::{step.kind}>({sources}, {output}, {axes}, {numbers})"

    def whole(self, step: Step) -> list[str]:
        """The calls of a step that runs all at once."""
        output = self.target(step.output)
        if isinstance(step, Move):
            return self.moves(step, output)
        if isinstance(step, Binary):
            return [self.combination(step, output)]
        first, result = step.inputs[0], step.output
        source = self.source(first)
        if isinstance(step, Convolution):
            rest = [
                self.bytes("workspace", step, "workspace"),
                *(self.source(t, 1) for t in step.inputs[1:]),
            ]
            return [f"{self.name}.run({source}, {self.name}_packed, {output}, {', '.join(rest)})"]
        if isinstance(step, Unary):
            return [f"ops::map({self.function(step)}, {source}, {output})"]
        if isinstance(step, Pool):
            return [
                f"ops::pool<ops::pooling::{step.kind}>({source}, {output}, {self.pool_layer(step, False)})"
            ]
        if isinstance(step, Mean):
            rest = [braced(first.shape), output_range(result, stored_bounds(UNBOUNDED, result))]
            rest += [str(first.zero_point), braced(step.factor)] if step.factor else []
            return [f"ops::mean({source}, {output}, {', '.join(rest)})"]
        if isinstance(step, Softmax):
            return [f"ops::softmax({self.softmax(step)}, {source}, {output}, {first.shape[-1]})"]
        assert isinstance(step, Resize)
        ys, xs = (
            self.define(
                "ops::resize_point[]",
                name,
                braced((low, high, real(weight)) for low, high, weight in points),
            )
            for name, points in (("rows", step.ys), ("columns", step.xs))
        )
        return [
            f"ops::resize<{str(step.is_bilinear).lower()}>({source}, {output}, {braced([*first.shape, ys, xs])})"
        ]

    def link(self, chain: list[Step], step: Step) -> str:
        """One argument of `run_rows`."""
        rows = chain_rows(chain)
        assert rows
        row_size, kind = step.output.size // rows[chain.index(step) + 1], type_of(step.output.dtype)
        if isinstance(step, Convolution):
            fields = [
                f"{self.name}_packed",
                self.bytes("stream_state", step, "state"),
                self.bytes("workspace", chain[0], "workspace"),
            ]
            fields += [f"{self.source(tensor, 1)}, {row_size}" for tensor in step.inputs[1:]]
            stage = f"ops::convolution_link<decltype({self.name}), {kind}, {str(len(step.inputs) > 1).lower()}>{braced(fields)}"
        elif isinstance(step, Pool):
            fields = [self.pool_layer(step, True), self.target(step.output, (step, "state"))]
            stage = f"ops::pool_link<ops::pooling::{step.kind}, {kind}>{braced(fields)}"
        else:
            assert isinstance(step, Unary)
            function = self.function(step)
            stage = f"ops::map_link<{function.partition('{')[0]}>{{{function}}}"
        return f"ops::into({stage}, {self.target(step.output, None if step is chain[-1] else (step, 'rows'))}, {row_size})"
