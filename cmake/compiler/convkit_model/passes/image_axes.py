"""Follows a tensor's axes through reshapes that only add or drop axes of size 1."""

from collections.abc import Sequence
from typing import TypeVar

from ..ir import Shape

Item = TypeVar("Item")


def on_image(
    shape: Shape, items: Sequence[Item], neutral: Item, nhwc: Shape
) -> tuple[Item, Item] | None:
    """Given an item for each axis of a shape, those of the same tensor's height and width as an
    image. None unless all the others are neutral."""
    mine = [i for i, size in enumerate(shape) if size != 1 or shape == nhwc]
    theirs = [i for i, size in enumerate(nhwc) if size != 1 or shape == nhwc]
    if [shape[i] for i in mine] != [nhwc[i] for i in theirs]:
        return None
    placed = dict(zip(mine, theirs, strict=True))
    if any(item != neutral and placed.get(i) not in (1, 2) for i, item in enumerate(items)):
        return None
    found = {placed[i]: items[i] for i in mine}
    return found.get(1, neutral), found.get(2, neutral)
