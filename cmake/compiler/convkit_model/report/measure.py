"""Builds a model as it is, with PROFILE, and with smaller arenas. It links and runs each."""

import os
import shlex
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..build import Product
from ..cycles.plugins import NoPlugin
from ..device.devices import Device, Unrunnable, device_for, named_core
from ..device.meters import Meter, meters_for, require_tools
from ..device.script import Order, Script, figures_in
from ..emit.entries import entries_of
from ..emit.model import Model
from ..emit.report import on_floats, on_targets, sizes_of
from ..errors import Refusal, plain, require
from ..job import Job
from ..noise import frames_of, kinds_for
from ..target.toolchain import flash_bytes
from .figures import Report, Totals
from .layers import blocks_of, layers_of

WORTHWHILE = 0.9  # An arena halfway to the least is built only if it is below this share.
WILD_VALUE = 1e12  # It takes float Winograd down its deepest path.


class Built(NamedTuple):
    models: list[Model]
    flash: int
    program: Path | None


def linked_flash(job: Job, built: Path, model: Model) -> int:
    """Of an image that has the model's calls, and only what they need."""
    first, *others = (f"net_{entry.verb}" for entry in entries_of(model))
    words = ["--gc-sections", "-e", first, *(f"-u,{name}" for name in others)]
    if "__APPLE__" in job.compiler.macros:
        words = ["-dead_strip", "-e", f"_{first}", *(f"-u,_{name}" for name in others)]
    image = built.with_name("alone")
    job.compiler.run("-nostartfiles", f"-Wl,{','.join(words)}", str(built), "-o", str(image))
    flash = flash_bytes(job.compiler.objdump(), str(image), model.options.section)
    require(flash, f"'{job.compiler.objdump()}' cannot measure the image that was linked")
    return flash


class Builds:
    """Its three kinds of build may run at once."""

    def __init__(
        self, job: Job, device: Device | None, product: Product, models: list[Model]
    ) -> None:
        self.job, self.device, self.product, self.models = job, device, product, models

    def built(self, product: Product, models: list[Model]) -> Built:
        made = self.job.compile(product, models)
        flash = linked_flash(self.job, made, models[0])
        return Built(models, flash, self.device.link(made) if self.device else None)

    def usual(self) -> Built:
        return self.built(self.product, self.models)

    def profiled(self) -> Path:
        assert self.device
        product = self.job.product("with a profile")
        models = [replace(it, options=it.options._replace(profile=True)) for it in self.models]
        product.emit(models)
        return self.device.link(self.job.compile(product, models))

    def squeezed(self, share: float) -> Built | str:
        """Or why it is not built."""
        arena = sizes_of(self.models).arena
        purpose = "with the least arena" if share == 1 else "with a smaller arena"
        product = self.job.product(purpose, network=self.job.network.squeezed(arena, share))
        try:
            models = self.job.prepare(product)
        except Refusal as refusal:
            return f"With the least arena, {refusal}."
        if sizes_of(models).arena < arena * (1 if share == 1 else WORTHWHILE):
            return self.built(product, models)
        return "MAX_ARENA cannot make its arena any smaller."


class Runs:
    """Measures the programs. What cannot be measured gets a note."""

    def __init__(self, job: Job) -> None:
        """It tells of a missing tool, so make it before the long work."""
        self.device: Device | None = None
        self.meters, self.notes = list[Meter](), list[str]()
        graph, _ = job.network.optimised
        try:
            self.frame = next(frames_of(graph.inputs, kinds_for(graph)[1]))
            self.device = device_for(job)
        except Refusal as refusal:
            self.give_up(refusal)
            return
        self.device.require_emulator()
        require_tools(self.device)

    def make_room(self, job: Job, models: Sequence[Model]) -> None:
        """A large model may need another board."""
        if not self.device:
            return
        try:
            self.device = device_for(job, models)
        except Refusal as refusal:
            self.give_up(refusal)
            return
        self.meters = meters_for(self.device, self.frame)
        if not self.meters:
            self.notes.append("Its speed is unknown: this core has no model. Use --profile on it.")

    def give_up(self, refusal: Refusal) -> None:
        self.device, self.meters = None, []
        self.notes = [f"Its stack and its speed are unknown, since {refusal}."]

    def stack(self, device: Device, program: Path) -> int:
        wild = [values.copy() for values in self.frame]
        for values in (values for values in wild if values.dtype.kind == "f"):
            values.put(values.size // 2, WILD_VALUE)
        # The first run lets a loader bind the C library's functions.
        script = Script().run(self.frame).run(self.frame, Order.MEASURE_STACK)
        return max(figures_in(device.run(program, script.run(wild, Order.MEASURE_STACK))))

    def cost(self, program: Path) -> int | None:
        while self.meters:
            try:
                return self.meters[0].whole(program)
            except NoPlugin:
                self.notes.append(
                    "It has no modelled cycles: this QEMU does not take the model's plugin."
                )
                del self.meters[0]
        return None

    def totals(self, built: Built) -> Totals:
        (weights, arena, state), stack, cost = sizes_of(built.models), None, None
        if self.device and built.program:
            try:
                stack, cost = self.stack(self.device, built.program), self.cost(built.program)
            except Unrunnable as refusal:
                self.give_up(refusal)
        return Totals(built.flash, weights, built.flash - weights, arena, state, stack, cost)


def measured(job: Job) -> Report:
    runs, product = Runs(job), job.product()
    models = job.prepare(product)
    runs.make_room(job, models)
    builds = Builds(job, runs.device, product, models)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        squeezing = pool.map(builds.squeezed, (0.5, 1))
        building = pool.submit(builds.usual)
        profiled = pool.submit(builds.profiled).result() if runs.meters else None
        (halfway, least), built = squeezing, building.result()
    others, notes = list[Built](), list[str]()
    if isinstance(least, str):
        notes.append(least)
    elif isinstance(halfway, str) or sizes_of(halfway.models).arena <= sizes_of(least.models).arena:
        others = [least]
    else:
        others = [halfway, least]
    with job.progress.doing("running it"):
        totals, *smaller = map(runs.totals, (built, *others))
        model = runs.device.picked(product, models) if runs.device else models[-1]
        meter = runs.meters[0] if runs.meters else None
        costs = meter.layers(profiled, len(model.layers)) if meter and profiled else None
    notes += on_floats(model) + on_targets(models, job.network.options, model)
    return Report(
        plain(job.network.file.name),
        job.core or named_core(job.compiler) or model.machine.backend,
        shlex.join(job.compiler.command),
        model.machine.backend,
        meter.unit if meter else None,
        totals,
        smaller,
        layers_of(model, costs),
        blocks_of(model),
        ([meter.method] if meter else []) + runs.notes + notes,
    )
