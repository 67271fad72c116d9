"""Reads what plugin.c writes: the loops of a program's marked regions."""

import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ...errors import refuse, require
from ...target.tools import require_tool

# Core name: (QEMU CPU with the same instruction set, MIDR).
CORES = {
    "cortex-a53": ("cortex-a53", 0x410FD034),
    "cortex-a55": ("cortex-a76", 0x412FD050),
    "neoverse-n1": ("neoverse-n1", 0x414FD0C1),
    # Its SVE is no wider than its NEON.
    "neoverse-v2": ("max,sve=off,sme=off,pauth=off", 0x410FD4F0),
}

Code = tuple[str, ...]


class Block(NamedTuple):
    address: int
    host_address: int
    words: tuple[int, ...]


@dataclass
class Loop:
    trips: int
    blocks: list[Block]
    code: Code = ()
    cycles_per_trip: float = 0.0

    @property
    def cycles(self) -> float:
        return self.trips * self.cycles_per_trip


@dataclass
class Trace:
    regions: list[tuple[str, list[Loop]]] = field(default_factory=list)
    maps: list[tuple[int, int, str]] = field(default_factory=list)  # start, end, file


def llvm(tool: str, *arguments: str, text: str = "") -> str:
    command = [shutil.which(f"{tool}-19") or require_tool(tool), *arguments]
    return subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout


def read_trace(path: Path) -> Trace:
    trace, blocks, is_open = Trace(), {}, False
    for line in path.read_text(errors="replace").split("\n"):
        kind, fields = line[:1], line[2:].split()
        if kind == "B":
            address, host_address, *words = (int(text, 16) for text in fields[1:])
            blocks[fields[0]] = Block(address, host_address, tuple(words))
        elif kind == "M" and len(fields) > 5:
            start, end = (int(text, 16) for text in fields[0].split("-"))
            trace.maps.append((start, end, line[2:].split(maxsplit=5)[5]))
        elif kind == "R" and not is_open:
            trace.regions.append((line[2:], []))
        elif kind in ("L", "P") and is_open:
            trace.regions[-1][1].append(Loop(int(fields[0]), [blocks[name] for name in fields[1:]]))
        elif kind in ("R", "L", "P"):
            refuse("armcost_begin and armcost_end must alternate")
        is_open = kind == "R" or (is_open and kind != "P")
    require(not is_open, "the last region does not end")
    require(trace.regions, "the program marked no region")
    return trace


def disassemble(loops: list[Loop]) -> None:
    words = {word for loop in loops for block in loop.blocks for word in block.words}
    source = "\n".join(",".join(map(hex, word.to_bytes(4, "little"))) for word in words)
    listing = llvm(
        "llvm-mc", "-triple=aarch64", "-mattr=+all", "-disassemble", "-show-encoding", text=source
    )
    text = {
        int.from_bytes(bytes(int(byte, 16) for byte in encoding.split(",")), "little"): " ".join(
            line.split()
        )
        for line, encoding in re.findall(
            r"^(.*?)//.*(?:\n\s*//.*)?encoding: \[(.*)\]", listing, re.MULTILINE
        )
    }
    for loop in loops:
        loop.code = tuple(text.get(word, "nop") for block in loop.blocks for word in block.words)
