"""The style classifier as scikit-learn parts: `make_pipeline(StyleFeatures(), StyleClassifier())`."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any, get_args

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
from melograph._util.errors import check_choice
from melograph.choices import Features
from melograph.corpus.corpus import Corpus
from melograph.stats.folds import assign_folds
from melograph.style.weighting import Counts, Weighting


class StyleFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A corpus, or a list of corpora, to a sparse matrix with a row for each piece."""

    def __init__(self, features: Features = "full") -> None:
        self.features = features

    def _counts(self, pieces: Corpus | Sequence[Corpus]) -> Counts:
        check_choice("features", self.features, get_args(Features))
        return Counts.of(pieces if isinstance(pieces, Corpus) else Corpus.concat(list(pieces)), self.features)

    def fit(self, X: Corpus | Sequence[Corpus], y: Any = None) -> StyleFeatures:
        self.weighting_ = Weighting.fit(self._counts(X))
        return self

    def transform(self, X: Corpus | Sequence[Corpus]) -> Any:
        check_is_fitted(self)
        return self.weighting_.vectors(self._counts(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags


class StyleClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A linear SVM whose scores become probabilities by one temperature, fitted on a held-out third.

    `logistic` gives the plain multinomial logistic regression of the first-order study instead.
    """

    def __init__(self, C: float = 0.3, logistic: bool = False) -> None:
        self.C, self.logistic = C, logistic

    def _linear(self, X: Any, y: Array) -> tuple[Array, Array]:
        svm = LinearSVC(C=self.C, tol=0.1, dual=True, class_weight="balanced", random_state=0)
        with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
            fitted = (LogisticRegression(max_iter=1000) if self.logistic else svm).fit(X, y)
        if len(fitted.classes_) > 2:
            return fitted.coef_, fitted.intercept_
        return fitted.coef_ * [[-0.5], [0.5]], fitted.intercept_ * [-0.5, 0.5]

    def fit(self, X: Any, y: Any, groups: Array | None = None) -> StyleClassifier:
        """Pieces that share a number in `groups` stay on one side of the split that calibrates."""
        X, y = validate_data(self, X, y, accept_sparse="csr")
        check_classification_targets(y)
        self.classes_, y = np.unique(y, return_inverse=True)
        coef, intercept = self._linear(X, y)
        held = assign_folds(np.arange(len(y)), 3, labels=y, groups=groups) == 2
        sharpness = 1.0
        if not self.logistic and held.any() and len(np.unique(y[~held])) == len(self.classes_):
            inner_coef, inner_intercept = self._linear(X[~held], y[~held])
            sharpness = _sharpness(X[held] @ inner_coef.T + inner_intercept, y[held])
        self.coef_, self.intercept_ = sharpness * coef, sharpness * intercept
        return self

    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", reset=False)
        probabilities: Array = softmax(X @ self.coef_.T + self.intercept_, axis=1)
        return probabilities

    def predict(self, X: Any) -> Any:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _sharpness(scores: Array, truth: Array) -> float:
    """The factor on scores with the least log loss. As in Platt's scaling, a few right answers prove little."""
    doubt = 1 / (len(truth) + 2)
    targets = np.where(np.arange(scores.shape[1]) == truth[:, None], 1 - doubt, doubt / (scores.shape[1] - 1))
    best = minimize_scalar(
        lambda a: -(targets * log_softmax(np.exp(a) * scores, axis=1)).sum(), bounds=(-4, 4)
    )
    return float(np.exp(best.x))
