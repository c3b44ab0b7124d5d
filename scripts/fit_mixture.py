"""Refit the mixture's starting weights: python scripts/fit_mixture.py

They are learned on built-in music that shares nothing with the benchmark's eight sets: no Bach, no Chinese
songs and no children's songs. Corpora of many sizes stand for what users will train on. Weights are written under
the names of the experts that are registered now. `models/mixture.manifest.json` describes them, so keep it true.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import numpy as np
import polars as pl

import melograph as mg
from melograph import models
from melograph._util.workers import thread_map
from melograph.choices import Given
from melograph.features.melodies import Melodies, melody_lines
from melograph.prediction.experts import current_experts
from melograph.prediction.mixture import Mixture
from melograph.prediction.weights import FIRST_INERTIA, by_name, weight_count

LEFT_OUT_OF_ESSEN = "han|kinder|test|variant"
# Every so-manyth piece of these, so that no one style outweighs the songs.
OTHER_CORPORA = {"ryans": 3, "palestrina": 5, "trecento": 2}
# This share of Essen's tunes state their key, so that both cases are learned.
KEY_STATED = 0.7
# In pieces. Each small corpus draws one of these.
CORPUS_SIZES = [3, 20, 60, 100, 100, 200, 200, 400, 1000]
# How much of the inertia that all this learning builds up is kept, and so how fast a user's corpus moves it.
TRUST = 0.1


def small_corpora(rng: np.random.Generator) -> Iterator[Melodies]:
    """All the training music, cut into corpora of many sizes."""
    essen = mg.read("corpus:essen").filter(~pl.col("piece").str.contains(LEFT_OUT_OF_ESSEN))
    keys = mg.tonics(essen)
    is_stated = pl.Series(rng.random(len(essen)) < KEY_STATED)
    essen = essen.with_columns(**{name: pl.when(is_stated).then(keys[name]) for name in ("tonic", "mode")})
    others = [mg.read(f"corpus:{name}")[::step] for name, step in OTHER_CORPORA.items()]

    for corpus in (essen, *others):
        melodies = Melodies.of(melody_lines(corpus))
        start = 0
        while start < len(melodies):
            stop = min(start + rng.choice(CORPUS_SIZES), len(melodies))
            yield melodies[np.arange(start, stop)]
            start = stop


def fit(given: Given) -> None:
    """Learn one set of weights in two passes over every melody, and write it."""
    rng = np.random.default_rng(0)
    experts = current_experts(given)
    weights = np.zeros(weight_count(experts))
    inertia = np.full(len(weights), FIRST_INERTIA)

    lessons = []
    for melodies in small_corpora(rng):
        model = Mixture(melodies, given, experts)
        model.weights = weights  # one array, which they all change
        lessons += [(model, np.array([piece])) for piece in range(len(melodies))]

    # The second pass is averaged, which takes out the noise of single steps.
    mean = np.zeros(len(weights))
    for is_averaged in (False, True):
        for lesson in rng.permutation(len(lessons)):
            model, piece = lessons[lesson]
            model.learn(piece, inertia)
            if is_averaged:
                mean += weights / len(lessons)

    both = np.array([mean, FIRST_INERTIA + TRUST * inertia], np.float32)
    np.savez_compressed(Path(models.__file__).with_name(f"mixture-{given}.npz"), **by_name(both, experts))


if __name__ == "__main__":
    thread_map(fit, get_args(Given), None)
