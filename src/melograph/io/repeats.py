"""From repeat signs and endings to the repeated sections of a piece."""

from dataclasses import dataclass, field
from typing import NamedTuple

from melograph.corpus import limits
from melograph.io.durations import Ticks
from melograph.io.signs import JUMPS, Mark, Sign


class Ending(NamedTuple):
    """A numbered ending, and the times through on which it is played."""

    passes: tuple[int, ...]
    start: Ticks
    stop: Ticks


@dataclass(slots=True)
class Repeat:
    """A section from `start` to `stop` that is played `times` times, its endings included.

    Endings with no repeat sign may serve a jump instead: then `by_jump` is true, and only the jump
    brings the next time through. `turn` counts the times through while the piece is played.
    """

    start: Ticks
    stop: Ticks
    times: int
    endings: list[Ending] = field(default_factory=list)
    after_jump: bool = False
    by_jump: bool = False
    turn: int = 1


def repeats_in(marks: list[Mark], start: Ticks, stop: Ticks) -> list[Repeat]:
    """The repeats that sorted `marks` give from `start` to `stop`, in the order of their ends.

    A closing sign pairs with the latest opening sign that is still open, so repeats may nest. With none
    open, it goes back to the last repeat's end, to the start of a section, or to `start`.
    """
    last_jump = max((mark.at for mark in marks if mark.sign in JUMPS), default=start)
    marks = [mark for mark in marks if mark.sign <= Sign.ENDING]
    repeats: list[Repeat] = []
    opened: list[Ticks] = []
    place = 0
    while place < len(marks):
        mark = marks[place]
        if mark.sign == Sign.ENDING:
            endings, closings, place = _endings(marks, place, stop)
            by_jump = not closings and last_jump > mark.at
            times = max(2, *(max(ending.passes, default=1) for ending in endings))
            after_jump = any(closing.after_jump for closing in closings)
            if closings or len(endings) > 1 or by_jump:
                back = opened.pop() if opened and not by_jump else start
                repeats.append(Repeat(back, endings[-1].stop, times, endings, after_jump, by_jump))
            start = endings[-1].stop
            continue
        place += 1
        if mark.sign == Sign.END:
            times = max(mark.passes or (2,))
            limits.check("the number of times through a repeat", times, limits.PASSES)
            back = opened.pop() if opened else start
            if back < mark.at:
                repeats.append(Repeat(back, mark.at, times, after_jump=mark.after_jump))
            start = mark.at
        elif mark.sign == Sign.START:
            opened.append(mark.at)
        elif mark.sign == Sign.SECTION:
            # Only the latest opening sign is still awaited; an earlier one was left unclosed by a slip.
            opened = [at for at in opened[-1:] if at >= start]
            start = mark.at
    limits.check("the number of repeated stretches", len(repeats), limits.SPANS)
    return repeats


def _endings(marks: list[Mark], first: int, stop: Ticks) -> tuple[list[Ending], list[Mark], int]:
    """One repeat's endings from `marks[first]` on, its closing signs, and the place of the next mark."""
    endings: list[Ending] = []
    place = first
    while True:
        ending = marks[place]
        after = place + 1
        while after < len(marks) and marks[after].sign not in (Sign.START, Sign.ENDING):
            after += 1
        following = marks[after] if after < len(marks) else Mark(stop, Sign.START)
        if following.sign == Sign.START or following.passes[:1] <= ending.passes[:1]:
            break
        endings.append(Ending(ending.passes, ending.at, following.at))
        place = after

    closers = [*marks[place + 1 : after], following]
    if not endings:
        # A first ending alone runs to its repeat sign, or else to the end of its bracket.
        repeat_signs = [mark for mark in closers if mark.sign == Sign.END]
        end = (repeat_signs or closers)[0].at
    else:
        # A last ending is often left open, and is then as long as the first.
        end = closers[0].at
        if not any(mark.at == end and mark.sign in (Sign.ENDING_STOP, Sign.SECTION) for mark in closers):
            end = min(end, ending.at + endings[0].stop - endings[0].start)
    endings.append(Ending(ending.passes, ending.at, end))

    place += 1
    while place < after and marks[place].at <= end:
        place += 1
    closings = [mark for mark in marks[first:place] if mark.sign == Sign.END]
    return endings, closings, place
