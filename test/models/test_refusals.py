"""A file that cannot be compiled fails with a message that names it and the cause."""

import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from harness import ROOT, Sketch, generate, schema
from test_operators import conv

sys.path.insert(0, str(ROOT / "cmake"))
from convkit_model import fuse, graph, lower, reader  # noqa: E402

SHAPES = ROOT / "docs/examples/shapes/shapes.tflite"


def refusal(path):
    done = generate(path, path.with_name("out"))
    assert (
        done.returncode == 1
        and done.stderr.startswith(f"convkit: {path}: ")
        and not path.with_name("out").exists()
    )
    return done.stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a TensorFlow Lite model"),
        (b"PK\3\4 a Keras archive", "not a TensorFlow Lite model"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
        (SHAPES.read_bytes()[:3000], "truncated"),
        (None, "No such file"),
    ],
    ids=range(5),
)
def test_other_files(content, cause, tmp_path):
    if content is not None:
        (tmp_path / "m").write_bytes(content)
    assert cause in refusal(tmp_path / "m")


def unknown_operator(s):
    s.apply("SIN", [s.apply("RELU", [s.input([4])], [4])], [4], name="wave")
    return "layer 1 (SIN, wave)"


def float_inputs_with_int8_weights(s):
    s.apply(
        "FULLY_CONNECTED",
        [s.input([1, 4]), s.constant([2, 4], "int8")],
        [1, 2],
        schema.FullyConnectedOptionsT(),
    )
    return "layer 0 (FULLY_CONNECTED, t2): int8 weights from float32"


def weights_from_an_input(s):
    s.apply(
        "FULLY_CONNECTED",
        [s.input([1, 4]), s.input([2, 4])],
        [1, 2],
        schema.FullyConnectedOptionsT(),
    )
    return "t1 must be a constant"


def fused_tanh(s):
    conv(s, s.input([1, 2, 2, 1]), [1, 2, 2, 1], 1, 1, activation=4)
    return "fused activation"


def wrong_shape(s):
    conv(s, s.input([1, 4, 4, 1]), [1, 3, 4, 1], 1, 1)
    return "but the file says (1, 3, 4, 1)"


def open_length(s):
    s.apply("RELU", [s.input([1, 1, 4])], [1, 1, 4])
    s.graph.tensors[0].shapeSignature = [-1, -1, 4]
    return "open size"


def huge_tensor(s):
    s.apply("TILE", [s.input([1, 4]), s.integers([2**30, 2**30])], [])
    return "over 2^28"


def overflowing_bias(s):
    x = s.tensor([1, 2], "int8", 0.05, 0)
    s.graph.inputs = [x]
    weights = s.tensor([1, 2], "int8", [1e-9], 0, [[127, -127]])
    bias = s.tensor([1], "int32", [5e-11], 0, [2**31 - 1])
    options = schema.FullyConnectedOptionsT()
    s.apply("FULLY_CONNECTED", [x, weights, bias], [1, 1], options, dtype="int8", scale=1, zero=0)
    return "layer 0 (FULLY_CONNECTED, t3): a filter's bias and sum could overflow"


def float_indices(s):
    picked = s.apply("GATHER", [s.constant([4]), s.tensor([4], data=[0, 1, 2, 3])], [4])
    s.apply("ADD", [s.input([1, 4]), picked], [1, 4])
    return "layer 0 (GATHER"


@pytest.mark.parametrize(
    "draw",
    [
        unknown_operator,
        float_inputs_with_int8_weights,
        weights_from_an_input,
        fused_tanh,
        wrong_shape,
        open_length,
        huge_tensor,
        overflowing_bias,
        float_indices,
    ],
)
def test_models_that_cannot_be_compiled(draw, tmp_path):
    s = Sketch("float32")
    cause = draw(s)
    assert cause in refusal(s.save(tmp_path / "m"))


@pytest.mark.parametrize("package", [None, '__version__ = "2.10.0"', ""])
def test_a_missing_or_old_package_is_named(package, tmp_path):
    if package is not None:
        (tmp_path / "tflite.py").write_text(package)
    done = subprocess.run(
        [sys.executable, *["-S"] * (package is None), ROOT / "cmake/convkit-model.py"],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 1 and done.stderr.startswith("convkit: ")
    assert '-m pip install "tflite>=2.18"' in done.stderr


def test_damage_is_never_a_crash(tmp_path):
    whole, random, path = SHAPES.read_bytes(), np.random.default_rng(3), tmp_path / "m"
    for length in range(8, len(whole) - 8, 97):
        path.write_bytes(whole[:length])
        with pytest.raises(graph.ModelError, match="truncated"):
            reader.read(path)

    def compiles(places, values):
        damaged = np.frombuffer(whole, "u1").copy()
        damaged[places] = values
        path.write_bytes(damaged)
        try:
            fuse.fuse(lower.lower(reader.read(path)))
        except graph.ModelError:
            return False
        return True

    is_weight = np.zeros(len(whole), bool)
    for op in reader.read(SHAPES).operators:
        if op.kind in ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"):
            weights = op.input(1).values.tobytes()
            is_weight[whole.index(weights) :][: len(weights)] = True
    assert compiles(np.flatnonzero(is_weight), 1)
    # Names, padding and the low bits of scales can take damage too.
    outcomes = Counter(
        compiles(
            random.choice(np.flatnonzero(~is_weight), 2), random.choice([0, 1, 3, 128, 255], 2)
        )
        for _ in range(400)
    )
    assert min(outcomes[True], outcomes[False]) >= 100
