"""Refit the listener of the statistical judge: python scripts/fit_judge.py

Corpora of many sizes stand for what it will hear. Weights are written under the names of the experts that are
registered now. `models/judge.manifest.json` describes them, so keep it true.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import melograph as mg
from melograph import models
from melograph.features.melodies import Melodies, melody_lines
from melograph.prediction.experts import linear_experts
from melograph.prediction.linear_mixture import LinearMixture
from melograph.prediction.weights import FIRST_INERTIA, by_name, weight_count

LEFT_OUT_OF_ESSEN = "han|kinder|test|variant"
# Every so-manyth piece of these, so that no one style outweighs the songs.
OTHER_CORPORA = {"ryans": 3, "palestrina": 5, "trecento": 2}
# This share of Essen's tunes state their key, so that both cases are learned.
KEY_STATED = 0.7
# In pieces. Each small corpus draws one of these.
CORPUS_SIZES = [3, 20, 60, 100, 100, 200, 200, 400, 1000]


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


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    experts = linear_experts()
    n_weights = weight_count(experts)
    lessons = []
    for melodies in small_corpora(rng):
        model = LinearMixture(melodies, "all", experts, np.zeros(n_weights))
        lessons += [(model, piece) for piece in range(len(melodies))]
    weights = LinearMixture.learned_from(lessons, np.full(n_weights, FIRST_INERTIA), rng).astype(np.float32)
    np.savez_compressed(Path(models.__file__).with_name("judge.npz"), **by_name(weights, experts))
