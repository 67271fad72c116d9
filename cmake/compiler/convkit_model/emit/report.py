"""What a build prints about a model."""

from .model import Model

HEADINGS = "Layer", "Output", "Algorithm", "Operations", "Weights", "RAM"


def table(model: Model) -> str:
    rows: list[tuple[str, ...]] = [HEADINGS]
    for index, step in enumerate(model.layout.steps):
        in_use = model.layout.in_use(index)
        for node in model.nodes_of(step):
            algorithm = [model.chosen[node][1].name] if node in model.chosen else []
            algorithm += ["in bands"] * bool(step.bands)
            turns = model.layout.lifetimes.turns_at(step.first)
            algorithm += [f"{turns} times"] * (turns > 1)
            shapes = ",".join("x".join(map(str, value.shape)) for value in node.outputs)
            figures = node.op.cost(node) * turns, model.weight_bytes(node), in_use
            rows.append((node.origin.label, shapes, ", ".join(algorithm), *map(str, figures)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(f"{cell:{'<' if i < 3 else '>'}{widths[i]}}" for i, cell in enumerate(row))
        for row in rows
    )


def totals(name: str, flash: int, weights: int, arena: int, state: int) -> str:
    """A flash of zero is one that could not be measured."""
    stored = (
        f"{flash} bytes of flash ({weights} of weights, {flash - weights} of code and tables)"
        if flash > 0
        else f"{weights} bytes of weights in flash, beside code that objdump could not measure"
    )
    kept = f", beside {state} bytes of state" * bool(state)
    return f"{name}: {stored}, and an arena of {arena} bytes of RAM{kept}"
