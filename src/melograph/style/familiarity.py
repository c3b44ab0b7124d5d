"""How models of versions 1 and 2 judge a melody unfamiliar: by its pairs of successive intervals."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from melograph._util.arrays import Array, ratio
from melograph.features.lines import Lines
from melograph.style.blocks import Block
from melograph.style.figures import find_figures

# Leaps beyond an octave count as an octave. Saved models depend on this block, so it must not change.
_PAIRS = Block(
    "interval pairs", "interval", "melody", length=2, reach=1, lowest=-12, highest=12, clipped=True
)
N_PAIRS = _PAIRS.n_values**_PAIRS.length


@dataclass(frozen=True)
class Familiarity:
    """What each label's melodies are like.

    Attributes
    ----------
    pair_bits : array of float, shape (labels, N_PAIRS)
        The information of each pair of intervals under each label, in bits.
    strange_bits : float
        The mean bits a pair that 99% of the training pieces stay under, each held out of its own label.
    """

    pair_bits: Array
    strange_bits: float

    def least_bits(self, melodies: Lines) -> Array:
        """Each melody's mean bits a pair, under the label that suits it best. NaN if it has no pair."""
        (found,) = find_figures(melodies, [_PAIRS])
        owners = found.owners
        n_pieces = len(melodies.corpus)
        by_label = [np.bincount(owners, bits[found.codes], n_pieces) for bits in self.pair_bits]
        return ratio(np.min(by_label, axis=0), np.bincount(owners, minlength=n_pieces))
