"""What the tracker hears: for each beat, a row of numbers that `tables.py` gives weights to.

A *step* of the tracker is a beat in which a note starts.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array

from melograph._util.arrays import Array, changes, cross_counts
from melograph.corpus.corpus import Corpus
from melograph.corpus.schema import PHRASE_END
from melograph.corpus.sounding import lowest_pitches, sounding_at
from melograph.corpus.timing import moments
from melograph.theory.profiles import in_every_key
from melograph.tonality.home import ABOVE_EVERY_PITCH
from melograph.tonality.tables import CHORD_TONES, FIRST_COLUMN, N_COLUMNS

# The shipped weights were fitted with the constants below. After changing one, refit them.

# A pedal note counts in only so many steps, which also bounds the work.
_MOST_STEPS_A_NOTE = 8
# A step has harmony, and so a bass, if its notes together fill more than so many beats. One line fills at most 1,
# and the margin allows for a player's overlaps.
_BEATS_FOR_HARMONY = 1.2
# A piece is a lone line if less than this share of its steps have harmony.
_SHARE_FOR_HARMONY = 0.2
# Length is the log of a piece's notes over this number, which lies between a chorale's and a madrigal's. It is kept
# within limits (150 to 1,800 notes), so that its effects are not carried far beyond the pieces they were fitted to.
_USUAL_NOTES = 400
_LOG_LENGTH_LIMITS = (-1, 1.5)
# A lone line gives no harmony to confirm a brief modulation, so it is read as a fairly long piece is.
_LOG_LENGTH_OF_A_LINE = 0.5
# How many observations an event counts as. Cadences and ends are few, but each says much about the key.
_PRESENCE_STRENGTH = 0.5
_CADENCE_STRENGTH = 2
_END_STRENGTH = 3
# Fits are rounded so that chords which tie in exact arithmetic tie here. The one with its root in the bass then wins.
_FIT_DECIMALS = 9
_ROOT_IN_BASS_BONUS = 1e-3
# Shape (kinds * roots, 12). Each row has length 1, so that a seventh chord gains nothing by having four tones.
_CHORD_TEMPLATES = in_every_key(
    *(np.isin(np.arange(12), tones) / len(tones) ** 0.5 for tones in CHORD_TONES.values())
)


class _Entries(NamedTuple):
    """Evidence for one table: in each of `steps`, a cell (12 * row + pitch class) gets a strength."""

    steps: Array
    cells: Array
    strengths: Array | float


class _Steps(NamedTuple):
    """The steps of all pieces. Times are `moments`, in ticks."""

    starts: Array
    offsets: Array  # where each piece's steps begin
    of_note: Array  # the step in which each note starts
    beat_of_note: Array  # the length of that beat


class _Sound(NamedTuple):
    """What sounds in each step."""

    profile: Array  # shape (steps, 12): the weight of each pitch class
    bass: Array  # the pitch class of the lowest note
    has_harmony: Array


@dataclass(frozen=True)
class Evidence:
    """All that the tracker knows of some pieces.

    Attributes
    ----------
    offsets : array of int, shape (pieces + 1,)
        Where each piece's steps begin.
    step_of_note : array of int, shape (notes,)
    features : sparse array, shape (steps, columns)
    log_length : array of float, shape (pieces,)
        0 for a piece of usual length.
    """

    offsets: Array
    step_of_note: Array
    features: csr_array
    log_length: Array

    @classmethod
    def of(cls, corpus: Corpus) -> Evidence:
        """The evidence in pieces that all have notes."""
        steps = _steps(corpus)
        sound = _sound(corpus, steps)
        phrase_ends = np.unique(steps.of_note[corpus.notes["flags"] & PHRASE_END > 0])
        entries = {
            **_pitch_classes(sound),
            "steps": _voice_moves(corpus, steps),
            **_harmony(sound, steps),
            "cadences": _bass_at(phrase_ends, sound, _CADENCE_STRENGTH),
            "first": _bass_at(steps.offsets[:-1], sound, _END_STRENGTH),
            "last": _bass_at(steps.offsets[1:] - 1, sound, _END_STRENGTH),
        }
        features = _as_matrix(entries, len(steps.starts))
        return cls(steps.offsets, steps.of_note, features, _log_length(corpus, steps, sound))

    def log_length_by_step(self) -> Array:
        """Shape (steps,): the `log_length` of each step's piece."""
        return np.repeat(self.log_length, np.diff(self.offsets))


def _steps(corpus: Corpus) -> _Steps:
    """Find the beats in which notes start. A beat shorter than a quarter note is taken as a quarter note."""
    notes = corpus.notes
    metre = corpus.metre()
    ticks_a_quarter = corpus.resolution[notes.owners]
    beat = np.maximum(metre.beat_length, 1) * ticks_a_quarter
    into_beat = np.rint(metre.offset * ticks_a_quarter) % beat
    # An upbeat may begin in the middle of a beat, whose start would lie before the piece's.
    beat_start = np.maximum(notes["onset"] - into_beat, 0).astype(np.int64)
    starts, step_of_note = np.unique(moments(notes.owners, beat_start), return_inverse=True)
    piece_starts = moments(np.arange(len(corpus) + 1), np.zeros(1, np.int64))
    return _Steps(starts, np.searchsorted(starts, piece_starts), step_of_note, beat)


