"""Key regions against analysts, always beside their controls."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_mutual_info_score

from melograph._util.arrays import Array, changes, cross_counts
from melograph._util.files import PathLike
from melograph._util.seeds import generator
from melograph.choices import KeyMethod
from melograph.corpus.corpus import Corpus
from melograph.io.annotations.pairing import Annotations, beside_the_report, check_annotations
from melograph.theory.keys import N_KEYS
from melograph.tonal_analysis.regions import KeyFinder, Partition
from melograph.tonality.tracker import Tracker

SCORES = ("ami", "ami_shuffled", "ami_blocks", "accuracy", "accuracy_shuffled", "accuracy_blocks")


class _Reading(NamedTuple):
    """The notes of one piece that both the analyst and a method label, in time order."""

    analyst: Array
    group: Array
    key: Array
    onset: Array


def score_keys(
    annotations: Annotations,
    *,
    method: KeyMethod = "tracker",
    order: int | None = None,
    seed: int = 0,
    tracker: Tracker | PathLike | None = None,
) -> pl.DataFrame:
    """How well a method of `keys` agrees with analysts, beside two controls.

    Parameters
    ----------
    annotations : Annotations
        From `read_annotations` or `built_in_annotations`.
    method, order, tracker
        As in `keys`.
    seed : int
        For the shuffle, and for Infomap's search.

    Returns
    -------
    polars.DataFrame
        A row for each analysis. `ami` is the adjusted mutual information between the method's groups and the
        analyst's keys: 1 if they divide the notes alike, and about 0 by chance. `accuracy` is the share of notes whose
        key is named alike. Each comes again with two endings. `_shuffled` is the same method on shuffled pitches.
        `_blocks` cuts the piece into as many equal blocks of time as the method found groups (for the tracker,
        regions), each named by the key that the method gives most of it. `reason` says why a score is null.

    Examples
    --------
    A scale of C, whose last two notes the analyst hears in G:

    >>> import melograph as mg
    >>> pitches = [60, 62, 64, 65, 67, 69, 71, 72]
    >>> scale = mg.from_frame(pl.DataFrame({"onset": range(8), "duration": 1, "pitch": pitches}))
    >>> analysis = Annotations(scale, np.array([0] * 6 + [7] * 2), scale.pieces.select("piece", fits=True))
    >>> score_keys(analysis).select("analyst_keys", "accuracy").row(0)
    (2, 0.75)
    """
    finder = KeyFinder.of(method, order, tracker)
    check_annotations(annotations)
    corpus = annotations.corpus
    real = _readings(annotations, finder.partition(corpus, seed))
    by_chance = _readings(annotations, finder.partition(shuffled(corpus, seed), seed))
    rows = [_scores(one, other, method) for one, other in zip(real, by_chance, strict=True)]

    scores = pl.DataFrame(rows, {"analyst_keys": pl.Int64} | dict.fromkeys(SCORES, pl.Float64))
    reason = (
        pl.when(pl.col("analyst_keys") == 0)
        .then(pl.lit("the analyst gives none of these notes a key"))
        .when(pl.col("analyst_keys") == 1)
        .then(pl.lit("no AMI: the analyst hears one key"))
    )
    return beside_the_report(annotations, scores, reason)


def shuffled(corpus: Corpus, seed: int) -> Corpus:
    """The same rhythm, with each part's pitches in random order."""
    notes = corpus.notes
    pieces = zip(corpus.pieces["piece"], notes.sizes, strict=True)
    random_ranks = np.concatenate([generator(seed, piece, "shuffle").random(size) for piece, size in pieces])
    # Notes already lie by piece and part, so each is replaced by one of its own part.
    order = np.lexsort((random_ranks, notes["part"], notes.owners))
    return replace(
        corpus, notes=notes.replace(pitch=notes["pitch"][order], spelling=notes["spelling"][order])
    )


def _readings(annotations: Annotations, found: Partition) -> Iterator[_Reading]:
    """Cut a partition into its pieces, without the notes that the analyst gives no key."""
    notes = annotations.corpus.notes
    analysed = np.flatnonzero(annotations.keys[found.rows] >= 0)
    owners = notes.owners[found.rows[analysed]]
    cuts = np.searchsorted(owners, np.arange(1, len(annotations.corpus)))
    for places in np.split(analysed, cuts):
        rows = found.rows[places]
        yield _Reading(annotations.keys[rows], found.group[places], found.key[places], notes["onset"][rows])


def _scores(real: _Reading, by_chance: _Reading, method: KeyMethod) -> dict[str, float]:
    """One piece's row. A score that is not defined is left out."""
    n_analyst_keys = len(np.unique(real.analyst))
    scores: dict[str, float] = {"analyst_keys": n_analyst_keys}
    if not n_analyst_keys:
        return scores

    # A key to which the tracker returns is a new region, whereas a module that recurs is still one group.
    n_blocks = changes(real.group).sum() if method == "tracker" else len(np.unique(real.group))
    readings = {"": real, "_shuffled": by_chance, "_blocks": _in_equal_blocks(real, int(n_blocks))}
    for ending, reading in readings.items():
        scores[f"accuracy{ending}"] = float(np.mean(reading.analyst == reading.key))
        if n_analyst_keys > 1:
            scores[f"ami{ending}"] = adjusted_mutual_info_score(reading.analyst, reading.group)
    return scores


def _in_equal_blocks(reading: _Reading, n_blocks: int) -> _Reading:
    """The control that knows nothing of where keys change: equal blocks of time, each in its commonest key."""
    elapsed = reading.onset - reading.onset.min()
    # One tick more, so that the last note falls inside the last block.
    block = elapsed * n_blocks // (elapsed.max() + 1)
    key_of_block = cross_counts(block, reading.key, (n_blocks, N_KEYS)).argmax(axis=1)
    return reading._replace(group=block, key=key_of_block[block])
