"""Builds a model with a tap after each layer, and has it compared on each sample."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from .. import importers
from ..device.devices import device_for
from ..device.script import ANSWER, Order, Script
from ..errors import counted, require
from ..job import Job
from .compare import Comparison, Taken, Tally
from .judge import Judge
from .samples import Sample, loaded, seeded
from .steps import Steps
from .tensors import tensors_of

BATCH_BYTES = 64 << 20  # Of tensors, held at once.


class Result(NamedTuple):
    runtime: str
    lacks: str | None  # A better one, which is not installed.
    place: str
    samples: str
    tallies: list[Tally]
    skipped: int
    culprit: Tally | None  # The first that is wrong, or else where roundings add up to too much.


class Tapped:
    """The model as the user would build it, but that it hands over each layer's output."""

    def __init__(self, job: Job, steps: Steps) -> None:
        product = job.product()
        models = job.prepare(product)
        self.steps, self.device = steps, device_for(job, models)
        model = self.device.picked(product, models)
        self.tensors = tensors_of(model, steps)
        taps = {it.value: index for index, it in enumerate(self.tensors) if it.output is None}
        models = [replace(each, taps=taps) if each is model else each for each in models]
        product.emit(models)
        self.program = self.device.link(job.compile(product, models))

    def run(self, samples: Sequence[Sample]) -> list[Taken]:
        script, outputs = Script(), self.steps.stepped.outputs
        for sample in samples:
            if self.steps.keeps_time:
                script.order(Order.RESET)
            for frame in self.steps.frames(sample):
                script.run(frame).read(outputs)
        parts, answered = [defaultdict[int, list[memoryview]](list) for _ in samples], 0
        for number, data in self.device.run(self.program, script):
            step, output = divmod(answered, len(outputs))
            index = len(self.tensors) - len(outputs) + output if number == ANSWER else number
            parts[step // self.steps.count][index].append(data)
            answered += number == ANSWER
        return [{index: b"".join(each[index]) for index in sorted(each)} for each in parts]


def described(count: int, steps: Steps, inputs: Path | None) -> str:
    what = counted(count, "step" if steps.whole.states else "sample")
    each = f", each in {steps.count} steps" if steps.count > 1 else ""
    return f"{what} of {'your inputs' if inputs else 'noise'}{each}"


def checked(job: Job, inputs: Path | None) -> Result:
    network, path = job.network, job.network.file
    device_for(job).require_emulator()
    whole = network.load()
    steps = Steps(whole, *network.optimised)
    samples = loaded(inputs, whole) if inputs else seeded(whole)
    with closing(Judge(importers.importer(importers.format_of(path)).RUNTIMES, path)) as judge:
        model = Tapped(job, steps)
        comparison = Comparison(judge, model.tensors, network.options.fast_math)
        size = sum(tensor.value.type.bytes for tensor in model.tensors) * steps.count
        batch = len(samples) if whole.states else max(BATCH_BYTES // size, 1)
        for first in range(0, len(samples), batch):
            with job.progress.doing(f"comparing, from sample {first + 1} of {len(samples)}"):
                some = samples[first : first + batch]
                comparison.add(some, model.run(some))
    culprit = comparison.first_wrong() or comparison.first_adrift()
    for tally in comparison.tallies[-len(whole.outputs) :]:
        cause = f"its {tally.tensor.name} could not be compared, as it came from a NaN every time"
        require(tally.values or culprit, f"{cause}: give it other --inputs")
    return Result(
        judge.runtime.name,
        judge.lacks,
        model.device.description,
        described(len(samples), steps, inputs),
        [tally for tally in comparison.tallies if tally.values],
        comparison.skipped,
        culprit,
    )
