"""What `convkit check` needs of a format's own runtime."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..ir import Array

Key = int | str  # Of a `Mark`.


class Found(NamedTuple):
    outputs: list[Array]
    inner: dict[Key, Array]  # Of the tensors that were asked for, those that the file computes.


# It takes the model's inputs, and a value for each tensor at which the model has been cut.
Step = Callable[[Sequence[Array], Mapping[Key, Array]], Found]
# It takes a file, some inputs, the tensors to give, and some values for those to cut it at. A layer
# then reads what the step is given for such a tensor, and not what the layer before it computed.
Opener = Callable[[Path, Sequence[Array], Sequence[Key], Mapping[Key, Array]], Step]


class Runtime(NamedTuple):
    name: str
    packages: tuple[str, ...]  # As they are imported.
    opened: Opener
    is_exact: bool = False  # Whether convkit's integers equal its own, and not just to a step.
