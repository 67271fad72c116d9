"""Links a model with runner.cpp, and runs that wherever the target's code can run."""

import re
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..build import Product
from ..carried import BOARD
from ..cycles.a64.tracing import CORES
from ..cycles.plugins import NoPlugin
from ..dispatch import Dispatch
from ..emit.front import picker
from ..emit.model import Model
from ..emit.report import sizes_of
from ..errors import Obstacle, Refusal, refuse, require
from ..job import Job
from ..target.cores import NATIVE
from ..target.toolchain import Compiler
from ..target.tools import require_tool
from .boards import Board, board_for, is_cortex_m
from .script import Record, Script, records_in

HERE = Path(__file__).parent
# The macro of each processor, with QEMU's name for it.
PROCESSORS = {
    "__x86_64__": "x86_64",
    "__i386__": "i386",
    "__aarch64__": "aarch64",
    "__arm__": "arm",
}
SYSTEMS = "__linux__", "__ANDROID__", "__APPLE__", "_WIN32", "__wasm__", "__riscv"
FAULT = 100  # The status that a board's handler gives.


class Unrunnable(Refusal):
    """Through no fault of the model's code."""


@dataclass(frozen=True)
class Device:
    compiler: Compiler
    description: str
    emulator: Sequence[str] = ()  # Its last word comes just before the program.
    board: Board | None = None
    modelled_core: str | None = None  # If there is a model of its cycles.

    def link(self, built: Path) -> Path:
        """From the object of a model named `net`, beside its header."""
        if board := self.board:
            own = [HERE / "on_board.cpp", BOARD / "cortex_m.cpp", f"-DTIMER={board.timer}"]
            own += [*board.link_flags, "-T", BOARD / "cortex_m.ld"]
        else:
            own = [HERE / "on_computer.cpp", *self.static]
        program, folders = built.with_name("runner"), (f"-I{built.parent}", f"-I{BOARD}")
        self.compiler.run(*map(str, (*folders, HERE / "runner.cpp", built, *own, "-o", program)))
        return program

    def require_emulator(self) -> None:
        for program in self.emulator[:1]:
            require_tool(program)

    @property
    def static(self) -> list[str]:
        return ["-static"] * bool(self.emulator)

    @property
    def with_console(self) -> list[str]:
        """The emulator, with what a board prints on its standard output."""
        console = ["-chardev", "stdio,id=out", "-semihosting-config", "chardev=out"]
        return [*self.emulator[:1], *console * bool(self.board), *self.emulator[1:]]

    def start(self, program: Path, options: Sequence[str] = ()) -> subprocess.CompletedProcess[str]:
        command = [*self.emulator[:1], *options, *self.emulator[1:], str(program)]
        return subprocess.run(
            command, cwd=program.parent, input="", capture_output=True, text=True, errors="replace"
        )

    def run(self, program: Path, script: Script, options: Sequence[str] = ()) -> list[Record]:
        """The options are QEMU's."""
        program.with_name("script").write_bytes(script)
        records = program.with_name("records")
        records.unlink(missing_ok=True)
        done = self.start(program, options)
        said, status = " ".join(done.stderr.split()[-40:]), done.returncode
        if not records.exists():
            kind = NoPlugin if "-plugin" in options else Refusal
            raise kind(Obstacle(f"it could not be started {self.description}: {said}"))
        if status == -signal.SIGILL:
            raise Unrunnable(Obstacle(f"it has instructions that do not run {self.description}"))
        require(0 <= status < FAULT, f"it crashed {self.description} (status {status}): {said}")
        if status != 0:
            cause = f"it gave the status {status} for an input, as for an index outside its axis"
            raise Unrunnable(Obstacle(cause))
        return [*records_in(records.read_bytes())]

    def picked(self, product: Product, models: Sequence[Model]) -> Model:
        """The one that runs here."""
        if not isinstance(product, Dispatch) or len(models) == 1:
            return models[0]
        product.write("_picker.cpp", picker(product.tests_of(models)))
        source, program = product.file("_picker.cpp"), product.file("_picker")
        self.compiler.run(str(source), *self.static, "-o", str(program))
        return models[self.start(program).returncode]


def platform_of(compiler: Compiler) -> set[str]:
    return {macro for macro in (*PROCESSORS, *SYSTEMS) if macro in compiler.macros}


def named_core(compiler: Compiler) -> str:
    return "".join(re.findall(r"(?:^| )-mcpu=([\w-]+)", " ".join(compiler.command))[-1:])


def nearest_core(compiler: Compiler) -> str | None:
    """Of the application cores that have a model. None of those runs SVE."""
    macros = compiler.macros
    if "__ARM_FEATURE_SVE" in macros:
        return None
    if "__ARM_FEATURE_MATMUL_INT8" in macros or "__ARM_FEATURE_BF16" in macros:
        return "neoverse-v2"
    return named_core(compiler) if named_core(compiler) in CORES else "neoverse-n1"


def device_for(job: Job, models: Sequence[Model] = ()) -> Device:
    """A board has room for the models, if they are known yet."""
    compiler, platform = job.compiler, platform_of(job.compiler)
    if is_cortex_m(compiler.macros):
        (weights, arena, state), core = sizes_of(models), named_core(compiler)
        board = board_for(compiler.macros, core == "cortex-m7", weights, arena + state)
        where, modelled = f"on QEMU's {board.name}", core if core == "cortex-m4" else None
        return Device(compiler, where, [*board.emulator, "-kernel"], board, modelled)
    if job.core in (None, NATIVE) and platform == platform_of(job.host):
        return Device(compiler, "on this machine")
    is_little_endian = "LITTLE" in compiler.macros["__BYTE_ORDER__"]
    for macro, name in PROCESSORS.items():
        if platform == {macro, "__linux__"} and is_little_endian:
            modelled = nearest_core(compiler) if name == "aarch64" else None
            cpu = CORES[modelled][0] if modelled else "max"
            return Device(compiler, "under QEMU", [f"qemu-{name}", "-cpu", cpu], None, modelled)
    refuse("only code for this machine, for Cortex-M and for Linux on Arm or x86 can be run here")
