"""How typical a piece is of each label: a p-value from how near it lies to that label's pieces.

Under each view, a piece is set against the three of the label's that are most like it. Short pieces are like nothing,
so that distance is judged against the label's own pieces and openings at the same length. The views in which the piece
is strangest decide, together with the classifier's score.
 Its rank among the label's own, each taken without its work, is a conformal p-value.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from melograph._util.arrays import Array, distinct, hashed, owners_of
from melograph._util.seeds import seeds_for
from melograph.corpus.corpus import Corpus
from melograph.features.lines import Lines, melodies
from melograph.style.blocks import CODE_BITS, Block, FeatureSet, feature_set
from melograph.style.conformal import conformal_p
from melograph.style.products import products
from melograph.style.weighting import Counts

# A piece is unfamiliar if no label has a greater p. So at most this share of the labels' own pieces are.
UNFAMILIAR_P = 0.1
NOT_TRAINED_ON = -1

# The number of different such runs is a piece's size, which repeats do not change. They also tell the piece again.
_RUNS = Block("runs", "contour", "parts", length=14, reach=1, lowest=0, highest=6, clipped=False)
_N_HASHES = 24
_SHARE_OF_A_COPY = 0.6
_NEIGHBOURS = 3
_MOST_EXAMPLES = 200
# The examples' openings, as shares of their length, show what shortness does.
_OPENINGS = (1 / 4, 1 / 16)
# Keeps the logarithm of a copy's distance finite.
_LEAST_DISTANCE = 1e-3
_PIECES_AT_ONCE = 2000

# From rows of the training pieces, and perhaps their openings, to the classifier's scores when they were held out.
HeldOut = Callable[[Array, Lines | None], Array]


@dataclass(frozen=True)
class Typicality:
    """Examples of each label, and how far they lie from each other.

    Attributes
    ----------
    examples : Counts
        Of at most 200 pieces of each label.
    labels, groups : array of int, shape (examples,)
    distances : array of float, shape (1 + openings, examples, views + 1)
        The log distance of each example, and of its openings, from its own label without its group.
    sizes : array of float, shape (1 + openings, examples)
        Their log sizes.
    prints, groups_of_prints, scores_of_prints : array, shapes (pieces, hashes), (pieces,) and (pieces, labels)
        Of every training piece: its fingerprint, its group, and the classifier's scores when it was held out.
    """

    examples: Counts
    labels: Array
    groups: Array
    distances: Array
    sizes: Array
    prints: Array
    groups_of_prints: Array
    scores_of_prints: Array

    @classmethod
    def fit(
        cls, lines: Lines, features: FeatureSet, labels: Array, groups: Array, held_out: HeldOut
    ) -> Typicality:
        """From the training melodies, with each one's label and group."""
        corpus = lines.corpus
        views = _views_of(features)
        counts = Counts.from_melodies(lines, views)
        scores = held_out(np.arange(len(labels)), None)
        order = np.argsort(seeds_for(0, corpus.pieces["piece"], "examples"), kind="stable")
        chosen = np.concatenate(
            [order[labels[order] == label][:_MOST_EXAMPLES] for label in np.unique(labels)]
        )
        examples = counts[chosen]
        # The runs serve for sizes and fingerprints, and no distance needs them kept.
        keys = examples.keys[np.unique(examples.matrix.indices)]
        keys = keys[keys >> CODE_BITS < len(views.blocks) - 1]
        kept = Counts(views, keys, examples.under(keys))

        cuts = [(examples, scores[chosen])]
        for share in _OPENINGS:
            opening = melodies(_opening(corpus[chosen], share))
            cuts.append((Counts.from_melodies(opening, views), held_out(chosen, opening)))
        distances = _own_distances(cuts, kept, labels[chosen], groups[chosen])
        return cls(
            examples=kept,
            labels=labels[chosen],
            groups=groups[chosen],
            distances=distances,
            sizes=np.array([_sizes(its_counts) for its_counts, _ in cuts]),
            prints=_prints(counts),
            groups_of_prints=groups,
            scores_of_prints=scores,
        )

    def recognise(self, lines: Lines) -> Array:
        """For each piece, the training piece that it is, or `NOT_TRAINED_ON`."""
        prints = _prints(Counts.from_melodies(lines, FeatureSet("runs", (_RUNS,))))
        n_known = len(self.prints)
        hashes = np.vstack((self.prints, prints)).ravel()
        rows = np.arange(len(hashes)) // _N_HASHES
        has_runs = (hashes != 0).astype(np.int8)
        holds = csr_array((has_runs, (rows, distinct(hashes)[1])))
        shared = (holds[n_known:] @ holds[:n_known].T).tocoo()
        # The best match comes last, and so stays.
        copies = np.argsort(shared.data, kind="stable")
        copies = copies[shared.data[copies] >= _SHARE_OF_A_COPY * _N_HASHES]
        known = np.full(len(prints), NOT_TRAINED_ON)
        known[shared.row[copies]] = shared.col[copies]
        return known

    def judge(self, lines: Lines, scores: Array, known: Array) -> Array:
        """The p of each piece under each label. A label of under four unrelated works has NaN.

        `scores` are the classifier's. A piece that is `known`, as `recognise` says, is judged without its group.
        """
        counts = Counts.from_melodies(lines, self.examples.features)
        is_known = known != NOT_TRAINED_ON
        groups = np.where(is_known, self.groups_of_prints[known], NOT_TRAINED_ON)
        scores = np.where(is_known[:, None], self.scores_of_prints[known], scores)
        p_values = np.zeros(scores.shape)
        for start in range(0, len(groups), _PIECES_AT_ONCE):
            cut = np.arange(start, min(start + _PIECES_AT_ONCE, len(groups)))
            p_values[cut] = self._p_values(counts[cut], scores[cut], groups[cut])
        return p_values

    def _p_values(self, counts: Counts, scores: Array, groups: Array) -> Array:
        distances = _distances(counts, scores, groups, self.examples, self.labels, self.groups)
        sizes = _sizes(counts)
        by_label = []
        for label in range(scores.shape[1]):
            own = self.labels == label
            known = (self.distances[:, own], self.sizes[:, own], self.groups[own])
            by_label.append(conformal_p(*known, distances[:, label], sizes))
        return np.column_stack(by_label)

    def arrays(self) -> dict[str, Array]:
        """What a model file keeps."""
        matrix = self.examples.matrix
        return {
            "example_keys": self.examples.keys,
            "example_counts": matrix.data,
            "example_columns": matrix.indices,
            "example_offsets": matrix.indptr,
            "example_labels": self.labels,
            "example_groups": self.groups,
            "example_distances": self.distances,
            "example_sizes": self.sizes,
            "prints": self.prints,
            "groups_of_prints": self.groups_of_prints,
            "scores_of_prints": self.scores_of_prints,
        }

    @classmethod
    def from_arrays(cls, views: FeatureSet, arrays: Any, n_labels: int) -> Typicality:
        """The reverse of `arrays`. Raises `ValueError` if they do not fit together."""
        keys, labels, groups, distances, sizes, counts, columns, offsets = (
            arrays[f"example_{name}"]
            for name in ("keys", "labels", "groups", "distances", "sizes", "counts", "columns", "offsets")
        )
        matrix = csr_array((counts, columns, offsets), (len(labels), len(keys)))
        matrix.check_format()
        prints = arrays["prints"]
        if (
            distances.shape != (*sizes.shape, len(views.blocks))
            or not labels.shape == groups.shape == sizes.shape[1:]
            or prints.shape != (len(arrays["groups_of_prints"]), _N_HASHES)
            or arrays["scores_of_prints"].shape != (len(prints), n_labels)
            or np.unique(labels).tolist() != list(range(n_labels))
        ):
            raise ValueError("its examples do not fit together")
        known = (prints, arrays["groups_of_prints"], arrays["scores_of_prints"])
        return cls(Counts(views, keys, matrix), labels, groups, distances, sizes, *known)


