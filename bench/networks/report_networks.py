"""Prints convkit's lead on each network, and the means."""

import sys
from pathlib import Path
from statistics import median

from network_results import read_leads
from tables import cell, mean_cell, print_table

# ResNet-18 is published apart, and LiteRT stumbles on int8 MobileNet v3.
LEFT_OUT = {"float32": "resnet18", "int8": "mobilenet_v3"}

if __name__ == "__main__":
    leads = read_leads(Path(sys.argv[1]))
    rows = [[*key, cell(lead)] for key, lead in leads.items()]
    print_table(["Network", "Type", "Peer", "Lead"], rows)
    for kind, left_out in LEFT_OUT.items():
        mean = mean_cell(
            lead
            for (network, own, peer), lead in leads.items()
            if (own, peer) == (kind, "LiteRT") and not network.startswith(left_out)
        )
        print(f"{kind} over LiteRT, without {left_out}: {mean}")
    of_tflite = {network for network, _, peer in leads if peer == "LiteRT"}
    of_onnx = [lead for (network, _, _), lead in leads.items() if network not in of_tflite]
    print(f"ONNX files over ONNX Runtime, the median: {cell(median(of_onnx))}")
