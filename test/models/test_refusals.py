"""A file that cannot be compiled fails with a message that names it and the cause."""

import copy
import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from convkit_model import importers, passes
from convkit_model.command import script
from convkit_model.errors import Refusal
from convkit_model.importers.tflite import file
from convkit_model.importers.tflite.table import TABLE
from convkit_model.memory.lifetimes import Lifetimes
from convkit_model.ops.convolution import Convolution
from convkit_model.ops.softmax import Softmax
from harness import ROOT, Sketch, generate, schema
from test_fields import every_mover
from test_operators import ALL_TYPES, SAME, conv, pool, softmax
from test_primitives import CONVOLUTIONS, PRIMITIVES
from test_state import STATEFUL

SHAPES = ROOT / "docs/examples/shapes/shapes.tflite"


def refusal(path):
    done = generate(path, path.with_name("out"))
    assert done.returncode == 1 and done.stderr.startswith(f"convkit: {path}: "), done.stderr
    assert not path.with_name("out").exists()
    return done.stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS pointer, not the model. Fetch"),
        (SHAPES.read_bytes()[:3000], "truncated"),
        (None, "No such file"),
    ],
    ids=range(3),
)
def test_other_files(content, cause, tmp_path):
    if content is not None:
        (tmp_path / "m").write_bytes(content)
    assert cause in refusal(tmp_path / "m")


def unknown_operator(s):
    s.apply("SKIP_GRAM", [s.apply("RELU", [s.input([4])], [4])], [4], name="words")
    return "layer 1 (SKIP_GRAM, words)"


def float_inputs_with_int16_weights(s):
    s.apply(
        "FULLY_CONNECTED",
        [s.input([1, 4]), s.constant([2, 4], "int16")],
        [1, 2],
        schema.FullyConnectedOptionsT(),
    )
    return "layer 0 (FULLY_CONNECTED, t2): int16 weights from float32"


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


def an_obstacle_beyond_an_unknown_shape(s):
    x = s.input([1, 4])
    x = s.apply("MUL", [x, s.apply("SKIP_GRAM", [x], [])], [1, 4], schema.MulOptionsT())
    s.apply(
        "FULLY_CONNECTED", [x, s.constant([2, 4], "int16")], [1, 2], schema.FullyConnectedOptionsT()
    )
    return "int16 weights from float32"


def a_third_term(s):
    s.apply("ADD", [s.input([4])] * 3, [4])
    return "more inputs than convkit knows of"


def two_zero_points(s):
    s.apply("DEQUANTIZE", [s.input([2], dtype="int8")], [2])
    s.graph.tensors[0].quantization.zeroPoint = [3, 90]
    return "t0 needs one zero point"


def a_variable_that_is_only_read(s):
    s.apply("ADD", [s.input([4]), s.tensor([4])], [4])
    s.graph.tensors[1].isVariable = True
    return "t1 is a variable"


def a_huge_empty_tensor(s):
    s.apply("RESHAPE", [s.constant([0]), s.integers([0, 2**30, 2**30, 2**30])], [])
    return "over 2^28"


def subnormal_scale(s):
    s.apply("QUANTIZE", [s.input([4])], [4], dtype="int8", scale=1e-40)
    return "its scale is subnormal"


def float_indices(s):
    picked = s.apply("GATHER", [s.constant([4]), s.tensor([4], data=[0, 1, 2, 3])], [4])
    s.apply("ADD", [s.input([1, 4]), picked], [1, 4])
    return "layer 0 (GATHER"


@pytest.mark.parametrize(
    "draw",
    [
        unknown_operator,
        float_inputs_with_int16_weights,
        weights_from_an_input,
        fused_tanh,
        wrong_shape,
        open_length,
        huge_tensor,
        overflowing_bias,
        an_obstacle_beyond_an_unknown_shape,
        a_third_term,
        two_zero_points,
        a_variable_that_is_only_read,
        a_huge_empty_tensor,
        subnormal_scale,
        float_indices,
    ],
)
def test_models_that_cannot_be_compiled(draw, tmp_path):
    s = Sketch("float32")
    cause = draw(s)
    assert cause in refusal(s.save(tmp_path / "m"))


