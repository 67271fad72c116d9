"""Makes the .tflite files beside it and in loops/, with random weights. It needs tensorflow-cpu from PyPI."""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers


def digits():
    stack = [keras.Input((20, 20, 1))]
    for filters in (4, 8):
        stack += [layers.Conv2D(filters, 3, activation="relu"), layers.MaxPool2D()]
    return keras.Sequential([*stack, layers.Flatten(), layers.Dense(10, activation="tanh")])


def dilated(batch=None):
    signal = keras.Input((101, 4), batch)
    gate = layers.Conv1D(4, 3, dilation_rate=4, padding="same", activation="sigmoid")(signal)
    x = layers.Conv1D(4, 3, dilation_rate=2, padding="causal", activation="tanh")(signal) * gate
    x = layers.Permute((2, 1))(layers.MaxPool1D()(layers.Add()([signal, layers.Conv1D(4, 1)(x)])))
    return keras.Model(signal, [layers.GlobalAveragePooling1D()(x), layers.Dense(5)(x)])


def unet():
    image, offsets = keras.Input((16, 16, 3), name="image"), keras.Input((1, 1, 20), name="offsets")
    fine = layers.LeakyReLU(0.1)(layers.Conv2D(4, 3, padding="same")(image))
    x = layers.MaxPool2D(3, 2)(layers.ZeroPadding2D(1)(fine))
    coarse = layers.PReLU(shared_axes=[1, 2])(
        layers.Conv2D(6, 3, padding="same", dilation_rate=2)(x)
    )
    ups = (
        layers.UpSampling2D(),
        layers.UpSampling2D(interpolation="bilinear"),
        layers.Conv2DTranspose(4, 3, 2, "same"),
    )
    x = layers.Concatenate()([fine, *(up(coarse) for up in ups)])
    return keras.Model(
        [image, offsets], layers.Resizing(9, 20, "nearest")(layers.Subtract()([x, offsets]))
    )


def mobile():
    """An inverted residual block of MobileNet v3, with its squeeze and excitation."""
    image = keras.Input((24, 24, 3))
    x = layers.Conv2D(8, 3, 2, activation="hard_swish")(
        layers.ZeroPadding2D(((0, 1), (0, 1)))(image)
    )
    y = layers.DepthwiseConv2D(5, padding="same", activation="relu6")(
        layers.Conv2D(32, 1, activation="relu")(x)
    )
    x = layers.Add()([x, layers.Conv2D(8, 1)(y)])
    gate = layers.Conv2D(8, 1)(layers.GlobalAveragePooling2D(keepdims=True)(x))
    return keras.Model(image, x * (layers.ReLU(6)(gate + 3) * (1 / 6)))


def recurrent():
    audio = keras.Input((7, 40), 1, name="audio")
    x = layers.Bidirectional(layers.GRU(10, return_sequences=True))(audio)
    x = layers.LSTM(16, return_sequences=True, stateful=True)(layers.LayerNormalization()(x))
    return keras.Model(audio, layers.Dense(3)(layers.SimpleRNN(4, go_backwards=True)(x)))


def signal_to_gru(keeps_time):
    stack = [keras.Input((12, 3), 1), layers.Conv1D(4, 3, activation="relu")]
    return keras.Sequential([*stack, layers.GRU(5, return_sequences=keeps_time), layers.Dense(2)])


def convert(model, kind, ends):
    def samples():
        for _ in range(8):
            values = {
                t.name: np.random.uniform(-1, 1, (1, *t.shape[1:])).astype("float32")
                for t in model.inputs
            }
            yield values if len(values) > 1 else list(values.values())

    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    if kind == "hybrid":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    elif kind != "float":
        wide = tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
        converter.target_spec.supported_ops = [
            wide if kind == "16x8" else tf.lite.OpsSet.TFLITE_BUILTINS_INT8
        ]
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = samples
        converter.inference_input_type = converter.inference_output_type = ends
    return converter.convert()


def vary(model):
    for weights in model.weights:
        if weights.path.endswith(("bias", "alpha", "beta")):
            weights.assign(np.random.uniform(-0.2, 0.3, weights.shape).astype("float32"))
    return model


if __name__ == "__main__":
    keras.utils.set_random_seed(1)
    for make, kind, ends in [
        (digits, "int8", tf.uint8),
        (dilated, "float", None),
        (dilated, "int8", tf.float32),
        (dilated, "16x8", tf.int16),
        (unet, "float", None),
        (unet, "int8", tf.int8),
        (mobile, "float", None),
        (mobile, "int8", tf.int8),
    ]:
        # TensorFlow Lite Micro, the only judge of 16x8, lacks the arithmetic of an open batch.
        model = make(1) if kind == "16x8" else make()
        vary(model)
        Path(__file__).with_name(f"{make.__name__}_{kind}.tflite").write_bytes(
            convert(model, kind, ends)
        )
    for name, model, kind in [
        ("recurrent_float", recurrent(), "float"),
        ("recurrent_hybrid", recurrent(), "hybrid"),
        ("causal_gru", signal_to_gru(True), "float"),
        ("summary_gru", signal_to_gru(False), "float"),
    ]:
        path = Path(__file__).parent / "loops" / f"{name}.tflite"
        path.write_bytes(convert(vary(model), kind, None))
