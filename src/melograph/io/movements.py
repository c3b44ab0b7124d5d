"""Where one movement of a score ends and the next begins.

Few formats say so outright. A movement begins at a barline where the score starts afresh: the bar numbers
restart, a numeral such as "II." stands after a closing barline, or a final barline is followed by a time
signature and a tempo. A trio, a variation, a coda or another verse stays with the music before it, as does
any section whose jump leads back there.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from melograph.io.bars import Barline
from melograph.io.durations import Ticks
from melograph.io.form import Span, marks_within
from melograph.io.signs import JUMPS, Mark, Sign

# "II.", "IV Finale", "3. Menuetto", "2nd movement" or "Movement 2"; but not "1st mov.", which is a tempo primo.
_NUMERAL = re.compile(
    r"(?:I{1,3}|IV|VI{0,3}|I?X)(?:$|[.:)]|\s+[A-Z\N{EN DASH}-])|[1-9]\.\s+[A-Z]\w\w"
    r"|(?i:(?:[2-9](?:nd|rd|th)|second|third|fourth|fifth)\s+(?:movement|mvt|mov)\b"
    r"|(?:movement|mvt|mov)\.?\s*(?:\d|[ivx]+\b))"
)
_TEMPO = re.compile(
    r"\b(allegr|adagi|andant|prest[oi]|largh?[oe]|lent[oe]?\b|vivac|moderat|modéré|grave|maestoso|m[ei]nuet"
    r"|scherz[oi]|rond[oe]|finale|fug[au]|gigue|sarabande|courante|allemande|gavot|bourr|aria\b|marcia"
    r"|langsam|schnell|lebhaft|mä(ss|ß)ig)",
    re.IGNORECASE,
)
# A minuet's middle section, at whose start a da capo with no Fine ends.
_TRIO = re.compile(
    r"\W*(trio|alternativo|minore|mineur|maggiore|majeur|musette"
    r"|(m[ei]nuet+o?|gavotte|bourr[ée]e|passepied|rigaudon)\s*(ii|2|secondo)\b)",
    re.IGNORECASE,
)
_GOES_ON = re.compile(
    r"\W*(var(\b|i[ao]|\d)|coda|double|verse|vers\b|strophe|couplet|\w+\s+(verse|couplet))", re.I
)


# In bars: a song before a change of metre, and a movement with no final barline. Anything shorter is an introduction.
_SHORTEST_SONG = 8
_SHORTEST_UNMARKED = 64


@dataclass(slots=True)
class Seams:
    """What a score shows at the barlines where a movement might begin, by the moment of the barline.

    `final` barlines are thin and thick with no dots; `closing` ones are any that are not plain. `restated`
    holds the time signatures that are written out, and `headings` the words that stand over a bar's start.
    """

    # Sibelius exports no final barline within a file, but keeps the double bar of a mere change of tempo.
    loses_final_barlines: bool = False
    final: set[Ticks] = field(default_factory=set)
    closing: set[Ticks] = field(default_factory=set)
    restated: set[Ticks] = field(default_factory=set)
    headings: dict[Ticks, list[str]] = field(default_factory=lambda: defaultdict(list))

    def close(self, at: Ticks, *, final: bool) -> None:
        """Note a barline that is not plain."""
        self.closing.add(at)
        if final:
            self.final.add(at)

    def head(self, at: Ticks, text: str | None) -> None:
        """Note words at the start of a bar."""
        if text and (words := " ".join(text.split())) and words not in self.headings[at]:
            self.headings[at].append(words)

    def says(self, at: Ticks, pattern: re.Pattern[str]) -> bool:
        """Whether the words at a moment begin as a pattern does."""
        return any(pattern.match(words) for words in self.headings.get(at, ()))

    def title(self, at: Ticks) -> str:
        """The numeral and tempo that head a movement."""
        headings = self.headings.get(at, ())
        numerals = [words for words in headings if _NUMERAL.match(words)]
        tempos = [words for words in headings if _TEMPO.search(words)]
        return " ".join(dict.fromkeys(numerals[:1] + tempos[:1]))


class Movement(NamedTuple):
    """A stretch of a score, and the marks of its form."""

    start: Ticks
    stop: Ticks
    marks: list[Mark]


def continues(heading: str) -> bool:
    """Whether a heading names a part of the movement before it.

    >>> continues("Trio"), continues("Var. II"), continues("II. Andante")
    (True, True, False)
    """
    return bool(_TRIO.match(heading) or _GOES_ON.match(heading))


def is_numbered(heading: str) -> bool:
    """Whether a heading gives a movement's number."""
    return _NUMERAL.match(heading) is not None


