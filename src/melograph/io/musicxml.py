"""MusicXML, partwise or timewise. Each staff is a part; `<alter>` alone decides a pitch's accidental."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from lxml import etree

from melograph._util.errors import ReadError
from melograph.corpus.schema import INVISIBLE
from melograph.io.bars import FREE, Meter
from melograph.io.draft import DURATION, FLAGS, NOTE_WIDTH, ONSET, PART, Draft
from melograph.io.durations import QUARTER, WHOLE, Ticks, scaled
from melograph.io.musicxml_attributes import Habits
from melograph.io.musicxml_layout import local_meters
from melograph.io.musicxml_part import Part, notes_with_playback
from melograph.io.piece import Piece, Skipped, as_movements
from melograph.io.xml import Element

_HEADER = ("work", "movement-number", "movement-title", "identification")
_OUR_NAMES = {"movement-title": "title", "work-title": "work", "movement-number": "movement"}
# No note value fills or overfills a bar by less than this, but rounded tuplets do.
_MISCOUNT = QUARTER // 10
_BAR_NUMBER = re.compile(r"\d{1,7}")


def read_musicxml(root: Element) -> list[Piece | Skipped]:
    """The movements of a parsed score."""
    if root.tag == "score-timewise":
        _turn_partwise(root)
    draft, parts = _begin(root)
    # Parts share barlines, so that one part's miscounted bar shifts nothing; unless each has its own.
    aligned = len({len(part.measures) for part in parts}) <= 1
    groups = [parts] if aligned else [[part] for part in parts]
    end = max((_read_together(group, draft) for group in groups), default=0)
    meters_differ = len({tuple(part.attributes.meters.items()) for part in parts}) > 1
    if aligned and meters_differ and parts[0].habits.is_musescore:
        # Few scores have local time signatures, so they are read again rather than all being searched first.
        draft, parts = _begin(root)
        for part, stretches in zip(parts, local_meters([part.measures for part in parts]), strict=True):
            part.stretches = stretches
        end = _read_together(parts, draft)

    # A printed metronome mark counts only where no part says how to play back.
    for part in parts:
        for at, rate in part.directions.printed_tempos.items():
            if at not in draft.tempos:
                draft.set_tempo(at, rate)
    with_notes = set(draft.notes[PART::NOTE_WIDTH])
    staves = [staff for part in parts for staff in part.attributes.staves_from_the_top(part.measures)]
    top_down = [staff for staff in staves if staff in with_notes]
    return as_movements(draft.finish(end, top_down=top_down))


def _begin(root: Element) -> tuple[Draft, list[Part]]:
    """A draft with the score's header, and its parts ready to be read."""
    draft = Draft()
    _read_header(root, draft)
    software = draft.about.get("software", "")
    draft.seams.loses_final_barlines = "Sibelius" in software
    habits = _habits(root, software)
    listed = {entry.get("id"): entry for entry in root.iterfind("part-list/score-part")}
    unlisted = etree.Element("score-part")
    with_playback = notes_with_playback(root)
    parts = [
        Part(draft, part, listed.get(part.get("id"), unlisted), habits, with_playback)
        for part in root.iterchildren("part")
    ]
    return draft, parts


def _read_header(root: Element, draft: Draft) -> None:
    for section in root.iterchildren(*_HEADER):
        for element in section.iter("*"):
            if text := element.text:
                tag = element.tag
                # A creator says what kind it is, and a miscellaneous field has a name of its own.
                kind = element.get("type" if tag == "creator" else "name")
                draft.describe(kind or _OUR_NAMES.get(tag, tag), text)
    draft.describe("title", draft.about.get("work"))
    # What is printed on the first page stands in for records that were never filled in.
    for credit in root.iterchildren("credit"):
        kind = credit.findtext("credit-type")
        if kind in ("title", "subtitle", "composer", "lyricist", "arranger") and kind not in draft.about:
            draft.describe(kind, " ".join(words.text or "" for words in credit.iterfind("credit-words")))


