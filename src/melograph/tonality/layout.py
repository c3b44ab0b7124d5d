"""The shape of the tonality network, which its fitting script shares."""

from melograph.theory.chords import QUALITIES

# The network works at three scales of time, each this many times as coarse as the last.
POOLING = 4
# For each scale on the way down, and then back up, how many steps apart the neighbours of each block are.
BLOCKS_DOWN = ((1, 2), (1, 2), (1, 2, 4))
BLOCKS_UP = ((1, 2), (1, 1))

# What it says of each step and pitch class: how likely that is the tonic of the major and of the minor key, the tonic
# of a key to which the chord is applied, the root of each quality, and the bass; and whether a chord begins here.
KEY = slice(0, 2)
APPLIED = slice(2, 4)
CHORD = slice(4, 4 + len(QUALITIES))
BASS = CHORD.stop
BOUNDARY = BASS + 1
N_OUTPUTS = BOUNDARY + 1
