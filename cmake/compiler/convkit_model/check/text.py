"""A check's result, for a terminal."""

import numpy as np
from rich.console import Console

from ..command.terminal import print_table
from ..errors import counted
from ..ir import Array
from .compare import Tally
from .run import Result

SHOWN_VALUES = 4


def amount(tally: Tally, gap: float) -> str:
    if not gap:
        return "equal"
    if tally.tensor.value.number.is_real:
        return f"{gap:.2g}"
    if tally.tensor.value.number.is_quantised:
        return counted(int(gap), "step")
    return f"{gap:.0f}"


def start_of(values: Array) -> str:
    words = (f"{value:.6g}" for value in values[:SHOWN_VALUES].astype(np.float64))
    return " ".join(words) + " ..." * (len(values) > SHOWN_VALUES)


def show(result: Result, console: Console) -> None:
    rows = [
        (
            tally.tensor.name,
            f"{tally.values:,}",
            amount(tally, tally.error),
            amount(tally, tally.drift),
            "DIFFERS" * (tally.first_wrong is not None),
        )
        for tally in result.tallies
    ]
    print_table(console, ["Layer", "Values", "Its own difference", "With earlier ones", ""], rows)
    outputs = [
        (tally.tensor.name, *map(start_of, tally.shown))
        for tally in result.tallies
        if tally.tensor.output is not None and tally.shown
    ]
    print_table(console, ["First values of", "convkit", result.runtime], outputs, 3)
    if result.skipped:
        console.print(
            f"{counted(result.skipped, 'time')}, a layer read a NaN and was not compared."
        )
    if not result.culprit:
        is_equal = not any(tally.drift for tally in result.tallies)
        console.print(
            f"It {'equals' if is_equal else 'is within roundings of'} {result.runtime} in "
            f"{counted(len(result.tallies), 'tensor')}, {result.place}, for {result.samples}."
        )


def complaint(result: Result, tally: Tally) -> str:
    maker = tally.tensor.maker
    where = f"it differs from {result.runtime}, {result.place}, first in {maker.origin if maker else tally.tensor.name}"
    doubt = f". convkit follows {result.lacks}, which is not installed" if result.lacks else ""
    if tally.first_wrong is None:
        return f"{where}, by {amount(tally, tally.drift)}: each layer is near, but their roundings add up"
    return (
        f"{where}, by up to {amount(tally, tally.error)}, from sample {tally.first_wrong} on{doubt}"
    )
