"""Prints each network's speed with each option, over that of a plain build with -march=native."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from convkit_model import importers
from model_race import COMPILER, compile_model, race, random_inputs, with_convkit
from tables import cell, print_table

BUILDS = {
    "plain": ((), COMPILER),
    "`DISPATCH`, with default flags": (("--dispatch",), "g++ -O2"),
    "`WORKERS 2`": (("--workers", "2"), COMPILER),
    "`FAST_MATH`": (("--fast-math",), COMPILER),
}


def measure(path: Path, libraries: dict[str, Path]) -> list[str]:
    graph = importers.load(path)
    inputs = random_inputs(graph)
    runners = {name: with_convkit(library, graph, inputs) for name, library in libraries.items()}
    plain, *others = race(runners).values()
    if not np.array_equal(runners["plain"].output(), runners["`WORKERS 2`"].output()):
        sys.exit(f"{path.name}: the workers changed its output")
    return [path.stem, f"{plain * 1e6:.1f}", *(cell(plain / seconds) for seconds in others)]


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        pending = {
            path: {name: pool.submit(compile_model, path, *how) for name, how in BUILDS.items()}
            for path in map(Path, sys.argv[1:])
        }
    rows = [
        measure(path, {name: built.result() for name, built in builds.items()})
        for path, builds in pending.items()
    ]
    print_table(["Network", "Microseconds", *list(BUILDS)[1:]], rows)
