"""The only code that knows a file format."""

from pathlib import Path

from ..errors import own_fault, require
from ..ir import Graph, verify
from . import tflite


def load(path: Path) -> Graph:
    with path.open("rb") as stream:
        start = stream.read(64)
        is_pointer = start.startswith(b"version https://git-lfs")
        require(not is_pointer, "it is a Git LFS pointer, not the model")
        require(start[4:8] == b"TFL3", "it is not a TensorFlow Lite model: it lacks the TFL3 mark")
        graph = tflite.load(start + stream.read())
    with own_fault("the import"):
        verify(graph)
    return graph
