"""RomanText analyses: where each chord starts, its key and its tones."""

import re
from collections import defaultdict
from pathlib import Path

from melograph._util.errors import ReadError
from melograph.corpus import limits
from melograph.io.annotations.analysis import Analysis, Chord, tone_bits
from melograph.io.text import lines_of
from melograph.theory.numerals import harmony_of, tones_of
from melograph.theory.pitches import LETTERS

_MEASURE = re.compile(r"m\s?(\d{1,5})([a-z]?)(?:-m?(\d{1,5})[a-z]?)?(?:\s+(.*)|(=.*))?")
_COPY = re.compile(r"=\s*m?(\d{1,5})([a-z]?)")
# b1.66.5 is half way from the last third of beat 1 to the next beat.
_BEAT = re.compile(r"b(\d{1,3}(?:\.\d+)?)(\.\d+)?")
_KEY = re.compile(r"([A-Ga-g])([#b-]{0,2}):(.*)")
_TIME_SIGNATURE = re.compile(r"(slow|fast)?\s*(\d{1,3})/(\d{1,3})", re.IGNORECASE)
# A few beats past the end of the bar are slips; this share of them is another way of counting.
_SHARE_OF_ANOTHER_COUNT = 0.2


def read_romantext(path: Path) -> Analysis:
    """A file's chords. Variant readings are passed over, and a key holds until the next line that changes it."""
    limits.check("the file's size in bytes", path.stat().st_size, limits.FILE_BYTES)
    header: dict[str, str] = {}
    chords: list[Chord] = []
    # The time signature in force at each chord.
    signatures: list[str] = []
    signature = ""
    key = -1
    for line in lines_of(path.read_bytes()):
        if not (measure := _MEASURE.fullmatch(line.strip())):
            name, _, value = line.partition(":")
            name = name.strip().lower()
            header.setdefault(name, value.strip())
            if name.replace(" ", "") == "timesignature":
                signature = value.strip()
            continue
        bar = int(measure[1])
        ending = _ending(measure[2])
        text = measure[4] or measure[5] or ""
        if copy := _COPY.match(text):
            chords += _copied(chords, copy, bar, int(measure[3] or bar), ending)
            limits.check("the number of chords", len(chords), limits.NOTES)
            key = chords[-1].key if chords else key
        else:
            key = _read_bar(text, Chord(bar, ending, 1.0, key, 0), chords)
        signatures += [signature] * (len(chords) - len(signatures))
    if not chords:
        raise ReadError("it has no line such as 'm1 C: I'")
    return Analysis(path, header, _in_our_beats(chords, signatures))


def _ending(letter: str) -> int:
    return ord(letter or "a") - ord("a")


def _copied(chords: list[Chord], copy: re.Match[str], first: int, last: int, ending: int) -> list[Chord]:
    """For a line such as "m9-12 = m1-4"."""
    shift = first - int(copy[1])
    source_ending = _ending(copy[2])
    return [
        chord._replace(bar=chord.bar + shift, ending=ending)
        for chord in chords
        if first <= chord.bar + shift <= last and chord.ending == source_ending
    ]


def _read_bar(text: str, start: Chord, chords: list[Chord]) -> int:
    """Add a line's chords, and return the key that it ends in."""
    beat = start.beat
    key = start.key
    for word in text.split():
        if at := _BEAT.fullmatch(word):
            beat = float(at[1]) + float(at[2] or 0) / 3
            continue
        if named := _KEY.fullmatch(word):
            sharps = named[2].count("#") - named[2].count("b") - named[2].count("-")
            key = (LETTERS[named[1].upper()] + sharps) % 12 + (12 if named[1].islower() else 0)
            word = named[3]
        if key >= 0 and (tones := tones_of(word, key)):
            chords.append(
                start._replace(
                    beat=beat, key=key, tones=tone_bits(list(tones)), harmony=harmony_of(word, key)
                )
            )
    return key


def _in_our_beats(chords: list[Chord], signatures: list[str]) -> list[Chord]:
    """Analysts count 3/8 in three beats or in one, and 6/8 in two or in six."""
    beats = defaultdict(list)
    for chord, signature in zip(chords, signatures, strict=True):
        if chord.beat > 1:
            beats[signature].append(chord.beat)
    scales = {signature: _our_beats_to_one(signature, found) for signature, found in beats.items()}
    recounted = []
    for chord, signature in zip(chords, signatures, strict=True):
        scale = scales.get(signature, 1)
        # Some analyses of 3/8 mix both ways, and there a second beat can only be a quaver.
        if scale < 1 or chord.beat < 2:
            chord = chord._replace(beat=1 + (chord.beat - 1) * scale)
        recounted.append(chord)
    return recounted


def _our_beats_to_one(signature: str, offbeats: list[float]) -> float:
    """How many of our beats make one of the analyst's."""
    if not (match := _TIME_SIGNATURE.match(signature)):
        return 1
    pace = (match[1] or "").lower()
    count = int(match[2])
    if count == 3 and int(match[3]) >= 8:
        thirds = sum(beat < 2 and abs(3 * beat - round(3 * beat)) < 0.05 for beat in offbeats)
        in_one = thirds > _SHARE_OF_ANOTHER_COUNT * len(offbeats)
        return 3 if pace == "fast" or (in_one and pace != "slow") else 1
    if count > 3 and count % 3 == 0:
        too_late = sum(beat >= count / 3 + 1 for beat in offbeats)
        return 1 / 3 if pace == "slow" or too_late > _SHARE_OF_ANOTHER_COUNT * len(offbeats) else 1
    return 1
