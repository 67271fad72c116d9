"""`convkit check`."""

import re
from contextlib import closing

import numpy as np
import pytest
from convkit_model import importers
from convkit_model.check import judge
from convkit_model.check.compare import distance
from convkit_model.check.samples import loaded
from convkit_model.errors import Refusal
from convkit_model.importers.tflite import RUNTIMES
from convkit_model.ir import evaluate
from convkit_model.ops.convolution import Convolution
from convkit_model.target import packer
from harness import COMPILER, Medley, Sketch, compare, convkit, schema
from onnx_harness import Net
from test_operators import conv
from test_state import histories, loop

SHAPE = [1, 12, 6, 8]


def saturated(path):
    """Its output is 127 for any noise."""
    s = Sketch("int8")
    x = s.input(SHAPE, scale=0.05)
    for _ in range(3):
        x = conv(s, x, SHAPE, 3, 8, scale=0.05)
    x = s.apply("QUANTIZE", [x], SHAPE, scale=1e-3)
    s.apply("REDUCE_MAX", [x, s.integers([1, 2, 3])], [1], schema.ReducerOptionsT(), **s.like(x))
    return s.save(path)


def rows_in(table):
    lines = table.partition("First values")[0].splitlines()
    return [re.split(r"\s{2,}", it.strip()) for it in lines if re.match(r"\d|output", it)]


def test_it_names_the_first_wrong_layer_though_the_output_is_right(tmp_path, capfd, monkeypatch):
    pack = packer.pack

    def with_one_wrong_weight(compiler, stem, machine, chosen):
        node, (op, plan) = [*chosen.items()][1]
        stored = op.weights.stored.copy()
        stored.flat[5] //= 2
        wrong = Convolution(
            **vars(op) | {"weights": op.weights.constant(stored, op.weights.number)}
        )
        return pack(compiler, stem, machine, chosen | {node: (wrong, plan)})

    monkeypatch.setattr(packer, "pack", with_one_wrong_weight)
    path = saturated(tmp_path / "m")
    status, out, err = convkit(capfd, "check", path, "--target", "cortex-m4", "--max-arena", 2400)
    assert status == 1 and "differs from TensorFlow Lite Micro, on QEMU's mps2-an386" in err
    assert "first in layer 1 (CONV_2D, t6)" in err
    rows = rows_in(out)
    assert [row[1] for row in rows] == ["4,608"] * 3 + ["8"] * 2
    assert [row[2] == "equal" for row in rows] == [True, False, True, True, True]
    assert [row[3] == "equal" for row in rows] == [True, False, False, True, True]


def test_state_and_loops_over_many_steps(tmp_path, capfd):
    path = Medley([(histories, "int8"), (loop, "float32")], tmp_path).path
    status, out, _ = convkit(capfd, "check", path, "--compiler", COMPILER)
    assert status == 0 and "on this machine, for 64 steps of noise" in out
    assert any("WHILE" in row[0] or "ADD" in row[0] for row in rows_in(out))


def test_a_quantised_onnx_stream_on_the_users_inputs(tmp_path, capfd):
    net = Net()
    steps = 0.02, np.uint8(128)
    x = net.QuantizeLinear(net.input(1, 8, 20, name="my signal"), *steps)
    for _ in range(2):
        weights = net.random.integers(-127, 128, (8, 8, 3)).astype("int8")
        x = net.QLinearConv(x, *steps, weights, 0.003, np.int8(0), *steps, pads=[1, 1])
    path = net.save(tmp_path / "m", net.DequantizeLinear(x, *steps))
    np.savez(tmp_path / "x.npz", **{"my signal": 2.5 * net.noise(3, 8, 20)})
    words = "--inputs", tmp_path / "x.npz", "--stream", 2, "--compiler", COMPILER
    status, out, _ = convkit(capfd, "check", path, *words)
    assert status == 0 and "ONNX Runtime" in out
    assert "for 3 samples of your inputs, each in 10 steps" in out
    # Each layer's last row would need the padding that a stream never reaches.
    assert [row[1] for row in rows_in(out)][-3:] == [str(3 * 8 * rows) for rows in (19, 18, 18)]


def test_a_nan_cancelling_sums_and_a_cast_fail_no_right_model(tmp_path, capfd):
    net = Net()
    x = net.input(1, 3000)
    net.Sqrt(net.Sub(x, 0.9))
    net.Softmax(x)
    net.ReduceSum(net.Sub(x, net.ReduceMean(x)))
    net.Cast(net.Mul(net.Tanh(x), 2.0**23), to=6)
    status, out, _ = convkit(capfd, "check", net.save(tmp_path / "m"), "--compiler", COMPILER)
    assert status == 0 and sum(row[0].startswith("output") for row in rows_in(out)) == 4


