"""The music of one staff in a MuseScore file.

From version 3 on, each voice of a bar has an element of its own, and spanners say where their other end
lies. Version 2 has one run of events for the bar, moves through it by absolute ticks, and links by ids.
"""

import re
from bisect import bisect_left
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from melograph._util.errors import ReadError
from melograph.corpus import limits
from melograph.corpus.schema import INVISIBLE, PHRASE_END, TIE_STOP, TIED
from melograph.io.draft import FLAGS, NOTE_WIDTH, ONSET, PITCH, Draft, check_pitch
from melograph.io.durations import WHOLE, Ticks, dotted, scaled
from melograph.io.musescore_form import OTTAVAS, VOICES_A_STAFF
from melograph.io.signs import AT_BAR_END, Mark, Sign, mark_in, passes_in
from melograph.io.staves import Staff, is_syllable
from melograph.io.xml import Element
from melograph.theory.instruments import UNKNOWN, program_named
from melograph.theory.pitches import MODE_FIFTHS, UNSPELLED, spelled_key

# A "tonal pitch class" is a place on the line of fifths, with C at 14.
_TPC_OF_C = 14
_MOST_NESTED_TUPLETS = 16
_WHOLES = {"long": Fraction(4), "breve": Fraction(2), "whole": Fraction(1), "half": Fraction(1, 2)}
_WHOLES |= {"quarter": Fraction(1, 4), "eighth": Fraction(1, 8), "32nd": Fraction(1, 32)}
_WHOLES |= {f"{value}th": Fraction(1, value) for value in (16, 64, 128, 256, 512, 1024)}
_GRACES = frozenset((
    "acciaccatura", "appoggiatura", "grace4", "grace16", "grace32", "grace8after", "grace16after", "grace32after",
))  # fmt: skip
_CLEF = re.compile(r"([GFC])(?:_?([1-5])(?!\d))?(?:_?(8|15)[vm]([ab]))?")
_TEXTS = ("StaffText", "SystemText", "RehearsalMark", "Expression")


class Bar(NamedTuple):
    """A bar's span in ticks, and its number."""

    start: Ticks
    stop: Ticks
    number: int


@lru_cache(maxsize=4096)
def fraction(text: str | None) -> Fraction:
    """A number written as 3/4."""
    match = re.fullmatch(r"\s*(-?\d{1,9})(?:/([1-9]\d{0,8}))?\s*", text or "")
    if not match:
        raise ReadError(f"{text!r} is not a fraction")
    return Fraction(int(match[1]), int(match[2] or 1))


@lru_cache(maxsize=4096)
def _ticks(wholes: str | None) -> Ticks:
    return scaled(WHOLE, fraction(wholes), 1)


@lru_cache(maxsize=1024)
def _value(kind: str | None, dots: str | None) -> Ticks:
    if kind not in _WHOLES:
        raise ReadError(f"{kind!r} is not a note value")
    return dotted(scaled(WHOLE, _WHOLES[kind], 1), max(int(dots or 0), 0))


def text_in(element: Element) -> str:
    """The words of a text, without its formatting and musical symbols."""
    text = element.find("text")
    if text is None:
        return ""
    if not len(text):
        return text.text or ""
    return "".join(map(str, text.xpath(".//text()[not(parent::sym)]")))  # type: ignore[arg-type]


def instrument_in(instrument: Element) -> tuple[int, int]:
    """The instrument that an `<Instrument>` identifies, and the sound that it asks for."""
    sound = instrument.find("Channel/program")
    value = "" if sound is None else sound.get("value", "")
    program = int(value) if value.isdecimal() and int(value) <= 127 else UNKNOWN
    return program_named(instrument.findtext("instrumentId") or ""), program


def set_clef(staff: Staff, at: Ticks, name: str) -> None:
    """Note a clef from a name such as G, C3 or G8vb."""
    if match := _CLEF.match(name):
        octaves = {"8": 1, "15": 2}.get(match[3], 0) * (1 if match[4] == "a" else -1)
        staff.set_clef(at, match[1], int(match[2] or 0), octaves)


