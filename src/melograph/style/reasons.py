"""Where in the score the figures that decided a piece are to be found."""

from math import isclose

import numpy as np
import polars as pl

from melograph._util.arrays import Array
from melograph.corpus.corpus import Corpus
from melograph.corpus.spelling import spellings_of
from melograph.features.duets import Meetings
from melograph.features.lines import Lines
from melograph.features.views.view import NO_NOTE
from melograph.style.blocks import CODE_BITS, FeatureSet
from melograph.style.figures import find_figures
from melograph.style.weighting import Counts
from melograph.theory.pitches import pitch_name

# A tenth of a second is as near as a listener can find a place in a recording.
_SECONDS_DECIMALS = 1
# In quarter notes.
_VALUES = {
    "long": 16,
    "breve": 8,
    "whole": 4,
    "half": 2,
    "quarter": 1,
    "eighth": 1 / 2,
    "16th": 1 / 4,
    "32nd": 1 / 8,
}
_KINDS_OF_VALUE = {"": 1, "dotted ": 3 / 2, "triplet ": 2 / 3}
_VALUE_TOLERANCE = 0.02


def places_of(melodies: Lines, features: FeatureSet, pieces: Array, keys: Array) -> pl.DataFrame:
    """Where figures start.

    Parameters
    ----------
    melodies : Lines
    features : FeatureSet
    pieces, keys : array of int, shape (rows,)
        A piece, and a figure to find in it.

    Returns
    -------
    DataFrame
        For each row, the distinct `bars`; or if the piece has no beat, the `seconds`. `notes` is the first occurrence.
    """
    corpus = melodies.corpus
    found = _occurrences(melodies, features, pieces, keys)
    bar_of_note = corpus.metre().bar
    time_of_note = corpus.seconds().round(_SECONDS_DECIMALS)

    bars = []
    seconds = []
    for (notes, _), is_barred in zip(found, corpus.pieces["barred"].to_numpy()[pieces], strict=True):
        bars.append(np.unique(bar_of_note[notes]).tolist() if is_barred else None)
        seconds.append(None if is_barred else np.unique(time_of_note[notes]).tolist())
    schema = pl.Schema({"bars": pl.List(pl.Int64), "seconds": pl.List(pl.Float64), "notes": pl.String()})
    return pl.DataFrame({"bars": bars, "seconds": seconds, "notes": [words for _, words in found]}, schema)


def first_examples(melodies: Lines, features: FeatureSet, labels: pl.Series, keys: Array) -> pl.DataFrame:
    """For each label and figure, the `piece` of that label which has it most often, and what `places_of` gives."""
    about = melodies.corpus.pieces
    counts = Counts.from_melodies(melodies, features)
    needed, column = np.unique(keys, return_inverse=True)
    is_member = about["label"].cast(pl.String).to_numpy()[:, None] == labels.to_numpy()
    held = counts.under(needed).toarray()[:, column] * is_member
    pieces = held.argmax(axis=0)
    table: pl.DataFrame = about.select("piece")[pieces].hstack(places_of(melodies, features, pieces, keys))
    return table.select(pl.when(pl.Series(held.any(axis=0))).then(pl.all()).name.keep())


def _occurrences(
    melodies: Lines, features: FeatureSet, pieces: Array, keys: Array
) -> list[tuple[Array, str | None]]:
    """For each piece and figure, the rows of the corpus's notes at which it starts, and the first in words."""
    places, codes = np.divmod(keys, 1 << CODE_BITS)
    needed = np.unique(places).tolist()
    blocks = [features.blocks[place] for place in needed]

    results = {}
    for place, block, found in zip(needed, blocks, find_figures(melodies, blocks), strict=True):
        piece_offsets = np.searchsorted(found.ends, found.lines.offsets)
        for row in np.flatnonzero(places == place).tolist():
            own = slice(piece_offsets[pieces[row]], piece_offsets[pieces[row] + 1])
            ends = found.ends[own][found.codes[own] == codes[row]]
            # A view may give a value before it has its whole reach, and a figure still starts within its line.
            starts = ends - np.minimum(block.length - 1 + block.reach, found.lines.position[ends])
            words = _in_words(found.lines, np.arange(starts[0], ends[0] + 1)) if len(ends) else None
            results[row] = (found.lines.rows[starts], words)
    return [results[row] for row in range(len(keys))]


def _in_words(events: Lines, span: Array) -> str:
    """The notes of some events by name and value. Parts that sound together are set apart by a stroke, top first."""
    if not isinstance(events, Meetings):
        return _named(events.corpus, events.rows[span])
    # With fewer than four parts, some members are one and the same.
    members = dict.fromkeys(tuple(np.unique(heard[heard != NO_NOTE])) for heard in events.heard[span].T)
    return " / ".join(_named(events.corpus, events.parts.rows[list(rows)]) or "rest" for rows in members)


def _named(corpus: Corpus, rows: Array) -> str:
    names = map(pitch_name, corpus.notes["pitch"][rows].tolist(), spellings_of(corpus, rows).tolist())
    values = map(_value_in_words, corpus.quarters("duration", rows))
    return ", ".join(f"{name} {value}" for name, value in zip(names, values, strict=True))


def _value_in_words(quarters: float) -> str:
    """Such as "dotted eighth". A tied or played length that has no name is given in quarter notes."""
    for kind, factor in _KINDS_OF_VALUE.items():
        for name, plain in _VALUES.items():
            if isclose(quarters, factor * plain, rel_tol=_VALUE_TOLERANCE):
                return kind + name
    return f"for {quarters:.3g} quarters"
