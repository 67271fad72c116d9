"""Models as their authors publish them, over many steps, with their inner tensors.

They are in the folder `public` of the one that CONVKIT_MODELS names. The large ones take minutes,
and run only if that variable is set.
"""

import os
from functools import partial

import numpy as np
import pytest
from convkit_model import importers
from convkit_model.importers.tflite.runtimes import is_vanishing, kind_of
from convkit_model.ir import evaluate_steps
from harness import (
    DTYPES,
    Compiled,
    LiteRT,
    Micro,
    as_judged,
    compare,
    noise,
    read,
    save,
)
from test_networks import TRAINED
from test_targets import steps_on

FOLDER = TRAINED / "public"
# Each one's interpreter, and its steps. TensorFlow Lite Micro judges wherever it can.
MODELS = {
    "micro_vad": (Micro, 200),
    "keyword_svdf": (Micro, 200),
    "micro_wake_word": (Micro, 200),
    "dtln_lstm_int8": (Micro, 100),
    "speech_lstm_int8": (Micro, 5),
    "mnist_lstm_f32": (Micro, 5),
    "anomaly_int8": (Micro, 3),
    "streaming_wake_word": (Micro, 3),
    "dscnn_hybrid": (LiteRT, 3),
    "dtln_hybrid": (LiteRT, 3),
    "dtln_aec": (LiteRT, 3),
    "lyra_encoder": (LiteRT, 30),
    "mcunet_vww": (Micro, 2),
    "selfie_f16": (LiteRT, 2),
    "movenet": (LiteRT, 2),
    "traffic_ssd": (LiteRT, 2),
    "deeplab_uint8": (LiteRT, 1),
}
QUICK = ["micro_vad", "keyword_svdf"]
FIT_CORTEX_M4 = [*MODELS][:13]
IS_THOROUGH = "CONVKIT_MODELS" in os.environ

pytestmark = pytest.mark.skipif(not FOLDER.exists(), reason="CONVKIT_MODELS names no folder")


def with_inner_outputs(path, copy, most):
    """So many more outputs, evenly spread. Scales that vanish overflow the interpreter."""
    model = read(path)
    graph, model.signatureDefs = model.subgraphs[0], None
    inner = [
        index
        for op in graph.operators
        if kind_of(model, op) not in ("VAR_HANDLE", "READ_VARIABLE", "DEQUANTIZE")
        for index in (() if op.outputs is None else op.outputs)
        if index not in graph.outputs and not is_vanishing(graph.tensors[index])
    ]
    graph.outputs = [*graph.outputs, *inner[::-1][:: -(-len(inner) // most)]]
    return save(model, copy)


def signal(path, steps):
    """Noise whose loudness changes, as plain noise saturates most layers."""
    graph, random = read(path).subgraphs[0], np.random.default_rng(1)

    def frame(tensor):
        values = noise(random, tensor.shape, DTYPES[tensor.type])
        zero = (
            0 if values.dtype == "float32" else np.append(tensor.quantization.zeroPoint or [], 0)[0]
        )
        return (zero + (values.astype(float) - zero) * random.uniform(0.05, 1)).astype(values.dtype)

    return [[frame(graph.tensors[i]) for i in graph.inputs] for _ in range(steps)]


def check(run, path, name, folder, steps=None):
    interpreter = MODELS[name][0](as_judged(path, folder / "judged"))
    frames = signal(path, steps or MODELS[name][1])
    for frame, ours in zip(frames, run(frames), strict=True):
        compare(ours, interpreter(frame), least_range=0)


@pytest.mark.parametrize("name", MODELS if IS_THOROUGH else [*MODELS][:11])
def test_every_tensor_in_numpy(name, tmp_path):
    path = with_inner_outputs(FOLDER / f"{name}.tflite", tmp_path / "m", 1000)
    run = partial(evaluate_steps, importers.load(path))
    check(run, path, name, tmp_path, min(MODELS[name][1], 4))


@pytest.mark.parametrize("name", MODELS if IS_THOROUGH else QUICK)
def test_on_this_machine(name, tmp_path):
    path = with_inner_outputs(FOLDER / f"{name}.tflite", tmp_path / "m", 6)
    model = Compiled(path, tmp_path)
    check(lambda frames: map(model, frames), path, name, tmp_path)


@pytest.mark.parametrize("name", FIT_CORTEX_M4 if IS_THOROUGH else [])
def test_on_cortex_m4(name, tmp_path):
    path = with_inner_outputs(FOLDER / f"{name}.tflite", tmp_path / "m", 4)
    check(lambda frames: steps_on("m4", path, tmp_path, frames), path, name, tmp_path)