class StaffReader:
    """Reads one staff into a draft. `tick` is the length of the file's own tick."""

    def __init__(self, draft: Draft, part: int, bars: list[Bar], tick: Ticks, *, transposed: bool) -> None:
        self.draft = draft
        self.part = part
        self.staff = draft.staves[part]
        self.bars = bars
        self.tick = tick
        self.transposed = transposed
        self.place = 0
        self.now: Ticks = 0
        self.voice = 0
        self.pause = False
        self.stretch: Ticks = 1
        # The factor on lengths inside each tuplet that is open, and in version 2, of each tuplet by its id.
        self.tuplets: list[Ticks] = []
        self.tuplet_ids: dict[str | None, Ticks] = {}
        self.open_ties: set[str | None] = set()
        self.open_lines: dict[str | None, tuple[Ticks, Element]] = {}
        self.ottavas: list[tuple[Ticks, Ticks, int]] = []
        self.first_rows: list[int] = []
        self.last_chord_row = 0

    def read(self, measures: list[Element]) -> None:
        """Read all the staff's bars."""
        for place, (measure, bar) in enumerate(zip(measures, self.bars, strict=False)):
            self.place = place
            self.first_rows.append(len(self.draft.notes))
            try:
                self._read_measure(measure, bar)
            except (ReadError, ValueError) as error:
                raise ReadError(f"line {measure.sourceline}, bar {bar.number}: {error}") from None
            self.draft.check_size()
        self._apply_ottavas()

    def _read_measure(self, measure: Element, bar: Bar) -> None:
        for voice, events in enumerate(measure.findall("voice")[:VOICES_A_STAFF] or [measure]):
            self.voice = voice
            self.now = bar.start
            self.tuplets = []
            for element in events:
                tag = element.tag
                if tag == "Chord" or tag == "Rest":
                    self._chord(element, bar)
                elif tag == "location":
                    self.now = max(self.now + _ticks(element.findtext("fractions") or "0"), bar.start)
                elif tag == "endTuplet":
                    del self.tuplets[-1:]
                else:
                    self._other(element, bar)
        # A sign for several repeated bars stands in only one of them, and each has its number in the group.
        if (count := measure.findtext("measureRepeatCount")) or measure.find(".//RepeatMeasure") is not None:
            self._repeat_bar(measure, int(count or 1))

    def _repeat_bar(self, measure: Element, place_in_group: int) -> None:
        size = place_in_group
        for later in measure.itersiblings("Measure"):
            if later.findtext("measureRepeatCount") != str(size + 1):
                break
            size += 1
        if 0 < size <= self.place:
            earlier = self.place - size
            delay = self.bars[self.place].start - self.bars[earlier].start
            self.draft.play_again(
                self.first_rows[earlier], self.first_rows[earlier + 1], range(limits.PARTS), delay
            )

    def _chord(self, chord: Element, bar: Bar) -> None:
        """A chord, a single note or a rest."""
        kind = dots = None
        exact = None
        notes = []
        part = self.part
        grace = small = has_words = False
        factor = self.tuplets[-1] if self.tuplets else 1
        for child in chord:
            tag = child.tag
            if tag == "Note":
                notes.append(child)
            elif tag == "durationType":
                kind = child.text
            elif tag == "dots":
                dots = child.text
            elif tag == "Lyrics":
                has_words = has_words or is_syllable(text_in(child))
            elif tag == "duration":
                exact = child.text or f"{child.get('z')}/{child.get('n')}"
            elif tag == "staffMove" or tag == "move":
                part += int(child.text or 0)
            elif tag in _GRACES:
                grace = True
            elif tag == "small":
                small = child.text == "1"
            elif tag == "track":
                self.voice = int(child.text or 0) % VOICES_A_STAFF
            elif tag == "Tuplet":
                factor = self.tuplet_ids.get(child.text, 1)
            elif tag == "Articulation" and "fermata" in (child.findtext("subtype") or ""):
                self.pause = True

        if grace:
            self.draft.left_out["grace"] += [self.now] * len(notes)
            return
        if kind == "measure":
            length = bar.stop - bar.start
        else:
            # The two chords of a tremolo are each printed as long as both, and say their true length.
            length = _ticks(exact) if exact and notes else _value(kind, dots)
            if factor != 1 or self.stretch != 1:
                length = scaled(length, factor, self.stretch)
        if length <= 0:
            raise ReadError(f"a note lasts {exact}")
        if notes:
            self.last_chord_row = len(self.draft.notes)
            self.staff.syllables += has_words
        for note in notes:
            self._note(note, length, part, small)
        self.pause = False
        self.now += length

    def _note(self, note: Element, length: Ticks, part: int, small: bool) -> None:
        pitch = -1
        spelling = UNSPELLED
        flags = PHRASE_END if self.pause else 0
        muted = False
        velocity = None
        for child in note:
            tag = child.tag
            if tag == "pitch":
                pitch = int(child.text or "")
            elif tag == "tpc":
                spelling = int(child.text or "") - _TPC_OF_C
            elif tag == "Spanner":
                if child.get("type") == "Tie":
                    flags |= TIED if child.find("next") is not None else TIE_STOP
            elif tag == "visible":
                flags |= INVISIBLE if child.text == "0" else 0
            elif tag == "play":
                muted = child.text == "0"
            elif tag == "small":
                small = small or child.text == "1"
            elif tag == "Tie":
                flags |= TIED
                self.open_ties.add(child.get("id"))
            elif tag == "endSpanner" and child.get("id") in self.open_ties:
                flags |= TIE_STOP
            elif tag == "userVelocity" or (tag == "velocity" and note.findtext("veloType") == "user"):
                velocity = int(child.text or "")
        if small and muted:
            self.draft.left_out["cue"].append(self.now)
            return
        if (7 * spelling - pitch) % 12 or abs(spelling) > 2 * _TPC_OF_C:
            spelling = UNSPELLED
        self.draft.notes += (self.now, length, check_pitch(pitch), spelling, part, self.voice, flags)
        if velocity:
            self.draft.annotate(velocity=min(max(velocity, 1), 127))

    def _other(self, element: Element, bar: Bar) -> None:
        tag = element.tag
        draft = self.draft
        if tag == "Tuplet":
            self._tuplet(element)
        elif tag == "Spanner":
            self._spanner(element, bar)
        elif tag == "Dynamic":
            if (velocity := element.findtext("velocity") or "").isdecimal():
                self.staff.change(self.now, velocity=min(max(int(velocity), 1), 127))
        elif tag == "Tempo":
            draft.set_tempo(self.now, 60 * float(element.findtext("tempo") or 0))
            self._words(element, bar)
        elif tag in _TEXTS:
            self._words(element, bar)
        elif tag == "Fermata":
            self.pause = True
        elif tag == "Breath":
            for row in (
                range(self.last_chord_row, len(draft.notes), NOTE_WIDTH) if self.last_chord_row else ()
            ):
                draft.notes[row + FLAGS] |= PHRASE_END
        elif tag == "BarLine" and self.now > bar.start:
            if (style := element.findtext("subtype")) in ("end", "double", "heavy", "double-heavy"):
                draft.seams.close(bar.stop, final=style != "double" and bar.stop not in self._repeat_ends())
        elif tag == "Clef":
            set_clef(self.staff, self.now, element.findtext("concertClefType") or "")
        elif tag == "KeySig":
            self._key_signature(element)
        elif tag == "TimeSig" and element.findtext("isCourtesy") != "1":
            self.stretch = scaled(
                1, int(element.findtext("stretchN") or 1), int(element.findtext("stretchD") or 1)
            )
        elif tag == "InstrumentChange" and (instrument := element.find("Instrument")) is not None:
            identified, program = instrument_in(instrument)
            self.staff.change(self.now, instrument=program if identified == UNKNOWN else identified)
        elif tag == "tick":
            self.now = max(int(element.text or "") * self.tick, 0)
        elif tag in ("Volta", "Ottava"):
            self.open_lines[element.get("id")] = self.now, element
        elif tag == "endSpanner" and element.get("id") in self.open_lines:
            start, line = self.open_lines.pop(element.get("id"))
            self._line(line, start, self.now)

    def _repeat_ends(self) -> set[Ticks]:
        return {mark.at for mark in self.draft.marks if mark.sign == Sign.END}

    def _tuplet(self, tuplet: Element) -> None:
        normal = int(tuplet.findtext("normalNotes") or 1)
        actual = int(tuplet.findtext("actualNotes") or 1)
        if (name := tuplet.get("id")) is not None:
            self.tuplet_ids[name] = scaled(self.tuplet_ids.get(tuplet.findtext("Tuplet"), 1), normal, actual)
        else:
            limits.check("the depth of tuplets", len(self.tuplets), _MOST_NESTED_TUPLETS)
            self.tuplets.append(scaled(self.tuplets[-1] if self.tuplets else 1, normal, actual))

    def _words(self, element: Element, bar: Bar) -> None:
        words = text_in(element)
        if mark := mark_in(words):
            at_end = mark.sign in AT_BAR_END or (mark.sign == Sign.CODA and self.now > bar.start)
            self.draft.marks.append(mark._replace(at=bar.stop if at_end else bar.start))
        if self.now == bar.start:
            self.draft.seams.head(bar.start, words)

    def _key_signature(self, signature: Element) -> None:
        concert = signature.findtext("concertKey")
        written = signature.findtext("accidental")
        if signature.findtext("isCourtesy") == "1" or (
            concert is None and (written is None or self.transposed)
        ):
            return
        fifths = int(concert or written or "")
        self.draft.set_signature(self.now, fifths)
        mode = signature.findtext("mode") or ""
        # As in MusicXML, "major" may have been written unasked.
        if MODE_FIFTHS.get(mode) and self.now in self.draft.signatures:
            tonic = self.draft.signatures[self.now] + MODE_FIFTHS[mode]
            self.draft.keys.setdefault(self.now, spelled_key(tonic, mode))

    def _spanner(self, spanner: Element, bar: Bar) -> None:
        kind = spanner.get("type")
        if kind not in ("Volta", "Ottava") or (line := spanner.find(kind)) is None:
            return
        later = max(int(spanner.findtext("next/location/measures") or 0), 0)
        shift = _ticks(spanner.findtext("next/location/fractions") or "0")
        in_score = self.place + later < len(self.bars)
        end_bar = self.bars[self.place + later].start if in_score else self.bars[-1].stop
        self._line(line, self.now, end_bar + self.now - bar.start + shift)

    def _line(self, line: Element, start: Ticks, stop: Ticks) -> None:
        """A numbered ending or an ottava."""
        if line.tag == "Ottava":
            self.ottavas.append((start, stop, OTTAVAS.get(line.findtext("subtype") or "8va", 0)))
            limits.check("the number of ottavas", len(self.ottavas), limits.SPANS)
            return
        passes = (
            passes_in(line.findtext("endings") or "") or passes_in(line.findtext("beginText") or "") or (1,)
        )
        self.draft.marks += [Mark(start, Sign.ENDING, passes), Mark(stop, Sign.ENDING_STOP)]

    def _apply_ottavas(self) -> None:
        """Under an ottava, a note's pitch is stored as it is printed."""
        if not self.ottavas:
            return
        notes = self.draft.notes
        rows = sorted(range(self.first_rows[0], len(notes), NOTE_WIDTH), key=lambda row: notes[row + ONSET])
        onsets = [notes[row + ONSET] for row in rows]
        shifts: dict[int, int] = {}
        for start, stop, semitones in self.ottavas:
            shifts |= dict.fromkeys(rows[bisect_left(onsets, start) : bisect_left(onsets, stop)], semitones)
        for row, semitones in shifts.items():
            notes[row + PITCH] = check_pitch(notes[row + PITCH] + semitones)
