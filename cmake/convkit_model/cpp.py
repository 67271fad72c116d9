"""Spells values and layers in C++."""

import math
import textwrap
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from .graph import Array, Tensor
from .steps import UNBOUNDED, Axis, Convolution


def type_of(dtype: object) -> str:
    return "float" if dtype == "float32" else f"std::{dtype}_t"


def real(value: float) -> str:
    if math.isfinite(value):
        return (
            f"{np.format_float_scientific(np.float32(value), trim='0')}F"
            if value != int(value) or abs(value) > 1e6
            else f"{value:.1f}F"
        )
    return '__builtin_nanf("")' if math.isnan(value) else f"{'-' * (value < 0)}__builtin_inff()"


def number(value: float, like: Tensor) -> str:
    return real(value) if like.is_real else str(int(value))


def braced(items: Iterable[object]) -> str:
    return (
        "{"
        + ", ".join(braced(item) if isinstance(item, tuple) else str(item) for item in items)
        + "}"
    )


def array(name: str, values: Array) -> str:
    flat = values.ravel().tolist()
    items = (
        [real(v) for v in flat]
        if values.dtype == np.float32
        else [str(max(v, 1 - 2**63)) for v in flat]
    )
    lines = (",".join(items[first : first + 24]) for first in range(0, len(items), 24))
    return f"constexpr {type_of(values.dtype)} {name}[] = {{\n" + ",\n".join(lines) + "};\n"


def quoted(text: str) -> str:
    """A string literal, for C++ or the assembler."""
    data = text.encode(errors="surrogateescape")
    return (
        '"'
        + "".join(
            chr(b) if chr(b).isalnum() and b < 128 or b in b"/._- " else f"\\{b:03o}" for b in data
        )
        + '"'
    )


def chained(start: str, calls: list[str]) -> str:
    """A builder and its calls, on as many lines as they need."""
    words = " ".join([start, *(f".{call}".replace(" ", "\0") for call in calls)])
    return (
        "\n    ".join(textwrap.wrap(words, 88, break_long_words=False, break_on_hyphens=False))
        .replace(" .", ".")
        .replace("\n   .", "\n    .")
        .replace("\0", " ")
    )


def runs_along_width(conv: Convolution) -> bool:
    """Whether it takes a signal of one row, whose samples a stream takes as rows."""
    return (
        conv.inputs[0].shape[1] == conv.result.shape[1] == 1
        and replace(conv.y, stride=1, dilation=1) == Axis()
    )


def layer(conv: Convolution, is_stream: bool) -> str:
    batch, height, width, channels = conv.inputs[0].shape
    y, x = conv.y, conv.x
    if is_stream:
        y, x, height, width = (x, Axis(), 1, 1) if runs_along_width(conv) else (y, x, 1, width)
    calls = [
        f"input({batch}, {height}, {width}, {channels})",
        f"filters({conv.result.shape[3]}, {y.kernel}, {x.kernel})",
    ]
    optional = [
        (y.stride * x.stride > 1, f"stride({y.stride}, {x.stride})"),
        (y.dilation * x.dilation > 1, f"dilation({y.dilation}, {x.dilation})"),
        (
            y.before + x.before + y.after + x.after > 0,
            f"pad({y.before}, {x.before}, {y.after}, {x.after})",
        ),
        (conv.groups > 1, f"groups({conv.groups})"),
        (conv.is_depthwise, "weight_layout(convkit::hwio)"),
        (conv.is_transposed, "transposed()"),
        (y.extra + x.extra > 0, f"output_padding({y.extra}, {x.extra})"),
        (is_stream, "time_axis(convkit::along_height)"),
    ]
    calls += [call for is_needed, call in optional if is_needed]
    if conv.function:
        calls.append(
            f"activation(convkit::{conv.function.kind}({real(conv.function.a) * (conv.function.kind == 'leaky_relu')}))"
        )
    elif conv.output.is_real and conv.bounds != UNBOUNDED:
        clamp = (
            "relu()"
            if conv.bounds == (0, math.inf)
            else f"clamp({real(conv.bounds[0])}, {real(conv.bounds[1])})"
        )
        calls.append(f"activation(convkit::{clamp})")
    return chained("convkit::layer{}", calls)
