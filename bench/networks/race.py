"""Compiles whole networks, races them against their peers, and writes CSV."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TextIO

import numpy as np
import peers
from convkit_model import importers, passes
from convkit_model.ops.convolution import Convolution
from model_race import compile_model, race, random_inputs, with_convkit


def measure(path: Path, twin: Path | None, libraries: dict[Path, Path], results: TextIO) -> None:
    graph = passes.optimise(importers.load(path))
    inputs = random_inputs(graph)
    runners = {"convkit": with_convkit(libraries[path], graph, inputs)}
    if twin:
        runners["convkit from ONNX"] = peers.in_nchw(
            lambda _, planes: with_convkit(libraries[twin], graph, planes),
            twin,
            inputs,
            graph.outputs[0].shape,
        )
    for name in peers.PEERS:
        try:
            runner = peers.runner_of(name, path, graph, inputs)
            runner.feed()
            runner.run()
            runners[name] = runner._replace(call_seconds=peers.call_seconds(name))
        except (RuntimeError, ValueError) as cause:
            print(f"{path.name}: without {name}: {str(cause).strip()[:200]}", file=sys.stderr)
    layers = [node.op for node in graph.nodes if isinstance(node.op, Convolution)]
    # The peers round integers in their own ways, and XNNPACK quantises the inputs of int8 weights,
    # so those models may differ by much at the end.
    is_real = all(layer.weights.dtype in ("float32", "float16") for layer in layers)
    has_integers = not all(layer.result.is_real for layer in layers)
    kind = "float32" if is_real else "int8"
    for name, seconds in race(runners).items():
        ours = runners["convkit"].output().astype(float)
        error = np.abs(ours - runners[name].output().ravel()).max() / np.abs(ours).max()
        is_wrong = is_real and not error <= 1e-3
        if is_wrong and name in ("LiteRT", "ONNX Runtime", "convkit from ONNX"):
            sys.exit(f"{path.name}: {name} and convkit disagree by {error} of the largest output")
        counts = not is_wrong and not (
            has_integers and name in peers.PEERS and peers.saturates(name)
        )
        print(
            path.stem,
            kind,
            name,
            f"{seconds * 1e6:.1f}",
            f"{error:.2g}",
            int(counts),
            sep=",",
            file=results,
            flush=True,
        )


if __name__ == "__main__":
    output, *files = map(Path, sys.argv[1:])
    peers.FOLDER.mkdir(parents=True, exist_ok=True)
    twins = {file: peers.twin_of(file) for file in files}
    models = [*twins, *filter(None, twins.values())]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        compiled = dict(zip(models, pool.map(compile_model, models), strict=True))
    with output.open("w") as stream:
        print("network,type,contender,microseconds,error,counts", file=stream)
        for model, its_twin in twins.items():
            measure(model, its_twin, compiled, stream)
