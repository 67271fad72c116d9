"""A model in other people's builds: their flags, their names, their caches and their interruptions."""

import queue
import re
import subprocess
import sys

import pytest
from convkit_model import progress
from harness import ROOT, Sketch, generate, schema
from test_operators import conv

QUICK = "-O0 -DCONVKIT_SCALAR=1"
M4 = "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16"
MAIN = """#include <stdio.h>
#include "NAME.h"
static unsigned char arena[UPPER_ARENA_BYTES];
int main(void) {
  *(float*)NAME_input(arena, 0) = 2;
  return NAME_run(arena) != 0 || printf("%g", *(const float*)NAME_output(arena, 0)) < 0;
}
"""


def scaler(path, factor, is_packed=False):
    """A model that multiplies by its one weight. A packed one takes three times as long to build."""
    s = Sketch("float32")
    inputs = [s.input([1, 1]), s.tensor([1, 1], data=[[factor]])]
    if is_packed:
        s.apply("FULLY_CONNECTED", inputs, [1, 1], schema.FullyConnectedOptionsT())
    else:
        s.apply("MUL", inputs, [1, 1], schema.MulOptionsT())
    return s.save(path)


def output_of(*command):
    done = subprocess.run(
        [*map(str, command)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def main_for(name):
    return MAIN.replace("NAME", name).replace("UPPER", name.upper())


class Project:
    """A C project whose program `app` links the model."""

    def __init__(self, folder, lines, *options, name="net", is_packed=False):
        self.folder, self.built = folder, folder / "my build"
        scaler(folder / "m.tflite", 3, is_packed)
        (folder / "main.c").write_text(main_for(name))
        (folder / "CMakeLists.txt").write_text(
            f"""cmake_minimum_required(VERSION 3.21)
            project(user C)
            add_subdirectory("{ROOT}" convkit)
            convkit_add_model({name} m.tflite ${{LIMITS}})
            add_executable(app main.c)
            {lines}
            """
        )
        python = f"-DPython3_EXECUTABLE={sys.executable}"
        output_of("cmake", "-S", folder, "-B", self.built, python, *options)

    def build(self, target="app"):
        return output_of("cmake", "--build", self.built, "--target", target)

    def answer(self):
        self.build()
        return output_of(self.built / "app")


def firmware(folder, lines, *options, **how):
    """Its toolchain names no core."""
    return Project(
        folder,
        f"add_link_options(--specs=nosys.specs)\n{lines}",
        "-GNinja",
        "-DCMAKE_SYSTEM_NAME=Generic",
        "-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY",
        "-DCMAKE_C_COMPILER=arm-none-eabi-gcc",
        "-DCMAKE_CXX_COMPILER=arm-none-eabi-g++",
        *options,
        **how,
    )


@pytest.mark.parametrize(
    "lines",
    [
        f"target_compile_options(app PRIVATE {M4} -Wstrict-prototypes)\ntarget_link_libraries(app net)",
        f"""add_library(cpu INTERFACE)
        target_compile_options(cpu INTERFACE "$<$<COMPILE_LANGUAGE:C>:SHELL:{M4}>")
        add_library(middle STATIC main.c)
        add_library(my::net ALIAS net)
        target_link_libraries(middle PRIVATE cpu $<BUILD_INTERFACE:my::net>)
        target_link_libraries(app middle)""",
        f"""add_library(middle STATIC main.c)
        target_link_libraries(middle PRIVATE net)
        target_link_libraries(app middle)
        set_target_properties(app PROPERTIES COMPILE_FLAGS "{M4}")""",
        f"""set(CMAKE_BUILD_TYPE Release)
        set(CMAKE_C_FLAGS_RELEASE "{M4} -specs=nano.specs")
        set(CMAKE_CXX_FLAGS --specs=nano.specs)
        add_library(bundle INTERFACE IMPORTED)
        target_link_libraries(bundle INTERFACE net)
        target_link_libraries(app bundle)
        add_executable(boot main.c)
        target_compile_options(boot PRIVATE -mcpu=cortex-m0)
        target_link_libraries(boot /vendor/net/liblwip.a)""",
    ],
    ids=["program", "interface", "through a library", "C alone, imported"],
)
def test_a_model_is_built_for_the_core_of_what_links_it(lines, tmp_path):
    project = firmware(tmp_path, lines)
    project.build("net")
    attributes = output_of("arm-none-eabi-readelf", "-A", project.built / "libnet.a")
    assert "Tag_CPU_arch: v7E-M" in attributes and "Tag_ABI_VFP_args: VFP" in attributes
    symbols = output_of("arm-none-eabi-nm", project.built / "libnet.a")
    assert "dsp_a32_fma" in symbols and "unwind" not in symbols.lower()
    assert b"dsp_a32_fma" in next(project.built.glob("**/net_probe.cpp.o*")).read_bytes()


def test_programs_for_two_cores_cannot_share_a_model(tmp_path):
    lines = """add_executable(other main.c)
    target_compile_options(app PRIVATE -mcpu=cortex-m4)
    target_compile_options(other PRIVATE -mcpu=cortex-m0)
    target_link_libraries(app net)
    target_link_libraries(other net)
    """
    with pytest.raises(
        AssertionError, match="app with -mcpu=cortex-m4, other with -mcpu=cortex-m0"
    ):
        firmware(tmp_path, lines).build()
    project = firmware(tmp_path, lines + "target_compile_options(net PRIVATE -mcpu=cortex-m0)")
    project.build("net")
    assert "v6S-M" in output_of("arm-none-eabi-readelf", "-A", project.built / "libnet.a")


def test_hosted_programs_that_differ_share_a_model_that_suits_them_all(tmp_path):
    lines = """add_executable(other main.c)
    target_compile_options(other PRIVATE -march=native)
    target_link_libraries(app net)
    target_link_libraries(other net)"""
    project = Project(tmp_path, lines, "-GNinja", f"-DCMAKE_CXX_FLAGS={QUICK}")
    assert "only the flags that they share" in project.build()
    assert project.answer() == "6"
    assert "-march" not in (project.built / "net_model/net_compile.rsp").read_text()


def test_a_core_that_cmake_cannot_pass_on_fails_the_build(tmp_path):
    lines = """set_source_files_properties(main.c PROPERTIES COMPILE_OPTIONS -mcpu=cortex-r5)
    target_link_libraries(app net)"""
    with pytest.raises(AssertionError, match="built for another kind of Arm core"):
        firmware(tmp_path, lines).build()


def test_lto_coverage_and_the_name_of_a_system_header(tmp_path):
    lines = """add_library(settings INTERFACE)
    target_compile_options(settings INTERFACE -flto --coverage)
    target_link_options(settings INTERFACE -flto --coverage)
    target_link_libraries(features PUBLIC settings)
    target_link_libraries(app features)"""
    options = "-GNinja", f"-DCMAKE_CXX_FLAGS={QUICK}"
    assert Project(tmp_path, lines, *options, name="features", is_packed=True).answer() == "6"


def test_the_options_for_a_device_reach_the_model(tmp_path):
    lines = f"target_compile_options(net PRIVATE {M4})"
    project = firmware(tmp_path, lines, "-DLIMITS=SECTION;.qspi;SELF_TEST;PROFILE")
    project.build("net")
    symbols = output_of("arm-none-eabi-objdump", "-t", project.built / "libnet.a")
    assert re.search(r"\.qspi\s.*node0_input", symbols)
    assert "net_self_test" in symbols and "net_profile" in symbols


def test_make_repairs_a_build_that_was_killed(tmp_path):
    options = "-GUnix Makefiles", f"-DCMAKE_CXX_FLAGS={QUICK}"
    project = Project(tmp_path, "target_link_libraries(app net)", *options)
    assert project.answer() == "6"
    assert "Building" not in project.build()

    # As the build is left if it dies after the first of a step's files, or in the midst of one.
    scaler(tmp_path / "m.tflite", 5)
    project.build("net_probe")
    (project.built / "net_model/net.cpp").touch()
    assert project.answer() == "10"
    for pattern in ("net_model/net_constants.hpp", "CMakeFiles/net.dir/**/*.o"):
        next(project.built.glob(pattern)).write_bytes(b"")
        assert project.answer() == "10"


def test_the_least_flash_that_a_refusal_names_is_met_exactly(tmp_path):
    lines = "set_property(TARGET net PROPERTY POSITION_INDEPENDENT_CODE ON)"
    project = Project(
        tmp_path, lines, "-GNinja", f"-DCMAKE_CXX_FLAGS={QUICK}", "-DLIMITS=MAX_FLASH;1000"
    )
    s, shape = Sketch("float32"), [1, 24, 24, 32]
    conv(s, s.input(shape), shape, 3, 32)
    s.save(tmp_path / "m.tflite")
    with pytest.raises(AssertionError, match="its flash cannot be 1000 bytes") as refused:
        project.build("net")
    assert not (project.built / "net_model/net.h").exists()
    assert b"winograd" in next(project.built.glob("**/net_probe.cpp.o")).read_bytes()
    least = re.search(r"the least that it can be is (\d+)", str(refused.value))[1]
    output_of("cmake", project.built, f"-DLIMITS=MAX_FLASH;{least}")
    report = project.build("net")
    assert f"net: {least} bytes of flash" in report and "winograd" not in report


def test_a_native_build_gives_the_packer_its_headers_but_not_its_processor(tmp_path):
    flags = f'-DCMAKE_CXX_FLAGS={QUICK} -march=native -isystem "{tmp_path}/my headers"'
    project = Project(tmp_path, "target_link_libraries(app net)", "-GNinja", flags)
    (command,) = set(
        re.findall(
            r"--host-compiler (.*?) --read-probe", (project.built / "build.ninja").read_text()
        )
    )
    assert "my headers" in command and "-march" not in command


def test_a_cross_build_takes_the_host_compiler_that_it_is_given(tmp_path):
    lines = f"target_compile_options(net PRIVATE {M4})"
    with pytest.raises(AssertionError, match="the program 'my c\\+\\+', which was not found"):
        firmware(tmp_path, lines, "-DCONVKIT_HOST_COMPILER='my c++' -pipe").build("net")


def test_a_long_build_says_what_it_is_doing(monkeypatch):
    lines = queue.Queue()
    monkeypatch.setattr(progress, "print", lambda line, **_: lines.put(line), raising=False)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 3600)
    with progress.Progress("net").doing("blinking"):
        pass
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "REPEAT_SECONDS", 0.01)
    with progress.Progress("net").doing("thinking"):
        for _ in range(2):
            assert re.fullmatch(r"convkit: net: thinking \(\d+ s so far\)\n", lines.get(timeout=60))


