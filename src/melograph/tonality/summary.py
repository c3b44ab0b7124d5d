"""A whole piece in a few numbers for each pitch class, from which its home key is judged.

A million tunes go through this, so each feature is one weighted count over all the notes at once.
"""

from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array, changes, ratio
from melograph.corpus.corpus import Corpus
from melograph.corpus.schema import PHRASE_END
from melograph.theory.pitches import SHARP
from melograph.tonality.steps import NO_SIGNATURE, signatures_at

# Shipped weights know features by their places here. The first are shares of a total over the piece.
PROFILES = (
    "time",
    "opening",
    "start",
    "closing",
    "end",
    "low",
    "low opening",
    "low closing",
    "downbeat",
    "pause",
)
MOVES = ("by a fourth", "by a semitone", "by a step down")
MARKS = ("first bass", "last bass", "first signature", "last signature")
# Then how often each class is heard at all, and two numbers that are the same for all 12.
N_FEATURES = len(PROFILES) + len(MOVES) + len(MARKS) + 3
SIGNATURES = slice(
    len(PROFILES) + len(MOVES) + MARKS.index("first signature"), len(PROFILES) + len(MOVES) + len(MARKS)
)

# The opening and the closing are this share of the piece. Its start and its end are as long as so many mean notes.
_OPENING_SHARE = 0.12
_START_NOTES = 5
_LONGEST_NOTE = 4  # mean notes; a drone counts no more than this
_THICKEST_LINE = 1.2  # notes at once, on average, which allows for a few double stops
_NO_PITCH = 128


class Summary(NamedTuple):
    """For each piece, with pitch classes counted up from its `origin`, which makes transposition exact.

    Attributes
    ----------
    origin : array of int, shape (pieces,)
        The pitch class of the bass at the end.
    features : array of float, shape (pieces, 12, N_FEATURES)
    time : array of float, shape (pieces, 12)
        The share of the sound that each class has.
    is_one_line : array of bool, shape (pieces,)
        Whether it sounds one note at a time, or hardly more.
    """

    origin: Array
    features: Array
    time: Array
    is_one_line: Array


def summary_of(corpus: Corpus) -> Summary:
    """Every piece must have notes. Repeats are not followed, so the caller unfolds them."""
    notes = corpus.notes
    owners = notes.owners
    firsts = notes.offsets[:-1]
    onset = notes["onset"]
    duration = np.maximum(notes["duration"], 1)

    first_onset = np.minimum.reduceat(onset, firsts)
    last_onset = np.maximum.reduceat(onset, firsts)
    sounds_last = (onset <= last_onset[owners]) & (onset + duration > last_onset[owners])
    first_bass = np.minimum.reduceat(
        np.where(onset == first_onset[owners], notes["pitch"], _NO_PITCH), firsts
    )
    last_bass = np.minimum.reduceat(np.where(sounds_last, notes["pitch"], _NO_PITCH), firsts)
    height = notes["pitch"] - last_bass[owners]
    cells = 12 * owners + height % 12

    def counted(weights: Array | None) -> Array:
        return np.bincount(cells, weights, 12 * len(corpus)).reshape(-1, 12)

    total_time = np.add.reduceat(duration, firsts)
    mean_note = total_time / notes.sizes
    span = last_onset - first_onset + mean_note
    weights = _weights(corpus, height, duration / mean_note[owners], first_onset, last_onset, mean_note, span)
    shares = {name: _as_shares(counted(values)) for name, values in weights.items()}

    last_rows = notes.offsets[1:] - 1
    marks = {
        "first bass": first_bass,
        "last bass": last_bass,
        "first signature": signatures_at(corpus, firsts),
        "last signature": signatures_at(corpus, last_rows),
    }
    # The mean number of notes that sound at once.
    thickness = total_time / (np.maximum.reduceat(onset + duration, firsts) - first_onset)
    columns = [
        *(2 * np.sqrt(shares[name]) for name in (*PROFILES, *MOVES)),
        *(_marked(name, marks[name], last_bass) for name in MARKS),
        np.log1p(np.minimum(counted(None), 8)) / 2,
        np.log2(np.clip(thickness, 1, 3))[:, None],
        np.log10(np.minimum(notes.sizes, 1000))[:, None] - 2,
    ]
    features = np.empty((len(corpus), 12, N_FEATURES), np.float32)
    for place, values in enumerate(columns):
        features[:, :, place] = values
    return Summary(last_bass % 12, features, shares["time"], thickness < _THICKEST_LINE)


