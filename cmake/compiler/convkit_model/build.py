"""The phases of one model's build, from its file to its object."""

import json
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from . import importers, passes
from .emit import report
from .emit.constants import Constants
from .emit.header import header
from .emit.model import Model
from .emit.source import source
from .errors import Refusal, own_fault, plain, require
from .ir import Graph, Shape
from .memory.flash import fit_flash
from .memory.layout import Layout
from .memory.lifetimes import Lifetimes
from .memory.planner import Planner
from .ops.convolution import Convolution
from .passes.stream import streamed
from .progress import Progress
from .target import packer
from .target.probe import Machine, Plans, Probe
from .target.toolchain import Compiler, flash_bytes


class Limits(NamedTuple):
    """In bytes."""

    arena: int | None = None
    flash: int | None = None


class Target(NamedTuple):
    compile: Callable[[Path, Path], None]  # From a source to an object.
    objdump: str


class Build:
    def __init__(
        self,
        name: str,
        model: Path,
        folder: Path,
        limits: Limits,
        watch: Callable[[str, Graph], None],
        stream: int | None = None,
        shapes: Sequence[Shape] = (),
    ) -> None:
        """`watch` sees the graph after the import, and after each pass that changes it."""
        is_identifier = re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name)
        require(is_identifier, f"the name {plain(name)} is not a C identifier")
        self.name, self.model, self.folder = name, model, folder.resolve()
        self.limits, self.watch, self.progress = limits, watch, Progress(name)
        self.stream, self.shapes = stream, shapes

    def file(self, suffix: str) -> Path:
        return Path(self.folder, f"{self.name}{suffix}")

    def write(self, suffix: str, text: str) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self.file(suffix).write_text(text, "utf-8", "surrogateescape")

    @cached_property
    def optimised(self) -> tuple[Graph, int | None]:
        """The graph, and any stream's delay."""
        graph, delay = importers.load(self.model, self.shapes), None
        self.watch("the import", graph)
        if self.stream is not None:
            graph, delay = streamed(passes.simplify(graph, self.watch), self.stream)
            self.watch("streaming", graph)
        return passes.optimise(graph, self.watch), delay

    @cached_property
    def lifetimes(self) -> Lifetimes:
        return Lifetimes(self.optimised[0])

    @cached_property
    def probe(self) -> Probe:
        return Probe(
            self.lifetimes.nodes, self.limits.arena is not None, self.limits.flash is not None
        )

    def write_probe(self) -> None:
        self.write("_probe.cpp", self.probe.source())

    def write_dependencies(self) -> None:
        """In Make's syntax: the files that hold the model."""

        def escaped(path: Path) -> str:
            return re.sub(r"([ #\\])", r"\\\1", path.as_posix()).replace("$", "$$")

        files = " ".join(escaped(path.absolute()) for path in importers.files_of(self.model))
        self.write(".d", f"{escaped(self.file('_probe.cpp'))}: {files}\n")

    def write_sources(self, probed: Path, host: Compiler, target: Target) -> None:
        """Under a limit on flash, it builds their object too."""
        machine, plans = self.probe.answers(probed.read_bytes())
        planner, models = Planner(self.lifetimes, machine.alignment), list[Model]()

        def lay_out(offered: Plans) -> Layout:
            with self.progress.doing("planning the arena"):
                return planner.plan(offered, self.limits.arena)

        def build(layout: Layout) -> int:
            models[:] = [self.write_model(layout, machine, host)]
            self.compile_model(target, "to see what fits in the flash")
            return self.flash_of(target.objdump, str(self.file(".o")))

        if self.limits.flash is None:
            models.append(self.write_model(lay_out(plans), machine, host))
        else:
            try:
                fit_flash(plans, self.limits.flash, lay_out, build)
            except Refusal:
                for suffix in (".h", ".cpp", ".o"):
                    self.file(suffix).unlink(missing_ok=True)
                raise
        print(report.table(models[0]), flush=True)

    def write_model(self, layout: Layout, machine: Machine, host: Compiler) -> Model:
        chosen = {
            node: (node.op.for_library(machine.keeps_narrow_weights(node)), plan)
            for node, plan in layout.plans.items()
            if isinstance(node.op, Convolution)
        }
        with self.progress.doing(f"packing the weights of {len(chosen)} layers"):
            packed = packer.pack(host, self.file(""), machine, chosen)
            file, (_, delay) = plain(self.model.name), self.optimised
            model = Model(self.name, file, machine, layout, chosen, packed, delay)
            constants = Constants(self.name, machine.alignment, sum(map(len, packed.values())))
            code = source(model, constants)
            constants.write(self.folder)
        weights = model.weight_bytes(*self.lifetimes.nodes)
        state = model.state.bytes * self.lifetimes.has_state
        sizes = {"weights": weights, "arena": layout.bytes, "state": state}
        self.write("_sizes.json", json.dumps(sizes))
        self.write(".h", header(model))
        self.write(".cpp", code)
        return model

    def compile_model(self, target: Target, remark: str) -> None:
        with (
            own_fault("the compiler took the probe, but not the generated C++"),
            self.progress.doing(f"compiling {len(self.lifetimes.nodes)} layers, {remark}"),
        ):
            target.compile(self.file(".cpp"), self.file(".o"))

    def flash_of(self, objdump: str, built: str) -> int:
        flash = flash_bytes(objdump, built)
        cause = (
            f"a limit on its flash needs an objdump that reads its object, and '{objdump}' does not"
        )
        require(flash > 0 or self.limits.flash is None, cause)
        return flash

    def measure(self, objdump: str, built: str) -> None:
        sizes, flash = (
            json.loads(self.file("_sizes.json").read_text()),
            self.flash_of(objdump, built),
        )
        require(
            self.limits.flash is None or flash <= self.limits.flash,
            f"it takes {flash} bytes of flash, over the limit of {self.limits.flash}, since it was "
            "built with flags that its probe did not have: give them to the model's target",
        )
        print(report.totals(self.name, flash, **sizes))

    def run_all(self, compiler: Compiler, host: Compiler) -> None:
        target = Target(compiler.compile, compiler.objdump())
        self.write_probe()
        with self.progress.doing("choosing each layer's algorithm"):
            target.compile(self.file("_probe.cpp"), self.file("_probe.o"))
        self.write_sources(self.file("_probe.o"), host, target)
        if self.limits.flash is None:
            self.compile_model(target, "which is the last phase")
        self.measure(target.objdump, str(self.file(".o")))
