"""The sections, bars and control events of one MEI movement."""

import re

from melograph._util.errors import ReadError
from melograph.corpus import limits
from melograph.corpus.schema import PHRASE_END, TIED
from melograph.io.bars import FREE
from melograph.io.draft import ONSET, PITCH, Draft, check_pitch
from melograph.io.durations import QUARTER, WHOLE, Ticks, dotted, scaled
from melograph.io.form import Span
from melograph.io.mei_layer import Defaults, Layer, Links, Note, TupletSpan
from melograph.io.mei_staff import MeiStaff
from melograph.io.mei_values import (
    ID,
    MEI,
    key_in,
    meter_in,
    readings,
    stamp_offset,
    tag_of,
    text_in,
    tuplet_ratio,
)
from melograph.io.piece import Piece
from melograph.io.signs import AT_BAR_END, Mark, Sign, mark_in, passes_in
from melograph.io.xml import Element
from melograph.theory.pitches import signature, spelled_key

_REPEAT_MARKS = {"coda": "coda", "segno": "segno", "dalSegno": "d.s.", "daCapo": "d.c.", "fine": "fine"}
_MARKED_BY_TIME = {"tie": TIED, "fermata": PHRASE_END}
_BAR_NUMBER = re.compile(r"\d{1,7}")

Content = list[tuple[str, Element]]


