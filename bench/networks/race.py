"""Compiles whole networks, races them against their peers, and prints CSV."""

import ctypes
import os
import shlex
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import litert
import numpy as np
import onnxruntime
from convkit_model import importers, passes
from convkit_model.ir import Array, Graph
from convkit_model.ops.convolution import Convolution
from onnx import TensorProto, helper
from to_onnx import restated

ROOT = Path(__file__).resolve().parents[2]
COMPILER = os.environ.get("COMPILER", "g++ -O2 -march=native") + " -fPIC"


class Runner(NamedTuple):
    feed: Callable[[], object]  # Not timed.
    run: Callable[[], object]
    output: Callable[[], Array]
    call_seconds: float = 0  # What Python adds to a run.


def compile_model(path: Path) -> Path:
    folder = ROOT / "build/networks" / path.name.replace(".", "_")
    command: list[str | Path] = [sys.executable, ROOT / "cmake/convkit-model.py", "net", path]
    subprocess.run(
        [*command, "--output", folder, "--compiler", COMPILER],
        stdout=subprocess.DEVNULL,
        check=True,
    )
    (folder / "size.cpp").write_text("""#include "net.h"
int arena_bytes = NET_ARENA_BYTES;
#ifdef NET_STATE_BYTES
int state_bytes = NET_STATE_BYTES;
#endif
extern "C" int nothing(void*, void*) { return 0; }
""")
    subprocess.run(
        [*shlex.split(COMPILER), "-shared", "net.o", "size.cpp", "-o", "net.so"],
        cwd=folder,
        check=True,
    )
    return folder / "net.so"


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
        partial(net.net_step if graph.states else net.net_run, *buffers),
        lambda: np.frombuffer(
            ctypes.string_at(net.net_output(arena, 0), result.type.bytes), result.dtype
        ),
        min(empty_calls),
    )


def with_litert(path: Path, inputs: list[Array]) -> Runner:
    peer = litert.load(path.read_bytes())
    sources = [details["index"] for details in peer.get_input_details()]
    result = peer.get_output_details()[0]["index"]
    return Runner(
        lambda: [*map(peer.set_tensor, sources, inputs)],
        peer.invoke,
        lambda: peer.get_tensor(result),
        litert.call_seconds(),
    )


def with_onnxruntime(model: bytes | Path, inputs: list[Array]) -> Runner:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    peer = onnxruntime.InferenceSession(model, options)
    ends = peer.io_binding()
    for given, values in zip(peer.get_inputs(), inputs, strict=True):
        ends.bind_cpu_input(given.name, values)
    for given in peer.get_outputs():
        ends.bind_output(given.name)
    return Runner(
        lambda: inputs,
        partial(peer.run_with_iobinding, ends),
        lambda: ends.copy_outputs_to_cpu()[0],
    )


@cache
def onnxruntime_call_seconds() -> float:
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Identity", ["x"], ["y"])], "nothing", [x], [y])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    runner = with_onnxruntime(model.SerializeToString(), [np.zeros(1, "float32")])
    return min(timeit.repeat(runner.run, number=1, repeat=2000))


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


def twin_of(path: Path) -> Path | None:
    """A .tflite file's network as an ONNX file, if it can be restated."""
    if importers.format_of(path) != "tflite" or not (model := restated(importers.load(path))):
        return None
    twin = ROOT / "build/networks/twins" / f"{path.stem}.onnx"
    twin.parent.mkdir(parents=True, exist_ok=True)
    twin.write_bytes(model)
    return twin


def measure(path: Path, twin: Path | None, libraries: dict[Path, Path]) -> None:
    graph = passes.optimise(importers.load(path))
    random = np.random.default_rng(1)
    inputs = [
        random.uniform(*(-1, 1) if v.number.is_real else v.number.limits, v.shape).astype(v.dtype)
        for v in graph.inputs
    ]
    runners = {"convkit": with_convkit(libraries[path], graph, inputs)}
    try:
        if importers.format_of(path) == "tflite":
            runners["LiteRT"] = with_litert(path, inputs)
        if twin:
            inputs = [np.moveaxis(x, 3, 1).copy() if x.ndim == 4 else x for x in inputs]
            runners["convkit from ONNX"] = with_convkit(libraries[twin], graph, inputs)
        if twin or "LiteRT" not in runners:
            peer = with_onnxruntime(twin or path, inputs)
            runners["ONNX Runtime"] = peer._replace(call_seconds=onnxruntime_call_seconds())
        for runner in runners.values():
            runner.feed()
            runner.run()
    except (RuntimeError, ValueError) as error:
        print(f"{path.name}: a peer cannot run it: {error}", file=sys.stderr)
        return
    layers = [node.op for node in graph.nodes if isinstance(node.op, Convolution)]
    # The peers round integers in their own ways, and XNNPACK quantises the inputs of int8 weights,
    # so those models may differ by much at the end.
    is_real = all(layer.weights.dtype in ("float32", "float16") for layer in layers)
    ours, kind = runners["convkit"], "float32" if is_real else "int8"
    for name, seconds in race(runners, float(os.environ.get("SECONDS_PER_NETWORK", "3"))).items():
        theirs = runners[name].output()
        if twin and "ONNX" in name and len(shape := graph.outputs[0].shape) == 4:
            theirs = np.moveaxis(theirs.reshape(shape[0], shape[3], *shape[1:3]), 1, 3)
        difference = np.abs(ours.output().astype(float) - theirs.ravel()).max()
        if is_real and not difference <= 1e-3 * np.abs(ours.output()).max():
            sys.exit(f"{path.name}: {name} and convkit disagree by {difference}")
        print(f"{path.stem},{kind},{name},{seconds * 1e6:.1f}", flush=True)


if __name__ == "__main__":
    twins = {Path(argument): twin_of(Path(argument)) for argument in sys.argv[1:]}
    models = [*twins, *filter(None, twins.values())]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        compiled = dict(zip(models, pool.map(compile_model, models), strict=True))
    print("network,type,contender,microseconds")
    for model, its_twin in twins.items():
        measure(model, its_twin, compiled)
