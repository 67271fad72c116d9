# The targets, and the steps of which recipes are made. All run at the root of the repository.
TIMED='native native-clang avx2'
MODELLED='n1 v2 a55 a53'
CORTEX='m4 m55 m4-clang m55-clang'

# is_among WORD LIST...
is_among() { [[ $1 != *" "* && " ${*:2} " = *" $1 "* ]]; }

# The absolute path of a file that the user named.
from_caller() { (cd "$caller" && realpath -e -- "$1"); }

layer_list() { from_caller "${LAYERS:-$PWD/bench/data/layers.csv}"; }

python() { PYTHONPATH=bench/shared:cmake/compiler build/python/bin/python -B "$@"; }

preset_of() { is_among "$1" "$MODELLED" && echo "model-$1" || echo "$1"; }
core_of() { [[ $1 = a* ]] && echo "cortex-$1" || echo "neoverse-$1"; }
unit_of() { [[ $1 = m4* ]] && echo cycles || echo instructions; }

# path_of TARGET PROGRAM
path_of() { echo "build/$(preset_of "$1")/bench/bench_$2"; }

install_tools() { test/toolchains/install.sh "$(preset_of "$1")" >&2; }

# Sets $onednn to its prefix.
install_onednn() {
  onednn=$PWD/build/onednn
  [ -z "${ONEDNN-}" ] || onednn=$(from_caller "$ONEDNN")
  [ -d "$onednn" ] ||
    micromamba create --yes --quiet --prefix "$onednn" --channel conda-forge 'onednn>=3' >&2
}

# make_networks SCRIPT FOLDER [PACKAGE...] fills the folder, unless it is newer than the script. The
# packages, by default TensorFlow, get an environment of their own.
make_networks() {
  [ ! "$2/made" -nt "$1" ] || return 0
  local tools=build/${3:-tensorflow}
  mkdir -p "$2"
  [ -x "$tools/bin/pip" ] || python3 -m venv "$tools"
  "$tools/bin/pip" install --quiet --disable-pip-version-check "${3:-tensorflow-cpu}" "${@:4}" >&2
  PYTHONPATH=bench/shared "$tools/bin/python" -B "$1" "$2" >"$2/log" 2>&1 ||
    { tail "$2/log" >&2; return 1; }
  touch "$2/made"
}

# pick_networks FILE... sets $networks to the paths of those whose names match $ONLY.
pick_networks() {
  local file
  networks=()
  for file; do [[ ! ${file##*/} =~ ${ONLY:-.} ]] || networks+=("$(from_caller "$file")"); done
  [ ${#networks[@]} -gt 0 ] || { echo "no network matches $ONLY" >&2; return 1; }
}

# compile TARGET PROGRAM [CMAKE_OPTION...]
compile() {
  cmake --preset "$(preset_of "$1")" --log-level=warning "${@:3}" >/dev/null
  cmake --build "build/$(preset_of "$1")" --target "bench_$2" --parallel "${JOBS:-$(nproc)}" >&2
}

# build TARGET PROGRAM [CMAKE_OPTION...]
build() {
  install_tools "$1"
  compile "$@"
}

# run_timed TARGET PROGRAM [ARGUMENT...]
run_timed() { OMP_NUM_THREADS=1 "$(path_of "$1" "$2")" "${@:3}"; }

# run_modelled TARGET PROGRAM CSV [ARGUMENT...] writes each marked region's cycles to CSV.
run_modelled() {
  python bench/shared/armcost/armcost.py --core "$(core_of "$1")" --csv "$3" \
    "$(path_of "$1" "$2")" "${@:4}"
}

# run_m4cycles TARGET PROGRAM [OPTION...]
run_m4cycles() { python bench/shared/m4cycles/m4cycles.py "$(path_of "$1" "$2")" "${@:3}"; }

# run_firmware TARGET PROGRAM [SECONDS_ALLOWED]
run_firmware() {
  if [ "$(unit_of "$1")" = cycles ]; then
    run_m4cycles "$1" "$2" --timeout "${3:-0}"
    return
  fi
  local emulator console=()
  mapfile -t emulator <"build/$1/bench/emulator.txt"
  # QEMU would otherwise print the image's output among its own warnings.
  [[ ${emulator[0]} != qemu* ]] || console=(-chardev stdio,id=out -semihosting-config chardev=out)
  timeout --foreground "${3:-0}" "${emulator[@]}" "$(path_of "$1" "$2")" "${console[@]}" </dev/null
}

# count_network TARGET FILE [ARENA [FLASH [STREAM]]] prints a line of a name and a number for each of the
# network's figures. An empty limit is none. On M4, $results/functions.txt gets the profile.
count_network() {
  compile "$1" count "-DCONVKIT_NETWORK=$2${3:+;MAX_ARENA;$3}${4:+;MAX_FLASH;$4}${5:+;STREAM;$5}"
  if [ "$(unit_of "$1")" = cycles ]; then
    run_m4cycles "$1" count --functions "$results/functions.txt"
  else
    run_firmware "$1" count
  fi
  # Picolibc's linker script puts the weights among the code.
  [ "$1" = rv32 ] ||
    llvm-size-19 -A "$(path_of "$1" model_alone)" | awk '$1 == ".text" { print "code", $2 }'
  llvm-size-19 "$(path_of "$1" model_alone)" | awk 'NR == 2 { print "flash", $1 + $2 }'
}

# save FILE COMMAND... keeps the command's output. One that fails ends that with the cause.
save() { "${@:2}" >"$1" || { tail -n 2 "$1" >&2; return 1; }; }
