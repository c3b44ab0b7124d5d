"""From the times in one voice of one bar to note values: ties, dots, tuplets and beams that show the beat."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache
from itertools import groupby, pairwise
from math import gcd
from typing import NamedTuple

# In quarter notes: a maxima is the longest value.
_LONGEST = 32


class Tone(NamedTuple):
    """A spelled pitch. `alter` is in semitones, and octave 4 has middle C."""

    letter: str
    alter: int
    octave: int


class Bar(NamedTuple):
    """Its `start` and `stop` in ticks, its `downbeat`, which for an upbeat lies before both, and its time signature."""

    start: int
    stop: int
    downbeat: int
    n_units: int
    unit: int

    @property
    def meter(self) -> tuple[int, int]:
        """The time signature, as (count, unit)."""
        return self.n_units, self.unit


class Chord(NamedTuple):
    """Notes that begin and end together, in ticks."""

    start: int
    stop: int
    tones: tuple[Tone, ...]


@dataclass
class Event:
    """A written note or chord, or a rest if it has no `tones`.

    Attributes
    ----------
    start, stop : int
        In ticks.
    value : Fraction
        In quarter notes, without its dot.
    tuplet : (int, int) or None
        So many notes in the time of so many.
    tuplet_size : int
        On the first event of a tuplet, how many it has; else 0.
    beams : list of str
        What each beam does here, in MusicXML's words.
    """

    start: int
    stop: int
    tones: tuple[Tone, ...]
    value: Fraction
    is_dotted: bool
    tied_back: bool
    tied_on: bool
    tuplet: tuple[int, int] | None = None
    tuplet_size: int = 0
    ends_tuplet: bool = False
    beams: list[str] = field(default_factory=list)


def _odd_part(number: int) -> int:
    return number // (number & -number)


@lru_cache(maxsize=1024)
def _floor_power(length: Fraction) -> Fraction:
    """The longest plain value that fits."""
    power = Fraction(_LONGEST)
    while power > length:
        power /= 2
    return power


class Metre:
    """How one bar divides. `quarter` is in ticks."""

    def __init__(self, bar: Bar, quarter: int) -> None:
        self._bar = bar
        self._quarter = quarter
        unit = Fraction(4 * quarter, bar.unit)
        self._is_compound = bar.n_units % 3 == 0 and (bar.n_units > 3 or bar.unit >= 8)
        self._beat = 3 * unit if self._is_compound else unit
        n_beats = bar.n_units * unit / self._beat
        halves = [bar.n_units * unit / 2] if n_beats > 2 and n_beats % 2 == 0 else []
        cells = [bar.n_units * unit, *halves, self._beat, *(unit / 2**halving for halving in range(10))]
        # From the bar down to its finest part. In a bar such as 4/6 these are no note values, and so no guide.
        self._cells = [int(cell) for cell in cells if cell.denominator == 1 and _odd_part(bar.unit) == 1]
        self._beamed = (
            self._beat if self._is_compound else min(max(unit, Fraction(quarter)), Fraction(2 * quarter))
        )

    def events(self, chords: list[Chord]) -> list[Event]:
        """The whole bar of one voice, from the chords that sound in it."""
        bar = self._bar
        times = sorted(
            {
                bar.start,
                bar.stop,
                *(min(max(time, bar.start), bar.stop) for chord in chords for time in chord[:2]),
            }
        )
        spans = list(self._tuplet_spans(times))
        edges = sorted({*times, *(time for span in spans for time in span[:2])})

        events: list[Event] = []
        sounding = iter(chords)
        chord = next(sounding, None)
        for start, stop in pairwise(edges):
            while chord is not None and chord.stop <= start:
                chord = next(sounding, None)
            whole = chord if chord is not None and chord.start <= start else Chord(start, stop, ())
            tuplet = next((ratio for first, last, ratio in spans if first <= start < last), None)
            events += self._written(start, stop, whole, tuplet)
        for first, last, _ in spans:
            members = [event for event in events if first <= event.start < last]
            members[0].tuplet_size = len(members)
            members[-1].ends_tuplet = True
        self._beam(events)
        return events

    def _is_plain(self, ticks: int) -> bool:
        return _odd_part(self._quarter // gcd(ticks, self._quarter)) == 1

    def _tuplet_spans(self, times: list[int]) -> Iterator[tuple[int, int, tuple[int, int]]]:
        """The start, stop and ratio of each stretch that plain values cannot fill."""
        downbeat = self._bar.downbeat
        plain = [place for place, time in enumerate(times) if self._is_plain(time - downbeat)]
        for left, right in pairwise(sorted({0, *plain, len(times) - 1})):
            odd = [time - downbeat for time in times[left : right + 1] if not self._is_plain(time - downbeat)]
            if not odd:
                continue
            division = _odd_part(self._quarter // gcd(self._quarter, *odd))
            # The shortest plain length that these times divide evenly. A tuplet fills whole ones, if there is room.
            cell = int(_floor_power(Fraction(gcd(*odd) * division, self._quarter)) * self._quarter)
            cell = gcd(cell, gcd(*odd) * division)
            first = max(downbeat + odd[0] // cell * cell, times[left])
            last = min(downbeat + (odd[-1] // cell + 1) * cell, times[right])
            yield first, last, (division, 1 << division.bit_length() - 1)

    def _written(
        self, start: int, stop: int, whole: Chord, tuplet: tuple[int, int] | None
    ) -> Iterator[Event]:
        """A stretch of a chord or a rest, as tied values."""
        scale = Fraction(*tuplet) if tuplet else 1
        while start < stop:
            end = stop if tuplet else self._first_cut(start, stop, is_rest=not whole.tones)
            length = Fraction(end - start, self._quarter) * scale
            value = _floor_power(length)
            is_dotted = length >= value * 3 / 2
            end = start + int(value * (Fraction(3, 2) if is_dotted else 1) / scale * self._quarter)
            is_note = bool(whole.tones)
            yield Event(
                start,
                end,
                whole.tones,
                value,
                is_dotted,
                is_note and start > whole.start,
                is_note and end < whole.stop,
                tuplet,
            )
            start = end

    def _first_cut(self, start: int, stop: int, *, is_rest: bool) -> int:
        """Where the first written value ends: at the strongest point inside, unless one value reads well across that."""
        first = start - self._bar.downbeat
        last = stop - self._bar.downbeat
        cell = next((cell for cell in self._cells if (first // cell + 1) * cell < last), None)
        if cell is None or self._reads_well(first, last, cell, is_rest=is_rest):
            return stop
        # From a strong point it may reach as far as it can, and from a weak one only to the next.
        cut = (last - 1) // cell * cell if first % cell == 0 else (first // cell + 1) * cell
        return self._first_cut(start, self._bar.downbeat + cut, is_rest=is_rest)

    def _reads_well(self, first: int, last: int, cell: int, *, is_rest: bool) -> bool:
        length = Fraction(last - first, self._quarter)
        is_dotted = length != _floor_power(length)
        if is_dotted and length != _floor_power(length) * 3 / 2:
            return False
        is_on_beats = first % self._beat == 0 and last % self._beat == 0
        if self._is_compound and cell >= self._beat:
            return is_on_beats
        if is_rest:
            return first % cell == 0 and (not is_dotted or length * self._quarter == self._beat)
        if cell > self._beat:
            return is_on_beats or first % cell == 0
        # It starts or ends on such a point, or is a plain syncopation across one.
        return first % cell == 0 or last % cell == 0 or (last - first == cell and 2 * first % cell == 0)

    def _beam(self, events: list[Event]) -> None:
        """Join the short notes of each beat. A tuplet is beamed on its own."""
        n_tuplets = 0
        groups = []
        for event in events:
            n_tuplets += event.tuplet_size > 0
            place = -n_tuplets if event.tuplet else (event.start - self._bar.downbeat) // self._beamed
            groups.append(place if event.tones and event.value < 1 else None)
        for place, members in groupby(zip(groups, events, strict=True), key=lambda pair: pair[0]):
            beamed = [event for _, event in members]
            if place is not None and len(beamed) > 1:
                _join(beamed)


def _join(events: list[Event]) -> None:
    n_flags = [0, *(event.value.denominator.bit_length() - 1 for event in events), 0]
    for place, event in enumerate(events):
        before, own, after = n_flags[place : place + 3]
        for level in range(own):
            if before > level:
                event.beams.append("continue" if after > level else "end")
            elif after > level:
                event.beams.append("begin")
            else:
                event.beams.append("backward hook" if place else "forward hook")
