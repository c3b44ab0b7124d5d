"""The events of one MEI layer, with their written pitches and their times."""

from bisect import bisect_right
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from melograph._util.errors import ReadError
from melograph.corpus import limits
from melograph.corpus.schema import INVISIBLE, PHRASE_END, TIE_STOP, TIED
from melograph.io.bars import Meter
from melograph.io.durations import QUARTER, WHOLE, Ticks, dotted, scaled
from melograph.io.mei_values import (
    ACCIDENTALS,
    ID,
    MEI,
    note_value,
    readings,
    tag_of,
    text_in,
    tuplet_ratio,
)
from melograph.io.staves import is_syllable
from melograph.io.xml import Element

_DEEPEST_COPY = 300
_TIE_FLAGS = {"i": TIED, "m": TIED | TIE_STOP, "t": TIE_STOP}
_REPEAT_SIGNS = ("mRpt", "mRpt2", "multiRpt", "halfmRpt", "beatRpt")


@dataclass(slots=True)
class Note:
    """A note as written. `left_out` says why it is no note of the piece, though its accidental still counts."""

    onset: Ticks
    length: Ticks
    letter: str
    octave: int
    voice: int
    written: int | None = None
    sounded: int | None = None
    flags: int = 0
    octave_sounded: bool = False
    has_syllable: bool = False
    velocity: int = 0
    left_out: str = ""


class TupletSpan(NamedTuple):
    """So many notes in the time of so many, up to the event with an id, or up to a moment."""

    number: int
    base: int
    last_id: str = ""
    last_onset: Ticks = 0


@dataclass
class Links:
    """What control events elsewhere in the file say about elements, by id; and when each element comes."""

    elements: dict[str, Element] = field(default_factory=dict)
    flags: dict[str, int] = field(default_factory=dict)
    tuplets: dict[str, list[TupletSpan]] = field(default_factory=dict)
    times: dict[str, Ticks] = field(default_factory=dict)

    def original(self, element: Element) -> Element:
        """The element that an empty one copies, or else itself."""
        for _ in range(_DEEPEST_COPY):
            if (
                len(element)
                or element.get("pname")
                or (source := element.get("copyof", "")[1:]) not in self.elements
            ):
                break
            element = self.elements[source]
        return element


@dataclass
class Defaults:
    """What a staff's notes take when they do not say: a value, an octave, and pulses to a quarter note."""

    value: str | None = None
    octave: str | None = None
    pulses: str | None = None

    def updated(self, definition: Element) -> "Defaults":
        """With what a scoreDef, staffDef or layerDef sets."""
        return Defaults(
            definition.get("dur.default", self.value),
            definition.get("oct.default", self.octave),
            definition.get("ppq", self.pulses),
        )


