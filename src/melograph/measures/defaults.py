"""The defaults of the measures' options. Free of imports, so that `--help` can state them."""

# How far a listener blurs transitions together: the value of Kulkarni et al. (2024).
DEFAULT_ETA = 0.8
# Attempted swaps an edge in a null graph: twice what mixing takes on real music (`benchmarks/nulls.py`).
DEFAULT_SWAPS = 10
