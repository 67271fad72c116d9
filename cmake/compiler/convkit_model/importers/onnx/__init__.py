"""ONNX. Importing a family's file puts its operators in the table."""

from collections.abc import Sequence
from pathlib import Path

from ...ir import Graph, Shape
from . import (  # noqa: F401
    arithmetic,
    control,
    convolutions,
    gathers,
    moves,
    normalisations,
    padding,
    pools,
    products,
    quantisation,
    recurrent,
    reductions,
    resize,
    shapes,
    values,
)
from .file import read, weight_files  # noqa: F401
from .model import graph_of
from .runtimes import RUNTIMES  # noqa: F401
from .table import operator_table  # noqa: F401


def load(path: Path, given: Sequence[Shape]) -> Graph:
    return graph_of(read(path, given))
