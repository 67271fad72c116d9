"""ONNX models as ONNX Runtime's quantiser writes them, in QDQ and QOperator form."""

import logging
from itertools import product
from pathlib import Path

import numpy as np
import onnx
import pytest
from convkit_model import importers, passes
from convkit_model.emit.report import left_in_float
from harness import Compiled, generate
from onnx_harness import Net, assert_agree, check_in_numpy, in_numpy, kinds, runtime
from onnxruntime import quantization
from random_graphs import random_sources
from test_targets import TARGETS, WARNINGS, outputs_on

EXPORTED = Path(__file__).with_name("exported")
FORMS = [*product(("QDQ", "QOperator"), ("QInt8", "QUInt8"), (False, True))]


class Samples(quantization.CalibrationDataReader):
    def __init__(self, path):
        graph = importers.load(path)
        names = [name for name, _ in graph.input_names]
        self.left = [dict(zip(names, random_sources(graph, i), strict=True)) for i in range(2)]

    def get_next(self):
        return self.left.pop() if self.left else None


def quantised(source, path, form, dtype, per_channel, **how):
    """uint8 weights go with uint8 tensors that have one scale. Signed ones then have seven bits,
    since ONNX Runtime's sums would saturate with AVX2."""
    logging.disable(logging.WARNING)
    quantization.quantize_static(
        source,
        path,
        Samples(source),
        quantization.QuantFormat[form],
        per_channel=per_channel,
        reduce_range=per_channel and dtype == "QUInt8",
        activation_type=quantization.QuantType[dtype],
        weight_type=quantization.QuantType["QInt8" if per_channel else dtype],
        **how,
    )
    return path


def single_layers(net):
    """Each has inputs of its own, so no rounding carries on."""

    def x(*shape):
        return net.input(*shape or (1, 4, 6, 7))

    net.Relu(net.Conv(x(), net.weights(6, 4, 3, 3), net.noise(6), pads=[1] * 4))
    net.Clip(net.Conv(x(), net.weights(8, 1, 3, 3), group=4, strides=[2, 2]), 0.0, 0.5)
    net.Conv(x(1, 4, 9), net.weights(5, 4, 3), net.noise(5), dilations=[2])
    net.Conv(x(1, 2, 4, 4, 4), net.weights(3, 2, 2, 3, 3), net.noise(3))
    net.ConvTranspose(x(), net.weights(4, 3, 3, 3), net.noise(3), strides=[2, 2])
    net.Gemm(x(2, 9), net.weights(5, 9), net.noise(5), transB=1)
    net.Gemm(x(2, 9), net.weights(9, 5), net.noise(5))
    net.MatMul(x(), net.weights(7, 3))
    net.MatMul(x(), x(1, 4, 7, 2))
    net.Relu(net.Add(x(), x()))
    net.Mul(x(), x(1, 4, 1, 1))
    net.Add(x(), net.noise(4, 1, 1))
    net.Sigmoid(x())
    net.LeakyRelu(x(), alpha=0.2)
    net.Softmax(x(), axis=1)
    net.GlobalAveragePool(net.Sigmoid(x()))
    net.AveragePool(net.Sigmoid(x()), kernel_shape=[2, 2], strides=[2, 2])
    net.AveragePool(net.Sigmoid(x()), kernel_shape=[3, 3], pads=[1] * 4, count_include_pad=1)
    net.Concat(x(), net.Sigmoid(x()), axis=1)
    net.MaxPool(net.Sigmoid(x()), kernel_shape=[2, 3])
    net.Resize(net.Sigmoid(x()), "", np.float32([1, 1, 2, 2]))
    net.Pad(net.Sigmoid(x()), [0, 0, 1, 2] * 2)


def steps_of_outputs(path):
    """The scale of the DequantizeLinear that gives each."""
    model = onnx.load(path)
    scales = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    makers = {node.output[0]: node for node in model.graph.node}
    ends = (makers[end.name] for end in model.graph.output)
    return [scales[end.input[1]].item() if end.op_type == "DequantizeLinear" else 0 for end in ends]


def assert_within_a_step(ours, expected, steps):
    for i, (mine, theirs, step) in enumerate(zip(ours, expected, steps, strict=True)):
        assert (
            np.abs(mine.reshape(theirs.shape) - theirs).max() <= 1.001 * step + 1e-5
        ), f"output {i}"


@pytest.mark.parametrize(("form", "dtype", "per_channel"), FORMS)
def test_each_layer_runs_on_integers_within_a_step(form, dtype, per_channel, tmp_path):
    single_layers(net := Net(17))
    path = quantised(
        net.save(tmp_path / "float.onnx"), tmp_path / "m.onnx", form, dtype, per_channel
    )
    graph = passes.optimise(importers.load(path))
    floats = {node.origin.label.split()[-1] for node in left_in_float(graph.nodes)}
    assert floats <= ({"ConvTranspose"} if form == "QOperator" else set())
    for seed in range(3):
        inputs = random_sources(graph, seed)
        assert_within_a_step(in_numpy(graph, inputs), runtime(path, inputs), steps_of_outputs(path))


class Quantised(Net):
    """For what that quantiser does not write."""

    def bytes(self, *shape, scale=0.02, zero=3):
        given = self.input(*shape or (1, 3, 5, 6), dtype="uint8")
        return self.DequantizeLinear(given, scale, np.uint8(zero + 128))

    def rounded(self, x, scale=0.03):
        return self.QuantizeLinear(x, scale, np.uint8(100))

    def fake(self, reals, scale):
        """As training with quantisation leaves weights."""
        zeros = np.zeros(np.shape(scale), "int8")
        return self.DequantizeLinear(
            self.QuantizeLinear(reals, scale, zeros, axis=0), scale, zeros, axis=0
        )


