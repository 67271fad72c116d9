"""Each operator against TensorFlow Lite Micro. One model holds many, since compiling is the cost."""

import numpy as np
import pytest
from harness import Compiled, Sketch, litert, micro, schema

TYPES = ["int8", "int16", "float32"]
SAME, VALID = 0, 1
RELU, RELU6 = 1, 3


def unit(dtype, signed=False):
    """The fixed scale of a probability, or of tanh."""
    return {
        "float32": {},
        "int16": {"scale": 2.0**-15, "zero": 0},
        "int8": {"scale": 1 / 128, "zero": 0} if signed else {"scale": 1 / 256, "zero": -128},
    }[dtype]


def conv(s, x, shape, kernel, depth, stride=1, padding=SAME, activation=0, bias="natural", **how):
    options = schema.Conv2DOptionsT(
        padding=padding, strideW=stride, strideH=stride, fusedActivationFunction=activation
    )
    return s.apply(
        "CONV_2D",
        [x, *s.parameters(x, [shape[3], kernel, kernel, depth], bias=bias)],
        shape,
        options,
        **how,
    )


def pool(s, kind, x, shape, window, stride, padding, activation=0):
    options = schema.Pool2DOptionsT(padding, stride, stride, window, window, activation)
    return s.apply(f"{kind}_POOL_2D", [x], shape, options, **s.like(x))


@pytest.mark.parametrize("dtype", TYPES)
def test_functions_of_one_value(dtype, tmp_path):
    s, count = Sketch(dtype), 65536 if dtype == "int16" else 256
    for scale in (
        [None]
        if dtype == "float32"
        else [2.0**-12, 2.0**-11, 1e-4, 7e-4]
        if dtype == "int16"
        else [None] * 12 + [0.3]
    ):
        x = s.input([1, count], scale=scale)
        s.apply("RELU", [x], [1, count])
        s.apply("RELU6", [x], [1, count], **s.like(x))
        for slope in (0.1, -0.4, 1.5):
            s.apply("LEAKY_RELU", [x], [1, count], schema.LeakyReluOptionsT(slope))
        s.apply("LOGISTIC", [x], [1, count], **unit(dtype))
        s.apply("TANH", [x], [1, count], **unit(dtype, signed=True))
        if dtype != "int16":
            s.apply("HARD_SWISH", [x], [1, count])
        for other in ["int8", "int16"] + ["uint8"] * (dtype == "int8"):
            s.apply("QUANTIZE", [x], [1, count], dtype=other)
        if dtype != "float32":
            s.apply("DEQUANTIZE", [x], [1, count], dtype="float32")
    every = np.linspace(-9, 9, count) if dtype == "float32" else np.arange(count) - count // 2
    Compiled(s.save(tmp_path / "m"), tmp_path).check(
        micro, [every.astype(dtype)[None]] * len(s.graph.inputs)
    )


@pytest.mark.parametrize("dtype", TYPES)
def test_arithmetic_with_broadcasting(dtype, tmp_path):
    s, full = Sketch(dtype), [2, 5, 3, 19]
    x = s.input(full)
    others = [s.input(shape) for shape in (full, [2, 1, 1, 19], [1, 5, 1, 1])] + [
        s.constant(shape) for shape in ([19], [])
    ]
    for kind, options in (
        ("ADD", schema.AddOptionsT),
        ("SUB", schema.SubOptionsT),
        ("MUL", schema.MulOptionsT),
    ):
        for i, y in enumerate(others):
            s.apply(kind, [x, y], full, options(fusedActivationFunction=i % 4))
            s.apply(kind, [y, x], full, options())
        if dtype != "float32":
            s.apply(kind, [x, others[0]], full, options(), scale=s.like(x)["scale"] / 3000)
    s.apply("ADD", others[1:3], [2, 5, 1, 19], schema.AddOptionsT())
    s.apply(
        "PRELU",
        [
            x,
            s.constant(
                [1, 1, 19],
                "int8" if dtype == "int16" else dtype,
                zero=0 if dtype == "int16" else None,
            ),
        ],
        full,
    )
    Compiled(s.save(tmp_path / "m"), tmp_path).check(micro)


