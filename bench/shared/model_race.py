"""Compiles whole networks for this machine, and times them in turns."""

import ctypes
import os
import shlex
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from convkit_model.ir import Array, Graph

ROOT = Path(__file__).resolve().parents[2]
COMPILER = os.environ.get("COMPILER", "g++ -O2 -march=native")
SECONDS = float(os.environ.get("SECONDS_PER_NETWORK", "3"))


class Runner(NamedTuple):
    feed: Callable[[], object]  # Not timed.
    run: Callable[[], object]
    output: Callable[[], Array]
    call_seconds: float = 0  # What Python adds to a run.


def compile_model(path: Path, options: Sequence[str] = (), compiler: str = COMPILER) -> Path:
    folder = ROOT / "build/networks" / "".join([path.name.replace(".", "_"), *options])
    command: list[str | Path] = [sys.executable, ROOT / "cmake/convkit-model.py", "net", path]
    subprocess.run(
        [*command, *options, "--output", folder, "--compiler", f"{compiler} -fPIC"],
        stdout=subprocess.DEVNULL,
        check=True,
    )
    linked: list[str | Path] = [ROOT / "bench/shared/model_library.cpp", "net.o", "-o", "net.so"]
    flags = ["-std=c++17", "-fPIC", "-shared", "-pthread", "-I.", f"-I{ROOT / 'include'}"]
    subprocess.run([*shlex.split(compiler), *flags, *linked], cwd=folder, check=True)
    return folder / "net.so"


def random_inputs(graph: Graph) -> list[Array]:
    random = np.random.default_rng(1)
    return [
        random.uniform(*(-1, 1) if v.number.is_real else v.number.limits, v.shape).astype(v.dtype)
        for v in graph.inputs
    ]


def with_convkit(library: Path, graph: Graph, inputs: list[Array]) -> Runner:
    net = ctypes.CDLL(str(library))
    net.net_input.restype = net.net_output.restype = ctypes.c_void_p
    buffers = [ctypes.create_string_buffer(ctypes.c_int.in_dll(net, "arena_bytes").value)]
    if graph.states:
        buffers.append(ctypes.create_string_buffer(ctypes.c_int.in_dll(net, "state_bytes").value))
        net.net_reset(buffers[1])
    arena, result = buffers[0], graph.outputs[0]
    empty_calls = timeit.repeat(partial(net.nothing, *buffers), number=1, repeat=2000)
    return Runner(
        lambda: [
            ctypes.memmove(net.net_input(arena, i), values.ctypes.data, values.nbytes)
            for i, values in enumerate(inputs)
        ],
        partial(net.compute, *buffers),
        lambda: np.frombuffer(
            ctypes.string_at(net.net_output(arena, 0), result.type.bytes), result.dtype
        ),
        min(empty_calls),
    )


def race(runners: dict[str, Runner]) -> dict[str, float]:
    """They take turns, so that all see the same noise, and each keeps its best time."""
    best = dict.fromkeys(runners, float("inf"))
    deadline = time.perf_counter() + SECONDS
    while time.perf_counter() < deadline:
        for name, runner in runners.items():
            for _ in range(6):
                runner.feed()
                start = time.perf_counter()
                runner.run()
                best[name] = min(best[name], time.perf_counter() - start - runner.call_seconds)
    return best
