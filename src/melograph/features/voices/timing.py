"""When notes begin and end for the purpose of voices: a spread chord is one onset, and legato is no overlap."""

import numpy as np

from melograph._util.arrays import Array, changes, row_keys
from melograph.corpus.corpus import Corpus
from melograph.corpus.timing import moments

# A player holds a key until after the next is down. Up to this share of a note, and this long, is taken for legato.
_LEGATO_SHARE = 0.5
_LEGATO_SECONDS = 0.15
# A sequencer imitates that, but by less than a thirty-second note. A longer overlap is meant.
_SEQUENCED_SHARE = 0.25
_SEQUENCED_QUARTERS = 0.12
# A MIDI file was sequenced, not played, if this share of its onsets lie on a grid of so many to the quarter note.
_ON_GRID_SHARE = 0.9
_GRID = 24


def heard_times(corpus: Corpus, part: Array) -> tuple[Array, Array]:
    """The onset and end of every note in ticks, with the looseness of playing taken out. Scores keep their own.

    Parameters
    ----------
    corpus : Corpus
    part : array of int, shape (notes,)
        Each note's part, counted through all the pieces.
    """
    notes = corpus.notes
    onset = notes["onset"].copy()
    end = onset + notes["duration"]
    is_timed = corpus.pieces["performed"].to_numpy()
    if not is_timed[notes.sizes > 0].any():
        return onset, end

    resolution = corpus.resolution[notes.owners]
    on_grid = np.bincount(notes.owners, onset * _GRID % resolution == 0, len(corpus))
    is_played = (is_timed & (on_grid < _ON_GRID_SHARE * notes.sizes))[notes.owners]
    slack = np.minimum(_SEQUENCED_SHARE * notes["duration"], _SEQUENCED_QUARTERS * resolution)
    slack[~is_timed[notes.owners]] = 0

    played = np.flatnonzero(is_played)
    if len(played):
        starts = corpus.seconds(played)
        ends = corpus.seconds(played, end=True)
        share = _LEGATO_SECONDS / np.maximum(ends - starts, _LEGATO_SECONDS / _LEGATO_SHARE)
        slack[played] = share * notes["duration"][played]
        onset[played] = _chord_onsets(part[played], onset[played], starts, ends)
    return onset, end - _legato(part, onset, end, slack, is_played)


def _chord_onsets(part: Array, onset: Array, starts: Array, ends: Array) -> Array:
    """For played notes, the tick at which the first note of their chord begins."""
    # Imported here, so that written scores never wait for Numba.
    from melograph.features.performance import chord_starts

    # Notes on one tick are taken longest first, so that the order of the rows cannot matter.
    order = np.lexsort((-ends, onset, part))
    new_chord = chord_starts(changes(part), changes(part, onset), starts, ends[order])
    chord_onsets: Array = onset[new_chord][np.cumsum(new_chord) - 1]
    return chord_onsets


def _legato(part: Array, onset: Array, end: Array, slack: Array, is_played: Array) -> Array:
    """The ticks to take from each note, so that it ends at the first onset of its part that lies within its slack."""
    onsets = moments(part, onset)
    ends = moments(part, end)
    earliest = np.maximum(ends - slack.astype(np.int64), onsets + 1)
    following = np.append(onsets, ends.max())
    overlap = np.maximum(ends - following[np.searchsorted(onsets, earliest)], 0)
    # On a grid, a note that ends just as another begins is meant to be that long.
    is_exact = ~is_played & (np.append(onsets, -1)[np.searchsorted(onsets, ends)] == ends)
    return np.where(is_exact, 0, overlap)


def has_overlaps(group: Array, onset: Array, end: Array) -> Array:
    """For each note, whether any two notes of its group sound at once. Groups are numbered from 0."""
    order = np.argsort(row_keys(group, onset), kind="stable")
    earlier = order[:-1]
    later = order[1:]
    too_soon = (onset[later] < end[earlier]) | (onset[later] == onset[earlier])
    overlapping = np.zeros(group.max(initial=0) + 1, bool)
    overlapping[group[later[too_soon & (group[later] == group[earlier])]]] = True
    overlaps: Array = overlapping[group]
    return overlaps
