"""From counts of figures to vectors: TF-IDF, with each view scaled to the same length."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from melograph._util.arrays import Array, owners_of
from melograph.corpus.corpus import Corpus
from melograph.graphs.build import graph
from melograph.style.figures import ALL_VIEWS, BLOCKS, CODE_BITS, count_figures

_VIEW_OF_BLOCK = np.array([list(ALL_VIEWS).index(name) for name, _ in BLOCKS])


@dataclass(frozen=True)
class Counts:
    """Raw features of pieces. Making them learns nothing, so folds can share them."""

    features: str
    keys: Array
    matrix: csr_array

    @classmethod
    def of(cls, corpus: Corpus, features: str) -> Counts:
        if features == "first-order":
            corpus.require_notes()
            return cls(
                features, np.arange(144), csr_array(graph(corpus, preset="melody").tables().reshape(-1, 144))
            )
        keys, matrix = count_figures(corpus, features)
        return cls(features, keys, matrix.tocsr())

    def __getitem__(self, pieces: Array) -> Counts:
        return Counts(self.features, self.keys, self.matrix[pieces])

    def under(self, keys: Array) -> csr_array:
        """The counts in the columns of other keys, without the figures that those lack."""
        place = np.searchsorted(keys, self.keys).astype(np.int32)
        place[np.append(keys, -1)[place] != self.keys] = -1
        columns = place[self.matrix.indices]
        kept = np.flatnonzero(columns >= 0)
        offsets = np.searchsorted(kept, self.matrix.indptr).astype(np.int32)
        return csr_array((self.matrix.data[kept], columns[kept], offsets), (self.matrix.shape[0], len(keys)))


@dataclass(frozen=True)
class Weighting:
    """The figures that at least `least` training pieces have, and how rare each is."""

    features: str
    keys: Array
    rarity: Array

    @classmethod
    def fit(cls, counts: Counts, least: int = 2) -> Weighting:
        if counts.features == "first-order":
            return cls(counts.features, counts.keys, np.ones(len(counts.keys)))
        pieces = np.bincount(counts.matrix.indices, minlength=len(counts.keys))
        kept = pieces >= min(least, pieces.max(initial=1))
        return cls(
            counts.features, counts.keys[kept], np.log((1 + counts.matrix.shape[0]) / (1 + pieces[kept])) + 1
        )

    def vectors(self, counts: Counts) -> csr_array:
        matrix = counts.under(self.keys)
        if self.features == "first-order":
            return matrix
        values = (1 + np.log(matrix.data)) * self.rarity[matrix.indices]
        cell = (
            owners_of(matrix.indptr) * len(ALL_VIEWS) + _VIEW_OF_BLOCK[self.keys >> CODE_BITS][matrix.indices]
        )
        matrix.data = values / np.sqrt(np.bincount(cell, values * values))[cell]
        return matrix
