"""Balanced accuracy (grouped five-fold, mean of three seeds) and speed of the style classifier."""

import logging

import numpy as np
import polars as pl
from clock import cpu_seconds, report, wall_seconds

import melograph as mg
from melograph.io.builtin import SIX

SEEDS = range(3)
BASELINES = ("majority", "length only", "metadata", "first-order")
REGIONS = ("Lothringen", "Luxemburg", "Schlesien", "Hessen", "Rheinland", "Brandenburg")
DANCES = {"reel": "(?i)^reel", "jig": "(?i)^jig", "hornpipe": "(?i)^hornpipe"}


def accuracy(name, corpus):
    """Print a row of the table in docs/style.md, and return the held-out verdicts under the full features."""
    pitch = [mg.classify(corpus, features="pitch", seed=seed) for seed in SEEDS]
    full = [mg.classify(corpus, features="full", seed=seed) for seed in SEEDS]
    shares = [np.mean([run.balanced_baselines.get(name, np.nan) for run in full]) for name in BASELINES]
    shares += [np.mean([run.balanced_accuracy for run in runs]) for runs in (pitch, full)]
    cells = [name, f"{full[0].table.height:,}", *(f"{share:.1%}" for share in shares)]
    print(f"| {' | '.join(cells)} |", flush=True)
    return pl.concat(run.table for run in full)


def calibration_error(verdicts):
    """The mean gap between probability and accuracy, over ten bins of probability."""
    is_right = pl.col("label") == pl.col("predicted")
    tenth = (10 * pl.col("probability")).floor()
    bins = verdicts.group_by(tenth).agg(gap=(pl.col("probability") - is_right).sum().abs())
    return bins["gap"].sum() / verdicts.height


def labelled(corpus, column, patterns):
    """The pieces whose column matches a pattern, labelled with the name of the first that does."""
    found = (
        pl.when(pl.col(column).str.contains(pattern)).then(pl.lit(name)) for name, pattern in patterns.items()
    )
    corpus = corpus.with_columns(label=pl.coalesce(found)).filter(pl.col("label").is_not_null())
    # The column is now the label, and no confound.
    return corpus.with_columns(pl.lit(None, pl.String).alias(column))


def print_accuracies(six):
    held_out = accuracy("`corpus:six`", six)
    print(f"expected calibration error {calibration_error(held_out):.1%}")
    accuracy("its first 32 notes", mg.openings(six, 32))
    accuracy("its labels shuffled", six.with_columns(label=six.pieces["label"].shuffle(seed=0)))
    essen = labelled(mg.read("corpus:essen"), "origin", {name: name for name in REGIONS})
    accuracy("six regions of Essen", essen)
    accuracy("Ryan's reels, jigs and hornpipes", labelled(mg.read("corpus:ryans"), "genre", DANCES))


def print_times(six):
    reading = cpu_seconds(lambda: mg.read("corpus:six", jobs=1))
    report("cross-validating corpus:six", cpu_seconds(lambda: mg.classify(six)), "reading it", reading)
    tunes = mg.read("corpus:essen")[:8000].with_columns(
        label=(pl.int_range(8000) * 6 // 8000).cast(pl.String)
    )
    print(f"cross-validating 8,000 tunes: {cpu_seconds(lambda: mg.classify(tunes), 2):.1f} CPU s")
    print(f"each against all of them: {cpu_seconds(lambda: mg.similar(tunes, tunes), 1):.1f} CPU s")
    everything = mg.read([f"corpus:{name}" for name in SIX])
    seconds = wall_seconds(lambda: mg.classify(everything), 1)
    print(f"cross-validating {len(everything):,} pieces: {seconds:.1f} s")
    print(f"similar among them: {wall_seconds(lambda: mg.similar(six[0], everything)):.2f} s")


if __name__ == "__main__":
    logging.disable()
    corpus = mg.read("corpus:six")
    print_accuracies(corpus)
    print_times(corpus)
