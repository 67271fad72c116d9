"""Joins the peers' workspaces and their cycles, in the columns of data/arm_peers.csv."""

import sys
from pathlib import Path

from tables import rows_of

if __name__ == "__main__":
    workspaces = {row["region"]: row["workspace_bytes"] for row in rows_of(Path(sys.argv[1]))}
    print("suite,layer,peer,type,core,workspace_bytes,cycles")
    for row in rows_of(Path(sys.argv[2])):
        region = row["region"]
        print(*region.split("/"), row["core"], workspaces[region], row["cycles"], sep=",")
