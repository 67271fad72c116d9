# networks [FILE...]
# Networks from Keras and PyTorch, and any further files, against LiteRT and ONNX Runtime, timed.
#
# A .tflite file of plain layers is also restated in ONNX, under build/networks/twins, and raced so.
# COMPILER is `g++ -O2 -march=native` by default, and SECONDS_PER_NETWORK is 3.
further=()
for file; do further+=("$(from_caller "$file")"); done
cmake/require.sh g++ libxsimd-dev
cmake/python.sh 'tflite>=2.18' ai-edge-litert onnx onnxruntime
make_networks bench/networks/make_models.py build/networks
make_networks bench/networks/export_models.py build/exported torch torchvision onnxscript onnxruntime
python bench/networks/race.py build/networks/*.tflite build/exported/*.onnx "${further[@]}" >"$results/native.csv"
python bench/networks/report_networks.py "$results/native.csv"
