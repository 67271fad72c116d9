"""Turns a graph's operators into steps, at a batch of 1 where the file leaves that open."""

from dataclasses import dataclass

from .builder import Builder, check_runnable, whole
from .graph import Graph, ModelError, Operator, Tensor, require
from .lower_moves import MOVES
from .lower_values import VALUES
from .lower_windows import WINDOWS
from .steps import Move, Step

OPERATORS = MOVES | VALUES | WINDOWS
# Their outputs hold their inputs' stored values, or averages of them.
SCALE_KEEPERS = {*MOVES, *(kind for kind in WINDOWS if "POOL" in kind or "RESIZE" in kind)} - {
    "REDUCE_PROD",
    "SHAPE",
}
TAKE_16_BIT_ZERO_POINTS = SCALE_KEEPERS | {"DEQUANTIZE", "QUANTIZE", "SOFTMAX"}


@dataclass
class Program:
    inputs: list[Tensor]
    outputs: list[Tensor]
    steps: list[Step]


def check_obstacles(tensors: list[Tensor]) -> None:
    for tensor in tensors:
        for cause in tensor.obstacles:
            raise ModelError(f"the tensor {tensor.name} {cause}")


def check_fields(op: Operator) -> None:
    for cause in op.obstacles:
        raise ModelError(f"it {cause}")
    operands = [*filter(None, op.inputs), *op.outputs]
    check_obstacles(operands)
    for tensor in [] if op.kind in TAKE_16_BIT_ZERO_POINTS else operands:
        require(
            tensor.dtype != "int16" or not tensor.zero_points.any(),
            f"the 16-bit tensor {tensor.name} must have a zero point of 0",
        )


def check_scale_is_kept(op: Operator) -> None:
    def described(t: Tensor) -> str:
        steps = f", scale {t.scales[0]:g}, zero point {t.zero_point}" if t.is_quantised else ""
        return f"{t.name} ({t.dtype}{steps})"

    output = op.outputs[0]
    for source in filter(None, op.inputs[: None if op.kind in ("CONCATENATION", "PACK") else 1]):
        if source.size > 0 and not source.can_be_copied_to(output):
            raise ModelError(f"it cannot convert {described(source)} to {described(output)}")


def lower(graph: Graph) -> Program:
    lacking = [op.title for op in graph.operators if op.kind not in OPERATORS]
    require(
        not lacking,
        f"convkit lacks the operator of {', '.join(lacking[:8])}{' and more' * (len(lacking) > 8)}",
    )
    require(graph.subgraphs == 1, "the model has several graphs: convert one signature at a time")
    require(graph.inputs and graph.outputs, "the model needs an input and an output")
    check_obstacles(graph.inputs + graph.outputs)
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
            check_fields(op)
            for source in filter(None, op.inputs):
                require(
                    source.data is not None or source in ready,
                    f"its input {source.name} has no value, or is {source.dtype}, which is not supported",
                )
            require(ready.isdisjoint(op.outputs), "its output is written twice")
            for tensor in op.outputs:
                tensor.data = None
            OPERATORS[op.kind](Builder(op, steps))
            if op.kind in SCALE_KEEPERS:
                check_scale_is_kept(op)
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
