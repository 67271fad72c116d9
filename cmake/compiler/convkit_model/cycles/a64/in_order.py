"""A loop's cycles on Cortex-A53 and A55, from a dual-issue scoreboard."""

import functools
import math
import re
from collections import Counter
from typing import NamedTuple

from .tracing import Code

BRANCH = re.compile(r"(b|b\.\w+|bl|blr|br|ret|[ct]bn?z)( |$)")
REGISTER = re.compile(r"(?<![.\w])([xwvqdshb])(\d+|zr)\b(?:\.(\d*)([bhsd]))?")
BYTES = {"b": 1, "h": 2, "s": 4, "w": 4, "d": 8, "x": 8, "q": 16}


class Issue(NamedTuple):
    """What one instruction needs. Every unit, like the issue stage, has room for 2 per cycle."""

    reads: tuple[str, ...]
    writes: tuple[str, ...]
    accumulator: str  # register that is read late, if the previous writer accumulated too
    units: dict[str, int]
    cycles: int  # for which the units are held
    latency: int
    accumulate_latency: int = 0


@functools.cache
def describe(instruction: str, core: str) -> Issue:
    mnemonic, _, operands = instruction.partition(" ")
    found = REGISTER.findall(operands)
    names = tuple(("x" if kind in "xw" else "v") + number for kind, number, _, _ in found)
    sizes = [
        BYTES[element] * int(lanes or 1) if element else BYTES.get(kind, 16)
        for kind, _, lanes, element in found
    ]
    vector, a53 = any(name[0] == "v" for name in names), core == "cortex-a53"
    if BRANCH.match(instruction):
        return Issue(names, (), "", {"branch": 2}, 1, 1)
    if mnemonic.startswith(("ld", "st", "prf")):
        count = len(REGISTER.findall(re.split(r"\[[xs]", operands)[0]))
        size = count if re.fullmatch(r"ld\dr", mnemonic) else sum(sizes[:count])
        if mnemonic.startswith("st"):  # 16 bytes a cycle
            units = {"load" if a53 else "store": 2, "neon": 2 * (vector and size > 8)}
            return Issue(names, (), "", units, max(1, math.ceil(size / 16)), 1)
        cycles = max(1, math.ceil(size / 8))  # 8 bytes a cycle
        units = {"load": 2, "neon": vector * (2 if size > 8 else a53)}
        return Issue(
            names[count:], names[:count], "", units, cycles, cycles + (2 if vector or a53 else 1)
        )
    writes = () if re.fullmatch(r"f?c?cm[pn]e?|tst", mnemonic) else names[:1]
    reads = names[len(writes) :]
    if re.search(r"div|sqrt$", mnemonic):
        return Issue(reads, writes, "", {"neon" if vector else "multiply": 2}, 10, 13)
    if not vector:
        multiply = bool(re.search(r"mul|madd|msub", mnemonic))
        return Issue(reads, writes, "", {"multiply": 2 * multiply}, 1, 3 if multiply else 1)
    if re.match(r"mov v\d+\.d\[1\], x", instruction):
        return Issue(reads, writes, "", {"neon": a53}, 1, 2)
    units = {"neon": 2 if max(sizes) == 16 else 1}
    if re.search(r"ml[as]|dot|adalp|sra$", mnemonic):
        floating = mnemonic[0] == "f"
        return Issue(
            reads, writes, names[0], units, 1, 8 if floating and a53 else 4, 4 if floating else 1
        )
    slow = re.search(r"^f(?!mov)|^[su]q|mul|cvt|(add|max|min)l?v", mnemonic)
    return Issue(reads, writes, "", units, 1, 4 if slow else 2)


@functools.cache
def in_order_cycles(code: Code, core: str) -> float:
    now, slots, ends = 0, 0, []
    ready: Counter[str] = Counter()  # register: cycle at which it can be read
    ready_to_accumulate: Counter[str] = Counter()
    booked: dict[str, tuple[int, int]] = {}  # unit: (last cycle in use, room taken then)
    for _ in range(6):
        for instruction in code:
            op = describe(instruction, core)
            # An instruction that is 128 bits wide issues from the first slot only.
            start = now + (slots == 2 or (slots == 1 and op.units.get("neon") == 2))
            start = max(
                start, ready_to_accumulate[op.accumulator], *(ready[name] for name in op.reads)
            )
            needs = [
                (unit, room, *booked.get(unit, (0, 0))) for unit, room in op.units.items() if room
            ]
            start = max([start, *(last + (taken + room > 2) for _, room, last, taken in needs)])
            for unit, room, last, taken in needs:
                booked[unit] = (start + op.cycles - 1, min(2, room + taken * (last == start)))
            for name in op.writes:
                ready[name] = start + op.latency
                ready_to_accumulate[name] = start + (op.accumulate_latency or op.latency)
            now, slots = start, 1 + slots * (start == now)
        ends.append(now)
    return (ends[5] - ends[1]) / 4