class Layer:
    """One layer of one staff, from the first bar to the last."""

    def __init__(self, links: Links, voice: int) -> None:
        self.links = links
        self.voice = voice
        self.notes: list[Note] = []
        self.now: Ticks = 0
        self.meter: Meter = (4, 4)
        self.defaults = Defaults()
        self.value: Ticks = QUARTER
        self.spans: list[TupletSpan] = []
        self.steps = 0
        self.is_cue = False
        # Of the bar being read: its first note, its tuplets by their moment, its signatures and clefs,
        # and how many notes come before each space with no length.
        self.first_of_bar = 0
        self.timed_spans: dict[Ticks, TupletSpan] = {}
        self.signs: list[tuple[Ticks, Element]] = []
        self.gaps: list[int] = []

    def begin_bar(
        self, start: Ticks, meter: Meter, defaults: Defaults, spans: dict[Ticks, TupletSpan]
    ) -> None:
        self.now = start
        self.meter = meter
        self.defaults = defaults
        self.timed_spans = spans
        self.first_of_bar = len(self.notes)
        self.signs = []

    def read(self, parent: Element, factor: Ticks = 1, depth: int = 0, *, grace: bool = False) -> None:
        """Read the events inside an element, with their lengths multiplied by `factor`."""
        limits.check("the depth of copies", depth, _DEEPEST_COPY)
        for tag, element in readings(parent):
            self.steps += 1
            limits.check("the number of events", self.steps, limits.NOTES)
            name = element.get(ID, "")
            self.links.times[name] = self.now
            if self.links.elements:
                element = self.links.original(element)
            if tag in ("note", "chord", "rest", "space"):
                self._event(tag, element, name, factor, grace)
            elif tag == "tuplet":
                number, base = tuplet_ratio(element)
                self.read(element, scaled(factor, base, number), depth + 1, grace=grace)
            elif tag == "fTrem":  # its two notes are each printed as long as both
                self.read(element, scaled(factor, 1, 2), depth + 1, grace=grace)
            elif tag in ("beam", "bTrem", "graceGrp"):
                self.read(element, factor, depth + 1, grace=grace or tag == "graceGrp")
            elif tag in ("keySig", "meterSig", "clef"):
                self.signs.append((self.now, element))
            elif tag == "multiRest":
                self.now += scaled(WHOLE * int(element.get("num", 1)), *self.meter)
            elif tag in _REPEAT_SIGNS:
                self._repeat(tag, element)
            elif tag in ("syllable", "ligature", "mensur"):
                raise ReadError("neumes and mensural notation have no fixed rhythm, and are not read")

    def fill_gaps(self, bar_end: Ticks) -> None:
        """Spaces that give no length share what the bar has left."""
        if self.gaps and bar_end > self.now:
            share = scaled(bar_end - self.now, 1, len(self.gaps))
            for place in range(self.gaps[0], len(self.notes)):
                self.notes[place].onset += share * bisect_right(self.gaps, place)
            self.now = bar_end
        self.gaps = []

    def _event(self, tag: str, element: Element, name: str, factor: Ticks, grace: bool) -> None:
        members = (
            [note for kind, note in readings(element) if kind == "note"] if tag == "chord" else [element]
        )
        grace = grace or bool(element.get("grace") or (members and members[0].get("grace")))
        if self.links.tuplets or self.timed_spans or self.spans:
            factor = self._in_spans({name, *(member.get(ID, "") for member in members)}, factor, grace)

        length: Ticks | None = 0
        if not grace:
            timed = element if element.get("dur") or not members else members[0]
            length = self._length(timed, factor, guess=tag != "space")
        if length is None:
            self.gaps.append(len(self.notes))
            return
        for member in members:
            self.links.times[member.get(ID, "")] = self.now
            letter = member.get("pname.ges") or member.get("pname")
            if letter and not member.get("sameas") and tag_of(member) == "note":
                # The notes of a chord may differ in value. The first then says when the next event comes.
                own = (
                    length
                    if grace or member is element or not member.get("dur")
                    else self._own_length(member, element, factor)
                )
                note = self._note(member, element, letter, own)
                if grace or self.is_cue or "true" in (member.get("cue"), element.get("cue")):
                    note.left_out = "grace" if grace else "cue"
                self.notes.append(note)
        self.now += length

    def _in_spans(self, names: set[str], factor: Ticks, grace: bool) -> Ticks:
        """The factor on an event's length under the tupletSpans that cover it."""
        self.spans = [span for span in self.spans if span.last_id or self.now <= span.last_onset]
        self.spans += [span for name in names for span in self.links.tuplets.get(name, ())]
        if not grace and self.now in self.timed_spans:
            self.spans.append(self.timed_spans[self.now])
        if factor == 1:  # otherwise a span only restates a <tuplet>
            for span in self.spans:
                factor = scaled(factor, span.base, span.number)
        self.spans = [span for span in self.spans if not span.last_id or span.last_id not in names]
        return factor

    def _length(self, element: Element, factor: Ticks, *, guess: bool) -> Ticks | None:
        """With no value of its own, a note takes the staff's default, or else the value before it."""
        if dur := element.get("dur"):
            self.value = note_value(dur)
        elif (
            self.defaults.pulses
            and (pulses := element.get("dur.ppq") or element.get("dur.ges", "")[:-1]).isdecimal()
        ):
            return scaled(QUARTER, int(pulses), int(self.defaults.pulses))
        elif not guess:
            return None
        elif self.defaults.value:
            self.value = note_value(self.defaults.value)
        dots = element.get("dots")
        length = dotted(self.value, int(dots) if dots else len(element.findall(MEI + "dot")))
        return length if factor == 1 else scaled(length, factor, 1)

    def _own_length(self, note: Element, chord: Element, factor: Ticks) -> Ticks:
        dots = int(note.get("dots") or chord.get("dots") or 0)
        return scaled(dotted(note_value(note.get("dur", "")), dots), factor, 1)

    def _note(self, element: Element, event: Element, letter: str, length: Ticks) -> Note:
        last_octave = self.notes[-1].octave if self.notes else 4
        octave = int(element.get("oct.ges") or element.get("oct") or self.defaults.octave or last_octave)
        note = Note(self.now, length, letter.upper(), octave, self.voice)
        note.octave_sounded = element.get("oct.ges") is not None
        written = element.get("accid")
        sounded = element.get("accid.ges")
        for holder in (element,) if element is event else (element, event):
            for attribute, value in holder.items():
                if attribute == "tie":
                    for position in str(value).split():
                        note.flags |= _TIE_FLAGS.get(position, 0)
                elif attribute == ID:
                    note.flags |= self.links.flags.get(str(value), 0)
                elif attribute == "fermata":
                    note.flags |= PHRASE_END
                elif attribute == "visible" and value == "false":
                    note.flags |= INVISIBLE
                elif attribute == "syl":
                    note.has_syllable |= is_syllable(str(value))
                elif attribute == "vel" and value.isdigit():
                    note.velocity = min(int(value), 127)
            for tag, child in readings(holder) if len(holder) else ():
                if tag == "accid":
                    written = child.get("accid", written)
                    sounded = child.get("accid.ges", sounded)
                elif tag in ("verse", "syl"):
                    note.has_syllable |= is_syllable(text_in(child))
        note.written = ACCIDENTALS.get(written, 0) if written else None
        note.sounded = ACCIDENTALS.get(sounded, 0) if sounded else None
        return note

    def _repeat(self, tag: str, element: Element) -> None:
        """Play again the last beat, half bar, bar or bars."""
        bars = {"mRpt2": 2, "multiRpt": int(element.get("num", 1))}.get(tag, 1)
        length = scaled(WHOLE * bars, self.meter[0], self.meter[1] * (2 if tag == "halfmRpt" else 1))
        if tag == "beatRpt":
            length = scaled(WHOLE, round(12 * float(element.get("beatdef", 1))), 12 * self.meter[1])
        first = len(self.notes)
        while first and self.notes[first - 1].onset >= self.now - length:
            first -= 1
        self.notes += [replace(note, onset=note.onset + length) for note in self.notes[first:]]
        limits.check("the number of notes", len(self.notes), limits.NOTES)
        self.now += length
