"""A single line laid out in bars, with rests and ties, for the formats that are notation."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array
from melograph.corpus.corpus import Corpus
from melograph.corpus.spelling import spellings_of
from melograph.theory.metre import whole_meters
from melograph.theory.pitches import (
    LETTER_FIFTHS,
    MODE_FIFTHS,
    SHARP,
    UNSPELLED,
    nearest_spelling,
    spelling_name,
)

_MOST_ACCIDENTALS = 7
# On the line of fifths, the middle of a major scale is this far above its tonic.
_MIDDLE_OF_SCALE = 2
# The scale reaches this far to either side of its middle.
_HALF_OF_SCALE = 3


class Event(NamedTuple):
    """A note, or a rest if `letter` is empty, within one bar. `alter` is in semitones, and octave 4 has middle C."""

    bar: int
    ticks: int
    letter: str = ""
    alter: int = 0
    octave: int = 0
    tied_back: bool = False
    tied_on: bool = False


class Bar(NamedTuple):
    """Its `start` in ticks, and its `meter` as (count, unit)."""

    start: int
    meter: tuple[int, int]


class Notation:
    """One piece's line.

    Attributes
    ----------
    title, mode : str
    fifths : int
        The key signature: sharps, or flats if negative.
    quarter : int
        Ticks to a quarter note.
    tempo : int
        The first tempo, in quarter notes a minute.
    has_pickup : bool
    """

    def __init__(self, melody: Corpus) -> None:
        title, tonic, self.mode, tonic_name = melody.pieces.select(
            "title", "tonic", "mode", "tonic_name"
        ).row(0)
        self.title = title or ""
        self.fifths = _signature(tonic, self.mode, tonic_name)
        self.quarter = int(melody.resolution[0])
        self.tempo = round(60 / melody.tempos["quarter_seconds"][0])
        self.has_pickup = bool(melody.bars["lead"][0])
        self._notes = melody.notes.replace(spelling=_spellings(melody, self.fifths))
        self._end = int(melody.notes["onset"][-1] + melody.notes["duration"][-1])
        self._bars = list(self._every_bar(melody))

    def bars(self) -> list[tuple[tuple[int, int], list[Event]]]:
        """Each bar's meter and events."""
        by_bar = groupby(self._events(), lambda event: event.bar)
        return [(self._bars[bar].meter, list(events)) for bar, events in by_bar]

    def _every_bar(self, melody: Corpus) -> Iterator[Bar]:
        """The corpus keeps a row for each run of like bars. This gives them one by one."""
        runs = melody.bars
        counts, units = whole_meters(runs["count"], runs["unit"])
        stops = [*runs["onset"][1:].tolist(), self._end]
        for run, stop in enumerate(stops):
            onset, length, lead = (int(runs[name][run]) for name in ("onset", "length", "lead"))
            # A bar of free metre is given the quarter notes that it lasts.
            count = int(counts[run]) or max(round(length / self.quarter), 1)
            for barline in range(onset - lead, min(stop, self._end), length):
                yield Bar(max(barline, onset), (count, int(units[run])))

    def _events(self) -> Iterator[Event]:
        """Notes and the rests between them, cut at the barlines."""
        bar_stops = [*(bar.start for bar in self._bars[1:]), self._end]
        columns = [self._notes[name].tolist() for name in ("onset", "duration", "pitch", "spelling")]
        now = 0
        bar = 0
        for onset, duration, pitch, spelling in zip(*columns, strict=True):
            end = onset + duration
            letter, alter, octave = _spelled(pitch, spelling)
            while now < end:
                if now >= bar_stops[bar]:
                    bar += 1
                if now < onset:
                    stop = min(bar_stops[bar], onset)
                    yield Event(bar, stop - now)
                else:
                    stop = min(bar_stops[bar], end)
                    yield Event(
                        bar, stop - now, letter, alter, octave, tied_back=now > onset, tied_on=stop < end
                    )
                now = stop


def _spellings(melody: Corpus, fifths: int) -> Array:
    """Every note's spelling. One that has none follows the signature if it is in that scale, or else its context."""
    is_guess = melody.notes["spelling"] == UNSPELLED
    spelling = spellings_of(melody, np.arange(len(is_guess)))
    middle = fifths + _MIDDLE_OF_SCALE
    # The signature may be that of the enharmonic key.
    turned = spelling + 12 * round((middle - spelling.mean()) / 12)
    nearest = np.array([nearest_spelling(pitch, middle) for pitch in melody.notes["pitch"].tolist()])
    guess = np.where(np.abs(nearest - middle) <= _HALF_OF_SCALE, nearest, turned)
    return np.where(is_guess, guess, spelling)


def _spelled(pitch: int, spelling: int) -> tuple[str, int, int]:
    """A note's letter, alteration and octave."""
    name = spelling_name(spelling)
    alter = _alteration(name)
    return name[0], alter, (pitch - alter) // 12 - 1


def _alteration(name: str) -> int:
    """In semitones, of a name such as F# or Bb."""
    return name.count("#") - name[1:].count("b")


def _signature(tonic: int, mode: str, name: str) -> int:
    """The sharps of a key as it is named, or of its enharmonic key if that would take more than seven."""
    fifths = LETTER_FIFTHS[name[0]] + SHARP * _alteration(name) - MODE_FIFTHS[mode]
    if abs(fifths) <= _MOST_ACCIDENTALS:
        return fifths
    return nearest_spelling(tonic, MODE_FIFTHS[mode]) - MODE_FIFTHS[mode]
