"""One model for one target, as the `convkit` command builds it."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .build import Product
from .dispatch import product_of
from .emit.model import Model
from .errors import require
from .network import Network
from .progress import Progress
from .target.levels import Toolset
from .target.toolchain import Compiler
from .target.tools import ARM_BARE_METAL, NO_XSIMD, advice


@dataclass(frozen=True)
class Job:
    network: Network
    core: str | None  # One of `--target`'s, unless the user gave a compiler.
    compiler: Compiler
    host: Compiler
    folder: Path  # For scratch files.
    progress: Progress

    def __post_init__(self) -> None:
        require(not self.compiler.lacks_xsimd, NO_XSIMD)
        cause = "the target's compiler finds no C++ library. "
        if "__clang__" in self.compiler.macros:
            cause += "Give clang its headers, with --sysroot or -isystem"
        elif "__arm__" in self.compiler.macros:
            cause += advice(ARM_BARE_METAL)
        require(self.compiler.has_header("cstddef"), cause.rstrip(". "))

    def product(
        self, purpose: str = "", name: str = "net", network: Network | None = None
    ) -> Product:
        """The purpose tells it from the job's other builds."""
        folder, progress = Path(tempfile.mkdtemp(dir=self.folder)), self.progress.about(purpose)
        return product_of(
            name, network or self.network, folder, progress, Toolset.of(self.compiler.macros)
        )

    def prepare(self, product: Product) -> list[Model]:
        return product.prepare(self.sectioned, self.host)

    def compile(self, product: Product, models: Sequence[Model]) -> Path:
        return product.compile(self.sectioned, models)

    @property
    def sectioned(self) -> Compiler:
        """As firmware is built, so that a linker can drop what is not called."""
        return self.compiler.with_flags("-ffunction-sections", "-fdata-sections")
