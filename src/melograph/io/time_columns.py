"""Which columns of a note table hold its times, and in what unit.

A table that has times never gets invented ones: they are read, or the error names the column that is unclear.
"""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from melograph._util.arrays import Array, changes
from melograph._util.errors import ReadError
from melograph.io import cells
from melograph.io.sheet import ROW
from melograph.notices import Notice, tell
from melograph.theory.metre import beat_length

QUARTERS = "quarter notes"
SECONDS = "seconds"
# Past this, in quarter notes or seconds, a time would not fit a piece's ticks.
LATEST = 1_000_000

# The words for each unit, the surest first, and how many quarter notes or seconds one of it is.
_UNITS = (
    (r"quarterbeats?allendings", QUARTERS, 1.0),
    (r"quarter(?:notes?|beats?|lengths?)?s?|crotchets?|q[bln]?", QUARTERS, 1.0),
    (r"beats?", QUARTERS, 1.0),
    (r"whole(?:note)?s?", QUARTERS, 4.0),
    (r"secs?|seconds?", SECONDS, 1.0),
    (r"ms|msecs?|millis(?:ec(?:ond)?s?)?", SECONDS, 0.001),
    (r"ticks?|pulses?|divs?|samples?|frames?|steps?|bars?|measures?", "", 0.0),
)
_UNIT = "|".join(f"({words})" for words, _, _ in _UNITS)
_ROLES = {
    "onset": r"onset|start|begin|attack|on|(?:abs|absolute|cumulative|elapsed)?(?:time(?:stamp)?|t|position)",
    "end": r"end|stop|offset|off|release",
    "duration": r"duration|dur|length|len",
}
_HEADERS = {
    role: re.compile(rf"(?:note|midi)?(?:{words})(?:time)?s?(?:in)?(?:{_UNIT})?")
    for role, words in _ROLES.items()
}
_ONSET_BY_ITS_UNIT = re.compile(r"quarterbeats?(allendings)?|quarters|sec(ond)?s|ms|ticks?")
_TICKS_A_QUARTER = ("ticks_per_quarter", "ticks_per_beat", "ppq", "tpq", "resolution")
# Columns that may rise from row to row without being times.
_NOT_TIMES = re.compile(
    r"(.*_)?(id|index|idx|n|no|nr|num|number|row|order|pitch|note|name|octave|degree|phrase|section|verse|line|trial"
    r"|block|piece|part|voice|track|staff|channel|velocity|spelling|tpc|date|year|movement|tonic|label|title|work"
    r"|instrument|program|passes|tied|tempo|bpm|freq|frequency|hz|interval|syllable|unnamed_\d+)"
)
_SOUNDS_LIKE_TIME = re.compile(r"onset|time(?!_?sig)|tick|start|ioi|delta")
# Notated times are whole 48ths of a quarter note, to the three decimals that people write.
_GRID = 48
_GRID_TOLERANCE = 0.03
_LONGEST_USUAL_GAP_SECONDS = 10


class TimeColumn(NamedTuple):
    """A column, what it measures in (`QUARTERS`, `SECONDS`, "" for a count of no fixed size, or None if it does
    not say), and the size of one in that unit. The lower its `rank`, the surer it is.
    """

    name: str
    unit: str | None
    size: float
    rank: int


class Times(NamedTuple):
    """A table's times, each None if it has none. `duration` is in the unit of `quarters`, or else in seconds."""

    quarters: Array | None
    seconds: Array | None
    duration: Array | None
    in_seconds: bool


