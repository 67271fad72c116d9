"""TensorFlow Lite. Importing a family's file puts its operators in the table."""

from ...ir import Graph
from . import (  # noqa: F401
    arithmetic,
    convolutions,
    detection,
    gathers,
    loops,
    moves,
    products,
    recurrent,
    reductions,
    shapes,
    values,
    variables,
    windows,
)
from .file import read
from .model import graph_of


def load(content: bytes) -> Graph:
    return graph_of(read(content))
