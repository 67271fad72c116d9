# charts
# Redraws the charts in docs/ from earlier results.
#
# First run `networks`, and `layers` for native, n1, a55 and v2.
[ $# -eq 0 ] || usage
cmake/python.sh matplotlib
python bench/charts/draw.py