@pytest.mark.parametrize("dtype", TYPES)
def test_pools_means_and_resizing(dtype, tmp_path):
    s = Sketch(dtype)
    x = s.input([2, 17, 17, 11])
    for kind in ("MAX", "AVERAGE"):
        pool(s, kind, x, [2, 1, 1, 11], 17, 1, VALID)
        pool(s, kind, x, [2, 9, 9, 11], 3, 2, SAME, RELU)
        pool(s, kind, x, [2, 6, 6, 11], 4, 3, SAME)
    padded = s.apply(
        "PAD", [x, s.integers([[0, 0], [1, 1], [1, 1], [0, 0]])], [2, 19, 19, 11], **s.like(x)
    )
    pool(s, "MAX", padded, [2, 9, 9, 11], 2, 2, VALID)
    for axes, shape in (
        ([1, 2], [2, 1, 1, 11]),
        ([2, 1], [2, 11]),
        ([-1], [2, 17, 17]),
        ([1, 3], [2, 17]),
    ):
        for how in ({}, s.like(x)):
            s.apply(
                "MEAN", [x, s.integers(axes)], shape, schema.ReducerOptionsT(len(shape) == 4), **how
            )
    for size in ([34, 51], [7, 20], [1, 1]):
        for aligns, centres in ((False, False), (True, False), (False, True)):
            shape, inputs = [2, *size, 11], [x, s.integers(size)]
            s.apply(
                "RESIZE_NEAREST_NEIGHBOR",
                inputs,
                shape,
                schema.ResizeNearestNeighborOptionsT(aligns, centres),
                **s.like(x),
            )
            if dtype != "int16":
                s.apply(
                    "RESIZE_BILINEAR",
                    inputs,
                    shape,
                    schema.ResizeBilinearOptionsT(aligns, centres),
                    **s.like(x),
                )
    model = Compiled(s.save(tmp_path / "m"), tmp_path)
    model.check(micro)
    for extreme in [] if dtype == "float32" else [np.iinfo(dtype).min, np.iinfo(dtype).max]:
        model.check(micro, [np.full((2, 17, 17, 11), extreme, dtype)])


@pytest.mark.parametrize("dtype", TYPES)
def test_softmax_is_within_a_256th(dtype, tmp_path):
    s = Sketch(dtype)
    for shape, beta in (([3, 10], 1), ([1, 1001], 1), ([2, 2, 1], 1), ([4, 7], 2.5)):
        s.apply("SOFTMAX", [s.input(shape)], shape, schema.SoftmaxOptionsT(beta), **unit(dtype))
    Compiled(s.save(tmp_path / "m"), tmp_path).check(micro, steps=128 if dtype == "int16" else 1)


@pytest.mark.parametrize("dtype", TYPES)
def test_copies(dtype, tmp_path):
    s = Sketch(dtype)
    x = s.input([1, 4, 6, 5])
    same = s.like(x)
    s.apply("TRANSPOSE", [x, s.integers([0, 3, 1, 2])], [1, 5, 4, 6], **same)
    s.apply("PAD", [x, s.integers([[0, 1], [2, 0], [0, 3], [1, 1]])], [2, 6, 9, 7], **same)
    s.apply("TILE", [x, s.integers([2, 1, 3, 2])], [2, 4, 18, 10], **same)
    s.apply(
        "CONCATENATION",
        [x, s.constant([1, 4, 6, 2], **same), x],
        [1, 4, 6, 12],
        schema.ConcatenationOptionsT(-1),
        **same,
    )
    s.apply("PACK", [x, x], [1, 2, 4, 6, 5], schema.PackOptionsT(2, 1), **same)
    cuts = [s.integers(v) for v in ([0, 3, 1, 2], [1, 0, 6, 3], [1, -1, 2, 1])]
    s.apply(
        "STRIDED_SLICE",
        [x, *cuts],
        [1, 4, 3],
        schema.StridedSliceOptionsT(endMask=2, shrinkAxisMask=8),
        **same,
    )
    s.apply("SLICE", [x, s.integers([0, 1, 2, 0]), s.integers([1, 2, -1, 3])], [1, 2, 4, 3], **same)
    blocks = s.integers([2, 3])
    batches = s.apply(
        "SPACE_TO_BATCH_ND", [x, blocks, s.integers([[1, 1], [0, 3]])], [6, 3, 3, 5], **same
    )
    s.apply(
        "BATCH_TO_SPACE_ND",
        [batches, s.integers([3, 2]), s.integers([[0, 1], [2, 0]])],
        [1, 8, 4, 5],
        **same,
    )
    s.apply("RESHAPE", [x, s.integers([-1, 5])], [24, 5], **same)
    if dtype == "int16":
        s.apply(
            "RESIZE_BILINEAR",
            [x, s.integers([9, 7])],
            [1, 9, 7, 5],
            schema.ResizeBilinearOptionsT(False, True),
            **same,
        )
    Compiled(s.save(tmp_path / "m"), tmp_path).check(litert)


