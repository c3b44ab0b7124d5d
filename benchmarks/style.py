"""Accuracy (grouped five-fold, mean of five seeds) and speed of the style classifier."""

import logging

import numpy as np
import polars as pl
from clock import cpu_seconds, report, wall_seconds

import melograph as mg
from melograph.io.builtin import SIX


def accuracy(name, corpus, kinds=("pitch", "full")):
    results = {kind: [mg.classify(corpus, features=kind, seed=seed) for seed in range(5)] for kind in kinds}
    runs = results["pitch"]
    figures = [np.mean([run.baselines[baseline] for run in runs]) for baseline in runs[0].baselines]
    figures += [np.mean([run.accuracy for run in each]) for each in results.values()]
    print(
        f"| {name} | {runs[0].table.height:,} | {' | '.join(f'{figure:.1%}' for figure in figures)} |",
        flush=True,
    )
    return pl.concat(run.table for run in results[kinds[-1]])


def labelled(corpus, column, patterns):
    found = (
        pl.when(pl.col(column).str.contains(pattern)).then(pl.lit(name)) for name, pattern in patterns.items()
    )
    return corpus.with_columns(label=pl.coalesce(found)).filter(pl.col("label").is_not_null())


if __name__ == "__main__":
    logging.disable()
    six = mg.read("corpus:six")
    held_out = accuracy("`corpus:six`", six)
    bins = held_out.group_by((10 * pl.col("probability")).floor()).agg(
        gap=(pl.col("probability") - (pl.col("label") == pl.col("predicted"))).sum().abs()
    )
    print(f"expected calibration error {bins['gap'].sum() / held_out.height:.1%}")
    accuracy("its first 32 notes", mg.openings(six, 32))
    accuracy("its labels shuffled", six.with_columns(label=six.pieces["label"].shuffle(seed=0)))
    regions = {
        name: name for name in ("Lothringen", "Luxemburg", "Schlesien", "Hessen", "Rheinland", "Brandenburg")
    }
    accuracy("six regions of Essen", labelled(mg.read("corpus:essen"), "origin", regions))
    dances = {"reel": "(?i)^reel", "jig": "(?i)^jig", "hornpipe": "(?i)^hornpipe"}
    accuracy("Ryan's reels, jigs and hornpipes", labelled(mg.read("corpus:ryans"), "genre", dances))

    reading = cpu_seconds(lambda: mg.read("corpus:six", jobs=1))
    report("cross-validating corpus:six", cpu_seconds(lambda: mg.classify(six)), "reading it", reading)
    everything = mg.read([f"corpus:{name}" for name in SIX])
    print(
        f"cross-validating {len(everything):,} pieces: {wall_seconds(lambda: mg.classify(everything), 1):.1f} s"
    )
    print(f"similar among them: {wall_seconds(lambda: mg.similar(six[0], everything)):.2f} s")
