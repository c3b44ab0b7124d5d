"""The `<attributes>` of a MusicXML part: its staves, and what its written lengths and pitches stand for."""

from collections.abc import Sequence
from typing import NamedTuple

from melograph._util.errors import ReadError
from melograph.corpus import limits
from melograph.io import musicxml_values as values
from melograph.io.bars import Meter
from melograph.io.draft import Draft, check_pitch
from melograph.io.durations import QUARTER, Ticks, scaled
from melograph.io.musicxml_layout import is_hidden
from melograph.io.musicxml_values import number, number_or, written_pitch
from melograph.io.staves import Staff
from melograph.io.xml import Element, texts_of
from melograph.theory.instruments import GUITARS, program_named
from melograph.theory.pitches import MODE_FIFTHS, spelled_key, transposition_in_fifths

# Times that differ by less than this differ by rounding alone: it is shorter than a 128th note.
SLACK = QUARTER // 40
_STAFF_TYPES = {"ossia": "ossia", "editorial": "ossia", "cue": "cue", "alternate": "tablature"}
# A staff printed below this percentage of the usual size is a small one.
_SMALL_STAFF = 90
_MOST_SHARPS = 14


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


class Attributes:
    """The attributes in force in a part, starting from its `entry` in the list of parts.

    `lengths` and `known` remember what `length` and `sounding` gave, until an attribute changes their meaning.
    """

    def __init__(self, draft: Draft, entry: Element, habits: Habits) -> None:
        self.draft = draft
        self.habits = habits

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
        # What `<sound>` elements change from a moment on, which all of the part's staves share.
        self.changes: dict[str, dict[Ticks, int]] = {}
        # How many bars back a measure-repeat sign reaches; 0 while there is none.
        self.repeats_bars = 0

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

    def staves_from_the_top(self, measures: Sequence[Element]) -> list[int]:
        """The draft's staves of this part, once its `measures` have been read."""
        for staff, details in self.details.items():
            if is_hidden(measures, staff, details):
                self.draft.staves[self._part_of(staff)].left_out = "hidden"
        by_number = sorted(self.parts, key=lambda staff: number(staff or "1"))
        return list(dict.fromkeys(self.parts[staff] for staff in by_number))

    def length(self, duration: Element) -> Ticks:
        """The ticks of a `<duration>` not met before.

        A negative one is followed, since the bars of such exports add up only then.
        """
        length = scaled(QUARTER, number(duration.text), self.divisions)
        # Divisions cannot measure every tuplet, and its rounded notes would drift from the other voices.
        exact = values.tuplet_length(duration.getparent())
        if exact is not None:
            slack = min(scaled(QUARTER, 1, self.divisions), SLACK)
            if exact - slack < length < exact + slack:
                length = exact
        self.lengths[duration.text] = length
        return length

    def sounding(
        self, step: str, alter: str | None, octave: str | None, staff: str | None, voice: str | None
    ) -> list[Sounding]:
        """What a written note not met before sounds as: nothing on a drum, and two notes in a doubled part."""
        part = self._part_of(staff)
        layer = self.voices.setdefault(voice, len(self.voices) % limits.PARTS)
        pitch, spelling = written_pitch(step, alter, octave)
        if self.drums or (staff or "1") in self.unpitched:
            return []
        shift = self.transpositions.get(staff or "1") or self.transpositions.get(None, _UNTRANSPOSED)
        pitch += shift.semitones
        spelling += shift.fifths
        sounding = [(check_pitch(pitch), spelling, part, layer)]
        if shift.doubling:
            sounding.append((check_pitch(pitch + shift.doubling), spelling, part, layer))
        self.known[step, alter, octave, staff, voice] = sounding
        return sounding

    def read(self, attributes: Element, now: Ticks) -> None:
        """Apply an `<attributes>` element from `now` on."""
        keys = []
        for child in attributes:
            tag = child.tag
            if tag == "divisions":
                if (divisions := number(child.text)) <= 0:
                    raise ReadError(f"<divisions> is {child.text}")
                self.divisions = divisions
                self.lengths.clear()
            elif tag == "time":
                self.meter = self.meters[now] = values.meter_in(child)
                self.draft.seams.restated.add(now)
            elif tag == "staff-details":
                self._staff_details(child)
            elif tag == "transpose":
                self._transpose(child, attributes)
            elif tag == "measure-style" and (sign := child.find("measure-repeat")) is not None:
                self.repeats_bars = int(number_or(1, sign.text)) if sign.get("type") == "start" else 0
            elif tag == "clef":
                self._clef(child, now)
            elif tag == "key":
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
