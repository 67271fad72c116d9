# networks [FILE...]
# Networks from Keras and PyTorch, and any further files, against four runtimes, timed.
#
# Those are LiteRT, ONNX Runtime, OpenVINO and MNN. A .tflite file of plain layers is also restated in
# ONNX, under build/networks/twins, and raced so. ONLY is a regular expression that picks among the
# files' names. COMPILER is `g++ -O2 -march=native` by default, and SECONDS_PER_NETWORK is 3.
cmake/require.sh g++ libxsimd-dev
cmake/python.sh 'tflite>=2.18' ai-edge-litert onnx onnxruntime openvino MNN
build/python/bin/pip uninstall --quiet --yes openvino-telemetry
make_networks bench/networks/make_models.py build/networks
make_networks bench/networks/export_models.py build/exported torch torchvision onnxscript onnxruntime
pick_networks "$PWD"/build/networks/*.tflite "$PWD"/build/exported/*.onnx "$@"
python bench/networks/race.py "$results/native.csv" "${networks[@]}" >&2
python bench/networks/report_networks.py "$results/native.csv"
