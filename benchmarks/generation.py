"""Speed of the generators and of `suggest`, and whether generated excerpts keep their style."""

import logging

import numpy as np
import polars as pl
from clock import cpu_seconds

import melograph as mg
from melograph.features.rhythm import GRID
from melograph.io.builtin import SIX

logging.disable()
ryans = mg.read("corpus:ryans")
for generator, length, count in (("first-order", 10**6, 1), ("variable", 10**6, 1), ("mixture", 200, 200)):
    seconds = cpu_seconds(
        lambda g=generator, n=length, k=count: mg.generate(ryans, generator=g, length=n, count=k), 2
    )
    print(f"{generator}: {length * count / seconds:,.0f} notes a second, learning included")
model, long = mg.train_predictor(ryans), mg.generate(ryans, generator="variable", length=500)
print(f"suggest on 500 notes: {cpu_seconds(lambda: mg.suggest(long, model)):.2f} s")


def corpus_of(excerpts, labels):
    notes = excerpts.notes
    frame = pl.DataFrame({"piece": notes.owners, "pitch": notes["pitch"], "onset": notes["onset"] / GRID})
    return mg.from_frame(frame).with_columns(label=pl.Series(labels))


# The classifier sees pitches alone, since generated excerpts borrow real rhythms. It learns from the judge's pieces.
everything = mg.read([f"corpus:{name}" for name in SIX])
for generator in ("first-order", "variable", "mixture"):
    trials, rng = mg.blind_trials(everything, generator=generator, trials=600), np.random.default_rng(0)
    lessons = [
        corpus_of(s.excerpts(s.judge, s.windows(s.judge, 150, rng)), [label] * 150)
        for label, s in trials.sources.items()
    ]
    style = mg.train_style(mg.Corpus.concat(lessons), features="pitch")
    first, second = (
        style.predict(corpus_of(side, trials.key["label"]))["predicted"]
        for side in (trials.first, trials.second)
    )
    right = trials.key.with_columns(a=pl.col("label") == first, b=pl.col("label") == second).filter(
        condition="test"
    )
    real, made = (
        right.select(pl.when(pl.col("real") == side).then("a").otherwise("b").mean()).item() for side in "AB"
    )
    print(f"{generator}: {made:.0%} of generated excerpts go to their own style, and {real:.0%} of real ones")
