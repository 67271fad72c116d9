# compiler [FILE...]
# The model compiler's time: its planner on 500 layers, and cross builds of any .tflite files.
files=()
for file; do files+=("$(from_caller "$file")"); done
cmake/require.sh time g++ g++-aarch64-linux-gnu gcc-arm-none-eabi libstdc++-arm-none-eabi-newlib \
  libnewlib-arm-none-eabi
cmake/python.sh 'tflite>=2.18'
python bench/compiler/time_planner.py
for file in "${files[@]}"; do
  for compiler in "arm-none-eabi-g++ -mcpu=cortex-m55 -mfloat-abi=hard" aarch64-linux-gnu-g++; do
    /usr/bin/time -o "$results/time.txt" -f '%e s, %M KB' build/python/bin/python cmake/convkit-model.py \
      net "$file" --output "$results" --compiler "$compiler -O2" >/dev/null
    echo "${file##*/}, $compiler: $(<"$results/time.txt")"
  done
done
