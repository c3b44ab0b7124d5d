"""Songs reset as rough hymns in four parts, since none of the open corpora has choral music.

Without them, the network takes a unison of alto and tenor for a piano that doubles its singer.
"""

import numpy as np
from numpy.random import Generator

from melograph.features.melody.texture import BEAT, DOWNBEAT, HALF_BEAT, Notes

# The alto, tenor and bass lie about so many semitones under the tune.
_DEPTHS = (5, 11, 19)
_TIE_CHANCE = 0.25
# A voice goes so many semitones out of its way to avoid a unison.
_UNISON_COST = 3


def hymn(song: Notes, rng: Generator) -> Notes:
    """A song's tune in even notes, over three voices that sing the pitch classes of its accompaniment."""
    tune = np.flatnonzero(song.part == 0)
    centres = song.pitch[tune].mean() - np.array(_DEPTHS) * rng.uniform(0.7, 1.1)
    lengths = rng.choice([1, 2, 3], len(tune), p=[0.88, 0.09, 0.03])
    chords = []
    lower = centres
    for note in tune:
        sounds = (song.onset <= song.onset[note]) & (song.end > song.onset[note])
        classes = np.zeros(12, bool)
        classes[song.pitch[sounds] % 12] = True
        chord = [int(song.pitch[note])]
        for aim in (lower + centres) / 2 + rng.normal(0, 1.5, len(centres)):
            choices = np.arange(chord[-1] - 24, chord[-1] + 1)
            choices = choices[classes[choices % 12]]
            cost = np.abs(choices - aim) + _UNISON_COST * (choices == chord[-1])
            chord.append(choices[cost.argmin()])
        chords.append(chord)
        lower = np.array(chord[1:])

    passing = rng.uniform(0.05, 0.45)
    rows = [
        (*note, part)
        for part, pitches in enumerate(np.transpose(chords))
        for note in _voice(pitches.tolist(), lengths.tolist(), passing if part else passing / 2, rng)
    ]
    onset, end, pitch, part = (np.array(column) for column in zip(*rows, strict=True))
    accent = np.select([onset % 4 == 0, onset % 1 == 0], [DOWNBEAT, BEAT], HALF_BEAT)
    return Notes(onset, end, pitch, np.zeros_like(part), part, accent, played=False)


def _voice(pitches: list[int], lengths: list[int], passing: float, rng: Generator) -> list[list]:
    """The onset, end and pitch of each note, with some ties, and with passing notes by the chance `passing`."""
    notes: list[list] = []
    onset = 0.0
    for pitch, following, length in zip(pitches, [*pitches[1:], pitches[-1]], lengths, strict=True):
        end = onset + length
        if notes and notes[-1][2] == pitch and rng.random() < _TIE_CHANCE:
            notes[-1][1] = end
        else:
            notes.append([onset, end, pitch])
        if rng.random() < passing:
            notes[-1][1] = end - length / 2
            step = int(rng.integers(1, 3))
            notes.append([end - length / 2, end, pitch + (step if following > pitch else -step)])
        onset = end
    return notes