def test_an_output_that_is_never_compared_is_no_pass(tmp_path, capfd):
    net = Net()
    net.Conv(net.Relu(net.input(1, 2, 8)), net.weights(2, 2, 17), pads=[8, 8])
    status, _, err = convkit(capfd, "check", net.save(tmp_path / "m"), "--stream", 1)
    assert status == 2 and "needs its outputs to start within the file's length" in err
    net = Net()
    net.Softmax(net.Sqrt(net.Sub(net.input(1, 30), 0.9)))
    status, _, err = convkit(capfd, "check", net.save(tmp_path / "m"), "--compiler", COMPILER)
    assert status == 2 and "output 0 could not be compared" in err


def test_a_missing_runtime_is_named(tmp_path, capfd, monkeypatch):
    monkeypatch.setattr(judge, "find_spec", lambda _: None)
    status, _, err = convkit(capfd, "check", saturated(tmp_path / "m"))
    assert (
        status == 2
        and "extra [check], or: python -m pip install tflite-micro ai-edge-litert" in err
    )


def test_litert_stands_in_and_takes_an_old_files_biases(tmp_path, monkeypatch):
    s = Sketch("int8")
    conv(s, s.input(SHAPE), SHAPE, 1, 8)
    s.graph.tensors[s.graph.operators[0].inputs[2]].quantization.quantizedDimension = 3
    monkeypatch.setattr(judge, "find_spec", lambda package: package != "tflite_micro")
    path, inputs = s.save(tmp_path / "m"), s.random_inputs()
    with closing(judge.Judge(RUNTIMES, path)) as asked:
        (found,) = asked.ask([inputs], [], [{}])
    assert (asked.runtime.name, asked.lacks) == (
        "LiteRT's reference kernels",
        "TensorFlow Lite Micro",
    )
    compare(found.outputs, evaluate(importers.load(path), inputs), steps=1)


def test_a_nan_is_far_from_all_but_a_nan():
    assert distance(np.float32([np.nan, np.inf, 1]), np.float32([np.nan, np.inf, 1.5])) == 0.5
    assert distance(np.float32([np.nan]), np.float32([1])) == np.inf
    assert distance(np.int8([-128]), np.int8([127])) == 255


@pytest.fixture
def two_inputs(tmp_path):
    s = Sketch("int8")
    image = s.input([1, 2, 3], name="image", scale=0.5, zero=-3)
    s.graph.outputs = [image, s.input([4], dtype="float32", name="gains")]
    return importers.load(s.save(tmp_path / "m"))


def test_inputs_go_by_name_or_in_order_and_in_any_type_that_holds_them(two_inputs, tmp_path):
    images, gains = np.arange(30).reshape(5, 2, 3), np.linspace(0, 1, 20).reshape(5, 4)
    np.savez(tmp_path / "named.npz", gains=gains, image=images[:, None], labels=np.ones(5))
    np.savez_compressed(tmp_path / "ordered.npz", np.asfortranarray(images, ">i2"), gains)
    np.savez(tmp_path / "real.npz", (images + 3) * 0.5, gains)
    for name in ("named.npz", "ordered.npz", "real.npz"):
        samples = loaded(tmp_path / name, two_inputs)
        assert [[a.tobytes() for a in sample] for sample in samples] == [
            [image.astype("int8").tobytes(), gain.astype("float32").tobytes()]
            for image, gain in zip(images, gains, strict=True)
        ]


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (None, "has 1 array, for 2 inputs"),
        (np.zeros((3, 2), int), r"must have \(N, 2, 3\) for N samples, and not \(3, 2\)"),
        (np.zeros((0, 2, 3), int), "has the shape"),
        (np.zeros((2, 2, 3), int), "differ in their counts of samples"),
        (np.full((2, 3), 255.0), "stands for -62.5 to 65, and most of the floats"),
        (np.full((2, 3), 200, "uint8"), "is int8, which cannot hold the uint8 values"),
        (np.full((2, 3), None), "not a whole .npz or .npy file of numbers"),
    ],
)
def test_inputs_that_do_not_suit(two_inputs, image, cause, tmp_path):
    np.savez(tmp_path / "x.npz", gains=np.ones(4), **({} if image is None else {"image": image}))
    with pytest.raises(Refusal, match=cause):
        loaded(tmp_path / "x.npz", two_inputs)
