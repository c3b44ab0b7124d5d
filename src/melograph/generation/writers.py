"""Melodies as MIDI, MusicXML or ABC."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import groupby
from math import gcd
from typing import NamedTuple

import numpy as np
import symusic
from lxml import etree
from lxml.builder import E

from melograph._util.errors import UsageError
from melograph._util.files import PathLike, atomic, output_suffix
from melograph.choices import SCORE_SUFFIXES
from melograph.corpus.corpus import Corpus
from melograph.generation.generate import melody_alone
from melograph.theory.metre import whole_meters
from melograph.theory.pitches import (
    LETTER_FIFTHS,
    MODE_FIFTHS,
    SHARP,
    UNSPELLED,
    nearest_spelling,
    signature,
    spelling_name,
)


class _Event(NamedTuple):
    """A note, or a rest if `letter` is empty, within one bar."""

    bar: int
    ticks: int
    letter: str = ""
    alter: int = 0
    octave: int = 0
    tied_back: bool = False
    tied_on: bool = False


def _signature(tonic: int, mode: str, name: str) -> int:
    """The sharps of a key as it is named, or of its enharmonic key if that would take more than seven."""
    spelling = LETTER_FIFTHS[name[0]] + SHARP * (name.count("#") - name[1:].count("b"))
    fifths = spelling - MODE_FIFTHS[mode]
    return fifths if abs(fifths) <= 7 else nearest_spelling(tonic, MODE_FIFTHS[mode]) - MODE_FIFTHS[mode]


class _Notation:
    def __init__(self, melody: Corpus) -> None:
        self.melody, self.quarter = melody, int(melody.resolution[0])
        self.title, self.tonic, self.mode = melody.pieces.select("title", "tonic", "mode").row(0)
        self.fifths = _signature(self.tonic, self.mode, melody.pieces["tonic_name"][0])
        self.tempo = round(60 / melody.tempos["quarter_seconds"][0])
        self.end = int(melody.notes["onset"][-1] + melody.notes["duration"][-1])
        rows = list(
            zip(
                *(melody.bars[name].tolist() for name in ("onset", "length", "lead")),
                *(column.tolist() for column in whole_meters(melody.bars["count"], melody.bars["unit"])),
                strict=True,
            )
        )
        self.bars = [
            (max(start, onset), count or max(round(length / self.quarter), 1), unit)
            for (onset, length, lead, count, unit), stop in zip(
                rows, [*(row[0] for row in rows[1:]), self.end], strict=True
            )
            for start in range(onset - lead, min(stop, self.end), length)
        ]

    def events(self) -> Iterator[_Event]:
        notes, now, bar = self.melody.notes, 0, 0
        stops = [*(start for start, *_ in self.bars[1:]), self.end]
        for onset, duration, pitch, spelling in zip(
            *(notes[n].tolist() for n in ("onset", "duration", "pitch", "spelling")), strict=True
        ):
            name = spelling_name(
                nearest_spelling(pitch, self.fifths + 2) if spelling == UNSPELLED else spelling
            )
            alter = name.count("#") - name.count("b")
            while now < onset + duration:
                bar += now >= stops[bar]
                stop = min(stops[bar], onset if now < onset else onset + duration)
                note = name[0], alter, (pitch - alter) // 12 - 1, now > onset, stop < onset + duration
                yield _Event(bar, stop - now) if now < onset else _Event(bar, stop - now, *note)
                now = stop


def _abc(notation: _Notation, number: int) -> str:
    key, meter, bars = signature(notation.fifths), notation.bars[0][1:], []
    tonic = spelling_name(notation.fifths + MODE_FIFTHS[notation.mode])
    title = " ".join((notation.title or "").replace("%", "").split())
    for bar, events in groupby(notation.events(), lambda event: event.bar):
        words, altered = [], set()
        for event in events:
            # Readers disagree on how far an accidental carries, so it is always written again.
            if event.letter and event.alter != key[event.letter]:
                altered.add(event.letter)
            sign = ("^" * event.alter + "_" * -event.alter or "=") * (event.letter in altered)
            letter = (
                event.letter.lower() + "'" * (event.octave - 5)
                if event.octave > 4
                else event.letter + "," * (4 - event.octave)
            )
            length = Fraction(2 * event.ticks, notation.quarter)
            words.append(
                (sign + letter if event.letter else "z") + str(length) * (length != 1) + "-" * event.tied_on
            )
        change = "\nM:{}/{}\n".format(*notation.bars[bar][1:]) * (notation.bars[bar][1:] != meter)
        meter = notation.bars[bar][1:]
        bars.append(change + " ".join(words) + " |" + ("\n" if bar % 4 == 3 else " "))
    header = "X:{}\nT:{}\nM:{}/{}\nL:1/8\nQ:1/4={}\n".format(
        number, title, *notation.bars[0][1:], notation.tempo
    )
    mode = {"major": "maj", "minor": "m"}.get(notation.mode, notation.mode[:3])
    return f"{header}K:{tonic}{mode}\n" + "".join(bars).replace("\n\n", "\n").rstrip() + "]\n"


def _musicxml(notation: _Notation) -> bytes:
    events, part, meter = list(notation.events()), E.part(id="P1"), None
    unit = gcd(notation.quarter, *(event.ticks for event in events))
    for bar, own in groupby(events, lambda event: event.bar):
        measure = E.measure(
            attributes := E.attributes(), number=str(bar + (not notation.melody.bars["lead"][0]))
        )
        if not bar:
            attributes.extend(
                [
                    E.divisions(str(notation.quarter // unit)),
                    E.key(E.fifths(str(notation.fifths)), E.mode(notation.mode)),
                ]
            )
            measure.append(E.sound(tempo=str(notation.tempo)))
        if meter != (meter := notation.bars[bar][1:]):
            attributes.append(E.time(E.beats(str(meter[0])), E("beat-type", str(meter[1]))))
        for event in own:
            pitch = E.pitch(E.step(event.letter), E.alter(str(event.alter)), E.octave(str(event.octave)))
            ties = ["stop"] * event.tied_back + ["start"] * event.tied_on
            note = E.note(
                pitch if event.letter else E.rest(),
                E.duration(str(event.ticks // unit)),
                *(E.tie(type=t) for t in ties),
            )
            note.extend([E.notations(*(E.tied(type=t) for t in ties))] if ties else [])
            measure.append(note)
        part.append(measure)
    listing = E("part-list", E("score-part", E("part-name", "Melody"), id="P1"))
    score = E("score-partwise", E("movement-title", notation.title or ""), listing, part, version="4.0")
    return etree.tostring(score, xml_declaration=True, encoding="UTF-8", pretty_print=True)


def _midi(melody: Corpus) -> bytes:
    notes, quarter = melody.notes, int(melody.resolution[0])
    score = symusic.Score(quarter if quarter < 1 << 15 else 20160)

    def ticks(values: np.ndarray) -> np.ndarray:
        return np.asarray(np.rint(values * (score.tpq / quarter)), np.int32)

    track, onsets = symusic.Track("Melody"), ticks(notes["onset"])
    loudness = np.full(len(notes), 80, np.int8)
    track.notes = symusic.Note.from_numpy(
        onsets, ticks(notes["onset"] + notes["duration"]) - onsets, notes["pitch"].astype(np.int8), loudness
    )
    score.tracks.append(track)
    for at, pace in zip(
        ticks(melody.tempos["onset"].clip(0)).tolist(), melody.tempos["quarter_seconds"], strict=True
    ):
        score.tempos.append(symusic.Tempo(at, 60 / np.clip(pace, 0.01, 16)))
    meters = zip(
        ticks(melody.bars["onset"]).tolist(),
        *(column.tolist() for column in whole_meters(melody.bars["count"], melody.bars["unit"])),
        strict=True,
    )
    for (count, unit), rows in groupby(meters, lambda row: row[1:]):
        if 0 < count < 256 and unit.bit_count() == 1:
            score.time_signatures.append(symusic.TimeSignature(next(rows)[0], count, unit))
    return bytes(score.dumps_midi())


def write_score(corpus: Corpus, path: PathLike) -> None:
    """Write a piece's melody as MIDI, MusicXML or ABC, by the suffix of `path`. Only ABC holds several."""
    suffix, melodies = output_suffix(path, SCORE_SUFFIXES), melody_alone(corpus)
    if suffix == ".abc":
        data = "\n".join(_abc(_Notation(melodies[i]), i + 1) for i in range(len(melodies))).encode()
    elif len(melodies) != 1:
        raise UsageError(f"a {suffix} file holds one melody, not {len(melodies)}; write .abc for several")
    else:
        data = _midi(melodies) if suffix.startswith(".mid") else _musicxml(_Notation(melodies))
    with atomic(path) as scratch:
        scratch.write_bytes(data)
