"""SECTION, SELF_TEST and PROFILE, together and beside the other options."""

import ctypes
import itertools
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from convkit_model import importers, passes
from convkit_model.emit import constants
from convkit_model.errors import Refusal
from convkit_model.ir import Number, State, Type, Value, evaluate_steps
from convkit_model.network import Network
from convkit_model.noise import frames_of, kinds_for
from convkit_model.ops.gather import Gather
from convkit_model.options import Options
from convkit_model.trial import bounds_of, trial_of
from harness import (
    INVALID_ARGUMENT,
    NULL_BUFFER,
    OVERLAPPING_BUFFERS,
    Library,
    address,
    compare,
    library_of,
)
from onnx_harness import Net
from random_graphs import Drawing, joined, random_sequences, random_sources
from test_build import output_of
from test_memory import plan_at_random
from test_networks import CONVERTED

CLOCK = ctypes.CFUNCTYPE(ctypes.c_uint32)
WRONG_OUTPUT, WRONG_WEIGHTS = -1, -2


def layers_with_state():
    d = Drawing("int8", 3)
    x = d.convolve(d.input((1, 12, 5, 4)))
    x = d.function(d.combine(d.pooled(x), d.constant((4,))))
    last = Value("last", x.type)
    return d.graph(d.combine(x, last), states=(State(last, x, d.constant(x.shape).stored),))


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    """Bands, a loop, state and workers. Gives the folder, the graph and the layout."""
    folder, graph = (
        tmp_path_factory.mktemp("device"),
        joined([layers_with_state(), random_sequences(1)]),
    )
    with pytest.MonkeyPatch.context() as patch:
        layouts = plan_at_random(patch, 0)
        options = {"section": ".qspi", "self_test": True, "profile": True}
        library_of(graph, folder, patch, max_arena=1, workers=2, **options)
    assert any(step.bands for step in layouts[-1].steps) and layouts[-1].lifetimes.loops
    return folder, graph, layouts[-1]


def counting_clock(start):
    counts = itertools.count(start, 7)
    return CLOCK(lambda: next(counts) % 2**32)


def turns_of(layout):
    for step in layout.steps:
        if step.bands:
            yield from (member.calls for member in step.bands.members)
        else:
            yield layout.lifetimes.turns_at(step.first)


def test_a_profile_is_a_step_with_each_layers_turns_timed(everything):
    folder, graph, layout = everything
    library = Library(folder)
    ticks, clock = np.full(int(library.macros["LAYER_COUNT"]) + 1, 99, "u4"), counting_clock(-40)
    buffers = library.arena, address(library.state)
    library.status = lambda: library.library.net_profile(*buffers, clock, address(ticks))
    frames = [random_sources(replace(graph, states=()), seed) for seed in range(3)]
    for frame, expected in zip(frames, evaluate_steps(graph, frames), strict=True):
        compare(library(frame), expected)
        assert ticks.tolist() == [7 * turns for turns in turns_of(layout)] + [99]

    name = library.library.net_layer_name
    name.restype = ctypes.c_char_p
    labels = [node.origin.label.encode() for node in layout.lifetimes.nodes]
    assert [name(i) for i in range(-1, len(ticks))] == [None, *labels, None]


def test_bad_arguments_get_a_status_before_anything_is_written(everything):
    library, ticks = Library(everything[0]), np.full(99, 99, "u4")
    arena, state, clock = library.arena, address(library.state), counting_clock(0)
    profile, self_test = library.library.net_profile, library.library.net_self_test
    for missing in range(4):
        given = [
            None if i == missing else a for i, a in enumerate((arena, state, clock, address(ticks)))
        ]
        assert profile(*given) == NULL_BUFFER
    assert profile(arena, state, clock, arena) == OVERLAPPING_BUFFERS
    assert profile(arena, state, clock, state) == OVERLAPPING_BUFFERS
    never_reset = np.zeros_like(library.state)
    assert profile(arena, address(never_reset), clock, address(ticks)) == INVALID_ARGUMENT
    assert self_test(None, state) == self_test(arena, None) == NULL_BUFFER
    assert self_test(arena, arena) == OVERLAPPING_BUFFERS
    assert (ticks == 99).all() and (library.memory == 0xFF).all()


def place_of(symbol, path):
    """Its section, and its offset in an object's file."""
    offset, section = re.search(
        rf"^(\w+) l +O (\S+)\s+\w+ \S*{symbol}", output_of("objdump", "-t", path), re.M
    ).groups()
    start = re.search(
        rf" {re.escape(section)} +(\w+ +){{3}}(\w+)", output_of("objdump", "-h", path)
    )
    return section, int(start[2], 16) + int(offset, 16)