def test_all_obstacles_are_listed_at_once_by_cause(tmp_path):
    s, shape = Sketch("float32"), [1, 4, 4, 2]
    x = s.input(shape)
    for i in range(12):
        x = s.apply("SKIP_GRAM", [x], shape, name=f"words{i}")
    x = conv(
        s, s.apply("FAKE_QUANT", [x], shape, name="fake"), shape, 1, 2, activation=4, name="fused"
    )
    for name in ("first", "second"):
        x = conv(s, x, shape, 1, 2, name=name)
        weights = s.graph.tensors[s.graph.operators[-1].inputs[1]]
        weights.sparsity, weights.name = schema.SparsityParametersT(), f"{name}_weights"
    # What only follows from an obstacle is not another one.
    unknown = s.apply("LSH_PROJECTION", [s.integers([32])], [1], dtype="int32", name="size")
    s.apply("RELU", [s.apply("RESHAPE", [x, unknown], [32])], [32])
    s.model.signatureDefs = [schema.SignatureDefT([], [], name) for name in ("encode", "decode")]
    found = refusal(s.save(tmp_path / "m")).splitlines()
    assert [line for line in found if not line.startswith(" ")][1:] == [
        "- it has several signatures (encode, decode): convert one at a time",
        "- convkit lacks the operator SKIP_GRAM, in 12 places:",
        "- layer 12 (FAKE_QUANT, fake): convkit lacks the operator FAKE_QUANT",
        "- layer 13 (CONV_2D, fused): its fused activation is not a clamp",
        "- a tensor is sparse, but does not say how, in 2 places:",
        "- layer 16 (LSH_PROJECTION, size): convkit lacks the operator LSH_PROJECTION",
    ]
    assert all(f"layer {i} (SKIP_GRAM, words{i})" in "".join(found) for i in range(12))
    assert "second_weights in layer 15 (CONV_2D, second)" in "".join(found)


@pytest.mark.parametrize("error", [ValueError, IndexError, TypeError, ZeroDivisionError])
@pytest.mark.parametrize("place", [(file, "read_number"), (Convolution, "types")], ids=range(2))
def test_a_bug_is_not_blamed_on_the_model(place, error, tmp_path, monkeypatch, capsys):
    def broken(*_):
        raise error("planted")

    monkeypatch.setattr(*place, broken)
    monkeypatch.setattr(sys, "argv", ["", "net", str(SHAPES), "--output", str(tmp_path)])
    assert script.main(ROOT / "include") == 70
    said = capsys.readouterr().err
    assert "a bug in convkit's model compiler" in said and f"{error.__name__}: planted" in said
    assert "Traceback" not in said


def test_generated_code_that_does_not_compile_is_a_bug(tmp_path, monkeypatch, capsys):
    s = Sketch("float32")
    softmax(s, s.input([4]))
    monkeypatch.setattr(Softmax, "calls", lambda *_: ["nonsense"])
    monkeypatch.setattr(
        sys, "argv", ["", "net", str(s.save(tmp_path / "m")), "--output", str(tmp_path)]
    )
    assert script.main(ROOT / "include") == 70
    assert "took the probe, but not the generated C++" in capsys.readouterr().err


def test_each_output_of_a_move_keeps_the_scale(tmp_path, monkeypatch):
    monkeypatch.setitem(
        TABLE, "SPLIT", TABLE["TILE"]._replace(function=lambda it: [it.moved(0)] * 2)
    )
    s = Sketch("int8")
    x = s.input([4])
    _, second = s.apply_many("SPLIT", [x], [[4], [4]], **s.like(x))
    assert len(importers.load(s.save(tmp_path / "m")).outputs) == 2
    s.graph.tensors[second].quantization.scale = [5]
    with pytest.raises(Refusal, match="cannot convert t0 .* to t2"):
        importers.load(s.save(tmp_path / "m"))


