"""The manual's table of where an interpreter is far from the float model, and convkit is not."""

import numpy as np
import pytest
from harness import Compiled, Sketch, compare, litert, micro, schema, unquantised
from test_operators import SAME, softmax

SHAPE = [1, 6, 6, 8]


def relu6_to_another_scale(s):
    finer = 256 if s.dtype == "int16" else 1
    s.apply("RELU6", [s.input(SHAPE, scale=0.0957 / finer)], SHAPE, scale=0.0235 / finer)


def logistic_to_another_scale(s):
    s.apply("LOGISTIC", [s.input(SHAPE)], SHAPE, scale=0.01, zero=-128)


def tanh_to_another_scale(s):
    s.apply("TANH", [s.input(SHAPE)], SHAPE, scale=0.01, zero=5)


def logistic_of_huge_steps(s):
    s.apply("LOGISTIC", [s.input([1, 4000], scale=16)], [1, 4000], scale=1 / 256, zero=-128)


def tanh_of_huge_steps(s):
    s.apply("TANH", [s.input([1, 4000], scale=8)], [1, 4000], scale=1 / 128, zero=0)


def padded_space_to_batch(s):
    x = s.input(SHAPE, zero=40)
    inputs = [x, s.integers([2, 2]), s.integers([[1, 1], [1, 1]])]
    s.apply("SPACE_TO_BATCH_ND", inputs, [4, 4, 4, 8], **s.like(x))


def pad_value_of_another_scale(s):
    x = s.input([1, 4], scale=0.001)
    inputs = [x, s.integers([[0, 0], [1, 1]]), s.tensor([1], scale=0.01, data=[-100])]
    s.apply("PADV2", inputs, [1, 6], **s.like(x))


def depthwise(s, multiplier=1, bias="natural", zero=0):
    x = s.input(SHAPE)
    parameters = s.parameters(x, [1, 3, 3, 8], 3, bias=bias)
    s.graph.tensors[parameters[0]].quantization.zeroPoint = [zero] * 8
    options = schema.DepthwiseConv2DOptionsT(SAME, 1, 1, multiplier)
    s.apply("DEPTHWISE_CONV_2D", [x, *parameters], SHAPE, options)


def depthwise_with_no_multiplier(s):
    depthwise(s, multiplier=0)


def depthwise_with_an_int32_bias(s):
    depthwise(s, bias="int32")


def depthwise_with_a_weight_zero_point(s):
    depthwise(s, zero=40)


def convolution_with_a_weight_zero_point(s):
    x = s.input(SHAPE)
    parameters = s.parameters(x, [8, 1, 1, 8])
    s.graph.tensors[parameters[0]].quantization.zeroPoint = [40] * 8
    s.apply("CONV_2D", [x, *parameters], SHAPE, schema.Conv2DOptionsT(SAME, 1, 1))


def transposed_with_an_int32_bias(s):
    x = s.input(SHAPE)
    weights, bias = s.parameters(x, [8, 1, 1, 8], bias="int32")
    inputs = [s.integers(SHAPE), weights, x, bias]
    s.apply("TRANSPOSE_CONV", inputs, SHAPE, schema.TransposeConvOptionsT(SAME, 1, 1))


CASES = {
    "int8": [
        relu6_to_another_scale,
        logistic_to_another_scale,
        tanh_to_another_scale,
        logistic_of_huge_steps,
        tanh_of_huge_steps,
        padded_space_to_batch,
        depthwise_with_no_multiplier,
        depthwise_with_a_weight_zero_point,
        convolution_with_a_weight_zero_point,
    ],
    "int16": [
        relu6_to_another_scale,
        pad_value_of_another_scale,
        depthwise_with_an_int32_bias,
        transposed_with_an_int32_bias,
    ],
}


@pytest.mark.parametrize("dtype", CASES)
def test_where_tensorflow_lite_micro_is_wrong(dtype, tmp_path):
    s = Sketch(dtype)
    for draw in CASES[dtype]:
        draw(s)
    model = Compiled(s.save(tmp_path / "m"), tmp_path)
    inputs, count = model.random_inputs(), len(model.outputs)
    right = unquantised(model.path, inputs, count)
    compare(model(inputs), right, steps=1)
    for draw, a, b in zip(CASES[dtype], micro(model.path, inputs, count), right, strict=True):
        assert np.abs(a - b).max() > 10, f"{draw.__name__} is right now: update the manual"


def test_uint8_bilinear_takes_its_positions_from_float(tmp_path):
    s = Sketch("uint8")
    x = s.input([1, 5, 33, 3])
    for manner in ((False, False), (True, False), (False, True)):
        options = schema.ResizeBilinearOptionsT(*manner)
        s.apply("RESIZE_BILINEAR", [x, s.integers([7, 257])], [1, 7, 257, 3], options, **s.like(x))
    model = Compiled(s.save(tmp_path / "m"), tmp_path)
    model.check(litert, steps=1)
    model.check(unquantised, steps=1)


def test_16_bit_softmax_with_huge_steps_picks_the_largest(tmp_path):
    s = Sketch("int16")
    for scale in (6, 1e6):
        softmax(s, s.input([500, 4], scale=scale))
    model = Compiled(s.save(tmp_path / "m"), tmp_path)
    inputs = model.random_inputs()
    # Such far values are all past the curve's end, also at a scale that the interpreter can take.
    for tensor in s.graph.inputs:
        s.graph.tensors[tensor].quantization.scale = [4.9]
    spread = [np.argsort(np.argsort(values)).astype("int16") * 10000 for values in inputs]
    compare(model(spread), micro(s.save(tmp_path / "tame"), spread, 2))