def test_the_source_can_be_moved_but_not_built_for_another_target(tmp_path):
    core = "arm-none-eabi-g++ -mcpu=cortex-m4"
    assert (
        generate(scaler(tmp_path / "m", 3, True), tmp_path / "here", compiler=core).returncode == 0
    )
    source = (tmp_path / "here").rename(tmp_path / "there") / "net.cpp"
    command = [*core.split(), "-std=c++17", f"-I{ROOT}/include", "-c", source, "-o", tmp_path / "o"]
    output_of(*command, "-Os")
    with pytest.raises(AssertionError, match="with the flags that it was generated for"):
        output_of(*command, *M4.split())


def test_the_script_takes_a_launcher_and_its_object_links_as_c(tmp_path):
    done = generate(scaler(tmp_path / "m", 3, True), tmp_path, compiler=f"env g++ {QUICK}")
    assert done.returncode == 0, done.stderr
    (tmp_path / "main.c").write_text(main_for("net"))
    output_of("gcc", tmp_path / "main.c", tmp_path / "net.o", "-o", tmp_path / "app")
    assert output_of(tmp_path / "app") == "6"


@pytest.mark.parametrize(
    ("compiler", "cause"), [('g++ "-O2', "No closing quotation"), (" ", "is empty")]
)
def test_a_bad_compiler_command_is_named(compiler, cause, tmp_path):
    done = generate(scaler(tmp_path / "m", 3), tmp_path, compiler=compiler)
    assert done.returncode == 1 and done.stderr.startswith("convkit: ") and cause in done.stderr


def test_the_flash_figure_is_what_a_linker_keeps(tmp_path):
    shapes = ROOT / "docs/examples/shapes/shapes.tflite"
    done = generate(shapes, tmp_path, compiler=f"arm-none-eabi-g++ -O2 {M4}")
    assert "unwind" not in output_of("arm-none-eabi-nm", tmp_path / "net.o").lower()
    image = tmp_path / "image"
    output_of(
        "arm-none-eabi-gcc",
        *M4.split(),
        "-nostartfiles",
        "-Wl,-e,net_run",
        tmp_path / "net.o",
        "-o",
        image,
    )
    linked = int(output_of("arm-none-eabi-size", image).splitlines()[1].split()[0])
    # The linker adds memcpy, memset and the compiler's helpers.
    assert 0 <= linked - int(re.search(r"(\d+) bytes of flash", done.stdout)[1]) < 2048
