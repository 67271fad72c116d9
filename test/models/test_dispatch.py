"""One library for every processor, run on several under QEMU."""

import re

from convkit_model import importers
from convkit_model.ir import evaluate
from convkit_model.target.levels import is_baseline
from harness import Sketch, compare, generate
from random_graphs import random_sources
from test_build import Project, output_of, scaler
from test_operators import conv
from test_targets import TARGETS, outputs_on

MAIN = """#include <convkit/thread_pool.hpp>
#include <cstdio>
#include "net.h"
static unsigned char arena[NET_ARENA_BYTES];
int main() {
  convkit::thread_pool pool(NET_WORKERS);
  *static_cast<float*>(net_input(arena, 0)) = 2;
  if (net_run_with(arena, pool) != 0) return 1;
  std::printf("%g", *static_cast<const float*>(net_output(arena, 0)));
}
"""


def test_cmake_builds_it_for_x86_with_workers(tmp_path):
    (tmp_path / "main.cpp").write_text(MAIN)
    lines = """set_property(TARGET app PROPERTY SOURCES main.cpp)
        target_link_libraries(app net convkit::convkit pthread)"""
    project = Project(tmp_path, lines, "-GNinja", "-DLIMITS=DISPATCH;WORKERS;2", is_packed=True)
    assert re.search(
        r"DISPATCH picks among builds for \w+sse2, \w+avx2\w*, \w+avx512", project.build()
    )
    for processor in ("Nehalem", "Haswell-noTSX"):
        printed = output_of("qemu-x86_64", "-cpu", processor, project.built / "app")
        assert printed.splitlines()[-1] == "6"

    # A function that two builds both define would be linked once, in the instructions of either.
    symbols = output_of("nm", "--defined-only", "--extern-only", project.built / "libnet.a")
    functions = re.findall(r" [TW] (\w+)", symbols)
    assert len(functions) == len(set(functions)) > 0


def layer_of_bytes(path):
    s = Sketch("int8")
    conv(s, s.input([1, 6, 6, 16]), [1, 6, 6, 16], 1, 16)
    return s.save(path)


def test_each_arm_core_runs_its_own_build(tmp_path, monkeypatch):
    path, (compiler, emulator) = layer_of_bytes(tmp_path / "m"), TARGETS["aarch64"]
    done = generate(path, tmp_path, "--dispatch", "--max-flash", 200000, compiler=compiler)
    assert done.returncode == 0, done.stderr
    assert int(re.search(r"net: (\d+) bytes of flash", done.stdout)[1]) <= 200000
    graph, log = importers.load(path), tmp_path / "log"
    inputs = random_sources(graph)
    for level, core in enumerate(("cortex-a53", "neoverse-n1", "max")):
        traced = [*emulator, "-cpu", core, "-d", "in_asm", "-D", str(log)]
        monkeypatch.setitem(TARGETS, "aarch64", (compiler, traced))
        compare(outputs_on("aarch64", tmp_path, inputs, ["int8"]), evaluate(graph, inputs))
        assert set(re.findall(r"IN: net_level(\d)_run", log.read_text())) == {str(level)}


def test_the_report_speaks_of_a_baseline_instruction_set(tmp_path):
    path = scaler(tmp_path / "m", 3, is_packed=True)
    done = generate(path, tmp_path, compiler="g++ -O0")
    assert (
        "a baseline instruction set. Most processors would run it faster with DISPATCH"
        in done.stdout
    )
    assert not is_baseline("xsimd_avx2_fma", {"float"})
    done = generate(path, tmp_path, "--dispatch", compiler="aarch64-linux-gnu-g++ -march=armv8.6-a")
    assert done.returncode == 0 and "DISPATCH has only one build to pick" in done.stdout


def test_a_limit_on_flash_is_for_all_the_builds(tmp_path):
    path, compiler = layer_of_bytes(tmp_path / "m"), TARGETS["aarch64"][0]
    done = generate(path, tmp_path, "--dispatch", "--max-flash", 4200, compiler=compiler)
    assert done.returncode == 1 and "3 builds for DISPATCH take equal shares" in done.stderr
