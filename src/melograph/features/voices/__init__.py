"""Voices: lines of single notes, as encoded where they are, and separated where they are not.

`timing` decides what sounds together. For notes that need separating, `cues` describes the links that a voice might
take, `network` gives each its chance, and `search` joins them into whole lines.
"""

import numpy as np

from melograph._util.arrays import Array, changes, distinct, representatives, row_keys
from melograph.corpus.corpus import Corpus
from melograph.features.lines import Lines
from melograph.features.voices.texture import Texture
from melograph.features.voices.timing import has_overlaps, heard_times

# A line that sounds for under this share of the time of its part's fullest only fills chords, and is never the top one.
_FILLING_SHARE = 0.25
# One with under this share of the notes of its part's fullest is a stray.
_STRAY_SHARE = 0.1


def voices(corpus: Corpus) -> Lines:
    """Every note in exactly one line, and no line with two notes at once.

    A part with no chords or overlaps is one line. In any other part, so is each encoded voice that has none, and the
    remaining notes are separated into as many lines as ever sound at once. Lines follow the order of their parts, and
    within a part they go from the top down. In a score of several parts, the few notes that only thicken one come
    after all the others, so that the voices of a fugue for three are lines 0, 1 and 2.

    Parameters
    ----------
    corpus : Corpus

    Returns
    -------
    Lines

    Examples
    --------
    >>> import polars as pl
    >>> from melograph import from_frame
    >>> sixths = from_frame(pl.DataFrame({"pitch": [64, 72, 65, 74], "onset": [0, 0, 1, 1], "duration": 1}))
    >>> lines = voices(sixths)
    >>> lines.pitch.tolist(), lines.numbers.tolist()
    ([72, 74, 64, 65], [0, 0, 1, 1])
    """
    notes = corpus.notes
    new_part = changes(notes.owners, notes["part"])
    part = np.cumsum(new_part) - 1
    onset, end = heard_times(corpus, part)
    every_note = np.ones(len(notes), bool)
    is_polyphonic = has_overlaps(part, onset, end)
    if not is_polyphonic.any():
        return Lines(corpus, np.arange(len(notes)), new_part, every_note)

    encoded = np.where(is_polyphonic, notes["voice"].astype(np.int64) - notes["voice"].min(), 0)
    needs_separating = has_overlaps(distinct(row_keys(part, encoded))[1], onset, end)
    voice = encoded.copy()
    tangled = np.flatnonzero(needs_separating)
    if len(tangled):
        # Imported here, so that music whose voices are all encoded never waits for Numba.
        from melograph.features.voices.separation import separated

        for rows in np.split(tangled, np.flatnonzero(changes(part[tangled]))[1:]):
            rows = rows[np.argsort(encoded[rows], kind="stable")]
            texture, order = Texture.of(notes["pitch"][rows], onset[rows], end[rows])
            voice[rows[order]] = separated(texture, encoded[rows[order]])

    line = distinct(row_keys(part, needs_separating, voice))[1]
    line = _places_from_the_top(line, part, notes["pitch"], notes["duration"])[line]
    line = _with_strays_last(line, part, notes.owners)[line]
    rows = np.argsort(row_keys(line, onset), kind="stable")
    return Lines(corpus, rows, changes(line[rows]), every_note)


def _places_from_the_top(line: Array, part: Array, pitch: Array, duration: Array) -> Array:
    """The place of each line, when those of a part are ordered by their mean pitch."""
    sizes = np.bincount(line)
    part_of_line = part[representatives(line, len(sizes))]
    # Heights are counted from the part's lowest note, so that rounding is the same in every key.
    lowest = np.minimum.reduceat(pitch, np.flatnonzero(changes(part)))
    height = np.bincount(line, pitch - lowest[part]) / sizes
    time_sounding = np.bincount(line, duration)
    fullest = np.maximum.reduceat(time_sounding, np.flatnonzero(changes(part_of_line)))
    only_fills = time_sounding < _FILLING_SHARE * fullest[part_of_line]

    candidates = np.lexsort((-height, only_fills, part_of_line))
    tops = candidates[changes(part_of_line)]
    height[tops] = np.inf
    return np.argsort(np.lexsort((-height, part_of_line)))


def _with_strays_last(line: Array, part: Array, owners: Array) -> Array:
    """The new place of each line. Lines are numbered through all the pieces, part by part."""
    sizes = np.bincount(line)
    first_note = representatives(line, len(sizes))
    new_part = changes(part[first_note])
    piece = owners[first_note]
    fullest = np.maximum.reduceat(sizes, np.flatnonzero(new_part))[np.cumsum(new_part) - 1]
    has_parts = np.bincount(piece, new_part)[piece] > 1
    is_stray = has_parts & ~new_part & (sizes < _STRAY_SHARE * fullest)
    return np.argsort(np.argsort(row_keys(piece, is_stray), kind="stable"))
