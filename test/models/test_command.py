"""The `convkit` command: how it is installed, and what it says when it cannot go on."""

import ast
import gzip
import io
import os
import pickle
import re
import subprocess
import sys
import zipfile
from importlib.metadata import distributions
from pathlib import Path

import pytest
from convkit_model import carried
from convkit_model.target.toolchain import Compiler
from harness import COMPILER, ROOT, convkit
from test_build import output_of, scaler
from test_refusals import SHAPES

SOURCE, TOOLS = ROOT / "cmake/compiler", Path(sys.executable).parent


def built(kind, folder):
    command = TOOLS / "hatchling", "build", "--target", kind, "--directory", folder
    subprocess.run(command, cwd=SOURCE, check=True, capture_output=True)
    return next(folder.glob("convkit-*"))


def installed(requirement, folder):
    """Its dependencies are this environment's."""
    options = "--quiet --no-deps --no-build-isolation --no-compile --no-cache-dir --target".split()
    output_of(sys.executable, "-m", "pip", "install", *options, folder, requirement)
    files = (folder / "convkit_model").rglob("*")
    return {path.relative_to(folder) for path in files if path.is_file()}


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    return folder / "site", installed(built("wheel", folder), folder / "site")


def test_a_wheel_works_outside_the_checkout(from_wheel, tmp_path):
    site, _ = from_wheel

    def run(*words):
        environment = os.environ | {"PYTHONPATH": str(site), "PYTHONDONTWRITEBYTECODE": "1"}
        command = site / "bin/convkit", *words
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    assert run("--version") == f"convkit {next(distributions(path=[str(site)])).version}\n"
    compiler = "arm-none-eabi-g++ -mcpu=cortex-m4 -MMD"
    model = scaler(tmp_path / "m", 3)
    assert "an arena of" in run("compile", "net", model, "--output", "out", "--compiler", compiler)
    read = (tmp_path / "out/net.d").read_text()
    assert f"{site}/convkit_model/repository/include/convkit/operators.hpp" in read


def test_an_sdist_and_a_git_url_give_the_same_whole_package(from_wheel, tmp_path):
    _, files = from_wheel
    own = output_of("git", "-C", SOURCE, "ls-files", "convkit_model").split()
    shared = output_of("git", "-C", ROOT, "ls-files", "include", carried.BOARD, "LICENSE").split()
    assert files == {*map(Path, own), *(Path("convkit_model/repository", it) for it in shared)}
    assert installed(built("sdist", tmp_path), tmp_path / "sdist") == files
    assert installed(f"git+{ROOT.as_uri()}#subdirectory=cmake/compiler", tmp_path / "git") == files


def test_it_declares_what_it_imports(from_wheel):
    imported = set()
    for path in carried.PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    requires = next(distributions(path=[str(from_wheel[0])])).requires
    declared = {re.match(r"[\w-]+", line)[0].replace("-", "_"): line for line in requires}
    assert imported - sys.stdlib_module_names - {"google"} == set(declared)
    extras = {name for name, line in declared.items() if "extra == 'check'" in line}
    assert extras == {"ai_edge_litert", "onnxruntime", "tflite_micro"}


def test_conan_makes_a_package_that_a_project_finds(tmp_path, monkeypatch):
    monkeypatch.setenv("CONAN_HOME", str(tmp_path))
    output_of(TOOLS / "conan", "profile", "detect")
    printed = output_of(TOOLS / "conan", "create", ROOT / "cmake", "--no-remote")
    assert f"convkit/{carried.version()} (test package): RUN" in printed
    assert [*tmp_path.glob("p/b/*/p/share/cmake/convkit/convkit-model.py")]


def archive(*names):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as file:
        for name in names:
            file.writestr(name, "")
    return content.getvalue()


C_ARRAY = "// A licence.\r\n" * 99 + "alignas(8) const unsigned char g_model[] = {\r\n  "
C_ARRAY += ", ".join(f"0x{byte:02x}" for byte in SHAPES.read_bytes())
OTHER_FILES = {
    "empty. Fetch": b"",
    "Keras model. Convert": archive("config.json", "model.weights.h5"),
    "Keras model": b"\x89HDF\r\n\x1a\n",
    "PyTorch checkpoint. Load": archive("net/data.pkl"),
    "pickle": pickle.dumps({}),
    "safetensors": b'\x40\0\0\0\0\0\0\0{"w":{"dtype":"F32","data_offsets":[0,4]}}',
    "SavedModel": b"\x08\x01\x12\xd4\x8e\x02\n\xf1\x0b\x12\xc2\x0b\n",
    "MediaPipe task. Unzip": archive("detector.tflite"),
    "takes those as --inputs": archive("arr_0.npy"),
    "Unpack it": gzip.compress(b"model"),
    "web page": b"\n\n<!DOCTYPE html>\n<html>",
    "C array, as xxd -i writes. Give the file": C_ARRAY.encode(),
    "C source": b"extern const unsigned char g_model[];",
    ".ort format": b"\x14\0\0\0ORTM",
    "neither a TensorFlow Lite model nor an ONNX model": b"\1\2\3",
}


