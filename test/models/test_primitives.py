"""The operators that are made of views, chains and reductions, as in test_operators.py."""

import re
import struct
from functools import partial

import numpy as np
import pytest
from convkit_model import importers, passes
from flatbuffers import flexbuffers
from harness import (
    INVALID_ARGUMENT,
    Compiled,
    Medley,
    Sketch,
    check_in_numpy,
    litert,
    litert_builtin,
    micro,
    read,
    schema,
    unquantised,
)
from test_operators import ALL_TYPES, RELU, RELU6, SAME, VALID, every_value, unit

WHOLE = ["int32", "int64"]
BYTES = ["int8", "uint8"]
FULL = [2, 3, 37]


def small(s, shape, low=-99, high=100):
    """Noise in 32 or 64 bits would overflow the interpreter."""
    source = s.unscaled(s.input(shape, dtype="uint8"))
    modulus = s.unscaled(s.tensor([], "int32", data=high - low))
    rest = s.apply("FLOOR_MOD", [cast(s, source, "int32"), modulus], shape, dtype="int32")
    return cast(s, s.apply("ADD", [rest, s.integers(low)], shape, dtype="int32"), s.dtype)


def cast(s, x, dtype):
    return s.unscaled(s.apply("CAST", [x], s.graph.tensors[x].shape, dtype=dtype))


def views(s):
    x = s.input([2, 4, 6, 8])
    same = s.like(x)
    s.apply_many("SPLIT", [s.integers(-1), x], [[2, 4, 6, 4]] * 2, schema.SplitOptionsT(2), **same)
    cuts, shapes = [s.integers([1, -1, 2]), s.integers(2)], [[2, 4, n, 8] for n in (1, 3, 2)]
    if s.dtype != "bool":
        s.apply_many("SPLIT_V", [x, *cuts], shapes, schema.SplitVOptionsT(3), **same)
    if s.dtype != "int64":
        s.apply_many("UNPACK", [x], [[2, 6, 8]] * 4, schema.UnpackOptionsT(4, 1), **same)
    for axes in ([1], [-1], [1, 2]):
        s.apply("REVERSE_V2", [x, s.integers(axes)], [2, 4, 6, 8], **same)
    s.apply("BROADCAST_TO", [s.input([4, 1], **same), s.integers([2, 4, 3])], [2, 4, 3], **same)
    if s.dtype not in ("int16", "bool"):
        s.apply("DEPTH_TO_SPACE", [x], [2, 8, 12, 2], schema.DepthToSpaceOptionsT(2), **same)
        s.apply("SPACE_TO_DEPTH", [x], [2, 2, 3, 32], schema.SpaceToDepthOptionsT(2), **same)
    for mode in (0, 1) if s.dtype != "bool" else ():
        amounts = s.integers([[0, 0], [3, 1], [0, 2], [1, 0]])
        s.apply("MIRROR_PAD", [x, amounts], [2, 8, 8, 9], schema.MirrorPadOptionsT(mode), **same)
    return litert


def gathers(s):
    dtype, x = s.dtype, s.input([2, 5, 4, 3])
    same, s.dtype = s.like(x), "int32"
    picks, pairs = small(s, [2, 3], 0, 4), small(s, [3, 2], 0, 2)
    s.dtype = dtype
    for indices, shape, axis, batch_axes in (
        (picks, [2, 2, 3, 4, 3], 1, 0),
        (cast(s, picks, "int64"), [2, 5, 3, 3], 2, 1),
        (s.integers([3, 0, 0]), [2, 5, 3, 3], -2, 0),
        (s.integers([4, 2]), [2, 2, 4, 3], 1, 0),
        (s.integers(1), [2, 5, 4], 3, 0),
    ):
        s.apply("GATHER", [x, indices], shape, schema.GatherOptionsT(axis, batch_axes), **same)
    s.apply(
        "GATHER", [s.constant([4, 2], **same), picks], [2, 3, 2], schema.GatherOptionsT(), **same
    )
    s.apply("GATHER_ND", [x, pairs], [3, 4, 3], **same)
    return litert


