"""Models with WORKERS, on a machine that shares even the smallest layer."""

import ctypes
from dataclasses import replace

import numpy as np
import pytest
from convkit_model import importers
from convkit_model.emit import source
from convkit_model.ir import evaluate_steps
from harness import INVALID_ARGUMENT, address, compare, generate, library_of
from random_graphs import graph_of_every_band, joined, random_sequences, random_sources
from test_memory import plan_at_random
from test_networks import CONVERTED

SIZE, POINTER = ctypes.c_size_t, ctypes.c_void_p
TASK = ctypes.CFUNCTYPE(None, POINTER, SIZE, SIZE)
EXECUTOR = ctypes.CFUNCTYPE(None, POINTER, SIZE, SIZE, TASK, POINTER)
EAGER = """#include <convkit/machine.hpp>
struct eager : convkit::machines::application {
  static constexpr float least_part_cycles = 1, least_shared_cycles = 0;
};
"""


@pytest.fixture
def eager(tmp_path, monkeypatch):
    """The flags."""
    monkeypatch.setattr(source, "LEAST_SHARED", 0)
    (tmp_path / "eager.hpp").write_text(EAGER)
    return f"-DCONVKIT_MACHINE=eager -include {tmp_path}/eager.hpp"


class Backwards:
    """Has a library run its parts from the last to the first, and counts its jobs."""

    def __init__(self, library, first_worker=0):
        self.library, self.first_worker, self.jobs = library, first_worker, 0
        library.status = self.status

    def execute(self, context, parts, workers, task, job):
        self.jobs += context == 7 and workers <= int(self.library.macros["WORKERS"])
        for part in reversed(range(parts)):
            task(job, part, self.first_worker + part % workers)

    def status(self):
        library, shared = self.library, (EXECUTOR(self.execute), POINTER(7))
        if library.state is None:
            return library.library.net_run_with(library.arena, *shared)
        return library.library.net_step_with(library.arena, address(library.state), *shared)


def test_the_bits_are_those_of_a_model_without(eager, tmp_path, monkeypatch):
    graph = importers.load(CONVERTED / "mobile_float.tflite")
    inputs = random_sources(graph)
    (expected,) = library_of(graph, tmp_path / "alone", monkeypatch, eager)(inputs)
    library = library_of(graph, tmp_path, monkeypatch, eager, workers=3)
    assert np.array_equal(*library(inputs), expected)
    assert library.library.net_run_with(library.arena, None, None) == 0
    executor = Backwards(library)
    assert np.array_equal(*library(inputs), expected) and executor.jobs == 5
    assert Backwards(library, first_worker=3).status() == INVALID_ARGUMENT


@pytest.mark.parametrize("in_bands", [False, True])
def test_every_kind_of_layer_beside_state(in_bands, eager, tmp_path, monkeypatch):
    graph = joined([graph_of_every_band(int(in_bands), (1, 13, 6, 3)), random_sequences(1)])
    if in_bands:
        plan_at_random(monkeypatch, 0)
    library = library_of(graph, tmp_path, monkeypatch, eager, workers=3, max_arena=in_bands or None)
    assert ("run_bands" if in_bands else "in_rows") in (tmp_path / "net.cpp").read_text()
    executor = Backwards(library)
    frames = [random_sources(replace(graph, states=()), seed) for seed in range(3)]
    for ours, expected in zip(map(library, frames), evaluate_steps(graph, frames), strict=True):
        compare(ours, expected)
    assert executor.jobs >= 4 * len(frames)


def test_a_small_model_stays_on_the_calling_thread(tmp_path, monkeypatch):
    graph = importers.load(CONVERTED / "digits_int8.tflite")
    library = library_of(graph, tmp_path, monkeypatch, workers=2)
    executor, inputs = Backwards(library), random_sources(graph)
    compare(library(inputs), next(evaluate_steps(graph, [inputs])))
    assert executor.jobs == 0


@pytest.mark.parametrize("count", [0, 4097])
def test_a_count_past_the_limits_is_refused(count, tmp_path):
    done = generate(CONVERTED / "digits_int8.tflite", tmp_path, "--workers", count)
    assert done.returncode == 1 and "1 to 4096 workers" in done.stderr
