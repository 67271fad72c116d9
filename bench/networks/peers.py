"""The runtimes that whole networks race against: each on one thread, and in full precision."""

import subprocess
import sys
import timeit
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import litert
import MNN
import numpy as np
import onnxruntime
import openvino
from convkit_model import importers
from convkit_model.ir import Array, Graph, Shape, Value, evaluate
from model_race import ROOT, Runner
from to_onnx import restated

FOLDER = ROOT / "build/networks/twins"
Peer = Callable[[Path, list[Array]], Runner]


def with_litert(path: Path, inputs: list[Array]) -> Runner:
    peer = litert.load(path.read_bytes())
    sources = [details["index"] for details in peer.get_input_details()]
    result = peer.get_output_details()[0]["index"]
    return Runner(
        lambda: [*map(peer.set_tensor, sources, inputs)],
        peer.invoke,
        lambda: peer.get_tensor(result),
    )


def with_onnxruntime(model: Path, inputs: list[Array]) -> Runner:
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


def with_openvino(model: Path, inputs: list[Array]) -> Runner:
    settings = {"INFERENCE_NUM_THREADS": 1, "NUM_STREAMS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    settings["ENABLE_CPU_PINNING"] = False  # It would pin the other contenders too.
    request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
    for index, values in enumerate(inputs):
        request.set_input_tensor(index, openvino.Tensor(values))
    run = partial(request.infer, share_outputs=True)
    return Runner(lambda: inputs, run, lambda: request.get_output_tensor(0).data)


def with_mnn(model: Path, inputs: list[Array]) -> Runner:
    # Its own command would report to its makers, so this calls the converter that that wraps.
    converted = FOLDER / f"{model.name}.mnn"
    converted.unlink(missing_ok=True)
    words = [
        "-f",
        importers.format_of(model).upper(),
        "--modelFile",
        model,
        "--MNNModel",
        converted,
    ]
    program = "import _tools, sys; _tools.mnnconvert(sys.argv)"
    subprocess.run([sys.executable, "-c", program, *map(str, words)], capture_output=True)
    if not converted.exists():
        raise ValueError("its converter fails")
    peer = MNN.Interpreter(str(converted))
    session = peer.createSession({"numThread": 1})
    ends = [*peer.getSessionInputAll(session).values()]
    if len(ends) != 1 or len(peer.getSessionOutputAll(session)) != 1 or peer.runSession(session):
        raise ValueError("it cannot load the model, or does not keep the order of several ends")

    def on_host(end: MNN.Tensor, values: Array) -> MNN.Tensor:
        is_last = model.suffix == ".tflite"
        order = MNN.Tensor_DimensionType_Tensorflow if is_last else MNN.Tensor_DimensionType_Caffe
        return MNN.Tensor(values.shape, MNN.Halide_Type_Float, values.astype("float32"), order)

    def output() -> Array:
        end = peer.getSessionOutput(session)
        copy = on_host(end, np.zeros(end.getShape()))
        end.copyToHostTensor(copy)
        return np.array(copy.getNumpyData())

    return Runner(
        partial(ends[0].copyFrom, on_host(ends[0], inputs[0])),
        partial(peer.runSession, session),
        output,
    )


PEERS: dict[str, Peer] = {
    "LiteRT": with_litert,
    "ONNX Runtime": with_onnxruntime,
    "OpenVINO": with_openvino,
    "MNN": with_mnn,
}


def in_nchw(peer: Peer, model: Path, inputs: list[Array], shape: Shape) -> Runner:
    """On a twin, whose first output has that shape in the .tflite file."""
    runner = peer(model, [np.moveaxis(x, 3, 1).copy() if x.ndim == 4 else x for x in inputs])
    if len(shape) != 4:
        return runner
    planes = shape[0], shape[3], *shape[1:3]
    return runner._replace(output=lambda: np.moveaxis(runner.output().reshape(planes), 1, 3))


def runner_of(name: str, path: Path, graph: Graph, inputs: list[Array]) -> Runner:
    """It raises RuntimeError or ValueError if the peer cannot run the network."""
    peer, is_tflite, result = PEERS[name], importers.format_of(path) == "tflite", graph.outputs[0]
    # MNN's Python takes only floats, and keeps no state.
    wants_reals = name == "MNN" and not all(v.number.is_real for v in (*graph.inputs, result))
    if (name == "LiteRT" and not is_tflite) or (graph.states and name in ("MNN", "OpenVINO")):
        raise ValueError("it does not take such a model")
    if is_tflite and name == "ONNX Runtime":
        if not (twin := twin_of(path)):
            raise ValueError("the network cannot be restated for it")
        return in_nchw(peer, twin, inputs, result.shape)
    if not (wants_reals and is_tflite):
        return peer(path, inputs)
    copy = FOLDER / f"{path.stem}.real.tflite"
    copy.write_bytes(litert.with_real_ends(path.read_bytes()))
    reals = [Value.constant(x, v.number).reals for x, v in zip(inputs, graph.inputs, strict=True)]
    runner, number = peer(copy, reals), result.number
    if number.is_real:
        return runner
    return runner._replace(output=lambda: runner.output() / number.scale + number.zero_point)


def one_layer(name: str, sizes: dict[str, int], dtype: str) -> tuple[Runner, Array]:
    """A peer that has run a 1x1 layer on the largest inputs, and the exact output."""
    path = FOLDER / f"one_layer_{dtype}.tflite"
    path.write_bytes(litert.one_layer(litert.LEAST_LAYER | sizes, dtype))
    graph = importers.load(path)
    inputs = [np.full(graph.inputs[0].shape, 127, dtype)]
    runner = runner_of(name, path, graph, inputs)
    runner.feed()
    runner.run()
    return runner, evaluate(graph, inputs)[0]


@cache
def call_seconds(name: str) -> float:
    """What Python adds to each run, as the time of a layer that has one multiplication."""
    return min(timeit.repeat(one_layer(name, {}, "float32")[0].run, number=1, repeat=2000))


@cache
def saturates(name: str) -> bool:
    """Whether its int8 sums lose more than their rounding, as pairs of bytes do on AVX2."""
    runner, exact = one_layer(name, {"h": 8, "w": 8, "cin": 64, "cout": 64}, "int8")
    return bool(np.abs(runner.output().ravel() - exact.ravel().astype(float)).max() > 1.5)


def twin_of(path: Path) -> Path | None:
    """A .tflite file's network as an ONNX file, if it can be restated."""
    if importers.format_of(path) != "tflite":
        return None
    if not (model := restated(importers.load(path))):
        return None
    twin = FOLDER / f"{path.stem}.onnx"
    twin.write_bytes(model)
    return twin
