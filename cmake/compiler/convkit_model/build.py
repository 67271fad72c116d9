"""The phases of one model's build, from its graph to its object."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from . import importers
from .emit import report
from .emit.constants import Constants
from .emit.header import header
from .emit.model import Model
from .emit.source import source
from .errors import Refusal, own_fault, plain, require
from .memory.flash import fit_flash
from .memory.layout import Layout
from .memory.planner import Planner
from .network import Network
from .ops.convolution import Convolution
from .options import MOST_WORKERS
from .progress import Progress
from .target import packer
from .target.probe import Form, Machine, Plans, machine_in, source_of
from .target.toolchain import Compiler, flash_bytes


class Target(NamedTuple):
    compile: Callable[[Path, Path], None]  # From a source to an object.
    objdump: str

    @staticmethod
    def of(compiler: Compiler) -> "Target":
        return Target(compiler.compile, compiler.objdump())


class Product(ABC):
    """A header and a library. CMake calls the phases one at a time, and `run_all` calls them all."""

    def __init__(self, name: str, network: Network, folder: Path) -> None:
        is_identifier = re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name)
        require(is_identifier, f"the name {plain(name)} is not a C identifier")
        workers = network.options.workers
        require(
            workers is None or 1 <= workers <= MOST_WORKERS,
            f"it can have 1 to {MOST_WORKERS} workers",
        )
        self.name, self.network, self.folder = name, network, folder.resolve()

    def file(self, suffix: str) -> Path:
        return Path(self.folder, f"{self.name}{suffix}")

    def write(self, suffix: str, text: str) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self.file(suffix).write_text(text, "utf-8", "surrogateescape")

    def write_flags(self, flags: str) -> None:
        self.write("_compile.rsp", flags)

    def write_dependencies(self) -> None:
        """In Make's syntax: the files that hold the model."""

        def escaped(path: Path) -> str:
            return re.sub(r"([ #\\])", r"\\\1", path.as_posix()).replace("$", "$$")

        files = " ".join(escaped(path.absolute()) for path in importers.files_of(self.network.file))
        self.write(".d", f"{escaped(self.file('_compile.rsp'))}: {files}\n")

    @abstractmethod
    def write_probe(self) -> None: ...

    @abstractmethod
    def write_sources(
        self, probed: Sequence[Path], host: Compiler, target_of: Callable[["Build"], Target]
    ) -> list["Build"]:
        """From the probes' objects. Under a limit on flash, it compiles the builds that it gives."""

    @abstractmethod
    def run_all(self, compiler: Compiler, host: Compiler) -> None: ...

    def write_sizes(self, models: Sequence[Model]) -> None:
        sizes = {
            "weights": sum(model.weight_bytes(*model.layout.lifetimes.nodes) for model in models),
            "arena": max(model.layout.bytes for model in models),
            "state": models[0].state.bytes * models[0].layout.lifetimes.has_state,
        }
        self.write("_sizes.json", json.dumps(sizes))

    def report(self, models: Sequence[Model]) -> None:
        """The table is the last one's."""
        lines = report.table(models[-1]), *report.on_targets(models, self.network.options)
        print("\n".join(lines), flush=True)

    def flash_of(self, objdump: str, built: str) -> int:
        flash = flash_bytes(objdump, built)
        cause = (
            f"a limit on its flash needs an objdump that reads its object, and '{objdump}' does not"
        )
        require(flash > 0 or self.network.options.max_flash is None, cause)
        return flash

    def measure(self, objdump: str, built: str) -> None:
        sizes = json.loads(self.file("_sizes.json").read_text())
        flash, limit = self.flash_of(objdump, built), self.network.options.max_flash
        require(
            limit is None or flash <= limit,
            f"it takes {flash} bytes of flash, over the limit of {limit}, since it was "
            "built with flags that its probe did not have: give them to the model's target",
        )
        print(report.totals(self.name, flash, **sizes))


class Build(Product):
    """For one instruction set."""

    def __init__(self, name: str, network: Network, folder: Path) -> None:
        super().__init__(name, network, folder)
        self.progress = Progress(name)

    def write_probe(self) -> None:
        self.write("_probe.cpp", source_of(self.network.probes))

    def write_sources(
        self, probed: Sequence[Path], host: Compiler, target_of: Callable[["Build"], Target]
    ) -> list["Build"]:
        model = self.make(probed[0], host, target_of(self), self.network.options.max_flash)
        self.write_sizes([model])
        self.report([model])
        return [self]

    def make(self, probed: Path, host: Compiler, target: Target, max_flash: int | None) -> Model:
        compiled, probes = probed.read_bytes(), self.network.probes
        machine, options = machine_in(compiled), self.network.options
        form = Form(machine.form) if machine.form in probes else Form.PLAIN
        plans, models = probes[form].answers(compiled), list[Model]()
        planner = Planner(self.network.forms[form], machine.alignment, options.workers is not None)

        def lay_out(offered: Plans) -> Layout:
            with self.progress.doing("planning the arena"):
                return planner.plan(offered, options.max_arena)

        def build(layout: Layout) -> int:
            models[:] = [self.write_model(layout, machine, host)]
            self.compile_model(target, "to see what fits in the flash")
            return self.flash_of(target.objdump, str(self.file(".o")))

        if max_flash is None:
            return self.write_model(lay_out(plans), machine, host)
        try:
            fit_flash(plans, max_flash, lay_out, build)
        except Refusal:
            for suffix in (".h", ".cpp", ".o"):
                self.file(suffix).unlink(missing_ok=True)
            raise
        return models[0]

    def write_model(self, layout: Layout, machine: Machine, host: Compiler) -> Model:
        chosen = {
            node: (node.op.for_library(machine.keeps_narrow_weights(node)), plan)
            for node, plan in layout.plans.items()
            if isinstance(node.op, Convolution)
        }
        network = self.network
        with self.progress.doing(f"packing the weights of {len(chosen)} layers"):
            packed = packer.pack(host, self.file(""), machine, chosen)
            file, (_, delay) = plain(network.file.name), network.optimised
            model = Model(
                self.name, file, machine, layout, chosen, packed, delay, network.options.workers
            )
            constants = Constants(self.name, machine.alignment, sum(map(len, packed.values())))
            code = source(model, constants, network.state_tag)
            constants.write(self.folder)
        self.write(".h", header(model, self.name))
        self.write(".cpp", code)
        return model

    def compile_probe(self, target: Target) -> Path:
        with self.progress.doing("choosing each layer's algorithm"):
            target.compile(self.file("_probe.cpp"), self.file("_probe.o"))
        return self.file("_probe.o")

    def compile_model(self, target: Target, remark: str) -> None:
        with (
            own_fault("the compiler took the probe, but not the generated C++"),
            self.progress.doing(
                f"compiling {len(self.network.optimised[0].nodes)} layers, {remark}"
            ),
        ):
            target.compile(self.file(".cpp"), self.file(".o"))

    def compile_last(self, target: Target) -> None:
        if self.network.options.max_flash is None:
            self.compile_model(target, "which is the last phase")

    def run_all(self, compiler: Compiler, host: Compiler) -> None:
        target = Target.of(compiler)
        self.write_probe()
        self.write_sources([self.compile_probe(target)], host, lambda _: target)
        self.compile_last(target)
        self.measure(target.objdump, str(self.file(".o")))
