"""Turns a PyTorch model with random weights into an ONNX file, and that into a quantised one."""

from pathlib import Path

import numpy as np
import torch
from onnxruntime import quantization
from torch import nn


class UNet(nn.Module):  # type: ignore[misc]
    """One way up is a transposed layer, and the other a bilinear resize."""

    def __init__(self, width: int) -> None:
        super().__init__()

        def block(channels: int, filters: int) -> nn.Module:
            return nn.Sequential(
                *(
                    layer
                    for given in (channels, filters)
                    for layer in (
                        nn.Conv2d(given, filters, 3, padding=1, bias=False),
                        nn.BatchNorm2d(filters),
                        nn.ReLU(),
                    )
                )
            )

        self.down = nn.ModuleList(
            [block(3, width), block(width, 2 * width), block(2 * width, 4 * width)]
        )
        self.spread = nn.ConvTranspose2d(4 * width, 2 * width, 2, 2)
        self.up = nn.ModuleList([block(4 * width, 2 * width), block(3 * width, width)])
        self.classes = nn.Conv2d(width, 3, 1)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        full = self.down[0](image)
        half = self.down[1](nn.functional.max_pool2d(full, 2))
        x = self.down[2](nn.functional.max_pool2d(half, 2))
        x = self.up[0](torch.cat([self.spread(x), half], 1))
        x = nn.functional.interpolate(x, scale_factor=2, mode="bilinear")
        return self.classes(self.up[1](torch.cat([x, full], 1)))


def export(model: nn.Module, shape: tuple[int, ...], path: Path, **how: object) -> Path:
    """It first settles the statistics, without which values fade from layer to layer."""
    for layer in model.modules():
        if hasattr(layer, "running_mean"):
            layer.momentum = 1
    with torch.no_grad():
        model.train()(torch.rand(4, *shape[1:]) * 2 - 1)
    torch.onnx.export(
        model.eval(), (torch.rand(shape),), path, input_names=["x"], verbose=False, **how
    )
    return path


class Noise(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, shape: tuple[int, ...]) -> None:
        self.left = [{"x": np.random.uniform(-1, 1, shape).astype("float32")} for _ in range(4)]

    def get_next(self) -> object:
        return self.left.pop() if self.left else None


def quantise(source: Path, shape: tuple[int, ...], path: Path) -> None:
    quantization.quantize_static(source, path, Noise(shape), per_channel=True)
