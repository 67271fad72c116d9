"""The compiler's own graph. It knows no file format, and no operator in particular."""

from .builder import Builder
from .evaluate import evaluate, evaluate_steps
from .graph import Graph, Mark, Node, Origin, State, Value
from .operator import Cadence, Operator, Reach, Site
from .printer import printed
from .types import HALF, Array, Bounds, Number, Shape, Type
from .verify import verify
from .view import Margins, View

__all__ = [
    "HALF",
    "Array",
    "Bounds",
    "Builder",
    "Cadence",
    "Graph",
    "Margins",
    "Mark",
    "Node",
    "Number",
    "Operator",
    "Origin",
    "Reach",
    "Shape",
    "Site",
    "State",
    "Type",
    "Value",
    "View",
    "evaluate",
    "evaluate_steps",
    "printed",
    "verify",
]
