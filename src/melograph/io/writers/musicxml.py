"""A single line as MusicXML."""

from math import gcd
from typing import Any

from lxml import etree
from lxml.builder import E

from melograph.corpus.corpus import Corpus
from melograph.io.writers.notation import Event, Notation


def as_musicxml(melody: Corpus) -> bytes:
    """The bytes of a file for one piece."""
    notation = Notation(melody)
    bars = notation.bars()
    # The longest unit that measures every note, so that durations are small numbers.
    division = gcd(notation.quarter, *(event.ticks for _, events in bars for event in events))
    first_number = 0 if notation.has_pickup else 1

    part = E.part(id="P1")
    last_meter = None
    for place, (meter, events) in enumerate(bars):
        attributes = E.attributes()
        measure = E.measure(attributes, number=str(first_number + place))
        if place == 0:
            attributes.append(E.divisions(str(notation.quarter // division)))
            attributes.append(E.key(E.fifths(str(notation.fifths)), E.mode(notation.mode)))
            measure.append(E.sound(tempo=str(notation.tempo)))
        if meter != last_meter:
            attributes.append(E.time(E.beats(str(meter[0])), E("beat-type", str(meter[1]))))
            last_meter = meter
        measure.extend(_note(event, division) for event in events)
        part.append(measure)

    listing = E("part-list", E("score-part", E("part-name", "Melody"), id="P1"))
    score = E("score-partwise", E("movement-title", notation.title), listing, part, version="4.0")
    return etree.tostring(score, xml_declaration=True, encoding="UTF-8", pretty_print=True)


def _note(event: Event, division: int) -> Any:
    """A `note` element. `division` is the file's unit of time, in ticks."""
    pitch = E.pitch(E.step(event.letter), E.alter(str(event.alter)), E.octave(str(event.octave)))
    note = E.note(pitch if event.letter else E.rest(), E.duration(str(event.ticks // division)))

    # A tie is given twice: as it sounds, and as it is drawn.
    ties = [kind for kind, is_tied in (("stop", event.tied_back), ("start", event.tied_on)) if is_tied]
    if ties:
        note.extend(E.tie(type=kind) for kind in ties)
        note.append(E.notations(*(E.tied(type=kind) for kind in ties)))
    return note
