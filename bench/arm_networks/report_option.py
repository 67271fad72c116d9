"""Prints what an option does to each network's cycles, and to its first output."""

import sys
from pathlib import Path

import numpy as np
from convkit_model import importers
from tables import cell, print_table, rows_of

if __name__ == "__main__":
    rows = []
    for plain, other in zip(rows_of(Path(sys.argv[1])), rows_of(Path(sys.argv[2])), strict=True):
        network = Path(plain["file"])
        dtype = importers.load(network).outputs[0].dtype
        before, after = (np.fromfile(row["output"], dtype).astype(float) for row in (plain, other))
        speed = int(plain["cycles"]) / int(other["cycles"])
        error = np.abs(after - before).max() / np.abs(before).max()
        rows.append([network.stem, cell(speed), f"{error:.2g}"])
    print_table(["Network", "Speed", "Error, over the largest output"], rows)
