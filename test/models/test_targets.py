"""The operators' models under the sanitizers, and optimised for Arm's cores under QEMU."""

import re

import numpy as np
import pytest
import test_networks
import test_operators
from convkit_model.device.boards import CORTEX_M4, CORTEX_M55, Board
from convkit_model.device.devices import Device
from convkit_model.device.script import Order, Script
from convkit_model.ir import evaluate
from convkit_model.target.cores import AARCH64, CORES
from convkit_model.target.toolchain import Compiler
from harness import DTYPES, ROOT, Medley, build_of, compare, generate, read
from random_graphs import graph_of_every_band, joined, random_sources
from test_memory import plan_at_random
from test_primitives import PRIMITIVES

WARNINGS = "-Wall -Wextra -Wconversion -Wshadow -Werror"

# The compiler, and the emulator or the board.
TARGETS = {
    "sanitized": (
        "g++ -O0 -march=native -fsanitize=address,undefined,float-cast-overflow "
        "-fno-sanitize-recover=all",
        [],
    ),
    "m4": (f"{CORES['cortex-m4']} -fno-rtti", CORTEX_M4),
    "m55": (f"{CORES['cortex-m55']} -fno-rtti", CORTEX_M55),
    "aarch64": (AARCH64, ["qemu-aarch64"]),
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
    command, where = TARGETS[target]
    board = where if isinstance(where, Board) else None
    emulator = [*board.emulator, "-kernel"] if board else where
    device, script = Device(Compiler(command, ROOT / "include"), target, emulator, board), Script()
    sizes = re.findall(r"#define NET_OUTPUT\d+_BYTES (\d+)", (folder / "net.h").read_text())
    for frame in frames:
        script.run(frame)
        for index, size in enumerate(sizes):
            script.order(Order.READ_OUTPUT, index, int(size))
    records = zip(
        device.run(device.link(folder / "net.o"), script), dtypes * len(frames), strict=True
    )
    outputs = [np.frombuffer(record.data, dtype) for record, dtype in records]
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
