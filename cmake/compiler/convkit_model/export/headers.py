"""Picks the library's headers that a model calls, and that its target's compiler takes anything from."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from ..carried import HEADERS
from ..target.toolchain import Compiler

OPERATORS = HEADERS / "convkit/operators.hpp"
INCLUDE = re.compile(r'^#include "(.*)"\n', re.M)


def contributing(compiler: Compiler, includes: str) -> set[Path]:
    """Those that leave a line of code or a macro, once they are preprocessed."""
    found, file = set[str](), ""
    for line in compiler.preprocess(includes, *compiler.flags, "-dD").splitlines():
        if marker := re.match(r'# \d+ ".*/(convkit/(?:(?!convkit/).)*)"|# \d+ "', line):
            file = marker[1] or ""
        elif file and line.strip():
            found.add(file)
    return {path for name in found if (path := (HEADERS / name).resolve()).is_file()}


def called(code: str) -> list[str]:
    """The headers of operators.hpp that may declare a name in the code. Their declarations are the
    lines that start with a letter."""
    names = set(re.findall(r"\bops::(\w+)", code))

    def declares(name: str) -> bool:
        lines = re.findall(r"^\w.*", (OPERATORS.parent / name).read_text(), re.M)
        return not names.isdisjoint(re.findall(r"(\w+)(?=\(| [{=:]|;)", "\n".join(lines)))

    offered = INCLUDE.findall(OPERATORS.read_text())
    return [name for name in offered if not name.startswith("operator/") or declares(name)]


def needed(compilers: list[Compiler], code: str) -> Mapping[str, str]:
    """By path. One that is left out gives way to what it includes, wherever it was included."""
    fronts = [*called(code), *re.findall(r'#include "convkit/(\w+/.*)"', code)]
    includes = "".join(f'#include "convkit/{name}"\n' for name in fronts)
    kept = {OPERATORS, *(OPERATORS.parent / name for name in fronts)}
    kept = kept.union(*(contributing(compiler, includes) for compiler in compilers))
    return {path.relative_to(HEADERS).as_posix(): trimmed(path, kept) for path in sorted(kept)}


def trimmed(path: Path, kept: set[Path]) -> str:
    def reached(header: Path) -> list[Path]:
        if header in kept:
            return [header]
        names = INCLUDE.findall(header.read_text())
        return [found for name in names for found in reached((header.parent / name).resolve())]

    def respelled(include: re.Match[str]) -> str:
        headers = [it for it in reached((path.parent / include[1]).resolve()) if it not in seen]
        seen.update(headers)
        names = (Path(os.path.relpath(it, path.parent)).as_posix() for it in dict.fromkeys(headers))
        return "".join(f'#include "{name}"\n' for name in names)

    seen = set[Path]()
    return INCLUDE.sub(respelled, path.read_text())
