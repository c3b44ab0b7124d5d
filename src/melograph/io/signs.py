"""The signs that order a piece's form, and the words that stand for them."""

import re
from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from melograph.corpus import limits
from melograph.io.durations import Ticks


class Sign(IntEnum):
    """In the order in which signs at one moment apply."""

    END = 0
    ENDING_STOP = 1
    SECTION = 2  # a repeat with no start goes back to here, as to a double bar in ABC
    START = 3
    ENDING = 4
    FINE = 5
    TO_CODA = 6
    DA_CAPO = 7
    DAL_SEGNO = 8
    SEGNO = 9
    CODA = 10


JUMPS = (Sign.DA_CAPO, Sign.DAL_SEGNO)
AT_BAR_END = {Sign.FINE, Sign.TO_CODA, *JUMPS}


class Mark(NamedTuple):
    """A sign at a moment.

    Attributes
    ----------
    passes : tuple of int
        For an ending, a jump or a Fine, the times through on which it applies. For the end of a
        repeat, how many times the section is played.
    name : str
        Tells segnos or codas apart, and says which of them a jump means.
    after_jump : bool
        Whether this repeat, or the repeats that follow this jump, are taken after a jump.
    until : Sign or None
        Whether a jump says "al Fine" or "al Coda".
    """

    at: Ticks
    sign: Sign
    passes: tuple[int, ...] = ()
    name: str = ""
    after_jump: bool = False
    until: Sign | None = None


_WORDS = (
    (Sign.DA_CAPO, re.compile(r"\bd\. ?c\b|^dc\b|\bda ?capo")),
    (Sign.DAL_SEGNO, re.compile(r"\bd\. ?s\b|^ds\b|\bdal ?segno")),
    (Sign.TO_CODA, re.compile(r"^(to|al|da) ?coda\W*$")),
    (Sign.FINE, re.compile(r"^\W*fine\W*$")),
    (Sign.SEGNO, re.compile(r"^segno$")),
    (Sign.CODA, re.compile(r"^coda\W*$")),
)


@lru_cache(maxsize=4096)
def mark_in(words: str) -> Mark | None:
    """The jump or landmark that a written direction gives, still to be placed in time.

    >>> mark = mark_in("D.C. al Fine")
    >>> mark.sign.name, mark.until.name
    ('DA_CAPO', 'FINE')
    """
    words = words.strip().lower()
    sign = next((sign for sign, pattern in _WORDS if pattern.search(words)), None)
    if sign is None:
        return None
    if sign not in JUMPS:
        return Mark(0, sign)
    until = Sign.TO_CODA if "coda" in words else Sign.FINE if "fine" in words else None
    with_repeats = re.search(r"\b(con|with) (le )?(rep|ripet)", words) is not None
    return Mark(0, sign, after_jump=with_repeats, until=until)


def passes_in(text: str) -> tuple[int, ...]:
    """The numbers of an ending.

    >>> passes_in("1, 3-5.")
    (1, 3, 4, 5)
    """
    passes: set[int] = set()
    for first, last in re.findall(r"(\d+)(?:\.?\s*-\s*(\d+))?", text):
        limits.check("the number of an ending", int(last or first), limits.PASSES)
        passes.update(range(int(first), int(last or first) + 1))
    return tuple(sorted(passes))


def merged(marks: Iterable[Mark]) -> list[Mark]:
    """The marks in order, each once: a score gives one sign in every part, and in words as well."""
    known: dict[tuple[Ticks, Sign], Mark] = {}
    for mark in marks:
        same = known.setdefault(mark[:2], mark)
        if same is not mark and same != mark:
            known[mark[:2]] = Mark(
                mark.at,
                mark.sign,
                max(same.passes, mark.passes),
                same.name or mark.name,
                same.after_jump or mark.after_jump,
                same.until or mark.until,
            )
    return [known[place] for place in sorted(known)]
