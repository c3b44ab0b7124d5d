"""Whether a melody is like any that a model was trained on, judged by its pairs of successive intervals."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from melograph._util.arrays import Array, cross_counts, distinct, ratio, row_keys
from melograph.features.lines import Lines
from melograph.style.blocks import Block
from melograph.style.figures import find_figures

# Leaps beyond an octave count as an octave. Saved models depend on this block, so it must not change.
_PAIRS = Block(
    "interval pairs", "interval", "melody", length=2, reach=1, lowest=-12, highest=12, clipped=True
)
N_PAIRS = _PAIRS.n_values**_PAIRS.length
# Added to every count, so that a pair which a label never has costs many bits but not infinitely many.
_PSEUDOCOUNT = 0.1
# The share of the training pieces that would themselves be called unfamiliar.
_STRANGEST_SHARE = 0.01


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

    @classmethod
    def fit(cls, melodies: Lines, labels: Array) -> Familiarity:
        """From melodies of at least three notes, and each one's label, from 0."""
        (found,) = find_figures(melodies, [_PAIRS])
        pairs = found.codes
        owners = found.owners
        counts = cross_counts(labels[owners], pairs, (labels.max() + 1, N_PAIRS)) + _PSEUDOCOUNT
        totals = counts.sum(axis=1)

        # A piece is scored without its own counts, as a new one would be.
        _, pair_in_piece = distinct(row_keys(owners, pairs))
        own_counts = np.bincount(pair_in_piece)[pair_in_piece]
        own_totals = np.bincount(owners)
        held_out = (counts[labels[owners], pairs] - own_counts) / (totals[labels] - own_totals)[owners]
        mean_bits = np.bincount(owners, -np.log2(held_out)) / own_totals

        pair_bits = -np.log2(counts / totals[:, None])
        return cls(pair_bits, float(np.quantile(mean_bits, 1 - _STRANGEST_SHARE)))

    def least_bits(self, melodies: Lines) -> Array:
        """Each melody's mean bits a pair, under the label that suits it best. NaN if it has no pair."""
        (found,) = find_figures(melodies, [_PAIRS])
        owners = found.owners
        n_pieces = len(melodies.corpus)
        by_label = [np.bincount(owners, bits[found.codes], n_pieces) for bits in self.pair_bits]
        return ratio(np.min(by_label, axis=0), np.bincount(owners, minlength=n_pieces))
