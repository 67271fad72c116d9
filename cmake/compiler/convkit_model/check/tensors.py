"""The tensors that a check compares, and how far each may be from the runtime's."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..emit.model import Model
from ..importers.runtime import Found, Key
from ..ir import Array, Node, Number, Value
from ..ops.chain import Chain
from ..ops.convolution import Convolution
from ..ops.floats import is_in_float
from ..ops.unary import Twin
from .steps import Steps

# In one layer: shares of a float output's range, and of its inputs' for the root of each term that it
# sums, since those may cancel.
FLOAT_ERRORS, FAST_MATH_ERRORS = (1e-4, 2e-5), (3e-2, 1e-3)
LEAST_ERROR = 2e-7  # That of ONNX Runtime's sigmoid, however small the value.
STEEPEST_SLOPE = 1.5  # Hard swish's.
# The C library's last bit can decide an entry of these operators' tables.
TABLES = {"EXP", "LOG", "GELU", "ELU"}


class Standard(NamedTuple):
    is_exact: bool  # As the runtime says.
    fast_math: bool


def largest_of(values: Array) -> float:
    return float(np.abs(values[np.isfinite(values)].astype(float)).max(initial=0))


@dataclass(frozen=True)
class Tensor:
    """One that a layer writes, or one of the model's outputs."""

    value: Value
    maker: Node | None
    places: Array  # As a `Mark`'s.
    # What its layer reads: the nearest tensors that are compared, and the model's inputs.
    sources: set[Key]
    inputs: set[int]
    key: Key | None = None  # The file's name for an inner tensor.
    output: int | None = None

    @property
    def name(self) -> str:
        if self.output is None and self.maker:
            return self.maker.origin.label
        return f"output {self.output}"

    def within(self, found: Found) -> Array | None:
        if self.output is not None:
            return found.outputs[self.output]
        return None if self.key is None else found.inner.get(self.key)

    def read(self, data: bytes, like: Array) -> tuple[Array, Array]:
        """From its bytes: the indices that it has of the file's tensor, and their values as the
        file's type has them. A layer in bands leaves out last rows that nothing reads."""
        ours = np.frombuffer(data, self.value.dtype)
        places = self.places[: len(ours)]
        if {ours.dtype.name, like.dtype.name} == {"int8", "uint8"}:
            ours = (ours.view("u1") ^ 128).view(like.dtype)
        return places[places >= 0], ours[places >= 0].astype(like.dtype)

    def allowance(self, theirs: Array, read: Sequence[Array], standard: Standard) -> float:
        """For this layer alone, when it has read those tensors."""
        number, maker = self.value.number, self.maker
        if not maker:
            return 0
        kinds = {kind for _, kind in maker.origin.layers}
        is_exact = standard.is_exact and not is_in_float(maker) and not kinds & TABLES
        # Fused layers can each be a step away.
        fused = 0 if is_exact else STEEPEST_SLOPE * sum(n.scale for n in numbers_within(maker))
        of_output, of_input = FAST_MATH_ERRORS if standard.fast_math else FLOAT_ERRORS
        if number.is_real:
            reals = max((largest_of(it) for it in read if it.dtype.kind == "f"), default=0)
            terms = max(maker.op.cost(maker) / maker.outputs[0].size, 1)
            cancelled = of_input * reals * math.sqrt(terms)
            return of_output * largest_of(theirs) + cancelled + LEAST_ERROR + fused
        if number.is_quantised:
            return 0 if is_exact else 1 + math.ceil(fused / number.scale)
        is_cut_from_float = isinstance(maker.op, Chain) and is_in_float(maker)
        return (
            1 + of_output * largest_of(theirs) if is_cut_from_float and theirs.dtype != bool else 0
        )


def numbers_within(node: Node) -> Iterator[Number]:
    """The quantised ones that are rounded to on the way to its output."""
    numbers = list[Number]()
    if isinstance(node.op, Convolution):
        numbers = [node.op.result, *(stage.output for stage in node.op.tail)]
    elif isinstance(node.op, Chain):
        numbers = [stage.output for stage in node.op.stages]
    return (number for number in numbers[:-1] if number.is_quantised)


def tensors_of(model: Model, steps: Steps) -> list[Tensor]:
    """In the order in which they are computed, and then the outputs."""
    graph = model.layout.lifetimes.graph
    makers = {value: node for node in graph.nodes for value in node.outputs}

    def root(value: Value, through: type | tuple[()] = ()) -> Value:
        node = makers.get(value)
        is_same = node and (node.op.is_free() or isinstance(node.op, through))
        return root(node.input, through) if node and is_same else value

    marks = {root(mark.value): mark for mark in reversed(graph.marks) if root(mark.value) in makers}
    reads = {value: {value} for value in graph.inputs}
    for value, node in makers.items():
        reads[value] = set().union(
            *({v} if v in marks else reads.get(v, set()) for v in node.inputs)
        )

    def tensor(value: Value, places: Array, key: Key | None, output: int | None) -> Tensor:
        own = root(value, Twin)
        read = reads.get(own, set())
        sources = {marks[v].key for v in read if v in marks}
        inputs = {index for index, v in enumerate(graph.inputs) if v in read}
        return Tensor(value, makers.get(own), places, sources, inputs, key, output)

    inner = [tensor(v, marks[v].places(), marks[v].key, None) for v in makers if v in marks]
    return inner + [tensor(v, steps.output_places(i), None, i) for i, v in enumerate(graph.outputs)]
