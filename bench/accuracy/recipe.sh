# accuracy [OUTPUTS]
# The worst float error of each algorithm; fails if one breaks its bound.
#
# Each figure is the worst of OUTPUTS outputs, 1e8 by default.
[[ $# -le 1 && ${1-1} =~ ^[1-9][0-9]*(e[0-9])?$ ]] || usage
build native accuracy
run_timed native accuracy "$@"
