"""MuseScore's own files, versions 2 to 4: the header, the parts and the bars. Pitches are at concert pitch."""

import re
from collections.abc import Iterator

from melograph._util.errors import ReadError
from melograph.io.bars import Meter, meter_of
from melograph.io.draft import NOTE_WIDTH, PART, Draft
from melograph.io.durations import WHOLE, Ticks, scaled
from melograph.io.musescore_form import Jump, Marker, marks_of
from melograph.io.musescore_staff import Bar, StaffReader, fraction, instrument_in, set_clef, text_in
from melograph.io.piece import Piece, Skipped, as_movements
from melograph.io.signs import Mark, Sign
from melograph.io.staves import Staff
from melograph.io.xml import Element
from melograph.theory.instruments import UNKNOWN

_OLDEST_VERSION = 2
_OUR_NAMES = {
    "movementTitle": "title",
    "workTitle": "work",
    "movementNumber": "movement",
    "copyright": "rights",
}
_FRAMES = ("VBox", "TBox", "HBox")
_FRAME_RECORDS = {
    "title": "title",
    "movement title": "title",
    "subtitle": "subtitle",
    "composer": "composer",
    "lyricist": "lyricist",
    "poet": "lyricist",
}
_UNPITCHED = "percussion"


def read_musescore(root: Element) -> list[Piece | Skipped]:
    """The movements of a parsed `.mscx`. Extracted parts inside it are not read."""
    version = root.get("version", "")
    score = root.find("Score")
    if score is None or not version[:1].isdecimal() or int(version[0]) < _OLDEST_VERSION:
        raise ReadError(f"it is in MuseScore's format {version}; save it again with MuseScore 2 or later")
    contents = score.findall("Staff")
    if not contents:
        raise ReadError("it has no staves")
    draft = Draft()
    _read_header(score, contents[0], draft)
    try:
        bars = _read_bars(contents, draft)
    except ValueError as error:
        raise ReadError(f"a bar's length or number is damaged: {error}") from None

    tick = scaled(WHOLE, 1, 4 * int(score.findtext("Division") or 480))
    for (part, definition, staff), content in zip(_staves(score), contents, strict=False):
        number = draft.add_staff(staff)
        drums = part.findtext("Instrument/useDrumset") == "1"
        if not drums and definition.find(f"StaffType[@group='{_UNPITCHED}']") is None:
            transposed = int(part.findtext("Instrument/transposeChromatic") or 0) % 12 != 0
            StaffReader(draft, number, bars, tick, transposed=transposed).read(measures_in(content))

    # A note may be drawn on the staff above or below its own, but not on one that is not there.
    with_notes = set(draft.notes[PART::NOTE_WIDTH])
    if not with_notes <= set(range(len(draft.staves))):
        raise ReadError("a note is moved to a staff that the score does not have")
    return as_movements(draft.finish(bars[-1].stop if bars else 0, top_down=sorted(with_notes)))


def measures_in(staff: Element) -> list[Element]:
    """A staff's bars, without the multi-bar rests that only stand in for some of them in print."""
    return [measure for measure in staff.iterchildren("Measure") if measure.find("multiMeasureRest") is None]


def _read_header(score: Element, first_staff: Element, draft: Draft) -> None:
    for tag in score.iterchildren("metaTag"):
        name = tag.get("name", "")
        draft.describe(_OUR_NAMES.get(name) or re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name), tag.text)
    draft.describe("title", draft.about.get("work"))
    # What is printed on the first page stands in for records that were never filled in.
    for text in first_staff.iterfind("VBox[1]/Text"):
        record = _FRAME_RECORDS.get((text.findtext("style") or "").lower())
        if record and record not in draft.about:
            draft.describe(record, text_in(text))