def time_columns(names: list[str]) -> dict[str, list[TimeColumn]]:
    """The columns that could be a table's onsets, ends and durations, the surest first.

    >>> [(role, found[0].unit) for role, found in time_columns(["onset_beats", "dur_ms"]).items() if found]
    [('onset', 'quarter notes'), ('duration', 'seconds')]
    """
    found: dict[str, list[TimeColumn]] = {role: [] for role in _ROLES}
    for name in names:
        # "Onset (s)" is in seconds, but "onsets" is only a plural.
        squashed = re.sub("_s$", "_sec", name).replace("_", "")
        if _ONSET_BY_ITS_UNIT.fullmatch(squashed):
            squashed = f"onset{squashed}"
        elif squashed == "quarterlength":
            squashed = "lengthquarters"
        for role, header in _HEADERS.items():
            if not (match := header.fullmatch(squashed)):
                continue
            if match.lastindex:
                _, unit, size = _UNITS[match.lastindex - 1]
                found[role].append(TimeColumn(name, unit, size, 2 * match.lastindex + 10 * (not unit)))
            else:  # a plain `onset` or `duration` comes after quarter notes and before seconds
                found[role].append(TimeColumn(name, None, 1.0, 9 if name in _ROLES else 20))
    if not found["onset"]:  # what music21 calls a note's onset
        found["onset"] = [column for column in found["end"] if column.name.startswith("offset")]
        found["end"] = []
    return {role: sorted(columns, key=lambda column: column.rank) for role, columns in found.items()}


def times_in(frame: pl.DataFrame, owners: Array) -> Times:
    """Read a table's times. `owners` gives each row's piece."""
    columns = {
        role: [_sized(frame, one) for one in found] for role, found in time_columns(frame.columns).items()
    }
    lengths = [*columns["duration"], *columns["end"]]
    if not columns["onset"]:
        return _without_onsets(frame, owners, columns["duration"])

    onset = columns["onset"][0]
    if onset.unit is None:
        onset = _with_its_unit(frame, onset, columns)
    quarters = _values(frame, onset) if onset.unit == QUARTERS else None
    clock = (
        onset
        if onset.unit == SECONDS
        else next((one for one in columns["onset"] if one.unit == SECONDS), None)
    )
    seconds = None if clock is None else _values(frame, clock)
    start = seconds if quarters is None else quarters
    if start is None:
        raise _unclear(onset.name)

    alike = [one for one in lengths if one.unit == onset.unit] + [one for one in lengths if one.unit is None]
    if lengths and not alike:
        raise ReadError(
            f"{onset.name} is in {onset.unit} and {lengths[0].name} is not; give both in one unit"
        )
    duration = None
    if alike:
        length = alike[0]
        if length.unit is None:
            # Beside DCML's quarterbeats, a plain duration is in whole notes.
            length = length._replace(size=4.0 if onset.name.startswith("quarterbeats") else onset.size)
        duration = _values(frame, length)
        if any(length.name == end.name for end in columns["end"]):
            cells.refuse(frame, length.name, pl.Series(duration < start), f"a time after {onset.name}")
            duration = duration - start
    return Times(quarters, seconds, duration, in_seconds=quarters is None)


def _sized(frame: pl.DataFrame, column: TimeColumn) -> TimeColumn:
    """Ticks can be read where another column says how many make a quarter note."""
    stated = [name for name in _TICKS_A_QUARTER if name in frame.columns]
    if column.unit == "" and "tick" in column.name and stated and frame[stated[0]].n_unique() == 1:
        return column._replace(unit=QUARTERS, size=1 / cells.numbers(frame, stated[0], 1, LATEST)[0])
    return column


def _values(frame: pl.DataFrame, column: TimeColumn) -> Array:
    values = cells.numbers(frame, column.name, 0, round(LATEST / column.size))
    return values if column.size == 1 else values * column.size


def _unclear(name: str) -> ReadError:
    return ReadError(
        f"the unit of the column {name} is unclear; give times as 'onset (beats)' or 'onset (seconds)'"
    )


