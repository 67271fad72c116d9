"""Prints, as a list of layers, those convolutions of some networks that the peers have yet to run."""

import sys
from pathlib import Path

from convkit_model import importers
from convkit_model.ops.convolution import Convolution
from tables import rows_of

COLUMNS = "h,w,cin,cout,kh,kw,stride,pad_top,pad_left,pad_bottom,pad_right,dilation,groups"
TYPES = {"float32": "f32", "int8": "s8"}

Layer = tuple[str, str]  # Its type, and its columns with an x between them.


def convolutions(network: Path) -> list[Layer]:
    """As the file has them. A dense layer is one of 1x1."""
    found = []
    for node in importers.load(network).nodes:
        if isinstance(conv := node.op, Convolution):
            (batch, *image), y, x = node.input.shape, conv.y, conv.x
            is_plain = batch == 1 and not conv.z and not conv.is_transposed
            is_square = (y.stride, y.dilation) == (x.stride, x.dilation)
            if not (is_plain and is_square and node.input.dtype in TYPES):
                sys.exit(f"{network.name}: a list of layers cannot hold {node.origin}")
            filters, padding = conv.weights.shape[:3], (y.before, x.before, y.after, x.after)
            columns = *image, *filters, y.stride, *padding, y.dilation, conv.groups
            found.append((TYPES[node.input.dtype], "x".join(map(str, columns))))
    return found


def fastest_peers(measured: Path) -> dict[Layer, int]:
    """Their cycles."""
    best: dict[Layer, int] = {}
    for row in rows_of(measured):
        layer, cycles = (row["type"], row["layer"]), int(row["cycles"])
        best[layer] = min(cycles, best.get(layer, cycles))
    return best


if __name__ == "__main__":
    known, *networks = map(Path, sys.argv[1:])
    wanted = {layer for network in networks for layer in convolutions(network)}
    print(f"suite,name,{COLUMNS}")
    for kind, name in sorted(wanted - fastest_peers(known).keys()):
        print(kind, name, *name.split("x"), sep=",")
