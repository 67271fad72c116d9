"""Spells values in C++."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

OCTAL_ESCAPES = np.array([list(b"\\%03o" % byte) for byte in range(256)], np.uint8)


def type_of(dtype: object) -> str:
    return {"float32": "float", "float16": "convkit::half", "bool": "bool"}.get(
        str(dtype), f"std::{dtype}_t"
    )


def boolean(value: object) -> str:
    return "true" if value else "false"


def real(value: float) -> str:
    if math.isnan(value):
        return '__builtin_nanf("")'
    if math.isinf(value):
        return f"{'-' * (value < 0)}__builtin_inff()"
    if value == int(value) and abs(value) <= 1e6:
        return f"{value:.1f}F"
    return f"{np.format_float_scientific(np.float32(value), trim='0')}F"


def literal(value: float, dtype: object) -> str:
    if dtype == "float32":
        return real(value)
    if dtype == "float16":
        return f"{type_of(dtype)}({real(value)})"
    if dtype == "bool":
        return boolean(value)
    return "INT64_MIN" if value == -(2**63) else str(int(value))


def braced(items: Iterable[object]) -> str:
    """A tuple among the items gets braces of its own."""
    spelled = (braced(item) if isinstance(item, tuple) else str(item) for item in items)
    return f"{{{', '.join(spelled)}}}"


def array(name: str, values: NDArray[Any]) -> str:
    items = [literal(value, values.dtype.name) for value in values.ravel().tolist()]
    lines = (",".join(items[first : first + 24]) for first in range(0, len(items), 24))
    return f"constexpr {type_of(values.dtype)} {name}[] = {{\n" + ",\n".join(lines) + "};\n"


def as_spelled(values: NDArray[Any]) -> NDArray[Any]:
    """With the very bits that `array` gives them: all NaNs are alike."""
    if values.dtype.kind != "f":
        return values
    return np.where(np.isnan(values), np.nan, values).astype(values.dtype)


def listed(kind: str, name: str, items: Sequence[object]) -> str:
    if not items:
        return f"constexpr convkit::span<const {kind}> {name};"
    return f"constexpr {kind} {name}[] = {braced(items)};"


def function(signature: str, calls: Sequence[str]) -> list[str]:
    """It stops at the first call that fails."""
    *earlier, last = (call.replace(", at.", ",\n      at.") for call in calls)
    return [
        f"convkit::status {signature} {{",
        *(f"  if (const auto done = {call}; !done.ok()) return done;" for call in earlier),
        f"  return {last};",
        "}",
    ]


def long_string(data: bytes) -> str:
    """Compilers read bytes far faster as a string than as a list of numbers."""
    text = OCTAL_ESCAPES[np.frombuffer(data, np.uint8)].tobytes().decode()
    return "\n".join(f'"{text[first : first + 1024]}"' for first in range(0, len(text), 1024))


def quoted(text: str) -> str:
    """A string literal, for C++ or the assembler."""
    spelled = (
        chr(byte) if bytes([byte]).isalnum() or byte in b"/._- +,:()=" else f"\\{byte:03o}"
        for byte in text.encode(errors="surrogateescape")
    )
    return f'"{"".join(spelled)}"'


def chained(start: str, calls: list[str]) -> str:
    """A builder and its calls, on as many lines as they need."""
    lines = [start]
    for call in calls:
        if len(lines[-1]) + len(call) >= 88:
            lines.append("")
        lines[-1] += f".{call}"
    return textwrap.indent("\n".join(lines), "    ").lstrip()
