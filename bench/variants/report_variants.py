"""Prints the speed of each variant "A over B" on each layer, and the means."""

import sys
from pathlib import Path

from tables import cell, mean_cell, print_table, rows_of

if __name__ == "__main__":
    costs: dict[str, dict[str, float]] = {}  # By layer and variant.
    for row in rows_of(Path(sys.argv[1])):
        layer, variant, _ = row["region"].split("/")
        costs.setdefault(layer, {})[variant] = float(row.get("cycles") or row["instructions"])
    names = [name for name in next(iter(costs.values())) if " over " in name]
    speeds = {
        layer: [cost[name.split()[-1]] / cost[name] for name in names]
        for layer, cost in costs.items()
    }
    rows = [[layer, *map(cell, own)] for layer, own in speeds.items()]
    means = map(mean_cell, zip(*speeds.values(), strict=True))
    print_table(["Layer", *names], [*rows, ["Mean", *means]])
