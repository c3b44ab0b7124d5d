"""The pieces whose melody is plainly in one part. They need no model, and written ones no Numba."""

import numpy as np

from melograph._util.arrays import Array, changes, ranges
from melograph.corpus.corpus import Corpus
from melograph.corpus.timing import moments
from melograph.io.midi import NAMED_MELODY
from melograph.theory.instruments import PROGRAMS

NO_LEADER = -1
# A part that sings for under this share of the time of the busiest one only joins in, and is not the melody.
_LEAD_SHARE = 0.25
# Parts are single lines if at most this share of their notes sound with another of the same part.
# That allows for a closing chord, or a few bars divided.
_MOST_CROWDED = 0.1
# Bowed strings, brass and woodwind play single lines, however many double stops or divisions they have.
_LINE_INSTRUMENTS = (
    *range(PROGRAMS["violin"], PROGRAMS["harp"]),
    *range(PROGRAMS["trumpet"], PROGRAMS["square lead"]),
)


def leading_parts(corpus: Corpus) -> Array:
    """The part of each piece that has its melody, or `NO_LEADER` where the notes must decide.

    It is the top sung part, a first part that is named as the melody, a lone line, or the top of a written score of
    single lines.
    """
    notes = corpus.notes
    new_part = changes(notes.owners, notes["part"])
    starts = np.flatnonzero(new_part)
    leader, is_sung = _top_parts(corpus, starts)

    n_parts = np.bincount(notes.owners[starts], minlength=len(corpus))
    played = corpus.pieces["performed"].to_numpy()
    has_lines = _has_single_lines(corpus, _crowded_rows(corpus, new_part), n_parts)
    # The order of a MIDI file's tracks is only a guess, and its lyrics may lie on a track that holds everything.
    is_plain = np.where(played, np.where(n_parts > 1, is_sung, has_lines), is_sung | has_lines)

    in_doubt = np.flatnonzero(~is_plain & (n_parts > 1))
    for piece, names in zip(in_doubt, corpus.pieces["parts"].gather(in_doubt).to_list(), strict=True):
        top = leader[piece]
        is_plain[piece] = top < len(names) and NAMED_MELODY.fullmatch(names[top] or "") is not None
    return np.where(is_plain, leader, NO_LEADER)


def _top_parts(corpus: Corpus, starts: Array) -> tuple[Array, Array]:
    """Each piece's top sung part, or else its top part, and whether it is sung. Parts begin at the rows `starts`."""
    notes = corpus.notes
    owners = notes.owners[starts]
    is_lead = np.zeros(len(starts), bool)
    if notes["sung"].any():
        sung_time = np.add.reduceat(notes["duration"] * notes["sung"], starts, dtype=np.int64)
        most = np.zeros(len(corpus), np.int64)
        np.maximum.at(most, owners, sung_time)
        is_lead = (sung_time > 0) & (sung_time >= _LEAD_SHARE * most[owners])
    # Within each piece, lead singers come first and the parts otherwise stay in order.
    best_first = np.argsort(2 * owners + ~is_lead, kind="stable")
    best = best_first[changes(owners[best_first])]
    parts = np.zeros(len(corpus), np.int64)
    parts[owners[best]] = notes["part"][starts[best]]
    is_sung = np.zeros(len(corpus), bool)
    is_sung[owners[best]] = is_lead[best]
    return parts, is_sung


def _has_single_lines(corpus: Corpus, crowded: Array, n_parts: Array) -> Array:
    """Whether each piece's parts are single lines, in spite of the notes at the rows `crowded`."""
    notes = corpus.notes
    owners = notes.owners[crowded]
    # A lone part may be a whole quartet merged, whatever instruments its notes name.
    is_excused = (n_parts[owners] > 1) & np.isin(notes["instrument"][crowded], _LINE_INSTRUMENTS)
    has_few = np.bincount(owners[~is_excused], minlength=len(corpus)) <= _MOST_CROWDED * notes.sizes

    # A fiddle tune may have many double stops, but never two rhythms at once.
    is_apart = notes["onset"][crowded] != notes["onset"][crowded - 1]
    is_apart |= notes["duration"][crowded] != notes["duration"][crowded - 1]
    has_one_rhythm = np.bincount(owners[is_apart], minlength=len(corpus)) == 0
    has_lines: Array = has_few | (has_one_rhythm & (n_parts == 1) & ~corpus.pieces["performed"].to_numpy())
    return has_lines


def _crowded_rows(corpus: Corpus, new_part: Array) -> Array:
    """The rows of the notes that sound with earlier ones of their part.

    The slight overlaps of legato playing do not count: it must be over half of the note, or of the one before it.
    """
    notes = corpus.notes
    onset = notes["onset"]
    end = onset + notes["duration"]
    overlaps = np.flatnonzero((end[:-1] > onset[1:]) & ~new_part[1:])
    if not len(overlaps):
        return overlaps

    pieces = np.unique(notes.owners[overlaps])
    rows = ranges(notes.offsets[pieces], notes.sizes[pieces])
    part = np.cumsum(new_part[rows])
    starts = moments(part, onset[rows])
    ends = moments(part, end[rows])
    sounding_until = np.maximum.accumulate(ends)
    shared = np.minimum(sounding_until[:-1], ends[1:]) - starts[1:]
    length = notes["duration"][rows]
    crowded: Array = rows[1:][shared > np.minimum(length[1:], length[:-1]) // 2]
    return crowded
