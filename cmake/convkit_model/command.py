"""The command line: one call for other build systems, or one phase at a time for CMake."""

import argparse
import json
import re
import subprocess
from functools import cached_property
from pathlib import Path

from . import flags, probe
from .files import Model
from .fuse import fuse
from .graph import ModelError, plain, require
from .lower import Program, lower
from .memory import Planner
from .reader import read
from .toolchain import Compiler, flash_bytes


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
    phases.add_argument("--write-probe", type=Path, nargs="+", help=argparse.SUPPRESS)
    phases.add_argument("--read-probe", type=Path, help=argparse.SUPPRESS)
    phases.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    parser.add_argument("--bare-metal", action="store_true", help=argparse.SUPPRESS)
    return parser.parse_args()


class Build:
    """The phases of one model's build."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments, self.name = arguments, arguments.name
        self.folder = arguments.output.resolve()
        self.is_limited = arguments.max_arena is not None
        require(
            re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", self.name),
            f"the name {plain(self.name)} is not a C identifier",
        )

    def file(self, suffix: str) -> Path:
        return Path(self.folder, f"{self.name}{suffix}")

    @cached_property
    def program(self) -> Program:
        program = lower(read(self.arguments.model))
        fuse(program)
        return program

    def write_probe(self) -> None:
        source = probe.source(self.program, self.is_limited)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.file("_probe.cpp").write_text(source)

    def write_flags(self, listings: list[Path]) -> None:
        texts = flags.response_files(self.name, listings, not self.arguments.bare_metal)
        self.folder.mkdir(parents=True, exist_ok=True)
        for suffix, text in zip(("_compile.rsp", "_link.rsp"), texts, strict=True):
            self.file(suffix).write_text(text, "utf-8", "surrogateescape")

    def write_sources(self, probed: Path) -> None:
        compiled = probed.read_bytes()
        alignment, plans = probe.answers(self.program, self.is_limited, compiled)
        layout = Planner(self.program, plans, alignment).plan(self.arguments.max_arena)
        origin = plain(self.arguments.model.name)
        model = Model(self.name, origin, self.program, plans, layout, probe.arm_profile(compiled))
        model.write(self.folder, self.arguments.pack_natively)
        print(model.table(), flush=True)

    def measure(self, objdump: str, built: str) -> None:
        sizes = json.loads(self.file("_sizes.json").read_text())
        total, weights = flash_bytes(objdump, built), sizes["weights"]
        flash = (
            f"{total} bytes of flash ({weights} of weights, {total - weights} of code and tables)"
            if total > 0
            else f"{weights} bytes of weights in flash, beside code that {objdump} could not measure"
        )
        print(f"{self.name}: {flash}, and an arena of {sizes['arena']} bytes of RAM")

    def run_all(self, compiler: Compiler) -> None:
        def file(suffix: str) -> str:
            return str(self.file(suffix))

        self.write_probe()
        compiler.run("-c", file("_probe.cpp"), "-o", file("_probe.o"))
        self.write_sources(self.file("_probe.o"))
        if self.arguments.pack_natively:
            compiler.run(file("_packer.cpp"), "-o", file("_packer"))
            subprocess.run([file("_packer"), file("_weights.bin"), file("_packed.bin")], check=True)
        compiler.run("-c", file(".cpp"), "-o", file(".o"))
        self.measure(compiler.objdump(), file(".o"))


def compile_model(arguments: argparse.Namespace, include: Path) -> None:
    build = Build(arguments)
    if arguments.write_probe:
        build.write_flags(arguments.write_probe)
        build.write_probe()
    elif arguments.read_probe:
        build.write_sources(arguments.read_probe)
    elif arguments.measure:
        build.measure(*arguments.measure)
    else:
        build.run_all(Compiler(arguments.compiler, include))


def main(include: Path) -> str | None:
    """Returns why it failed, if it did."""
    arguments = parse()
    try:
        compile_model(arguments, include)
    except (ModelError, OSError, subprocess.CalledProcessError) as error:
        return f"convkit: {arguments.model}: {error}"
    return None