def functions_of_floats(s):
    shape, options = [1, 259], schema.GeluOptionsT
    x = s.apply("MUL", [s.input(shape), s.tensor([], data=9)], shape, schema.MulOptionsT())
    for kind in "ABS NEG SQUARE EXP ELU FLOOR CEIL ROUND RELU_0_TO_1".split():
        s.apply(kind, [x], shape)
    for is_approximate in (False, True):
        s.apply("GELU", [x], shape, options(is_approximate))
    positive = s.apply("EXP", [s.apply("NEG", [s.apply("SQUARE", [x], shape)], shape)], shape)
    halves = s.apply(
        "DIV", [s.apply("ROUND", [x], shape), s.tensor([], data=2)], shape, schema.DivOptionsT()
    )
    s.apply("ROUND", [halves], shape)
    for kind in ("LOG", "SQRT"):
        s.apply(kind, [positive], shape)
    s.apply("RSQRT", [s.apply("EXP", [x], shape)], shape)
    return litert


def functions_of_integers(s, shorts=259):
    shape, is_short = [1, shorts if s.dtype == "int16" else 259], s.dtype == "int16"
    for _ in range(1 if is_short else 6):
        x = s.input(shape)
        s.apply("GELU", [x], shape, schema.GeluOptionsT(False))
        s.apply("GELU", [x], shape, schema.GeluOptionsT(True))
        for kind in ["ABS", "EXP"] * (s.dtype != "uint8") + ["ELU"] * (s.dtype == "int8"):
            s.apply(kind, [x], shape)
        if s.dtype != "uint8":
            positive = above_zero(s, shape)
            s.apply("SQRT", [positive], shape)
            s.apply("LOG", [positive], shape)
    return litert_builtin


def above_zero(s, shape):
    how = (
        {"scale": s.scale() / 256, "zero": 0}
        if s.dtype == "int16"
        else {"scale": s.scale(), "zero": -100}
    )
    least = s.tensor([], data=how["zero"] + 1, **how)
    return s.apply("MAXIMUM", [s.input(shape, **how), least], shape, **how)


def inverse_roots(s, shorts=259):
    shape = [1, shorts if s.dtype == "int16" else 259]
    s.apply("RSQRT", [above_zero(s, shape)], shape, scale=0.004 if s.dtype == "int16" else None)
    return micro


def negatives_and_squares(s):
    """LiteRT negates the stored values, and cannot square them."""
    x = s.input([1, 259], scale=0.03, zero=7 * (s.dtype == "int8"))
    s.apply("NEG", [x], [1, 259], scale=0.01)
    s.apply("SQUARE", [x], [1, 259], scale=0.03**2 / 3)
    return unquantised


