"""Between a model's whole tensors, and those of its steps. Without STREAM, there is one step."""

from collections.abc import Sequence

import numpy as np

from ..errors import require
from ..ir import Array, Graph, Value


def cut_axis(whole: Value, some: Value) -> int | None:
    if whole.size == some.size:
        return None
    pairs = enumerate(zip(whole.shape, some.shape, strict=True))
    return next(axis for axis, (size, fewer) in pairs if size != fewer)


class Steps:
    """A sample is one signal, or one window. passes/stream.py says how that is cut."""

    def __init__(self, whole: Graph, stepped: Graph, delay: int | None) -> None:
        self.whole, self.stepped, self.delay = whole, stepped, delay or 0
        self.input_axes = [*map(cut_axis, whole.inputs, stepped.inputs)]
        self.output_axes = [*map(cut_axis, whole.outputs, stepped.outputs)]
        # Otherwise the samples follow each other in one signal, and the window slides over them.
        self.keeps_time = any(axis is not None for axis in self.output_axes)
        self.count, self.early_rows = 1, 0
        if (axis := self.input_axes[0]) is not None:
            length, rows = whole.inputs[0].shape[axis], stepped.inputs[0].shape[axis]
            self.early_rows = -length % rows if None in self.output_axes else 0
            self.count = (length + self.early_rows) // rows
        has_outputs = all((self.output_places(i) >= 0).any() for i in range(len(whole.outputs)))
        is_told = has_outputs and (self.keeps_time or not delay)
        cause = "a check of a stream needs its outputs to start within the file's length of input"
        require(
            is_told, f"{cause}, in more than one step: give it a longer --shape, or fewer steps"
        )

    def frames(self, sample: Sequence[Array]) -> list[list[Array]]:
        def cut(array: Array, some: Value, axis: int | None, step: int) -> Array:
            if axis is None:
                return array.reshape(some.shape)
            rows = step * some.shape[axis] + np.arange(some.shape[axis]) - self.early_rows
            return array.take(rows, axis, mode="wrap")

        ends = [*zip(sample, self.stepped.inputs, self.input_axes, strict=True)]
        return [[cut(*end, step) for end in ends] for step in range(self.count)]

    def output_places(self, index: int) -> Array:
        """As a `Mark`'s."""
        whole, some = self.whole.outputs[index], self.stepped.outputs[index]
        places, axis = np.arange(whole.size).reshape(whole.shape), self.output_axes[index]
        if axis is None:
            return np.append(np.full((self.count - 1) * whole.size, -1), places)
        margins = [(0, 0)] * places.ndim
        margins[axis] = self.delay, (rows := self.count * some.shape[axis])
        timed = np.pad(places, margins, constant_values=-1).take(np.arange(rows), axis)
        return np.ravel(np.split(timed, self.count, axis))
