"""How often the statistical judge finds the real excerpt, in each built-in corpus and over three seeds.

A blind test never repeats an excerpt, so a small corpus gives few trials. Here a held-out excerpt may
meet several generated ones, which measures the same rate with less noise.
"""

import logging

import numpy as np
import polars as pl

import melograph as mg
from melograph.generation.copying import longest_copies
from melograph.io.builtin import SIX

SEEDS = range(3)
N_PAIRS = 300


def measured(corpus, seed):
    """The share of pairs judged rightly, and the mean longest copied run of the generated and of the real."""
    ((label, source),) = mg.blind_trials(corpus, trials=1, seed=seed).sources.items()
    rng = np.random.default_rng(seed)
    windows = source.windows(source.test, N_PAIRS, rng)
    real, made = source.excerpts(source.test, windows), source.excerpts(source.test, windows, rng)
    trials = mg.Trials(pl.DataFrame({"label": [label] * N_PAIRS}), real, made, {label: source}, seed, N_PAIRS)
    is_right = np.array(mg.statistical_answers(trials)) == "A"
    return is_right.mean(), *(longest_copies(side, source.generator.training).mean() for side in (made, real))


if __name__ == "__main__":
    logging.disable()
    for name in SIX:
        corpus = mg.read(f"corpus:{name}")
        rates, made, real = np.transpose([measured(corpus, seed) for seed in SEEDS])
        print(
            f"| {name} | {rates.mean():.0%} ({rates.min():.0%} to {rates.max():.0%}) | {made.mean():.1f} | {real.mean():.1f} |",
            flush=True,
        )