def _staves(score: Element) -> Iterator[tuple[Element, Element, Staff]]:
    """Each staff's part, its definition, and what they say of it."""
    for part in score.iterchildren("Part"):
        long_name = part.find("Instrument/longName")
        name = (
            "".join(map(str, long_name.itertext())) if long_name is not None else part.findtext("trackName")
        )
        instrument = part.find("Instrument")
        identified, program = (UNKNOWN, UNKNOWN) if instrument is None else instrument_in(instrument)
        changes: dict[str, dict[Ticks, int]] = {}  # a dynamic holds for all the staves of its part
        for definition in part.iterchildren("Staff"):
            staff = Staff(name or "", identified, program, changes=changes)
            staff.small = "1" in (definition.findtext("small"), definition.findtext("StaffType/small"))
            staff.tablature = definition.find("StaffType[@group='tablature']") is not None
            if "0" in (part.findtext("show"), definition.findtext("isStaffVisible")):
                staff.left_out = "hidden"
            set_clef(
                staff,
                0,
                definition.findtext("defaultClef") or definition.findtext("defaultConcertClef") or "G",
            )
            yield part, definition, staff


def _read_bars(staves: list[Element], draft: Draft) -> list[Bar]:
    """The top staff holds what all share: each bar's length and number, and the signs of the form."""
    bars: list[Bar] = []
    jumps: list[Jump] = []
    markers: list[Marker] = []
    start: Ticks = 0
    meter = meter_of(4, 4)
    number = 0
    for element in staves[0].iterchildren("Measure", *_FRAMES):
        if element.tag in _FRAMES:
            for text in element.iterchildren("Text") if start else ():
                draft.seams.head(start, text_in(text))
        elif element.find("multiMeasureRest") is not None:
            continue
        else:
            if (signature := _time_signature(element, staves, len(bars))) is not None:
                meter = signature
                draft.seams.restated.add(start)
            length = element.get("len")
            stop = start + (scaled(WHOLE, fraction(length), 1) if length else scaled(WHOLE, *meter))
            if stop <= start:
                raise ReadError(f"line {element.sourceline}: a bar has no length")
            # An irregular bar is outside the count: an upbeat, or the rest of a split bar.
            number += int(element.findtext("noOffset") or 0) + (element.find("irregular") is None)
            draft.barlines.append((start, max(number, 0), meter))
            bars.append(Bar(start, stop, number))
            _read_form(element, bars[-1], draft, jumps, markers)
            start = stop
        for layout_break in element.iterchildren("LayoutBreak"):
            if layout_break.findtext("subtype") == "section":
                draft.seams.close(start, final=False)
                draft.marks.append(Mark(start, Sign.SECTION))
                if layout_break.findtext("startWithMeasureOne") != "0":
                    number = 0
    draft.marks += marks_of(jumps, markers)
    return bars


def _time_signature(measure: Element, staves: list[Element], place: int) -> Meter | None:
    """The time signature that a bar of the top staff sets for all.

    A staff may be written in a metre of its own, stretched to fit the bars of the others.
    """
    sign = _sign_in(measure)
    if sign is not None and sign.find("stretchN") is not None:
        others = (_sign_in(measure) for staff in staves for measure in measures_in(staff)[place : place + 1])
        sign = next((other for other in others if other is not None and other.find("stretchN") is None), None)
    return (
        None if sign is None else meter_of(int(sign.findtext("sigN") or ""), int(sign.findtext("sigD") or ""))
    )


def _sign_in(measure: Element) -> Element | None:
    signs = (sign for sign in measure.iter("TimeSig") if sign.findtext("isCourtesy") != "1")
    return next((sign for sign in signs if sign.find("sigN") is not None), None)


def _read_form(measure: Element, bar: Bar, draft: Draft, jumps: list[Jump], markers: list[Marker]) -> None:
    for element in measure.iterchildren("startRepeat", "endRepeat", "Marker", "Jump"):
        if element.tag == "startRepeat":
            draft.marks.append(Mark(bar.start, Sign.START))
        elif element.tag == "endRepeat":
            draft.marks.append(Mark(bar.stop, Sign.END, (int(element.text or 2),)))
            draft.seams.close(bar.stop, final=False)
        elif element.tag == "Marker":
            markers.append(Marker(element.findtext("label") or "", bar.start, bar.stop))
        else:
            labels = [element.findtext(name) or "" for name in ("jumpTo", "playUntil", "continueAt")]
            with_repeats = element.findtext("playRepeats") == "1"
            jumps.append(Jump(bar.stop, labels[0], labels[1], labels[2], with_repeats))
