"""A model with DISPATCH: a build for each instruction set, and a front that picks among them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from .build import Build, Product, Target
from .emit.front import front
from .emit.header import header
from .errors import refuse
from .memory.flash import OverFlash
from .network import Network
from .target.levels import Level, Toolset, kinds_in, levels_for
from .target.probe import Form, machine_in, source_of
from .target.toolchain import Compiler

FRONT_BYTES = 4096  # Of flash, at the most.
# Unoptimised, the builds would share inline functions, in the instructions of any one of them.
OPTIMISED = "-O2"


class Dispatch(Product):
    """Build 0 has the compiler's own target. The files of one that is left out are empty."""

    def __init__(self, name: str, network: Network, folder: Path, toolset: Toolset) -> None:
        super().__init__(name, network, folder)
        self.toolset = toolset

    @cached_property
    def levels(self) -> list[Level | None]:
        kinds = kinds_in(self.network.forms[Form.PLAIN].nodes, self.network.options.fast_math)
        return [Level("", (), frozenset()), *levels_for(self.toolset, kinds)]

    @cached_property
    def builds(self) -> list[Build]:
        names = (f"{self.name}_level{i}" for i in range(len(self.levels)))
        return [Build(name, self.network, self.folder) for name in names]

    def write_probe(self) -> None:
        source = source_of(self.network.probes)
        for level, build in zip(self.levels, self.builds, strict=True):
            build.write("_probe.cpp", source if level else "")

    def write_flags(self, flags: str) -> None:
        super().write_flags(flags)
        for level, build in zip(self.levels, self.builds, strict=True):
            own = (OPTIMISED, *level.flags) if level else ()
            build.write_flags(flags + "".join(f"{flag}\n" for flag in own))

    def write_sources(
        self, probed: Sequence[Path], host: Compiler, target_of: Callable[[Build], Target]
    ) -> list[Build]:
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
        tests = [level.name for i in kept if (level := self.levels[i])]
        widest = max(models, key=lambda model: model.layout.bytes)
        self.write(".h", header(widest, self.name))
        self.write(".cpp", front(self.name, models, tests))
        self.write_sizes(models)
        self.report(models)
        return [self.builds[i] for i in kept]

    def run_all(self, compiler: Compiler, host: Compiler) -> None:
        self.write_probe()
        targets = {
            build: Target.of(compiler.with_flags(OPTIMISED, *level.flags) if level else compiler)
            for level, build in zip(self.levels, self.builds, strict=True)
        }
        probed = [build.compile_probe(target) for build, target in targets.items()]
        kept = self.write_sources(probed, host, targets.__getitem__)
        for build in kept:
            build.compile_last(targets[build])
        compiler.compile(self.file(".cpp"), self.file("_front.o"))
        compiler.join(
            [self.file("_front.o"), *(build.file(".o") for build in kept)], self.file(".o")
        )
        self.measure(compiler.objdump(), str(self.file(".o")))
