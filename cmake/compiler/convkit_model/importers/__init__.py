"""The only code that knows a file format."""

import importlib
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from ..errors import own_fault, refuse
from ..ir import Graph, Shape, verify
from . import other_files

# Each format's folder is named for the package that reads it. These are the oldest that serve.
PACKAGES = {"tflite": (2, 18), "onnx": (1, 18)}


def format_of(path: Path) -> str:
    if path.is_dir():
        refuse(other_files.of_folder(path))
    with path.open("rb") as stream:
        start = stream.read(other_files.TELLING_BYTES)
    if start[4:8] == b"TFL3":
        return "tflite"
    # An ONNX file has no mark, but starts with the field that holds its version.
    if start[:1] == b"\x08" and not other_files.recognised(start):
        return "onnx"
    refuse(other_files.of_file(path, start))


def importer(kind: str) -> ModuleType:
    """A user needs only the package for the format at hand."""
    oldest = ".".join(map(str, PACKAGES[kind]))
    try:
        version = getattr(importlib.import_module(kind), "__version__", "0")
        if tuple(int(part) for part in version.split(".")[:2]) < PACKAGES[kind]:
            raise ImportError(f"this is version {version}")
    except ImportError as error:
        refuse(
            f"reading a .{kind} file needs the {kind} package, {oldest} or later ({error}). "
            f'Install it with: {sys.executable} -m pip install "{kind}>={oldest}"'
        )
    return importlib.import_module(f".{kind}", __name__)


def load(path: Path, shapes: Sequence[Shape] = ()) -> Graph:
    """`shapes` is empty, or has each input's."""
    graph: Graph = importer(format_of(path)).load(path, shapes)
    with own_fault("the import"):
        verify(graph)
    return graph


def files_of(path: Path) -> list[Path]:
    """The model's own, and any beside it that hold its weights."""
    return [path, *(importer("onnx").weight_files(path) if format_of(path) == "onnx" else [])]
