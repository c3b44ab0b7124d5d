"""What a view is, and the registry of them all."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from operator import methodcaller
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from melograph._util.arrays import Array

if TYPE_CHECKING:  # `--help` lists the views, and should not wait for Polars
    from melograph.features.lines import Lines
    from melograph.features.melodies import Melodies

# The value of an event that a view cannot name, such as the interval of a first note. No alphabet reaches it.
UNDEFINED = -(1 << 30)
# In place of an order: keep no memory of this kind.
NO_MEMORY = -1
# In place of a row: there is no such note.
NO_NOTE = -1

# For each note, the row of an earlier note of its melody, or `NO_NOTE`. It must not look at any pitch.
Anchor = Callable[["Melodies"], Array]


class Figures(NamedTuple):
    """How the style classifier uses a view: it counts the runs of its values.

    Attributes
    ----------
    title : str
        The name under which results show these figures, and saved models keep them.
    lengths : tuple of int
        The lengths of run to count, up to 5.
    reach : int
        How many notes before its own a value takes in: 1 for an interval. It places a figure in the score.
    limit : int, optional
        Values further from 0 than this count as this far, so that rare wide leaps are taken together.
    lines : "melody" or "ensemble"
        "ensemble" counts them in the top line of every part, in the pieces that are more than one line.
    """

    title: str
    lengths: tuple[int, ...]
    reach: int = 0
    limit: int | None = None
    lines: Literal["melody", "ensemble"] = "melody"


class Expectation(NamedTuple):
    """How the mixture predictor uses a view: it predicts a pitch less a reference that is known beforehand.

    Attributes
    ----------
    reference : "zero", "tonic", "centre" or Anchor
        Nothing; the tonic or the mean pitch, each judged from the notes so far; or the pitch of an earlier note.
    long, short : int
        How many earlier values are remembered by its memory of the corpus, and by that of the piece so far. A view
        with neither serves only the experts that `prediction/experts.py` builds on it.
    """

    reference: Literal["zero", "tonic", "centre"] | Anchor
    long: int = NO_MEMORY
    short: int = NO_MEMORY


@dataclass(frozen=True)
class View:
    """A way to name the events of a line with integers.

    Attributes
    ----------
    name : str
        What `view=` calls it.
    meaning : str
        A few words for help and the manual.
    values : callable
        From `Lines` to an integer for each of their events: one of `alphabet`, or `UNDEFINED`.
    alphabet : range
        Every value that there can be.
    display : callable
        A value in words.
    events : callable
        From `Lines` to the events to name. By default the top note of each chord; see also `every_note`.
    separator : str
        What stands between the words of successive values.
    spelled : callable, optional
        For values that are notes: the words for a value, given its spelling.
    transposes : bool
        Whether a value is a note or a degree, so that adding 1 moves it up a semitone.
    octave_free : bool
        Whether the values are the 12 pitch classes or degrees, which lie on a circle.
    uses_home_key : bool
        Whether values depend on the piece's tonic, which results then show.
    of_all_parts : bool
        Whether its events are drawn from all the parts together, so that there is no choice of lines.
    shown_in_words : bool
        Whether tables give the words for a value, since the number is only a code.
    pitch_only : bool
        Whether values depend on nothing but the line's own pitches.
    figures : Figures, optional
        Given this, the style classifier uses the view. It must then not change with the key or the tempo.
    expectation : Expectation, optional
        Given this, the mixture predictor uses the view.

    Examples
    --------
    >>> from melograph.features.views import VIEWS
    >>> VIEWS["degree"].display(3), VIEWS["interval"].in_words([2, -5])
    ('b3', '+2 -5')
    """

    name: str
    meaning: str
    values: Callable[[Lines], Array]
    alphabet: range
    display: Callable[[int], str] = str
    events: Callable[[Lines], Lines] = methodcaller("tops")
    separator: str = " "
    spelled: Callable[[int, int], str] | None = None
    transposes: bool = False
    octave_free: bool = False
    uses_home_key: bool = False
    of_all_parts: bool = False
    shown_in_words: bool = False
    pitch_only: bool = False
    figures: Figures | None = None
    expectation: Expectation | None = None

    def of(self, events: Lines) -> Array:
        """The value of each event. It is kept with the events, since views build on each other; do not change it."""
        if self.name not in events.known_values:
            events.known_values[self.name] = self.values(events)
        return events.known_values[self.name]

    def in_words(self, values: list[int], spellings: list[int] | None = None) -> str:
        """A run of values as text. `spellings` are those of the 12 pitch classes, from C."""
        if self.shown_in_words:  # its tables hold the words already
            return self.separator.join(map(str, values))
        if self.spelled and spellings:
            return self.separator.join(self.spelled(value, spellings[value % 12]) for value in values)
        return self.separator.join(map(self.display, values))


VIEWS: dict[str, View] = {}


def register(view: View) -> View:
    """Make a view known to graphs, measures, contexts, the command line and, if it says so, the models."""
    if view.name in VIEWS:
        raise ValueError(f"there is a view called {view.name} already")
    VIEWS[view.name] = view
    return view


def every_note(lines: Lines) -> Lines:
    """As `View.events`: keep every note of a chord."""
    return lines


def signed(value: int) -> str:
    """As `View.display`: a number with its sign, such as +2."""
    return f"{value:+d}"


def where_defined(values: Array, *sources: Array) -> Array:
    """`values`, but `UNDEFINED` wherever one of the values that they were computed from is."""
    is_missing = np.logical_or.reduce([source == UNDEFINED for source in sources])
    return np.where(is_missing, UNDEFINED, values)


def semitones_from(lines: Lines, anchors: Array) -> Array:
    """Each pitch less that of the note in row `anchors`."""
    return np.where(anchors == NO_NOTE, UNDEFINED, lines.pitch - lines.pitch[anchors])
