"""A piece as MusicXML."""

from fractions import Fraction
from itertools import groupby
from math import gcd
from typing import Any

from lxml import etree
from lxml.builder import E

from melograph.corpus.corpus import Corpus
from melograph.io.writers.notation import Clef, Notation, Staff
from melograph.io.writers.values import Event, Tone
from melograph.theory.pitches import signature

_VALUE_NAMES = (
    "maxima",
    "long",
    "breve",
    "whole",
    "half",
    "quarter",
    "eighth",
    "16th",
    "32nd",
    "64th",
    "128th",
    "256th",
    "512th",
    "1024th",
)
_TYPES = {Fraction(32, 2**halvings): name for halvings, name in enumerate(_VALUE_NAMES)}
_ACCIDENTALS = {
    -3: "triple-flat",
    -2: "flat-flat",
    -1: "flat",
    0: "natural",
    1: "sharp",
    2: "double-sharp",
    3: "triple-sharp",
}
# By the pitch class that a clef marks: its sign, and the pitch that it marks unless it is an octave off.
_CLEFS = {7: ("G", 67), 5: ("F", 53), 0: ("C", 60)}


def as_musicxml(piece: Corpus) -> bytes:
    """The bytes of a file for one piece. Each staff is a part."""
    notation = Notation(piece)
    every_event = (
        event for staff in notation.staves for voice in staff.voices for bar in voice for event in bar
    )
    # The longest unit that measures every note, so that durations are small numbers.
    division = gcd(notation.quarter, *(event.stop - event.start for event in every_event))

    score = E("score-partwise", E("movement-title", notation.title), version="4.0")
    if notation.composer:
        score.append(E.identification(E.creator(notation.composer, type="composer")))
    score.append(_part_list(notation.staves))
    for place, staff in enumerate(notation.staves):
        measures = [_measure(notation, staff, bar, division) for bar in range(len(notation.bars))]
        if place == 0:
            mark = E.metronome(E("beat-unit", "quarter"), E("per-minute", str(notation.tempo)))
            measures[0].insert(
                1,
                E.direction(E("direction-type", mark), E.sound(tempo=str(notation.tempo)), placement="above"),
            )
        measures[-1].append(E.barline(E("bar-style", "light-heavy"), location="right"))
        score.append(E.part(*measures, id=f"P{place + 1}"))
    return etree.tostring(score, xml_declaration=True, encoding="UTF-8", pretty_print=True)


def _part_list(staves: list[Staff]) -> Any:
    """Neighbouring staves of one name, such as a piano's, share a brace."""
    listing = E("part-list")
    for name, members in groupby(enumerate(staves, 1), key=lambda member: member[1].name):
        parts = [E("score-part", E("part-name", name), id=f"P{number}") for number, _ in members]
        if len(parts) == 2:
            brace = E("part-group", E("group-symbol", "brace"), E("group-barline", "yes"), type="start")
            parts = [brace, *parts, E("part-group", type="stop")]
        listing.extend(parts)
    return listing