def _weights(
    corpus: Corpus,
    height: Array,
    length: Array,
    first_onset: Array,
    last_onset: Array,
    mean_note: Array,
    span: Array,
) -> dict[str, Array]:
    """How much each note counts in each of the `PROFILES` and `MOVES`. Its `length` is in mean notes."""
    notes = corpus.notes
    owners = notes.owners
    time = np.minimum(length, _LONGEST_NOTE).astype(np.float32)
    since_start = (notes["onset"] - first_onset[owners]).astype(np.float32)
    to_end = (notes["onset"] - last_onset[owners]).astype(np.float32)

    def near(distance: Array, reach: Array) -> Array:
        fading = 1 + (distance / reach.astype(np.float32)[owners]) ** 2
        weights: Array = time / (fading * fading)
        return weights

    opening = near(since_start, _OPENING_SHARE * span)
    closing = near(to_end, _OPENING_SHARE * span)
    mean_height = np.add.reduceat(height, notes.offsets[:-1], dtype=np.int64) / notes.sizes
    lowness = np.clip(mean_height.astype(np.float32)[owners] - height, 0, 18)
    bass_move, top_move = _moves(corpus, height)
    return {
        "time": time,
        "opening": opening,
        "start": near(since_start, _START_NOTES * mean_note),
        "closing": closing,
        "end": near(to_end, _START_NOTES * mean_note),
        "low": time * lowness,
        "low opening": opening * lowness,
        "low closing": closing * lowness,
        "downbeat": (corpus.metre().offset == 0) & corpus.pieces["barred"].to_numpy()[owners],
        "pause": time * time * (1 + (notes["flags"] & PHRASE_END > 0)),
        "by a fourth": (bass_move == 5) | (bass_move == -7),
        "by a semitone": time * (top_move == 1),
        "by a step down": time * ((top_move == -1) | (top_move == -2)),
    }


def _moves(corpus: Corpus, height: Array) -> tuple[Array, Array]:
    """For the lowest and for the highest note of each onset in a part, the semitones from the one before; else 0."""
    notes = corpus.notes
    new_part = changes(notes.owners, notes["part"])
    new_onset = new_part | changes(notes["onset"])
    if new_onset.all():  # no chords, as in folk tunes
        move = np.where(new_part, 0, np.diff(height, prepend=0))
        return move, move

    firsts = np.flatnonzero(new_onset)
    step = np.cumsum(new_onset) - 1

    def of_edge(edge: Array) -> Array:
        move = np.where(new_part[firsts], 0, np.diff(edge, prepend=0))
        return np.where(height == edge[step], move[step], 0)

    return of_edge(np.minimum.reduceat(height, firsts)), of_edge(np.maximum.reduceat(height, firsts))


def _as_shares(counts: Array) -> Array:
    return ratio(counts, counts.sum(axis=1, keepdims=True), 0)


def _marked(name: str, values: Array, origin: Array) -> Array:
    """1 at the class of a pitch, or at the major tonic of a signature if there is one."""
    if not name.endswith("signature"):
        return np.asarray((values - origin)[:, None] % 12 == np.arange(12))
    is_known = values != NO_SIGNATURE
    marks: Array = ((SHARP * values - origin)[:, None] % 12 == np.arange(12)) & is_known[:, None]
    return marks
