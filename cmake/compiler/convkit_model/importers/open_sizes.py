"""Settles the sizes that a file leaves open in its inputs."""

from collections.abc import Sequence
from typing import NamedTuple

from ..errors import Obstacle, Obstacles, Refusal, require
from ..ir import Shape


class Stated(NamedTuple):
    """An input, as the file has it."""

    name: str
    sizes: list[int | None] | None  # Each is None if it is open, and all if even their count is.
    batches: dict[int, int]  # The open axes that are a batch, each with its size by default.

    @property
    def default(self) -> Shape | None:
        sizes = [self.batches.get(i, size) for i, size in enumerate(self.sizes or [])]
        known = tuple(size for size in sizes if size is not None)
        return known if self.sizes is not None and len(known) == len(sizes) else None

    def spelled(self, defaults: dict[int, int]) -> str:
        """As SHAPE is written, with a question mark for each size that is still open."""
        if self.sizes is None:
            return "?x?..."
        sizes = (defaults.get(i, "?") if n is None else n for i, n in enumerate(self.sizes))
        return "x".join(map(str, sizes)) or "1"

    def settled(self, given: Shape) -> Shape:
        if self.sizes == [] and given == (1,):
            return ()
        suits = self.sizes is None or (
            len(self.sizes) == len(given)
            and all(size in (None, wanted) for size, wanted in zip(self.sizes, given, strict=True))
        )
        cause = f"is {self.spelled({})} in the file, so its SHAPE cannot be "
        require(suits, cause + "x".join(map(str, given)), self.name)
        return given


def input_shapes(
    inputs: Sequence[Stated], given: Sequence[Shape], obstacles: Obstacles
) -> list[Shape | None]:
    """None for each that has an obstacle."""
    found: list[Shape | None] = [None if given else one.default for one in inputs]
    example = [one.spelled(one.batches) for one in inputs]
    advice = (
        f"write SHAPE {' '.join(example)}, or --shape {' --shape '.join(example)} on the command "
        "line, with a size for each ?"
    )
    with obstacles.noted():
        if not given and None in found:
            lacking = (one.name for one in inputs if one.default is None)
            cause = f"is an input with an open size beside its batch: {advice}"
            raise Refusal(*(Obstacle(cause, name) for name in lacking))
        cause = f"SHAPE must have one shape for each of its {len(inputs)} inputs: {advice}"
        require(len(given) in (0, len(inputs)), cause)
    for i, shape in enumerate(given if len(given) == len(inputs) else []):
        with obstacles.noted():
            found[i] = inputs[i].settled(shape)
    return found
