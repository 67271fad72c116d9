"""What `conan create cmake` runs: the consumer beside this folder, by find_package."""

from pathlib import Path

from conan import ConanFile
from conan.tools.cmake import CMake, CMakeToolchain, cmake_layout


class Consumer(ConanFile):
    settings = "os", "arch", "compiler", "build_type"
    generators = "CMakeDeps"

    def requirements(self):
        self.requires(self.tested_reference_str)

    def layout(self):
        cmake_layout(self, src_folder="../consumer", build_folder="../../../build/conan")

    def generate(self):
        toolchain = CMakeToolchain(self)
        toolchain.user_presets_path = False  # It would be left among the sources.
        toolchain.generate()

    def build(self):
        cmake = CMake(self)
        cmake.configure({"ROUTE": "find_package"})
        cmake.build()

    def test(self):
        self.run(f'"{Path(self.build_folder, "consumer")}"')
