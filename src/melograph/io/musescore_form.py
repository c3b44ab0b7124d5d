"""MuseScore's jumps, markers and ottavas. DCML's tables record the same labels."""

from collections.abc import Sequence
from typing import NamedTuple

from melograph.io.durations import Ticks
from melograph.io.signs import Mark, Sign

VOICES_A_STAFF = 4
# The semitones by which each kind of ottava moves the printed notes.
OTTAVAS = {"8va": 12, "8vb": -12, "15ma": 24, "15mb": -24, "22ma": 36, "22mb": -36}


class Jump(NamedTuple):
    """At the end of a bar: go back to one label, play until another, and perhaps continue at a third."""

    at: Ticks
    to: str
    until: str
    continue_at: str
    with_repeats: bool = False


class Marker(NamedTuple):
    """A label on the bar from `start` to `stop`."""

    label: str
    start: Ticks
    stop: Ticks


def marks_of(jumps: Sequence[Jump], markers: Sequence[Marker]) -> list[Mark]:
    """A label means what the jumps use it for, whatever sign it is printed as."""
    marks = []
    meanings: dict[str, dict[Sign, str]] = {
        # With no jump, these still tell a minuet from a movement, or serve a jump written in words.
        "fine": {Sign.FINE: ""},
        "segno": {Sign.SEGNO: "segno"},
        "coda": {Sign.TO_CODA: "codab"},
        "codab": {Sign.CODA: "codab"},
    }
    for jump in jumps:
        exit_sign = Sign.TO_CODA if jump.continue_at else Sign.FINE
        sign = Sign.DA_CAPO if jump.to in ("start", "") else Sign.DAL_SEGNO
        marks.append(Mark(jump.at, sign, name=jump.to, after_jump=jump.with_repeats, until=exit_sign))
        meanings.setdefault(jump.to, {})[Sign.SEGNO] = jump.to
        meanings.setdefault(jump.until, {})[exit_sign] = jump.continue_at
        meanings.setdefault(jump.continue_at, {})[Sign.CODA] = jump.continue_at
    for marker in markers:
        for sign, name in meanings.get(marker.label, {}).items() if marker.label else ():
            at = marker.stop if sign in (Sign.FINE, Sign.TO_CODA) else marker.start
            marks.append(Mark(at, sign, name=name))
    return marks
