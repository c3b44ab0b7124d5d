"""One piece's notes in the order, and in the units, in which the network takes them."""

from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array, changes
from melograph.corpus.corpus import Corpus
from melograph.features.performance import chord_starts

# Where a note falls in its bar, from the weakest place to the strongest.
NO_METRE, OFF_BEAT, HALF_BEAT, BEAT, DOWNBEAT = range(5)
# No note counts as shorter than this many mean steps, so that every length has a logarithm.
_SHORTEST = 0.02
# Leaps beyond an octave say no more about a part than an octave does.
_WIDEST_LEAP = 12


class Notes(NamedTuple):
    """All that is known of the notes of a piece, in any order. Each array has a value for each note.

    Attributes
    ----------
    onset, end : array of float
        In seconds if the piece is `played`, and otherwise in quarter notes.
    pitch, velocity, part : array of int
        Velocities that are all alike say nothing.
    accent : array of int
        From `NO_METRE` to `DOWNBEAT`.
    played : bool
    """

    onset: Array
    end: Array
    pitch: Array
    velocity: Array
    part: Array
    accent: Array
    played: bool

    def take(self, which: Array | slice) -> "Notes":
        """Some of the notes."""
        columns = (self.onset, self.end, self.pitch, self.velocity, self.part, self.accent)
        onset, end, pitch, velocity, part, accent = (column[which] for column in columns)
        return Notes(onset, end, pitch, velocity, part, accent, self.played)


class Texture(NamedTuple):
    """A piece's notes step by step, each chord from the bottom up. A step is the notes that begin together.

    Attributes
    ----------
    order : array of int, shape (notes,)
        Each note's place in the `Notes` that it came from.
    step : array of int, shape (notes,)
    onset, end, step_onset : array of float, shape (notes,)
        In mean steps from the first note, so that neither tempo nor note values matter.
    pitch : array of int, shape (notes,)
        Semitones above the lowest note. Nothing else is kept of pitch, so transposition changes nothing.
    velocity : array of float, shape (notes,)
        Less the piece's mean.
    part, accent : array of int, shape (notes,)
        Parts are numbered without gaps.
    part_traits : array of float, shape (parts, 8)
        See `_part_traits`.
    pitch_share, class_share : array of float
        The share of the notes that have each pitch, and each pitch class.
    mean_pitch, velocity_spread : float
    step_seconds : float
        The length of a mean step, or 0 in a written piece.
    """

    order: Array
    step: Array
    onset: Array
    end: Array
    step_onset: Array
    pitch: Array
    velocity: Array
    part: Array
    accent: Array
    part_traits: Array
    pitch_share: Array
    class_share: Array
    mean_pitch: float
    velocity_spread: float
    step_seconds: float


def notes_of(corpus: Corpus) -> list[Notes]:
    """The notes of each piece. A score has its metre, and a performance its velocities.

    The barlines of a MIDI file are too often wrong to be of use, and a score's dynamics hold for whole parts.
    """
    notes = corpus.notes
    performed = corpus.pieces["performed"].to_numpy()
    played = performed[notes.owners]
    onset = corpus.quarters("onset")
    end = (notes["onset"] + notes["duration"]) / corpus.resolution[notes.owners]
    if played.any():
        onset[played] = corpus.seconds(np.flatnonzero(played))
        end[played] = corpus.seconds(np.flatnonzero(played), end=True)

    accent = np.full(len(notes), NO_METRE)
    barred = np.flatnonzero(~played & corpus.pieces["barred"].to_numpy()[notes.owners])
    if len(barred):
        metre = corpus.metre(barred)
        beats = metre.beat - 1
        places = [metre.count == 0, beats == 0, beats % 1 == 0, metre.offset % 0.5 == 0]
        accent[barred] = np.select(places, [NO_METRE, DOWNBEAT, BEAT, HALF_BEAT], OFF_BEAT)

    velocity = np.where(played, notes["velocity"], 0)
    whole = Notes(onset, end, notes["pitch"], velocity, notes["part"], accent, played=False)
    return [
        whole.take(slice(start, stop))._replace(played=bool(is_played))
        for start, stop, is_played in zip(notes.offsets[:-1], notes.offsets[1:], performed, strict=True)
    ]


def texture_of(notes: Notes) -> Texture:
    """Sort and scale the notes of a piece, which must have some."""
    # Sorted on every column, since the order of a merged file's notes would betray the tracks that they came from.
    order = np.lexsort((notes.part, notes.velocity, notes.end, notes.pitch, notes.onset))
    new_step = changes(notes.onset[order])
    if notes.played:
        is_first = np.arange(len(order)) == 0
        new_step = chord_starts(is_first, new_step, notes.onset[order], notes.end[order])
    step = np.cumsum(new_step) - 1
    step_onsets = notes.onset[order[new_step]]
    if notes.played:
        order = order[np.lexsort((notes.pitch[order], step))]
    notes = notes.take(order)

    gaps = np.diff(step_onsets)
    mean_step = float(np.exp(np.log(gaps).mean())) if len(gaps) else 1.0
    onset = (notes.onset - step_onsets[0]) / mean_step
    end = np.maximum((notes.end - step_onsets[0]) / mean_step, onset + _SHORTEST)
    pitch = notes.pitch.astype(np.int64) - int(notes.pitch.min())
    velocity = notes.velocity - notes.velocity.mean()
    part = (np.cumsum(np.bincount(notes.part) > 0) - 1)[notes.part]
    return Texture(
        order=order,
        step=step,
        onset=onset,
        end=end,
        step_onset=((step_onsets - step_onsets[0]) / mean_step)[step],
        pitch=pitch,
        velocity=velocity,
        part=part,
        accent=notes.accent.astype(np.int64),
        part_traits=_part_traits(part, step, pitch, end - onset, velocity),
        pitch_share=np.bincount(pitch) / len(pitch),
        class_share=np.bincount(pitch % 12, minlength=12) / len(pitch),
        mean_pitch=float(pitch.mean()),
        velocity_spread=float(velocity.std()),
        step_seconds=mean_step if notes.played else 0.0,
    )


def top_notes(texture: Texture, part: int) -> Array:
    """The places in a texture of one part's highest note in each step."""
    own = np.flatnonzero(texture.part == part)
    tops: Array = own[np.roll(changes(texture.step[own]), -1)]
    return tops


def _part_traits(part: Array, step: Array, pitch: Array, length: Array, velocity: Array) -> Array:
    """What each part is like over the whole piece, in numbers of about unit size. A lone part has zeros."""
    sizes = np.bincount(part)
    if len(sizes) == 1:
        return np.zeros((1, 8))

    def mean(values: Array) -> Array:
        means: Array = np.bincount(part, values) / sizes
        return means

    by_part = np.argsort(part, kind="stable")
    in_chord = np.empty(len(part))
    in_chord[by_part] = ~changes(part[by_part], step[by_part])
    leap = np.empty(len(part))
    leap[by_part] = np.abs(np.diff(pitch[by_part], prepend=pitch[by_part[0]]))
    height = mean(pitch)
    traits = (
        np.ones(len(sizes)),
        (height - pitch.mean()) / 12,
        (height - height.max()) / 12,
        3 * mean(in_chord),
        2 * mean(1 - in_chord) * sizes / (step[-1] + 1),  # the share of the steps in which it strikes
        mean(np.log(length)),
        mean(np.minimum(leap, _WIDEST_LEAP)) / 3 - 1,
        mean(velocity) / 16,
    )
    return np.column_stack(traits)