def _sound(corpus: Corpus, steps: _Steps) -> _Sound:
    """Gather the notes that start in each step or are held into it."""
    notes = corpus.notes
    n_steps = len(steps.starts)
    onset = corpus.moments()
    end = onset + np.maximum(notes["duration"], 1)
    # One entry for each pair of a note and a step in which it sounds.
    note, step = sounding_at(steps.starts, steps.starts[steps.of_note], end, _MOST_STEPS_A_NOTE)
    pitch = notes["pitch"][note].astype(np.int64)

    ticks_left = end[note] - np.maximum(onset[note], steps.starts[step])
    share_of_beat = np.minimum(ticks_left / steps.beat_of_note[note], 1)
    # Roots, so that a short note is not lost beside a long one, nor a thin texture beside a thick one.
    weight = np.sqrt(share_of_beat)
    has_harmony = np.bincount(step, weight**2) > _BEATS_FOR_HARMONY
    weight /= np.sqrt(np.bincount(step, weight))[step]
    return _Sound(
        profile=cross_counts(step, pitch % 12, (n_steps, 12), weight),
        bass=lowest_pitches(step, pitch, n_steps, ABOVE_EVERY_PITCH) % 12,
        has_harmony=has_harmony,
    )


def _pitch_classes(sound: _Sound) -> dict[str, _Entries]:
    """How much each pitch class sounds, and whether it does at all."""
    step, pitch_class = np.nonzero(sound.profile)
    return {
        "profile": _Entries(step, pitch_class, sound.profile[step, pitch_class]),
        "present": _Entries(step, pitch_class, _PRESENCE_STRENGTH),
    }


def _voice_moves(corpus: Corpus, steps: _Steps) -> _Entries:
    """Each voice's moves, counted in the step where they arrive. Between chords, the top note leads to the bottom."""
    notes = corpus.notes
    order = np.lexsort((notes["pitch"], notes["onset"], notes["voice"], notes["part"], notes.owners))
    new_voice = changes(notes.owners[order], notes["part"][order], notes["voice"][order])
    arrivals = np.flatnonzero(~new_voice & changes(notes["onset"][order]))

    pitch_class = notes["pitch"][order].astype(np.int64) % 12
    step = steps.of_note[order[arrivals]]
    # Many moves in one beat count for more than one move, but not in proportion.
    strength = np.bincount(step)[step] ** -0.5
    return _Entries(step, 12 * pitch_class[arrivals - 1] + pitch_class[arrivals], strength)


def _harmony(sound: _Sound, steps: _Steps) -> dict[str, _Entries]:
    """Chords, and the moves of bass and root between neighbouring steps that both have harmony."""
    continues = sound.has_harmony & np.roll(sound.has_harmony, 1)
    continues[steps.offsets[:-1]] = False
    chord, is_clear = _chords(sound)
    root = chord % 12

    bass_moves = np.flatnonzero(continues)
    root_moves = np.flatnonzero(continues & changes(root) & is_clear & np.roll(is_clear, 1))
    return {
        "bass steps": _Entries(bass_moves, 12 * sound.bass[bass_moves - 1] + sound.bass[bass_moves], 1),
        "chords": _Entries(np.flatnonzero(is_clear), chord[is_clear], 1),
        "root steps": _Entries(root_moves, 12 * root[root_moves - 1] + root[root_moves], 1),
    }


def _chords(sound: _Sound) -> tuple[Array, Array]:
    """The chord (12 * kind + root) that fits each step best, and whether it has harmony and no chord fits as well."""
    fits = (sound.profile**2 @ _CHORD_TEMPLATES.T).round(_FIT_DECIMALS)
    roots = np.arange(len(_CHORD_TEMPLATES)) % 12
    fits += _ROOT_IN_BASS_BONUS * (roots == sound.bass[:, None])
    n_best = (fits == fits.max(axis=1, keepdims=True)).sum(axis=1)
    return fits.argmax(axis=1), sound.has_harmony & (n_best == 1)


def _bass_at(steps: Array, sound: _Sound, strength: float) -> _Entries:
    """The bass in those of these steps that have one."""
    with_bass = steps[sound.has_harmony[steps]]
    return _Entries(with_bass, sound.bass[with_bass], strength)


def _as_matrix(entries: dict[str, _Entries], n_steps: int) -> csr_array:
    """Lay the tables' entries side by side. Entries in one place are summed."""
    rows = np.concatenate([one.steps for one in entries.values()])
    columns = np.concatenate([FIRST_COLUMN[name] + one.cells for name, one in entries.items()])
    values = np.concatenate([np.broadcast_to(one.strengths, len(one.steps)) for one in entries.values()])
    return coo_array((values, (rows, columns)), (n_steps, N_COLUMNS)).tocsr()


def _log_length(corpus: Corpus, steps: _Steps, sound: _Sound) -> Array:
    n_with_harmony = np.add.reduceat(sound.has_harmony, steps.offsets[:-1], dtype=int)
    is_a_line = n_with_harmony < _SHARE_FOR_HARMONY * np.diff(steps.offsets)
    by_notes = np.log(corpus.notes.sizes / _USUAL_NOTES).clip(*_LOG_LENGTH_LIMITS)
    return np.where(is_a_line, _LOG_LENGTH_OF_A_LINE, by_notes)
