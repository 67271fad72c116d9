"""Converts MobileNet v2, MobileNet v3 and ResNet-18, with random weights, into a folder."""

import sys
from pathlib import Path

import keras
from keras import applications, layers
from keras_conversion import convert, settle_statistics


def resnet18() -> keras.Model:
    def convolve(x: keras.KerasTensor, filters: int, kernel: int, stride: int) -> keras.KerasTensor:
        padded = layers.ZeroPadding2D(kernel // 2)(x) if kernel > 1 else x
        sums = layers.Conv2D(filters, kernel, stride, use_bias=False)(padded)
        return layers.BatchNormalization()(sums)

    image = keras.Input((224, 224, 3), batch_size=1)
    x = layers.MaxPool2D(3, 2, "same")(layers.ReLU()(convolve(image, 64, 7, 2)))
    for filters in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = filters // x.shape[-1]
        y = convolve(layers.ReLU()(convolve(x, filters, 3, stride)), filters, 3, 1)
        x = layers.ReLU()(y + (x if stride == 1 else convolve(x, filters, 1, stride)))
    return keras.Model(image, layers.Dense(1000)(layers.GlobalAveragePooling2D()(x)))


if __name__ == "__main__":
    keras.utils.set_random_seed(1)
    plain = {"weights": None, "include_preprocessing": False}
    for name, model in {
        "mobilenet_v2": applications.MobileNetV2((224, 224, 3), weights=None),
        "mobilenet_v2_035_96": applications.MobileNetV2((96, 96, 3), 0.35, weights=None),
        "mobilenet_v3_large": applications.MobileNetV3Large((224, 224, 3), **plain),
        "mobilenet_v3_small_075_96": applications.MobileNetV3Small((96, 96, 3), 0.75, **plain),
        "resnet18": resnet18(),
    }.items():
        settle_statistics(model)
        for kind in ("float", "int8"):
            Path(sys.argv[1], f"{name}_{kind}.tflite").write_bytes(convert(model, kind == "int8"))
