"""The essay "Musical style as a first-order graph", on what memory buys and what it costs."""

import polars as pl

import melograph as mg
from melograph.io.builtin import SIX
from melograph.studies.study import Claim, Study, share_claim, verdict

c = pl.col


def reproduce(*, scores: mg.Corpus | None = None, seed: int = 0, jobs: int | None = None) -> Study:
    corpus = (scores or mg.read([f"corpus:{name}" for name in SIX], jobs=jobs)).with_columns(
        c("label").fill_null("all")
    )
    labels = corpus.pieces.group_by("label").len().filter(c("len") > 1)["label"].sort()
    if labels.is_empty():
        raise mg.MelographError("holding pieces out needs a label with two or more")
    profiles = pl.concat(
        mg.order_profile(corpus.filter(c("label") == label), seed=seed).insert_column(
            0, pl.lit(label).alias("label")
        )
        for label in labels
    )
    bits = profiles.pivot("memory", index="label", values="bits")
    nodes = profiles.pivot("memory", index="label", values="nodes")
    revisits = profiles.group_by("memory").agg(c("revisit_rate").mean()).rows_by_key("memory", unique=True)
    (first,), (fourth,) = revisits["order 1"], revisits["order 4"]
    promoted = mg.promoted_contexts(corpus)
    shared = (promoted["informative"] & promoted["idiom"]).sum() / max(promoted.height, 1)
    best_fixed = pl.min_horizontal(c("^order .$"))
    claims = [
        Claim(
            "a first-order melody is a graph",
            "89% revisits, in one chorale",
            f"{first:.0%}",
            verdict(first > 0.75),
        ),
        Claim(
            "at order 4 it is nearly a path",
            "6% revisits",
            f"{fourth:.0%}",
            verdict(fourth < 0.15, fourth < 0.5),
        ),
        share_claim(
            "the informative rule predicts better than the idiom rule",
            bits,
            c("informative") < c("idiom"),
            "yes",
        ),
        share_claim("and better than order 1", bits, c("informative") < c("order 1"), "yes"),
        share_claim(
            "and as well as the best fixed order, to 0.01 bits",
            bits,
            c("informative") <= best_fixed + 0.01,
            "left open",
        ),
        share_claim("with no more nodes than order 3", nodes, c("informative") <= c("order 3"), "left open"),
        Claim(
            "the two rules promote different contexts",
            "not equivalent",
            f"{shared:.0%} shared",
            verdict(shared < 0.2),
        ),
    ]
    panels = [
        lambda axes, name=name: mg.plot_profile(profiles, name, axes) for name in ("bits", "revisit_rate")
    ]
    tables = {"Held-out bits a note": bits, "Nodes": nodes}
    return Study("What memory buys, and what it costs", claims, [], tables, {"Order profile": list(panels)})
