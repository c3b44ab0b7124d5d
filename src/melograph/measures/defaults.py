"""The defaults of the measures' options. Free of imports, so that `--help` can state them."""

# How far a listener blurs transitions together: the value of Kulkarni et al. (2024).
DEFAULT_ETA = 0.8
# Attempted swaps an edge in a null graph: twice what mixing takes on real music (`benchmarks/nulls.py`).
DEFAULT_SWAPS = 10
# Notes in a window of equal length: most folk tunes fill one, and longer ones rank pieces much alike.
DEFAULT_LENGTH = 24
# The shortest walk that returns to a note by way of another.
LEAST_LENGTH = 3
# Notes of each voice in a window of counterpoint, in which a voice must have time to be answered.
LENGTH_OF_VOICES = 48
# How far back, in beats, a voice may look for what it imitates: four bars of 4/4.
DEFAULT_REACH = 16
# The most slides of a voice. Most pieces have fewer bars.
DEFAULT_SLIDES = 100
