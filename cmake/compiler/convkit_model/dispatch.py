"""A model with DISPATCH: a build for each instruction set, and a front that picks among them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from .build import Build, Product, Target
from .emit.front import front
from .emit.header import header
from .emit.model import Model
from .errors import refuse
from .memory.flash import OverFlash
from .network import Network
from .progress import Progress
from .target.levels import Level, Toolset, kinds_in, levels_for
from .target.probe import Form, machine_in, source_of
from .target.toolchain import Compiler

FRONT_BYTES = 4096  # Of flash, at the most.
# Unoptimised, the builds would share inline functions, in the instructions of any one of them.
OPTIMISED = "-O2"


class Dispatch(Product):
    """Build 0 has the compiler's own target. The files of one that is left out are empty."""

    def __init__(
        self, name: str, network: Network, folder: Path, progress: Progress, toolset: Toolset
    ) -> None:
        super().__init__(name, network, folder, progress)
        self.toolset = toolset

    @cached_property
    def levels(self) -> list[Level | None]:
        kinds = kinds_in(self.network.forms[Form.PLAIN].nodes, self.network.options.fast_math)
        return [Level("", (), frozenset()), *levels_for(self.toolset, kinds)]

    @cached_property
    def builds(self) -> list[Build]:
        names = (f"{self.name}_level{i}" for i in range(len(self.levels)))
        return [Build(name, self.network, self.folder, self.progress) for name in names]

    def flags_of(self, build: Build) -> tuple[str, ...]:
        level = self.levels[self.builds.index(build)]
        return (OPTIMISED, *level.flags) if level else ()

    def builds_of(self, models: Sequence[Model]) -> list[Build]:
        return [build for build in self.builds if any(m.name == build.name for m in models)]

    def tests_of(self, models: Sequence[Model]) -> list[str]:
        levels = (self.levels[self.builds.index(build)] for build in self.builds_of(models))
        return [level.name for level in levels if level]

    def write_probe(self) -> None:
        source = source_of(self.network.probes)
        for level, build in zip(self.levels, self.builds, strict=True):
            build.write("_probe.cpp", source if level else "")

    def write_flags(self, flags: str) -> None:
        super().write_flags(flags)
        for build in self.builds:
            build.write_flags(flags + "".join(f"{flag}\n" for flag in self.flags_of(build)))

    def write_sources(
        self, probed: Sequence[Path], host: Compiler, target_of: Callable[[Build], Target]
    ) -> list[Model]:
        objects = [
            next(path for path in probed if path.name.startswith(f"{build.name}_probe."))
            for build in self.builds
        ]
        backends = {
            i: machine_in(objects[i].read_bytes()).backend for i, it in enumerate(self.levels) if it
        }
        # The compiler's own target may have some of them already.
        had = max(i for i, backend in backends.items() if backend == backends[0])
        kept = [i for i in backends if i == 0 or i > had]
        limit = self.network.options.max_flash
        share = None if limit is None else max(limit - FRONT_BYTES, 0) // len(kept)
        models = []
        for i, build in enumerate(self.builds):
            if i not in kept:
                build.write(".cpp", "")
                continue
            try:
                models.append(build.make(objects[i], host, target_of(build), share))
            except OverFlash as refusal:
                refuse(
                    f"its {len(kept)} builds for DISPATCH take equal shares of the flash, beside "
                    f"{FRONT_BYTES} bytes, and for {backends[i]} {refusal}"
                )
        self.write_front(models)
        return models

    def write_front(self, models: Sequence[Model]) -> None:
        self.write(".h", header(max(models, key=lambda model: model.layout.bytes), self.name))
        self.write(".cpp", front(self.name, models, self.tests_of(models)))

    def prepare(self, compiler: Compiler, host: Compiler) -> list[Model]:
        self.write_probe()
        targets = {it: Target.of(compiler.with_flags(*self.flags_of(it))) for it in self.builds}
        probed = [build.compile_probe(target) for build, target in targets.items()]
        return self.write_sources(probed, host, targets.__getitem__)

    def emit(self, models: Sequence[Model]) -> None:
        for build, model in zip(self.builds_of(models), models, strict=True):
            build.emit([model])
        self.write_front(models)

    def sources(self, models: Sequence[Model]) -> dict[Path, tuple[str, ...]]:
        builds = {build.file(".cpp"): self.flags_of(build) for build in self.builds_of(models)}
        return builds | {self.file(".cpp"): ()}

    def scratch_files(self) -> list[Path]:
        own = (file for it in self.builds for file in (*it.scratch_files(), it.file(".o")))
        return [*own, self.file("_front.o")]

    def compile(self, compiler: Compiler, models: Sequence[Model]) -> Path:
        objects = [
            build.compile(compiler.with_flags(*self.flags_of(build)), [model])
            for build, model in zip(self.builds_of(models), models, strict=True)
        ]
        compiler.compile(self.file(".cpp"), self.file("_front.o"))
        compiler.join([self.file("_front.o"), *objects], self.file(".o"))
        return self.file(".o")


def product_of(
    name: str, network: Network, folder: Path, progress: Progress, toolset: Toolset
) -> Product:
    if network.options.dispatch:
        return Dispatch(name, network, folder, progress, toolset)
    return Build(name, network, folder, progress)