def _measure(notation: Notation, staff: Staff, place: int, division: int) -> Any:
    bar = notation.bars[place]
    has_upbeat = notation.bars[0].start > notation.bars[0].downbeat
    measure = E.measure(number=str(place + (not has_upbeat)))
    if place == 0 and has_upbeat:
        measure.set("implicit", "yes")
    attributes = _attributes(notation, staff, place, division)
    if len(attributes):
        measure.append(attributes)

    voices = [(number, voice[place]) for number, voice in enumerate(staff.voices, 1) if voice[place]]
    accidentals = _accidentals(
        [event for _, events in voices for event in events], notation.signatures[place]
    )
    is_whole = (bar.stop - bar.start) * bar.unit == 4 * notation.quarter * bar.n_units
    for number, events in voices:
        if number > 1:
            measure.append(E.backup(E.duration(str((bar.stop - bar.start) // division))))
        if is_whole and not any(event.tones for event in events):
            measure.append(
                E.note(
                    E.rest(measure="yes"), E.duration(str((bar.stop - bar.start) // division)), E.voice("1")
                )
            )
            continue
        stem = None if len(voices) == 1 else "up" if number % 2 else "down"
        for event in events:
            measure.extend(_notes(event, division, number, stem, accidentals))
    return measure


def _attributes(notation: Notation, staff: Staff, place: int, division: int) -> Any:
    """Whatever changes at this bar."""
    attributes = E.attributes()
    bars = notation.bars
    if place == 0:
        attributes.append(E.divisions(str(notation.quarter // division)))
    fifths = notation.signatures[place]
    if place == 0 or fifths != notation.signatures[place - 1]:
        mode = [E.mode(notation.mode)] if fifths == notation.fifths else []
        attributes.append(E.key(E.fifths(str(fifths)), *mode))
    if place == 0 or bars[place].meter != bars[place - 1].meter:
        attributes.append(E.time(E.beats(str(bars[place].n_units)), E("beat-type", str(bars[place].unit))))
    if place == 0 or staff.clefs[place] != staff.clefs[place - 1]:
        attributes.append(_clef(staff.clefs[place]))
    return attributes


def _clef(clef: Clef) -> Any:
    sign, usual = _CLEFS[clef.pitch % 12]
    octaves = [E("clef-octave-change", str((clef.pitch - usual) // 12))] if clef.pitch != usual else []
    return E.clef(E.sign(sign), E.line(str(clef.line)), *octaves)


def _accidentals(events: list[Event], fifths: int) -> set[tuple[int, Tone]]:
    """The tones of one bar of a staff that need an accidental, each with its start."""
    in_key = signature(fifths)
    in_force: dict[tuple[str, int], int] = {}
    needed = set()
    for event in sorted(events, key=lambda event: event.start):
        for tone in () if event.tied_back else event.tones:
            if tone.alter != in_force.get((tone.letter, tone.octave), in_key[tone.letter]):
                needed.add((event.start, tone))
            in_force[tone.letter, tone.octave] = tone.alter
    return needed


def _notes(
    event: Event, division: int, voice: int, stem: str | None, accidentals: set[tuple[int, Tone]]
) -> list[Any]:
    """A `note` element for each tone, with its children in the order of the schema. `division` is in ticks."""
    # A tie is given twice: as it sounds, and as it is drawn.
    ties = [kind for kind, is_tied in (("stop", event.tied_back), ("start", event.tied_on)) if is_tied]
    notes: list[Any] = []
    for tone in event.tones or (None,):
        is_first = not notes
        note = E.note() if is_first else E.note(E.chord())
        if tone is None:
            note.append(E.rest())
            if voice > 1:
                note.set("print-object", "no")
        else:
            note.append(E.pitch(E.step(tone.letter), E.alter(str(tone.alter)), E.octave(str(tone.octave))))
        note.append(E.duration(str((event.stop - event.start) // division)))
        note.extend(E.tie(type=kind) for kind in ties)
        note.extend([E.voice(str(voice)), E.type(_TYPES[event.value])])
        if event.is_dotted:
            note.append(E.dot())
        if tone and not event.tied_back and (event.start, tone) in accidentals:
            note.append(E.accidental(_ACCIDENTALS[tone.alter]))
        if event.tuplet:
            actual, normal = map(str, event.tuplet)
            note.append(E("time-modification", E("actual-notes", actual), E("normal-notes", normal)))
        if tone and stem:
            note.append(E.stem(stem))

        signs = [E.tied(type=kind) for kind in ties]
        if is_first:
            note.extend(E.beam(beam, number=str(level)) for level, beam in enumerate(event.beams, 1))
            signs += [
                E.tuplet(type=kind)
                for kind, is_so in (("start", event.tuplet_size), ("stop", event.ends_tuplet))
                if is_so
            ]
        if signs:
            note.append(E.notations(*signs))
        notes.append(note)
    return notes
