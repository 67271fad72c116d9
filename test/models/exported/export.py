"""Makes this folder's models, which have random weights, with each of PyTorch's two exporters.

    PYTHONPATH=bench/shared python test/models/exported/export.py

It needs torch, torchvision, onnxscript and onnxruntime.
"""

from pathlib import Path

import onnx
import torch
from torch import nn
from torch_export import UNet, export
from torchvision.models import mobilenetv2, mobilenetv3, resnet, shufflenetv2


def classifier():
    """One block of each of four families."""
    excited = mobilenetv3.InvertedResidualConfig(8, 5, 16, 8, True, "HS", 1, 1, 1)
    return nn.Sequential(
        nn.Conv2d(3, 8, 7, 2, 3, bias=False),
        nn.BatchNorm2d(8),
        nn.ReLU(),
        nn.MaxPool2d(3, 2, 1),
        resnet.BasicBlock(8, 8),
        mobilenetv2.InvertedResidual(8, 8, 1, 2),
        mobilenetv3.InvertedResidual(excited, nn.BatchNorm2d),
        shufflenetv2.InvertedResidual(8, 16, 2),
        shufflenetv2.InvertedResidual(16, 16, 1),
        nn.AvgPool2d(2),
        nn.Flatten(),
        nn.Dropout(),
        nn.Linear(64, 5),
    )


def restorer():
    return nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=1, padding_mode="reflect"),
        nn.GroupNorm(2, 8),
        nn.SiLU(),
        nn.PixelUnshuffle(2),
        nn.Conv2d(32, 8, 1),
        nn.GELU(),
        nn.InstanceNorm2d(8, affine=True),
        nn.Conv2d(8, 8, 3, padding=1, padding_mode="replicate"),
        nn.Mish(),
        nn.AvgPool2d(3, 2, 1, ceil_mode=True),
        nn.Upsample(scale_factor=2),
        nn.Conv2d(8, 12, 3, padding="same"),
        nn.PReLU(12),
        nn.PixelShuffle(2),
    )


class Listener(nn.Module):
    def __init__(self):
        super().__init__()
        self.front = nn.Sequential(nn.ConstantPad1d((2, 0), 0), nn.Conv1d(3, 8, 3), nn.ELU())
        self.lstm = nn.LSTM(8, 4, batch_first=True, bidirectional=True)
        self.norm, self.gru = nn.LayerNorm(8), nn.GRU(8, 6, batch_first=True)
        self.words = nn.Linear(6, 5)

    def forward(self, x):
        x = self.norm(self.lstm(self.front(x).transpose(1, 2))[0])
        return self.words(self.gru(x)[0]).log_softmax(-1)


MODELS = {
    "classifier": (classifier, (1, 3, 32, 32)),
    "unet": (lambda: UNet(2), (1, 3, 16, 16)),
    "restorer": (restorer, (1, 3, 12, 12)),
    "listener": (Listener, (1, 3, 10)),
}
TRACED = {"dynamo": False, "opset_version": 13, "dynamic_axes": {"x": {0: "batch", 2: "size"}}}

if __name__ == "__main__":
    torch.manual_seed(1)
    for name, (make, shape) in MODELS.items():
        for exporter, how in (("dynamo", {"external_data": False}), ("traced", TRACED)):
            path = export(make(), shape, Path(__file__).with_name(f"{name}_{exporter}.onnx"), **how)
            model = onnx.load(path)
            for node in model.graph.node:  # These hold paths on the exporter's machine.
                node.ClearField("metadata_props")
                node.ClearField("doc_string")
            onnx.save(model, path)
