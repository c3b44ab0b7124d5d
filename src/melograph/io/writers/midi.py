"""A single line as MIDI."""

import numpy as np
import symusic

from melograph._util.arrays import Array, changes
from melograph.corpus.corpus import Corpus
from melograph.theory.metre import whole_meters

# MIDI has 15 bits for the ticks of a quarter note. A finer piece is rounded to a number that 2 to 10 all divide.
_FINEST_RESOLUTION = (1 << 15) - 1
_ROUNDED_RESOLUTION = 20160
_VELOCITY = 80  # mezzo-forte
# In seconds a quarter note. MIDI's three bytes of microseconds hold no more.
_FASTEST = 0.01
_SLOWEST = 16
_GREATEST_COUNT = 255


def as_midi(melody: Corpus) -> bytes:
    """The bytes of a file for one piece, with its tempos and meters."""
    quarter = int(melody.resolution[0])
    score = symusic.Score(quarter if quarter <= _FINEST_RESOLUTION else _ROUNDED_RESOLUTION)

    def in_file_ticks(ticks: Array) -> Array:
        return np.asarray(np.rint(ticks * (score.tpq / quarter)), np.int32)

    notes = melody.notes
    onsets = in_file_ticks(notes["onset"])
    durations = in_file_ticks(notes["onset"] + notes["duration"]) - onsets
    velocities = np.full(len(notes), _VELOCITY, np.int8)
    track = symusic.Track("Melody")
    track.notes = symusic.Note.from_numpy(onsets, durations, notes["pitch"].astype(np.int8), velocities)
    score.tracks.append(track)

    tempo_onsets = in_file_ticks(melody.tempos["onset"].clip(0)).tolist()
    for onset, seconds in zip(tempo_onsets, melody.tempos["quarter_seconds"], strict=True):
        score.tempos.append(symusic.Tempo(onset, 60 / np.clip(seconds, _FASTEST, _SLOWEST)))

    bar_onsets = in_file_ticks(melody.bars["onset"])
    counts, units = whole_meters(melody.bars["count"], melody.bars["unit"])
    for run in np.flatnonzero(changes(counts, units)):
        count = int(counts[run])
        unit = int(units[run])
        if 0 < count <= _GREATEST_COUNT and unit.bit_count() == 1:  # MIDI's units are powers of 2
            score.time_signatures.append(symusic.TimeSignature(int(bar_onsets[run]), count, unit))
    return bytes(score.dumps_midi())