@pytest.mark.parametrize("said", OTHER_FILES)
def test_a_file_that_is_no_model_is_told_what_it_is(said, tmp_path, capfd):
    (tmp_path / "model.tflite").write_bytes(OTHER_FILES[said])
    status, out, err = convkit(capfd, "report", tmp_path / "model.tflite")
    assert (status, out) == (1, "") and said in err and len(err.splitlines()) == 1


def test_a_folder_is_told_too(tmp_path, capfd):
    assert "it is a folder" in convkit(capfd, "report", tmp_path)[2]
    (tmp_path / "saved_model.pb").touch()
    assert "from_saved_model" in convkit(capfd, "report", tmp_path)[2]


@pytest.mark.parametrize(
    ("missing", "words", "package"),
    [
        ("arm-none-eabi-g++", ["report", "--target", "cortex-m4"], "gcc-arm-none-eabi libstdc++"),
        ("aarch64-linux-gnu-g++", ["check", "--target", "cortex-a76"], "g++-aarch64-linux-gnu"),
        ("qemu-system-arm", ["check", "--target", "cortex-m4"], "qemu-system-arm"),
        ("qemu-aarch64", ["check", "--target", "cortex-a76"], "qemu-user"),
        ("llvm-mca", ["report", "--target", "cortex-a76"], "llvm-19"),
        ("xsimd/xsimd.hpp", ["report", "--compiler", "g++"], "libxsimd-dev"),
    ],
)
def test_what_is_missing_is_named_with_its_package(missing, words, package, capfd, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: None if missing in name else name)
    monkeypatch.setattr(Compiler, "has_header", lambda _, name: name != missing)
    status, _, err = convkit(capfd, *words, SHAPES)
    assert status != 0 and f"sudo apt install {package}" in err


def test_compiling_spares_the_users_sources_and_leaves_only_its_own(tmp_path, capfd):
    (tmp_path / "net.cpp").write_text("// Mine.")
    words = (
        "compile",
        "net",
        scaler(tmp_path / "m", 3),
        "--compiler",
        COMPILER,
        "--output",
        tmp_path,
    )
    status, _, err = convkit(capfd, *words)
    assert status == 1 and "net.cpp, which convkit did not write" in err
    assert (tmp_path / "net.cpp").read_text() == "// Mine."
    (tmp_path / "net.cpp").write_text("// m as convkit compiled it. Do not edit.")
    assert convkit(capfd, *words)[0] == 0
    assert {it.name for it in tmp_path.glob("net*")} == {
        "net.h",
        "net.cpp",
        "net.o",
        "net_constants.hpp",
        "net_sizes.json",
    }


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["net", "--as", "cmake", "--compiler", "g++ -std=gnu++14"], "needs C++17 or later"),
        (["net", "--as", "arduino"], "needs the board's core"),
        (["net", "--as", "zephyr", "--run"], "--run needs --as cmake"),
        (["install", "--as", "cmake"], "CMake keeps the name install"),
        (["signal", "--as", "cmake"], "hide the system's signal.h"),
        (["my-net", "--as", "cmake"], "'my-net' is not a C identifier"),
    ],
)
def test_an_export_that_could_not_be_built_writes_nothing(words, said, tmp_path, capfd):
    status, _, err = convkit(
        capfd, "export", words[0], SHAPES, *words[1:], "--output", tmp_path / "out"
    )
    assert status == 1 and said in err and not (tmp_path / "out").exists()


def test_help_is_enough_to_start(capfd):
    status, _, err = convkit(capfd)
    assert status == 2 and "convkit report model.tflite --target cortex-m4" in err
    for command in ("compile", "report", "check", "export"):
        with pytest.raises(SystemExit, match="0"):
            convkit(capfd, command, "--help")
        assert re.search(r"--max-arena.*--self-test", capfd.readouterr().out, re.S)
