# gate [record] [m4] [m55] [n1]
# The speed gate: fails if a layer costs over 2% more than bench/data/gate.csv says.
#
# The default is all three targets. `record` writes their figures anew.
mode=compare
[ "${1-}" != record ] || { mode=record; shift; }
[ $# -gt 0 ] || set -- m4 m55 n1
for target; do is_among "$target" m4 m55 n1 || usage; done
mapfile -t targets < <(printf '%s\n' "$@" | sort -u)
for target in "${targets[@]}"; do install_tools "$target"; done

measure() {
  compile "$1" gate
  if is_among "$1" "$MODELLED"; then
    run_modelled "$1" gate "$results/$1.csv"
  else
    save "$results/$1.csv" run_firmware "$1" gate 100
  fi
}

# Each target is mostly one long compilation, so they all run at once.
declare -A job
for target in "${targets[@]}"; do
  measure "$target" >"$results/$target.log" 2>&1 &
  job[$target]=$!
done
failed=
for target in "${targets[@]}"; do
  wait "${job[$target]}" || { cat "$results/$target.log" >&2; failed+=" $target"; }
done
[ -z "$failed" ] || { echo "gate: could not measure$failed" >&2; exit 1; }

python bench/gate/figures.py $mode "$results" "${targets[@]}"
