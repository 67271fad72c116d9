"""Each operator against TensorFlow Lite Micro. One model holds many, since compiling is the cost.

A function that draws a model returns its judge.
"""

from functools import partial

import numpy as np
import pytest
from harness import Compiled, Medley, Sketch, litert, micro, schema, unquantised

TYPES = ["int8", "int16", "float32"]
ALL_TYPES = [*TYPES, "uint8"]
SAME, VALID = 0, 1
RELU, RELU6 = 1, 3


def unit(dtype, signed=False):
    """The fixed scale of a probability, or of tanh."""
    return {
        "float32": {},
        "int16": {"scale": 2.0**-15, "zero": 0},
        "int8": {"scale": 1 / 128, "zero": 0} if signed else {"scale": 1 / 256, "zero": -128},
        "uint8": {"scale": 1 / 128, "zero": 128} if signed else {"scale": 1 / 256, "zero": 0},
    }[dtype]


def standard(s):
    """TensorFlow Lite Micro has no uint8 operators."""
    return litert if s.dtype == "uint8" else micro


def run(folder, *draws, dtypes=ALL_TYPES):
    medley = Medley([(draw, dtype) for draw in draws for dtype in dtypes], folder)
    model = Compiled(medley.path, folder)
    model.check(medley.judge)
    return model, medley.judge


def every_value(model):
    return [
        np.linspace(-9, 9, view.size, dtype="float32")[None]
        if view.dtype == "float32"
        else (np.arange(view.size) + np.iinfo(view.dtype).min).astype(view.dtype)[None]
        for view in model.inputs
    ]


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


def functions_of_one_value(s, shorts=259):
    dtype, count = s.dtype, shorts if s.dtype == "int16" else 259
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
        for other in ["int8", "int16"] + ["uint8"] * ("int8" in dtype):
            s.apply("QUANTIZE", [x], [1, count], dtype=other)
        if dtype != "float32":
            s.apply("DEQUANTIZE", [x], [1, count], dtype="float32")
    return standard(s)


def clamps_that_change_the_scale(s, shorts=259):
    count = shorts if s.dtype == "int16" else 259
    for _ in range(8):
        x = s.input([1, count])
        s.apply("RELU6", [x], [1, count])
        if s.dtype != "int16":
            s.apply("RELU_N1_TO_1", [x], [1, count])
    return litert


def test_functions_at_every_value(tmp_path):
    draws = functions_of_one_value, clamps_that_change_the_scale
    model, judge = run(tmp_path, *(partial(draw, shorts=65536) for draw in draws))
    model.check(judge, every_value(model))


def test_sigmoids_round_near_ties_as_the_interpreter_does(tmp_path):
    s = Sketch("int8")
    for _ in range(40):
        tie = np.arctanh((s.random.integers(128) + 0.5) / 128) / s.random.integers(8, 60)
        s.apply("TANH", [s.input([1, 256], scale=tie)], [1, 256], **unit("int8", signed=True))
        s.apply("LOGISTIC", [s.input([1, 256], scale=2 * tie)], [1, 256], **unit("int8"))
    model = Compiled(s.save(tmp_path / "m"), tmp_path)
    model.check(micro, every_value(model))


def arithmetic_with_broadcasting(s):
    dtype, full = s.dtype, [2, 5, 3, 19]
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
    return standard(s)


def test_arithmetic_with_broadcasting(tmp_path):
    run(tmp_path, arithmetic_with_broadcasting)


def pools_means_and_resizing(s):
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
            if s.dtype in ("int8", "float32"):
                s.apply(
                    "RESIZE_BILINEAR",
                    inputs,
                    shape,
                    schema.ResizeBilinearOptionsT(aligns, centres),
                    **s.like(x),
                )
    return standard(s)


def test_pools_means_and_resizing(tmp_path):
    model, judge = run(tmp_path, pools_means_and_resizing)
    for end in ("min", "max"):
        inputs = model.random_inputs()
        for values in (values for values in inputs if values.dtype != "float32"):
            values[...] = getattr(np.iinfo(values.dtype), end)
        model.check(judge, inputs)


WIDE_SHARES = {"dtype": "int16", "scale": 2.0**-16, "zero": -32768}


def softmax(s, x, beta=1, **how):
    shape = s.graph.tensors[x].shape
    return s.apply("SOFTMAX", [x], shape, schema.SoftmaxOptionsT(beta), **(how or unit(s.dtype)))


def softmaxes(s):
    shapes = [2, 2, 1], [200, 2], [9, 9, 3], [30, 10], [5, 33], [4, 100], [2, 1001]
    for shape in shapes:
        for beta in (1, 0.37, 2.5) if shape[-1] > 100 else (1, *np.exp(s.random.uniform(-7, 7, 2))):
            x = s.input(shape)
            softmax(s, x, beta)
            if s.dtype == "int8":
                softmax(s, x, beta, **WIDE_SHARES)
    return standard(s)


def wide_shares_and_what_follows(s):
    shares = softmax(s, s.input([6, 5]), **WIDE_SHARES)
    flat = s.apply("RESHAPE", [shares, s.integers([30])], [30], **WIDE_SHARES)
    s.apply("DEQUANTIZE", [flat], [30], dtype="float32")
    s.apply("QUANTIZE", [flat], [30], **unit("int8"))
    s.graph.outputs.append(flat)
    return micro


def softmaxes_that_overflow_the_interpreters(s):
    """So small a beta makes the classes equal."""
    if s.dtype == "int8":
        for classes in (500, 600, 9000):
            x = s.input([1, classes])
            softmax(s, x, 1e-6)
            softmax(s, x, 1e-6, **WIDE_SHARES)
        softmax(s, s.input([3, 5]), 0)
    if s.dtype == "int16":
        softmax(s, s.input([1, 140000]), 1e-6)
    return unquantised


