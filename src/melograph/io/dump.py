"""Melody dumps: `{style: [{"tonic": 7, "mel": [67, [69, 0.5], -1]}]}`. A negative pitch is a rest."""

import json
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from melograph._util.errors import MelographError, NotAScore, ReadError
from melograph.io.draft import Draft, check_pitch
from melograph.io.durations import QUARTER, Ticks, scaled
from melograph.io.piece import Piece, Skipped
from melograph.io.staves import Staff
from melograph.theory.pitches import UNSPELLED, Key, parse_key


def read_dump(data: bytes) -> Iterator[Piece | Skipped]:
    try:
        styles = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ReadError(f"not valid JSON: {error}") from None
    lists = isinstance(styles, dict) and all(isinstance(items, list) for items in styles.values())
    if not lists or not any(isinstance(i, dict) and "mel" in i for items in styles.values() for i in items):
        raise NotAScore('not a melody dump, which looks like {"style": [{"tonic": 0, "mel": [60, 62]}]}')
    for style, melodies in styles.items():
        for index, melody in enumerate(melodies):
            name = f"#{style}/{index}"
            try:
                yield _melody(name, style, melody)
            except (MelographError, ValueError, OverflowError) as error:
                yield Skipped(name, str(error))


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


def _melody(name: str, style: str, melody: Any) -> Piece:
    if not isinstance(melody, dict) or not isinstance(melody.get("mel"), list):
        raise ReadError('it has no "mel" list')
    draft = Draft()
    draft.add_staff(Staff())
    for record, text in melody.items():
        if isinstance(text, str) and record not in ("tonic", "label"):
            draft.describe(record, text)
    draft.about["label"] = style
    key = None
    if (tonic := melody.get("tonic")) is not None:
        key = Key(int(tonic) % 12) if _is_number(tonic) else parse_key(tonic)
    now: Ticks = 0
    for place, item in enumerate(melody["mel"]):
        pitch, *rest = item if isinstance(item, list) and item else [item]
        if not _is_number(pitch) or pitch != int(pitch):
            raise ReadError(f"item {place} of mel is {item!r}, not a MIDI pitch")
        length: Ticks = QUARTER
        if rest and _is_number(rest[0]) and rest[0] > 0:
            length = scaled(QUARTER, Fraction(rest[0]).limit_denominator(1000), 1) or 1
        if pitch >= 0:
            draft.notes += (now, length, check_pitch(int(pitch)), UNSPELLED, 0, 0, 0)
        now += length
    (piece,) = draft.finish(now)
    piece.name = name
    piece.key = key
    return piece
