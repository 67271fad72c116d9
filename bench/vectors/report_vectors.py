"""Prints the gain of one results file over a second, of the scalar build."""

import sys
from pathlib import Path

from tables import cell, mean_cell, print_table, rows_of

if __name__ == "__main__":
    pairs = zip(rows_of(Path(sys.argv[1])), rows_of(Path(sys.argv[2])), strict=True)
    gains = {
        vector["region"]: int(scalar["instructions"]) / int(vector["instructions"])
        for vector, scalar in pairs
    }
    print_table(["Layer", "Gain over scalar"], [[name, cell(gain)] for name, gain in gains.items()])
    for kind in ("float", "int8"):
        print(kind, mean_cell(gain for name, gain in gains.items() if name.split("/")[1] == kind))
