"""From the relations of pairs to those of whole pieces, and to who leads through time."""

import numpy as np
import polars as pl

from melograph._util.arrays import Array, ratio
from melograph.polyphony.motion_kernel import MOTIONS
from melograph.polyphony.relations import DISSONANCES, Relations

# A voice leads a stretch only if the others save this many bits more by it than it does by them.
_LEAST_LEAD = 4.0
# Who leads is told for so many bars at a time.
_BARS_A_STRETCH = 4


def piece_values(relations: Relations) -> dict[str, Array]:
    """Each of `MEASURES_OF_VOICES` for each piece; NaN if no two voices sound together."""
    ensemble = relations.ensemble
    n_pieces = len(ensemble.pieces)

    def summed(values: Array) -> Array:
        return np.bincount(relations.owners, np.where(relations.sound_together, values, 0), n_pieces)

    saved = relations.told.saved[:, 0]
    coupling = relations.told.coupling[:, 0]
    motions = relations.motion.motions
    # A pair counts by how often it moves, so that a voice that is seldom heard counts for little.
    weights = np.where(np.isnan(coupling), 0, motions.sum(axis=1))
    values = {
        "coupling": ratio(summed(np.nan_to_num(coupling) * weights), summed(weights)),
        "transfer": ratio(summed(saved), summed(relations.n_notes - 1)),
    }
    values |= {
        name: ratio(summed(counts), summed(motions.sum(axis=1)))
        for name, counts in zip(MOTIONS, motions.T, strict=True)
    }
    intervals = relations.motion.intervals
    values["dissonance"] = ratio(summed(intervals[:, DISSONANCES].sum(axis=1)), summed(intervals.sum(axis=1)))

    # A listener who does not know which source to follow gives each, and none, the same chance.
    heard = np.flatnonzero(relations.sound_together)
    log_odds = np.zeros(len(ensemble.owners))
    np.logaddexp2.at(log_odds, relations.target[heard], saved[heard])
    n_sources = np.bincount(relations.target[heard], minlength=len(log_odds))
    is_target = n_sources > 0
    n_moves = np.bincount(ensemble.owners, is_target * (np.diff(ensemble.voice_offsets) - 1), n_pieces)
    together = relations.own_bits - log_odds + np.log2(n_sources + 1)
    for name, bits in {"surprisal_apart": relations.own_bits, "surprisal_together": together}.items():
        values[name] = ratio(np.bincount(ensemble.owners, is_target * bits, n_pieces), n_moves)
    return values


def _flows(relations: Relations) -> pl.DataFrame:
    """For each pair and stretch of bars, the bits that the target saved by the source."""
    ensemble = relations.ensemble
    pair = relations.pair_of_value
    owners = relations.owners[pair]
    notes = pl.DataFrame(
        {
            "pair": pair,
            "#piece": owners,
            "stretch": ensemble.notes.onset[relations.target_rows]
            // (_BARS_A_STRETCH * ensemble.bar[owners]),
            "bits": relations.told.by_note,
        }
    )
    flows = notes.group_by("pair", "#piece", "stretch", maintain_order=True).sum()
    pair = flows["pair"].to_numpy()
    return flows.with_columns(
        source=ensemble.lines[relations.source[pair]], target=ensemble.lines[relations.target[pair]]
    )


def leaders(relations: Relations, *, through_time: bool) -> pl.DataFrame:
    """For each `#piece`, or each `stretch` of it: the voice that gives most more than it takes, and by how much."""
    keys = ["#piece", "stretch"] if through_time else ["#piece"]
    flows = _flows(relations).group_by(*keys, "source", "target").agg(pl.sum("bits").clip(lower_bound=0))
    given = flows.select(*keys, leader="source", lead="bits")
    taken = flows.select(*keys, leader="target", lead=-pl.col("bits"))
    net = pl.concat([given, taken]).group_by(*keys, "leader").agg(pl.sum("lead").round(6))
    best = net.sort(*keys, -pl.col("lead"), "leader").unique(keys, keep="first", maintain_order=True)
    closest = flows.sort(-pl.col("bits").round(6), "target").unique([*keys, "source"], keep="first")
    best = best.join(
        closest.select(*keys, leader="source", follower="target"), on=[*keys, "leader"], maintain_order="left"
    )
    return best.select(
        *keys, pl.when(pl.col("lead") >= _LEAST_LEAD).then(pl.col("leader", "follower")), "lead"
    )


def stretches(relations: Relations) -> pl.DataFrame:
    """For each `#piece` and `stretch`, the rows of the corpus's notes with which it begins and ends."""
    ensemble = relations.ensemble
    owners = ensemble.sequences.owners
    onset = ensemble.notes.onset
    notes = pl.DataFrame(
        {
            "#piece": owners,
            "stretch": onset // (_BARS_A_STRETCH * ensemble.bar[owners]),
            "row": ensemble.sequences.notes,
        }
    )
    in_time = notes[np.argsort(onset, kind="stable")]
    return in_time.group_by("#piece", "stretch").agg(first=pl.first("row"), last=pl.last("row"))
