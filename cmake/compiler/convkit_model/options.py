"""What the user asks of a model's build, beside its name and its file."""

from collections.abc import Sequence
from typing import NamedTuple

from .ir import Shape

MOST_WORKERS = 4096  # As in front/plan.hpp.


class Options(NamedTuple):
    """Each is the option of `convkit_add_model` of that name. The limits are in bytes."""

    max_arena: int | None = None
    max_flash: int | None = None
    shapes: Sequence[Shape] = ()
    stream: int | None = None
    workers: int | None = None
    dispatch: bool = False
    fast_math: bool = False
