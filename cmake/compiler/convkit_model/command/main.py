"""The `convkit` command."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from .. import carried
from ..check import text
from ..check.run import checked
from ..errors import require
from ..export import folder
from ..export.files import KINDS
from ..job import Job
from ..report import forms, measure
from ..target.cores import NATIVE, TARGETS, command_for
from ..target.toolchain import Compiler
from . import script, terminal
from .arguments import add_model, add_operators, add_tools, host_of, network_of
from .exits import REFUSED, complain, status_of

DIFFERS, UNCHECKED = 1, 2
EXAMPLES = """\
for example:
  convkit report model.tflite --target cortex-m4 --html report.html
  convkit check model.tflite --target cortex-m4
  convkit export model model.tflite --target cortex-m4 --as cmake --output firmware --run

`convkit COMMAND --help` has each command's options."""


def command_of(given: argparse.Namespace) -> str:
    return given.compiler or command_for(given.target or NATIVE, given.dispatch)


@contextmanager
def job_for(given: argparse.Namespace) -> Iterator[Job]:
    network, command = network_of(given), command_of(given)
    with (
        tempfile.TemporaryDirectory(prefix="convkit-") as scratch,
        terminal.progress_for(given.model.name) as progress,
    ):
        with progress.doing("reading it"):
            network.read()  # A bad file is told before a missing tool.
        compiler = Compiler(command, carried.HEADERS)
        host = host_of(given, command, carried.HEADERS)
        core = None if given.compiler else given.target or NATIVE
        yield Job(network, core, compiler, host, Path(scratch), progress)


def compile_model(given: argparse.Namespace) -> None:
    command = command_of(given) if given.compiler or given.target else script.DEFAULT_COMPILER
    script.compile_whole(given, command, carried.HEADERS)


def report(given: argparse.Namespace) -> None:
    if page := given.html:
        require(not page.is_dir(), f"the page {page} is a folder")
        require(page.resolve() != given.model.resolve(), "the page would overwrite the model")
    with job_for(given) as job:
        found = measure.measured(job)
    if page:
        page.parent.mkdir(parents=True, exist_ok=True)
        page.write_text(forms.as_page(found), "utf-8", "replace")
    if given.json:
        print(forms.as_json(found))
    else:
        forms.show(found, terminal.console())


def check(given: argparse.Namespace) -> int:
    with job_for(given) as job:
        result = checked(job, given.inputs)
    text.show(result, terminal.console())
    if result.culprit:
        complain(given.model, text.complaint(result, result.culprit))
    return DIFFERS if result.culprit else 0


def export(given: argparse.Namespace) -> None:
    require(given.kind == "cmake" or not given.run, "--run needs --as cmake")
    has_target = given.target or given.compiler or given.kind == "cmake"
    require(has_target, f"--as {given.kind} needs the board's core, as --target or --compiler")
    with job_for(given) as job:
        said = folder.export(job, given.name, given.kind, given.output, given.run)
    print(said)


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="convkit",
        description="From a .tflite or .onnx model to firmware.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action="version", version=f"convkit {carried.version()}")
    add_operators(top)
    commands = top.add_subparsers(metavar="COMMAND", required=True)

    def command(
        name: str, run: Callable[[argparse.Namespace], int | None], said: str, default: str = NATIVE
    ) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=said, description=f"{said[0].upper()}{said[1:]}.")
        own.set_defaults(work=run, refused=UNCHECKED if run is check else REFUSED)
        add_model(own, is_named=run in (compile_model, export))
        add_tools(own)
        targets = own.add_mutually_exclusive_group()
        targets.add_argument(
            "--target",
            choices=TARGETS,
            metavar="T",
            help=f"one of %(choices)s (default: {default})",
        )
        targets.add_argument(
            "--compiler",
            metavar="COMMAND",
            help="in place of a target: a C++ compiler, with its flags",
        )
        return own

    add = command(
        "report", report, "say whether a model fits a target, and where its time goes"
    ).add_argument
    add("--json", action="store_true", help="print it for a script")
    add("--html", type=Path, metavar="PAGE", help="also write it as one page, with pictures")

    said = "compare a compiled model with its format's own runtime (status 1 if they differ, 2 for trouble)"
    command("check", check, said).add_argument(
        "--inputs",
        type=Path,
        metavar="X.npz",
        help="an array for each input, by name or in order, with samples along the first axis (default: noise)",
    )

    add = command("export", export, "write a folder that builds with no Python").add_argument
    add("--as", dest="kind", choices=KINDS, required=True, help="the kind of library")
    add(
        "--output",
        type=Path,
        required=True,
        metavar="FOLDER",
        help="a new one, or an earlier export's",
    )
    add(
        "--run",
        action="store_true",
        help="then build its example with CMake, and run that here or under QEMU",
    )

    said = "write NAME.h, NAME.cpp and NAME.o, for your own build"
    command("compile", compile_model, said, script.DEFAULT_COMPILER).add_argument(
        "--output", type=Path, default=Path(), metavar="FOLDER", help="(default: this one)"
    )
    return top


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit status."""
    words, top = sys.argv[1:] if arguments is None else arguments, parser()
    if not words:
        top.print_help(sys.stderr)
        return 2
    given = top.parse_args(words)
    return status_of(partial(given.work, given), given.model, given.refused)