@pytest.mark.parametrize("dtype", TYPES)
def test_convolutions_and_what_they_absorb(dtype, tmp_path):
    s, shape = Sketch(dtype), [1, 6, 6, 8]
    x = s.input(shape)
    for bias in ["natural", None] + ["int32"] * (dtype == "int16"):
        conv(s, x, shape, 1, 8, bias=bias, activation=RELU6)
        for per_filter in (False, True):
            s.apply(
                "FULLY_CONNECTED",
                [x, *s.parameters(x, [8, 8], 0, per_filter, bias)],
                [36, 8],
                schema.FullyConnectedOptionsT(),
            )
    for bias in ["natural", None]:
        weights, offsets = s.parameters(x, [4, 3, 3, 8], bias=bias)
        inputs = [s.integers([1, 12, 11, 4]), weights, x] + [offsets] * bool(bias)
        s.apply("TRANSPOSE_CONV", inputs, [1, 12, 11, 4], schema.TransposeConvOptionsT(SAME, 2, 2))
        options = schema.DepthwiseConv2DOptionsT(SAME, 2, 2, 2)
        s.apply(
            "DEPTHWISE_CONV_2D",
            [x, *s.parameters(x, [1, 3, 3, 16], 3, bias=bias)[: 2 if bias else 1]],
            [1, 3, 3, 16],
            options,
        )
    total = s.apply("ADD", [x, conv(s, x, shape, 1, 8)], shape, schema.AddOptionsT(RELU))
    s.apply("ADD", [conv(s, x, shape, 1, 8, activation=RELU), total], shape, schema.AddOptionsT())
    s.apply(
        "LEAKY_RELU",
        [conv(s, x, shape, 1, 8, activation=RELU6)],
        shape,
        schema.LeakyReluOptionsT(0.2),
    )
    s.apply("TANH", [conv(s, x, shape, 1, 8)], shape, **unit(dtype, signed=True))
    padded = s.apply(
        "PAD", [x, s.integers([[0, 0], [0, 1], [2, 0], [0, 0]])], [1, 7, 8, 8], **s.like(x)
    )
    conv(s, padded, [1, 7, 8, 8], 1, 8)
    model = Compiled(s.save(tmp_path / "m"), tmp_path)
    model.check(micro)
    assert "CONV_2D + ADD" in model.table and "PAD" not in model.table
    assert ("CONV_2D + TANH" in model.table) == (dtype != "int16")


def test_a_constant_that_only_changes_the_scale_survives_a_residual(tmp_path):
    s, shape = Sketch("int8"), [1, 6, 6, 4]
    x = s.input(shape, scale=0.05, zero=0)
    tenth = s.tensor([1], scale=0.1 / 255, zero=-128, data=[127])
    y = conv(s, x, shape, 3, 4, scale=0.1, zero=3)
    y = s.apply("MUL", [y, tenth], shape, schema.MulOptionsT(), scale=0.01, zero=3)
    s.apply("ADD", [y, x], shape, schema.AddOptionsT(), scale=0.06, zero=0)
    Compiled(s.save(tmp_path / "m"), tmp_path).check(micro)
