"""The barlines, directions and `<sound>` elements of a MusicXML part: its repeats, tempos and dynamics."""

from melograph.io import musicxml_values as values
from melograph.io.draft import Draft
from melograph.io.durations import QUARTER, Ticks, scaled
from melograph.io.musicxml_attributes import Attributes
from melograph.io.musicxml_values import number, number_or
from melograph.io.signs import AT_BAR_END, Mark, Sign, mark_in, passes_in
from melograph.io.xml import Element, texts_of
from melograph.theory.instruments import UNKNOWN

_WORDS = ("words", "rehearsal", "segno", "coda")
# The elements that `Directions.read` takes.
DIRECTIONS = ("barline", "sound", "metronome", *_WORDS)

# Stands for the end of the bar, which is known only when every part has been read.
_BAR_END = -1
_FINAL_BARLINES = ("light-heavy", "heavy-heavy", "heavy")


class Directions:
    """What a part says between its notes.

    `marks` gathers its signs until their bar ends, and `printed_tempos` its metronome marks, for the score
    to collect.
    """

    def __init__(self, draft: Draft, attributes: Attributes) -> None:
        self.draft = draft
        self.attributes = attributes
        self.marks: list[Mark] = []
        self.printed_tempos: dict[Ticks, float] = {}
        # What this bar's closing barline is like.
        self.closes = False
        self.is_final = False

    def read(self, element: Element, start: Ticks, now: Ticks) -> None:
        """Take in one of `DIRECTIONS`, met at `now` in the bar that begins at `start`."""
        tag = element.tag
        if tag == "barline":
            self._barline(element, start, now)
        elif tag == "metronome":
            self.printed_tempos[now] = values.quarters_a_minute(element)
        elif tag == "sound":
            self._sound(element, start, now)
        elif tag in _WORDS:
            if mark := mark_in(element.text or tag):
                self._place(mark, start, now)
            if now == start:
                self.draft.seams.head(start, element.text)

    def end_bar(self, end: Ticks) -> None:
        """Hand the bar's signs to the draft, now that its `end` is known."""
        if self.marks:
            self.draft.marks += [
                mark._replace(at=end) if mark.at == _BAR_END else mark for mark in self.marks
            ]
            self.marks.clear()
        if self.closes:
            self.draft.seams.close(end, final=self.is_final)
            self.closes = False

    def _sound(self, sound: Element, start: Ticks, now: Ticks) -> None:
        at = now + self._offset(sound)
        # A score as written shows its first time through.
        if (time_only := sound.get("time-only")) is None or 1 in passes_in(time_only):
            if tempo := sound.get("tempo"):
                self.draft.set_tempo(at, float(number_or(0, tempo)))
            if dynamics := sound.get("dynamics"):
                self.attributes.changes.setdefault("velocity", {})[at] = values.velocity_of(dynamics)
        # A change of program alone is a technique, such as pizzicato.
        if len(sound) and (instrument := values.instruments_in(texts_of(sound))[0]) != UNKNOWN:
            self.attributes.changes.setdefault("instrument", {})[at] = instrument
        for mark in values.signs_in(sound):
            self._place(mark, start, now)

    def _offset(self, sound: Element) -> Ticks:
        """How far from its place in the file a `<sound>` takes effect."""
        offset = sound.find("offset") if len(sound) else None
        if offset is None:
            offset = next(sound.itersiblings("offset", preceding=True), None)
            if offset is None or offset.get("sound") != "yes":
                return 0
        return scaled(QUARTER, number_or(0, offset.text), self.attributes.divisions)

    def _place(self, mark: Mark, start: Ticks, now: Ticks) -> None:
        """Signs belong to barlines, wherever in the bar they are printed."""
        at_end = mark.sign in AT_BAR_END or (mark.sign in (Sign.CODA, Sign.START) and now > start)
        self.marks.append(mark._replace(at=_BAR_END if at_end else start))

    def _barline(self, barline: Element, start: Ticks, now: Ticks) -> None:
        at = {"left": start, "middle": now}.get(barline.get("location", ""), _BAR_END)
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
        if at == _BAR_END:
            texts = texts_of(barline)
            style = texts.get("bar-style")
            repeats = "repeat" in texts
            self.closes = repeats or style in ("light-light", *_FINAL_BARLINES)
            self.is_final = style in _FINAL_BARLINES and not repeats
