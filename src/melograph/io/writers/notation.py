"""A piece laid out in staves, voices and bars, for the formats that are notation."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array
from melograph.corpus.corpus import Corpus
from melograph.corpus.sounding import in_force
from melograph.corpus.spelling import spellings_of
from melograph.io.writers.tidying import fine_quarter, tidied
from melograph.io.writers.values import Bar, Chord, Event, Metre, Tone
from melograph.notices import Notice, tell
from melograph.theory.metre import whole_meters
from melograph.theory.pitches import (
    LETTER_FIFTHS,
    MODE_FIFTHS,
    SHARP,
    UNSPELLED,
    nearest_spelling,
    spelling_name,
)

# Editors take no more voices on a staff.
_VOICES_A_STAFF = 4
_MIDDLE_C = 60
# A part with no clef gets two staves if a tenth of its notes lie under F3, and as many over G4.
_WIDE_PART = (53, 67)
_MOST_ACCIDENTALS = 7
# On the line of fifths, the middle of a major scale is this far above its tonic.
_MIDDLE_OF_SCALE = 2
# The scale reaches this far to either side of its middle.
_HALF_OF_SCALE = 3


class Clef(NamedTuple):
    """The MIDI `pitch` that it puts on a `line`, counted from the bottom."""

    pitch: int
    line: int


TREBLE = Clef(67, 2)
BASS = Clef(53, 4)


class Staff(NamedTuple):
    """`clefs` has one for each bar, and `voices` the events of each bar of each voice. The first is never empty."""

    name: str
    clefs: list[Clef]
    voices: list[list[list[Event]]]


class Notation:
    """One piece, at concert pitch.

    Attributes
    ----------
    title, composer, mode : str
    fifths : int
        The home key's signature: sharps, or flats if negative.
    quarter : int
        Ticks to a quarter note.
    tempo : int
        The first tempo, in quarter notes a minute.
    bars : list of Bar
    signatures : list of int
        The signature of each bar.
    staves : list of Staff
    """

    def __init__(self, piece: Corpus) -> None:
        about = piece.pieces.row(0, named=True)
        self.title = plain_text(about["title"])
        self.composer = plain_text(about["composer"])
        self.mode = about["mode"]
        self.fifths = _signature(about["tonic"], self.mode, about["tonic_name"])
        self.quarter = fine_quarter(int(piece.resolution[0]))
        self.tempo = max(round(60 / piece.tempos["quarter_seconds"][0]), 1)
        self._piece = piece
        self._scale = self.quarter // int(piece.resolution[0])
        self._onset, self._end = self._tidy_times()
        spelled = zip(piece.notes["pitch"].tolist(), _spellings(piece, self.fifths).tolist(), strict=True)
        self._tones = [_spelled(pitch, spelling) for pitch, spelling in spelled]

        self.bars = list(self._every_bar())
        self._starts = [bar.start for bar in self.bars]
        self._metres = [Metre(bar, self.quarter) for bar in self.bars]
        self.signatures = [self.fifths] * len(self.bars)
        # MIDI often states C major whatever the key, so only a score that is spelled is believed.
        if len(piece.signatures) and (piece.notes["spelling"] != UNSPELLED).any():
            stated = piece.signatures["fifths"].clip(-_MOST_ACCIDENTALS, _MOST_ACCIDENTALS)
            self.signatures = stated[self._in_force(piece.signatures["onset"])].tolist()
        self.staves = [
            staff
            for part in np.unique(piece.notes["part"]).tolist()
            for staff in self._staves(part, plain_text(about["parts"][part]))
        ]

    def silence(self, bar: int) -> list[Event]:
        """The rests that fill a bar."""
        return self._metres[bar].events([])

    def _in_force(self, onsets: Array) -> Array:
        """For each bar, which of some signs holds at its start."""
        return in_force(onsets * self._scale, np.array(self._starts)).clip(0)

    def _tidy_times(self) -> tuple[Array, Array]:
        notes = self._piece.notes
        lead = self._scale * int(self._piece.bars["lead"][0])
        onset = self._scale * notes["onset"]
        end = onset + self._scale * notes["duration"]
        tidy = np.zeros((2, len(notes)), np.int64)
        for part in np.unique(notes["part"]):
            own = notes["part"] == part
            tidy[:, own] = tidied(
                onset[own] + lead, end[own] + lead, self.quarter, is_played=self._piece.pieces["performed"][0]
            )
        tidy = (tidy - lead).clip(0)
        tell(Notice("rounded", count=int((tidy != [onset, end]).any(axis=0).sum())))
        return tidy[0], tidy[1]

    def _every_bar(self) -> Iterator[Bar]:
        """The corpus keeps a row for each run of like bars. This gives them one by one."""
        runs = self._piece.bars
        counts, units = whole_meters(runs["count"], runs["unit"])
        end = int(self._end.max())
        stops = [*(self._scale * runs["onset"][1:]).tolist(), None]
        for run, stop in enumerate(stops):
            onset, length, lead = (self._scale * int(runs[name][run]) for name in ("onset", "length", "lead"))
            # A bar of free metre is given the quarter notes that it lasts.
            meter = (
                (int(counts[run]), int(units[run]))
                if counts[run]
                else (max(round(length / self.quarter), 1), 4)
            )
            for downbeat in range(onset - lead, min(stop or end, end), length):
                yield Bar(
                    max(downbeat, onset), min(downbeat + length, stop or downbeat + length), downbeat, *meter
                )

    def _staves(self, part: int, name: str) -> Iterator[Staff]:
        notes = self._piece.notes
        rows = np.flatnonzero(notes["part"] == part)
        pitch = notes["pitch"][rows]
        clefs = self._piece.clefs.filter(self._piece.clefs["part"] == part)
        low, high = np.quantile(pitch, [0.1, 0.9])
        has_chords = len(np.unique(self._onset[rows])) < len(rows)
        if len(clefs):
            chosen = self._in_force(clefs["onset"])
            hands = [(rows, list(map(Clef, clefs["pitch"][chosen].tolist(), clefs["line"][chosen].tolist())))]
        elif has_chords and low < _WIDE_PART[0] and high > _WIDE_PART[1]:
            is_high = pitch >= _MIDDLE_C
            hands = [(rows[is_high], [TREBLE] * len(self.bars)), (rows[~is_high], [BASS] * len(self.bars))]
        else:
            hands = [(rows, [TREBLE if np.median(pitch) >= _MIDDLE_C else BASS] * len(self.bars))]

        for its_rows, its_clefs in hands:
            voices = self._voices(its_rows)
            for first in range(0, len(voices), _VOICES_A_STAFF):
                own = voices[first : first + _VOICES_A_STAFF]
                yield Staff(
                    name,
                    its_clefs,
                    [self._barred(chords, is_first=not place) for place, chords in enumerate(own)],
                )

    def _voices(self, rows: Array) -> list[list[Chord]]:
        """Chords in voices that never overlap. Each takes the first voice that is free, the highest chord first."""
        notes = self._piece.notes
        rows = rows[np.lexsort((-notes["pitch"][rows], notes["voice"][rows], self._onset[rows]))]
        together: dict[tuple[int, int, int], list[list[Tone]]] = defaultdict(lambda: [[]])
        for row in rows.tolist():
            chords = together[int(self._onset[row]), int(self._end[row]), notes["voice"][row]]
            # A unison cannot stand twice in one chord.
            if self._tones[row] in chords[-1]:
                chords.append([])
            chords[-1].insert(0, self._tones[row])

        voices: list[list[Chord]] = []
        for (start, stop, _), chords in together.items():
            for tones in chords:
                free = next((voice for voice in voices if voice[-1].stop <= start), None)
                if free is None:
                    voices.append(free := [])
                free.append(Chord(start, stop, tuple(tones)))
        return voices

    def _barred(self, chords: list[Chord], *, is_first: bool) -> list[list[Event]]:
        """One voice's events, bar by bar. Any but a staff's first has none in the bars where it is silent."""
        by_bar: list[list[Chord]] = [[] for _ in self.bars]
        for chord in chords:
            for bar in range(
                bisect_right(self._starts, chord.start) - 1, bisect_right(self._starts, chord.stop - 1)
            ):
                by_bar[bar].append(chord)
        return [
            metre.events(own) if own or is_first else []
            for metre, own in zip(self._metres, by_bar, strict=True)
        ]


def plain_text(text: str | None) -> str:
    """On one line, and without the control characters that XML forbids.

    >>> plain_text("Air\\x00 in\\nG")
    'Air in G'
    """
    return " ".join(re.sub(r"[\x00-\x1f\x7f\ufffe\uffff]", " ", text or "").split())


def _spellings(piece: Corpus, fifths: int) -> Array:
    """Every note's spelling. One that has none follows the signature if it is in that scale, or else its context."""
    is_guess = piece.notes["spelling"] == UNSPELLED
    spelling = spellings_of(piece, np.arange(len(is_guess)))
    middle = fifths + _MIDDLE_OF_SCALE
    # The signature may be that of the enharmonic key.
    turned = spelling + 12 * round((middle - spelling.mean()) / 12)
    nearest = np.array([nearest_spelling(pitch, middle) for pitch in piece.notes["pitch"].tolist()])
    guess = np.where(np.abs(nearest - middle) <= _HALF_OF_SCALE, nearest, turned)
    return np.where(is_guess, guess, spelling)


def _spelled(pitch: int, spelling: int) -> Tone:
    name = spelling_name(spelling)
    alter = _alteration(name)
    return Tone(name[0], alter, (pitch - alter) // 12 - 1)


def _alteration(name: str) -> int:
    """In semitones, of a name such as F# or Bb."""
    return name.count("#") - name[1:].count("b")


def _signature(tonic: int, mode: str, name: str) -> int:
    """The sharps of a key as it is named, or of its enharmonic key if that would take more than seven."""
    fifths = LETTER_FIFTHS[name[0]] + SHARP * _alteration(name) - MODE_FIFTHS[mode]
    if abs(fifths) <= _MOST_ACCIDENTALS:
        return fifths
    return nearest_spelling(tonic, MODE_FIFTHS[mode]) - MODE_FIFTHS[mode]
