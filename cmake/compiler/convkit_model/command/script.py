"""cmake/convkit-model.py: one call for other build systems, or one phase at a time for CMake.

It needs only the package that reads the model's file.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

from ..build import Build, Product, Target
from ..dispatch import product_of
from ..progress import Progress
from ..target import flags
from ..target.levels import Toolset
from ..target.toolchain import Compiler, compile_as_noted, note_and_run
from ..target.tools import NO_XSIMD
from .arguments import add_model, add_operators, add_tools, host_of, network_of
from .exits import status_of

DESCRIPTION = "Compiles a .tflite or .onnx model into NAME.h, NAME.cpp and NAME.o."
DEFAULT_COMPILER = "c++ -O2"


def toolset(text: str) -> Toolset:
    processor, compiler, version = text.split(",")
    return Toolset(processor, compiler, int(version.partition(".")[0]))


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="convkit-model", description=DESCRIPTION)
    parser.add_argument("--output", type=Path, default=Path(), metavar="FOLDER")
    parser.add_argument(
        "--compiler",
        default=DEFAULT_COMPILER,
        metavar="COMMAND",
        help="the C++ compiler with the target's flags (default: %(default)s)",
    )
    add_model(parser, is_named=True)
    add_tools(parser)
    add_operators(parser)
    phases = parser.add_mutually_exclusive_group()
    phases.add_argument("--write-probe", type=Path, nargs="+", help=argparse.SUPPRESS)
    phases.add_argument("--launch", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    phases.add_argument("--read-probe", type=Path, nargs="+", help=argparse.SUPPRESS)
    phases.add_argument("--measure", help=argparse.SUPPRESS)
    parser.add_argument("--objdump", default="", help=argparse.SUPPRESS)
    parser.add_argument("--toolset", type=toolset, help=argparse.SUPPRESS)
    parser.add_argument("--bare-metal", action="store_true", help=argparse.SUPPRESS)
    return parser.parse_args()


def product_for(given: argparse.Namespace, tools: Toolset) -> Product:
    return product_of(given.name, network_of(given), given.output, Progress(given.name), tools)


def compile_whole(given: argparse.Namespace, command: str, include: Path) -> None:
    compiler = Compiler(command, include)
    product = product_for(given, Toolset.of(compiler.macros))
    if compiler.lacks_xsimd:
        print(f"convkit: warning: {NO_XSIMD}", file=sys.stderr)
    product.run_all(compiler, host_of(given, command, include))


def run_phase(given: argparse.Namespace, include: Path) -> None:
    def noted(build: Build) -> Target:
        return Target(partial(compile_as_noted, build.file("_probe.cpp")), given.objdump)

    if given.write_probe:
        made = product_for(given, given.toolset)
        made.write_flags(flags.response_file(given.name, given.write_probe, not given.bare_metal))
        made.write_probe()
        made.write_dependencies()
    elif given.launch:
        note_and_run(given.launch)
    elif given.read_probe:
        made, host = product_for(given, given.toolset), host_of(given, given.compiler, include)
        made.report(made.write_sources(given.read_probe, host, noted))
    elif given.measure:
        product_for(given, given.toolset).measure(given.objdump, given.measure)
    else:
        compile_whole(given, given.compiler, include)


def main(include: Path) -> int:
    """Returns the exit status."""
    given = parse()
    return status_of(partial(run_phase, given, include), given.model)
