"""The files of each kind of export, beside the model's own: its build, its example and its README."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import jinja2

from .. import carried
from ..device.boards import is_cortex_m
from ..device.devices import Device
from ..emit.model import Model
from ..job import Job
from ..target.cores import NATIVE, native_flag
from .guard import target_of


class Kind(NamedTuple):
    public: str  # The folder of the model's own header.
    example: str  # That of its example.


# templates/ has a folder for each. NAME in a path stands for the model's.
KINDS = {
    "cmake": Kind("include", "example"),
    "arduino": Kind("src", "examples/NAME_example"),
    "zephyr": Kind("include", "sample/src"),
}
Sources = Mapping[Path, tuple[str, ...]]  # As `Product.sources` gives.


def for_cmake(word: str) -> str:
    """One argument, in which nothing is expanded."""
    return '"' + re.sub(r'([\\"$;])', r"\\\1", word) + '"'


def as_options(words: list[str]) -> str:
    return for_cmake("SHELL:" + shlex.join(words).replace("$<", "$<1:$><"))


def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"for_cmake": for_cmake, "as_options": as_options}
    return environment


def facts_of(
    job: Job, name: str, model: Model, sources: Sources, device: Device | None
) -> dict[str, object]:
    command, macros, ends = job.compiler.command, job.compiler.macros, model.layout.lifetimes
    first_flag = next((i for i, word in enumerate(command) if word[:1] == "-"), len(command))
    program, flags = command[:first_flag], command[first_flag:]
    return {
        "name": name,
        "NAME": name.upper(),
        "file": model.file,
        "target": target_of(job),
        "version": carried.version(),
        "options": model.options,
        "has_state": ends.has_state,
        "has_layers": bool(model.layers),
        "is_real": ends.outputs[0].number.is_real,
        "inputs": len(ends.inputs),
        "sources": {source.name: list(own) for source, own in sources.items()},
        "level": [word for word in flags if re.fullmatch(r"-O\w*", word)][-1:] or ["-O2"],
        "own_flags": [native_flag()] if job.core == NATIVE and not model.options.dispatch else [],
        "uses_xsimd": "xsimd" in model.machine.backend,
        "uses_fpu": "__ARM_FP" in macros,
        "program": [os.path.abspath(word) if "/" in word else word for word in program],
        "flags": flags,
        "device": device,
        "board": device and device.board,
        "has_dwt": is_cortex_m(macros) and macros.get("__ARM_ARCH_ISA_THUMB") == "2",
    }


def files_of(kind: str, facts: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """Each one's path and its text."""
    environment, name = templates(), str(facts["name"])
    for template in environment.list_templates():
        if template.startswith(f"{kind}/"):
            path = template.removeprefix(f"{kind}/").removesuffix(".j2")
            yield path.replace("NAME", name), environment.get_template(template).render(facts)
    borrowed = ["cycle_counter.hpp"] if facts["has_dwt"] else []
    if facts["board"] and kind == "cmake":
        borrowed += ["board.hpp", "cortex_m.cpp", "cortex_m.ld"]
    for file in borrowed:
        yield (
            f"{KINDS[kind].example.replace('NAME', name)}/{file}",
            (carried.BOARD / file).read_text(),
        )
