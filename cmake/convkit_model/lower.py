"""Turns a graph's operators into steps, at a batch of 1 where the file leaves that open."""

from dataclasses import dataclass

from .builder import Builder, check_runnable, whole
from .graph import Graph, ModelError, Tensor, require
from .lower_moves import MOVES
from .lower_values import VALUES
from .lower_windows import WINDOWS
from .steps import Move, Step

OPERATORS = MOVES | VALUES | WINDOWS


@dataclass
class Program:
    inputs: list[Tensor]
    outputs: list[Tensor]
    steps: list[Step]


def lower(graph: Graph) -> Program:
    lacking = [op.title for op in graph.operators if op.kind not in OPERATORS]
    require(
        not lacking,
        f"convkit lacks the operator of {', '.join(lacking[:8])}{' and more' * (len(lacking) > 8)}",
    )
    require(graph.subgraphs == 1, "the model has several graphs: convert one signature at a time")
    require(graph.inputs and graph.outputs, "the model needs an input and an output")
    for tensor in graph.inputs:
        check_runnable(tensor)
        require(
            set(tensor.open_axes) <= {0},
            f"the input {tensor.name} has an open size beside its batch",
        )
        tensor.data = None

    steps: list[Step] = []
    ready = set(graph.inputs)
    for op in graph.operators:
        try:
            for source in filter(None, op.inputs):
                require(
                    source.data is not None or source in ready,
                    f"its input {source.name} has no value, or is {source.dtype}, which is not supported",
                )
            require(ready.isdisjoint(op.outputs), "its output is written twice")
            for tensor in op.outputs:
                tensor.data = None
            OPERATORS[op.kind](Builder(op, steps))
            ready.update(op.outputs)
        except ModelError as error:
            raise ModelError(f"{op.title}: {error}") from error
        except (
            ValueError,
            IndexError,
            TypeError,
            ArithmeticError,
        ) as error:  # From shapes or axes.
            raise ModelError(f"{op.title}: its shapes or parameters disagree: {error}") from error

    outputs = []
    for tensor in graph.outputs:
        check_runnable(tensor)
        require(
            tensor in ready or tensor.data is not None, f"nothing computes the output {tensor.name}"
        )
        outputs.append(tensor if tensor.data is None else tensor.sibling(tensor.shape))
        if tensor.data is not None:
            steps.append(Move(f"constant {tensor.name}", [tensor], outputs[-1], [(whole, whole)]))
    return Program(graph.inputs, outputs, steps)