def _with_its_unit(
    frame: pl.DataFrame, onset: TimeColumn, columns: dict[str, list[TimeColumn]]
) -> TimeColumn:
    """Onsets whose header gives no unit, with the one that follows from the columns beside them and their values."""
    lengths = [*columns["duration"], *columns["end"]]
    has_plain_length = any(length.unit is None for length in lengths)
    has_clock = any(other.unit == SECONDS for other in columns["onset"])
    if lengths and not has_plain_length and not has_clock:
        return onset._replace(unit=lengths[0].unit, size=lengths[0].size)
    is_plain = onset.name in ("onset", "onsets")
    only_ends = columns["end"] and not columns["duration"]
    if is_plain and not only_ends:
        return onset._replace(unit=QUARTERS)

    named = [onset.name, *(length.name for length in lengths[:1])]
    values = np.concatenate([cells.numbers(frame, name, 0, 1000 * LATEST) for name in named])
    is_notated = (np.abs(values * _GRID - np.rint(values * _GRID)) < _GRID_TOLERANCE).mean() > 0.95
    gaps = np.diff(np.unique(values[: frame.height]))
    if is_notated and (is_plain or has_clock or {"bar", "beat"} & set(frame.columns)):
        return onset._replace(unit=QUARTERS)
    if len(gaps) and np.median(gaps) > _LONGEST_USUAL_GAP_SECONDS:
        raise _unclear(onset.name)
    if not is_notated:
        return onset._replace(unit=SECONDS)
    if only_ends and (values % 1).any():  # as transcribers and pretty_midi write them
        tell(Notice("seconds assumed", detail=" and ".join(named)))
        return onset._replace(unit=SECONDS)
    raise _unclear(onset.name)


def _without_onsets(frame: pl.DataFrame, owners: Array, durations: list[TimeColumn]) -> Times:
    """Notes follow one another, unless some column looks as if it placed them."""
    if durations and durations[0].unit == "":
        raise _unclear(durations[0].name)
    duration = _values(frame, durations[0]) if durations else None
    in_seconds = bool(durations) and durations[0].unit == SECONDS
    if "beat" in frame.columns:
        return Times(_from_beats(frame, owners), None, None if in_seconds else duration, in_seconds=False)
    lengths = {column.name for column in durations}
    for name in frame.columns:
        if name in (ROW, "bar", *lengths) or _NOT_TIMES.fullmatch(name):
            continue
        values = cells.as_number(frame, name)
        is_numeric = frame[name].dtype != pl.Boolean and not values.is_null().all()
        if is_numeric and (_SOUNDS_LIKE_TIME.search(name) or _rises_as_times_do(values, owners)):
            advice = "call it 'onset (beats)' or 'onset (seconds)', or remove it"
            raise ReadError(f"the column {name} looks like times; {advice}")
    return Times(None, None, duration, in_seconds)


def _rises_as_times_do(values: pl.Series, owners: Array) -> bool:
    steps = np.diff(values.to_numpy())[~changes(owners)[1:]]
    is_count = (steps == 1).all()
    return len(steps) > 1 and bool((steps >= 0).all() and steps.any() and not is_count)


def _from_beats(frame: pl.DataFrame, owners: Array) -> Array:
    """Onsets in quarter notes from beats: counted through the piece, or within bars of one time signature."""
    beat = cells.numbers(frame, "beat", 0, LATEST)
    if "bar" not in frame.columns:
        restarts = (np.diff(beat) < 0) & ~changes(owners)[1:]
        if restarts.any() and not {"part", "voice"} & set(frame.columns):
            raise ReadError("the column beat starts again, but no column gives the bar or the onset")
        return beat
    count, unit = cells.meters(frame)
    same_piece = ~changes(owners)
    if not count.all() or (changes(count, unit) & same_piece).any():
        raise ReadError(
            "bar and beat place notes only under one time_signature; add that column, or an onset"
        )
    bar = cells.numbers(frame, "bar", -1, LATEST)
    onset = bar * 4 * count / unit + (cells.numbers(frame, "beat", 1, LATEST) - 1) * beat_length(count, unit)
    from_zero: Array = onset - np.minimum.reduceat(onset, np.flatnonzero(~same_piece))[owners]
    return from_zero
