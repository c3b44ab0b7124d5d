"""Refit the mixture's starting weights: python scripts/fit_mixture.py

They are learned on built-in music that shares nothing with the benchmark's eight sets: no Bach, no Chinese
songs and no children's songs. Corpora of many sizes stand for what users will train on. A model file holds
weights for these views, so a change of views needs a new model format.
"""

from pathlib import Path

import numpy as np
import polars as pl

import melograph as mg
from melograph._util.workers import thread_map
from melograph.features.melodies import Melodies, melody_lines
from melograph.prediction import kernel, mixture
from melograph.prediction.design import VIEWS

FIRST_INERTIA = 10_000
# How much of the inertia that all this learning builds up is kept, and so how fast a user's corpus moves it.
TRUST = 0.1


def small_corpora(rng):
    essen = mg.read("corpus:essen").filter(~pl.col("piece").str.contains("han|kinder|test|variant"))
    # Essen's signatures name its tonics, mostly; half the tunes state theirs so that both cases are learned.
    keys = mg.tonics(essen)
    stated = pl.Series(rng.random(len(essen)) < 0.7)
    essen = essen.with_columns(**{name: pl.when(stated).then(keys[name]) for name in ("tonic", "mode")})
    others = [
        mg.read(f"corpus:{name}")[::step] for name, step in (("ryans", 3), ("palestrina", 5), ("trecento", 2))
    ]
    for corpus in (essen, *others):
        melodies, start = Melodies.of(melody_lines(corpus)), 0
        while start < len(melodies):
            size = rng.choice([3, 20, 60, 100, 100, 200, 200, 400, 1000])
            yield melodies[np.arange(start, min(start + size, len(melodies)))]
            start += size


def fit(given):
    rng = np.random.default_rng(0)
    weights = np.zeros(kernel.weight_count(len(VIEWS[given])))
    inertia = np.full(len(weights), float(FIRST_INERTIA))
    models = [mixture.Mixture(melodies, given, weights) for melodies in small_corpora(rng)]
    lessons = [(model, piece) for model in models for piece in range(len(model.training))]
    for model in models:
        model.weights = weights
    # The last pass is averaged, which takes out the noise of single steps.
    mean = np.zeros(len(weights))
    for last in (False, True):
        for lesson in rng.permutation(len(lessons)):
            model, piece = lessons[lesson]
            model.learn(piece, inertia)
            mean += last * weights / len(lessons)
    prior = np.array([mean, FIRST_INERTIA + TRUST * inertia], np.float32)
    np.save(Path(mixture.__file__).with_name(f"mixture-{given}.npy"), prior)


if __name__ == "__main__":
    thread_map(fit, list(VIEWS), None)
