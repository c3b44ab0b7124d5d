"""Views of all the parts at once: their chords, their sonorities and their instruments."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from melograph._util.arrays import Array, changes, row_keys
from melograph.corpus.sounding import sounding_at
from melograph.features.views.view import View, register
from melograph.theory import instruments
from melograph.theory.chords import QUALITIES, Harmony
from melograph.theory.numerals import numeral_of
from melograph.theory.pitches import DEGREE_NAMES

if TYPE_CHECKING:
    from melograph.corpus.corpus import Corpus
    from melograph.features.lines import Lines

# A note counts in this many sonorities and no more, which bounds the work under a drone.
_LONGEST_NOTE = 256
# Parts with no instrument go by their number, up to this many.
_MOST_PARTS = 128


def _one_line(corpus: Corpus, rows: Array, new_step: Array | None = None) -> Lines:
    """A line for each piece through some notes, which are in order of time."""
    from melograph.features.lines import Lines

    steps = np.ones(len(rows), bool) if new_step is None else new_step
    return Lines(corpus, rows, changes(corpus.notes.owners[rows]), steps)


def _together(lines: Lines) -> Lines:
    """All the parts as one line, in which the notes that begin together are a step."""
    from melograph.features.lines import all_together

    return all_together(lines.corpus)


def _chord_events(lines: Lines) -> Lines:
    """The first note of each chord. A change of inversion alone is no new chord."""
    from melograph.tonality.hearing import hear

    hearing = hear(lines.corpus)
    found = hearing.chords
    is_new = changes(found.owners, found["key"], found["root"], found["quality"])
    return _one_line(lines.corpus, hearing.first_rows[is_new])


def _chord(events: Lines) -> Array:
    from melograph.tonality.hearing import hear

    hearing = hear(events.corpus)
    key, root, quality = (hearing.at_notes(name)[events.rows] for name in ("key", "root", "quality"))
    degree = (root - key) % 12
    values: Array = (key // 12 * 12 + degree) * len(QUALITIES) + quality
    return values


@cache
def _chord_in_words(value: int) -> str:
    """Such as V7 in a major key. In a minor key it is m:V7, so that no two values have one name."""
    mode_and_degree, quality = divmod(value, len(QUALITIES))
    is_minor, degree = divmod(mode_and_degree, 12)
    key = 12 * is_minor
    in_root_position = numeral_of(Harmony(degree, quality, 0, key), key)
    numeral = re.sub(r"(It|Fr|Ger)\d+", r"\1", in_root_position)  # their figures would name an inversion
    return f"m:{numeral}" if is_minor else numeral


def _sonority(events: Lines) -> Array:
    from melograph.tonality.home import home_keys

    corpus = events.corpus
    notes = corpus.notes
    starts = corpus.moments()
    ends = starts + np.maximum(notes["duration"], 1)
    # An event is the last note of its chord to begin, so that in a performance all of them sound by then.
    sounding, event = sounding_at(starts[events.rows], starts, ends, most=_LONGEST_NOTE)
    tonic = home_keys(corpus)["tonic"].to_numpy().astype(np.int64)
    degree = (notes["pitch"] - tonic[notes.owners]) % 12
    degrees_heard = np.zeros(len(events), np.int64)
    np.bitwise_or.at(degrees_heard, event, 1 << degree[sounding])
    return degrees_heard


def _sonority_events(lines: Lines) -> Lines:
    together = _together(lines)
    step = np.cumsum(together.new_step)
    by_onset = np.argsort(row_keys(step, together.corpus.notes["onset"][together.rows]), kind="stable")
    return _one_line(together.corpus, together.rows[by_onset][np.roll(together.new_step, -1)])


def _sonority_in_words(value: int) -> str:
    return "{" + ",".join(name for degree, name in enumerate(DEGREE_NAMES) if value >> degree & 1) + "}"


def _instrument_of(corpus: Corpus, rows: Array) -> Array:
    program = corpus.notes["instrument"][rows].astype(np.int64)
    part = np.minimum(corpus.notes["part"][rows], _MOST_PARTS - 1)
    return np.where(program == instruments.UNKNOWN, len(instruments.NAMES) + part, program)


def _instrument_events(lines: Lines) -> Lines:
    """At each onset, one note of each instrument that strikes."""
    from melograph.features.lines import all_together

    together = all_together(lines.corpus, unisons=True)
    step = np.cumsum(together.new_step)
    instrument = _instrument_of(together.corpus, together.rows)
    order = np.argsort(row_keys(step, instrument), kind="stable")
    kept = order[changes(step[order], instrument[order])]
    return _one_line(together.corpus, together.rows[kept], changes(step[kept]))


def _instrument_in_words(value: int) -> str:
    n_named = len(instruments.NAMES)
    return instruments.NAMES[value] if value < n_named else f"part {value - n_named}"


register(
    View(
        name="chord",
        meaning="each chord's numeral in its local key, without its inversion",
        values=_chord,
        alphabet=range(24 * len(QUALITIES)),
        display=_chord_in_words,
        events=_chord_events,
        of_all_parts=True,
        shown_in_words=True,
    )
)
register(
    View(
        name="sonority",
        meaning="at each onset, the degrees of the home key that sound in any part",
        values=_sonority,
        alphabet=range(1 << 12),
        display=_sonority_in_words,
        events=_sonority_events,
        of_all_parts=True,
        shown_in_words=True,
        uses_home_key=True,
    )
)
register(
    View(
        name="instrument",
        meaning="the instruments that strike at each onset, or where a file names none, the parts",
        values=lambda events: _instrument_of(events.corpus, events.rows),
        alphabet=range(len(instruments.NAMES) + _MOST_PARTS),
        display=_instrument_in_words,
        events=_instrument_events,
        separator=", ",
        of_all_parts=True,
        shown_in_words=True,
    )
)