def arithmetic_on_floats(s):
    x = s.input(FULL)
    size = s.apply("ADD", [s.apply("ABS", [x], FULL), s.tensor([], data=0.5)], FULL)
    for y in (s.input(FULL), s.input([3, 1]), s.tensor([], data=-0.3)):
        for kind in ("MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "FLOOR_DIV", "FLOOR_MOD"):
            s.apply(kind, [x, y], FULL)
        s.apply("DIV", [y, size], FULL, schema.DivOptionsT(RELU))
        s.apply("POW", [size, y], FULL)
    for exponent in (0, 2, 3, 5, 6):
        s.apply("POW", [x, s.tensor([], data=exponent)], FULL)
    s.apply("ADD_N", [x, size, x], FULL)
    return litert


def arithmetic_on_plain_integers(s):
    x, y = small(s, FULL), small(s, [3, 1], -9, -1)
    for kind, options in (
        ("ADD", schema.AddOptionsT),
        ("SUB", schema.SubOptionsT),
        ("MUL", schema.MulOptionsT),
    ):
        s.apply(kind, [x, y], FULL, options())
        s.apply(kind, [y, x], FULL, options(RELU6))
    for kind in ("MAXIMUM", "MINIMUM", "FLOOR_MOD"):
        s.apply(kind, [x, y], FULL)
    s.apply("NEG", [x], FULL)
    if s.dtype == "int32":
        s.apply("DIV", [x, y], FULL, schema.DivOptionsT())
        s.apply("FLOOR_DIV", [x, y], FULL)
        s.apply("FLOOR_DIV", [x, s.integers(7)], FULL)
        s.apply("SQUARED_DIFFERENCE", [x, y], FULL)
        s.apply("POW", [x, small(s, [37], 0, 5)], FULL)
        s.apply("ABS", [x], FULL)
    return litert


def quantised_arithmetic(s):
    x = s.input(FULL)
    same = s.like(x)
    for kind in ("MAXIMUM", "MINIMUM"):
        s.apply(kind, [x, s.input([37], **same)], FULL, **same)
    if s.dtype != "uint8":
        wider = {"scale": same["scale"] * 4}
        s.apply("SQUARED_DIFFERENCE", [x, s.input([3, 1])], FULL, **wider)
    levels = s.random.integers(1, 100, 37) * s.random.choice([-1, 1], 37)
    zero = 128 * (s.dtype == "uint8")
    if s.dtype != "int16":
        # The interpreters overflow a shift where a quotient is far below a step.
        large = s.apply("MAXIMUM", [x, s.tensor([], data=same["zero"] + 9, **same)], FULL, **same)
        divisors = s.tensor([37], zero=zero, data=levels + zero)
        s.apply("DIV", [large, divisors], FULL, schema.DivOptionsT())
    return litert if s.dtype == "uint8" else micro


def comparisons_and_selections(s):
    is_whole = s.dtype in WHOLE
    x, y = (small(s, shape, 0, 9) if is_whole else s.input(shape) for shape in (FULL, [37]))
    kinds = "LESS LESS_EQUAL GREATER GREATER_EQUAL EQUAL NOT_EQUAL".split()
    a, b, *_ = (s.apply(kind, [x, y], FULL, dtype="bool") for kind in kinds)
    s.graph.outputs += [a, b]
    s.apply("LOGICAL_AND", [s.apply("LOGICAL_NOT", [a], FULL, dtype="bool"), b], FULL, dtype="bool")
    s.apply("LOGICAL_OR", [a, s.input([3, 1], dtype="bool")], FULL, dtype="bool")
    same = s.like(x)
    s.apply("SELECT_V2", [a, x, s.input([3, 1], **same)], FULL, **same)
    s.apply("SELECT", [s.input([2], dtype="bool"), x, s.input(FULL, **same)], FULL, **same)
    return litert


def casts(s):
    x = s.unscaled(s.input(FULL))
    if s.dtype == "float32":
        x = s.apply(
            "MUL", [s.apply("ABS", [x], FULL), s.tensor([], data=120)], FULL, schema.MulOptionsT()
        )
    for dtype in (*ALL_TYPES, *WHOLE, "bool"):
        cast(s, x, dtype)
    return litert


def reductions(s):
    shape = [3, 70, 19]
    x = small(s, shape) if s.dtype in WHOLE else s.input(shape)
    same, keeps = s.like(x), schema.ReducerOptionsT
    for axes, left in (
        ([1], [3, 19]),
        ([-1], [3, 70]),
        ([0], [70, 19]),
        ([0, 1, 2], []),
        ([0, 2], [70]),
    ):
        kinds = ["REDUCE_ANY", "REDUCE_ALL"] if s.dtype == "bool" else ["REDUCE_MAX", "REDUCE_MIN"]
        for kind in kinds:
            s.apply(kind, [x, s.integers(axes)], left, keeps(), **same)
        if s.dtype != "bool":
            wider = {"scale": same["scale"] * 40} if same else {}
            s.apply("SUM", [x, s.integers(axes)], left, keeps(), **wider)
        if len(axes) == 1 and s.dtype not in ("int16", "int64"):
            at, types = [x, s.integers(axes)], schema.TensorType
            s.apply("ARG_MAX", at, left, schema.ArgMaxOptionsT(types.INT64), dtype="int64")
            s.apply("ARG_MIN", at, left, schema.ArgMinOptionsT(types.INT32), dtype="int32")
    return litert


def normalisations(s):
    is_real = s.dtype == "float32"
    logs = {} if is_real else {"scale": 1 / 16, "zero": np.iinfo(s.dtype).max}
    for shape in ([40, 2], [30, 10], [4, 100]):
        for scale in [None] if is_real else (0.01, 0.06, 0.2):
            x = s.input(shape, scale=scale)
            s.apply("L2_NORMALIZATION", [x], shape, schema.L2NormOptionsT(), **unit(s.dtype, True))
            s.apply("LOG_SOFTMAX", [x], shape, **logs)
    return litert


def products_of_two_tensors(s):
    options, wider = (
        schema.BatchMatMulOptionsT,
        {"int8": {"scale": 1}, "int16": {"scale": 0.01}}.get(s.dtype, {}),
    )
    for a, b, shape, flips in (
        ([2, 3, 9], [2, 9, 75], [2, 3, 75], (False, False)),
        ([2, 1, 9, 3], [4, 5, 9], [2, 4, 3, 5], (True, True)),
        ([2, 3, 9], [9, 5], [2, 3, 5], (False, False)),
    ):
        s.apply("BATCH_MATMUL", [s.input(a), s.input(b)], shape, options(*flips), **wider)
    return litert


def joins_of_several_scales(s):
    parts = [s.input([1, 256]) for _ in range(8)]
    s.apply("CONCATENATION", parts, [8, 256], schema.ConcatenationOptionsT(0), **s.like(parts[2]))
    return litert if s.dtype == "uint8" else unquantised


def detections(s):
    def options(**changes):
        scales = dict(y_scale=10.0, x_scale=9.0, h_scale=5.0, w_scale=4.0)
        limits = dict(nms_score_threshold=-0.5, nms_iou_threshold=0.3, num_classes=3)
        counts = dict(max_detections=7, max_classes_per_detection=1, _output_quantized=True)
        return bytes(flexbuffers.Dumps(scales | limits | counts | changes))

    boxes, how = s.random.uniform(0.1, 0.9, [200, 4]), {}
    if s.dtype == "uint8":
        boxes, how = boxes * 256, {"scale": 1 / 256, "zero": 0}
    inputs = [
        s.input([1, 200, 4]),
        s.input([1, 200, 4], **how),
        s.tensor([200, 4], data=boxes, **how),
    ]
    for changes, count in (
        ({}, 7),
        ({"max_classes_per_detection": 2, "num_classes": 4}, 14),
        ({"use_regular_nms": True, "detections_per_class": 3}, 7),
    ):
        if s.dtype == "float32" or count == 7:  # The interpreter orders equal classes as it may.
            shapes = [1, count, 4], [1, count], [1, count], [1]
            s.apply_many(
                "TFLite_Detection_PostProcess", inputs, shapes, options(**changes), dtype="float32"
            )
    return litert


def chains(s):
    """Slices, broadcasts and values that are read twice, over many blocks."""
    shape, add, times = [2, 3, 5, 70], schema.AddOptionsT, schema.MulOptionsT
    x = s.input([2, 3, 5, 140])
    a, b = s.apply_many(
        "SPLIT", [s.integers(3), x], [shape] * 2, schema.SplitOptionsT(2), **s.like(x)
    )
    y = s.apply("MUL", [s.apply("LOGISTIC", [a], shape, **unit(s.dtype)), b], shape, times())
    for other in ([70], [2, 1, 5, 1], [3, 1, 70]):
        z = s.apply("SUB", [y, s.input(other)], shape, schema.SubOptionsT())
        y = s.apply(
            "ADD",
            [z, s.apply("LEAKY_RELU", [y], shape, schema.LeakyReluOptionsT(0.2))],
            shape,
            add(),
        )
    flat = s.apply("RESHAPE", [y, s.integers([6, 350])], [6, 350], **s.like(y))
    s.apply("ADD", [flat, s.constant([6, 350])], [6, 350], add(RELU))
    return micro


def layer_norms(s):
    """As TensorFlow, Keras 2 and PyTorch spell them."""
    shape, one = [2, 3, 21], [2, 3, 1]

    def mean(x):
        return s.apply("MEAN", [x, s.integers([-1])], one, schema.ReducerOptionsT(True))

    def op(kind, a, b, sizes=shape):
        return s.apply(kind, [a, b], sizes, getattr(schema, f"{kind.title()}OptionsT")())

    for spelling in range(3):
        x, epsilon, gains, offsets = (
            s.input(shape),
            s.tensor([], data=0.01),
            s.constant([21]),
            s.constant([21]),
        )
        centre = mean(x)
        if spelling == 2:
            centred = op("SUB", x, centre)
            variance = mean(op("POW", centred, s.tensor([], data=2)))
            deviation = s.apply("SQRT", [op("ADD", variance, epsilon, one)], one)
            op("ADD", op("MUL", op("DIV", centred, deviation), gains), offsets)
            continue
        variance = mean(s.apply("SQUARED_DIFFERENCE", [x, centre], shape))
        scale = s.apply("RSQRT", [op("ADD", variance, epsilon, one)], one)
        if spelling == 0:
            op("MUL", op("SUB", x, centre), scale)
        else:
            scale = op("MUL", scale, gains)
            op("ADD", op("MUL", x, scale), op("SUB", offsets, op("MUL", centre, scale)))
    return litert


DRAWINGS = {
    views: [*ALL_TYPES, *WHOLE],
    gathers: ["float32", "int8", "int16", "int64"],
    functions_of_floats: ["float32"],
    functions_of_integers: [*BYTES, "int16"],
    inverse_roots: ["int8", "int16"],
    negatives_and_squares: ["int8", "int16"],
    arithmetic_on_floats: ["float32"],
    arithmetic_on_plain_integers: WHOLE,
    quantised_arithmetic: [*BYTES, "int16"],
    comparisons_and_selections: ["float32", *BYTES, *WHOLE],
    casts: [*ALL_TYPES, *WHOLE, "bool"],
    reductions: [*ALL_TYPES, *WHOLE, "bool"],
    normalisations: ["float32", *BYTES],
    products_of_two_tensors: ["float32", "int8", "int16"],
    joins_of_several_scales: BYTES,
    detections: ["float32", "uint8"],
    chains: ["float32", "int8", "int16"],
    layer_norms: ["float32"],
}
# test_values.py checks their NumPy values, and test_targets.py builds them.
PRIMITIVES = [(draw, dtype) for draw, dtypes in DRAWINGS.items() for dtype in dtypes]


@pytest.mark.parametrize("draw", DRAWINGS)
def test_round_scales_make_no_other_ties(draw, tmp_path):
    for dtype in (dtype for dtype in DRAWINGS[draw] if dtype in ("int8", "uint8", "int16")):
        if (draw, dtype) != (joins_of_several_scales, "int8"):  # No interpreter has it.
            s = Sketch(dtype, 3, is_round=True)
            judge = draw(s)
            check_in_numpy(s.save(tmp_path / "m"), judge)


def test_integer_functions_at_every_value(tmp_path):
    draws = [partial(draw, shorts=65536) for draw in (functions_of_integers, inverse_roots)]
    medley = Medley([(draw, dtype) for draw in draws for dtype in ("int8", "int16")], tmp_path)
    model = Compiled(medley.path, tmp_path)
    model.check(medley.judge, every_value(model))


def test_functions_of_floats_keep_their_precision_and_their_special_values(tmp_path):
    x = np.concatenate([np.geomspace(1e-44, 3e38, 999), np.linspace(0, 89, 999), [np.inf, np.nan]])
    x, s = np.append(x, -x).astype("float32"), Sketch("float32")
    functions = {"EXP": np.exp, "LOG": np.log, "FLOOR": np.floor, "ROUND": np.rint}
    source = s.input(x.shape)
    for kind in functions:
        s.apply(kind, [source], x.shape)
    cast(s, source, "int32")
    *found, whole = Compiled(s.save(tmp_path / "m"), tmp_path)([x])
    with np.errstate(all="ignore"):
        for ours, function in zip(found, functions.values(), strict=True):
            expected = function(x.astype(float)).astype("float32")
            np.testing.assert_allclose(ours, expected, 2e-6, 1e-37)
    assert (whole == np.clip(np.nan_to_num(x.astype(float)), -(2**31), 2**31 - 1).astype(int)).all()


def kinds_of(draw, dtype, folder):
    s = Sketch(dtype)
    draw(s)
    nodes = passes.optimise(importers.load(s.save(folder / "m"))).nodes
    return [type(node.op).__name__ for node in nodes if not node.op.is_free()]


def test_a_chain_is_one_pass_and_a_layer_norm_one_node(tmp_path):
    assert kinds_of(layer_norms, "float32", tmp_path) == ["LayerNorm"] * 3
    # Its thirteen layers would need more than one chain's share of the stack.
    assert kinds_of(chains, "float32", tmp_path) == ["Chain", "Chain", "Binary"]


def test_bad_indices_and_divisors_give_a_status(tmp_path):
    s = Sketch("int32")
    s.apply("GATHER", [s.input([5]), s.input([2])], [2], schema.GatherOptionsT())
    s.apply("DIV", [s.integers([7, -(2**31)]), s.input([2])], [2], schema.DivOptionsT())
    s.apply("POW", [s.integers(3), s.input([])], [])
    model = Compiled(s.save(tmp_path / "m"), tmp_path)
    good = [np.arange(5) * 2, [4, 0], [-2, -1], 4]
    assert [out.tolist() for out in model(good)] == [[8, 0], [-3, -(2**31)], [81]]
    for index, bad in ((1, [0, 5]), (1, [-1, 0]), (2, [1, 0]), (3, -1)):
        for i, view in enumerate(model.inputs):
            view[...] = bad if i == index else good[i]
        assert model.status() == INVALID_ARGUMENT


def volumes(s):
    x = s.input([2, 5, 6, 4, 3])
    for options, shape in (
        (schema.Conv3DOptionsT(SAME, 2, 1, 3, RELU, 1, 1, 1), [2, 3, 2, 4, 4]),
        (schema.Conv3DOptionsT(VALID, 1, 1, 1, 0, 2, 3, 1), [2, 3, 4, 1, 4]),
    ):
        s.apply("CONV_3D", [x, s.constant([2, 3, 2, 3, 4]), s.constant([4])], shape, options)
    return litert


def products_with_weights(s):
    x = s.input([2, 3, 9])
    for is_flipped in (False, True):
        weights, _ = s.parameters(x, [1, 9, 9], per_filter=False, bias=None)
        s.apply(
            "BATCH_MATMUL", [x, weights], [2, 3, 9], schema.BatchMatMulOptionsT(False, is_flipped)
        )
    return micro


def mediapipe_layer(s):
    inputs = [s.input([1, 3, 4, 2]), s.constant([5, 3, 2, 2]), s.constant([5])]
    s.apply("Convolution2DTransposeBias", inputs, [1, 7, 11, 5], struct.pack("<3i", 2, 3, 2))

    def judge(path, given, _count):
        model = read(path)
        weights, bias = (model.buffers[i].data.view("float32") for i in (1, 2))
        found = np.zeros((7, 11, 5)) + bias
        for y, x in np.ndindex(3, 4):
            found[2 * y :, 3 * x :][:3, :2] += (
                weights.reshape(5, 3, 2, 2) @ given[0][0, y, x]
            ).transpose(1, 2, 0)
        return [found]

    return judge


CONVOLUTIONS = [(draw, "float32") for draw in (volumes, products_with_weights, mediapipe_layer)]
CONVOLUTIONS.append((products_with_weights, "int8"))


def test_other_convolutions(tmp_path):
    medley = Medley(CONVOLUTIONS, tmp_path)
    model = Compiled(medley.path, tmp_path)
    model.check(medley.judge)
    _, *layers, remark, _ = model.table.splitlines()
    assert len(layers) == 7 and all(re.search("direct|gemm", line) for line in layers)
    assert "5 of its layers stay in float" in remark
