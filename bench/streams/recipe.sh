# streams
# Streams, threads and packing, timed.
[ $# -eq 0 ] || usage
build native streams
run_timed native streams
