"""Near-duplicates: pieces whose melodies share many runs of intervals, in any key."""

from itertools import islice

import numpy as np
import polars as pl
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from melograph._util.arrays import Array, changes, distinct, positions_of
from melograph.corpus.identity import MOST_MOVEMENTS, works
from melograph.corpus.order import id_order
from melograph.features.lines import Lines
from melograph.features.ngrams import NO_RUN, growing_codes

# So many intervals are about a phrase, which unrelated tunes seldom share.
_RUN_LENGTH = 8
# Variants of a tune share this much of the longer one's runs, and at least so many if it has them.
_SHARE_OF_LONGER = 0.25
_LEAST_RUNS_OF_VARIANT = 3
# An excerpt shares most of its own runs with the whole, and more than one stock phrase would give it.
_SHARE_OF_SHORTER = 0.6
_LEAST_RUNS_OF_EXCERPT = 8
# A run that more pieces hold is a commonplace. Only neighbours on its list are compared, which keeps the time
# linear and still chains together any number of copies of one tune.
_NEIGHBOURS = 12
# Intervals are taken modulo the number of MIDI pitches, so that none is negative and a run fits in one code.
_N_INTERVALS = 128


def duplicate_groups(melodies: Lines) -> Array:
    """Group the pieces that are variants of one tune, or movements of one work.

    Parameters
    ----------
    melodies : Lines
        One line of single notes for each piece.

    Returns
    -------
    array of int, shape (pieces,)
        Each piece's group, from 0. The numbers follow the ids, and not the order, of the pieces.

    Examples
    --------
    >>> import melograph as mg
    >>> from melograph.features.lines import melodies
    >>> notes = pl.DataFrame({"piece": list("aaabbbccc"), "pitch": [60, 62, 64, 60, 67, 60, 65, 67, 69]})
    >>> duplicate_groups(melodies(mg.from_frame(notes))).tolist()
    [0, 1, 0]
    """
    pieces = melodies.corpus.pieces
    # Pieces go by their rank among the ids, so that their neighbours do not depend on the order of the inputs.
    rank = np.argsort(id_order(pieces["piece"]))
    first_variants, second_variants = _variants(melodies, rank)
    movements, their_works = _works(pieces)

    # In one network of pieces and works, a group is whatever hangs together.
    sources = np.concatenate((first_variants, rank[movements]))
    targets = np.concatenate((second_variants, len(rank) + their_works))
    n_nodes = len(rank) + len(their_works)
    links = coo_array((np.ones(len(sources)), (sources, targets)), (n_nodes, n_nodes))
    _, components = connected_components(links, directed=False)
    return distinct(components[rank].astype(np.int64))[1]


def _runs(pitch: Array, owners: Array) -> tuple[Array, Array]:
    """The code and the melody of every run of intervals. A melody too short for one is its own run."""
    # Repeated notes are passed over, since they follow a tune's words.
    moves = changes(owners, pitch)
    owners = owners[moves]
    new_line = changes(owners)
    intervals = np.where(new_line, NO_RUN, np.diff(pitch[moves], prepend=0) % _N_INTERVALS)
    ends = np.flatnonzero((positions_of(new_line) >= _RUN_LENGTH) | np.roll(new_line, -1))

    # No interval is 0, so runs of different lengths have different codes. Each end keeps its longest.
    longest = np.full(len(ends), NO_RUN)
    for codes in islice(growing_codes(intervals, new_line, _N_INTERVALS), _RUN_LENGTH):
        longest = np.maximum(longest, codes[ends])
    # A melody of one pitch has no interval, and gets the code 0.
    return np.maximum(longest, 0), owners[ends]


def _are_close(n_shared: Array, n_runs: Array, n_other_runs: Array) -> Array:
    """Whether melodies with so many different runs each, and so many in common, are variants or a whole and its part."""
    longer = np.maximum(n_runs, n_other_runs)
    shorter = np.minimum(n_runs, n_other_runs)
    is_variant = n_shared >= np.maximum(_SHARE_OF_LONGER * longer, np.minimum(_LEAST_RUNS_OF_VARIANT, longer))
    is_excerpt = n_shared >= np.maximum(_SHARE_OF_SHORTER * shorter, _LEAST_RUNS_OF_EXCERPT)
    is_close: Array = is_variant | is_excerpt
    return is_close


class VariantIndex:
    """Finds the variants of any melody among some that are known. Each is given by its notes' `pitch` and `owners`."""

    def __init__(self, pitch: Array, owners: Array) -> None:
        codes, holders = _runs(pitch, owners)
        self._codes, runs = distinct(codes)
        self._holders = csr_array((np.ones(len(runs), bool), (runs, holders))).astype(np.int32)
        self._n_runs = self._holders.sum(axis=0)

    def variants(self, pitch: Array, owners: Array) -> tuple[Array, Array]:
        """The pairs of one of these melodies and a known one. No pair depends on the other melodies."""
        codes, holders = _runs(pitch, owners)
        different, runs = distinct(codes)
        holds = csr_array((np.ones(len(runs), bool), (holders, runs))).astype(np.int32)
        _, ours, known = np.intersect1d(different, self._codes, assume_unique=True, return_indices=True)
        shared = (holds[:, ours] @ self._holders[known]).tocoo()
        is_close = _are_close(shared.data, holds.sum(axis=1)[shared.row], self._n_runs[shared.col])
        return shared.row[is_close], shared.col[is_close]


def _variants(melodies: Lines, rank: Array) -> tuple[Array, Array]:
    """The ranks of the pairs of pieces that share enough runs."""
    n_pieces = len(rank)
    codes, owners = _runs(melodies.pitch, melodies.owners)
    # For each run in turn, the list of the pieces that hold it.
    holdings, _ = distinct(distinct(codes)[1] * n_pieces + rank[owners])
    run, holder = np.divmod(holdings, n_pieces)

    pairs = []
    for gap in range(1, _NEIGHBOURS + 1):
        rows = np.flatnonzero(run[gap:] == run[:-gap])
        pairs.append(holder[rows] * n_pieces + holder[rows + gap])
    distinct_pairs, n_shared = np.unique(np.concatenate(pairs), return_counts=True)
    first, second = np.divmod(distinct_pairs, n_pieces)

    n_runs = np.bincount(holder, minlength=n_pieces)
    is_close = _are_close(n_shared, n_runs[first], n_runs[second])
    return first[is_close], second[is_close]


def _works(pieces: pl.DataFrame) -> tuple[Array, Array]:
    """The rows of the pieces that are movements of a work, and the number of each one's work, from 0."""
    # To join two works of one title does no harm, whereas files often disagree on a work's composer. So owners
    # count only under a title as common as "Sonata 1".
    is_common = pl.len().over("title") > MOST_MOVEMENTS
    table = works(pieces).with_columns(pl.when(is_common).then("owner")).with_row_index()
    movements = table.filter(
        pl.col("title").is_not_null() & (pl.len().over("title", "owner") <= MOST_MOVEMENTS)
    )
    work = movements.select(pl.struct("title", "owner").rank("dense")).to_series()
    return movements["index"].to_numpy().astype(np.int64), work.to_numpy().astype(np.int64) - 1
