"""Where each row or column of a resized image lies in the original."""

import math
from typing import NamedTuple

import numpy as np

from .fixed_point import single


class Point(NamedTuple):
    low: int
    high: int
    weight: float  # Of `high`. For integers it is a whole number of 1024ths.


def nearest_points(before: int, after: int, aligns: bool, centres: bool) -> tuple[Point, ...]:
    ends = int(aligns and after > 1)
    step = single(before - ends) / single(after - ends)
    places = (np.arange(after, dtype=single) + single(centres / 2)) * step
    picks = np.minimum(np.floor(places.astype(float) + aligns / 2), before - 1)
    return tuple(Point(int(pick), int(pick), 0) for pick in picks)


def bilinear_points(
    before: int, after: int, aligns: bool, centres: bool, dtype: str
) -> tuple[Point, ...]:
    ends = int(aligns and after > 1)
    if dtype in ("float32", "uint8"):
        step = single(before - ends) / single(after - ends)
        places = (np.arange(after, dtype=single) + single(centres / 2)) * step - single(centres / 2)
    else:
        fine = (1024 * (before - ends) + (after - ends) // 2) // (after - ends)
        places = (np.arange(after) * fine + centres * (fine // 2 - 512)) / 1024
    if dtype == "uint8":
        places = np.round(places * 1024) / 1024
    inside = np.clip(places, 0, before - 1).tolist()
    return tuple(Point(math.floor(place), math.ceil(place), place % 1) for place in inside)