def test_a_self_test_passes_and_leaves_a_fresh_state(everything):
    library = Library(everything[0])
    fresh = library.state.copy()
    library.state[:] = 0x55
    assert library.library.net_self_test(library.arena, address(library.state)) == 0
    assert np.array_equal(library.state, fresh)


@pytest.mark.parametrize(
    ("symbol", "section", "damaged", "verdict"),
    [
        ("node0_weights", ".qspi", 1, WRONG_WEIGHTS),
        (r"node\d+_input", ".qspi", 1, WRONG_WEIGHTS),
        (r"node\d+_table", ".rodata", 256, WRONG_OUTPUT),
    ],
)
def test_a_self_test_finds_damage(everything, symbol, section, damaged, verdict, tmp_path):
    shutil.copy(everything[0] / "net.h", tmp_path)
    content = np.fromfile(everything[0] / "net.o", "u1")
    found, offset = place_of(symbol, everything[0] / "net.o")
    content[offset : offset + damaged] ^= 0x10
    content.tofile(tmp_path / "net.o")
    library = Library(tmp_path)
    assert library.library.net_self_test(library.arena, address(library.state)) == verdict
    assert found == section


def test_embedded_weights_take_the_section_too(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(constants, "MOST_SPELLED_BYTES", 0)
    d = Drawing("float32")
    graph = d.graph(d.convolve(d.input((1, 1, 1, 256))))
    library = library_of(graph, tmp_path, monkeypatch, section="far_away", self_test=True)
    assert library.library.net_self_test(library.arena) == 0
    size = re.search(r"far_away +(\w+)", output_of("objdump", "-h", tmp_path / "net.o"))[1]
    flash = re.search(r"(\d+) bytes of flash", capsys.readouterr().out)[1]
    assert 4 * 256 * 256 <= int(size, 16) < int(flash)


@pytest.mark.parametrize("name", ['a",@nobits#', "a b", "", ".bss", ".bss.weights", ".noinit"])
def test_a_section_that_is_no_name_or_stores_nothing_is_refused(name):
    with pytest.raises(Refusal, match="section"):
        Options(section=name).check()


def test_integer_bounds_are_exact_and_float_ones_close():
    for name, widest in (("mobile_int8", 0), ("mobile_float", 1e-2)):
        graph = passes.optimise(importers.load(CONVERTED / f"{name}.tflite"))
        noise, _, ((pitch, lows, highs),) = trial_of(graph, 0, False)
        ((output,),) = evaluate_steps(graph, [next(frames_of(graph.inputs, noise))])
        samples = output.ravel()[::pitch]
        assert (lows <= samples).all() and (samples <= highs).all() and len(np.unique(samples)) > 3
        width = (highs - lows).max() / np.abs(samples.astype(float)).max()
        assert widest / 100 <= width <= widest


def test_what_rounding_could_flip_or_make_a_nan_is_not_bounded():
    def bounded(dtype, plain, shaken):
        output = Value("", Type(Number(dtype), (3,)))
        found = bounds_of(output, np.array(plain, dtype), [np.array(shaken, dtype)], 1e-4)
        return (found.lows <= found.highs).tolist()

    assert bounded("int32", [1, 2, 3], [1, 7, 3]) == [True, False, True]
    assert bounded("float32", [1, np.nan, 3], [1, 2, np.inf]) == [True, False, False]


def test_a_float_that_comes_from_integers_has_room_for_its_last_bits():
    _, lows, highs = bounds_of(Value("", Type(Number("float32"), (1,))), np.float32([2]), [], 1e-4)
    assert 1.999 < lows[0] < 2 < highs[0] < 2.001


def test_the_floats_within_a_chain_are_shaken(tmp_path):
    net = Net()
    net.Cast(net.Mul(net.Tanh(net.input(1, 200)), 2.0**23), to=6)
    network = Network(net.save(tmp_path / "m"), Options(self_test=True), lambda *_: None)
    ((_, lows, highs),) = network.trial.outputs
    assert (lows > highs).mean() > 0.9


def test_noise_keeps_an_index_inside_its_axis():
    d = Drawing("float32")
    d.inputs.append(Value("index", Type(Number("int32"), (1, 1, 1))))
    graph = d.graph(d.add(Gather(), d.constant((1, 1, 250, 2)), d.inputs[0]))
    for noise in kinds_for(graph):
        assert {
            frame[0].item() for frame in itertools.islice(frames_of(graph.inputs, noise), 50)
        } == {0, 1}