def _habits(root: Element, software: str) -> Habits:
    """MuseScore wrote every small note as a cue until its version 3.6, which still mutes the cues that it imports.

    Finale does the same, which shows where a score is for one keyboard and so has nobody to cue.
    """
    musescore = re.search(r"MuseScore\D*(\d{1,3})", software, re.IGNORECASE)
    if musescore:
        return Habits(plays_cues=int(musescore[1]) < 4, is_musescore=True)
    parts = root.findall("part")
    is_keyboard_solo = len(parts) == 1 and parts[0].findtext("measure/attributes/staves", "1") != "1"
    return Habits(plays_cues="Finale" in software and is_keyboard_solo, is_musescore=False)


def _turn_partwise(root: Element) -> None:
    parts: dict[str, Element] = {}
    for measure in root.findall("measure"):
        for content in measure.findall("part"):
            key = content.get("id", "")
            if key not in parts:
                parts[key] = etree.SubElement(root, "part", id=key)
            content.tag = "measure"
            content.set("number", measure.get("number", ""))
            parts[key].append(content)


def _read_together(parts: Sequence[Part], draft: Draft) -> Ticks:
    """Read parts of equal length bar by bar, and return where they end. The first parts to be read give the barlines."""
    gives_barlines = not draft.barlines
    start: Ticks = 0
    meter = FREE
    # For each bar so far, its start and the first of its rows in `draft.notes`.
    bars: list[tuple[Ticks, int]] = []
    notes = draft.notes
    for place, top_measure in enumerate(parts[0].measures if parts else ()):
        bars.append((start, len(notes)))
        sounding: list[Ticks] = []
        resting: list[Ticks] = []
        for part in parts:
            rows_before = len(notes)
            try:
                end = part.next_measure(start, place)
            except ReadError as error:
                measure = part.measures[place]
                raise ReadError(f"line {measure.sourceline}, bar {measure.get('number')}: {error}") from None
            if len(notes) > rows_before:
                sounding.append(end)
                continue
            resting.append(end)
            bars_back = part.attributes.repeats_bars
            if 0 < bars_back < len(bars):  # the sign stands for notes that were not written out
                (earlier, first_row), (_, stop_row) = bars[-bars_back - 1 :][:2]
                draft.play_again(first_row, stop_row, list(part.attributes.parts.values()), start - earlier)

        meter = _common_meter(parts, place) or meter
        full = start + scaled(WHOLE, *meter)
        end = max(sounding) if sounding else min((end for end in resting if end > start), default=full)
        if end != full:
            end = _irregular_end(end, full, full in sounding or full in resting, notes[bars[-1][1] :])
        if gives_barlines:
            draft.barlines.append((start, _bar_number(top_measure, draft), meter))
            for part in parts:
                part.directions.end_bar(end)
        start = end
    return start


def _common_meter(parts: Sequence[Part], place: int) -> Meter | None:
    """The time signature of the bar at a `place`. A part in a metre of its own does not give it."""
    for part in parts:
        if part.attributes.meter and place not in part.stretches:
            return part.attributes.meter
    return None


def _irregular_end(end: Ticks, full: Ticks, some_part_is_full: bool, notes: list[Any]) -> Ticks:
    """Where a bar ends whose content reaches `end`, though its time signature would make it `full`.

    Rests are often miscounted: a whole-bar rest in a pickup, or two in one bar. So printed notes decide.
    """
    if full - _MISCOUNT < end < full + _MISCOUNT:
        return full
    if end < full:
        return end
    rows = range(0, len(notes), NOTE_WIDTH)
    printed = [
        notes[row + ONSET] + notes[row + DURATION] for row in rows if not notes[row + FLAGS] & INVISIBLE
    ]
    may_be_full = some_part_is_full or len(printed) < len(rows)
    return full if may_be_full and max(printed, default=0) <= full else end


@lru_cache(maxsize=4096)
def _leading_number(text: str) -> int | None:
    digits = _BAR_NUMBER.match(text)
    return int(digits[0]) if digits else None


def _bar_number(measure: Element, draft: Draft) -> int | None:
    written = measure.get("number", "")
    if (number := _leading_number(written)) is not None:
        return number
    # A bar such as X1 is outside the count: a second ending, or the rest of a split bar.
    return draft.barlines[-1][1] if written and draft.barlines else None
