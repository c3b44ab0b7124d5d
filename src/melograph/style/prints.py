"""Fingerprints, by which a model knows a piece that it has heard, in any key or format."""

import numpy as np
from scipy.sparse import csr_array

from melograph._util.arrays import Array, distinct, hashed
from melograph.features.lines import Lines
from melograph.style.blocks import CODE_BITS, Block, FeatureSet
from melograph.style.weighting import Counts

NOT_HEARD = -1
N_HASHES = 24
_SHARE_OF_A_COPY = 0.6

# Runs of 15 notes, which unrelated pieces seldom share.
RUNS = Block("runs", "contour", "parts", length=14, reach=1, lowest=0, highest=6, clipped=False)


def prints_of(lines: Lines) -> Array:
    """Shape (pieces, hashes): the least hash of each piece's runs. Two pieces share as many as they share runs.

    A piece too short for any run has the hash of its whole melody instead.
    """
    counts = Counts.from_melodies(lines, FeatureSet("runs", (RUNS,)))
    runs = counts.matrix
    codes = counts.keys % (1 << CODE_BITS)
    has_runs = np.diff(runs.indptr) > 0

    from_first = lines.pitch - lines.pitch[lines.offsets[lines.owners]]
    places = np.arange(len(lines)) - lines.offsets[lines.owners]
    # Squared, since a sum of plain hashes would not depend on the order of the notes.
    notes = hashed(hashed(places, from_first, places) ** 2)
    wholes = np.bincount(lines.owners, notes, len(lines.corpus)).astype(np.int64)

    prints = np.zeros((len(lines.corpus), N_HASHES), np.int64)
    for number in range(N_HASHES):
        prints[:, number] = hashed(np.full(len(wholes), number), wholes)
        hashes = hashed(np.full(len(codes), number), codes, codes)
        prints[has_runs, number] = np.minimum.reduceat(hashes[runs.indices], runs.indptr[:-1][has_runs])
    return prints


def recognise(prints: Array, heard: Array) -> Array:
    """For each row of `prints`, the row of `heard` that is the same piece, or `NOT_HEARD`."""
    hashes = np.vstack((heard, prints)).ravel()
    rows = np.arange(len(hashes)) // N_HASHES
    holds = csr_array((np.ones(len(hashes), np.int8), (rows, distinct(hashes)[1])))
    shared = (holds[len(heard) :] @ holds[: len(heard)].T).tocoo()
    # The best match comes last, and so stays.
    copies = np.argsort(shared.data, kind="stable")
    copies = copies[shared.data[copies] >= _SHARE_OF_A_COPY * N_HASHES]
    known = np.full(len(prints), NOT_HEARD)
    known[shared.row[copies]] = shared.col[copies]
    return known
