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
from .errors import Refusal, counted, own_fault, plain, require
from .memory.flash import fit_flash
from .memory.layout import Layout
from .memory.planner import Planner
from .network import Network
from .ops.convolution import Convolution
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

    def __init__(
        self, name: str, network: Network, folder: Path, progress: Progress | None = None
    ) -> None:
        is_identifier = re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name)
        require(is_identifier, f"the name {name!r} is not a C identifier")
        self.name, self.network, self.folder = name, network, folder.resolve()
        self.progress = progress or Progress(name)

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
    ) -> list[Model]:
        """From the probes' objects. It gives a model for each instruction set, the best last."""

    @abstractmethod
    def prepare(self, compiler: Compiler, host: Compiler) -> list[Model]:
        """Both of those, with the probes' compiling between them."""

    @abstractmethod
    def emit(self, models: Sequence[Model]) -> None:
        """Writes the sources of those models, or of changed copies of them."""

    @abstractmethod
    def sources(self, models: Sequence[Model]) -> dict[Path, tuple[str, ...]]:
        """Each with the flags that it needs beyond the compiler's."""

    @abstractmethod
    def compile(self, compiler: Compiler, models: Sequence[Model]) -> Path:
        """Gives the one object."""

    def run_all(self, compiler: Compiler, host: Compiler) -> None:
        """The folder may be among the user's sources."""
        for file in filter(Path.exists, (self.file(".h"), self.file(".cpp"))):
            with file.open("rb") as stream:
                is_ours = re.search(rb"convkit.*Do not edit|\A\Z", stream.readline())
            require(is_ours, f"it would overwrite {file}, which convkit did not write")
        models = self.prepare(compiler, host)
        self.report(models)
        self.measure(compiler.objdump(), str(self.compile(compiler, models)))
        for file in self.scratch_files():
            file.unlink(missing_ok=True)

    def scratch_files(self) -> list[Path]:
        return [*map(self.file, ("_probe.cpp", "_probe.o", "_packer.cpp"))]

    def report(self, models: Sequence[Model]) -> None:
        """The table is the last one's. The totals wait for `measure`."""
        self.write("_sizes.json", json.dumps(report.sizes_of(models)._asdict()))
        lines = (
            report.table(models[-1]),
            *report.on_targets(models, self.network.options, models[-1]),
        )
        print("\n".join(lines), flush=True)

    def flash_of(self, objdump: str, built: str) -> int:
        flash = flash_bytes(objdump, built, self.network.options.section)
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

    is_compiled = False

    def write_probe(self) -> None:
        self.write("_probe.cpp", source_of(self.network.probes))

    def write_sources(
        self, probed: Sequence[Path], host: Compiler, target_of: Callable[["Build"], Target]
    ) -> list[Model]:
        return [self.make(probed[0], host, target_of(self), self.network.options.max_flash)]

    def make(self, probed: Path, host: Compiler, target: Target, max_flash: int | None) -> Model:
        compiled, probes = probed.read_bytes(), self.network.probes
        machine, options = machine_in(compiled), self.network.options
        form = Form(machine.form) if machine.form in probes else Form.PLAIN
        plans, models = probes[form].answers(compiled), list[Model]()
        planner = Planner(self.network.forms[form], machine.alignment, options.workers is not None)
        is_elf = compiled.startswith(b"\x7fELF")
        require(is_elf or not options.section, "SECTION needs a target whose objects are ELF files")

        def lay_out(offered: Plans) -> Layout:
            with self.progress.doing("planning the arena"):
                return planner.plan(offered, options.max_arena, options.squeeze)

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
        network, trial = self.network, None
        if network.options.self_test:
            with self.progress.doing("working out what its self-test must give"):
                trial = network.trial
        with self.progress.doing(f"packing the weights of {counted(len(chosen), 'layer')}"):
            model = Model(
                self.name,
                plain(network.file.name),
                network.options,
                machine,
                layout,
                chosen,
                packer.pack(host, self.file(""), machine, chosen),
                [node.origin.label for node in network.forms[Form.PLAIN].nodes],
                network.optimised[1],
                trial,
            )
            self.emit([model])
        return model

    def emit(self, models: Sequence[Model]) -> None:
        (model,) = models
        packed_bytes, section = sum(map(len, model.packed.values())), model.options.section
        constants = Constants(self.name, model.machine.alignment, packed_bytes, section)
        self.write(".cpp", source(model, constants, self.network.state_tag))
        constants.write(self.folder, may_move=bool(model.preamble))
        self.write(".h", header(model, self.name))
        self.is_compiled = False

    def sources(self, models: Sequence[Model]) -> dict[Path, tuple[str, ...]]:
        return {self.file(".cpp"): ()}

    def compile_probe(self, target: Target) -> Path:
        with self.progress.doing("choosing each layer's algorithm"):
            target.compile(self.file("_probe.cpp"), self.file("_probe.o"))
        return self.file("_probe.o")

    def compile_model(self, target: Target, remark: str) -> None:
        layers = counted(len(self.network.forms[Form.PLAIN].nodes), "layer")
        with (
            own_fault("the compiler took the probe, but not the generated C++"),
            self.progress.doing(f"compiling {layers}, {remark}"),
        ):
            target.compile(self.file(".cpp"), self.file(".o"))
        self.is_compiled = True

    def prepare(self, compiler: Compiler, host: Compiler) -> list[Model]:
        target = Target.of(compiler)
        self.write_probe()
        return self.write_sources([self.compile_probe(target)], host, lambda _: target)

    def compile(self, compiler: Compiler, models: Sequence[Model]) -> Path:
        if not self.is_compiled:
            self.compile_model(Target.of(compiler), "which takes the longest")
        return self.file(".o")
