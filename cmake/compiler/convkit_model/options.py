"""What the user asks of a model's build, beside its name and its file."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from .errors import require
from .ir import Shape

MOST_WORKERS = 4096  # As in front/plan.hpp.


class Options(NamedTuple):
    """All but the last are the options of `convkit_add_model`. The limits are in bytes."""

    max_arena: int | None = None
    max_flash: int | None = None
    shapes: Sequence[Shape] = ()
    stream: int | None = None
    workers: int | None = None
    dispatch: bool = False
    fast_math: bool = False
    section: str | None = None
    self_test: bool = False
    profile: bool = False
    squeeze: float = 0  # Lowers `max_arena` by this share of the way to the least that can be met.

    def check(self) -> None:
        has_workers = self.workers is None or 1 <= self.workers <= MOST_WORKERS
        require(has_workers, f"it can have 1 to {MOST_WORKERS} workers")
        if self.section is not None:
            is_name = re.fullmatch(r"[A-Za-z_.][A-Za-z0-9_.]*", self.section)
            require(is_name, "a section's name may have only letters, digits, dots and underscores")
            is_empty = re.match(r"\.([stl]?bss|noinit)(\.|$)", self.section)
            require(
                not is_empty, f"the section {self.section} stores nothing, so it can't hold weights"
            )
