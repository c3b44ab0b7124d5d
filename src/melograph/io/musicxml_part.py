"""One `<part>` of a MusicXML score, read a measure at a time."""

from itertools import chain
from typing import NamedTuple

from lxml import etree

from melograph._util.errors import ReadError
from melograph.corpus import limits
from melograph.corpus.schema import INVISIBLE, PHRASE_END, TIE_STOP, TIED
from melograph.io import musicxml_values as values
from melograph.io.bars import Meter
from melograph.io.draft import FLAGS, NOTE_WIDTH, Draft, check_pitch
from melograph.io.durations import QUARTER, Ticks, scaled
from melograph.io.musicxml_layout import home_staff, is_hidden
from melograph.io.musicxml_values import number, number_or, written_pitch
from melograph.io.signs import AT_BAR_END, Mark, Sign, mark_in, passes_in
from melograph.io.staves import Staff, is_syllable
from melograph.io.xml import Element, texts_of
from melograph.theory.instruments import GUITARS, UNKNOWN, program_named
from melograph.theory.pitches import MODE_FIFTHS, spelled_key, transposition_in_fifths

# Stands for the end of the bar, which is known only when every part has been read.
BAR_END = -1
# Times that differ by less than this differ by rounding alone: it is shorter than a 128th note.
SLACK = QUARTER // 40

_EVENTS = frozenset(("note", "backup", "forward"))
_OF_EVENT = frozenset((
    "step", "alter", "octave", "duration", "voice", "staff", "chord", "grace", "cue", "tie", "tied",
    "fermata", "breath-mark", "text", "notehead",
))  # fmt: skip
_OTHERS = ("measure", "attributes", "barline", "sound", "words", "rehearsal", "segno", "coda", "metronome")
# Few notes have these attributes, and one search of a part for each costs less than a look at every note.
_PLAYBACK = [etree.XPath(f"measure/note/@{name}/..") for name in ("print-object", "dynamics", "time-only")]
_TIE_FLAGS: dict[str | None, int] = {"start": TIED, "stop": TIE_STOP, "continue": TIED | TIE_STOP}
_STAFF_TYPES = {"ossia": "ossia", "editorial": "ossia", "cue": "cue", "alternate": "tablature"}
_FINAL_BARLINES = ("light-heavy", "heavy-heavy", "heavy")
# A staff printed below this percentage of the usual size is a small one.
_SMALL_STAFF = 90
_MOST_SHARPS = 14
# Some exports back up this far or more before the bar, and then come forward again by nearly as much.
_STRAY_BACKUP = 16 * QUARTER


class Habits(NamedTuple):
    """Where the program that wrote a file departs from the format.

    `plays_cues`: it marks as `<cue/>` small notes that are played.
    `is_musescore`: it gives a size to small staves alone, though for some it writes 100, and it writes local
    time signatures in a way of its own.
    """

    plays_cues: bool
    is_musescore: bool


class Transposition(NamedTuple):
    """From written to sounding pitch, and the interval at which the part is doubled."""

    semitones: int = 0
    fifths: int = 0
    doubling: int = 0


_UNTRANSPOSED = Transposition()
# A pitch, its spelling, its part and its voice.
Sounding = tuple[int, int, int, int]


