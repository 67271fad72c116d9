"""Weights that are narrower than their layers' tensors, or stored sparsely."""

import re

import numpy as np
import pytest
from convkit_model import importers
from convkit_model.errors import Refusal
from harness import (
    Sketch,
    as_judged,
    check_in_numpy,
    compare,
    litert,
    micro,
    schema,
)
from test_operators import RELU, SAME
from test_targets import steps_on


def float_model(path, *rest):
    return litert(as_judged(path, path.with_suffix(".float")), *rest)


def bytes_as_they_are(s, shape, axis=0):
    scales = s.random.uniform(0.001, 0.004, shape[axis] if len(shape) > 2 else 1)
    scales[1:2] = 0
    return s.constant(shape, "int8", scale=scales, zero=0, axis=axis)


def dequantised_bytes(s, shape, axis=0):
    return s.apply("DEQUANTIZE", [s.constant(shape, "int8", scale=0.002, zero=0)], shape)


def halves(s, shape, axis=0):
    stored = s.tensor(shape, "float16", data=s.random.normal(0, 0.2, shape))
    return s.apply("DEQUANTIZE", [stored], shape)


def network(s, weights):
    """Each kind of layer, and each kind of tail."""
    shape, options = [1, 12, 5, 16], schema.Conv2DOptionsT(SAME, 1, 1)
    x = s.input([1, 12, 5, 3])
    x = s.apply(
        "TANH",
        [s.apply("CONV_2D", [x, weights(s, [16, 3, 3, 3]), s.constant([16])], shape, options)],
        shape,
    )
    inputs = [x, weights(s, [1, 3, 3, 16], 3), s.constant([16])]
    y = s.apply(
        "DEPTHWISE_CONV_2D", inputs, shape, schema.DepthwiseConv2DOptionsT(SAME, 1, 1, 1, RELU)
    )
    y = s.apply("CONV_2D", [y, weights(s, [16, 1, 1, 16]), s.constant([16])], shape, options)
    y = s.apply("ADD", [x, y], shape, schema.AddOptionsT(RELU))
    inputs = [s.integers([1, 24, 10, 2]), weights(s, [2, 2, 2, 16]), y]
    y = s.apply("TRANSPOSE_CONV", inputs, [1, 24, 10, 2], schema.TransposeConvOptionsT(SAME, 2, 2))
    s.apply(
        "FULLY_CONNECTED", [y, weights(s, [37, 480]), -1], [1, 37], schema.FullyConnectedOptionsT()
    )
    return float_model


WEIGHTS = 16 * 27 + 9 * 16 + 16 * 16 + 2 * 64 + 37 * 480


@pytest.mark.parametrize("weights", [bytes_as_they_are, dequantised_bytes, halves])
def test_in_numpy(weights, tmp_path):
    s = Sketch("float32")
    judge = network(s, weights)
    graph = check_in_numpy(s.save(tmp_path / "m"), judge)
    kept = {node.op.weights.dtype for node in graph.nodes if hasattr(node.op, "weights")}
    assert kept == {"float16" if weights is halves else "int8"}


@pytest.mark.parametrize(
    ("target", "weights", "in_bands"),
    [("m4", bytes_as_they_are, True), ("m4", halves, False), ("m55", bytes_as_they_are, False)],
)
def test_they_stay_narrow_on_a_microcontroller(target, weights, in_bands, tmp_path):
    s = Sketch("float32")
    judge = network(s, weights)
    path, inputs = s.save(tmp_path / "m"), s.random_inputs()
    limit = ["--max-arena", 7000] * in_bands
    (ours,) = steps_on(target, path, tmp_path, [inputs], *limit)
    compare(ours, judge(path, inputs, 1))
    stored = int(re.search(r'"weights": (\d+)', (tmp_path / "net_sizes.json").read_text())[1])
    assert stored < 1.25 * WEIGHTS * (2 if weights is halves else 1)
    assert ("run_bands" in (tmp_path / "net.cpp").read_text()) == in_bands


def test_weights_that_cannot_stay_narrow_become_floats(tmp_path):
    s, options = Sketch("float32"), schema.FullyConnectedOptionsT()
    for how in ({"scale": 0.01, "zero": 5}, {"scale": 1e-38, "zero": 0}):
        weights = s.apply("DEQUANTIZE", [s.constant([3, 4], "int8", **how)], [3, 4])
        s.apply("FULLY_CONNECTED", [s.input([1, 4]), weights, s.constant([3])], [1, 3], options)
    graph = check_in_numpy(s.save(tmp_path / "m"), litert)
    assert {node.op.weights.dtype for node in graph.nodes if hasattr(node.op, "weights")} == {
        "float32"
    }


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_int4(dtype, tmp_path):
    s = Sketch(dtype)
    values, x = s.random.integers(-8, 8, [5, 7]), s.input([1, 7])
    weights = s.tensor([5, 7], "int8", 0.02, 0, values)
    s.apply("FULLY_CONNECTED", [x, weights, -1], [1, 5], schema.FullyConnectedOptionsT())
    whole = s.save(tmp_path / "whole")
    nibbles = np.append(values, 0).reshape(-1, 2) & 15
    s.graph.tensors[weights].type = schema.TensorType.INT4
    s.model.buffers[-1].data = (nibbles[:, 0] | nibbles[:, 1] << 4).astype("u1")
    judge = (lambda _, *rest: float_model(whole, *rest)) if dtype == "float32" else micro
    check_in_numpy(s.save(tmp_path / "m"), judge)


def sparse(s, block):
    """A matrix of 6 by 8, in blocks of so many columns."""
    is_kept = s.random.random((6, 8 // block)) < 0.4
    values = s.random.normal(size=(is_kept.sum(), block))
    segments = schema.Int32VectorT(np.append(0, is_kept.sum(1).cumsum()).tolist())
    indices = schema.Uint8VectorT(is_kept.nonzero()[1].tolist())
    levels = [
        schema.DimensionMetadataT(0, 6),
        schema.DimensionMetadataT(1, 0, 1, segments, 3, indices),
    ]
    levels += [schema.DimensionMetadataT(0, block)] * (block > 1)
    stored = s.tensor([6, 8], data=values)
    s.graph.tensors[stored].sparsity = schema.SparsityParametersT(
        [*range(len(levels))], [1] * (block > 1), levels
    )
    inputs = [s.input([2, 8]), s.apply("DENSIFY", [stored], [6, 8]), -1]
    s.apply("FULLY_CONNECTED", inputs, [2, 6], schema.FullyConnectedOptionsT())
    return segments.values, indices.values


@pytest.mark.parametrize("block", [1, 4])
def test_sparse_weights(block, tmp_path):
    s = Sketch("float32")
    segments, indices = sparse(s, block)
    check_in_numpy(s.save(tmp_path / "m"), litert)
    for damaged, place, value in ((indices, 0, 8), (segments, 1, 99), (segments, -1, 0)):
        old, damaged[place] = damaged[place], value
        with pytest.raises(Refusal, match="damaged"):
            importers.load(s.save(tmp_path / "m"))
        damaged[place] = old
