"""Compiles whole networks, races them against their peers, and prints CSV."""

import ctypes
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import litert
import numpy as np
import onnxruntime
from convkit_model import importers, passes
from convkit_model.ir import Array, Graph
from to_onnx import can_restate, restate

ROOT = Path(__file__).resolve().parents[2]
COMPILER = os.environ.get("COMPILER", "g++ -O2 -march=native") + " -fPIC"


class Runner(NamedTuple):
    feed: Callable[[], object]  # Not timed.
    run: Callable[[], object]
    output: Callable[[], Array]
    call_seconds: float = 0


def compile_model(path: Path) -> Path:
    folder = ROOT / "build/networks" / path.stem
    command: list[str | Path] = [sys.executable, ROOT / "cmake/convkit-model.py", "net", path]
    subprocess.run(
        [*command, "--output", folder, "--compiler", COMPILER],
        stdout=subprocess.DEVNULL,
        check=True,
    )
    (folder / "size.cpp").write_text('#include "net.h"\nint arena_bytes = NET_ARENA_BYTES;\n')
    subprocess.run(
        [*shlex.split(COMPILER), "-shared", "net.o", "size.cpp", "-o", "net.so"],
        cwd=folder,
        check=True,
    )
    return folder / "net.so"


def with_convkit(library: Path, graph: Graph, image: Array) -> Runner:
    net = ctypes.CDLL(str(library))
    net.net_input.restype = net.net_output.restype = ctypes.c_void_p
    arena = ctypes.create_string_buffer(ctypes.c_int.in_dll(net, "arena_bytes").value)
    result = graph.outputs[0]
    return Runner(
        lambda: ctypes.memmove(net.net_input(arena, 0), image.ctypes.data, image.nbytes),
        lambda: net.net_run(arena),
        lambda: np.frombuffer(
            ctypes.string_at(net.net_output(arena, 0), result.type.bytes), result.dtype
        ),
    )


def with_litert(path: Path, image: Array) -> Runner:
    peer = litert.load(path.read_bytes())
    source, result = peer.get_input_details()[0]["index"], peer.get_output_details()[0]["index"]
    return Runner(
        lambda: peer.set_tensor(source, image),
        peer.invoke,
        lambda: peer.get_tensor(result),
        litert.call_seconds(),
    )


def with_onnxruntime(graph: Graph, image: Array) -> Runner:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    peer = onnxruntime.InferenceSession(restate(graph), options)
    planes = {"image": image.transpose(0, 3, 1, 2).copy()}
    return Runner(lambda: None, lambda: peer.run(None, planes), lambda: peer.run(None, planes)[0])


def race(runners: dict[str, Runner], seconds: float) -> dict[str, float]:
    """They take turns, so that all see the same noise, and each keeps its best time."""
    best = dict.fromkeys(runners, float("inf"))
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        for name, runner in runners.items():
            for _ in range(6):
                runner.feed()
                start = time.perf_counter()
                runner.run()
                best[name] = min(best[name], time.perf_counter() - start - runner.call_seconds)
    return best


def measure(path: Path, library: Path) -> None:
    graph = passes.optimise(importers.load(path))
    source, random = graph.inputs[0], np.random.default_rng(1)
    is_real = source.number.is_real
    image = random.uniform(*(-1, 1) if is_real else source.number.limits, source.shape).astype(
        source.dtype
    )
    runners = {"convkit": with_convkit(library, graph, image), "LiteRT": with_litert(path, image)}
    if can_restate(graph):
        runners["ONNX Runtime"] = with_onnxruntime(graph, image)
    ours = runners["convkit"]
    for name, seconds in race(runners, float(os.environ.get("SECONDS_PER_NETWORK", "3"))).items():
        # XNNPACK rounds integers in its own way, so those may differ by many steps at the end.
        difference = np.abs(ours.output().astype(float) - runners[name].output().ravel()).max()
        if is_real and not difference <= 1e-3 * np.abs(ours.output()).max():
            sys.exit(f"{path.name}: {name} and convkit disagree by {difference}")
        print(f"{path.stem},{source.dtype},{name},{seconds * 1e6:.1f}", flush=True)


if __name__ == "__main__":
    models = [Path(argument) for argument in sys.argv[1:]]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        libraries = list(pool.map(compile_model, models))
    print("network,type,contender,microseconds")
    for model, compiled in zip(models, libraries, strict=True):
        measure(model, compiled)