def _opening(corpus: Corpus, share: float) -> Corpus:
    """So much of the time from each piece's first note to its last."""
    starts = np.minimum.reduceat(corpus.notes["onset"], corpus.notes.offsets[:-1])
    ends = np.maximum.reduceat(corpus.notes["onset"], corpus.notes.offsets[:-1])
    return corpus.before(starts + 1 + share * (ends - starts))


def _views_of(features: FeatureSet) -> FeatureSet:
    """The two shortest blocks of each family, whose figures recur; and last, the runs."""
    blocks = (feature_set("pitch") if features.is_first_order else features).blocks
    families = [list(members) for _, members in groupby(blocks, key=lambda block: block.family)]
    return FeatureSet("typicality", (*(block for members in families for block in members[:2]), _RUNS))


def _columns(counts: Counts, place: int) -> slice:
    return slice(*np.searchsorted(counts.keys, [place << CODE_BITS, (place + 1) << CODE_BITS]))


def _sizes(counts: Counts) -> Array:
    runs = counts.matrix[:, _columns(counts, len(counts.features.blocks) - 1)]
    sizes: Array = np.log(_RUNS.length + np.diff(runs.indptr))
    return sizes


def _prints(counts: Counts) -> Array:
    """Shape (pieces, hashes): the least hash of each piece's runs. Two pieces share as many as they share runs."""
    columns = _columns(counts, len(counts.features.blocks) - 1)
    runs = counts.matrix[:, columns]
    codes = counts.keys[columns] % (1 << CODE_BITS)
    has_runs = np.diff(runs.indptr) > 0
    prints = np.zeros((runs.shape[0], _N_HASHES), np.int64)
    for number in range(_N_HASHES):
        hashes = hashed(np.full(len(codes), number), codes, codes)
        prints[has_runs, number] = np.minimum.reduceat(hashes[runs.indices], runs.indptr[:-1][has_runs])
    return prints


