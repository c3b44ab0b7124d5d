"""From counts of figures to vectors, with each view scaled to the same length."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from melograph._util.arrays import Array, changes, cross_counts, ratio
from melograph._util.errors import UsageError
from melograph.choices import Features
from melograph.corpus.corpus import Corpus
from melograph.features.lines import Lines, melodies
from melograph.style.blocks import CODE_BITS, FeatureSet, feature_set
from melograph.style.figures import count_figures, find_figures


@dataclass(frozen=True)
class Counts:
    """Raw features of pieces. Making them learns nothing, so folds can share them.

    Attributes
    ----------
    features : FeatureSet
    keys : array of int, shape (figures,)
        The figure of each column, rising.
    matrix : sparse array of float, shape (pieces, figures)
        How often each piece has each figure. First-order features are the probabilities of transitions instead.
    """

    features: FeatureSet
    keys: Array
    matrix: csr_array

    @classmethod
    def of(cls, corpus: Corpus, features: Features) -> Counts:
        """The features of a corpus, with the views that are registered now."""
        chosen = feature_set(features)
        corpus.require_notes()
        return cls.from_melodies(melodies(corpus), chosen)

    @classmethod
    def from_melodies(cls, lines: Lines, features: FeatureSet) -> Counts:
        """Exactly these features, of the corpus whose melodies are given."""
        if features.is_first_order:
            table = _transition_table(lines, features)
            return cls(features, np.arange(table.shape[1]), csr_array(table))
        keys, matrix = count_figures(lines, features.blocks)
        return cls(features, keys, matrix.tocsr())

    def vectors(self) -> Counts:
        """The counts as the classifier sees them. A piece's vector depends on no other piece."""
        if self.features.is_first_order:
            return self
        # By its logarithm, so that a figure repeated all through a piece does not drown the rest.
        weights = 1 + np.log(self.matrix.data)
        return Counts(self.features, self.keys, _scaled(self.matrix, weights, self.features, self.keys))

    def shared_keys(self) -> Array:
        """The figures that two pieces have, or if there are none, those that one has."""
        n_holders = np.bincount(self.matrix.indices, minlength=len(self.keys))
        least = 0 if self.features.is_first_order else min(2, n_holders.max(initial=1))
        keys: Array = self.keys[n_holders >= least]
        return keys

    def __getitem__(self, pieces: Array) -> Counts:
        return Counts(self.features, self.keys, self.matrix[pieces])

    def under(self, keys: Array) -> csr_array:
        """The counts in the columns of other rising keys, without the figures that those lack."""
        absent = -1
        new_column = np.searchsorted(keys, self.keys).astype(np.int32)
        # A key beyond the last is placed after the end, so something must stand there.
        new_column[np.append(keys, absent)[new_column] != self.keys] = absent

        columns = new_column[self.matrix.indices]
        kept = np.flatnonzero(columns != absent)
        row_offsets = np.searchsorted(kept, self.matrix.indptr).astype(np.int32)
        shape = (self.matrix.shape[0], len(keys))
        return csr_array((self.matrix.data[kept], columns[kept], row_offsets), shape)


def _transition_table(lines: Lines, features: FeatureSet) -> Array:
    """Shape (pieces, 144): the probability that each degree goes on to each."""
    (pairs,) = find_figures(lines, features.blocks)
    n_pieces = len(lines.corpus)
    n_degrees = features.blocks[0].n_values
    counts = cross_counts(pairs.owners, pairs.codes, (n_pieces, n_degrees**2))
    tables = counts.reshape(n_pieces, n_degrees, n_degrees)
    return ratio(tables, tables.sum(axis=2, keepdims=True), 0).reshape(counts.shape)


@dataclass(frozen=True)
class Weighting:
    """The figures worth using, and how much each counts.

    Attributes
    ----------
    features : FeatureSet
    keys : array of int, shape (figures,)
        Rising.
    rarity : array of float, shape (figures,), optional
        The inverse document frequency: 1 for a figure that every piece has, and more the fewer do. It suits a search
        for like tunes. The classifier does as well without, and takes `Counts.vectors` as they are.
    """

    features: FeatureSet
    keys: Array
    rarity: Array | None = None

    @classmethod
    def fit(cls, counts: Counts, least: int = 2) -> Weighting:
        """Keep the figures that `least` pieces have, or if there are none, those that most pieces have."""
        if counts.features.is_first_order:
            return cls(counts.features, counts.keys, np.ones(len(counts.keys)))

        n_pieces = counts.matrix.shape[0]
        n_holders = np.bincount(counts.matrix.indices, minlength=len(counts.keys))
        kept = n_holders >= min(least, n_holders.max(initial=1))
        # Smoothed as if one more piece held every figure.
        rarity = np.log((1 + n_pieces) / (1 + n_holders[kept])) + 1
        return cls(counts.features, counts.keys[kept], rarity)

    def vectors(self, counts: Counts) -> csr_array:
        """Shape (pieces, figures). Within each family of blocks a row has a fixed length, or is empty."""
        if counts.features != self.features:
            raise UsageError("these counts are of other features than the weighting was fitted on")
        if self.rarity is None:
            return counts.vectors().under(self.keys)
        matrix = counts.under(self.keys)
        if self.features.is_first_order:
            return matrix

        weights = (1 + np.log(matrix.data)) * self.rarity[matrix.indices]
        return _scaled(matrix, weights, self.features, self.keys)


def _scaled(matrix: csr_array, weights: Array, features: FeatureSet, keys: Array) -> csr_array:
    """A matrix with these values in its cells, scaled so that each family of a row has the length of its weight."""
    families = list(dict.fromkeys(block.family for block in features.blocks))
    family_of_block = np.array([families.index(block.family) for block in features.blocks], np.int16)
    family = family_of_block[keys >> CODE_BITS][matrix.indices]
    # The columns of a row rise, so the cells of each family lie together.
    is_first = changes(family)
    is_first[matrix.indptr[:-1][np.diff(matrix.indptr) > 0]] = True
    starts = np.flatnonzero(is_first)
    lengths = np.sqrt(np.add.reduceat(weights * weights, starts))
    scales = np.array([one.weight for one in families], weights.dtype)[family[starts]] / lengths
    values = weights * np.repeat(scales, np.diff(starts, append=len(weights)))
    return csr_array((values, matrix.indices, matrix.indptr), matrix.shape)
