"""The mixture's views, and what each may know of a note before its pitch."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array, changes, row_keys
from melograph.choices import Given
from melograph.corpus.timing import moments
from melograph.features.melodies import Melodies
from melograph.features.rhythm import GRID
from melograph.prediction import kernel
from melograph.tonality.home import PROFILES


class View(NamedTuple):
    """A note is named by its pitch less `reference`, and predicted under the facts in `given`.

    Earlier notes are remembered by their names in the views `remembers` (by default this one) and the facts
    `beside`. `long` and `short` are the orders of the corpus's tree and of this piece's; -1 is none.
    """

    reference: str
    long: int
    short: int
    given: str = ""
    remembers: str = ""
    beside: str = ""
    coarse: bool = False


# The key so far is the best-fitting profile, with the first note counted twice more.
KEY_PROFILES = np.log(np.vstack((PROFILES / PROFILES.sum(axis=1, keepdims=True),) * 2)) * [[1], [1], [3], [3]]
_PITCH_VIEWS = {
    "pitch": View("zero", 6, 12),
    "interval": View("previous", 7, 8),
    "from first": View("first", 3, -1),
    "degree": View("tonic", 5, 2),
    "degree and interval": View("previous", 4, -1, given="mode", remembers="degree, interval"),
    "contour": View("previous", 5, 6, remembers="interval", coarse=True),
    "from centre": View("centre", 2, -1),
    "pitch by contour": View("zero", -1, 6, remembers="interval", coarse=True),
    "two back": View("second", 2, 2),
    "opening": View("first", 1, -1, given="progress"),
    "four back": View("fourth", 2, 2),
}
_RHYTHM_VIEWS = {
    "degree in bar": View("tonic", 2, 2, given="mode, place, length"),
    "degree in phrase": View("tonic", 3, -1, given="mode, to phrase end, last phrase"),
    "degree with lengths": View("tonic", 4, -1, given="mode, length, closes", beside="length"),
    "interval by rhythm": View("previous", 3, 4, given="ratio, strength, opens, closes", beside="ratio"),
    "interval by figure": View("previous", 1, 2, given="figure, strength"),
    "pitch in bar": View("zero", 2, 6, given="place", beside="length"),
    "pitch by figure": View("zero", -1, 2, given="figure, place"),
    "pitch in phrase": View("zero", -1, 3, given="from phrase start"),
    "phrase plan": View("tonic", 1, -1, given="mode, phrase, opens, closes, last phrase"),
    "from phrase start": View("phrase start", 2, -1, given="to phrase end"),
    "from last beat": View("beat", 2, 1, given="strength"),
    "a bar back": View("bar", 3, 2),
    "two bars back": View("two bars", 3, 2),
    "four bars back": View("four bars", 3, 2),
    "last phrase": View("last phrase", 3, -1, given="opens, closes"),
    "echo": View("echo", 3, -1, given="echo length"),
}
VIEWS: dict[Given, dict[str, View]] = {"pitch": _PITCH_VIEWS, "all": _PITCH_VIEWS | _RHYTHM_VIEWS}
_REFERENCES = (
    "zero", "tonic", "centre", "previous", "second", "fourth", "first",
    "phrase start", "beat", "bar", "two bars", "four bars", "last phrase", "echo",
)  # fmt: skip


def _listed(text: str) -> list[str]:
    return text.split(", ") if text else []


def view_table(given: Given) -> Array:
    """A row for each view, in the kernel's columns."""
    names, rows = list(VIEWS[given]), []
    for name, view in VIEWS[given].items():
        remembered = [names.index(other) for other in _listed(view.remembers) or [name]]
        reference = _REFERENCES.index(view.reference)
        flags = reference == kernel.TONIC, "mode" in _listed(view.given)
        rows.append((reference, *flags, remembered[0], remembered[-1], view.coarse, view.long, view.short))
    return np.array(rows, np.int64)


def setting_of(melodies: Melodies, given: Given) -> kernel.Setting:
    """With `given="pitch"`, nothing here depends on more than a note's place in line."""
    position = melodies.position
    row, none = np.arange(len(position)), np.full(len(position), -1)
    anchors = {name: np.where(position >= back, row - back, -1) for name, back in _STEPS_BACK.items()}
    anchors["first"] = np.where(position > 0, row - position, -1)
    facts = {"mode": none + 1, "progress": _size_class(position)}
    situation = np.minimum(facts["progress"], kernel.SITUATIONS - 1)
    if given == "all":
        _add_rhythm(melodies, facts, anchors)
        kinds = (
            position == 0,
            facts["closes"],
            facts["opens"],
            position < 8,
            facts["strength"] == 3,
            facts["strength"] > 0,
        )
        situation = np.select(kinds, range(len(kinds)), len(kinds))

    def hashed(names: Callable[[View], str]) -> Array:
        columns = np.empty((len(row), len(VIEWS[given])), np.int32)
        for place, view in enumerate(VIEWS[given].values()):
            columns[:, place] = _hashed([none + 1, *(facts[name] for name in _listed(names(view)))])
        return columns

    used = [anchors[name] for name in _REFERENCES[kernel.FIRST_ANCHOR :] if name in anchors]
    return kernel.Setting(
        np.column_stack(used).astype(np.int32), hashed(lambda view: view.given), hashed(lambda view: view.beside),
        situation, melodies.notes["key"].copy() if given == "all" else none,
    )  # fmt: skip


