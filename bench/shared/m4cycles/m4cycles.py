#!/usr/bin/env python3
"""Runs a Cortex-M4 image under QEMU, and tells it the modelled cycles of each call that it marks."""

import argparse
import bisect
import os
import re
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from convkit_model.cycles.m4.trace import Step, cost_of, marked_calls
from convkit_model.cycles.plugins import built_plugin
from convkit_model.device.boards import CORTEX_M4
from convkit_model.errors import Refusal

ANSWERS = "m4cycles-answers"  # The image opens this pipe, in QEMU's working folder.
QEMU = [*CORTEX_M4.emulator, "-chardev", "stdio,id=out", "-semihosting-config", "chardev=out"]


def answer(steps: list[Step]) -> bytes:
    """The bytes of an m4cycles::cost."""
    cycles, instructions = cost_of(steps)
    if cycles >= 1 << 31:
        raise ValueError(f"a call took {cycles} cycles, which a long cannot hold")
    return struct.pack("<2l", cycles, instructions)


def run(image: Path, seconds: float) -> Iterator[list[Step]]:
    """Gives the steps of each marked call, and exits if the image fails."""
    with tempfile.TemporaryDirectory(prefix="m4cycles-") as folder:
        built_plugin("m4", QEMU[0], Path(folder))
        os.mkfifo(Path(folder, ANSWERS))
        reader, writer = os.pipe()
        command = ["timeout", "--foreground", "--verbose", str(seconds), *QEMU]
        command += ["-plugin", f"./plugin.so,out=/dev/fd/{writer}", "-kernel", str(image.resolve())]
        # The pipes close first, which stops an image that waits for an answer.
        with (
            subprocess.Popen(
                command, cwd=folder, stdin=subprocess.DEVNULL, pass_fds=[writer]
            ) as qemu,
            open(reader) as trace,
            Path(folder, ANSWERS).open("r+b", buffering=0) as answers,
        ):
            os.close(writer)
            for steps in marked_calls(trace):
                answers.write(answer(steps))
                yield steps
    if qemu.returncode:
        sys.exit(qemu.returncode)


def functions_of(image: Path) -> list[tuple[int, str]]:
    """Their addresses, in order, and their names without parameters or the library's namespaces."""
    symbols = subprocess.check_output(["arm-none-eabi-nm", "--numeric-sort", image], text=True)
    listing = subprocess.check_output(["arm-none-eabi-c++filt", "-p"], input=symbols, text=True)
    listing = re.sub(
        r"convkit::v[\d_]+::(detail::)?(dsp\w*::)?|\(anonymous namespace\)::", "", listing
    )
    found = re.findall(r"^(\w+) [tTwW] (.*)", listing, re.MULTILINE)
    return [(int(address, 16), name) for address, name in found]


def profile(image: Path, steps: list[Step]) -> str:
    functions = functions_of(image)
    cycles: Counter[int] = Counter()
    instructions: Counter[int] = Counter()
    for address, spent, executed in (cost for step in steps for cost in step.costs()):
        owner = bisect.bisect(functions, address, key=lambda function: function[0]) - 1
        cycles[owner] += spent
        instructions[owner] += executed
    total, unaligned = cycles.total(), sum(step.unaligned_cycles for step in steps)
    lines = [f"{'Cycles':>10} {'Share':>6} {'Instructions':>12} Function"]
    lines += [
        f"{spent:10} {spent / total:6.1%} {instructions[owner]:12} {functions[owner][1]:.120}"
        for owner, spent in cycles.most_common()
    ]
    return "\n".join([*lines, f"Unaligned data cost {unaligned} of these cycles.\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", metavar="IMAGE", type=Path, help="an ELF file for mps2-an386")
    parser.add_argument("--functions", metavar="FILE", type=Path, help="for the cycles by function")
    parser.add_argument("--timeout", metavar="SECONDS", type=float, default=0)
    options = parser.parse_args()
    if not options.image.is_file():
        parser.error(f"{options.image} is not a file")
    try:
        profiled = [steps for steps in run(options.image, options.timeout) if options.functions]
        if options.functions:
            options.functions.write_text("\n".join(profile(options.image, s) for s in profiled))
    except (OSError, ValueError, Refusal) as error:
        sys.exit(f"m4cycles: {error}")


if __name__ == "__main__":
    main()
