"""Trains shapes.tflite, which tells a ring, a square, a cross and a diamond apart in a 32x32 image.

It draws its own data, and needs tensorflow-cpu from PyPI.
"""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from numpy.typing import NDArray


def draw(count: int) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Noisy outlines from 0 to 1, and their classes."""
    kinds = np.random.randint(4, size=count)
    x, y = (abs(axis - np.random.uniform(12, 20, (count, 1, 1))) for axis in np.mgrid[:32, :32])
    radius = np.random.uniform(5, 11, (count, 1, 1))
    cross = np.maximum(np.minimum(x, y), np.maximum(x, y) - radius)
    distances = [np.hypot(x, y) - radius, np.maximum(x, y) - radius, cross, x + y - radius]
    lit = abs(np.choose(kinds[:, None, None], distances)) < 1
    noise = np.random.uniform(0, 1, lit.shape) * np.random.uniform(0, 0.3, (count, 1, 1))
    return np.clip(lit + noise, 0, 1)[..., None].astype(np.float32), kinds


def network() -> keras.Model:
    image = keras.Input((32, 32, 1), name="image")
    x = layers.Conv2D(16, 3, padding="same", activation="relu")(image)
    x = layers.DepthwiseConv2D(3, 2, "same", activation="relu")(x)
    x = layers.MaxPool2D()(x)
    x = layers.ReLU()(layers.Add()([x, layers.Conv2D(16, 3, padding="same")(x)]))
    scores = layers.Dense(4, activation="softmax")(layers.GlobalAveragePooling2D()(x))
    return keras.Model(image, scores)


if __name__ == "__main__":
    keras.utils.set_random_seed(1)
    model = network()
    model.compile(
        keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy", metrics=["accuracy"]
    )
    model.fit(*draw(4000), epochs=4, validation_data=draw(500), verbose=2)
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([draw(1)[0]] for _ in range(100))
    converter.inference_input_type = converter.inference_output_type = tf.int8
    Path(__file__).with_name("shapes.tflite").write_bytes(converter.convert())
