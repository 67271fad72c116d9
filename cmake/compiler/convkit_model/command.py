"""The command line: one call for other build systems, or one phase at a time for CMake."""

import argparse
import re
import sys
import traceback
from functools import partial
from pathlib import Path

from . import importers
from .build import Build, Product, Target
from .dispatch import Dispatch
from .errors import Refusal
from .ir import Graph, Shape, printed
from .network import Network
from .options import Options
from .target import flags
from .target.levels import Toolset
from .target.toolchain import Compiler, compile_as_noted, host_command, note_and_run

REFUSED, BUG = 1, 70


class ListOperators(argparse.Action):
    def __call__(
        self, parser: argparse.ArgumentParser, _: object, kind: object, *__: object
    ) -> None:
        try:
            print(importers.importer(str(kind)).operator_table())
        except Refusal as error:
            parser.exit(REFUSED, f"convkit: {error}\n")
        parser.exit()


def shape(text: str) -> Shape:
    if not re.fullmatch(r"[1-9][0-9]{0,9}(x[1-9][0-9]{0,9})*", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not like 1x3x48x320")
    return tuple(map(int, text.split("x")))


def toolset(text: str) -> Toolset:
    processor, compiler, version = text.split(",")
    return Toolset(processor, compiler, int(version.partition(".")[0]))


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="convkit-model",
        description="Compiles a .tflite or .onnx model into NAME.h, NAME.cpp and NAME.o.",
    )
    parser.add_argument("name", help="a C identifier, which starts every name in the header")
    parser.add_argument("model", type=Path)
    parser.add_argument("--output", type=Path, default=Path(), metavar="FOLDER")
    parser.add_argument("--max-arena", type=int, metavar="BYTES", help="the most RAM to take")
    parser.add_argument(
        "--max-flash",
        type=int,
        metavar="BYTES",
        help="the total to which weights and code may grow, for speed",
    )
    parser.add_argument(
        "--shape",
        type=shape,
        action="append",
        default=[],
        metavar="1x3x48x320",
        help="where the file leaves sizes open: once for each input, in the file's order",
    )
    parser.add_argument(
        "--stream", type=int, metavar="STEPS", help="take so many rows of the input at a time"
    )
    parser.add_argument(
        "--workers", type=int, metavar="COUNT", help="add calls that share the work among so many"
    )
    parser.add_argument(
        "--dispatch",
        action="store_true",
        help="pick the processor's best instruction set when the model runs",
    )
    parser.add_argument(
        "--fast-math",
        action="store_true",
        help="trade accuracy for speed: larger tiles, and half precision on Armv8.2",
    )
    parser.add_argument(
        "--compiler",
        default="c++ -O2",
        metavar="COMMAND",
        help="the C++ compiler with the target's flags (default: %(default)s)",
    )
    hosts = parser.add_mutually_exclusive_group()
    hosts.add_argument(
        "--host-compiler",
        metavar="COMMAND",
        help="a C++ compiler for this machine, which packs the weights (default: c++, g++ or clang++)",
    )
    hosts.add_argument(
        "--pack-natively",
        action="store_true",
        help="the target is this machine, so --compiler is the host's compiler too",
    )
    parser.add_argument(
        "--print-graphs",
        action="store_true",
        help="print the graph after the import, and after each pass that changes it",
    )
    parser.add_argument(
        "--operators",
        action=ListOperators,
        nargs="?",
        const="tflite",
        choices=importers.PACKAGES,
        help="list what a model of that format may hold, and exit",
    )
    phases = parser.add_mutually_exclusive_group()
    phases.add_argument("--write-probe", type=Path, nargs="+", help=argparse.SUPPRESS)
    phases.add_argument("--launch", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    phases.add_argument("--read-probe", type=Path, nargs="+", help=argparse.SUPPRESS)
    phases.add_argument("--measure", help=argparse.SUPPRESS)
    parser.add_argument("--objdump", default="", help=argparse.SUPPRESS)
    parser.add_argument("--toolset", type=toolset, help=argparse.SUPPRESS)
    parser.add_argument("--bare-metal", action="store_true", help=argparse.SUPPRESS)
    return parser.parse_args()


def compile_model(given: argparse.Namespace, include: Path) -> None:
    def watch(after: str, graph: Graph) -> None:
        if given.print_graphs:
            print(f"After {after}:\n{printed(graph)}\n")

    def host() -> Compiler:
        command = given.compiler if given.pack_natively else given.host_compiler
        return Compiler(command or host_command(), include)

    def noted(build: Build) -> Target:
        return Target(partial(compile_as_noted, build.file("_probe.cpp")), given.objdump)

    limits = given.max_arena, given.max_flash
    options = Options(
        *limits, given.shape, given.stream, given.workers, given.dispatch, given.fast_math
    )
    network = Network(given.model, options, watch)

    def product(tools: Toolset) -> Product:
        where = given.name, network, given.output
        return Dispatch(*where, tools) if given.dispatch else Build(*where)

    if given.write_probe:
        made = product(given.toolset)
        made.write_flags(flags.response_file(given.name, given.write_probe, not given.bare_metal))
        made.write_probe()
        made.write_dependencies()
    elif given.launch:
        note_and_run(given.launch)
    elif given.read_probe:
        product(given.toolset).write_sources(given.read_probe, host(), noted)
    elif given.measure:
        product(given.toolset).measure(given.objdump, given.measure)
    else:
        compiler = Compiler(given.compiler, include)
        product(Toolset.of(compiler.macros)).run_all(compiler, host())


def main(include: Path) -> int:
    """Returns the exit status."""
    given = parse()
    try:
        compile_model(given, include)
    except (Refusal, OSError) as error:
        print(f"convkit: {given.model}: {error}", file=sys.stderr)
        return REFUSED
    except Exception:
        print(
            f"convkit: {given.model}: this is a bug in convkit's model compiler, and no fault of "
            f"the model. Please report it, with the model if you can, and with this:\n\n"
            f"{traceback.format_exc()}",
            file=sys.stderr,
        )
        return BUG
    return 0
