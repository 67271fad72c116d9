"""The arguments that the command lines share, and what is made of them."""

import argparse
import re
from pathlib import Path

from .. import importers
from ..errors import Refusal
from ..ir import Graph, Shape, printed
from ..network import Network
from ..options import Options
from ..target.toolchain import Compiler, host_command
from .exits import REFUSED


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


def add_operators(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--operators",
        action=ListOperators,
        nargs="?",
        const="tflite",
        choices=importers.PACKAGES,
        help="list what a model of that format may hold, and exit",
    )


def add_model(parser: argparse.ArgumentParser, is_named: bool) -> None:
    if is_named:
        parser.add_argument(
            "name", metavar="NAME", help="a C identifier, which starts every name in the header"
        )
    parser.add_argument("model", metavar="FILE", type=Path, help="a .tflite or .onnx file")
    add = parser.add_argument_group("how the model is built").add_argument
    add("--max-arena", type=int, metavar="BYTES", help="the most RAM to take")
    add(
        "--max-flash",
        type=int,
        metavar="BYTES",
        help="the total to which weights and code may grow, for speed",
    )
    add(
        "--shape",
        dest="shapes",
        type=shape,
        action="append",
        default=[],
        metavar="1x3x48x320",
        help="where the file leaves sizes open: once for each input, in the file's order",
    )
    add("--stream", type=int, metavar="STEPS", help="take so many rows of the input at a time")
    add("--workers", type=int, metavar="COUNT", help="add calls that share the work among so many")
    add(
        "--dispatch",
        action="store_true",
        help="pick the processor's best instruction set when the model runs",
    )
    add(
        "--fast-math",
        action="store_true",
        help="trade accuracy for speed: larger tiles, and half precision on Armv8.2",
    )
    add(
        "--section", metavar="NAME", help="the linker section of the weights, as for external flash"
    )
    add("--self-test", action="store_true", help="add a call that tests the model on the device")
    add("--profile", action="store_true", help="add a call that times each layer on the device")


def add_tools(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("rarely needed")
    hosts = group.add_mutually_exclusive_group()
    hosts.add_argument(
        "--host-compiler",
        metavar="COMMAND",
        help="a C++ compiler for this machine, which packs the weights (default: c++, g++ or clang++)",
    )
    hosts.add_argument(
        "--pack-natively",
        action="store_true",
        help="the target is this machine, so its compiler is the host's too",
    )
    group.add_argument(
        "--print-graphs",
        action="store_true",
        help="print the graph after the import, and after each pass that changes it",
    )


def network_of(given: argparse.Namespace) -> Network:
    def watch(after: str, graph: Graph) -> None:
        if given.print_graphs:
            print(f"After {after}:\n{printed(graph)}\n")

    options = Options(
        **{key: value for key, value in vars(given).items() if key in Options._fields}
    )
    return Network(given.model, options, watch)


def host_of(given: argparse.Namespace, compiler: str, include: Path) -> Compiler:
    command = compiler if given.pack_natively else given.host_compiler
    return Compiler(command or host_command(), include)
