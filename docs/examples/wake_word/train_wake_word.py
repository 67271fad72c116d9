"""Trains wake_word.tflite, which hears a whistle that rises and then falls, in 32 frames of 16 bands.

It draws its own spectrograms, and needs tensorflow-cpu from PyPI. The model has no state, and no
padding in time, so STREAM can feed it a frame at a time.
"""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from numpy.typing import NDArray

FRAMES, BANDS = 32, 16


def draw(count: int) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Noisy whistles from 0 to 1, and whether each is the word, and has just ended."""

    def each(low: float, high: float) -> NDArray[np.float64]:
        return np.random.uniform(low, high, (count, 1))

    slopes = np.random.choice([-1, 0, 1], (2, count, 1), p=[0.45, 0.1, 0.45])
    middle, half = each(0, FRAMES + 8), each(6, 10)
    time = np.arange(FRAMES) - middle
    pitch = each(6, 10) + np.where(time < 0, slopes[0], slopes[1]) * time * each(0.4, 0.7)
    lit = np.exp(-((pitch[..., None] - np.arange(BANDS)) ** 2)) * (abs(time) < half)[..., None]
    noise = np.random.uniform(0, 1, lit.shape) * each(0, 0.3)[..., None]
    is_word = (slopes[0] > 0) & (slopes[1] < 0) & (middle > 10) & (middle < FRAMES - 8)
    return np.clip(lit + noise, 0, 1).astype(np.float32), is_word


def network() -> keras.Model:
    frames = keras.Input((FRAMES, BANDS), 1, name="frames")
    x = layers.Conv1D(24, 5, activation="relu")(frames)
    x = layers.Conv1D(16, 3, dilation_rate=3, activation="relu")(x)
    return keras.Model(frames, layers.Dense(1, activation="sigmoid")(layers.Flatten()(x)))


if __name__ == "__main__":
    keras.utils.set_random_seed(1)
    model = network()
    trained = keras.Sequential([keras.Input((FRAMES, BANDS)), *model.layers[1:]])
    trained.compile(keras.optimizers.Adam(0.003), "binary_crossentropy", metrics=["accuracy"])
    trained.fit(*draw(30000), epochs=6, validation_data=draw(2000), verbose=2)
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([draw(1)[0]] for _ in range(200))
    converter.inference_input_type = converter.inference_output_type = tf.int8
    Path(__file__).with_name("wake_word.tflite").write_bytes(converter.convert())
