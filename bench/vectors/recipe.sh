# vectors rvv|wasm
# The gate's layers with RISC-V's or WebAssembly's vectors, against the same target without.
[ $# -eq 1 ] && is_among "$1" rvv wasm || usage
for target in "$1" "$1-scalar"; do
  build "$target" gate
  save "$results/$target.csv" run_firmware "$target" gate
done
python bench/vectors/report_vectors.py "$results/$1.csv" "$results/$1-scalar.csv"
