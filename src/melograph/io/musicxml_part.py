"""The notes of one `<part>` of a MusicXML score, read a measure at a time."""

from itertools import chain

from lxml import etree

from melograph.corpus.schema import INVISIBLE, PHRASE_END, TIE_STOP, TIED
from melograph.io import musicxml_values as values
from melograph.io.draft import FLAGS, NOTE_WIDTH, Draft
from melograph.io.durations import QUARTER, Ticks, scaled
from melograph.io.musicxml_attributes import SLACK, Attributes, Habits
from melograph.io.musicxml_directions import DIRECTIONS, Directions
from melograph.io.musicxml_layout import home_staff
from melograph.io.staves import is_syllable
from melograph.io.xml import Element

_EVENTS = frozenset(("note", "backup", "forward"))
_OF_EVENT = frozenset((
    "step", "alter", "octave", "duration", "voice", "staff", "chord", "grace", "cue", "tie", "tied",
    "fermata", "breath-mark", "text", "notehead",
))  # fmt: skip
_OTHERS = ("measure", "attributes", *DIRECTIONS)
# Few notes have these attributes, and one search of a score for each costs less than a look at every note.
_PLAYBACK = [
    etree.XPath(f"part/measure/note/@{name}/..") for name in ("print-object", "dynamics", "time-only")
]
_TIE_FLAGS: dict[str | None, int] = {"start": TIED, "stop": TIE_STOP, "continue": TIED | TIE_STOP}
# Some exports back up this far or more before the bar, and then come forward again by nearly as much.
_STRAY_BACKUP = 16 * QUARTER


def notes_with_playback(score: Element) -> set[Element]:
    """The notes whose attributes say how they are played back."""
    return {note for search in _PLAYBACK for note in search(score)}  # type: ignore[union-attr,misc]


class Part:
    """The state of a part between measures. What is not a note goes to its `attributes` or its `directions`."""

    def __init__(
        self, draft: Draft, content: Element, entry: Element, habits: Habits, with_playback: set[Element]
    ) -> None:
        self.draft = draft
        self.habits = habits
        self.with_playback = with_playback
        self.attributes = Attributes(draft, entry, habits)
        self.directions = Directions(draft, self.attributes)
        self.measures = list(content.iterchildren("measure"))
        # One pass over the part, since setting up a filter for each measure would cost more than its notes.
        # lxml filters in C, so the many elements that only say how a score looks cost little.
        self.elements = chain(content.iter(*_EVENTS, *_OF_EVENT, *_OTHERS), self.measures[:1])
        next((element for element in self.elements if element.tag == "measure"), None)

        # By bar and staff, the factor on the lengths of notes in a metre of their own.
        self.stretches: dict[int, dict[str, Ticks]] = {}

    def next_measure(self, start: Ticks, place: int) -> Ticks:
        """Read the measure at a `place`, which begins at `start`, and return where its content ends."""
        attributes = self.attributes
        notes = self.draft.notes
        known = attributes.known
        lengths = attributes.lengths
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
                        duration = lengths.get(element.text) or attributes.length(element)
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
                    sounding = known.get(written) or attributes.sounding(*written)
                    for pitch, spelling, part, layer in sounding:
                        notes += (onset, duration, pitch, spelling, part, layer, flags)
                    if with_playback and note in with_playback:
                        self._playback(note, len(notes) - NOTE_WIDTH * len(sounding))
                    if syllable and is_syllable(syllable):
                        self.draft.staves[attributes.parts[staff]].syllables += 1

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
            elif tag == "attributes":
                attributes.read(element, now)
            else:
                self.directions.read(element, start, now)
        return end

    def _playback(self, note: Element, first_row: int) -> None:
        """Apply a note's attributes to the rows just added for it."""
        for row in range(first_row, len(self.draft.notes), NOTE_WIDTH):
            if note.get("print-object") == "no":
                self.draft.notes[row + FLAGS] |= INVISIBLE
            if dynamics := note.get("dynamics"):
                self.draft.annotate(row, velocity=values.velocity_of(dynamics))
            if time_only := note.get("time-only"):
                self.draft.annotate(row, passes=values.pass_bits(time_only))
