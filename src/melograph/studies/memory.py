"""The essay "Musical style as a first-order graph", on what memory buys and what it costs."""

from __future__ import annotations

import polars as pl

import melograph as mg
from melograph.io.inputs import CorpusLike
from melograph.studies.sources import SIX_COLLECTIONS, scores_or
from melograph.studies.study import Claim, Panel, Study, judged, share_claim

HAS_FIGURES = True
# The essay's rates of revisiting, 89% and 6%, come from one chorale, so we allow wide margins around them.
_REVISITS_OF_A_GRAPH = 0.75
_REVISITS_OF_A_PATH = 0.15
_REVISITS_OF_HALF_A_PATH = 0.5
# A difference in bits a note that is too small to matter.
_AS_WELL = 0.01
# Two rules are different if they share less than this of the contexts that either promotes.
_LITTLE_SHARED = 0.2


def reproduce(*, scores: CorpusLike | None = None, seed: int = 0, jobs: int | None = None) -> Study:
    """Compare fixed and variable orders within each label, on held-out pieces."""
    corpus = scores_or(scores, SIX_COLLECTIONS, jobs).with_columns(pl.col("label").fill_null("all"))
    profiles = _profiles(corpus, seed)
    bits = profiles.pivot("memory", index="label", values="bits")
    nodes = profiles.pivot("memory", index="label", values="nodes")
    claims = [*_revisit_claims(profiles), *_prediction_claims(bits, nodes), _rules_differ(corpus)]
    panels: list[Panel] = [
        lambda axes: mg.plot_profile(profiles, "bits", axes),
        lambda axes: mg.plot_profile(profiles, "revisit_rate", axes),
    ]
    tables = {"Held-out bits a note": bits, "Nodes": nodes}
    return Study("What memory buys, and what it costs", claims, [], tables, {"Order profile": panels})


def _profiles(corpus: mg.Corpus, seed: int) -> pl.DataFrame:
    """`order_profile` of each label that has a piece to hold out."""
    labels = corpus.pieces.group_by("label").len().filter(pl.col("len") > 1)["label"].sort()
    if labels.is_empty():
        raise mg.MelographError("holding pieces out needs a label with two or more")
    profiles = []
    for label in labels:
        profile = mg.order_profile(corpus.filter(pl.col("label") == label), seed=seed)
        profiles.append(profile.insert_column(0, pl.lit(label).alias("label")))
    return pl.concat(profiles)


def _revisit_claims(profiles: pl.DataFrame) -> list[Claim]:
    rates = dict(profiles.group_by("memory").agg(pl.mean("revisit_rate")).rows())
    return [
        judged(
            "a first-order melody is a graph",
            published="89% revisits, in one chorale",
            ours=f"{rates['order 1']:.0%}",
            holds=rates["order 1"] > _REVISITS_OF_A_GRAPH,
        ),
        judged(
            "at order 4 it is nearly a path",
            published="6% revisits",
            ours=f"{rates['order 4']:.0%}",
            holds=rates["order 4"] < _REVISITS_OF_A_PATH,
            partly=rates["order 4"] < _REVISITS_OF_HALF_A_PATH,
        ),
    ]


def _prediction_claims(bits: pl.DataFrame, nodes: pl.DataFrame) -> list[Claim]:
    """Both tables have a row for each label and a column for each kind of memory."""
    informative = pl.col("informative")
    beats_idiom = informative < pl.col("idiom")
    matches_best = informative <= pl.min_horizontal(pl.col("^order .$")) + _AS_WELL
    return [
        share_claim("the informative rule predicts better than the idiom rule", bits, beats_idiom, "yes"),
        share_claim("and better than order 1", bits, informative < pl.col("order 1"), "yes"),
        share_claim(
            f"and as well as the best fixed order, to {_AS_WELL} bits", bits, matches_best, "left open"
        ),
        share_claim("with no more nodes than order 3", nodes, informative <= pl.col("order 3"), "left open"),
    ]


def _rules_differ(corpus: mg.Corpus) -> Claim:
    promoted = mg.promoted_contexts(corpus)
    shared = (promoted["informative"] & promoted["idiom"]).sum() / max(promoted.height, 1)
    return judged(
        "the two rules promote different contexts",
        published="not equivalent",
        ours=f"{shared:.0%} shared",
        holds=shared < _LITTLE_SHARED,
    )
