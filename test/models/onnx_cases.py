"""ONNX's own test cases. Run it to list those of the `onnx` package, which takes a minute."""

import re
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from convkit_model import importers, passes
from convkit_model.errors import Refusal, plain
from convkit_model.importers.onnx.nodes import graphs_in, kind_of
from convkit_model.importers.onnx.table import TABLE
from convkit_model.importers.onnx.unfuse import KINDS
from onnx import numpy_helper
from onnx_harness import in_numpy

DEBIAN = Path("/usr/share/libonnx-testdata/data")


class Case(NamedTuple):
    name: str
    model: onnx.ModelProto
    inputs: list
    outputs: list

    @property
    def is_taken(self):
        """Whether it has only operators that convkit takes, and not just constants."""
        kinds = {kind_of(node) for graph in graphs_in(self.model.graph) for node in graph.node}
        return set() < kinds - {"Constant"} <= {*TABLE, *KINDS}

    @property
    def feeds(self):
        constants = {tensor.name for tensor in self.model.graph.initializer}
        names = (given.name for given in self.model.graph.input if given.name not in constants)
        return dict(zip(names, self.inputs, strict=False))


def array_of(given):
    return numpy_helper.to_array(given) if isinstance(given, onnx.TensorProto) else given


def debian_cases():
    for path in sorted(DEBIAN.glob("*/*/model.onnx")):
        case = Case(path.parent.name, onnx.load(path), [], [])
        if case.is_taken:
            is_plain = all(
                end.type.HasField("tensor_type")
                for end in (*case.model.graph.input, *case.model.graph.output)
            )
            for role, arrays in (("input", case.inputs), ("output", case.outputs)):
                files = sorted(
                    path.parent.glob(f"test_data_set_0/{role}_*.pb"), key=lambda f: (len(f.name), f)
                )
                arrays += (array_of(onnx.load_tensor(file)) for file in files if is_plain)
            yield case


def package_cases():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = collect_testcases(None)
    cases = (
        Case(c.name, c.model, *([*map(array_of, side)] for side in c.data_sets[0])) for c in found
    )
    return [case for case in cases if case.is_taken]


def imported(case, path):
    """The cases give parameters as inputs, so each that must be a constant is made one."""
    model, feeds = onnx.ModelProto(), case.feeds
    model.CopyFrom(case.model)
    while True:
        onnx.save(model, path, "protobuf")
        shapes = [
            np.shape(array) or (1,)
            for array in feeds.values()
            if isinstance(array, np.ndarray | np.generic)
        ]
        try:
            return importers.load(path, shapes if len(shapes) == len(feeds) else ()), [
                *feeds.values()
            ]
        except Refusal as refusal:
            fixed = {
                o.tensor for o in refusal.obstacles if re.search("be a constant|elements", o.cause)
            }
            names = [name for name in [*feeds][1:] if plain(name) in fixed]
            if "depends on the data" in str(refusal) and len(feeds) > 1:
                names = [name for name in feeds if name in ("cond", "trip_count")]
            elif fixed and not names:
                names = [name for name, array in [*feeds.items()][1:] if "int" in str(array.dtype)]
            if not names:
                raise
            for name in names:
                model.graph.initializer.append(
                    numpy_helper.from_array(np.asarray(feeds.pop(name)), name)
                )


def assert_passes(case, ours):
    """To ONNX's own tolerance. A quantised layer may be a step away."""
    steps = "qlinear" in case.name
    for mine, theirs in zip(ours, case.outputs, strict=True):
        assert (mine.shape or (1,), mine.dtype) == (theirs.shape or (1,), theirs.dtype), case.name
        tolerance = (1e-3, 1e-7) if mine.dtype == "float32" else (0, steps)
        np.testing.assert_allclose(
            mine.astype(float), theirs.astype(float), *tolerance, err_msg=case.name
        )


def outcomes(cases, folder):
    """Those that pass in NumPy, each with its graph and inputs, and the others' refusals."""
    passed, refused = [], {}
    for case in cases:
        try:
            graph, inputs = imported(case, folder / "case")
        except Refusal as refusal:
            refused[case.name] = refusal.obstacles[0].cause
            continue
        for version in (graph, passes.optimise(graph)):
            assert_passes(case, in_numpy(version, inputs))
        passed.append((case, graph, inputs))
    return passed, refused


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        passed, refused = outcomes(package_cases(), Path(folder))
    for cause, count in Counter(refused.values()).most_common():
        print(f"{count:4} {cause}")
    print(
        f"onnx {onnx.__version__}: {len(passed)} pass, and {len(refused)} are refused",
        file=sys.stderr,
    )
