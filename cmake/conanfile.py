"""The headers, with convkit's own CMake package. To make it: conan create cmake"""

import re
from pathlib import Path

from conan import ConanFile
from conan.tools.cmake import CMake, cmake_layout
from conan.tools.files import copy


class Convkit(ConanFile):  # type: ignore[misc]
    name = "convkit"
    description = "Header-only neural-network convolution, with a compiler for .tflite and .onnx"
    license = "MIT"
    package_type = "header-library"
    settings = "os", "arch", "compiler", "build_type"
    generators = "CMakeToolchain"
    test_package_folder = "../test/vendoring/conan"

    @property
    def root(self) -> Path:
        return Path(self.recipe_folder).parent

    def set_version(self) -> None:
        project = (self.root / "CMakeLists.txt").read_text()
        self.version = re.findall(r"project\(convkit VERSION (\S+)", project)[0]

    def export_sources(self) -> None:
        for pattern in ("CMakeLists.txt", "LICENSE"):
            copy(self, pattern, self.root, self.export_sources_folder, excludes="*/*")
        for folder in ("include", "cmake"):
            target = Path(self.export_sources_folder, folder)
            copy(self, "*", self.root / folder, target, excludes="*__pycache__*")

    def layout(self) -> None:
        cmake_layout(self)

    def package_id(self) -> None:
        self.info.clear()

    def build(self) -> None:
        CMake(self).configure()

    def package(self) -> None:
        CMake(self).install()
        copy(self, "LICENSE", self.source_folder, Path(self.package_folder, "licenses"))

    def package_info(self) -> None:
        self.cpp_info.bindirs = self.cpp_info.libdirs = list[str]()
        # One that Conan generated would lack convkit_add_model, convkit::dispatch and xsimd.
        self.cpp_info.set_property("cmake_find_mode", "none")
        self.cpp_info.builddirs = ["share/cmake/convkit"]
