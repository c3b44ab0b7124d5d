"""MusicXML, partwise or timewise. Each staff is a part; `<alter>` alone decides a pitch's accidental."""

import re
from collections.abc import Sequence
from typing import Any

from lxml import etree

from melograph._util.errors import ReadError
from melograph.corpus.schema import INVISIBLE
from melograph.io.bars import FREE
from melograph.io.draft import DURATION, FLAGS, NOTE_WIDTH, ONSET, PART, Draft
from melograph.io.durations import QUARTER, WHOLE, Ticks, scaled
from melograph.io.musicxml_layout import local_meters
from melograph.io.musicxml_part import BAR_END, Habits, Part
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
    if aligned and len({tuple(part.meters.items()) for part in parts}) > 1 and parts[0].habits.is_musescore:
        # Few scores have local time signatures, so they are read again rather than all being searched first.
        draft, parts = _begin(root)
        for part, stretches in zip(parts, local_meters([part.measures for part in parts]), strict=True):
            part.stretches = stretches
        end = _read_together(parts, draft)

    # A printed metronome mark counts only where no part says how to play back.
    for part in parts:
        for at, rate in part.printed_tempos.items():
            if at not in draft.tempos:
                draft.set_tempo(at, rate)
    with_notes = set(draft.notes[PART::NOTE_WIDTH])
    top_down = [staff for part in parts for staff in part.staves_from_the_top() if staff in with_notes]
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
    parts = [
        Part(draft, part, listed.get(part.get("id"), unlisted), habits) for part in root.iterchildren("part")
    ]
    return draft, parts


def _read_header(root: Element, draft: Draft) -> None:
    for section in root.iterchildren(*_HEADER):
        for element in section.iter("*"):
            # A creator says what kind it is, and a miscellaneous field has a name of its own.
            kind = element.get("type") if element.tag == "creator" else element.get("name")
            draft.describe(kind or _OUR_NAMES.get(element.tag, element.tag), element.text)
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
    """Read parts bar by bar, and return where they end. The first parts to be read give the barlines."""
    gives_barlines = not draft.barlines
    start: Ticks = 0
    meter = FREE
    # For each bar so far, its start and the first of its rows in `draft.notes`.
    bars: list[tuple[Ticks, int]] = []
    for place, measures in enumerate(zip(*(part.measures for part in parts), strict=True)):
        bars.append((start, len(draft.notes)))
        sounding: list[Ticks] = []
        resting: list[Ticks] = []
        for part, measure in zip(parts, measures, strict=True):
            rows_before = len(draft.notes)
            try:
                end = part.next_measure(start, place)
            except ReadError as error:
                raise ReadError(f"line {measure.sourceline}, bar {measure.get('number')}: {error}") from None
            if len(draft.notes) > rows_before:
                sounding.append(end)
                continue
            resting.append(end)
            if 0 < part.repeats_bars < len(bars):  # the sign stands for notes that were not written out
                (earlier, first_row), (_, stop_row) = bars[-part.repeats_bars - 1 :][:2]
                draft.play_again(first_row, stop_row, list(part.parts.values()), start - earlier)

        # A part in a metre of its own does not give the metre of all.
        meter = next((part.meter for part in parts if part.meter and place not in part.stretches), meter)
        full = start + scaled(WHOLE, *meter)
        end = max(sounding) if sounding else min((end for end in resting if end > start), default=full)
        if end != full:
            end = _irregular_end(end, full, full in sounding or full in resting, draft.notes[bars[-1][1] :])
        if gives_barlines:
            draft.barlines.append((start, _bar_number(measures[0], draft), meter))
            _collect_signs(parts, draft, end)
        draft.check_size()
        start = end
    return start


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


def _bar_number(measure: Element, draft: Draft) -> int | None:
    written = measure.get("number", "")
    if number := _BAR_NUMBER.match(written):
        return int(number[0])
    # A bar such as X1 is outside the count: a second ending, or the rest of a split bar.
    return draft.barlines[-1][1] if written and draft.barlines else None


def _collect_signs(parts: Sequence[Part], draft: Draft, end: Ticks) -> None:
    for part in parts:
        if part.marks:
            draft.marks += [mark._replace(at=end) if mark.at == BAR_END else mark for mark in part.marks]
            part.marks.clear()
        if part.closes:
            draft.seams.close(end, final=part.is_final)
