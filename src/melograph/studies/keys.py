"""The essay "Musical style as a first-order graph", on key regions as communities."""

import numpy as np
import polars as pl

import melograph as mg
from melograph._util.workers import thread_map
from melograph.studies.study import Claim, Study, verdict
from melograph.tonal_analysis.scoring import SCORES

FOLDS = 10


def cross_validated(annotations: mg.Annotations, seed: int, jobs: int | None) -> pl.DataFrame:
    """`score_keys`, with each piece tracked by tables fitted to the other folds."""
    fold = np.arange(len(annotations.corpus)) % FOLDS

    def fitted(number: int) -> mg.Tracker:
        return mg.train_tracker(annotations[fold != number])

    trackers = enumerate(thread_map(fitted, range(FOLDS), jobs))
    return pl.concat(
        mg.score_keys(annotations[fold == number], seed=seed, tracker=one) for number, one in trackers
    )


def reproduce(*, seed: int = 0, jobs: int | None = None) -> Study:
    annotations = mg.built_in_annotations()
    runs = {
        f"communities, order {k}": mg.score_keys(annotations, method="communities", order=k, seed=seed)
        for k in (1, 2)
    }
    runs["tracker, cross-validated"] = cross_validated(annotations, seed, jobs)
    means = pl.concat(
        table.filter("fits")
        .group_by("label")
        .agg(pl.lit(name).alias("method"), pl.len().alias("pieces"), pl.mean(*SCORES))
        for name, table in runs.items()
    ).sort("label", maintain_order=True)
    first, second, tracker = means.filter(label="bach").iter_rows(named=True)

    def against(claim: str, row: dict[str, float], control: str) -> Claim:
        return Claim(
            claim,
            "no such control",
            f"{row['ami']:.2f} against {row[control]:.2f}",
            verdict(row["ami"] > row[control]),
        )

    claims = [
        Claim(
            "order 1 shows no keys in chorales (AMI)",
            "about 0",
            f"{first['ami']:.2f}",
            verdict(first["ami"] < 0.1),
        ),
        Claim("order 2 does", "0.16 to 0.32", f"{second['ami']:.2f}", verdict(0.16 <= second["ami"] <= 0.32)),
        against("order 2 beats the same method on shuffled notes", second, "ami_shuffled"),
        against("order 2 beats equal blocks of time", second, "ami_blocks"),
        against("the tracker beats equal blocks of time", tracker, "ami_blocks"),
    ]
    example = annotations.corpus[0]
    panels = [
        lambda axes, method=method: mg.plot_keys(
            mg.keys(example, method=method, per_note=True, seed=seed), axes
        ).set_title(method)
        for method in ("tracker", "communities")
    ]
    note = "AMI rewards any division into stretches of time, so a method shows keys only as far as it beats equal blocks."
    return Study(
        "Key regions from graphs", claims, [note], {"Means over pieces": means}, {"Key regions": list(panels)}
    )
