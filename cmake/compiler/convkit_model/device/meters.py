"""What a run and its layers cost on a device: time, modelled cycles or instructions."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..cycles.a64.loops import model
from ..cycles.a64.tracing import llvm, read_trace
from ..cycles.m4.trace import cost_of, marked_calls
from ..cycles.plugins import built_plugin
from ..ir import Array
from .devices import Device
from .script import TIMED_INSTRUCTIONS, Order, Script, figures_in

TIMING_NANOSECONDS = 300_000_000
TIMED_RUNS = range(3, 201)
# The timer then resolves about three instructions, and wraps after ten thousand million.
COUNTING = "-icount", "shift=4,align=off,sleep=off"


@dataclass(frozen=True)
class Meter(ABC):
    """Its programs are runner.cpp's. The one for layers has a model with PROFILE."""

    device: Device
    frame: Sequence[Array]

    @property
    @abstractmethod
    def unit(self) -> str: ...

    @property
    @abstractmethod
    def method(self) -> str: ...

    @abstractmethod
    def whole(self, program: Path) -> int: ...

    @abstractmethod
    def layers(self, program: Path, count: int) -> list[int]: ...


class Clock(Meter):
    """One that the runner reads by itself."""

    @abstractmethod
    def read(self, program: Path, how: Order) -> list[int]: ...

    def whole(self, program: Path) -> int:
        return self.read(program, Order.TIME_RUN)[0]

    def layers(self, program: Path, count: int) -> list[int]:
        return self.read(program, Order.TIME_LAYERS)


class Timer(Clock):
    unit = "nanoseconds"
    method = "Time is measured on this machine, on one thread: the least of several runs."

    def timed(self, program: Path, how: Order, runs: int) -> Array:
        script = Script()
        for _ in range(runs):
            script.run(self.frame, how)
        return np.reshape(figures_in(self.device.run(program, script)), (runs, -1))

    def read(self, program: Path, how: Order) -> list[int]:
        runs = TIMING_NANOSECONDS // max(self.timed(program, how, 1).sum(), 1)
        runs = min(max(runs, TIMED_RUNS[0]), TIMED_RUNS[-1])
        return [int(each) for each in self.timed(program, how, runs).min(0)]


class Counter(Clock):
    unit = "instructions"
    method = (
        "Instructions are counted under QEMU. They are not cycles, of which most take one or more."
    )

    def read(self, program: Path, how: Order) -> list[int]:
        """The timer's rate is QEMU's choice, so a known count comes first."""
        script = Script().order(Order.TIME_INSTRUCTIONS).run(self.frame, how)
        known, *ticks = figures_in(self.device.run(program, script, COUNTING))
        return [round(each * TIMED_INSTRUCTIONS / known) for each in ticks]


class CycleModel(Meter):
    unit = "modelled cycles"

    @property
    def method(self) -> str:
        if self.device.board:
            return (
                "Cycles are modelled for Cortex-M4 with no wait states, not measured. Boards take "
                "1.19 to 1.34 times this model's figure for CMSIS-NN."
            )
        return (
            f"Cycles are modelled for {self.device.modelled_core}, not measured. The model has no "
            "caches, so memory will add to them."
        )

    def regions(self, program: Path, how: Order) -> tuple[list[int], list[float]]:
        """The runner's answers, and each region's cycles."""
        built_plugin("m4" if self.device.board else "a64", self.device.emulator[0], program.parent)
        script, trace = Script().run(self.frame, how), program.with_name("trace")
        answers = figures_in(self.device.run(program, script, ["-plugin", "./plugin.so,out=trace"]))
        if self.device.board:
            with trace.open() as lines:
                return answers, [cost_of(steps)[0] for steps in marked_calls(lines)]
        regions = [loops for _, loops in read_trace(trace).regions]
        model([loop for loops in regions for loop in loops], str(self.device.modelled_core))
        return answers, [math.fsum(loop.cycles for loop in loops) for loops in regions]

    def whole(self, program: Path) -> int:
        return round(self.regions(program, Order.MARK_RUN)[1][0])

    def layers(self, program: Path, count: int) -> list[int]:
        layers, cycles = self.regions(program, Order.MARK_LAYERS) if count else ([], [])
        return [round(each) for each in np.bincount(np.array(layers, int), cycles, count)]


def require_tools(device: Device) -> None:
    if device.modelled_core and not device.board:
        llvm("llvm-mca", "--version")


def meters_for(device: Device, frame: Sequence[Array]) -> list[Meter]:
    """The best first. A cycle model needs a QEMU that takes its plugin."""
    kinds: list[type[Timer | CycleModel | Counter]] = [Timer] * (not device.emulator)
    kinds += [CycleModel] * bool(device.modelled_core)
    kinds += [Counter] * bool(device.board)
    return [kind(device, frame) for kind in kinds]
