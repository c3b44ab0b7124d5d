"""A piece as MIDI."""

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


def as_midi(piece: Corpus) -> bytes:
    """The bytes of a file for one piece, with a track for each part, and its tempos and meters."""
    quarter = int(piece.resolution[0])
    score = symusic.Score(quarter if quarter <= _FINEST_RESOLUTION else _ROUNDED_RESOLUTION)

    def in_file_ticks(ticks: Array) -> Array:
        return np.asarray(np.rint(ticks * (score.tpq / quarter)), np.int32)

    notes = piece.notes
    onsets = in_file_ticks(notes["onset"])
    durations = np.maximum(in_file_ticks(notes["onset"] + notes["duration"]) - onsets, 1)
    velocities = np.where(notes["velocity"] > 0, notes["velocity"], _VELOCITY).astype(np.int8)
    for part, name in enumerate(piece.pieces["parts"][0]):
        own = np.flatnonzero(notes["part"] == part)
        if len(own):
            track = symusic.Track(name, program=max(int(notes["instrument"][own[0]]), 0))
            pitches = notes["pitch"][own].astype(np.int8)
            track.notes = symusic.Note.from_numpy(onsets[own], durations[own], pitches, velocities[own])
            score.tracks.append(track)

    tempo_onsets = in_file_ticks(piece.tempos["onset"].clip(0)).tolist()
    for onset, seconds in zip(tempo_onsets, piece.tempos["quarter_seconds"], strict=True):
        score.tempos.append(symusic.Tempo(onset, 60 / np.clip(seconds, _FASTEST, _SLOWEST)))

    bar_onsets = in_file_ticks(piece.bars["onset"])
    counts, units = whole_meters(piece.bars["count"], piece.bars["unit"])
    for run in np.flatnonzero(changes(counts, units)):
        count = int(counts[run])
        unit = int(units[run])
        if 0 < count <= _GREATEST_COUNT and unit.bit_count() == 1:  # MIDI's units are powers of 2
            score.time_signatures.append(symusic.TimeSignature(int(bar_onsets[run]), count, unit))
    return bytes(score.dumps_midi())
