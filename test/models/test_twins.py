"""Models whose inner tensors are unsigned, or in half."""

import numpy as np
from convkit_model import importers, passes
from convkit_model.ir import HALF, Value, evaluate, evaluate_steps, verify
from convkit_model.ops.convolution import Convolution
from convkit_model.passes.twins import in_halves, unsigned
from convkit_model.target.probe import Form
from convkit_model.target.toolchain import Compiler
from harness import ROOT, build_of, compare, generate, library_of
from random_graphs import Drawing, graph_of_every_band, joined, random_graph, random_sources
from test_memory import plan_at_random
from test_networks import CONVERTED
from test_passes import SHAPE, assert_same_values
from test_targets import TARGETS, WARNINGS, frames_on, outputs_on


def kinds_of(dtype, graphs):
    return {type(n.op).__name__ for g in graphs for n in g.nodes if n.output.dtype == dtype}


def twins_of(run, first_seed):
    """Pairs of graphs. Each fourth seed has the same type."""
    seeds = range(first_seed, 400, 4)
    graphs = [random_graph(seed, has_state=seed % 5 == 0) for seed in seeds]
    graphs += [graph_of_every_band(seed, SHAPE) for seed in seeds[:20]]
    return [(graph, run(graph)) for graph in map(passes.optimise, graphs)]


def test_unsigned_tensors_change_no_value():
    pairs = twins_of(unsigned, 0)
    for before, after in pairs:
        assert_same_values(before, after)
    kinds = kinds_of("uint8", (after for _, after in pairs))
    assert kinds >= {"Convolution", "Binary", "Copy", "Pool", "Mean", "Resize", "Table"}


def test_nor_do_they_once_compiled(tmp_path, monkeypatch):
    graphs = [importers.load(CONVERTED / "mobile_int8.tflite"), graph_of_every_band(0, SHAPE)]
    graph, flags = joined(graphs), f"-DCONVKIT_MODEL_FORM={int(Form.UNSIGNED)}"
    library, inputs = library_of(graph, tmp_path, monkeypatch, flags), random_sources(graph)
    assert "std::uint8_t" in (tmp_path / "net.cpp").read_text()
    compare(library(inputs), evaluate(graph, inputs))


def error_of(ours, expected):
    return np.abs(ours.ravel() - expected.ravel()).max() / max(np.abs(expected).max(), 1)


def test_halves_stay_near_floats():
    pairs = twins_of(in_halves, 1)
    for before, after in pairs:
        verify(after)
        assert [v.type for v in after.results] == [v.type for v in before.results]
        inputs = random_sources(before)
        assert max(map(error_of, evaluate(after, inputs), evaluate(before, inputs))) < 1e-2
    kinds = kinds_of(HALF.dtype, (after for _, after in pairs))
    assert kinds >= {"Convolution", "Binary", "Copy", "Pool", "Mean", "Resize"}


def test_a_layer_whose_weights_overflow_half_stays_in_float():
    d = Drawing("float32")
    x = d.convolve(d.input(SHAPE))
    x = d.altered(x, weights=Value.constant(np.full_like(d.nodes[-1].op.weights.stored, 7e4)))
    layers = [n for n in in_halves(d.graph(d.convolve(x))).nodes if isinstance(n.op, Convolution)]
    assert [node.output.dtype for node in layers] == ["float32", HALF.dtype]


def test_fast_math_computes_in_half_on_armv8_2(tmp_path):
    path = CONVERTED / "mobile_float.tflite"
    compiler = f"{TARGETS['aarch64'][0]} -mcpu=cortex-a76 {WARNINGS}"
    done = generate(path, tmp_path, "--fast-math", compiler=compiler)
    assert done.returncode == 0, done.stderr
    graph = importers.load(path)
    inputs = random_sources(graph)
    (ours,) = outputs_on("aarch64", tmp_path, inputs, ["float32"])
    assert 1e-6 < error_of(ours, *evaluate(graph, inputs)) < 2e-3


def test_halves_run_in_bands_and_beside_state(tmp_path, monkeypatch):
    graph = joined([graph_of_every_band(1, SHAPE), random_graph(5, has_state=True)])
    plan_at_random(monkeypatch, 1)
    target = Compiler(f"{TARGETS['aarch64'][0]} -mcpu=cortex-a76 {WARNINGS}", ROOT / "include")
    build = build_of(graph, tmp_path, monkeypatch, max_arena=1, fast_math=True)
    build.run_all(target, Compiler("g++", ROOT / "include"))
    assert graph.states and "band_convolution<" in (tmp_path / "net.cpp").read_text()
    frames = [random_sources(graph, seed)[: len(graph.inputs)] for seed in range(3)]
    stepped = frames_on("aarch64", tmp_path, frames, [value.dtype for value in graph.outputs])
    for ours, expected in zip(stepped, evaluate_steps(graph, frames), strict=True):
        assert 1e-6 < max(map(error_of, ours, expected)) < 1e-2
