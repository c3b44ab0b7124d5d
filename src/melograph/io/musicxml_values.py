"""The values in MusicXML's elements: numbers, pitches, time signatures, instruments and signs."""

import re
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from math import ceil

from melograph._util.errors import ReadError
from melograph.corpus.schema import MOST_NAMED_PASSES
from melograph.io.bars import FREE, Meter, meter_of
from melograph.io.durations import QUARTER, Ticks, dotted, scaled
from melograph.io.signs import Mark, Sign, passes_in
from melograph.io.xml import Element
from melograph.theory.instruments import program_named
from melograph.theory.pitches import LETTER_FIFTHS, LETTERS, SHARP

# `dynamics` is a percentage of this velocity.
_FORTE = 90
_MOST_ACCIDENTALS = 12
_QUARTERS = {
    "breve": 8,
    "whole": 4,
    "half": 2,
    "quarter": 1,
    "eighth": 0.5,
    "16th": 0.25,
    "32nd": 0.125,
    "64th": 0.0625,
    "128th": 0.03125,
}
_SOUND_SIGNS = {
    "dacapo": Sign.DA_CAPO,
    "dalsegno": Sign.DAL_SEGNO,
    "fine": Sign.FINE,
    "tocoda": Sign.TO_CODA,
    "segno": Sign.SEGNO,
    "coda": Sign.CODA,
    "forward-repeat": Sign.START,
}
_DECIMAL = re.compile(r"\s*[+-]?(\d{1,15}\.?\d{0,20}|\.\d{1,20})\s*")


@lru_cache(maxsize=4096)
def number(text: str | None) -> Ticks:
    """An exact number."""
    if not _DECIMAL.fullmatch(text or ""):
        raise ReadError(f"{text!r} is not a number")
    return scaled(Fraction(text or ""), 1, 1)


@lru_cache(maxsize=4096)
def number_or(default: int, text: str | None) -> Ticks:
    """A number that only playback or looks depend on, so that a bad one need not cost the file."""
    return number(text) if _DECIMAL.fullmatch(text or "") else default


@lru_cache(maxsize=4096)
def written_pitch(step: str | None, alter: str | None, octave: str | None) -> tuple[int, int]:
    """The MIDI pitch and the spelling of a `<pitch>`."""
    if (letter := (step or "").strip().upper()) not in LETTERS:
        raise ReadError(f"{step!r} is not a note name")
    # Microtones go to the nearest semitone, and quarter tones to the plainer one.
    semitones = number(alter or "0")
    rounded = ceil(abs(float(semitones)) - 0.5)
    if rounded > _MOST_ACCIDENTALS:
        raise ReadError(f"<alter> is {alter}")
    sharps = rounded if semitones > 0 else -rounded
    return 12 * (int(number(octave)) + 1) + LETTERS[letter] + sharps, LETTER_FIFTHS[letter] + SHARP * sharps


def tuplet_length(note: Element | None) -> Ticks | None:
    """The exact length of a note in a tuplet, from its printed value; None for any other note."""
    ratio = None if note is None else next(note.iterchildren("time-modification"), None)
    if note is None or ratio is None or not (actual := number_or(0, ratio.findtext("actual-notes"))):
        return None
    value = dotted(round(QUARTER * _QUARTERS.get(note.findtext("type") or "", 0)), len(note.findall("dot")))
    return scaled(value, number_or(0, ratio.findtext("normal-notes")), actual) or None


@lru_cache(maxsize=1024)
def velocity_of(dynamics: str) -> int:
    """A `dynamics` attribute as a MIDI velocity."""
    return min(max(round(_FORTE * number_or(100, dynamics) / 100), 1), 127)


def pass_bits(time_only: str) -> int:
    """A note's `time-only` attribute as the column `passes`."""
    return sum(1 << turn - 1 for turn in passes_in(time_only) if 1 <= turn <= MOST_NAMED_PASSES)


def meter_in(time: Element) -> Meter:
    """A `<time>`, with the parts of a composite one such as 2/4 + 3/8 added up."""
    return _meter(tuple(child.text or "" for child in time if child.tag in ("beats", "beat-type")))


@lru_cache(maxsize=1024)
def _meter(texts: tuple[str, ...]) -> Meter:
    count = 0
    unit = 4
    for beats, kind in zip(texts[::2], texts[1::2], strict=False):
        more = sum(map(int, re.findall(r"\d{1,4}", beats)))
        if not kind.strip().isdecimal() or not (other := int(kind)):
            continue
        common = max(unit, other) if count else other
        count = count * common // unit + more * common // other
        unit = common
    return meter_of(count, unit) if count else FREE


def quarters_a_minute(metronome: Element) -> float:
    """The rate of a printed metronome mark; 0 if it gives none."""
    rate = re.search(r"\d{1,6}(\.\d+)?", metronome.findtext("per-minute") or "")
    quarters = _QUARTERS.get(metronome.findtext("beat-unit") or "", 0)
    dots = len(metronome.findall("beat-unit-dot"))
    return float(rate[0]) * quarters * (2 - 0.5**dots) if rate else 0


def signs_in(element: Element) -> Iterator[Mark]:
    """The signs in the attributes of a `<sound>` or a `<barline>`, still to be placed in time."""
    for attribute, value in element.items():
        sign = _SOUND_SIGNS.get(str(attribute))
        if sign is None or value == "no":
            continue
        if sign in (Sign.SEGNO, Sign.CODA):
            yield Mark(0, sign, name=str(value))
        elif sign == Sign.START:
            yield Mark(0, sign)
        else:
            yield Mark(0, sign, passes_in(element.get("time-only", "")), str(value))


def instruments_in(texts: dict[str, str]) -> tuple[int, int]:
    """The instrument that the texts of a `<score-part>` or a `<sound>` identify, and the sound that they ask for."""
    program = int(number_or(0, texts.get("midi-program"))) - 1
    if not 0 <= program <= 127:
        program = program_named(texts.get("instrument-name", ""))
    return program_named(texts.get("instrument-sound", "")), program