class Part:
    """The state of a part between measures.

    `marks` gathers its signs, and `printed_tempos` its metronome marks, for the score to collect.
    """

    def __init__(self, draft: Draft, content: Element, entry: Element, habits: Habits) -> None:
        self.draft = draft
        self.habits = habits
        self.measures = list(content.iterchildren("measure"))
        # One pass over the part, since setting up a filter for each measure would cost more than its notes.
        # lxml filters in C, so the many elements that only say how a score looks cost little.
        self.elements = chain(content.iter(*_EVENTS, *_OF_EVENT, *_OTHERS), self.measures[:1])
        next((element for element in self.elements if element.tag == "measure"), None)

        self.with_playback = {note for search in _PLAYBACK for note in search(content)}  # type: ignore[union-attr]

        texts = texts_of(entry)
        self.name = texts.get("part-name", "")
        self.instrument, self.program = values.instruments_in(texts)
        self.drums = "midi-unpitched" in texts and {one.text for one in entry.iter("midi-channel")} == {"10"}

        self.divisions: Ticks = 1
        self.lengths: dict[str | None, Ticks] = {}
        self.meter: Meter | None = None
        self.meters: dict[Ticks, Meter] = {}
        self.transpositions: dict[str | None, Transposition] = {}
        self.unpitched: set[str] = set()
        # The written notes met so far under these transpositions and clefs.
        self.known: dict[tuple[str | None, ...], list[Sounding]] = {}
        self.voices: dict[str | None, int] = {}
        self.marks: list[Mark] = []
        self.printed_tempos: dict[Ticks, float] = {}
        self.changes: dict[str, dict[Ticks, int]] = {}
        # How many bars back a measure-repeat sign reaches; 0 while there is none.
        self.repeats_bars = 0
        # What the last measure's closing barline was like.
        self.closes = False
        self.is_final = False

        # By bar and staff, the factor on the lengths of notes in a metre of their own.
        self.stretches: dict[int, dict[str, Ticks]] = {}

        # The draft's staff for each staff number as it is written, and the details that the file gives of each.
        self.parts: dict[str | None, int] = {}
        self.details: dict[str, list[Element]] = {}

    def _part_of(self, staff: str | None) -> int:
        if staff in self.parts:
            return self.parts[staff]
        plain = str(int(number(staff or "1")))
        if plain not in self.parts:
            self.parts[plain] = self.draft.add_staff(
                Staff(self.name, self.instrument, self.program, changes=self.changes)
            )
        self.parts[staff] = self.parts[plain]
        return self.parts[plain]

    def staves_from_the_top(self) -> list[int]:
        """The draft's staves of this part, once it has been read."""
        for staff, details in self.details.items():
            if is_hidden(self.measures, staff, details):
                self.draft.staves[self._part_of(staff)].left_out = "hidden"
        by_number = sorted(self.parts, key=lambda staff: number(staff or "1"))
        return list(dict.fromkeys(self.parts[staff] for staff in by_number))

    def next_measure(self, start: Ticks, place: int) -> Ticks:
        """Read the measure at a `place`, which begins at `start`, and return where its content ends."""
        self.closes = self.is_final = False
        notes = self.draft.notes
        known = self.known
        lengths = self.lengths
        with_playback = self.with_playback
        stretch = self.stretches.get(place)
        now = onset = end = start
        event = ""
        note = self.measures[0]
        step = alter = octave = voice = staff = syllable = None
        duration: Ticks = 0
        chord = cue = grace = False
        flags = 0
        overshoot: Ticks = 0
        for element in self.elements:
            tag = element.tag
            if event and tag in _OF_EVENT:
                if tag == "step":
                    step = element.text
                elif tag == "octave":
                    octave = element.text
                elif tag == "duration":
                    if not duration:  # a later one belongs to figured bass
                        duration = lengths.get(element.text) or self._length(element)
                elif tag == "voice":
                    voice = voice or element.text
                elif tag == "staff":
                    if element.getparent() is note:
                        staff = element.text
                elif tag == "alter":
                    alter = element.text
                elif tag == "text":
                    syllable = syllable or element.text
                elif tag == "tie" or tag == "tied":
                    flags |= _TIE_FLAGS.get(element.get("type"), 0)
                elif tag == "chord":
                    chord = True
                elif tag == "grace":
                    grace = True
                elif tag == "notehead":  # how MuseScore 4 writes an invisible note
                    flags |= INVISIBLE if element.text == "none" else 0
                elif tag == "cue":
                    cue = True
                else:
                    flags |= PHRASE_END
                continue

            # Any other tag shows that the event before it is complete.
            if event == "backup":
                now -= duration
                if now - start < SLACK:
                    overshoot = start - now
                    now = start
            elif event == "forward" and min(overshoot, duration) > _STRAY_BACKUP:
                now += max(duration - overshoot, 0)
                overshoot -= duration
            elif grace:
                if step:
                    self.draft.left_out["grace"].append(now)
            elif event:
                if stretch and step:
                    duration = scaled(duration, stretch.get(home_staff(voice), 1), 1)
                if not chord:
                    onset = now if now > start else start
                    now += duration
                    if now > end:
                        end = now
                if step and cue and not self.habits.plays_cues:
                    self.draft.left_out["cue"].append(onset)
                elif step and duration > 0:
                    written = step, alter, octave, staff, voice
                    sounding = known.get(written) or self._sounding(*written)
                    for pitch, spelling, part, layer in sounding:
                        notes += (onset, duration, pitch, spelling, part, layer, flags)
                    if with_playback and note in with_playback:
                        self._playback(note, len(notes) - NOTE_WIDTH * len(sounding))
                    if syllable and is_syllable(syllable):
                        self.draft.staves[self.parts[staff]].syllables += 1

            event = ""
            grace = False
            if tag in _EVENTS:
                event = tag
                note = element
                duration = flags = 0
                step = alter = voice = staff = syllable = None
                chord = cue = False
            elif tag == "measure":
                break
            else:
                self._other(element, start, now)
        return end

    def _length(self, duration: Element) -> Ticks:
        """The ticks of a `<duration>` not met before.

        A negative one is followed, since the bars of such exports add up only then.
        """
        length = scaled(QUARTER, number(duration.text), self.divisions)
        # Divisions cannot measure every tuplet, and its rounded notes would drift from the other voices.
        exact = values.tuplet_length(duration.getparent())
        slack = min(scaled(QUARTER, 1, self.divisions), SLACK)
        if exact is not None and exact - slack < length < exact + slack:
            length = exact
        self.lengths[duration.text] = length
        return length

    def _sounding(
        self, step: str, alter: str | None, octave: str | None, staff: str | None, voice: str | None
    ) -> list[Sounding]:
        """What a written note not met before sounds as: nothing on a drum, and two notes in a doubled part."""
        part = self._part_of(staff)
        layer = self.voices.setdefault(voice, len(self.voices) % limits.PARTS)
        pitch, spelling = written_pitch(step, alter, octave)
        shift = self.transpositions.get(staff or "1") or self.transpositions.get(None, _UNTRANSPOSED)
        octaves = (0, shift.doubling) if shift.doubling else (0,)
        if self.drums or (staff or "1") in self.unpitched:
            return []
        sounding = [
            (check_pitch(pitch + shift.semitones + up), spelling + shift.fifths, part, layer)
            for up in octaves
        ]
        self.known[step, alter, octave, staff, voice] = sounding
        return sounding

    def _playback(self, note: Element, first_row: int) -> None:
        """Apply a note's attributes to the rows just added for it."""
        for row in range(first_row, len(self.draft.notes), NOTE_WIDTH):
            if note.get("print-object") == "no":
                self.draft.notes[row + FLAGS] |= INVISIBLE
            if dynamics := note.get("dynamics"):
                self.draft.annotate(row, velocity=values.velocity_of(dynamics))
            if time_only := note.get("time-only"):
                self.draft.annotate(row, passes=values.pass_bits(time_only))

    def _other(self, element: Element, start: Ticks, now: Ticks) -> None:
        tag = element.tag
        if tag == "attributes":
            self._attributes(element, now)
        elif tag == "barline":
            self._barline(element, start, now)
        elif tag == "metronome":
            self.printed_tempos[now] = values.quarters_a_minute(element)
        elif tag == "sound":
            self._sound(element, start, now)
        elif tag in ("words", "rehearsal", "segno", "coda"):
            if mark := mark_in(element.text or tag):
                self._place(mark, start, now)
            if now == start:
                self.draft.seams.head(start, element.text)

    def _sound(self, sound: Element, start: Ticks, now: Ticks) -> None:
        at = now + self._offset(sound)
        # A score as written shows its first time through.
        if (time_only := sound.get("time-only")) is None or 1 in passes_in(time_only):
            if tempo := sound.get("tempo"):
                self.draft.set_tempo(at, float(number_or(0, tempo)))
            if dynamics := sound.get("dynamics"):
                self.changes.setdefault("velocity", {})[at] = values.velocity_of(dynamics)
        # A change of program alone is a technique, such as pizzicato.
        if len(sound) and (instrument := values.instruments_in(texts_of(sound))[0]) != UNKNOWN:
            self.changes.setdefault("instrument", {})[at] = instrument
        for mark in values.signs_in(sound):
            self._place(mark, start, now)

    def _offset(self, sound: Element) -> Ticks:
        """How far from its place in the file a `<sound>` takes effect."""
        offset = sound.find("offset") if len(sound) else None
        if offset is None:
            offset = next(sound.itersiblings("offset", preceding=True), None)
            if offset is None or offset.get("sound") != "yes":
                return 0
        return scaled(QUARTER, number_or(0, offset.text), self.divisions)

    def _place(self, mark: Mark, start: Ticks, now: Ticks) -> None:
        """Signs belong to barlines, wherever in the bar they are printed."""
        at_end = mark.sign in AT_BAR_END or (mark.sign in (Sign.CODA, Sign.START) and now > start)
        self.marks.append(mark._replace(at=BAR_END if at_end else start))

    def _barline(self, barline: Element, start: Ticks, now: Ticks) -> None:
        at = {"left": start, "middle": now}.get(barline.get("location", ""), BAR_END)
        self.marks += [mark._replace(at=at) for mark in values.signs_in(barline)]
        for child in barline:
            if child.tag == "repeat" and child.get("direction") == "forward":
                self.marks.append(Mark(at if now > start else start, Sign.START))
            elif child.tag == "repeat":
                times = (int(number(child.get("times", "2"))),)
                self.marks.append(Mark(at, Sign.END, times, after_jump=child.get("after-jump") == "yes"))
            elif child.tag == "ending" and child.get("type") == "start":
                passes = passes_in(child.get("number", "")) or passes_in(child.text or "") or (1,)
                self.marks.append(Mark(start, Sign.ENDING, passes))
            elif child.tag == "ending":
                self.marks.append(Mark(at, Sign.ENDING_STOP))
        if at == BAR_END:
            texts = texts_of(barline)
            style = texts.get("bar-style")
            repeats = "repeat" in texts
            self.closes = repeats or style in ("light-light", *_FINAL_BARLINES)
            self.is_final = style in _FINAL_BARLINES and not repeats

    def _attributes(self, attributes: Element, now: Ticks) -> None:
        keys = []
        for child in attributes:
            if child.tag == "divisions":
                if (divisions := number(child.text)) <= 0:
                    raise ReadError(f"<divisions> is {child.text}")
                self.divisions = divisions
                self.lengths.clear()
            elif child.tag == "time":
                self.meter = self.meters[now] = values.meter_in(child)
                self.draft.seams.restated.add(now)
            elif child.tag == "staff-details":
                self._staff_details(child)
            elif child.tag == "transpose":
                self._transpose(child, attributes)
            elif child.tag == "measure-style" and (sign := child.find("measure-repeat")) is not None:
                self.repeats_bars = int(number_or(1, sign.text)) if sign.get("type") == "start" else 0
            elif child.tag == "clef":
                self._clef(child, now)
            elif child.tag == "key":
                keys.append(child)
        # A key comes first in the file, but is written for the transposition that follows it.
        for key in keys:
            self._key(key, now)

    def _staff_details(self, details: Element) -> None:
        self.details.setdefault(details.get("number", "1"), []).append(details)
        staff = self.draft.staves[self._part_of(details.get("number"))]
        texts = texts_of(details)
        if (kind := texts.get("staff-type")) is not None:
            staff.left_out = _STAFF_TYPES.get(kind.strip(), "")
        if (size := texts.get("staff-size")) is not None:
            staff.small = number_or(100, size) < _SMALL_STAFF or self.habits.is_musescore

    def _clef(self, clef: Element, now: Ticks) -> None:
        staff = clef.get("number", "1")
        texts = texts_of(clef)
        sign = texts.get("sign", "").strip()
        if (sign == "percussion") != (staff in self.unpitched):
            self.unpitched ^= {staff}
            self.known.clear()
        line = int(number_or(0, texts.get("line")))
        octaves = int(number_or(0, texts.get("clef-octave-change")))
        shown = self.draft.staves[self._part_of(staff)]
        shown.set_clef(now, sign, line, octaves)
        shown.tablature |= sign == "TAB"

    def _transpose(self, transpose: Element, attributes: Element) -> None:
        chromatic = round(number(transpose.findtext("chromatic") or "0"))
        diatonic = transpose.findtext("diatonic")
        octaves = round(number(transpose.findtext("octave-change") or "0"))
        clef = attributes.findtext("clef/sign"), attributes.findtext("clef/clef-octave-change")
        is_guitar = any(one in GUITARS for one in (self.instrument, program_named(self.name)))
        if (chromatic, octaves) == (0, -1) and clef == ("G", "-1") and not is_guitar:
            octaves = 0  # a tenor's clef said twice: its pitches are already the sounding ones
        doubling = 0
        if (double := transpose.find("double")) is not None:
            doubling = 12 if double.get("above") == "yes" else -12
        self.known.clear()
        if transpose.get("number") is None:
            self.transpositions.clear()
        fifths = transposition_in_fifths(chromatic, None if diatonic is None else int(number(diatonic)))
        self.transpositions[transpose.get("number")] = Transposition(
            chromatic + 12 * octaves, fifths, doubling
        )

    def _key(self, key: Element, now: Ticks) -> None:
        texts = texts_of(key)
        written = int(number_or(_MOST_SHARPS + 1, texts.get("fifths")))
        if abs(written) > _MOST_SHARPS:  # or it lists its accidentals, and has no number
            return
        shift = self.transpositions.get(None, _UNTRANSPOSED).fifths
        fifths = written + shift
        self.draft.set_signature(now, fifths, transposed=bool(shift))
        mode = texts.get("mode", "").strip()
        # Notation programs write "major" unasked, so only another mode states a tonic.
        if MODE_FIFTHS.get(mode):
            self.draft.keys.setdefault(now, spelled_key(fifths + MODE_FIFTHS[mode], mode))
