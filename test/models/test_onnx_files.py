"""ONNX files as users have them: exported, published, in several parts, open in size, or damaged."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from convkit_model import importers, passes
from convkit_model.errors import Refusal
from convkit_model.importers.onnx import operator_table
from convkit_model.ir import evaluate_steps
from convkit_model.passes.stream import streamed
from harness import ROOT, Compiled, Sketch, compare, generate
from onnx_harness import Net, assert_agree, check_in_numpy, kinds, runtime
from random_graphs import random_sources
from test_onnx_layers import FAMILIES, Draw

EXPORTED = Path(__file__).with_name("exported")
SHAPES = {
    "classifier": (1, 3, 32, 32),
    "unet": (1, 3, 24, 16),
    "restorer": (1, 3, 16, 12),
    "listener": (1, 3, 7),
}


def check_compiled(path, folder, *options):
    model = Compiled(path, folder, *options)
    inputs = model.random_inputs()
    assert_agree(model(inputs), runtime(path, inputs))
    return model


@pytest.mark.parametrize("name", SHAPES)
def test_pytorchs_exports(name, tmp_path):
    """The traced ones leave their batch and one size open."""
    graph = check_in_numpy(EXPORTED / f"{name}_dynamo.onnx")
    assert kinds(check_in_numpy(EXPORTED / f"{name}_traced.onnx", [SHAPES[name]])) == kinds(graph)
    model = check_compiled(
        EXPORTED / f"{name}_traced.onnx", tmp_path, "--shape", "x".join(map(str, SHAPES[name]))
    )
    assert model.inputs[0].shape == SHAPES[name] and model.macros["INPUT_X"] == "0"


@pytest.mark.parametrize("name", ["dtln", "gtcrn", "tcn", "yunet"])
def test_published_models(name, tmp_path):
    found = [*Path(os.environ.get("CONVKIT_MODELS", tmp_path)).rglob(f"{name}.onnx")]
    if not found:
        pytest.skip("CONVKIT_MODELS names no folder that has it")
    check_compiled(found[0], tmp_path)


def test_random_layers_compile(tmp_path):
    net = Draw(19)
    for family in FAMILIES * 3:
        getattr(net, family)()
    net.Erf(net.Mul(net.input(500), 4.0))
    check_compiled(net.save(tmp_path / "m"), tmp_path)


def test_a_limit_on_the_arena(tmp_path):
    net = Net()
    x = net.input(1, 2, 40, 12)
    for channels, filters in ((2, 16), (16, 16), (16, 2)):
        x = net.Relu(net.Conv(x, net.weights(filters, channels, 3, 3), pads=[1] * 4))
    path = net.save(tmp_path / "m")
    model = check_compiled(path, tmp_path, "--max-arena", 24000)
    assert model.bytes <= 24000 < 40 * 12 * 16 * 4 and "in bands" in model.table


def causal(net, x, channels, filters):
    return net.Relu(
        net.Conv(net.Pad(x, [0, 0, 4, 0, 0, 0]), net.weights(filters, channels, 3), dilations=[2])
    )


def signal(net, channels):
    x = net.Sub(net.input(1, channels, 24), net.noise(channels, 1))
    net.Add(causal(net, causal(net, x, channels, 5), 5, channels), x)
    return 2


def spectrogram(net, channels):
    x = net.Conv(net.input(1, channels, 24, 5), net.weights(4, channels, 3, 3), pads=[2, 1, 0, 1])
    net.AveragePool(x, kernel_shape=[2, 2], pads=[1, 0, 0, 0], count_include_pad=1)
    return 2


def recurrence(net, channels):
    x = net.Transpose(causal(net, net.input(1, channels, 24), channels, 4), perm=[2, 0, 1])
    y = net.GRU(x, net.noise(1, 9, 4), net.noise(1, 9, 3), hidden_size=3)
    net.Transpose(net.Squeeze(y, [1]), perm=[1, 2, 0])
    return 2


def chomped(net, channels):
    y = net.Conv(net.input(1, channels, 24), net.weights(4, channels, 3), pads=[2, 2])
    net.Slice(y, [1, 0], [3, -2], [1, 2])
    return 2


def shuffled(net, channels):
    y = net.Reshape(causal(net, net.input(1, channels, 24), channels, 6), [1, 2, 3, 24])
    net.Reshape(net.Transpose(y, perm=[0, 2, 1, 3]), [1, 6, 24])
    return 2


def time_first(net, channels):
    net.LSTM(
        net.input(24, 1, channels), net.noise(1, 12, channels), net.noise(1, 12, 3), hidden_size=3
    )
    return 0


@pytest.mark.parametrize("draw", [signal, spectrogram, recurrence, chomped, shuffled, time_first])
@pytest.mark.parametrize(("channels", "steps"), [(3, 1), (3, 4), (1, 1), (1, 2)])
def test_a_stream_keeps_the_files_axes(draw, channels, steps, tmp_path):
    time = draw(net := Net(), channels)
    whole = importers.load(path := net.save(tmp_path / "m"))
    graph, delay = streamed(passes.simplify(whole), steps)
    frames = np.split(signal_ := random_sources(whole)[0], 24 // steps, time)
    assert delay == 0 and graph.inputs[0].shape == frames[0].shape
    found = evaluate_steps(passes.optimise(graph), ([frame] for frame in frames))
    assert_agree([np.concatenate([rows for (rows,) in found], time)], runtime(path, [signal_]))


def test_a_compiled_stream_answers_for_the_latest_window(tmp_path):
    net = Net()
    y = net.Relu(net.Conv(net.input(1, 3, 12), net.weights(4, 3, 3)))
    net.Gemm(net.Flatten(y), net.weights(2, 40), transB=1)
    model, given = (
        Compiled(path := net.save(tmp_path / "m"), tmp_path, "--stream", 2),
        net.noise(1, 3, 20),
    )
    last = [model([frame]) for frame in np.split(given, 10, 2)][-1]
    assert_agree(last, runtime(path, [given[..., -12:].copy()]))


def refusal(path, *shapes):
    with pytest.raises(Refusal) as found:
        importers.load(path, shapes)
    return str(found.value)


def test_open_sizes(tmp_path):
    net = Net()
    net.Add(net.input("N", 3, "height", None), net.input(1, "batch_size", 1))
    path = net.save(tmp_path / "m")
    assert "write SHAPE 1x3x?x? 1x1x1, or --shape 1x3x?x? --shape 1x1x1" in refusal(path)
    assert "one shape for each of its 2 inputs" in refusal(path, (1, 3, 4, 5))
    assert "x0 is ?x3x?x? in the file, so its SHAPE cannot be 1x4x4x5" in refusal(
        path, (1, 4, 4, 5), (1, 1, 1)
    )
    assert check_in_numpy(path, [(2, 3, 4, 5), (1, 4, 1)]).outputs[0].shape == (2, 3, 4, 5)
    assert "is not like 1x3x48x320" in generate(path, tmp_path, "--shape", "1,3").stderr


@pytest.mark.parametrize(
    ("stated", "shape"),
    [((None, 2), (1, 2)), ((-1, 2), (1, 2)), (("time", 1, 2), None), (("samples",), None)],
)
def test_only_a_batch_is_1_unasked(stated, shape, tmp_path):
    net = Net()
    net.Relu(net.input(*stated))
    path = net.save(tmp_path / "m")
    assert (
        importers.load(path).inputs[0].shape == shape if shape else "write SHAPE ?" in refusal(path)
    )


def test_a_tflite_file_takes_a_shape_too(tmp_path):
    s = Sketch("float32")
    s.apply("TANH", [s.input([1, 1, 3])], [1, 1, 3])
    for tensor in s.graph.tensors:
        tensor.shapeSignature = [-1, -1, 3]
    assert "write SHAPE 1x?x3" in refusal(path := s.save(tmp_path / "m"))
    graph = importers.load(path, [(2, 5, 3)])
    compare(next(evaluate_steps(graph, [inputs := random_sources(graph)])), [np.tanh(inputs[0])])


def in_parts(folder, location="weights.data", seed=1):
    net = Net(seed=seed)
    net.MatMul(net.input(1, 40), net.noise(40, 30))
    folder.mkdir(exist_ok=True)
    (folder / location).unlink(missing_ok=True)
    return net.save(folder / "m.onnx", save_as_external_data=True, location=location)


def relocated(path, location):
    model = onnx.load(path, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = str(location)
    path.write_bytes(model.SerializeToString())
    return path


def test_weights_must_lie_in_the_models_folder(tmp_path):
    path = in_parts(tmp_path / "model")
    inside, outside = path.with_name("weights.data"), tmp_path / "weights.data"
    check_in_numpy(path)
    shutil.copy(inside, outside)
    for name, target in (("near", inside), ("far", outside), ("up", tmp_path)):
        path.with_name(name).symlink_to(target)
    assert importers.load(relocated(path, "near")).outputs[0].shape == (1, 30)
    for location in ("../weights.data", outside, "far", "up/weights.data"):
        assert "lie outside its folder" in refusal(relocated(path, location))
    assert "lost.data, which is missing from its folder" in refusal(relocated(path, "lost.data"))
    inside.write_bytes(inside.read_bytes()[:100])
    assert "its weights cannot be read" in refusal(relocated(path, "weights.data"))


def test_cmake_takes_a_shape_and_follows_the_weights(tmp_path):
    source, build = tmp_path / "my project", tmp_path / "build"
    path = in_parts(source)
    (source / "CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.20)
project(user CXX)
add_subdirectory("{ROOT}" convkit)
convkit_add_model(net m.onnx SHAPE 1x40)
""")

    def run(*arguments):
        return subprocess.run(
            ["cmake", *arguments], capture_output=True, text=True, check=True
        ).stdout

    run(
        "-S",
        source,
        "-B",
        build,
        "-G",
        "Ninja",
        "-DCMAKE_CXX_FLAGS=-O0",
        f"-DPython3_EXECUTABLE={sys.executable}",
    )
    assert "Reading the model" in run("--build", build, "--target", "net_probe")
    assert "Reading the model" not in run("--build", build, "--target", "net_probe")
    path.with_name("weights.data").touch()
    assert "Reading the model" in run("--build", build, "--target", "net_probe")


