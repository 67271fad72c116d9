"""Collects the steps of a model, and holds its tensors to the shapes that the steps give them."""

from collections.abc import Sequence

import numpy as np

from .arithmetic import Bounds, stored_bounds
from .graph import C_TYPES, MAX_ELEMENTS, Operator, Shape, Tensor, require
from .steps import UNBOUNDED, Move, Step, View

FUSED_ACTIVATIONS = {0: UNBOUNDED, 1: (0, UNBOUNDED[1]), 2: (-1, 1), 3: (0, 6)}


def check_runnable(tensor: Tensor) -> None:
    require(
        tensor.dtype in C_TYPES,
        f"the tensor {tensor.name} is {tensor.dtype}, which is not supported",
    )
    require(
        0 < tensor.size <= MAX_ELEMENTS,
        f"the tensor {tensor.name} must have 1 to 2^28 - 1 elements",
    )


def whole(array: np.ndarray) -> np.ndarray:
    return array


class Builder:
    """The context in which one operator becomes steps."""

    def __init__(self, operator: Operator, steps: list[Step]) -> None:
        require(len(operator.outputs) == 1, "it must have one output")
        self.operator = operator
        self.steps = steps

    def output(self, shape: Sequence[int]) -> Tensor:
        """The operator's output, which gets the shape that it has at batch 1."""
        tensor = self.operator.outputs[0]
        found = tuple(int(size) for size in shape)
        pairs = enumerate(zip(found, tensor.shape, strict=False))
        agrees = all(a == b or axis in tensor.open_axes for axis, (a, b) in pairs)
        require(
            not tensor.shape or tensor.open_axes or (agrees and len(found) == len(tensor.shape)),
            f"its output has the shape {found}, but the file says {tensor.shape}",
        )
        require(min(found, default=0) >= 0, "its window is larger than its input")
        tensor.shape = found
        return tensor

    def bounds(self, output: Tensor) -> Bounds:
        """Of the fused activation, on the stored values."""
        kind = self.operator.options.get("FusedActivationFunction", 0)
        require(kind in FUSED_ACTIVATIONS, "its fused activation is not a clamp")
        check_runnable(output)
        return stored_bounds(FUSED_ACTIVATIONS[kind], output)

    def add(self, step: Step) -> None:
        for tensor in [*step.inputs, step.output]:
            check_runnable(tensor)
        self.steps.append(step)

    def alias(self, source: Tensor, output: Tensor) -> None:
        """Makes the output another shape of the same bytes."""
        require(source.size == output.size, "it changes the size")
        output.storage, output.data = source.storage, source.data

    def move(self, step: Move) -> Tensor:
        """Folds a copy of constants, and drops one that changes nothing."""
        output = step.output
        require(output.size <= MAX_ELEMENTS, "its output has over 2^28 - 1 elements")
        if all(tensor.data is not None for tensor in step.inputs):
            output.data = np.full(output.shape, step.fill or 0, output.dtype)
            for tensor, (source, target) in zip(step.inputs, step.views, strict=True):
                target(output.data)[...] = source(tensor.values)
        elif step.kind not in ("to_batch", "to_space") and keeps_order(step):
            self.alias(step.inputs[0], output)
        else:
            self.add(step)
        return output

    def rearrange(
        self, source: Tensor, view: View, output: Tensor | None = None, kind: str = "other"
    ) -> Move:
        """A copy of a view of the source, to pass to `move`."""
        shape: Shape = view(phantom(source)).shape
        output = output or source.sibling(shape)
        return Move(
            self.operator.title, [source], output, [(view, lambda a: a.reshape(shape))], kind=kind
        )


def phantom(tensor: Tensor) -> np.ndarray:
    """An array that is never touched, whose views have strides in elements."""
    return np.empty(tensor.shape, np.uint8)


def keeps_order(step: Move) -> bool:
    if len(step.inputs) > 1 or step.inputs[0].size != step.output.size:
        return False
    source, target = step.views[0]
    views = source(phantom(step.inputs[0])), target(phantom(step.output))
    return all(view.flags.c_contiguous and view.size == step.output.size for view in views)
