"""The command line: one call for other build systems, or one phase at a time for CMake."""

import argparse
import re
import shlex
import subprocess
from pathlib import Path

from . import probe
from .files import Model
from .fuse import fuse
from .graph import ModelError, plain, require
from .lower import lower
from .memory import Planner
from .reader import read


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="convkit-model",
        description="Compiles a .tflite model into NAME.h, NAME.cpp and NAME.o.",
    )
    parser.add_argument("name", help="a C identifier, which starts every name in the header")
    parser.add_argument("model", type=Path)
    parser.add_argument("--output", type=Path, default=Path(), metavar="FOLDER")
    parser.add_argument("--max-arena", type=int, metavar="BYTES")
    parser.add_argument(
        "--compiler",
        default="c++ -O2",
        metavar="COMMAND",
        help="the C++ compiler with the target's flags (default: %(default)s)",
    )
    parser.add_argument(
        "--pack-natively",
        action="store_true",
        help="pack the weights with a program rather than in the compiler; the target must be this machine",
    )
    phases = parser.add_mutually_exclusive_group()
    phases.add_argument("--write-probe", action="store_true", help=argparse.SUPPRESS)
    phases.add_argument("--read-probe", type=Path, help=argparse.SUPPRESS)
    return parser.parse_args()


def compiler_command(text: str, include: Path) -> list[str]:
    command = shlex.split(text)
    macros = subprocess.run(
        [*command, "-dM", "-E", "-x", "c++", "-"], input=b"", stdout=subprocess.PIPE, check=True
    ).stdout
    limits = (
        ["-fconstexpr-steps=2147483647"]
        if b"__clang__" in macros
        else ["-fconstexpr-ops-limit=1099511627776", "-fconstexpr-loop-limit=2147483647"]
    )
    return [command[0], "-std=c++17", *command[1:], f"-I{include}", *limits]


def compile_model(arguments: argparse.Namespace, include: Path) -> None:
    name, folder, is_limited = (
        arguments.name,
        arguments.output.resolve(),
        arguments.max_arena is not None,
    )
    require(
        re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name),
        f"the name {plain(name)} is not a C identifier",
    )
    program = lower(read(arguments.model))
    fuse(program)
    folder.mkdir(parents=True, exist_ok=True)

    def file(suffix: str) -> str:
        return str(folder / f"{name}{suffix}")

    def compile_with(*words: str) -> None:
        subprocess.run([*compiler_command(arguments.compiler, include), *words], check=True)

    if not arguments.read_probe:
        Path(file("_probe.cpp")).write_text(probe.source(program, is_limited))
        if arguments.write_probe:
            return
        compile_with("-fno-lto", "-c", file("_probe.cpp"), "-o", file("_probe.o"))
    alignment, plans = probe.answers(
        program, is_limited, Path(arguments.read_probe or file("_probe.o")).read_bytes()
    )
    layout = Planner(program, plans, alignment).plan(arguments.max_arena)
    model = Model(name, plain(arguments.model.name), program, plans, layout)
    model.write(folder, arguments.pack_natively)
    print(model.table(), flush=True)
    if arguments.read_probe:
        return
    if arguments.pack_natively:
        compile_with(file("_packer.cpp"), "-o", file("_packer"))
        subprocess.run([file("_packer"), file("_weights.bin"), file("_packed.bin")], check=True)
    compile_with("-fno-lto", "-c", file(".cpp"), "-o", file(".o"))


def main(include: Path) -> str | None:
    """Returns why it failed, if it did."""
    arguments = parse()
    try:
        compile_model(arguments, include)
    except (ModelError, OSError, subprocess.CalledProcessError) as error:
        return f"convkit: {arguments.model}: {error}"
    return None
