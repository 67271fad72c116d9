"""The operators' models under the sanitizers, and optimised for Arm's cores under QEMU."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import test_networks
import test_operators
from convkit_model.ir import evaluate
from convkit_model.target.toolchain import Compiler
from harness import DTYPES, ROOT, Medley, build_of, compare, generate, read
from random_graphs import graph_of_every_band, joined, random_sources
from test_memory import plan_at_random
from test_primitives import PRIMITIVES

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
        ["-Wl,--defsym=flash_bytes=4M", *BARE_METAL],
        f"{QEMU} -M mps2-an386 -kernel",
    ),
    "m55": (f"{CORTEX_M} -mcpu=cortex-m55", BARE_METAL, f"{QEMU} -M mps3-an547 -kernel"),
    "aarch64": ("aarch64-linux-gnu-g++ -O2", [BOARDS / "hosted.cpp", "-static"], "qemu-aarch64"),
}


def check_on(target, drawings, folder, in_bands=False):
    compiler = TARGETS[target][0]
    medley = Medley(drawings, folder)
    inputs, graph = medley.whole.random_inputs(), medley.whole.graph
    dtypes = [DTYPES[graph.tensors[i].type] for i in graph.outputs]
    limit = []
    if in_bands:
        limit = ["--max-arena", test_networks.least_arena(medley.path, folder, compiler=compiler)]
    done = generate(medley.path, folder, *limit, compiler=f"{compiler} {WARNINGS}")
    assert done.returncode == 0, done.stderr
    assert ("in bands" in done.stdout) == in_bands
    ours = outputs_on(target, folder, inputs, dtypes)
    compare(ours, medley.judge(medley.path, inputs, len(ours)))


def steps_on(target, path, folder, frames, *options):
    """The outputs for each frame."""
    done = generate(path, folder, *options, compiler=f"{TARGETS[target][0]} {WARNINGS}")
    assert done.returncode == 0, done.stderr
    graph = read(path).subgraphs[0]
    return frames_on(target, folder, frames, [DTYPES[graph.tensors[i].type] for i in graph.outputs])


def outputs_on(target, folder, inputs, dtypes):
    return frames_on(target, folder, [inputs], dtypes)[0]


def frames_on(target, folder, frames, dtypes):
    """Of the model that has been built in the folder."""
    compiler, linked, emulator = TARGETS[target]

    def sizes(role, count):
        return "".join(f"NET_{role}{i}_BYTES, " for i in range(count))

    values = ",".join(map(str, b"".join(values.tobytes() for frame in frames for values in frame)))
    (folder / "data.cpp").write_text(f"""#include <cstddef>
#include "net.h"
unsigned char arena[NET_ARENA_BYTES + 1];
extern const int frames = {len(frames)};
#ifdef NET_STATE_BYTES
unsigned char state[NET_STATE_BYTES + 1];
extern "C" int run_frame(void* at, int index) {{
  return index == 0 && net_reset(state + 1) != 0 ? 1 : net_step(at, state + 1);
}}
#else
extern "C" int run_frame(void* at, int) {{ return net_run(at); }}
#endif
unsigned char inputs[] = {{{values}}};
extern const std::size_t input_sizes[] = {{{sizes("INPUT", len(frames[0]))}0}};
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
    printed = zip(
        re.findall(r"^output (\w+)$", done.stdout, re.M), dtypes * len(frames), strict=True
    )
    outputs = [np.frombuffer(bytes.fromhex(text), dtype) for text, dtype in printed]
    return [outputs[first : first + len(dtypes)] for first in range(0, len(outputs), len(dtypes))]


@pytest.mark.parametrize("target", TARGETS)
def test_all_but_convolutions(target, tmp_path):
    check_on(target, test_operators.ALL_BUT_CONVOLUTIONS, tmp_path)


@pytest.mark.parametrize("target", TARGETS)
def test_primitives(target, tmp_path):
    """Compiling is the cost, so the targets with vectors of their own take the types that use them."""
    dtypes = ("float32", "int8") if target in ("m55", "aarch64") else DTYPES.values()
    check_on(target, [pair for pair in PRIMITIVES if pair[1] in dtypes], tmp_path)


@pytest.mark.parametrize("target", ["m4", "m55", "aarch64"])
def test_bands(target, tmp_path):
    check_on(target, [(test_networks.pools_and_clamps_in_a_line, "int16")], tmp_path, in_bands=True)


def check_in_random_bands(target, drawn, folder, monkeypatch):
    """Returns the kinds of operator that ran in bands."""
    graphs = [graph_of_every_band(seed, shape) for seed, shape in drawn]
    graph, layouts = joined(graphs), plan_at_random(monkeypatch, drawn[0][0])
    compiler = Compiler(f"{TARGETS[target][0]} {WARNINGS}", ROOT / "include")
    build = build_of(graph, folder, monkeypatch, max_arena=1)
    build.run_all(compiler, Compiler("g++", ROOT / "include"))
    sources = random_sources(graph)
    ours = outputs_on(target, folder, sources, [value.dtype for value in graph.outputs])
    compare(ours, evaluate(graph, sources))
    banded = (step for step in layouts[-1].steps if step.last - step.first > 1)
    return {
        type(n.op).__name__ for s in banded for n in layouts[-1].lifetimes.nodes[s.first : s.last]
    }


@pytest.mark.parametrize(
    ("target", "drawn"), [("sanitized", [(4, (1, 13, 6, 3))]), ("m4", [(0, (1, 1, 40, 4))])]
)
def test_random_graphs_in_random_bands(target, drawn, tmp_path, monkeypatch):
    kinds = check_in_random_bands(target, drawn, tmp_path, monkeypatch)
    assert kinds & {"Binary", "Chain"} and kinds >= {"Convolution", "Copy", "Pool", "Resize"}
