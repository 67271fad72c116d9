"""The inputs of a check: seeded noise, or the user's. A sample has the file's shape for each input."""

import zipfile
from itertools import islice
from pathlib import Path

import numpy as np

from ..errors import counted, plain, refuse, require
from ..ir import Array, Graph, Value
from ..noise import frames_of, kinds_for
from ..numerics.fixed_point import quantised

Sample = list[Array]
# Of each kind of noise.
SAMPLES, STEPS = 2, 16


def seeded(graph: Graph) -> list[Sample]:
    count = STEPS if graph.states else SAMPLES
    return [
        sample
        for kind, noise in enumerate(kinds_for(graph))
        for sample in islice(frames_of(graph.inputs, noise, (kind + 1) << 28), count)
    ]


def arrays_in(path: Path) -> dict[str, Array]:
    try:
        found = np.load(path)
        return {"arr_0": found} if isinstance(found, np.ndarray) else {n: found[n] for n in found}
    except (ValueError, EOFError, zipfile.BadZipFile):
        refuse(f"{path} is not a whole .npz or .npy file of numbers: write it with numpy.savez")


def in_order(arrays: dict[str, Array], graph: Graph) -> list[Array]:
    """Each goes by its input's name, or by its position."""
    if len(arrays) == len(graph.inputs) == 1:
        return [*arrays.values()]
    cause = (
        f"--inputs has {counted(len(arrays), 'array')}, for {counted(len(graph.inputs), 'input')}"
    )
    require(len(arrays) >= len(graph.inputs), cause)
    found, by_name = [], {plain(name): array for name, array in arrays.items()}
    for index, value in enumerate(graph.inputs):
        names = [plain(name) for name, i in graph.input_names if i == index] + [value.name]
        known = [by_name[name] for name in (*names, f"arr_{index}") if name in by_name]
        require(known, f"--inputs has no array named {names[0]}, only: {', '.join(by_name)}")
        found.append(known[0])
    return found


def as_stored(array: Array, value: Value) -> Array:
    """Floats for a quantised input are what it stands for."""
    number = value.number
    if array.dtype.kind == "f" and number.is_quantised:
        low, high = ((end - number.zero_point) * number.scale for end in number.limits)
        is_inside = (low - number.scale <= array) & (array <= high + number.scale)
        cause = f"stands for {low:.4g} to {high:.4g}, and most of the floats in --inputs are outside that"
        require(is_inside.mean() > 0.5, cause, value.name)
        return quantised(array.astype("float32"), number, False).astype(value.dtype)
    if number.is_real:
        fits = array.dtype.kind in "fiu"
    else:
        fits = array.dtype.kind in "iub" and bool((array.astype(value.dtype) == array).all())
    cause = f"is {value.dtype}, which cannot hold the {array.dtype} values in --inputs"
    require(
        fits, cause + ": give it its stored integers, or floats" * number.is_quantised, value.name
    )
    return array.astype(value.dtype)


def as_samples(array: Array, value: Value) -> Array:
    """Samples lie along an axis before the input's own, or along its batch of 1."""
    shape, rest = value.shape, array.shape[1:]
    own = shape[1:] if shape[:1] == (1,) else shape
    wanted = ", ".join(["N", *map(str, own)])
    cause = f"has the shape {shape}, so --inputs must have ({wanted}) for N samples"
    is_right = array.size and not {shape, own}.isdisjoint({array.shape, rest})
    require(is_right, f"{cause}, and not {array.shape}", value.name)
    return as_stored(array, value).reshape(-1, *shape)


def loaded(path: Path, graph: Graph) -> list[Sample]:
    each = [*map(as_samples, in_order(arrays_in(path), graph), graph.inputs)]
    counts = [len(samples) for samples in each]
    require(
        len(set(counts)) == 1, f"the arrays in --inputs differ in their counts of samples: {counts}"
    )
    return [[np.asarray(array) for array in sample] for sample in zip(*each, strict=True)]
