"""Constants that a file stores in less than their full size: as nibbles, or sparsely."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...errors import require
from ...ir import Array, Shape

DAMAGED = "the file is truncated or damaged"


def from_nibbles(data: bytes) -> Array:
    """Signed, and the lower of each byte first."""
    pairs = np.frombuffer(data, np.int8)
    return np.stack([pairs << 4 >> 4, pairs >> 4], 1).ravel()


class Level(NamedTuple):
    """One loop over a sparse tensor's values. It has every index below `size`, or else for each
    turn of the loops around it, the indices between two of the segments' ends."""

    size: int
    segments: Array | None = None
    indices: Array | None = None


def densified(
    stored: Callable[[int], Array],
    shape: Shape,
    order: Sequence[int],
    blocked: Sequence[int],
    levels: list[Level],
) -> Array:
    """`order` names each level's axis. Those after the tensor's own lie within a block, along the
    axes `blocked`. `stored` gives so many values."""
    rank, axes = len(shape), [*range(len(shape)), *blocked]
    is_order = sorted(order[:rank]) + sorted(order[rank:]) == [*range(len(axes))]
    require(is_order and len(levels) == len(order) and set(blocked) <= set(range(rank)), DAMAGED)
    places, count = np.zeros((rank, 1), np.int64), 1
    for n, (size, segments, indices) in zip(order, levels, strict=True):
        if segments is None or indices is None:
            require(0 < size * count <= math.prod(shape), DAMAGED)
            repeats, indices = np.full(count, size), np.tile(np.arange(size), count)
        else:
            repeats = np.diff(segments)
            is_whole = len(repeats) == count and segments[0] == 0 and segments[-1] == len(indices)
            require(n < rank and is_whole and (repeats >= 0).all(), DAMAGED)
        places, count = places.repeat(repeats, 1), len(indices)
        places[axes[n]] = places[axes[n]] * size + indices
    require(((places >= 0) & (places.T < shape).T).all(), DAMAGED)
    values = stored(count)
    dense = np.zeros(shape, values.dtype)
    dense[tuple(places)] = values
    return dense