class Movement:
    """A movement while it is read."""

    def __init__(self, links: Links) -> None:
        self.links = links
        self.draft = Draft()
        self.staves: dict[str, MeiStaff] = {}
        self.key = signature(0)
        self.meter = FREE
        self.defaults = Defaults()
        self.now: Ticks = 0
        self.end: Ticks = 0
        self.sections: dict[str, Span] = {}
        self.expansion: list[str] = []
        self.ottavas: list[tuple[Element, int]] = []

    def read(self, music: Element, heading: str) -> None:
        """Read a `<score>` or `<parts>`, after whatever has been read already."""
        start = self.end
        self.draft.seams.head(start, heading)
        first_bar = len(self.draft.barlines)
        for part in music.findall(MEI + "part") or [music]:
            self.now = start
            if part is not music:
                self.staves = {}
            del self.draft.barlines[first_bar:]
            self._walk(part)
            self._apply_ottavas()
            self.end = max(self.end, self.now)

    def finish(self) -> list[Piece]:
        limits.check("the length of the expansion list", len(self.expansion), limits.SPANS)
        order = None
        if self.expansion and self.sections.keys() >= set(self.expansion):
            order = [self.sections[name] for name in self.expansion]
        return self.draft.finish(self.end, order=order)

    def _walk(self, parent: Element) -> None:
        if parent.find(MEI + "staff") is not None:  # music without barlines
            self._measure(parent)
        for tag, element in readings(parent):
            start = self.now
            if tag in ("scoreDef", "staffDef"):
                self._define(element)
            elif tag == "measure":
                self._measure(element)
            elif tag == "expansion":
                self.expansion = self.expansion or [name[1:] for name in element.get("plist", "").split()]
            elif tag in ("section", "ending"):
                if tag == "section":
                    self.draft.seams.head(start, element.get("label"))
                self._walk(element)
                self.sections[element.get(ID, "")] = start, self.now
            elif tag == "ossia":
                self._pass_over_ossia(element, start)
            if tag == "ending":
                passes = passes_in(element.get("n", "")) or passes_in(element.get("label", "")) or (1,)
                self.draft.marks += [Mark(start, Sign.ENDING, passes), Mark(self.now, Sign.ENDING_STOP)]

    def _pass_over_ossia(self, element: Element, at: Ticks) -> None:
        self.draft.left_out["ossia"] += [at for _ in element.iter(MEI + "note")]

    def _staff(self, name: str) -> MeiStaff:
        if name not in self.staves:
            self.staves[name] = MeiStaff(self.draft, self.key, self.defaults)
        return self.staves[name]

    def _define(self, definition: Element) -> None:
        self._set_meter(definition)
        self._tempo(definition, self.now)
        if tag_of(definition) == "staffDef":
            self._staff(definition.get("n", "1")).define(definition, self.now)
            return
        alterations, tonic, mode = key_in(definition)
        self.key = alterations or self.key
        self.defaults = self.defaults.updated(definition)
        if alterations is not None:
            self.draft.set_signature(self.now, sum(alterations.values()))
        if tonic is not None:
            self.draft.keys.setdefault(self.now, spelled_key(tonic, mode))
        for staff in self.staves.values():
            staff.key = alterations or staff.key
            staff.defaults = staff.defaults.updated(definition)
        for child in definition.iter(MEI + "staffDef"):
            self._define(child)

    def _set_meter(self, element: Element) -> None:
        if (meter := meter_in(element)) is not None:
            self.meter = meter
            self.draft.seams.restated.add(self.now)

    def _tempo(self, element: Element, at: Ticks) -> None:
        if rate := element.get("midi.bpm"):
            self.draft.set_tempo(at, float(rate))
        elif (microseconds := element.get("midi.mspb")) and float(microseconds):
            self.draft.set_tempo(at, 60e6 / float(microseconds))
        elif rate := element.get("mm"):
            unit = int(element.get("mm.unit", 0)) or self.meter[1]
            beat = dotted(scaled(WHOLE, 1, unit), int(element.get("mm.dots", 0)))
            self.draft.set_tempo(at, float(rate) * float(beat / QUARTER))

    def _moment(self, control: Element, start: Ticks) -> Ticks:
        return start + stamp_offset(control.get("tstamp", "1"), self.meter)

    def _measure(self, measure: Element) -> None:
        start = self.now
        original = self.links.original(measure)
        content = list(readings(original))
        # Control events with no id to start from are placed by a time stamp.
        timed = [
            (tag, one)
            for tag, one in content
            if tag != "staff" and not one.get("startid") and one.get("staff")
        ]
        staves = [element for tag, element in content if tag == "staff"]
        names = self._staff_names(staves)
        try:
            read = [
                self._read_layers(name, staff, start, timed)
                for name, staff in zip(names, staves, strict=True)
            ]
            self._end_bar(measure, start, [layer for layers in read for layer in layers])
            for name, layers in zip(names, read, strict=True):
                self._add_notes(name, layers, start, timed)
        except (ReadError, ValueError) as error:
            raise ReadError(f"line {measure.sourceline}, bar {measure.get('n')}: {error}") from None
        self.draft.check_size()

        number = _BAR_NUMBER.match(measure.get("n", ""))
        self.draft.barlines.append((start, int(number[0]) if number else None, self.meter))
        self._barline(measure.get("left"), start)
        self._barline(measure.get("right"), self.now)
        self._control_events(content, start)

    def _staff_names(self, staves: list[Element]) -> list[str]:
        """A number given twice in one bar is a slip for that of a staff which the bar lacks."""
        names = [element.get("n", str(place)) for place, element in enumerate(staves, 1)]
        if len(set(names)) < len(names):
            lacking = (name for name in self.staves if name not in names)
            for place, name in enumerate(names):
                if name in names[:place]:
                    names[place] = next(lacking, f"{name} again at {place}")
        return names

    def _read_layers(self, name: str, element: Element, start: Ticks, timed: Content) -> list[Layer]:
        staff = self._staff(name)
        layers: list[Layer] = []
        for place, (tag, content) in enumerate(readings(self.links.original(element)), 1):
            if tag == "staffDef":
                self._set_meter(content)
                staff.define(content, start)
            elif tag == "ossia":
                self._pass_over_ossia(content, start)
            elif tag == "layer":
                voice = content.get("n", str(place))
                while any(layer is staff.layers.get(voice) for layer in layers):  # two layers with one number
                    voice += "'"
                if voice not in staff.layers:
                    limits.check("the number of layers", len(staff.layers), limits.PARTS)
                    staff.layers[voice] = Layer(self.links, len(staff.layers))
                definition = staff.layer_definitions.get(voice)
                defaults = staff.defaults if definition is None else staff.defaults.updated(definition)
                layers.append(staff.layers[voice])
                layers[-1].begin_bar(
                    start, self.meter, defaults, self._timed_tuplets(timed, name, voice, start)
                )
                layers[-1].is_cue = content.get("cue") == "true"
                layers[-1].read(self.links.original(content))
        return layers

    def _timed_tuplets(self, timed: Content, staff: str, voice: str, start: Ticks) -> dict[Ticks, TupletSpan]:
        spans = {}
        for tag, span in timed:
            if tag != "tupletSpan" or staff not in span.get("staff", "").split():
                continue
            if voice in span.get("layer", voice).split() and (span.get("tstamp2") or span.get("endid")):
                bars, _, stamp = span.get("tstamp2", "1").rpartition("m+")
                last = start + int(bars or 0) * scaled(WHOLE, *self.meter) + stamp_offset(stamp, self.meter)
                spans[self._moment(span, start)] = TupletSpan(
                    *tuplet_ratio(span), span.get("endid", "")[1:], last
                )
        return spans

    def _end_bar(self, measure: Element, start: Ticks, layers: list[Layer]) -> None:
        """Find where the bar ends, which tells how long its spaces with no length are."""
        end = start + scaled(WHOLE, *self.meter)
        measured = max((layer.now for layer in layers if not layer.gaps), default=start)
        may_be_short = measure.get("metcon") == "false" or not self.draft.barlines
        if may_be_short and measured > start:
            end = measured
        elif measure.get("metcon") == "false":
            end = max((layer.now for layer in layers), default=start)
        for layer in layers:
            layer.fill_gaps(end)
        self.now = max((layer.now for layer in layers), default=start)
        if self.now == start:
            self.now += scaled(WHOLE, *self.meter)

    def _add_notes(self, name: str, layers: list[Layer], start: Ticks, timed: Content) -> None:
        """An accidental holds in every layer of its staff, so the layers are taken together in order of time."""
        staff = self.staves[name]
        marked: dict[Ticks, int] = {}
        for tag, control in timed:
            if tag in _MARKED_BY_TIME and name in control.get("staff", "").split():
                at = self._moment(control, start)
                marked[at] = marked.get(at, 0) | _MARKED_BY_TIME[tag]
        events: list[tuple[Ticks, Note | Element]] = [sign for layer in layers for sign in layer.signs]
        events += [(note.onset, note) for layer in layers for note in layer.notes[layer.first_of_bar :]]
        carried: dict[tuple[str, int], int] = {}
        for onset, event in sorted(events, key=lambda pair: pair[0]):
            if isinstance(event, Note):
                event.flags |= marked.get(onset, 0)
                staff.add(event, carried)
            else:
                self.meter = meter_in(event) or self.meter
                staff.set_key(event, onset)
                staff.set_clef(event, onset)

    def _barline(self, style: str | None, at: Ticks) -> None:
        if style in ("rptend", "rptboth"):
            self.draft.marks.append(Mark(at, Sign.END))
        if style in ("rptstart", "rptboth"):
            self.draft.marks.append(Mark(at, Sign.START))
        if style in ("end", "dbl", "rptend"):
            self.draft.seams.close(at, final=style == "end")

    def _control_events(self, content: Content, start: Ticks) -> None:
        for tag, element in content:
            if tag == "ossia":
                self._pass_over_ossia(element, start)
            elif tag == "octave":
                self.ottavas.append((element, len(self.draft.barlines) - 1))
            elif tag == "dynam" and (velocity := element.get("val", "")).isdecimal():
                for name in set(element.get("staff", "").split()) & self.staves.keys():
                    self.staves[name].staff.change(
                        self._moment(element, start), velocity=min(int(velocity), 127)
                    )
            elif tag in ("tempo", "dir", "repeatMark"):
                at = self._moment(element, start)
                self._tempo(element, at)
                words = _REPEAT_MARKS.get(element.get("func", "")) or text_in(element)
                if at == start:
                    self.draft.seams.head(start, words)
                if mark := mark_in(words):
                    self.draft.marks.append(mark._replace(at=self.now if mark.sign in AT_BAR_END else start))

    def _apply_ottavas(self) -> None:
        """Under an ottava, `oct` is the written octave; move the notes that give no sounding one."""
        notes = self.draft.notes
        for line, bar in self.ottavas:
            further, _, last_stamp = line.get("tstamp2", "1").rpartition("m+")
            start = self._time(line.get("startid"), bar, line.get("tstamp", "1"))
            stop = self._time(line.get("endid"), bar + int(further or 0), last_stamp)
            shift = int(line.get("dis", 8)) // 7 * (-12 if line.get("dis.place") == "below" else 12)
            for name in set(line.get("staff", "").split()) & self.staves.keys():
                for row in self.staves[name].not_yet_sounded:
                    if start <= notes[row + ONSET] <= stop:
                        notes[row + PITCH] = check_pitch(notes[row + PITCH] + shift)
        self.ottavas = []

    def _time(self, link: str | None, bar: int, stamp: str) -> Ticks:
        """The moment of the element that a link names, or else of a time stamp in a bar."""
        if link and link[1:] in self.links.times:
            return self.links.times[link[1:]]
        start, _, meter = self.draft.barlines[min(max(bar, 0), len(self.draft.barlines) - 1)]
        return start + stamp_offset(stamp, meter)
