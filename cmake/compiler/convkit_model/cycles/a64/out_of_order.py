"""Loops' cycles on Neoverse N1 and V2, from llvm-mca."""

import functools
import re

from .tracing import Code, llvm

DECODE_WIDTH = {"neoverse-n1": 4, "neoverse-v2": 8}

# llvm-mca charges a call 100 cycles and, on N1, knows no accumulator forwarding.
# Each stand-in uses the original's pipes, and has N1's latency from one accumulation to the next.
STAND_INS = [
    (r"^(bl|blr|ret)\b.*", "b #4"),
    (r"^fml[as] (v\d+)\.[24]s, (v\d+)\.\w+, (v\d+).*", r"sdot \1.4s, \2.16b, \3.16b"),
    (r"^([su])ml[as]l(2? v)", r"\1mull\2"),
    (r"^[su]adalp (v\d+)\.\w+, (v\d+).*", r"srshr \1.4s, \2.4s, #1"),
]


@functools.cache
def stand_in(instruction: str, core: str) -> str:
    for pattern, replacement in STAND_INS[: None if core == "neoverse-n1" else 1]:
        instruction = re.sub(pattern, replacement, instruction)
    return instruction + "\n"


def out_of_order_cycles(loops: list[tuple[Code, int]], core: str) -> list[float]:
    """Time each loop n and 3n times over; the difference is free of pipeline filling and draining."""
    source = "".join(
        f"# LLVM-MCA-BEGIN\n{''.join(stand_in(line, core) for line in code) * copies}# LLVM-MCA-END\n"
        for code, n in loops
        for copies in (n, 3 * n)
    )
    options = [
        "-iterations=1",
        "-all-views=false",
        "-summary-view",
        "-skip-unsupported-instructions=lack-sched",
    ]
    report = llvm(
        "llvm-mca", "-mtriple=aarch64", f"-mcpu={core}", "-mattr=+all", *options, text=source
    )
    totals = [int(total) for total in re.findall(r"Total Cycles: +(\d+)", report)]
    return [
        max((long - short) / (2 * n), len(code) / DECODE_WIDTH[core])
        for (code, n), short, long in zip(loops, totals[::2], totals[1::2], strict=True)
    ]
