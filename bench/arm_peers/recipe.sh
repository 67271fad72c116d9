# arm_peers MODELLED [REGEX]
# Arm Compute Library and XNNPACK on the listed layers, in modelled cycles.
#
# REGEX picks among SUITE/LAYER/PEER/TYPE, and by default leaves out `acl-gemm`, as the record does.
# LAYERS names another list of layers.
# It prints rows for bench/data/arm_peers.csv, and leaves that file alone.
[ $# -le 2 ] && is_among "${1-}" "$MODELLED" || usage
layers=$(layer_list)
wanted=${2:-'/(xnnpack|acl-(winograd|indirect|depthwise))/'}
folder=$PWD/build/arm_peers
sysroot=$folder/sysroot

apt_arm64() {
  apt-get -qq -oAPT::Architecture=arm64 -oAPT::Architectures=arm64 \
    -oDir::State::Lists="$folder/lists" -oDir::Etc::sourcelist="$folder/sources.list" \
    -oDir::Etc::sourceparts=- -oDir::Cache::pkgcache= -oDir::Cache::srcpkgcache= "$@"
}

# Debian 13's packages come from the host's own mirror. They are unpacked, not installed.
unpack_peers() {
  local mirror package keyring=/usr/share/keyrings/debian-archive-keyring.gpg
  mkdir -p "$folder"/{lists/partial,debs}
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
  echo "deb [arch=arm64 signed-by=$keyring] $mirror trixie main" >"$folder/sources.list"
  apt_arm64 update
  (cd "$folder/debs" && apt_arm64 download libarm-compute-dev libarm-compute43 libxnnpack-dev \
    libxnnpack0.20241108 libcpuinfo-dev libcpuinfo0 libpthreadpool-dev libpthreadpool0 libc6 \
    libstdc++6 libgcc-s1 libgomp1)
  for package in "$folder"/debs/*.deb; do dpkg -x "$package" "$sysroot"; done
  ln -s usr/lib "$sysroot/lib"
}

install_tools "$1"
[ -L "$sysroot/lib" ] || unpack_peers >&2
# The peers need the sysroot's newer run-time libraries, which the cross linker doesn't see.
aarch64-linux-gnu-g++ -std=c++17 -O2 -Wall -Wextra bench/arm_peers/main.cpp -o "$folder/arm_peers" \
  -isystem "$sysroot/usr/include" -isystem "$sysroot/usr/include/aarch64-linux-gnu" \
  "$sysroot"/usr/lib/aarch64-linux-gnu/lib{arm_compute,XNNPACK,cpuinfo}.so \
  -Wl,--allow-shlib-undefined -pthread
python bench/shared/armcost/armcost.py --core "$(core_of "$1")" --sysroot "$sysroot" \
  --csv "$results/$1-cycles.csv" "$folder/arm_peers" "$layers" "$wanted" | grep , >"$results/$1.csv"
python bench/arm_peers/report_arm_peers.py "$results/$1.csv" "$results/$1-cycles.csv"