def _own_distances(cuts: list[tuple[Counts, Array]], examples: Counts, labels: Array, groups: Array) -> Array:
    """Shape (cuts, examples, views + 1): how far each example, and each of its openings, lies from its own label."""
    keys = np.unique(np.concatenate([counts.keys for counts, _ in cuts]))
    every_cut = Counts(
        examples.features, keys, vstack([counts.under(keys) for counts, _ in cuts], format="csr")
    )
    scores = np.vstack([its_scores for _, its_scores in cuts])
    distances = np.zeros((len(scores), len(examples.features.blocks)), np.float32)
    for label in np.unique(labels):
        own = np.flatnonzero(labels == label)
        rows = np.flatnonzero(np.tile(labels, len(cuts)) == label)
        its_groups = np.tile(groups[own], len(cuts))
        found = _distances(every_cut[rows], scores[rows], its_groups, examples[own], labels[own], groups[own])
        distances[rows] = found[:, label]
    return distances.reshape(len(cuts), len(labels), -1)


def _distances(
    counts: Counts, scores: Array, groups: Array, examples: Counts, labels: Array, their_groups: Array
) -> Array:
    """Shape (pieces, labels, views + 1): the log of 1 less the Bhattacharyya overlap with the label's nearest examples.

    It is NaN where neither the piece nor most of the label's examples have any figure. Last comes the classifier's
    score against the label.
    """
    n_views = len(counts.features.blocks) - 1
    is_other = groups[:, None] != their_groups
    members = {label: np.flatnonzero(labels == label) for label in np.unique(labels)}
    distances = np.zeros((*scores.shape, n_views + 1), np.float32)
    distances[:, :, -1] = scores.mean(axis=1, keepdims=True) - scores
    # By columns, since each view is a range of those.
    whole = counts.matrix.tocsc()
    known = counts.under(examples.keys).tocsc()
    of_examples = examples.matrix.tocsc()
    for view in range(n_views):
        totals = whole[:, _columns(counts, view)].sum(axis=1)
        columns = _columns(examples, view)
        theirs = of_examples[:, columns].tocsr()
        their_totals = theirs.sum(axis=1)
        overlaps = products(
            _root_shares(known[:, columns].tocsr(), totals), _root_shares(theirs, their_totals)
        )
        overlaps *= is_other
        for label, own in members.items():
            nearest = np.sort(overlaps[:, own], axis=1)[:, -_NEIGHBOURS:].mean(axis=1)
            is_empty = (totals == 0) & (np.median(their_totals[own]) == 0)
            distances[:, label, view] = np.where(is_empty, np.nan, np.log(1 + _LEAST_DISTANCE - nearest))
    return distances


def _root_shares(counts: csr_array, totals: Array) -> csr_array:
    shares = counts.data.astype(np.float64) / totals[owners_of(counts.indptr)]
    return csr_array((np.sqrt(shares), counts.indices, counts.indptr), counts.shape)
