"""Finding and counting the figures of some blocks."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from melograph._util.arrays import Array, changes
from melograph._util.errors import MelographError
from melograph.corpus.corpus import Corpus
from melograph.features.lines import Lines, parts
from melograph.features.ngrams import NO_RUN, growing_codes
from melograph.features.views import UNDEFINED, view_named
from melograph.style.blocks import CODE_BITS, Block

# What a signed 64-bit number has left beside a code: room for 8 million pieces.
_PIECE_BITS = 63 - CODE_BITS


class Occurrences(NamedTuple):
    """Wherever a figure of one block occurs.

    Attributes
    ----------
    lines : Lines
        The events in which the figures were found.
    ends : array of int, shape (occurrences,)
        The row of `lines` at which each ends, rising.
    codes : array of int, shape (occurrences,)
        Which figure it is.
    """

    lines: Lines
    ends: Array
    codes: Array

    @property
    def owners(self) -> Array:
        """The piece of each occurrence."""
        owners: Array = self.lines.owners[self.ends]
        return owners


def find_figures(melodies: Lines, blocks: Sequence[Block]) -> Iterator[Occurrences]:
    """The occurrences of each block in turn. The blocks of a family must lie together, shortest first."""
    known_lines = {"melody": melodies}
    known_events: dict[object, Lines] = {}
    for family, members in groupby(blocks, key=lambda block: block.family):
        if family.lines not in known_lines:
            known_lines[family.lines] = _top_lines(melodies.corpus, family.lines)
        view = view_named(family.view)
        # Several views name the same events, which may be costly to find.
        source = (family.lines, view.events)
        if source not in known_events:
            lines = known_lines[family.lines]
            known_events[source] = view.events(lines) if len(lines) else lines
        events = known_events[source]

        lengths = [block.length for block in members]
        growing = growing_codes(_digits(events, family), events.new_line, family.n_values)
        for length in range(1, lengths[-1] + 1):
            codes = next(growing)
            if length in lengths:
                ends = np.flatnonzero(codes != NO_RUN)
                yield Occurrences(events, ends, codes[ends])


def _top_lines(corpus: Corpus, name: str) -> Lines:
    """The top line of every part; for "ensemble", only in the pieces that have chords or several parts."""
    lines = parts(corpus)
    tops = lines.tops()
    if name != "ensemble":
        return tops
    is_more = (lines.numbers > 0) | ~lines.new_step
    is_ensemble = np.bincount(lines.owners, is_more, len(corpus)) > 0
    return tops.filter(is_ensemble[tops.owners])


def _digits(events: Lines, block: Block) -> Array:
    """Each event's value, counted from the block's lowest; `NO_RUN` where the view gives none."""
    values = view_named(block.view).of(events) if len(events) else np.zeros(0, np.int64)
    values = values.astype(np.int64, copy=False)
    is_undefined = values == UNDEFINED
    digits: Array = values.clip(block.lowest, block.highest)
    if not block.clipped and not (is_undefined | (digits == values)).all():
        raise MelographError(f"the view {block.view} gave a value outside its alphabet")
    digits -= block.lowest
    digits[is_undefined] = NO_RUN
    return digits


def count_figures(melodies: Lines, blocks: Sequence[Block]) -> tuple[Array, csc_array]:
    """Count every figure that occurs.

    Returns
    -------
    keys : array of int, shape (figures,)
        Rising.
    counts : sparse array of float, shape (pieces, figures)
    """
    keys = []
    opens_column = []
    owners = []
    counts = []
    for place, found in enumerate(find_figures(melodies, blocks)):
        # Sorted by figure and then by piece, occurrences fall into the cells of a matrix, column after column.
        occurrences = np.sort(found.codes << _PIECE_BITS | found.owners)
        cell_starts = np.flatnonzero(changes(occurrences))
        cells = occurrences[cell_starts]
        codes = cells >> _PIECE_BITS
        is_new_figure = changes(codes)

        keys.append(place << CODE_BITS | codes[is_new_figure])
        opens_column.append(is_new_figure)
        owners.append((cells & ((1 << _PIECE_BITS) - 1)).astype(np.int32))
        counts.append(np.diff(cell_starts, append=len(occurrences)).astype(np.float32))

    column_offsets = np.flatnonzero(np.concatenate([*opens_column, [True]])).astype(np.int32)
    shape = (len(melodies.corpus), len(column_offsets) - 1)
    matrix = csc_array((np.concatenate(counts), np.concatenate(owners), column_offsets), shape)
    return np.concatenate(keys), matrix
