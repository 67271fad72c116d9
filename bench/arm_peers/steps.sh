# Builds and runs the Arm peers, for this folder's recipe and for that of whole networks.
peers=$PWD/build/arm_peers
sysroot=$peers/sysroot
# All but `acl-gemm`, as in the record.
FASTER_PEERS='(xnnpack|acl-(winograd|indirect|depthwise))'

apt_arm64() {
  apt-get -qq -oAPT::Architecture=arm64 -oAPT::Architectures=arm64 \
    -oDir::State::Lists="$peers/lists" -oDir::Etc::sourcelist="$peers/sources.list" \
    -oDir::Etc::sourceparts=- -oDir::Cache::pkgcache= -oDir::Cache::srcpkgcache= "$@"
}

# Debian 13's packages come from the host's own mirror. They are unpacked, not installed.
unpack_peers() {
  local mirror package keyring=/usr/share/keyrings/debian-archive-keyring.gpg
  mkdir -p "$peers"/{lists/partial,debs}
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
  echo "deb [arch=arm64 signed-by=$keyring] $mirror trixie main" >"$peers/sources.list"
  apt_arm64 update
  (cd "$peers/debs" && apt_arm64 download libarm-compute-dev libarm-compute43 libxnnpack-dev \
    libxnnpack0.20241108 libcpuinfo-dev libcpuinfo0 libpthreadpool-dev libpthreadpool0 libc6 \
    libstdc++6 libgcc-s1 libgomp1)
  for package in "$peers"/debs/*.deb; do dpkg -x "$package" "$sysroot"; done
  ln -s usr/lib "$sysroot/lib"
}

# run_arm_peers MODELLED LAYERS REGEX prints CSV, in the columns of data/arm_peers.csv.
run_arm_peers() {
  install_tools "$1"
  [ -L "$sysroot/lib" ] || unpack_peers >&2
  # The peers need the sysroot's newer run-time libraries, which the cross linker doesn't see.
  aarch64-linux-gnu-g++ -std=c++17 -O2 -Wall -Wextra bench/arm_peers/main.cpp -o "$peers/$1" \
    -isystem "$sysroot/usr/include" -isystem "$sysroot/usr/include/aarch64-linux-gnu" \
    "$sysroot"/usr/lib/aarch64-linux-gnu/lib{arm_compute,XNNPACK,cpuinfo}.so \
    -Wl,--allow-shlib-undefined -pthread
  python bench/shared/armcost/armcost.py --core "$(core_of "$1")" --sysroot "$sysroot" \
    --csv "$peers/$1-cycles.csv" "$peers/$1" "$2" "$3" | grep , >"$peers/$1.csv"
  python bench/arm_peers/report_arm_peers.py "$peers/$1.csv" "$peers/$1-cycles.csv"
}
