"""Runs a program under QEMU with plugin.c, and reads the loops of its marked regions."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

# Core name: (QEMU CPU with the same instruction set, MIDR).
CORES = {
    "cortex-a53": ("cortex-a53", 0x410FD034),
    "cortex-a55": ("cortex-a76", 0x412FD050),
    "neoverse-n1": ("neoverse-n1", 0x414FD0C1),
    # Its SVE is no wider than its NEON.
    "neoverse-v2": ("max,sve=off,sme=off,pauth=off", 0x410FD4F0),
}
FEATURES = {"cortex-a53": "", "neoverse-v2": " fphp asimdhp asimdrdm asimddp i8mm bf16"}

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
    command = [shutil.which(f"{tool}-19") or tool, *arguments]
    return subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout


def make_guest_root(root: Path, sysroot: Path, core: str) -> None:
    """Mirror the sysroot, and add the files from which libraries learn the CPU model."""
    midr, cpus = CORES[core][1], "sys/devices/system/cpu"
    files = {f"{cpus}/{name}": "0" for name in ("kernel_max", "online", "possible", "present")}
    files[f"{cpus}/cpu0/regs/identification/midr_el1"] = f"{midr:#018x}"
    files["proc/cpuinfo"] = (
        f"processor\t: 0\nFeatures\t: fp asimd{FEATURES.get(core, ' fphp asimdhp asimdrdm asimddp')}\n"
        f"CPU implementer\t: 0x41\nCPU architecture: 8\nCPU variant\t: {midr >> 20 & 15:#x}\n"
        f"CPU part\t: {midr >> 4 & 0xFFF:#x}\nCPU revision\t: {midr & 15}\n"
    )
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    for entry in sysroot.resolve().glob("*"):
        if entry.name not in ("proc", "sys"):
            (root / entry.name).symlink_to(entry)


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
            sys.exit("armcost: armcost_begin and armcost_end must alternate")
        is_open = kind == "R" or (is_open and kind != "P")
    if is_open or not trace.regions:
        sys.exit(
            f"armcost: {'the last region does not end' if is_open else 'the program marked no region'}"
        )
    return trace


def run(command: list[str], core: str, sysroot: Path) -> Trace:
    with tempfile.TemporaryDirectory(prefix="armcost-") as directory:
        plugin, output, root = (Path(directory, name) for name in ("plugin.so", "trace", "root"))
        source = Path(__file__).resolve().with_name("plugin.c")
        subprocess.run(
            [os.environ.get("CC", "cc"), "-O2", "-shared", "-fPIC", source, "-o", plugin],
            check=True,
        )
        make_guest_root(root, sysroot, core)
        qemu = ["qemu-aarch64", "-cpu", "{},midr={:#x}".format(*CORES[core])]
        options = ["-L", str(root), "-seed", "1", "-E", "LD_BIND_NOW=1"]
        status = subprocess.call([*qemu, *options, "-plugin", f"{plugin},out={output}", *command])
        if status:
            sys.exit(f"armcost: {command[0]} failed with status {status}")
        return read_trace(output)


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
