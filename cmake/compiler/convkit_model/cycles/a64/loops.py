"""Gives each loop of a trace its cycles."""

import math

from .in_order import in_order_cycles
from .out_of_order import DECODE_WIDTH, out_of_order_cycles
from .tracing import Loop, disassemble


def model(loops: list[Loop], core: str) -> None:
    disassemble(loops)
    if core in DECODE_WIDTH:
        keys = [(loop.code, min(loop.trips, math.ceil(400 / len(loop.code)))) for loop in loops]
        distinct = list(dict.fromkeys(keys))
        cycles = dict(zip(distinct, out_of_order_cycles(distinct, core)))
        for loop, key in zip(loops, keys):
            loop.cycles_per_trip = cycles[key]
    else:
        for loop in loops:
            loop.cycles_per_trip = in_order_cycles(loop.code, core)
