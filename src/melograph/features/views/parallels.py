"""Views of a pitch against the one at a like place earlier: a bar back, a phrase back, or in the same rhythm."""

from __future__ import annotations

from typing import TYPE_CHECKING

from melograph._util.arrays import Array
from melograph.features.views.notes import INTERVALS
from melograph.features.views.view import (
    NO_MEMORY,
    Anchor,
    Expectation,
    View,
    register,
    semitones_from,
    signed,
)

if TYPE_CHECKING:
    from melograph.features.lines import Lines


def _parallel(name: str, meaning: str, anchor: Anchor, long: int = NO_MEMORY, short: int = NO_MEMORY) -> None:
    def values(lines: Lines) -> Array:
        from melograph.features.melodies import Melodies

        return semitones_from(lines, anchor(Melodies.of(lines)))

    register(
        View(
            name=name,
            meaning=f"semitones from {meaning}",
            values=values,
            alphabet=INTERVALS,
            display=signed,
            expectation=Expectation(anchor, long, short),
        )
    )


_parallel("from-beat", "the note on the last beat", lambda melodies: melodies.rhythm.last_beat())
_parallel("bar-back", "the note a bar before", lambda melodies: melodies.rhythm.bars_back(1), long=3, short=2)
_parallel(
    "two-bars-back",
    "the note two bars before",
    lambda melodies: melodies.rhythm.bars_back(2),
    long=3,
    short=2,
)
_parallel(
    "four-bars-back",
    "the note four bars before",
    lambda melodies: melodies.rhythm.bars_back(4),
    long=3,
    short=2,
)
_parallel(
    "from-phrase-start", "the first note of the phrase", lambda melodies: melodies.rhythm.phrase_start()
)
_parallel(
    "phrase-back",
    "the note at this place in the phrase before",
    lambda melodies: melodies.rhythm.phrase_back(),
)
_parallel("echo", "the latest note with the same rhythm around it", lambda melodies: melodies.rhythm.echo.row)
