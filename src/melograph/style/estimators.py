"""The style classifier as scikit-learn parts: `make_pipeline(StyleFeatures(), StyleClassifier())`."""

from __future__ import annotations

import warnings
from threading import Lock
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from melograph._util.arrays import Array
from melograph.choices import Features
from melograph.features.lines import melodies
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.stats.folds import assign_folds
from melograph.style.weighting import Counts, Weighting

# The SVM's penalty on errors. With many more figures than pieces, it must be low.
_PENALTY = 0.3
# The SVM stops early, since only the ranking of its scores matters and they are calibrated afterwards.
_TOLERANCE = 0.1
# Far more than the regression takes to converge on 144 numbers.
_MOST_ITERATIONS = 1000
# One fold of so many is held out to find the temperature.
_CALIBRATION_FOLDS = 3
# Scores may be multiplied by e to these powers: from about 1/55 to 55.
_LOG_SHARPNESS_BOUNDS = (-4, 4)
# The SVM's solver has one random generator for the whole process, which two threads would disturb.
_ONE_FIT_AT_A_TIME = Lock()


class StyleFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn transformer from pieces to the classifier's vectors.

    Parameters
    ----------
    features : "full", "pitch" or "first-order"
        As for `classify`.

    Examples
    --------
    >>> StyleFeatures("first-order").fit_transform("corpus:kinder").shape
    (213, 144)
    """

    def __init__(self, features: Features = "full") -> None:
        self.features = features

    def fit(self, X: CorpusLike, y: Any = None) -> StyleFeatures:
        """Learn which figures to keep, and how rare each is.

        Parameters
        ----------
        X : Corpus, list of corpora, path or table of notes
        y : ignored

        Returns
        -------
        StyleFeatures
            Itself.

        Examples
        --------
        >>> len(StyleFeatures("first-order").fit("corpus:kinder").weighting_.keys)
        144
        """
        self.weighting_ = Weighting.fit(Counts.of(as_corpus(X), self.features))
        return self

    def transform(self, X: CorpusLike) -> Any:
        """The vectors of some pieces.

        Parameters
        ----------
        X : Corpus, list of corpora, path or table of notes

        Returns
        -------
        sparse array of float, shape (pieces, figures)

        Examples
        --------
        >>> songs = as_corpus("corpus:kinder")
        >>> StyleFeatures("first-order").fit(songs).transform(songs[:2]).shape
        (2, 144)
        """
        check_is_fitted(self)
        counts = Counts.from_melodies(melodies(as_corpus(X)), self.weighting_.features)
        return self.weighting_.vectors(counts)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags


class StyleClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A linear SVM whose scores become probabilities by one temperature, fitted on a held-out third.

    Parameters
    ----------
    C : float
        The penalty on errors; lower is smoother. By default 0.3 for the SVM, and 1 for the regression.
    logistic : bool
        Use the plain multinomial logistic regression of the first-order study instead.

    Examples
    --------
    >>> StyleClassifier().fit([[-1], [1]], ["low", "high"]).score([[-2], [2]], ["low", "high"])
    1.0
    """

    def __init__(self, C: float | None = None, logistic: bool = False) -> None:
        self.C = C
        self.logistic = logistic

    def fit(self, X: Any, y: Any, groups: Array | None = None) -> StyleClassifier:
        """Learn a weight for each label and feature.

        Parameters
        ----------
        X : array of float, dense or sparse, shape (pieces, features)
        y : array, shape (pieces,)
            The labels.
        groups : array of int, shape (pieces,), optional
            Pieces that share a number stay on one side of the split that calibrates.

        Returns
        -------
        StyleClassifier
            Itself.

        Examples
        --------
        >>> StyleClassifier().fit([[-1], [1]], ["low", "high"]).classes_.tolist()
        ['high', 'low']
        """
        X, y = validate_data(self, X, y, accept_sparse="csr")
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        coef, intercept = self._linear(X, labels)
        # A logistic regression gives probabilities as it is.
        sharpness = 1.0 if self.logistic else self._held_out_sharpness(X, labels, groups)
        self.coef_ = sharpness * coef
        self.intercept_ = sharpness * intercept
        return self

    def predict_proba(self, X: Any) -> Array:
        """The probability of each label.

        Parameters
        ----------
        X : array of float, dense or sparse, shape (pieces, features)

        Returns
        -------
        array of float, shape (pieces, labels)
            In the order of `classes_`.

        Examples
        --------
        >>> StyleClassifier(logistic=True).fit([[-1], [1]], ["low", "high"]).predict_proba([[0]]).round(2).tolist()
        [[0.5, 0.5]]
        """
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", reset=False)
        probabilities: Array = softmax(X @ self.coef_.T + self.intercept_, axis=1)
        return probabilities

    def predict(self, X: Any) -> Any:
        """The likeliest label.

        Parameters
        ----------
        X : array of float, dense or sparse, shape (pieces, features)

        Returns
        -------
        array, shape (pieces,)

        Examples
        --------
        >>> StyleClassifier().fit([[-1], [1]], ["low", "high"]).predict([[2]]).tolist()
        ['high']
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _linear(self, X: Any, labels: Array) -> tuple[Array, Array]:
        """Uncalibrated weights, shape (labels, features), and intercepts, shape (labels,)."""
        if self.logistic:
            model = LogisticRegression(max_iter=_MOST_ITERATIONS)
        else:
            model = LinearSVC(C=_PENALTY, tol=_TOLERANCE, dual=True, class_weight="balanced", random_state=0)
        if self.C is not None:
            model.set_params(C=self.C)
        with _ONE_FIT_AT_A_TIME, warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
            model.fit(X, labels)

        if len(model.classes_) > 2:
            return model.coef_, model.intercept_
        # For two labels scikit-learn gives one score, the lead of the second. Each label gets half of it.
        halves = np.array([-0.5, 0.5])
        return model.coef_ * halves[:, None], model.intercept_ * halves

    def _held_out_sharpness(self, X: Any, labels: Array, groups: Array | None) -> float:
        """The factor that calibrates the scores of held-out pieces; 1 if there are too few to hold any out."""
        fold = assign_folds(np.arange(len(labels)), _CALIBRATION_FOLDS, labels=labels, groups=groups)
        # The last fold is dealt to last, so a label of one or two pieces stays in the others.
        is_held = fold == _CALIBRATION_FOLDS - 1
        if not is_held.any() or len(np.unique(labels[~is_held])) < len(self.classes_):
            return 1.0
        coef, intercept = self._linear(X[~is_held], labels[~is_held])
        return best_sharpness(X[is_held] @ coef.T + intercept, labels[is_held])


def best_sharpness(scores: Array, truth: Array) -> float:
    """The factor on scores, shape (pieces, labels), with the least log loss: the inverse of the temperature.

    As in Platt's scaling, a few right answers prove little: of n pieces, each is taken to be right with probability
    (n + 1) / (n + 2).
    """
    n_pieces, n_labels = scores.shape
    chance_wrong = 1 / (n_pieces + 2)
    targets = np.full(scores.shape, chance_wrong / (n_labels - 1))
    targets[np.arange(n_pieces), truth] = 1 - chance_wrong

    def log_loss(log_sharpness: float) -> float:
        return -float((targets * log_softmax(np.exp(log_sharpness) * scores, axis=1)).sum())

    return float(np.exp(minimize_scalar(log_loss, bounds=_LOG_SHARPNESS_BOUNDS).x))
