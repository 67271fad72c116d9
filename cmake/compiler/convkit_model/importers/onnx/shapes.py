"""Reshapes, and the operators that tell of a tensor's shape."""

import math

import numpy as np

from ...errors import require
from .layer import Layer
from .table import imports
from .tensor import Tensor


@imports("Identity", manner="move")
def identity(layer: Layer) -> Tensor:
    return layer.moved(0)


@imports("Dropout", manner="move", takes_constants=True)
def dropout(layer: Layer) -> list[Tensor]:
    layer.unread -= {1, "seed"}  # They are for training.
    is_training = layer.optional(2) and layer.constant(2).any()
    require(not is_training, "it is set for training: export the model for inference")
    source = layer.moved(0)
    return [source, layer.tensor(1, "bool").broadcast(source.shape)]


@imports("Reshape", manner="move")
def reshape(layer: Layer) -> Tensor:
    source, shape = layer.moved(0), layer.integers(1)
    if not layer.option("allowzero", 0):
        require(0 not in shape[source.rank :], "its new shape is not valid")
        shape = [size or source.shape[i] for i, size in enumerate(shape)]
    known = [size for size in shape if size != -1]
    is_valid = len(known) == len(shape) or (len(known) == len(shape) - 1 and all(known))
    require(is_valid and len(shape) <= 16, "its new shape is not valid")
    return source.reshaped([source.size // math.prod(known) if n == -1 else n for n in shape])


@imports("Flatten", manner="move")
def flatten(layer: Layer) -> Tensor:
    source, axis = layer.moved(0), layer.option("axis", 1)
    require(abs(axis) <= source.rank, "it names an axis that its tensor lacks")
    return source.reshaped([math.prod(source.shape[:axis]), math.prod(source.shape[axis:])])


@imports("Squeeze", manner="move")
def squeeze(layer: Layer) -> Tensor:
    source = layer.moved(0)
    axes = layer.axes(1, source.rank, []) or [i for i, n in enumerate(source.shape) if n == 1]
    return source.reshaped([size for i, size in enumerate(source.shape) if i not in axes])


@imports("Unsqueeze", manner="move")
def unsqueeze(layer: Layer) -> Tensor:
    source = layer.moved(0)
    rank, sizes = source.rank + layer.moved(1).size, iter(source.shape)
    require(rank <= 16, "its new shape is not valid")
    axes = layer.axes(1, rank)
    return source.reshaped([1 if i in axes else next(sizes) for i in range(rank)])


@imports("Shape", takes_constants=True)
def shape_of(layer: Layer) -> Tensor:
    shape = layer.moved(0).shape
    return layer.tensor(
        np.array(shape[layer.option("start", 0) : layer.option("end", len(shape))]), "int64"
    )


@imports("Size", takes_constants=True)
def size_of(layer: Layer) -> Tensor:
    return layer.tensor(layer.moved(0).size, "int64")