@pytest.mark.parametrize("content", [None, '__version__ = "{major}.10.0"', ""])
@pytest.mark.parametrize(("package", "oldest"), [("tflite", "2.18"), ("onnx", "1.18")])
def test_a_missing_or_old_package_is_named(package, oldest, content, tmp_path):
    if content is not None:
        (tmp_path / f"{package}.py").write_text(content.format(major=oldest[0]))
    model = SHAPES if package == "tflite" else ROOT / "test/models/exported/unet_dynamo.onnx"
    done = subprocess.run(
        [sys.executable, *["-S"] * (content is None), ROOT / "cmake/convkit-model.py", "m", model],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 1 and done.stderr.startswith("convkit: ")
    wanted = '"tflite>=2.18" "onnx>=1.18"' if content is None else f'"{package}>={oldest}"'
    assert f"-m pip install {wanted}" in done.stderr


def test_damage_is_never_a_crash(tmp_path):
    whole, random, path = SHAPES.read_bytes(), np.random.default_rng(3), tmp_path / "m"
    for length in range(8, len(whole) - 8, 97):
        path.write_bytes(whole[:length])
        with pytest.raises(Refusal, match="truncated"):
            importers.load(path)

    def compiles(places, values):
        damaged = np.frombuffer(whole, "u1").copy()
        damaged[places] = values
        path.write_bytes(damaged)
        try:
            passes.optimise(importers.load(path))
        except Refusal:
            return False
        return True

    is_weight = np.zeros(len(whole), bool)
    for op in file.read(whole).graphs[0].operators:
        if op.kind in ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"):
            weights = op.inputs[1].data.tobytes()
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


def one_of_each(s):
    every_mover(s)
    shape = [1, 4, 4, 2]
    x = s.input(shape)
    for kind, options in (("ADD", schema.AddOptionsT()), ("PRELU", None)):
        s.apply(kind, [conv(s, x, shape, 3, 2), s.constant([2])], shape, options)
    depthwise = schema.DepthwiseConv2DOptionsT(SAME, 1, 1, 1)
    s.apply("DEPTHWISE_CONV_2D", [x, *s.parameters(x, [1, 3, 3, 2], 3)], shape, depthwise)
    weights, bias = s.parameters(x, [2, 3, 3, 2])
    inputs = [s.integers([1, 8, 8, 2]), weights, x, bias]
    s.apply("TRANSPOSE_CONV", inputs, [1, 8, 8, 2], schema.TransposeConvOptionsT(SAME, 2, 2))
    s.apply(
        "FULLY_CONNECTED", [x, *s.parameters(x, [3, 8])], [4, 3], schema.FullyConnectedOptionsT()
    )
    s.apply("MEAN", [pool(s, "AVERAGE", x, shape, 2, 1, SAME), s.integers([1])], [1, 4, 2])
    s.apply("LEAKY_RELU", [s.apply("RELU6", [x], shape)], shape, schema.LeakyReluOptionsT(0.1))
    s.apply("DEQUANTIZE", [s.constant([2, 2], "int8")], [2, 2], dtype="float32")
    s.apply("QUANTIZE", [softmax(s, x)], shape, dtype="int8")
    sizes = s.apply("SHAPE", [x], [4], dtype="int32")
    count = s.apply("REDUCE_PROD", [sizes, s.integers([0])], [], dtype="int32")
    count = s.apply("MUL", [count, s.integers([1])], [1], dtype="int32")
    s.apply("RESHAPE", [x, count], [32], **s.like(x))


def corrupt(s, random):
    """Changes one thing that an operator has, in a file that stays well formed."""

    def pick(*choices):
        return choices[random.integers(len(choices))]

    op, odd = pick(*s.graph.operators), pick(0, 1, 2, 3, 5, -1, -7, 2**16, 2**31 - 1, -(2**31))
    tensor = s.graph.tensors[pick(*op.inputs, *op.outputs or [0])]
    buffer, steps, kind = s.model.buffers[tensor.buffer], tensor.quantization, random.integers(8)
    if kind == 0 or not op.inputs:
        op.inputs = pick(op.inputs[:-1], op.inputs[::-1], op.inputs * 2, [-1, *op.inputs[1:]])
    elif kind == 1:
        op.inputs[random.integers(len(op.inputs))] = int(
            random.integers(max(op.inputs + op.outputs) + 1)
        )
    elif kind == 2:
        tensor.shape = pick([], [*tensor.shape, 1], tensor.shape[::-1], [0], tensor.shape[1:])
        buffer.data = None if tensor.shape == [0] else buffer.data
    elif kind == 3:
        tensor.type = int(random.integers(10))
    elif kind == 4 and steps:
        steps.scale = pick([], [0], [-1], [np.nan], [np.inf], [1e-44], [3e38], [0.1, 0.2])
    elif kind == 5 and steps:
        steps.zeroPoint, steps.quantizedDimension = pick([], [odd], [1, 2, 3]), odd
    elif kind == 6 and op.builtinOptions:
        key, old = pick(*vars(op.builtinOptions).items())
        is_small = key in (
            "padding",
            "fusedActivationFunction",
            "weightsFormat",
            "quantizedBiasType",
            "mode",
            "outputType",
        )
        if isinstance(old, int | float):
            setattr(op.builtinOptions, key, type(old)(odd % 5 if is_small else odd))
    elif tensor.type == schema.TensorType.INT32 and np.size(buffer.data) % 4 == 0:
        values = buffer.data.view("int32").copy()
        values[random.integers(len(values))] = odd
        buffer.data = values.view("u1")


def refusals_among(whole, rounds, folder):
    random, count = np.random.default_rng(5), 0
    importers.load(whole.save(folder / "m"))
    for _ in range(rounds):
        s = copy.deepcopy(whole)
        for _ in range(random.choice([1, 8])):
            s.graph = s.model.subgraphs[random.integers(len(s.model.subgraphs))]
            corrupt(s, random)
        try:
            Lifetimes(passes.optimise(importers.load(s.save(folder / "m"))))
        except Refusal:
            count += 1
    return count


ROUNDS = int(os.environ.get("CONVKIT_TEST_ROUNDS", 50))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", ALL_TYPES)
def test_a_model_that_makes_no_sense_is_never_taken_for_a_bug(dtype, tmp_path):
    whole = Sketch(dtype)
    one_of_each(whole)
    assert refusals_among(whole, ROUNDS, tmp_path) >= 20


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_nor_is_one_of_primitives_or_with_state(dtype, tmp_path):
    counts = []
    for draw in (draw for draw, own in [*PRIMITIVES, *STATEFUL, *CONVOLUTIONS] if own == dtype):
        draw(whole := Sketch(dtype))
        counts.append(refusals_among(whole, ROUNDS // 10, tmp_path))
    assert sum(counts) >= len(counts)
