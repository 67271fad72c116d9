"""TensorFlow Lite. Importing a family's file puts its operators in the table."""

from ...ir import Graph
from . import moves, shapes, values, windows  # noqa: F401
from .file import read
from .model import Importer


def load(content: bytes) -> Graph:
    return Importer(read(content)).graph()
