"""`convkit export`. Arduino's builder is real, and its board a made-up one. Zephyr is a stand-in."""

import re
import shutil

import pytest
from convkit_model.device.boards import CORTEX_M4
from convkit_model.emit import constants
from convkit_model.errors import Refusal
from convkit_model.export.output import replace_export
from convkit_model.target.cores import CORES
from harness import ROOT, convkit
from test_build import output_of, scaler

BOARD = ROOT / "docs/examples/firmware"
STAND_INS = ROOT / "test/models/stand_ins"


def exported(capfd, folder, kind, *words):
    """A model that triples its input, in a folder that has moved since."""
    path, first = scaler(folder / "m", 3, is_packed=kind == "cmake"), folder / "first"
    words = "--target", "cortex-m4", "--self-test", "--profile", *words
    status, out, err = convkit(
        capfd, "export", "net", path, "--as", kind, "--output", first, *words
    )
    assert status == 0, err
    assert not [f for f in first.rglob("*") if f.is_file() and str(ROOT).encode() in f.read_bytes()]
    (folder / "my libraries").mkdir()
    return first.rename(folder / "my libraries/net"), out


def with_a_counter_and_an_input(folder):
    """QEMU has no DWT, so its board's timer stands in."""
    for file in (
        *folder.rglob("cycle_counter.hpp"),
        *folder.rglob("*.ino"),
        *folder.rglob("main.cpp"),
    ):
        text = file.read_text().replace("0xe0001004", hex(CORTEX_M4.timer))
        file.write_text(text.replace("= NET_INPUT0_ZERO_POINT", "= 2"))


def check_runs(image):
    printed = output_of(*CORTEX_M4.emulator, "-icount", "shift=7", "-kernel", image)
    assert (
        "The self-test passed.\nFor a blank input, its output starts, in thousandths: 6000\n"
        in printed
    )
    assert 50 < int(re.search(r"0 (?:FULLY_CONNECTED|MUL): (\d+) cycles", printed)[1]) < 5000


def test_a_cmake_library_runs_and_has_only_the_headers_that_it_needs(tmp_path, capfd, monkeypatch):
    monkeypatch.setattr(constants, "MOST_SPELLED_BYTES", 0)
    folder, out = exported(capfd, tmp_path, "cmake", "--section", ".qspi", "--run")
    assert "on QEMU's mps2-an386:\n\nThe self-test passed." in out and "counter stands still" in out
    with_a_counter_and_an_input(folder)
    output_of("cmake", "-S", folder / "example", "-B", tmp_path / "built", "-GNinja")
    output_of("cmake", "--build", tmp_path / "built")
    check_runs(tmp_path / "built/net_example")

    read = output_of("ninja", "-C", tmp_path / "built", "-t", "deps")
    headers = [*(folder / "src/convkit").rglob("*.hpp")]
    assert {path.name for path in headers} <= set(re.findall(r"\w+\.hpp", read))
    assert not [
        p
        for p in headers
        if re.search("neon|x86|xsimd|helium|softmax|resize|thread", str(p.relative_to(folder)))
    ]

    # Only the guard is compiled, since it comes first.
    guard = tmp_path / "guard.cpp"
    guard.write_text((folder / "src/net.cpp").read_text().partition('#include "net.h"')[0])
    words = "-std=c++17", "-fsyntax-only", f"-I{folder}/src", guard
    output_of(*CORES["cortex-m4"].split(), *words)
    for other in ("g++", *(CORES[f"cortex-{core}"] for core in ("m0plus", "m3", "m33", "m55"))):
        with pytest.raises(AssertionError, match="net was exported for cortex-m4 .* another core"):
            output_of(*other.split(), *words)
    for old in (["-std=gnu++14"], ["-U__GNUC__", "-D__GNUC__=7"]):
        with pytest.raises(AssertionError, match=r"net needs C\+\+17, and GCC 10"):
            output_of(*CORES["cortex-m4"].split(), *words, *old)


def test_arduinos_builder_makes_the_sketch(tmp_path, capfd):
    folder, _ = exported(capfd, tmp_path, "arduino")
    with_a_counter_and_an_input(folder)
    platform = shutil.copytree(STAND_INS / "arduino", tmp_path / "hardware/qemu/arm")
    for name in ("board.hpp", "cortex_m.cpp", "cortex_m.ld"):
        shutil.copy(BOARD / name, platform / "cores/qemu")

    def build(board):
        (built := tmp_path / board).mkdir()
        places = "-hardware", tmp_path / "hardware", "-hardware", "/usr/share/arduino-builder"
        places += "-tools", "/usr/bin", "-libraries", folder.parent, "-build-path", built
        sketch = folder / "examples/net_example/net_example.ino"
        output_of("arduino-builder", "-compile", *places, "-fqbn", f"qemu:arm:{board}", sketch)
        return built / "net_example.ino.elf"

    check_runs(build("m4"))
    with pytest.raises(AssertionError, match="net was exported for cortex-m4"):
        build("m55")


def test_a_zephyr_module_builds_against_a_stand_in(tmp_path, capfd):
    folder, _ = exported(capfd, tmp_path, "zephyr")
    with_a_counter_and_an_input(folder)
    zephyr = f"-DZephyr_DIR={STAND_INS}/zephyr"
    output_of("cmake", "-S", folder / "sample", "-B", tmp_path / "built", "-GNinja", zephyr)
    output_of("cmake", "--build", tmp_path / "built")
    check_runs(tmp_path / "built/app")


def test_only_an_earlier_exports_own_files_are_replaced(tmp_path):
    def export(name, *files):
        shutil.rmtree(staged := tmp_path / "staged", ignore_errors=True)
        (staged / "src").mkdir(parents=True)
        for file in files:
            (staged / "src" / file).write_text(name)
        replace_export(tmp_path / "out", name, staged)
        return sorted(path.name for path in (tmp_path / "out/src").iterdir())

    assert export("net", "a", "b") == ["a", "b"]
    (tmp_path / "out/src/mine").touch()
    assert export("net", "c") == ["c", "mine"]
    with pytest.raises(Refusal, match="mine, which is yours"):
        export("net", "mine")
    with pytest.raises(Refusal, match="another model's export"):
        export("other", "c")
    (tmp_path / "out/.convkit-files").unlink()
    with pytest.raises(Refusal, match="is in use"):
        export("net", "c")
