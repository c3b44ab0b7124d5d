"""Key regions against analysts, always beside their controls."""

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_mutual_info_score

from melograph._util.arrays import Array, changes
from melograph.choices import KeyMethod
from melograph.io.annotations.pairing import Annotations
from melograph.tonal_analysis.regions import Partition, partition, shuffled
from melograph.tonality.tracker import Tracker

SCORES = ("ami", "ami_shuffled", "ami_blocks", "accuracy", "accuracy_shuffled", "accuracy_blocks")


def score_keys(
    annotations: Annotations,
    *,
    method: KeyMethod = "tracker",
    order: int = 2,
    seed: int = 0,
    tracker: Tracker | None = None,
) -> pl.DataFrame:
    """A row for each piece: adjusted mutual information with the analyst's keys, and the share of notes named alike.

    `_shuffled` is the same method on shuffled pitches. `_blocks` cuts the piece into as many equal blocks of time as
    the method found groups (for the tracker, regions), each named by the key that the method gives most of it.
    """
    corpus = annotations.corpus
    real, chance = (partition(one, method, order, seed, tracker) for one in (corpus, shuffled(corpus, seed)))

    def of_piece(found: Partition, piece: int) -> tuple[Array, Array, Array, Array]:
        mine = np.flatnonzero(
            (corpus.notes.owners[found.rows] == piece) & (annotations.keys[found.rows] >= 0)
        )
        rows = found.rows[mine]
        return annotations.keys[rows], found.group[mine], found.key[mine], corpus.notes["onset"][rows]

    rows = []
    for piece in range(len(corpus)):
        (truth, group, key, onset), (chance_truth, chance_group, chance_key, _) = (
            of_piece(real, piece),
            of_piece(chance, piece),
        )
        count = changes(group).sum() if method == "tracker" else len(np.unique(group))
        block = (onset - onset.min()) * count // (np.ptp(onset) + 1)
        block_key = np.bincount(block * 24 + key, minlength=24 * count).reshape(-1, 24).argmax(axis=1)[block]
        pairs, heard = ((truth, group), (chance_truth, chance_group), (truth, block)), len(np.unique(truth))
        shared = [adjusted_mutual_info_score(*pair) if heard > 1 else None for pair in pairs]
        rows.append(
            (
                heard,
                *shared,
                np.mean(truth == key),
                np.mean(chance_truth == chance_key),
                np.mean(truth == block_key),
            )
        )
    scores = pl.DataFrame(rows, {"analyst_keys": pl.Int64} | dict.fromkeys(SCORES, pl.Float64), orient="row")
    table = corpus.pieces.select("piece", "label").hstack(scores)
    table = table.join(annotations.report, "piece", "right", maintain_order="right").select(
        "piece", pl.exclude("piece")
    )
    reason = pl.when(~pl.col("fits")).then(pl.lit("the analysis does not fit the score"))
    return table.with_columns(
        reason=reason.when(pl.col("ami").is_null()).then(pl.lit("no AMI: the analyst hears one key"))
    )
