"""Says what a file is that is not a model, and how to get one from it."""

import re
import zipfile
from pathlib import Path

TELLING_BYTES = 16384
NEITHER = "it is neither a TensorFlow Lite model nor an ONNX model"

KERAS = (
    "it is a Keras model. Convert it to .tflite, in Python: "
    "tf.lite.TFLiteConverter.from_keras_model(keras.models.load_model(FILE)).convert()"
)
SAVED_MODEL = (
    "it is a TensorFlow SavedModel. Convert it to .tflite, in Python: "
    "tf.lite.TFLiteConverter.from_saved_model(FOLDER).convert()"
)
EXPORT = "Load it into its network, and export that with torch.onnx.export"
PYTORCH = f"it is a PyTorch checkpoint. {EXPORT}"
ORIGINAL = "Give the .tflite or .onnx file that it was made from"

# By a pattern for the file's start.
KINDS = {
    rb"\Z": "it is empty. Fetch or export it again",
    rb"version https://git-lfs": "it is a Git LFS pointer, not the model. Fetch that: git lfs pull",
    rb"\x89HDF": KERAS,
    rb"\x80[\x02-\x05]": f"it is a Python pickle, such as a PyTorch checkpoint. {EXPORT}",
    rb'.{8}\{".*"data_offsets"': f"it is a safetensors file, which has only weights. {EXPORT}",
    rb"\x08\x01\x12.{1,5}\n.{1,3}[\n\x12]": SAVED_MODEL,
    rb"....ORTM": f"it is in ONNX Runtime's own .ort format. {ORIGINAL}",
    rb"....ET\d\d": "it is an ExecuTorch program. Export its network with torch.onnx.export",
    rb"\x1f\x8b|BZh|\xfd7zXZ|\x28\xb5\x2f\xfd|.{257}ustar": (
        "it is a compressed file or an archive. Unpack it, and give the model inside"
    ),
    rb"(?i:.{0,99}<(!doctype )?html)": (
        "it is a web page, as a download gives from a page about the model. Fetch the raw file"
    ),
    rb'\s*\{.*"(modelTopology|weightsManifest)"': f"it is a TensorFlow.js model. {ORIGINAL}",
    rb".*(0[xX][0-9a-fA-F]{1,2}\s*,\s*){8}": (
        "it is a C array, as xxd -i writes. Give the file that it was made from, or turn it back: "
        r"grep -oE '0x[0-9a-fA-F]{2}\b' FILE | xxd -r -p > model.tflite"
    ),
    rb".*\b(char|uint8_t)\s+\w+\s*\[": f"it is C source, which may declare a model. {ORIGINAL}",
}
# By a pattern for a name in a ZIP archive.
ARCHIVES = {
    r"model\.weights\.h5": KERAS,
    r".*data\.pkl": PYTORCH,
    r".*\.(tflite|onnx)": "it is a ZIP archive, such as a MediaPipe task. Unzip it, and give the model inside",
    r".*\.npy": "it holds NumPy arrays, not a model. `convkit check` takes those as --inputs",
}


def recognised(start: bytes) -> str | None:
    return next((said for key, said in KINDS.items() if re.match(key, start, re.S)), None)


def of_file(path: Path, start: bytes) -> str:
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except zipfile.BadZipFile:
        return recognised(start) or NEITHER
    found = (said for key, said in ARCHIVES.items() if any(re.fullmatch(key, n) for n in names))
    return next(found, f"{NEITHER}, but a ZIP archive")


def of_folder(path: Path) -> str:
    is_saved_model = (path / "saved_model.pb").exists()
    return SAVED_MODEL if is_saved_model else "it is a folder. Give a .tflite or .onnx file"
