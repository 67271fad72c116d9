"""Times LiteRT's XNNPACK and ncnn, from PyPI, on a list of layers, and prints further rows for main.cpp's CSV.

ncnn's input is already in its packed layout, and its wheel's copy of the output is subtracted.
"""

import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import litert
import ncnn
import numpy as np
from tables import rows_of


def best_seconds(call: Callable[[], object]) -> float:
    runs = int(0.3 / timeit.timeit(call, number=1))
    return min(timeit.repeat(call, number=1, repeat=max(runs, 20)))


def xnnpack_microseconds(n: dict[str, int], dtype: str) -> float:
    peer = litert.load(litert.one_layer(n, dtype))
    source = peer.get_input_details()[0]
    image = np.random.default_rng(1).integers(-128, 128, source["shape"])
    peer.set_tensor(source["index"], image.astype(dtype))
    return 1e6 * (best_seconds(peer.invoke) - litert.call_seconds())


def ncnn_microseconds(n: dict[str, int], folder: Path) -> float:
    count = n["cout"] * n["kh"] * n["kw"] * n["cin"] // n["groups"]
    kind = "Convolution" if n["groups"] == 1 else "ConvolutionDepthWise"
    fields = "0={cout} 1={kw} 11={kh} 2={dilation} 3={stride} 4={pad_left} 15={pad_right} 14={pad_top} 16={pad_bottom} 7={groups}"
    (folder / "param").write_text(
        "7767517\n3 3\nInput in 0 1 plain\nReLU pack 1 1 plain packed\n"
        f"{kind} conv 1 1 packed out {fields.format(**n)} 5=1 6={count} 9=1\n"
    )
    random = np.random.default_rng(1)
    (folder / "bin").write_bytes(bytes(4) + random.random(count + n["cout"], np.float32).tobytes())

    net = ncnn.Net()
    net.opt.num_threads = 1
    net.opt.use_fp16_storage = net.opt.use_bf16_storage = False
    if net.load_param(str(folder / "param")) or net.load_model(str(folder / "bin")):
        sys.exit(f"ncnn refused {n}")

    def forward(source: str, tensor: object, target: str) -> ncnn.Mat:
        extractor = net.create_extractor()
        extractor.input(source, tensor)
        return extractor.extract(target, 1)[1]

    image = random.random((n["cin"], n["h"], n["w"]), np.float32)
    packed = forward("plain", ncnn.Mat(image).clone(), "packed")
    output = forward("packed", packed, "out")
    copying = best_seconds(lambda: forward("out", output, "out"))
    return 1e6 * (best_seconds(lambda: forward("packed", packed, "out")) - copying)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for row in rows_of(Path(sys.argv[1])):
            sizes = {key: int(value) for key, value in row.items() if key not in ("suite", "name")}
            for peer, cost in {
                "xnnpack": xnnpack_microseconds(sizes, "float32"),
                "xnnpack_int8": xnnpack_microseconds(sizes, "int8"),
                "ncnn": ncnn_microseconds(sizes, Path(scratch)),
            }.items():
                print(f"{row['suite']},{row['name']},{peer},-,0,{cost:.2f},unchecked")
