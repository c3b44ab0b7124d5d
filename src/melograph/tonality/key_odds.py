"""The odds of each key at each step: the network's view, that of the chords, and the pull of the home key."""

import numpy as np

from melograph._util.arrays import Array
from melograph.tonality.chord_path import ChordPath
from melograph.tonality.evidence import Evidence
from melograph.tonality.progressions import Progressions, chances_by_chords, shipped_progressions

# All these were chosen on validation pieces.
# The network is good at ruling keys out, but too sure of its choice among the rest. So its log odds count fully below
# this probability, and less above.
PLAUSIBLE = 0.01
RULING_OUT_WEIGHT = 1.5
CHOOSING_WEIGHT = 0.4
# The chords' weight is multiplied by the square of their mean confidence, so that they say little of a lone line or of
# atonal music. They never make a key less likely than the second figure, since they know nothing of chromatic harmony.
CHORDS_WEIGHT = 1.2
LEAST_CHANCE = 0.002
# Music comes home. These log odds are added at the end, and fall by a factor of e over this share of the chords.
HOMECOMING = 2.0
HOMECOMING_SHARE = 0.15


def key_odds(
    evidence: Evidence, path: ChordPath, home: int, progressions: Progressions | None = None
) -> Array:
    """Shape (steps, 24): the log odds of each key. The home key counts from the evidence's origin, as they do."""
    if_plausible = np.log(np.exp(evidence.key) + PLAUSIBLE)
    by_network = CHOOSING_WEIGHT * if_plausible + RULING_OUT_WEIGHT * (evidence.key - if_plausible)

    chances = chances_by_chords(evidence, path, progressions or shipped_progressions())
    by_chords = CHORDS_WEIGHT * path.confidence.mean() ** 2 * np.log(chances + LEAST_CHANCE)
    share_to_come = np.linspace(1, 0, len(chances), endpoint=False)
    by_chords[:, home] += HOMECOMING * np.exp(-share_to_come / HOMECOMING_SHARE)

    lengths = np.diff(path.first_step, append=len(evidence.key))
    odds: Array = by_network + np.repeat(by_chords.astype(np.float32), lengths, axis=0)
    return odds