_STEPS_BACK = {"previous": 1, "second": 2, "fourth": 4}


def _hashed(columns: list[Array]) -> Array:
    """The same number for the same facts, whatever else is in the corpus."""
    value = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        value = (value * 1_000_003 + column) % 2_147_483_647
    return value


def _size_class(count: Array) -> Array:
    classes: Array = np.frexp(count)[1].astype(np.int64)
    return classes


def _add_rhythm(melodies: Melodies, facts: dict[str, Array], anchors: dict[str, Array]) -> None:
    notes, position = melodies.notes, melodies.position
    row, owners, onset = np.arange(len(position)), notes.owners, notes["onset"]
    remaining = notes.sizes[owners] - position - 1
    gap = np.maximum(np.where(remaining > 0, np.roll(onset, -1) - onset, notes["duration"]), 1)
    beat, bar, in_bar = (
        np.maximum(notes["beat_length"], 1),
        np.maximum(notes["bar_length"], 1),
        notes["in_bar"],
    )

    def shifted(values: Array, step: int) -> Array:
        return np.where((position + step >= 0) & (remaining >= step), np.roll(values, -step), -99)

    length = np.rint(3 * np.log2(gap / beat)).astype(np.int64)
    # Where a piece marks no phrases, its long rests and notes stand in.
    marked = np.bincount(owners, notes["phrase_end"] * (remaining > 0))[owners] > 0
    pause = (gap - notes["duration"] >= beat // 2) | (gap >= 2 * beat) & (length >= shifted(length, 1) + 3)
    closes = np.where(marked, notes["phrase_end"] > 0, pause) | (remaining == 0)
    opens = np.roll(closes, 1)
    starts, phrase = np.flatnonzero(opens), np.cumsum(opens) - 1
    ends, number = np.flatnonzero(closes), phrase - phrase[row - position]
    into = row - starts[phrase]
    facts |= {
        "length": length,
        "ratio": np.clip(length - shifted(length, -1), -4, 4),
        "place": _hashed([bar * GRID // beat, (in_bar * 12 + beat // 2) // beat]),
        "strength": np.select([in_bar == 0, 2 * in_bar == bar, in_bar % beat == 0], [3, 2, 1], 0),
        "figure": _hashed([shifted(length, step) for step in (-1, 0, 1, 2)]),
        "opens": opens, "closes": closes, "phrase": np.minimum(number, 6),
        "last phrase": ends[phrase] - row == remaining,
        "from phrase start": np.minimum(into, 12), "to phrase end": np.minimum(ends[phrase] - row, 4),
    }  # fmt: skip

    now = moments(owners, onset)

    def sounding(time: Array) -> Array:
        found = np.minimum(np.searchsorted(now, moments(owners, np.maximum(time, 0)), "right") - 1, row - 1)
        return np.where((time >= 0) & (found >= row - position), found, -1)

    earlier = starts[phrase - 1]
    parallel = np.minimum(sounding(onset[earlier] + onset - onset[starts[phrase]]), starts[phrase] - 1)
    anchors |= {
        "phrase start": np.where(into > 0, starts[phrase], np.where(number > 0, earlier, -1)),
        "beat": sounding(onset - (in_bar - 1) % beat - 1),
        "bar": sounding(onset - bar), "two bars": sounding(onset - 2 * bar), "four bars": sounding(onset - 4 * bar),
        "last phrase": np.where(number > 0, parallel, -1), "echo": np.full(len(row), -1),
    }  # fmt: skip
    # An echo is the latest earlier note at the same place in the bar with the longest like rhythm around it.
    facts["echo length"], key = np.zeros(len(row), np.int64), _hashed([facts["place"], length, closes])
    for rank, steps in enumerate([(1,), (2, -1), (3, 4), (5, 6, -2), (7, 8, 9, 10)], 1):
        key = _hashed([key, *(shifted(length, step) for step in steps)])
        order = np.argsort(row_keys(owners, key), kind="stable")
        again = np.flatnonzero(~changes(owners[order], key[order]))
        anchors["echo"][order[again]], facts["echo length"][order[again]] = order[again - 1], rank
