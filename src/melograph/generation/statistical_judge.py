"""A judge that learns to tell a generator's melodies from real ones, on pieces that neither it nor the test has."""

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from melograph._util import seeds
from melograph._util.arrays import Array
from melograph.features.melodies import Melodies
from melograph.features.rhythm import GRID
from melograph.generation.trials import Source, Trials
from melograph.io.note_table import from_frame
from melograph.prediction.mixture import Mixture
from melograph.style.weighting import Counts, Weighting

LESSONS = 400
_FOLDS = 5


def _figures(melodies: Melodies) -> Counts:
    notes = melodies.notes
    frame = pl.DataFrame({"piece": notes.owners, "pitch": notes["pitch"], "onset": notes["onset"] / GRID})
    return Counts.of(from_frame(frame).with_columns(performed=pl.lit(False)), "full")


def _surprise(model: Mixture, melodies: Melodies, pieces: Array) -> Array:
    """How predictable each excerpt is, how evenly, and how well the model's confidence is borne out."""
    found = list(model.predict(melodies, pieces, {}))
    bits = -np.log2(np.concatenate([one.probability["pitch"] for one in found])).reshape(len(pieces), -1)
    entropy = np.concatenate([one.entropy["pitch"] for one in found]).reshape(bits.shape)
    late, spread = bits[:, bits.shape[1] // 2 :], np.quantile(bits, [0.1, 0.5, 0.9], axis=1)
    return np.column_stack(
        [bits.mean(axis=1), entropy.mean(axis=1), late.mean(axis=1), bits.max(axis=1), *spread]
    )


def _realness(source: Source, asked: Melodies, rng: np.random.Generator) -> Array:
    windows = source.windows(source.judge, LESSONS, rng)
    lessons = source.excerpts(source.judge, windows) + source.excerpts(source.judge, windows, rng)
    known = np.unique(source.windows(source.judge, 4 * len(source.judge), rng), axis=0)
    listener, surprise = Mixture(source.excerpts(source.judge, known), "all"), np.zeros((2 * LESSONS, 7))
    for fold in np.unique(windows[:, 0] % _FOLDS):
        mine = np.flatnonzero(np.tile(windows[:, 0], 2) % _FOLDS == fold)
        with listener.without(np.flatnonzero(known[:, 0] % _FOLDS == fold)):
            surprise[mine] = _surprise(listener, lessons, mine)
    counts = _figures(lessons)
    weighting, scale = Weighting.fit(counts), surprise.std(axis=0) + 1e-9
    # Figures count for less, as real excerpts recur among the lessons and could be learned by heart.
    taught = sparse.hstack([0.3 * weighting.vectors(counts), surprise / scale], format="csr")
    difference = taught[:LESSONS] - taught[LESSONS:]
    with threadpool_limits(1):
        judge = LogisticRegression(C=0.3, fit_intercept=False, max_iter=500)
        judge.fit(sparse.vstack([difference, -difference]), np.repeat([1, 0], LESSONS))
    heard = _surprise(listener, asked, np.arange(len(asked))) / scale
    realness: Array = judge.decision_function(
        sparse.hstack([0.3 * weighting.vectors(_figures(asked)), heard])
    )
    return realness


def statistical_answers(trials: Trials) -> list[str | None]:
    """A logistic regression on the style classifier's figures and a listener model's surprise, fitted for each label."""
    margin = np.zeros(trials.key.height)
    for label, source in trials.sources.items():
        mine = np.flatnonzero((trials.key["label"] == label).to_numpy())
        scores = _realness(
            source, trials.first[mine] + trials.second[mine], seeds.generator(trials.seed, label, "judge")
        )
        margin[mine] = scores[: len(mine)] - scores[len(mine) :]
    return ["A" if lead >= 0 else "B" for lead in margin]
