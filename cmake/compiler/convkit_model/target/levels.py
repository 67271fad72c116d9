"""The instruction sets that DISPATCH builds a model for, beyond the compiler's own."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..ir import Node
from ..ops.convolution import Convolution


class Toolset(NamedTuple):
    processor: str  # "x86_64", "aarch64_linux", or anything else for none.
    compiler: str  # As CMake names it.
    version: int

    @staticmethod
    def of(values: Mapping[str, str]) -> "Toolset":
        """From a compiler's predefined macros."""
        is_arm = "__aarch64__" in values and "__linux__" in values
        processor = "x86_64" if "__x86_64__" in values else "aarch64_linux" * is_arm
        if "__clang__" not in values:
            return Toolset(processor, "GNU", int(values.get("__GNUC__", 0)))
        compiler = "Apple" * ("__apple_build_version__" in values) + "Clang"
        return Toolset(processor, compiler, int(values["__clang_major__"]))

    @property
    def knows_avx_vnni(self) -> bool:
        """As machine/detect.hpp has it."""
        return self.version >= {"GNU": 11, "Clang": 19}.get(self.compiler, self.version + 1)


class Level(NamedTuple):
    name: str  # machine/detect.hpp has a test for each, named has_NAME.
    flags: tuple[str, ...]
    serves: frozenset[str]  # The kinds of convolution that gain from it.


ANY, INTEGERS = frozenset({"integer", "float", "fast"}), frozenset({"integer"})
AVX2 = "-mavx2", "-mfma"
AVX512 = *AVX2, "-mavx512vl", "-mavx512bw", "-mavx512dq", "-mavx512cd"
ARMV82 = "-march=armv8.2-a+dotprod+fp16"

# The later is the better. cmake/convkit-model.cmake has each processor's count.
LEVELS = {
    "x86_64": (
        Level("avx2", AVX2, ANY),
        Level("avx_vnni", (*AVX2, "-mavxvnni"), INTEGERS),
        Level("avx512", AVX512, ANY),
        Level("avx512_vnni", (*AVX512, "-mavx512vnni"), INTEGERS),
    ),
    "aarch64_linux": (
        Level("dot_and_half", (ARMV82,), INTEGERS | {"fast"}),
        Level("matrices", (f"{ARMV82}+i8mm+bf16",), INTEGERS),
    ),
}


def kinds_in(nodes: Sequence[Node], fast_math: bool) -> set[str]:
    real = "fast" if fast_math else "float"
    results = (node.op.result for node in nodes if isinstance(node.op, Convolution))
    return {real if result.is_real else "integer" for result in results}


def levels_for(toolset: Toolset, kinds: set[str]) -> list[Level | None]:
    """None stands for each that would gain nothing, or that the compiler lacks."""
    return [
        level
        if level.serves & kinds and (level.name != "avx_vnni" or toolset.knows_avx_vnni)
        else None
        for level in LEVELS.get(toolset.processor, ())
    ]


def is_baseline(backend: str, kinds: set[str]) -> bool:
    """Whether it lacks the first level, which the model would gain from."""
    if re.search(r"_(s?sse\d+|avx)(_|$)", backend):
        return bool(kinds)
    lacks_dot = "_a64" in backend and "_dot" not in backend
    return lacks_dot and bool(kinds & LEVELS["aarch64_linux"][0].serves)