def test_all_obstacles_are_told_at_once(tmp_path):
    net = Net()
    x = net.Sin(net.input(1, 2, 4, 4))
    x = net.Resize(x, "", np.float32([1, 1, 2, 2]), mode="cubic")
    net.Conv(x, net.input(2, 2, 1, 1, name="kernel\n*/"))
    net.MaxPool(x, kernel_shape=[2, 2], outputs=2)
    net.Whatever(x, domain="com.microsoft")
    net.DynamicQuantizeLinear(x, outputs=3)
    net.Dropout(x, 0.5, True)
    message = refusal(net.save(tmp_path / "m"))
    for cause in (
        "layer 0 (Sin, t0_0): convkit lacks the operator Sin",
        "layer 1 (Resize, t1_0): its mode is cubic",
        "the tensor kernel__/ must be a constant",
        "its output 1, t3_1, is not supported",
        "com.microsoft.Whatever",
        "quantise the model statically",
        "it is set for training",
    ):
        assert cause in message


def test_layers_keep_their_numbers_through_a_conversion(tmp_path):
    net = Net(11)
    net.Sin(net.Squeeze(net.ReduceMean(net.input(2, 3), axes=[1]), axes=[1]))
    assert refusal(net.save(tmp_path / "m")).startswith("layer 2 (Sin")


