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
from melograph.generation.excerpts import Source
from melograph.generation.trials import Trials
from melograph.io.note_table import from_frame
from melograph.prediction.experts import linear_experts
from melograph.prediction.linear_mixture import LinearMixture
from melograph.prediction.weights import flat, judges_weights
from melograph.stats.folds import assign_folds
from melograph.style.weighting import Counts, Weighting

# Pairs to learn from, for each label. Generating them takes most of a test's time.
LESSONS = 400
# The listener hears each lesson without the fold of pieces that it comes from.
_FOLDS = 5
# Enough windows, for each of the judge's pieces, that the listener learns all that there are.
_WINDOWS_A_PIECE = 4
_QUANTILES = (0.1, 0.5, 0.9)
_N_SURPRISES = 4 + len(_QUANTILES)
# Keeps a measure of surprise that never varies from dividing by zero.
_LEAST_SPREAD = 1e-9
# Figures count for less, as real excerpts recur among the lessons and could be learned by heart.
_FIGURE_WEIGHT = 0.3
# scikit-learn's C. There are far more figures than lessons, so the fit is held back.
_FREEDOM = 0.3
_MOST_ITERATIONS = 500


def _figures(melodies: Melodies) -> Counts:
    """What the style classifier counts in each excerpt."""
    notes = melodies.notes
    frame = pl.DataFrame({"piece": notes.owners, "pitch": notes["pitch"], "onset": notes["onset"] / GRID})
    return Counts.of(from_frame(frame).with_columns(performed=pl.lit(False)), "full")


def _surprise(listener: LinearMixture, excerpts: Melodies) -> Array:
    """A row for each excerpt: how predictable it is, how evenly, and how well the listener's confidence is borne out."""
    prediction = listener.predict(excerpts)
    bits = -np.log2(prediction.probability["pitch"]).reshape(len(excerpts), -1)
    entropy = prediction.entropy["pitch"].reshape(bits.shape)
    second_half = bits[:, bits.shape[1] // 2 :]
    means = [values.mean(axis=1) for values in (bits, entropy, second_half)]
    return np.column_stack([*means, bits.max(axis=1), *np.quantile(bits, _QUANTILES, axis=1)])


def _held_out_surprise(
    listener: LinearMixture, known_pieces: Array, lessons: Melodies, lesson_pieces: Array, n_pieces: int
) -> Array:
    """`_surprise` of the lessons, each heard without its own piece. Pieces are numbered among the judge's."""
    fold_of_piece = assign_folds(np.arange(n_pieces), _FOLDS)
    surprise = np.zeros((len(lessons), _N_SURPRISES))
    for fold in np.unique(fold_of_piece[lesson_pieces]):
        in_fold = np.flatnonzero(fold_of_piece[lesson_pieces] == fold)
        with listener.without(np.flatnonzero(fold_of_piece[known_pieces] == fold)):
            surprise[in_fold] = _surprise(listener, lessons[in_fold])
    return surprise


def _realness(source: Source, asked: Melodies, rng: np.random.Generator) -> Array:
    """Train a judge for one label, and score some excerpts: the higher, the more like a real one."""
    pieces = source.judge
    windows = source.windows(pieces, LESSONS, rng)
    lessons = source.excerpts(pieces, windows) + source.excerpts(pieces, windows, rng)

    known = np.unique(source.windows(pieces, _WINDOWS_A_PIECE * len(pieces), rng), axis=0)
    experts = [expert for expert in linear_experts() if expert.name in judges_weights()]
    listener = LinearMixture(source.excerpts(pieces, known), "all", experts, flat(judges_weights(), experts))
    surprise = _held_out_surprise(listener, known[:, 0], lessons, np.tile(windows[:, 0], 2), len(pieces))
    spread = surprise.std(axis=0) + _LEAST_SPREAD
    figures = _figures(lessons)
    weighting = Weighting.fit(figures)

    def features(counts: Counts, surprises: Array) -> sparse.csr_array:
        return sparse.hstack([_FIGURE_WEIGHT * weighting.vectors(counts), surprises / spread], format="csr")

    # It learns from the differences within pairs, both ways round, so that what a rhythm brings to both cancels.
    taught = features(figures, surprise)
    real_less_generated = taught[:LESSONS] - taught[LESSONS:]
    with threadpool_limits(1):
        judge = LogisticRegression(C=_FREEDOM, fit_intercept=False, max_iter=_MOST_ITERATIONS)
        judge.fit(sparse.vstack([real_less_generated, -real_less_generated]), np.repeat([1, 0], LESSONS))
    realness: Array = judge.decision_function(features(_figures(asked), _surprise(listener, asked)))
    return realness


def statistical_answers(trials: Trials) -> list[str | None]:
    """Judge trials by a logistic regression on the style classifier's figures and a listener model's surprise.

    It is fitted for each label, on pieces that neither the generator nor the trials have.

    Parameters
    ----------
    trials : Trials

    Returns
    -------
    list of str
        "A" or "B" for each trial, for `Trials.score`.

    Examples
    --------
    >>> import melograph as mg
    >>> trials = mg.blind_trials("corpus:kinder", generator="first-order", trials=2, length=8)
    >>> len(mg.statistical_answers(trials))
    4
    """
    lead_of_first = np.zeros(trials.key.height)
    for label, source in trials.sources.items():
        own = np.flatnonzero((trials.key["label"] == label).to_numpy())
        rng = seeds.generator(trials.seed, label, "judge")
        first, second = np.split(_realness(source, trials.first[own] + trials.second[own], rng), 2)
        lead_of_first[own] = first - second
    return ["A" if lead >= 0 else "B" for lead in lead_of_first]
