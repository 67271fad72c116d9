"""Exports ResNet-18, MobileNet v2 and v3, ShuffleNet and a U-Net from PyTorch, into a folder."""

import sys
from pathlib import Path

import torch
from torch_export import UNet, export, quantise
from torchvision import models

if __name__ == "__main__":
    torch.manual_seed(1)
    for name, model, side in (
        ("resnet18", models.resnet18(), 224),
        ("mobilenet_v2", models.mobilenet_v2(), 224),
        ("mobilenet_v3_large", models.mobilenet_v3_large(), 224),
        ("mobilenet_v3_small", models.mobilenet_v3_small(), 224),
        ("shufflenet_v2", models.shufflenet_v2_x1_0(), 224),
        ("unet", UNet(16), 128),
    ):
        shape = 1, 3, side, side
        path = export(model, shape, Path(sys.argv[1], f"torch_{name}.onnx"))
        if name in ("resnet18", "mobilenet_v2", "unet"):
            quantise(path, shape, path.with_stem(f"torch_{name}_int8"))
