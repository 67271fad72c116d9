# features
# Transposed and 3-D layers against peers, and other features against plain layers, timed on x86.
#
# ONEDNN names a prefix that already has oneDNN 3.
[ $# -eq 0 ] || usage
cmake/require.sh libxnnpack-dev libpthreadpool-dev
install_onednn
build native features -DCONVKIT_ONEDNN="$onednn"
run_timed native features
