"""Sets a compiled model's tensors beside a runtime's.

Roundings add up through a network. So the runtime also runs each layer on the compiled model's own
inputs to that layer, and a difference there is that layer's alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..importers.runtime import Found, Key
from ..ir import Array
from .judge import Judge
from .samples import Sample
from .tensors import Standard, Tensor, largest_of

# Of a float model's outputs, as a share of their range, once its layers' errors have added up.
MOST_DRIFT, MOST_FAST_MATH_DRIFT = 0.01, 0.12

Taken = dict[int, bytes]  # The compiled model's tensors for one sample, by their indices.


@dataclass
class Tally:
    """Of one tensor, over all the samples."""

    tensor: Tensor
    values: int = 0
    error: float = 0  # The largest, of this layer alone.
    drift: float = 0  # The same, with all that came before.
    largest: float = 0
    allowed: float = 0
    first_wrong: int | None = None  # A sample.
    shown: tuple[Array, Array] | None = None  # Ours and theirs, of the first sample.

    def add(self, sample: int, data: bytes, alone: Array, whole: Array, allowed: float) -> None:
        places, ours = self.tensor.read(data, alone)
        error = distance(ours, alone.take(places))
        if error > allowed and self.first_wrong is None:
            self.first_wrong = sample
        self.values += len(ours)
        self.error = max(self.error, error)
        self.drift = max(self.drift, distance(ours, whole.take(places)))
        self.largest = max(self.largest, largest_of(whole))
        self.allowed = max(self.allowed, allowed)
        self.shown = self.shown or (ours, whole.take(places))


def distance(ours: Array, theirs: Array) -> float:
    """NaNs are equal, and infinitely far from anything else."""
    differs = (ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs))
    gaps = np.abs(ours[differs].astype(np.longdouble) - theirs[differs])
    return float(np.nan_to_num(gaps, nan=np.inf, posinf=np.inf).max(initial=0))


class Comparison:
    def __init__(self, judge: Judge, tensors: list[Tensor], fast_math: bool) -> None:
        self.judge, self.tensors, self.fast_math = judge, tensors, fast_math
        self.tallies = [*map(Tally, tensors)]
        self.count = self.skipped = 0

    def patched(self, taken: Taken, whole: Found) -> dict[Key, Array]:
        """The runtime's inner tensors, with ours wherever we have them."""
        cuts = {key: values.copy() for key, values in whole.inner.items()}
        for index, data in taken.items():
            tensor = self.tensors[index]
            if tensor.key is not None and tensor.key in cuts:
                cuts[tensor.key].put(*tensor.read(data, cuts[tensor.key]))
        return cuts

    def add(self, samples: Sequence[Sample], taken: Sequence[Taken]) -> None:
        keys = [key for index in taken[0] if (key := self.tensors[index].key) is not None]
        wholes = self.judge.ask(samples, keys, [{}] * len(samples))
        alone = self.judge.ask(samples, keys, [*map(self.patched, taken, wholes)])
        for each in zip(samples, taken, wholes, alone, strict=True):
            self.add_sample(*each)
            self.count += 1

    def add_sample(self, sample: Sample, taken: Taken, whole: Found, alone: Found) -> None:
        standard = Standard(self.judge.runtime.is_exact, self.fast_math)
        for index, data in taken.items():
            tensor = self.tensors[index]
            own, final = tensor.within(alone), tensor.within(whole)
            read = [sample[i] for i in tensor.inputs]
            read += [alone.inner[key] for key in tensor.sources if key in alone.inner]
            if own is None or final is None:
                continue
            if any(np.isnan(it).any() for it in read):  # What a layer makes of one is not defined.
                self.skipped += 1
            else:
                self.tallies[index].add(
                    self.count, data, own, final, tensor.allowance(own, read, standard)
                )

    def first_wrong(self) -> Tally | None:
        return next((tally for tally in self.tallies if tally.first_wrong is not None), None)

    def first_adrift(self) -> Tally | None:
        """If a float model's outputs are. A quantised one's steps may add up to anything."""
        most = MOST_FAST_MATH_DRIFT if self.fast_math else MOST_DRIFT
        if any(tensor.value.number.is_quantised for tensor in self.tensors):
            return None
        reals = (tally for tally in self.tallies if tally.tensor.value.number.is_real)
        adrift = [it for it in reals if it.drift > most * it.largest + it.allowed]
        return adrift[0] if any(it.tensor.output is not None for it in adrift) else None
