"""TensorFlow Lite. Importing a family's file puts its operators in the table."""

from collections.abc import Sequence
from pathlib import Path

from ...ir import Graph, Shape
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
from .runtimes import RUNTIMES  # noqa: F401
from .table import operator_table  # noqa: F401


def load(path: Path, given: Sequence[Shape]) -> Graph:
    return graph_of(read(path.read_bytes()), given)
