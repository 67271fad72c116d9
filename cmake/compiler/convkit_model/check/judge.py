"""Asks a format's runtimes. They have a process of their own, since they chatter, and some abort."""

import multiprocessing
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from importlib.util import find_spec
from pathlib import Path

from ..errors import refuse, require
from ..importers.runtime import Found, Key, Runtime
from ..ir import Array
from .samples import Sample

Cuts = Sequence[Mapping[Key, Array]]  # For each sample.


def answers(
    runtime: Runtime, path: Path, samples: Sequence[Sample], keys: Sequence[Key], cuts: Cuts
) -> list[Found] | str:
    """Or why there are none, since not all of their exceptions can leave a process."""
    try:
        step = runtime.opened(path, samples[0], keys, cuts[0])
        return [step(sample, given) for sample, given in zip(samples, cuts, strict=True)]
    except Exception as error:
        return " ".join(str(error).split())[:300]


def silence() -> None:
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)


class Judge:
    def __init__(self, runtimes: Sequence[Runtime], path: Path) -> None:
        self.runtimes = [it for it in runtimes if all(map(find_spec, it.packages))]
        self.path, self.has_answered = path, False
        self.lacks = None if runtimes[0] in self.runtimes else runtimes[0].name
        packages = " ".join(package.replace("_", "-") for package in runtimes[0].packages)
        cause = f"a check needs {runtimes[0].name}. Install convkit with its extra [check]"
        require(self.runtimes, f"{cause}, or: python -m pip install {packages}")
        self.pool = self.new_pool()

    @staticmethod
    def new_pool() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), silence)

    @property
    def runtime(self) -> Runtime:
        return self.runtimes[0]

    def ask(self, samples: Sequence[Sample], keys: Sequence[Key], cuts: Cuts) -> list[Found]:
        """The first runtime that takes the model is kept."""
        while True:
            try:
                found = self.pool.submit(
                    answers, self.runtime, self.path, samples, keys, cuts
                ).result()
            except BrokenProcessPool:
                found, self.pool = "it crashed", self.new_pool()
            if not isinstance(found, str):
                self.has_answered = True
                return found
            if self.has_answered or len(self.runtimes) == 1:
                refuse(f"{self.runtime.name} cannot run it: {found}")
            del self.runtimes[0]

    def close(self) -> None:
        self.pool.shutdown(cancel_futures=True)
