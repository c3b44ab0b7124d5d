"""From barlines and time signatures to the table of bars."""

from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from melograph._util.errors import ReadError
from melograph.io.durations import Ticks, scaled

# A time signature: so many of a unit, where 4 is the quarter note and 1/2 the breve.
Meter = tuple[int, int | Fraction]
FREE: Meter = (0, 4)

# The moment a bar starts, its number if the score gives one, and its time signature.
Barline = tuple[Ticks, int | None, Meter]

_MOST_BEATS = 10_000
_LONGEST_UNIT = Fraction(1, 8)  # the maxima
_SHORTEST_UNIT = 1024


class Bars(NamedTuple):
    """A row of `schema.BARS`."""

    onset: Ticks
    number: int
    length: Ticks
    lead: Ticks
    beats: int
    unit: int | Fraction


def meter_of(count: int, unit: int | Fraction) -> Meter:
    """A time signature, if these numbers make one."""
    if not (0 <= count <= _MOST_BEATS and _LONGEST_UNIT <= unit <= _SHORTEST_UNIT):
        raise ReadError(f"{count}/{unit} is no time signature")
    return count, unit


def bar_table(barlines: list[Barline], end: Ticks, quarter: int) -> list[Bars]:
    """Runs of like bars. A short first bar is a pickup; two short bars that make one share their beats.

    Where the score gives no numbers, a pickup is bar 0, the halves of a split bar share a number, and
    a stretch of several whole bars with no barline between them counts as that many.
    """
    rows: list[Bars] = []
    barlines = _with_pickup_in_the_main_meter(barlines)
    regular: Meter | None = None
    next_number = 1
    unfilled: Ticks = 0
    full: Ticks = 0
    for (start, number, meter), (stop, _, _) in pairwise([*barlines, (end, None, FREE)]):
        length = stop - start
        if meter == regular and length == full and (number is None or number == next_number):
            next_number += 1
            continue
        if length <= 0:
            continue
        full = scaled(4 * quarter, *meter)
        pickup = not rows and length < full and stop < end
        second_half = length == unfilled
        whole_bars = length // full if number is None and full and not length % full else 1
        if number is None:
            number = next_number - (pickup or second_half)
        lead = full - length if pickup or second_half else 0
        rows.append(Bars(start, number, full if whole_bars > 1 else max(full, length), lead, *meter))
        next_number = number + whole_bars
        unfilled = full - length - lead
        regular = meter if length == full * whole_bars else None
    return rows or [Bars(barlines[0][0], 1, 4 * quarter, 0, *FREE)]


def is_pickup_meter(first: Meter, second: Meter) -> bool:
    """Whether a first bar's own time signature, such as 1/4 before 4/4, only measures out an upbeat."""
    return 0 < first[0] * second[1] < second[0] * first[1]


def _with_pickup_in_the_main_meter(barlines: list[Barline]) -> list[Barline]:
    if len(barlines) < 3 or barlines[0][2] == barlines[1][2]:
        return barlines
    start, number, meter = barlines[0]
    main_meter = barlines[1][2]
    if not number and main_meter == barlines[2][2] and is_pickup_meter(meter, main_meter):
        return [(start, number, main_meter), *barlines[1:]]
    return barlines
