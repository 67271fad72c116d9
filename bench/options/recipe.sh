# options [FILE...]
# Networks with DISPATCH, WORKERS 2 and FAST_MATH, against a plain build for this processor, timed.
#
# The networks are the MobileNets and ResNet-18, and any further files; ONLY is a regular expression
# that picks among their names. SECONDS_PER_NETWORK is 3. It needs two cores.
cmake/require.sh g++ libxsimd-dev
cmake/python.sh 'tflite>=2.18' onnx
make_networks bench/networks/make_models.py build/networks
pick_networks "$PWD"/build/networks/*.tflite "$@"
python bench/options/race_options.py "${networks[@]}"
