"""The operators' models under the sanitizers, and optimised for Arm's cores under QEMU."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import test_networks
import test_operators
from harness import DTYPES, ROOT, Medley, compare, generate

BOARDS = ROOT / "docs/examples/firmware"
WARNINGS = "-Wall -Wextra -Wconversion -Wshadow -Werror"
CORTEX_M = "arm-none-eabi-g++ -O2 -mthumb -mfloat-abi=hard -fno-exceptions -fno-rtti"
BARE_METAL = [BOARDS / "cortex_m.cpp", "-nostartfiles", "-T", BOARDS / "cortex_m.ld"]
QEMU = (
    "qemu-system-arm -display none -monitor none -serial none -nic none "
    "-semihosting-config enable=on,target=native"
)

# The compiler, what else it links, and the emulator.
TARGETS = {
    "sanitized": (
        "g++ -O0 -march=native -fsanitize=address,undefined,float-cast-overflow "
        "-fno-sanitize-recover=all",
        [BOARDS / "hosted.cpp"],
        "",
    ),
    "m4": (
        f"{CORTEX_M} -mcpu=cortex-m4 -mfpu=fpv4-sp-d16",
        BARE_METAL,
        f"{QEMU} -M mps2-an386 -kernel",
    ),
    "m55": (f"{CORTEX_M} -mcpu=cortex-m55", BARE_METAL, f"{QEMU} -M mps3-an547 -kernel"),
    "aarch64": ("aarch64-linux-gnu-g++ -O2", [BOARDS / "hosted.cpp", "-static"], "qemu-aarch64"),
}


def check_on(target, drawings, folder, by_rows=False):
    compiler, linked, emulator = TARGETS[target]
    medley = Medley(drawings, folder)
    inputs, graph = medley.whole.random_inputs(), medley.whole.graph
    dtypes = [DTYPES[graph.tensors[i].type] for i in graph.outputs]
    limit = []
    if by_rows:
        limit = ["--max-arena", test_networks.least_arena(medley.path, folder, compiler=compiler)]
    done = generate(medley.path, folder, *limit, compiler=f"{compiler} {WARNINGS}")
    assert done.returncode == 0, done.stderr
    assert ("by rows" in done.stdout) == by_rows

    def sizes(role, count):
        return "".join(f"NET_{role}{i}_BYTES, " for i in range(count))

    values = ",".join(map(str, b"".join(values.tobytes() for values in inputs)))
    (folder / "data.cpp").write_text(f"""#include <cstddef>
#include "net.h"
unsigned char arena[NET_ARENA_BYTES + 1];
unsigned char inputs[] = {{{values}}};
extern const std::size_t input_sizes[] = {{{sizes("INPUT", len(inputs))}0}};
extern const std::size_t output_sizes[] = {{{sizes("OUTPUT", len(dtypes))}0}};
""")
    sources = [Path(__file__).with_name("print_outputs.cpp"), folder / "data.cpp", folder / "net.o"]
    subprocess.run([*compiler.split(), *sources, *linked, "-o", folder / "program"], check=True)
    done = subprocess.run(
        [*emulator.split(), folder / "program"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-3000:]
    printed = zip(re.findall(r"^output (\w+)$", done.stdout, re.M), dtypes, strict=True)
    ours = [np.frombuffer(bytes.fromhex(text), dtype) for text, dtype in printed]
    compare(ours, medley.judge(medley.path, inputs, len(ours)))


@pytest.mark.parametrize("target", TARGETS)
def test_all_but_convolutions(target, tmp_path):
    check_on(target, test_operators.ALL_BUT_CONVOLUTIONS, tmp_path)


@pytest.mark.parametrize("target", TARGETS)
def test_rows(target, tmp_path):
    drawings = [(test_networks.pools_and_clamps_in_a_line, "int16")]
    if target == "sanitized":
        drawings = [(test_networks.every_kind_of_link, "int16")]
    check_on(target, drawings, tmp_path, by_rows=True)
