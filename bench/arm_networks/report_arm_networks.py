"""Prints each network's cycles beside the sum of the fastest peer's on each of its convolutions."""

import sys
from pathlib import Path

from convolutions import convolutions, fastest_peers
from tables import cell, mean_cell, print_table, rows_of

if __name__ == "__main__":
    peers, rows, leads = fastest_peers(Path(sys.argv[1])), [], []
    for row in rows_of(Path(sys.argv[2])):
        network, ours = Path(row["file"]), int(row["cycles"])
        layers = convolutions(network)
        theirs = sum(peers[layer] for layer in layers)
        leads.append(theirs / ours)
        millions = (f"{cycles / 1e6:.3f}" for cycles in (ours, theirs))
        rows.append([network.stem, layers[0][0], *millions, cell(leads[-1])])
    print_table(["Network", "Type", "Our million cycles", "The peers'", "Lead"], rows)
    print(f"The mean lead: {mean_cell(leads)}")
