"""When the next note will come. The linear mixture predicts each gap between onsets, as if it were a pitch."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from melograph._util.arrays import Array
from melograph.features.melodies import Melodies
from melograph.features.rhythm import GRID
from melograph.models.weights import shipped
from melograph.prediction.experts import Expert
from melograph.prediction.hearing import N_PITCHES
from melograph.prediction.linear_mixture import LinearMixture
from melograph.prediction.predictor import Prediction, Predictor, Wanted

# IDyOM's units of time in a quarter note.
IDYOM_GRID = 24
# Gaps are told apart in those units up to a whole note, and then in eighth notes.
_FINE_GAPS = 4 * IDYOM_GRID
_COARSE_STEP = IDYOM_GRID // 2

# The facts and anchors are those of the note before, so none may look at a length, which is the gap to be predicted.
TIMING_EXPERTS = (
    Expert("gap", "pitch", long=5, short=8),
    Expert("first gaps", "pitch", long=1, given=("progress", "metre")),
    Expert("change of gap", "interval", long=2, short=2),
    Expert("gap in bar", "pitch", long=5, short=6, given=("metre", "place")),
    Expert("gap in period", "pitch", long=2, short=2, given=("metre", "place", "bar of four")),
    Expert("bar before", "bar-back", long=2, short=1),
    Expert("two bars before", "two-bars-back", long=3, short=1),
    Expert("four bars before", "four-bars-back", long=3, short=1),
)


def gaps_of(melodies: Melodies) -> Array:
    """Each note's time since the last onset, in IDyOM's units; for a first note, since the downbeat."""
    notes = melodies.notes
    gaps = np.where(melodies.position > 0, np.diff(notes["onset"], prepend=0), notes["in_bar"])
    unit = GRID // IDYOM_GRID
    return np.asarray((gaps + unit // 2) // unit)


def as_gaps(melodies: Melodies) -> Melodies:
    """With each note's gap for its pitch, and the place of the note before for its own."""
    notes = melodies.notes
    gaps = gaps_of(melodies)
    symbols = np.where(
        gaps <= _FINE_GAPS, gaps, _FINE_GAPS + np.rint((gaps - _FINE_GAPS) / _COARSE_STEP).astype(int)
    )

    is_first = melodies.position == 0
    first = np.arange(len(notes)) - melodies.position
    before = np.arange(len(notes)) - ~is_first
    earlier = notes.gather(before)
    # Counted from the barline before the first note.
    onset = earlier["onset"] - notes["onset"][first] + notes["in_bar"][first]
    earlier["onset"] = np.where(is_first, 0, onset)
    earlier["in_bar"] = np.where(is_first, 0, earlier["in_bar"])
    earlier["pitch"] = symbols.clip(0, N_PITCHES - 1)
    return Melodies(melodies.ids, notes.replace(**earlier))


@cache
def _shipped_weights() -> dict[str, Array]:
    """For both memories together, and for each alone, as `scripts/fit_network` learns them."""
    return {memory: weights.astype(np.float64) for memory, weights in shipped("timing").items()}


class Timing(Predictor):
    """The mixture's model of onsets. It hears earlier onsets and the metre, and no pitch."""

    name = "mixture"
    targets = ("onset",)

    def __init__(self, training: Melodies) -> None:
        super().__init__(training)
        self._of_gaps = LinearMixture(as_gaps(training), "pitch", TIMING_EXPERTS, _shipped_weights()["both"])

    def settings(self) -> dict[str, Any]:
        """It has none."""
        return {}

    def _change(self, pieces: Array, change: int) -> None:
        self._of_gaps._change(pieces, change)

    def _ready_for(self, melodies: Melodies, wanted: Wanted) -> Callable[[Array], Prediction]:
        gaps = self._of_gaps.training if melodies is self.training else as_gaps(melodies)
        predict_gaps = self._of_gaps.ready_with(gaps, _shipped_weights()[wanted.memory or "both"])

        def predict_some(pieces: Array) -> Prediction:
            probability, entropy, _ = predict_gaps(pieces)
            return Prediction({"onset": probability["pitch"]}, {"onset": entropy["pitch"]}, None)

        return predict_some