def other_layers(net):
    x, scales = net.bytes, np.float32([0.01, 0.008, 0.009, 0.012])
    for y in (
        net.Conv(x(), net.fake(net.noise(4, 3, 1, 1), scales), net.noise(4)),
        net.MatMul(x(), net.Transpose(net.fake(net.noise(4, 6), scales))),
        net.BatchNormalization(x(), *net.noise(3, 3), net.noise(3) + 2),
        net.Sub(x(), x(scale=0.05)),
        net.PRelu(x(), net.fake(net.noise(3, 1, 1), 0.01)),
        net.Max(x(), x(zero=-9)),
        net.HardSwish(x()),
        net.Div(x(), 1.7),
        net.ReduceMean(x(), [1, 3]),
        net.ReduceSum(x(), [2]),
        net.Resize(x(), "", np.float32([1, 1, 1.7, 3]), mode="linear"),
        net.AveragePool(x(), kernel_shape=[3, 3], pads=[1] * 4),
        net.AveragePool(x(scale=0.2), kernel_shape=[3, 2]),
        net.Pad(x(), [0, 0, 1, 0] * 2, 0.04),
        net.Concat(net.Conv(net.Relu(x()), net.fake(net.noise(4, 3, 1, 1), scales)), x(), axis=1),
    ):
        net.rounded(y)


def test_other_layers_and_uint8_ends(tmp_path):
    other_layers(net := Quantised())
    graph = check_in_numpy(net.save(tmp_path / "m"), steps=1)
    assert not left_in_float(graph.nodes)
    assert (graph.inputs[0].number.scale, graph.inputs[0].number.zero_point) == (
        np.float32(0.02),
        131,
    )
    assert (graph.outputs[0].dtype, graph.outputs[0].number.zero_point) == ("uint8", 100)


def test_what_integers_would_round_too_coarsely_runs_in_float(tmp_path):
    net = Quantised()
    coarse = net.bytes(scale=0.5)
    net.rounded(net.Resize(coarse, "", np.float32([1, 1, 3, 3]), mode="linear"))
    net.rounded(net.AveragePool(coarse, kernel_shape=[3, 3], pads=[1] * 4))
    net.rounded(net.Conv(coarse, net.fake(net.noise(2, 3, 1, 1), 0.5), np.float32([0.1, 0.4])))
    net.rounded(net.Pad(coarse, [0, 0, 1, 0] * 2, 0.2))
    check_in_numpy(net.save(tmp_path / "m"), steps=1)


def test_a_residual_and_its_relu_join_the_convolution(tmp_path):
    net = Net()

    def rounded(x):
        return net.DequantizeLinear(net.QuantizeLinear(x, 0.03, np.int8(5)), 0.03, np.int8(5))

    x = net.DequantizeLinear(net.input(1, 4, 1, 1, dtype="int8"), 0.01)
    weights = net.DequantizeLinear(np.int8(net.noise(4, 4, 1, 1) * 127), 0.01)
    net.QuantizeLinear(net.Relu(net.Add(rounded(net.Conv(x, weights)), x)), 0.02, np.int8(-9))
    assert kinds(check_in_numpy(net.save(tmp_path / "m"), steps=1)) == "Convolution"


def test_quantising_rounds_ties_to_even(tmp_path):
    net, halves = Net(), np.arange(-20, 21, dtype="float32") / 4
    net.QuantizeLinear(net.input(41), 0.5, np.uint8(99))
    path = net.save(tmp_path / "m")
    assert_agree(Compiled(path, tmp_path)([halves]), runtime(path, [halves]))


def test_the_report_says_what_stays_in_float(tmp_path):
    net = Net(17)
    net.Tanh(
        net.Conv(
            net.Relu(net.Conv(net.input(1, 1, 3, 3), net.noise(2, 1, 3, 3))), net.noise(2, 2, 1, 1)
        )
    )
    net.nodes[2].name = "kept"
    path = quantised(
        net.save(tmp_path / "float.onnx"), tmp_path / "m.onnx", *FORMS[0], nodes_to_exclude=["kept"]
    )
    lines = Compiled(path, tmp_path).table.splitlines()
    assert ["Tanh" in line for line in lines if ", in float" in line] == [True]
    assert "1 of its layers stay in float" in lines[-2]


@pytest.mark.parametrize(("target", "form"), [("m4", FORMS[3]), ("m55", FORMS[6])])
def test_a_quantised_network_on_cortex_m(target, form, tmp_path):
    path = quantised(EXPORTED / "unet_dynamo.onnx", tmp_path / "m.onnx", *form)
    graph = importers.load(path)
    inputs = random_sources(graph)
    done = generate(path, tmp_path, compiler=f"{TARGETS[target][0]} {WARNINGS}")
    assert done.returncode == 0, done.stderr
    assert target != "m4" or "paired gemm" in done.stdout
    (ours,), (expected,) = (
        outputs_on(target, tmp_path, inputs, ["float32"]),
        in_numpy(graph, inputs),
    )
    assert np.array_equal(ours.ravel(), expected.ravel())
    assert_within_a_step([ours], runtime(path, inputs), [4 * steps_of_outputs(path)[0]])