def test_softmax(tmp_path):
    drawings = [(softmaxes, dtype) for dtype in ALL_TYPES]
    drawings += [(softmaxes_that_overflow_the_interpreters, dtype) for dtype in ("int8", "int16")]
    medley = Medley([*drawings, (wide_shares_and_what_follows, "int8")], tmp_path)
    model = Compiled(medley.path, tmp_path)
    model.check(medley.judge)
    assert model.macros[f"OUTPUT{len(model.outputs) - 1}_ZERO_POINT"] == "(-32768)"


def test_softmax_at_every_distance(tmp_path):
    s, inputs = Sketch(None), []
    for dtype, scales, output in (("int8", 60, WIDE_SHARES), ("int16", 3, unit("int16"))):
        s.dtype, limits = dtype, np.iinfo(dtype)
        every = np.arange(limits.min, limits.max + 1, dtype=dtype)
        for scale in np.geomspace(1, 300, scales) * 10 / len(every):
            softmax(s, s.input([len(every), 2], scale=scale), **output)
            inputs.append(np.stack([every, np.full_like(every, limits.max)], 1))
    Compiled(s.save(tmp_path / "m"), tmp_path).check(micro, inputs)


def copies(s):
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
    if s.dtype == "int16":
        s.apply(
            "RESIZE_BILINEAR",
            [x, s.integers([9, 7])],
            [1, 9, 7, 5],
            schema.ResizeBilinearOptionsT(False, True),
            **same,
        )
    return litert


def padding_with_values_of_other_scales(s):
    x = s.input([1, 2], scale=0.001 if s.dtype == "int16" else 0.02, zero=0)
    values = [s.tensor([], "float32", data=value) for value in (-1, 0.7, 1000)]
    values += [s.tensor([1], "int8", 0.1, 3, [9]), s.tensor([], "int16", 0.0004, 0, 2500)]
    for value in values:
        s.apply("PADV2", [x, s.integers([[0, 0], [1, 0]]), value], [1, 3], **s.like(x))
    stored = {
        "int8": [-50, 35, 127, 30, 50],
        "uint8": [0, 35, 255, 30, 50],
        "int16": [-1000, 700, 32767, 600, 1000],
        "float32": [-1, 0.7, 1000, 0.6, 1],
    }[s.dtype]
    return lambda _path, inputs, _count: [np.append(value, inputs[0]) for value in stored]


def copies_to_a_scale_that_changes_no_value(s):
    x = s.input([1, 4, 4, 4], scale=0.05)
    close = s.like(x) | {"scale": 0.05 * (1.000001 if s.dtype == "int16" else 1.002)}
    s.apply("CONCATENATION", [x, x], [2, 4, 4, 4], schema.ConcatenationOptionsT(0), **close)
    s.apply("TRANSPOSE", [x, s.integers([0, 3, 1, 2])], [1, 4, 4, 4], **close)
    return unquantised


def one_constant_in_two_places(s):
    x = s.input([1, 3])
    same = s.like(x)
    ends = s.apply("RESHAPE", [s.constant([2], **same), s.integers([1, 2])], [1, 2], **same)
    s.apply("CONCATENATION", [ends, x, ends], [1, 7], schema.ConcatenationOptionsT(1), **same)
    return litert


def test_copies(tmp_path):
    run(tmp_path, copies, one_constant_in_two_places, padding_with_values_of_other_scales)


def test_scales_that_change_no_stored_value_are_the_same(tmp_path):
    run(tmp_path, copies_to_a_scale_that_changes_no_value, dtypes=["int8", "uint8", "int16"])


def test_fusions_keep_each_tensors_own_scale(tmp_path):
    s, shape = Sketch("int8"), [1, 6, 6, 8]
    x, close = s.input(shape, scale=0.05, zero=9), {"scale": 0.05015, "zero": 9}
    amounts = s.integers([[0, 0], [1, 1], [1, 1], [0, 0]])
    conv(s, s.apply("PAD", [x, amounts], [1, 8, 8, 8], **close), shape, 3, 8, padding=VALID)
    for kind, rest in (("RESHAPE", [s.integers(shape)]), ("QUANTIZE", [])):
        y = s.apply(kind, [conv(s, x, shape, 1, 8, **s.like(x)), *rest], shape, **close)
        s.apply("ADD", [y, x], shape, schema.AddOptionsT())
    Compiled(s.save(tmp_path / "m"), tmp_path).check(micro)


def convolutions_and_what_they_absorb(s):
    dtype, shape = s.dtype, [1, 6, 6, 8]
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
    return micro


@pytest.mark.parametrize("dtype", TYPES)
def test_convolutions_and_what_they_absorb(dtype, tmp_path):
    model, _ = run(tmp_path, convolutions_and_what_they_absorb, dtypes=[dtype])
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


# Each drawing, and its types. test_values.py checks their NumPy values, and test_targets.py
# builds them for other targets.
ALL_BUT_CONVOLUTIONS = [
    (draw, dtype)
    for draw, dtypes in {
        functions_of_one_value: ALL_TYPES,
        clamps_that_change_the_scale: ALL_TYPES,
        arithmetic_with_broadcasting: ALL_TYPES,
        pools_means_and_resizing: ALL_TYPES,
        softmaxes: ALL_TYPES,
        softmaxes_that_overflow_the_interpreters: ["int8", "int16"],
        wide_shares_and_what_follows: ["int8"],
        copies: ALL_TYPES,
    }.items()
    for dtype in dtypes
]
