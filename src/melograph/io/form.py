"""From repeats and jumps to the order in which a piece is played."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict

from melograph.corpus import limits
from melograph.io.durations import Ticks
from melograph.io.repeats import Ending, Repeat, repeats_in
from melograph.io.signs import AT_BAR_END, JUMPS, Mark, Sign, merged

Span = tuple[Ticks, Ticks]

# Each step passes a sign or follows one, so this is far beyond any real piece.
_MOST_STEPS = 20 * limits.SPANS


def joined(spans: list[Span]) -> list[Span]:
    """Without empty spans, and with neighbours that follow on made one."""
    result: list[Span] = []
    for start, stop in spans:
        if stop <= start:
            continue
        if result and result[-1][1] == start:
            start = result.pop()[0]
        result.append((start, stop))
    return result


def marks_within(marks: list[Mark], start: Ticks, stop: Ticks) -> list[Mark]:
    """The marks of a stretch, in order. On its edges, those that close belong to the music before them."""
    inside = []
    for mark in marks:
        closes = mark.sign <= Sign.SECTION or mark.sign in AT_BAR_END
        if (start < mark.at <= stop) if closes else (start <= mark.at < stop):
            inside.append(mark)
    return merged(inside)


def play_order(marks: list[Mark], start: Ticks, stop: Ticks, turn: int | None = None) -> list[Span]:
    """The spans from `start` to `stop` in playing order.

    After a da capo or dal segno, repeats are not taken and last endings are played, unless the marks say
    otherwise. With a `turn`, the stretch is played once through, with that time's endings.

    >>> play_order([Mark(4, Sign.END), Mark(4, Sign.FINE), Mark(8, Sign.DA_CAPO)], 0, 8)
    [(0, 4), (0, 8), (0, 4)]
    """
    marks = marks_within(marks, start, stop)
    repeats = repeats_in(marks, start, stop)
    if turn is not None:
        for repeat in repeats:
            if repeat.endings:
                repeat.by_jump = True
                repeat.turn = turn
    return _Player(marks, repeats, start, stop).play()


class _Player:
    """Walks through a score as a player does, from one moment with a sign to the next."""

    def __init__(self, marks: list[Mark], repeats: list[Repeat], start: Ticks, stop: Ticks) -> None:
        self.start = start
        self.stop = stop
        self.repeats = repeats
        self.landmarks = [mark for mark in marks if mark.sign >= Sign.FINE]
        limits.check("the number of jumps and their signs", len(self.landmarks), limits.PASSES)
        self.signs_at: dict[Ticks, list[Mark]] = defaultdict(list)
        for mark in self.landmarks:
            self.signs_at[mark.at].append(mark)

        self.choice_at: dict[Ticks, Repeat] = {}
        self.close_at: dict[Ticks, Repeat] = {}
        for repeat in repeats:
            self.close_at[repeat.stop] = repeat
            for ending in repeat.endings:
                self.close_at[ending.stop] = repeat
            if repeat.endings:
                self.choice_at[repeat.endings[0].start] = repeat
        self.moments = sorted({*self.signs_at, *self.choice_at, *self.close_at, stop})

        self.arrivals: Counter[Ticks] = Counter()
        self.taken: set[Mark] = set()
        # The jump that sent the player back, and the sign at which that return ends.
        self.jump: Mark | None = None
        self.exit: Mark | None = None

    def play(self) -> list[Span]:
        spans: list[Span] = []
        now = self.start
        for _ in range(_MOST_STEPS):
            if now >= self.stop:
                break
            if now in self.choice_at:
                chosen = self._choose_ending(self.choice_at[now])
                if chosen != now:
                    now = chosen
                    continue
            arrival = self.moments[bisect_right(self.moments, now)]
            spans.append((now, arrival))
            now = self._after_arriving(arrival)
        else:
            limits.check("the number of repeated stretches", _MOST_STEPS, limits.SPANS)
        spans = joined(spans)
        limits.check("the number of repeated stretches", len(spans), limits.SPANS)
        return spans

    def _is_spent(self, repeat: Repeat) -> bool:
        """Whether a repeat is passed over because a jump has brought the player back to it."""
        if self.jump is None or repeat.after_jump or self.jump.after_jump:
            return False
        closes_at = repeat.endings[0].start if repeat.endings else repeat.stop
        return closes_at <= self.jump.at

    def _goes_again(self, repeat: Repeat) -> bool:
        return repeat.turn < repeat.times and not repeat.by_jump and not self._is_spent(repeat)

    def _choose_ending(self, repeat: Repeat) -> Ticks:
        """Where to go on from the start of a repeat's endings."""
        turn = (
            repeat.times if self._is_spent(repeat) and not repeat.by_jump else min(repeat.turn, repeat.times)
        )
        if self.exit is not None and not self._goes_again(repeat):
            for ending in repeat.endings:
                if ending.start < self.exit.at <= ending.stop:  # the way out lies in this one
                    return ending.start
        for ending in repeat.endings:
            if turn in ending.passes:
                return ending.start
        return self._close(repeat)

    def _close(self, repeat: Repeat) -> Ticks:
        """Where to go on when a time through a repeat is over."""
        if self._goes_again(repeat):
            repeat.turn += 1
            return repeat.start
        repeat.turn = repeat.turn + 1 if repeat.by_jump else 1
        return repeat.stop

    def _after_arriving(self, at: Ticks) -> Ticks:
        """Where to go on, having played up to a moment."""
        repeat = self.close_at.get(at)
        if at not in self.signs_at:
            return at if repeat is None else self._close(repeat)
        self.arrivals[at] += 1
        for mark in self.signs_at[at]:
            if self._applies(mark) and (target := self._follow(mark)) is not None:
                if repeat is not None:
                    repeat.turn = repeat.turn + 1 if repeat.by_jump else 1
                return target
        target = at if repeat is None else self._close(repeat)
        if self.jump is not None and self.jump.at == at <= target:  # back where the jump was made
            self.jump = self.exit = None
        return target

    def _applies(self, mark: Mark) -> bool:
        if mark.passes:
            return self.arrivals[mark.at] in mark.passes
        if mark.sign == Sign.TO_CODA and not self._later(JUMPS, mark.at):
            return self.arrivals[mark.at] == 2  # with no jump, it is the way out of a repeat
        if mark == self.exit or (mark.sign in JUMPS and mark not in self.taken):
            return not any(self._holds_back(repeat, mark) for repeat in self.repeats)
        return False

    def _holds_back(self, repeat: Repeat, mark: Mark) -> bool:
        """Whether a sign must wait because the repeat around it is still to be taken."""
        if not (repeat.start < mark.at <= repeat.stop and self._goes_again(repeat)):
            return False
        # A later ending with a jump in it leads to the next ending by way of that jump.
        later_endings: list[Ending] = repeat.endings[1:]
        return not any(ending.start < mark.at <= ending.stop for ending in later_endings)

    def _later(self, signs: tuple[Sign, ...], at: Ticks) -> list[Mark]:
        first = bisect_left(self.landmarks, at, key=lambda mark: mark.at)
        return [mark for mark in self.landmarks[first:] if mark.sign in signs]

    def _follow(self, mark: Mark) -> Ticks | None:
        """Where a sign sends the player; None if it leads nowhere."""
        if mark.sign in JUMPS:
            return self._jump_back(mark)
        if mark.sign == Sign.SEGNO:
            return None
        # Whatever follows a Fine's jump is a further section or verse, and is not to be lost.
        resume = None if self.jump is None else self.jump.at
        codas = self._later((Sign.CODA,), mark.at if resume is None else resume)
        codas = [coda for coda in codas if coda.at > mark.at]
        named = [coda for coda in codas if coda.name == mark.name]
        self.jump = self.exit = None
        if codas and (mark.sign != Sign.FINE or codas[0].at == resume):
            return (named or codas)[0].at
        return self.stop if resume is None and mark.sign == Sign.FINE else resume

    def _jump_back(self, jump: Mark) -> Ticks | None:
        self.taken.add(jump)
        back = self.start
        if jump.sign == Sign.DAL_SEGNO:
            segnos = [mark for mark in self.landmarks if mark.sign == Sign.SEGNO and mark.at < jump.at]
            if not segnos:
                return None
            named = [segno for segno in segnos if segno.name == jump.name]
            back = (named or segnos)[-1].at
        exits = self._later((Sign.FINE, Sign.TO_CODA, Sign.CODA), back)
        exits = [mark for mark in exits if back < mark.at < jump.at and not mark.passes]
        meant = [mark for mark in exits if mark.sign == jump.until]
        self.jump = jump
        self.exit = next(iter(meant or exits), None)
        return back