def test_an_attribute_is_never_ignored(tmp_path):
    net = Net()
    net.QLinearSigmoid(
        net.input(4, dtype="uint8"),
        0.1,
        np.uint8(0),
        0.1,
        np.uint8(0),
        domain="com.microsoft",
        gain=2,
    )
    assert "its attribute gain is not supported" in refusal(net.save(tmp_path / "m"))
    net = Net()
    net.Relu(net.input(4), gain=2)
    assert "not a valid ONNX model: Unrecognized attribute: gain" in refusal(
        net.save(tmp_path / "m")
    )


@pytest.mark.parametrize(
    ("opset", "cause"), [(10, "export it with 11 or later"), (99, "upgrade it")]
)
def test_opsets_out_of_reach(opset, cause, tmp_path):
    net = Net(opset)
    net.Resize(net.input(1, 1, 2, 2), np.float32([1, 1, 2, 2]))
    assert cause in refusal(net.save(tmp_path / "m"))


@pytest.mark.parametrize("kind", ["ConstantOfShape", "Expand", "Range", "Tile", "Pad"])
def test_a_vast_tensor_is_refused_before_it_is_made(kind, tmp_path):
    net, vast = Net(), 2**40
    x = net.input(1)
    given = {"ConstantOfShape": [[vast]], "Range": [0, vast, 1], "Pad": [x, [0, vast]]}
    getattr(net, kind)(*given.get(kind, [x, [vast]]))
    assert "over 2^28 - 1 elements" in refusal(net.save(tmp_path / "m"))


@pytest.mark.parametrize("name", ["listener", "restorer"])
def test_damage_is_never_a_crash(name, tmp_path):
    whole, random, path = (
        (EXPORTED / f"{name}_dynamo.onnx").read_bytes(),
        np.random.default_rng(3),
        tmp_path / "m",
    )
    for length in range(8, len(whole) - 400, 997):
        path.write_bytes(whole[:length])
        assert "truncated" in refusal(path)
    refused = 0
    for _ in range(rounds := int(os.environ.get("CONVKIT_TEST_ROUNDS", 100))):
        damaged, place = bytearray(whole), random.integers(len(whole))
        damaged[place] = random.choice([0, 1, 2, 127, 255, damaged[place] ^ 1])
        path.write_bytes(damaged)
        try:
            passes.optimise(importers.load(path))
        except Refusal:
            refused += 1
    assert 0 < refused < rounds


def test_the_manual_lists_the_operators():
    assert (
        f"\n\n{operator_table()}\n\n" in (ROOT / "docs/onnx.md").read_text()
    ), "paste in what --operators onnx prints"
