"""The scale that melodies share, found from return times with none supplied."""

from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array, ratio

# Ornamental tones return at least this many times more rarely than the rarest structural one.
GAP = 5.0
# A gap after fewer tones would show only a drone or a reciting tone.
_FEWEST_TONES = 3
# The alignment can settle in a poor fit, so it is started from each of the longest tunes, and the best is kept.
_STARTS = 8
_ROUNDS = 20
# Added to each tone's count, so that one never heard is unlikely but not impossible.
_PRIOR_COUNT = 0.5
# Far more than any log count, so that a tune is placed first by how many of its notes are structural.
_STRUCTURAL_BONUS = 1000.0


class _Alignment(NamedTuple):
    log_likelihood: float
    pooled: Array


def shared_scale(heard: Array) -> tuple[Array, Array]:
    """The tones that tunes share once each is transposed to fit the rest.

    Parameters
    ----------
    heard : array of int, shape (tunes, 12)
        How often each tune has each degree above its final.

    Returns
    -------
    tones : array of bool, shape (12,)
        The structural tones, in no particular transposition. There are none if return times show no gap.
    final_places : array of int, shape (tunes,)
        Where among those 12 each tune's final lies.
    """
    # Shape (tunes, shifts, 12): each tune moved down by each number of semitones.
    transposed = np.stack([np.roll(heard, -shift, axis=1) for shift in range(12)], axis=1)
    longest = np.argsort(-heard.sum(axis=1), kind="stable")[:_STARTS]
    alignments = [_aligned(transposed, heard[tune]) for tune in longest]
    pooled = max(alignments, key=lambda alignment: alignment.log_likelihood).pooled

    tones = structural_tones(pooled)
    # Where a tune's notes fit the scale in two ways, the likelier one wins.
    preference = _STRUCTURAL_BONUS * tones + np.log(pooled + _PRIOR_COUNT)
    shift = (transposed @ preference).argmax(axis=1)
    return tones, -shift % 12


def _aligned(transposed: Array, pooled: Array) -> _Alignment:
    """In turn, transpose each tune to fit the pooled counts, and pool the tunes anew."""
    for _ in range(_ROUNDS):
        smoothed = pooled + _PRIOR_COUNT
        fits = transposed @ np.log(smoothed / smoothed.sum())
        pooled = transposed[np.arange(len(transposed)), fits.argmax(axis=1)].sum(axis=0)
    return _Alignment(fits.max(axis=1).sum(), pooled)


def structural_tones(counts: Array) -> Array:
    """Of tones heard so many times, those before the first wide gap in return times; none if there is no gap.

    >>> structural_tones(np.array([50, 8, 60, 45, 2])).tolist()
    [True, False, True, True, False]
    """
    n_notes = counts.sum()
    # A tone that is never heard is taken to return after twice all the notes.
    return_times = ratio(np.full(len(counts), n_notes), counts, 2 * n_notes)
    ranked = np.sort(return_times)
    for n_tones in range(_FEWEST_TONES, len(ranked)):
        if ranked[n_tones] >= GAP * ranked[n_tones - 1]:
            structural: Array = return_times < ranked[n_tones]
            return structural
    return np.zeros(len(counts), bool)
