"""How typical a piece is of each label.

There are two witnesses: how near the piece lies to the label's examples under each view, and how it fares in a line-up
of the labels and of impostors. Short pieces are like nothing, so both are judged against the label's own pieces and
openings at the same length. Its rank among those, each taken without its work, is a conformal p-value.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from melograph._util.arrays import Array
from melograph._util.seeds import seeds_for
from melograph.corpus.corpus import Corpus
from melograph.features.duplicates import duplicate_groups
from melograph.features.lines import Lines, melodies
from melograph.style.blocks import CODE_BITS, FeatureSet, feature_set
from melograph.style.conformal import conformal_p
from melograph.style.linear import Calibrated, Linear
from melograph.style.lineup import fit_lineup, held_out_doubts
from melograph.style.nearness import columns_of, distances_from
from melograph.style.prints import N_HASHES, NOT_HEARD, RUNS, prints_of, recognise
from melograph.style.weighting import Counts

# A piece is unfamiliar if no label has a greater p. So at most about this share of the labels' own pieces are.
UNFAMILIAR_P = 0.1
# The group of a piece that has no relatives among the examples.
_NO_GROUP = -1
# Of each label, and of the impostors.
_MOST_EXAMPLES = 200
# The examples' openings, as shares of their length, show what shortness does.
_OPENINGS = (1 / 4, 1 / 16)
_PIECES_AT_ONCE = 2000


@dataclass(frozen=True)
class Typicality:
    """Examples of each label, and how strange they are to each other.

    Attributes
    ----------
    examples : Counts
        Of at most 200 pieces of each label.
    labels, groups : array of int, shape (examples,)
    distances : array of float, shape (1 + openings, examples, views + 1)
        The log distance of each example, and of its openings, from its own label without its group. Last is its doubt.
    sizes : array of float, shape (1 + openings, examples)
        Their log sizes.
    lineup : Linear
        From a vector under the examples' keys to the doubt of each label.
    prints, groups_of_prints, doubts_of_prints : array, shapes (pieces, hashes), (pieces,) and (pieces, labels)
        Of every training piece, and then of every impostor: its fingerprint, its group, and its doubts when held out.
    """

    examples: Counts
    labels: Array
    groups: Array
    distances: Array
    sizes: Array
    lineup: Linear
    prints: Array
    groups_of_prints: Array
    doubts_of_prints: Array

    @classmethod
    def fit(
        cls, lines: Lines, features: FeatureSet, labels: Array, groups: Array, impostors: Corpus | None
    ) -> Typicality:
        """From the training melodies, with each one's label and group."""
        views = _views_of(features)
        n_labels = labels.max() + 1
        order = _in_seeded_order(lines.corpus)
        chosen = np.concatenate([order[labels[order] == label][:_MOST_EXAMPLES] for label in range(n_labels)])
        counts = Counts.from_melodies(lines, views)
        examples = _without_runs(counts[chosen])

        prints = prints_of(lines)
        vectors = counts.vectors().under(examples.keys)
        strangers = _strangers(impostors, prints)
        if strangers is not None:
            prints = np.vstack((prints, prints_of(strangers)))
            theirs = Counts.from_melodies(strangers, views).vectors().under(examples.keys)
            vectors = vstack((vectors, theirs), format="csr")
        n_impostors = len(prints) - len(labels)
        their_groups = np.zeros(0, int) if strangers is None else duplicate_groups(strangers)

        lined_up = np.append(chosen, np.arange(len(labels), len(prints)))
        lineup = fit_lineup(
            vectors[lined_up],
            np.append(labels[chosen], np.full(n_impostors, n_labels)),
            np.append(groups[chosen], groups.max() + 1 + their_groups),
            n_labels,
        )
        doubts = lineup.all.scores(vectors)
        doubts[lined_up] = held_out_doubts(lineup, vectors[lined_up])

        openings = (melodies(_opening(lines.corpus[chosen], share)) for share in _OPENINGS)
        cuts = [counts[chosen], *(Counts.from_melodies(opening, views) for opening in openings)]
        return cls(
            examples=examples,
            labels=labels[chosen],
            groups=groups[chosen],
            distances=np.array([_own(cut, lineup, examples, labels[chosen], groups[chosen]) for cut in cuts]),
            sizes=np.array([_sizes(cut) for cut in cuts]),
            lineup=Linear(lineup.all.weights.astype(np.float32), lineup.all.intercept),
            prints=prints,
            groups_of_prints=np.append(groups, np.full(n_impostors, _NO_GROUP)),
            doubts_of_prints=doubts,
        )

    def recognise(self, lines: Lines) -> Array:
        """For each piece, the row of `prints` that is its own, or `NOT_HEARD`."""
        return recognise(prints_of(lines), self.prints)

    def is_trained_on(self, known: Array) -> Array:
        """Whether each piece that was looked up with `recognise` is a training piece."""
        is_training: Array = (known != NOT_HEARD) & (self.groups_of_prints[known] != _NO_GROUP)
        return is_training

    def judge(self, lines: Lines, known: Array) -> Array:
        """The p of each piece under each label. A label of under four unrelated works has NaN.

        A piece that is `known`, as `recognise` says, is judged as if it and its group had never been heard.
        """
        counts = Counts.from_melodies(lines, self.examples.features)
        is_known = known != NOT_HEARD
        groups = np.where(is_known, self.groups_of_prints[known], _NO_GROUP)
        doubts = self.lineup.scores(counts.vectors().under(self.examples.keys))
        doubts[is_known] = self.doubts_of_prints[known[is_known]]
        p_values = np.zeros(doubts.shape)
        for start in range(0, len(groups), _PIECES_AT_ONCE):
            cut = np.arange(start, min(start + _PIECES_AT_ONCE, len(groups)))
            p_values[cut] = self._p_values(counts[cut], doubts[cut], groups[cut])
        return p_values

    def _p_values(self, counts: Counts, doubts: Array, groups: Array) -> Array:
        distances = distances_from(counts, groups, self.examples, self.labels, self.groups, _n_views(counts))
        sizes = _sizes(counts)
        by_label = []
        for label in np.unique(self.labels):
            own = self.labels == label
            known = (self.distances[:, own], self.sizes[:, own], self.groups[own])
            new = np.column_stack((distances[:, label], doubts[:, label]))
            by_label.append(conformal_p(*known, new, sizes))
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
            "lineup_weights": self.lineup.weights,
            "lineup_intercept": self.lineup.intercept,
            "prints": self.prints,
            "groups_of_prints": self.groups_of_prints,
            "doubts_of_prints": self.doubts_of_prints,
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
        lineup = Linear(arrays["lineup_weights"], arrays["lineup_intercept"])
        prints = arrays["prints"]
        if (
            distances.shape != (*sizes.shape, len(views.blocks))
            or not labels.shape == groups.shape == sizes.shape[1:]
            or (lineup.weights.shape, lineup.intercept.shape) != ((len(keys), n_labels), (n_labels,))
            or prints.shape != (len(arrays["groups_of_prints"]), N_HASHES)
            or arrays["doubts_of_prints"].shape != (len(prints), n_labels)
            or np.unique(labels).tolist() != list(range(n_labels))
        ):
            raise ValueError("its examples do not fit together")
        heard = (prints, arrays["groups_of_prints"], arrays["doubts_of_prints"])
        return cls(Counts(views, keys, matrix), labels, groups, distances, sizes, lineup, *heard)


