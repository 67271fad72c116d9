"""Gathers an export: the model's sources, their headers, and the files of its kind."""

import copy
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

from .. import carried
from ..build import Product
from ..device.devices import Device, device_for
from ..emit import report
from ..emit.model import Model
from ..errors import Refusal, require
from ..job import Job
from ..target.tools import require_tool
from . import headers
from .files import KINDS, facts_of, files_of
from .guard import guard
from .output import earlier_files, replace_export

CMAKES_TARGETS = "all clean edit_cache help install package preinstall rebuild_cache test".split()
ENDINGS = ".cpp", ".h", "_constants.hpp", "_weights.bin"


class Export:
    def __init__(self, job: Job, name: str, kind: str, must_run: bool) -> None:
        self.job, self.name, self.kind, self.staged = job, name, kind, job.folder / "export"
        self.product: Product = job.product(name=name)
        cause = f"its header would hide the system's {name}.h: give it another name"
        require(not job.compiler.has_header(f"{name}.h"), cause)
        is_reserved = kind == "cmake" and name in CMAKES_TARGETS
        require(not is_reserved, f"CMake keeps the name {name} for itself: give it another")
        self.models: list[Model] = [
            replace(model, preamble=guard(job, name, model)) for model in job.prepare(self.product)
        ]
        cause = "Arduino gives all files the same flags, so it cannot take DISPATCH on this target"
        require(kind != "arduino" or len(self.models) == 1, cause)
        self.product.emit(self.models)
        self.sources = self.product.sources(self.models)
        self.device: Device | None = None
        try:
            self.device = device_for(job, self.models)
        except Refusal:
            if must_run:
                raise

    def place(self, path: str) -> Path:
        placed = self.staged / path
        placed.parent.mkdir(parents=True, exist_ok=True)
        return placed

    def add_sources(self) -> None:
        for source in self.sources:
            for file in filter(Path.exists, (source.with_name(source.stem + e) for e in ENDINGS)):
                folder = KINDS[self.kind].public if file.name == f"{self.name}.h" else "src"
                shutil.copyfile(file, self.place(f"{folder}/{file.name}"))
        code = "".join(source.read_text() for source in self.sources)
        compilers = [self.job.compiler.with_flags(*flags) for flags in self.sources.values()]
        for path, text in headers.needed(compilers, code).items():
            self.place(f"src/{path}").write_text(text)
        shutil.copyfile(carried.LICENCE, self.place("src/convkit/LICENSE"))

    def add_own_files(self) -> None:
        facts = facts_of(self.job, self.name, self.models[0], self.sources, self.device)
        for path, text in files_of(self.kind, facts):
            self.place(path).write_text(text, "utf-8", "surrogateescape")

    def flash(self) -> int:
        """It builds the folder's own files, so an export that is written is one that compiles."""
        compiler, total = copy.copy(self.job.sectioned), 0
        is_lacking = ("-I", "-fconstexpr") if self.kind == "arduino" else ("-I",)
        compiler.flags = [flag for flag in compiler.flags if not flag.startswith(is_lacking)]
        folders = (f"-I{self.staged / each}" for each in ("src", KINDS[self.kind].public))
        compiler, built = compiler.with_flags(*folders), self.job.folder / "exported.o"
        for source, flags in self.sources.items():
            with self.job.progress.doing(f"compiling the exported {source.name}"):
                compiler.with_flags(*flags).compile(self.staged / "src" / source.name, built)
            total += self.product.flash_of(compiler.objdump(), str(built))
        return total

    def built_example(self, folder: Path) -> list[str]:
        """The command that runs it. The build is quiet unless it fails."""
        assert self.device
        built = self.job.folder / "example"
        with self.job.progress.doing("building its example with CMake"):
            for words in (["-S", str(folder.resolve() / "example"), "-B"], ["--build"]):
                command = ["cmake", *words, str(built)]
                done = subprocess.run(command, capture_output=True, text=True, errors="replace")
                cause = f"its example could not be built:\n{done.stdout}{done.stderr}"
                require(done.returncode == 0, cause)
        return [*self.device.with_console, str(built / f"{self.name}_example")]


def export(job: Job, name: str, kind: str, folder: Path, must_run: bool) -> str:
    """Returns what to tell the user."""
    earlier_files(folder, name)
    if must_run:
        require_tool("cmake")
        device_for(job).require_emulator()
    made = Export(job, name, kind, must_run)
    made.add_sources()
    made.add_own_files()
    totals = report.totals(name, made.flash(), *report.sizes_of(made.models))
    replace_export(folder, name, made.staged)
    said = f"{totals}\nIt is in {folder}, where README.md says how to use it."
    if must_run and made.device:
        done = subprocess.run(made.built_example(folder), input="", capture_output=True, text=True)
        require(done.returncode == 0, f"its example failed:\n{done.stdout}{done.stderr}")
        said += f"\nIts example, {made.device.description}:\n\n{done.stdout.rstrip()}"
    return said