def movements_of(
    barlines: list[Barline],
    seams: Seams,
    marks: list[Mark],
    end: Ticks,
    *,
    sung: bool,
    order: list[Span] | None,
) -> list[Movement]:
    """The movements of a score.

    Parameters
    ----------
    barlines, seams, marks
        What the reader found.
    end : ticks
        The score's length.
    sung : bool
        Whether it has words, so that it may have verses.
    order : list of spans, optional
        The playing order, where the file spells it out.
    """
    if not barlines or {0, end}.issuperset((*seams.closing, *seams.headings, *seams.restated)):
        return [Movement(0, end, marks)]
    starts = [0, *(at for at in _fresh_starts(barlines, seams, sung) if 0 < at < end)]
    if order is not None:
        starts = [at for at in starts if not _returns_across(order, at)]

    stretches: list[Span] = []
    for start, stop in pairwise([*starts, end]):
        if stretches and _belong_together(
            marks_within(marks, *stretches[-1]), marks_within(marks, start, stop)
        ):
            start = stretches.pop()[0]
        stretches.append((start, stop))
    return [Movement(start, stop, _form(marks, seams, start, stop)) for start, stop in stretches]


def _fresh_starts(barlines: list[Barline], seams: Seams, sung: bool) -> list[Ticks]:
    starts = []
    last_number = 0
    first_bar = 0
    for place, (at, number, meter) in enumerate(barlines):
        bars_before = place - first_bar
        restarts = number is not None and number <= 1 and number < max(last_number, bars_before > 1)
        last_number = last_number if number is None else number
        if not restarts and at not in seams.closing and at not in seams.restated:
            continue
        numbered = seams.says(at, _NUMERAL)
        titled = bool(seams.title(at))
        if not numbered and (seams.says(at, _TRIO) or seams.says(at, _GOES_ON)):
            continue

        if restarts and sung:
            # A song that counts its bars again has only reached its next verse, unless it ends and is headed anew.
            is_another_song = meter != barlines[place - 1][2] and bars_before > _SHORTEST_SONG
            fresh = numbered or (titled and (at in seams.final or is_another_song))
        elif restarts:
            fresh = titled or at in seams.closing or at in seams.restated
        elif at in seams.closing:
            is_afresh = at in seams.final and at in seams.restated
            fresh = (numbered and (at in seams.final or at in seams.restated)) or (
                titled and is_afresh and not sung
            )
        else:
            is_long = min(bars_before, len(barlines) - place) >= _SHORTEST_UNMARKED
            fresh = seams.loses_final_barlines and titled and is_long and not sung
        if fresh:
            starts.append(at)
            first_bar = place
    return starts


def _returns_across(order: list[Span], at: Ticks) -> bool:
    """Whether a playing order goes back before a moment once it has passed it."""
    passed = False
    for start, stop in order:
        if passed and start < at:
            return True
        passed |= stop > at
    return False


def _belong_together(earlier: list[Mark], later: list[Mark]) -> bool:
    """Whether a section's jump needs a sign of the section before it, or it is that section's coda."""
    before = {mark.sign for mark in earlier}
    jumped_before = not before.isdisjoint(JUMPS)
    if Sign.TO_CODA in before and Sign.CODA not in before and any(mark.sign == Sign.CODA for mark in later):
        return True
    own: set[Sign] = set()
    for mark in later:
        if mark.sign == Sign.DAL_SEGNO and Sign.SEGNO not in own:
            return Sign.SEGNO in before
        if mark.sign == Sign.DA_CAPO:
            exits = {Sign.FINE, Sign.TO_CODA}
            return own.isdisjoint(exits) and not before.isdisjoint(exits) and not jumped_before
        own.add(mark.sign)
    return False


def _form(marks: list[Mark], seams: Seams, start: Ticks, stop: Ticks) -> list[Mark]:
    """A movement's marks, with those that its trio implies."""
    own = marks_within(marks, start, stop)
    trios = sorted(at for at in seams.headings if start < at < stop and seams.says(at, _TRIO))
    inner_ends = sorted({*trios, *(at for at in seams.final if start < at < stop)})
    implied = [Mark(at, Sign.SECTION) for at in inner_ends]
    if inner_ends and not any(mark.sign in (Sign.FINE, Sign.TO_CODA) for mark in own):
        # "Menuetto da capo" ends where the minuet does, whether or not a Fine says so.
        implied.append(Mark((trios or inner_ends)[0], Sign.FINE))
    return own + implied