def _in_seeded_order(corpus: Corpus) -> Array:
    return np.argsort(seeds_for(0, corpus.pieces["piece"], "examples"), kind="stable")


def _strangers(impostors: Corpus | None, training_prints: Array) -> Lines | None:
    """The melodies of some impostors that are no training pieces, if there are any."""
    if impostors is None:
        return None
    order = _in_seeded_order(impostors)
    is_new = recognise(prints_of(melodies(impostors)), training_prints) == NOT_HEARD
    chosen = order[is_new[order]][:_MOST_EXAMPLES]
    return melodies(impostors[chosen]) if len(chosen) else None


def _opening(corpus: Corpus, share: float) -> Corpus:
    """So much of the time from each piece's first note to its last."""
    starts = np.minimum.reduceat(corpus.notes["onset"], corpus.notes.offsets[:-1])
    ends = np.maximum.reduceat(corpus.notes["onset"], corpus.notes.offsets[:-1])
    return corpus.before(starts + 1 + share * (ends - starts))


def _views_of(features: FeatureSet) -> FeatureSet:
    """The two shortest blocks of each family, whose figures recur; and last, the runs."""
    blocks = (feature_set("pitch") if features.is_first_order else features).blocks
    families = [list(members) for _, members in groupby(blocks, key=lambda block: block.family)]
    return FeatureSet("typicality", (*(block for members in families for block in members[:2]), RUNS))


def _n_views(counts: Counts) -> int:
    return len(counts.features.blocks) - 1


def _without_runs(counts: Counts) -> Counts:
    """In the columns that these pieces use. The runs serve only for sizes."""
    keys = counts.keys[np.unique(counts.matrix.indices)]
    keys = keys[keys >> CODE_BITS < _n_views(counts)]
    return Counts(counts.features, keys, counts.under(keys))


def _sizes(counts: Counts) -> Array:
    """The log of each piece's number of different runs, which repeats do not change."""
    runs = counts.matrix[:, columns_of(counts, _n_views(counts))]
    sizes: Array = np.log(RUNS.length + np.diff(runs.indptr))
    return sizes


def _own(cut: Counts, lineup: Calibrated, examples: Counts, labels: Array, groups: Array) -> Array:
    """Shape (examples, views + 1): how far a cut of each example lies from its own label, and then its doubt."""
    rows = np.arange(len(labels))
    distances = np.zeros((len(labels), _n_views(cut) + 1), np.float32)
    distances[:, -1] = held_out_doubts(lineup, cut.vectors().under(examples.keys))[rows, labels]
    for label in np.unique(labels):
        own = np.flatnonzero(labels == label)
        found = distances_from(cut[own], groups[own], examples[own], labels[own], groups[own], _n_views(cut))
        distances[own, :-1] = found[:, 0]
    return distances
