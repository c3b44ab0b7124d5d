"""Where in the score the figures that decided a piece are to be found."""

import numpy as np
import polars as pl

from melograph._util.arrays import Array
from melograph.features.lines import Lines
from melograph.style.blocks import CODE_BITS, FeatureSet
from melograph.style.figures import find_figures

# A tenth of a second is as near as a listener can find a place in a recording.
_SECONDS_DECIMALS = 1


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
        For each row, the distinct `bars`; or if the piece has no beat, the `seconds`.
    """
    corpus = melodies.corpus
    first_notes = _first_notes(melodies, features, pieces, keys)
    bar_of_note = corpus.metre().bar
    time_of_note = corpus.seconds().round(_SECONDS_DECIMALS)

    bars = []
    seconds = []
    for notes, is_barred in zip(first_notes, corpus.pieces["barred"].to_numpy()[pieces], strict=True):
        bars.append(np.unique(bar_of_note[notes]).tolist() if is_barred else None)
        seconds.append(None if is_barred else np.unique(time_of_note[notes]).tolist())
    schema = {"bars": pl.List(pl.Int64), "seconds": pl.List(pl.Float64)}
    return pl.DataFrame({"bars": bars, "seconds": seconds}, schema)


def _first_notes(melodies: Lines, features: FeatureSet, pieces: Array, keys: Array) -> list[Array]:
    """For each piece and figure, the rows of the corpus's notes at which its occurrences start."""
    places, codes = np.divmod(keys, 1 << CODE_BITS)
    needed = np.unique(places).tolist()
    blocks = [features.blocks[place] for place in needed]

    first_notes = {}
    for place, block, found in zip(needed, blocks, find_figures(melodies, blocks), strict=True):
        piece_offsets = np.searchsorted(found.ends, found.lines.offsets)
        for row in np.flatnonzero(places == place).tolist():
            own = slice(piece_offsets[pieces[row]], piece_offsets[pieces[row] + 1])
            ends = found.ends[own][found.codes[own] == codes[row]]
            # A view may give a value before it has its whole reach, and a figure still starts within its line.
            notes_back = np.minimum(block.length - 1 + block.reach, found.lines.position[ends])
            first_notes[row] = found.lines.rows[ends - notes_back]
    return [first_notes[row] for row in range(len(keys))]
