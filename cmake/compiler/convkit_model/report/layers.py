"""A model's layers, and its arena's blocks, as a report has them."""

from collections.abc import Sequence

from ..emit.model import Model
from ..emit.report import rows_of
from ..ir import Value
from ..ops.convolution import Convolution
from ..ops.products import Products
from ..ops.unary import Twin
from .figures import Block, Layer


def layers_of(model: Model, costs: Sequence[int] | None) -> list[Layer]:
    rows, nodes, found = rows_of(model), model.layout.lifetimes.nodes, []
    for index, name in enumerate(model.layers):
        own = [time for time, layer in enumerate(model.layer_at) if layer == index]
        main = [rows[time] for time in own if not isinstance(nodes[time].op, Twin)][:1]
        products = (time for time in own if isinstance(nodes[time].op, Convolution | Products))
        found.append(
            Layer(
                name,
                "".join(row.output or "1" for row in main),
                ", ".join(filter(None, (rows[time].algorithm for time in own))),
                sum(rows[time].operations for time in products),
                sum(rows[time].weights for time in own),
                max((rows[time].ram for time in own), default=0),
                costs[index] if costs else None,
            )
        )
    return found


def blocks_of(model: Model) -> list[Block]:
    layout, ends, found = model.layout, model.layout.lifetimes, []
    kinds = {layout.block_of[ends.home(value)]: "output" for value in ends.outputs}
    kinds |= {layout.block_of[value]: "input" for value in ends.inputs}
    # Tensors that overwrite each other share a block, which goes by the first of them.
    keys = {index: key for key, index in reversed(layout.block_of.items())}
    for index, block in enumerate(layout.blocks if layout.steps else []):
        key = keys[index]
        name, kind = (
            (key.name, kinds.get(index, "tensor")) if isinstance(key, Value) else ("", "workspace")
        )
        for size, first, last in block.rectangles():
            start, end = (
                layout.steps[first].first,
                layout.steps[min(last, len(layout.steps) - 1)].last,
            )
            times = model.layer_at[start], model.layer_at[end - 1]
            found.append(Block(name or kind, kind, *times, layout.start(key), size))
    return found
