"""What a build prints about a model."""

from collections.abc import Sequence
from typing import NamedTuple

from ..ir import Node
from ..ops.floats import is_in_float
from ..ops.history import Slide
from ..ops.unary import Twin
from ..options import Options
from ..target.levels import is_baseline, kinds_in
from .model import Model

HEADINGS = "Layer", "Output", "Algorithm", "Operations", "Weights", "RAM"


class Row(NamedTuple):
    name: str
    output: str
    algorithm: str
    operations: int
    weights: int
    ram: int  # What is in use while it runs.


class Sizes(NamedTuple):
    weights: int
    arena: int
    state: int


def sizes_of(builds: Sequence[Model]) -> Sizes:
    weights = sum(model.weight_bytes(*model.layout.lifetimes.nodes) for model in builds)
    arena = max((model.layout.bytes for model in builds), default=0)
    return Sizes(weights, arena, max((model.state_bytes for model in builds), default=0))


def left_in_float(nodes: Sequence[Node]) -> list[Node]:
    """Those that compute in float, if the model is a quantised one."""
    is_quantised = any(value.number.is_quantised for node in nodes for value in node.outputs)
    return [node for node in nodes if is_quantised and is_in_float(node)]


def rows_of(model: Model) -> list[Row]:
    """One for each node."""
    rows, floats = [], left_in_float(model.layout.lifetimes.nodes)
    for index, step in enumerate(model.layout.steps):
        in_use = model.layout.in_use(index)
        for node in model.nodes_of(step):
            algorithm = [model.chosen[node][1].name] if node in model.chosen else []
            algorithm += [f"to {node.output.dtype}"] if isinstance(node.op, Twin) else []
            algorithm += ["keeps history"] * isinstance(node.op, Slide)
            algorithm += ["in float"] * (node in floats)
            algorithm += ["in bands"] * bool(step.bands)
            turns = model.layout.lifetimes.turns_at(step.first)
            algorithm += [f"{turns} times"] * (turns > 1)
            shapes = ",".join("x".join(map(str, value.shape)) for value in node.outputs)
            figures = node.op.cost(node) * turns, model.weight_bytes(node), in_use
            rows.append(Row(node.origin.label, shapes, ", ".join(algorithm), *figures))
    return rows


def on_floats(model: Model) -> list[str]:
    if not (floats := left_in_float(model.layout.lifetimes.nodes)):
        return []
    return [
        f"The model is quantised, but {len(floats)} of its layers stay in float: the file leaves "
        "them so, or they have no integer form that is as exact."
    ]


def table(model: Model) -> str:
    """For a build's log, where only the package that reads the file is installed."""
    rows = [HEADINGS, *(tuple(map(str, row)) for row in rows_of(model))]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(f"{cell:{'<' if i < 3 else '>'}{widths[i]}}" for i, cell in enumerate(row))
        for row in rows
    ]
    return "\n".join(lines + on_floats(model))


def on_targets(builds: Sequence[Model], options: Options, shown: Model) -> list[str]:
    """What a user should know of the instruction sets that it is built for."""
    backends = [build.machine.backend for build in builds]
    if options.dispatch:
        if len(builds) == 1:
            return [f"DISPATCH has only one build to pick, for {backends[0]}: no other would gain."]
        picks = f"DISPATCH picks among builds for {', '.join(backends)}."
        return [f"{picks} The table is that for {shown.machine.backend}."]
    kinds = kinds_in(builds[0].layout.lifetimes.nodes, options.fast_math)
    if builds[0].machine.is_hosted and is_baseline(backends[0], kinds):
        return [
            f"It is built for {backends[0]}, a baseline instruction set. Most processors would run it "
            "faster with DISPATCH, or with their own -march or -mcpu."
        ]
    return []


def totals(name: str, flash: int, weights: int, arena: int, state: int) -> str:
    """A flash of zero is one that could not be measured."""
    stored = (
        f"{flash} bytes of flash ({weights} of weights, {flash - weights} of code and tables)"
        if flash > 0
        else f"{weights} bytes of weights in flash, beside code that objdump could not measure"
    )
    kept = f", beside {state} bytes of state" * bool(state)
    return f"{name}: {stored}, and an arena of {arena} bytes of RAM{kept}"
