"""The style classifier as scikit-learn parts: `make_pipeline(StyleFeatures(), StyleClassifier())`."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from melograph._util.arrays import Array
from melograph.choices import Features
from melograph.features.lines import melodies
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.style.linear import DEFAULT_PENALTY, Learner
from melograph.style.weighting import Counts, Weighting

# Far more than the regression takes to converge on 144 numbers.
_MOST_ITERATIONS = 1000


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
        """Learn which figures there are.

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
        counts = Counts.of(as_corpus(X), self.features)
        self.weighting_ = Weighting(counts.features, counts.keys)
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
    """A linear classifier whose scores are calibrated on held-out pieces, with every label equally likely beforehand.

    Parameters
    ----------
    C : float
        The penalty on errors; lower is smoother. By default 0.1, and 1 for the regression.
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
            Pieces that share a number share a fold when it calibrates.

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
        if len(self.classes_) < 2:
            raise ValueError("a classifier needs two labels, and there is only one class")
        if self.logistic:
            self.coef_, self.intercept_ = self._regression(X, labels)
        else:
            learner = Learner(csr_array(X, dtype=float), DEFAULT_PENALTY if self.C is None else self.C)
            its_groups = np.arange(len(labels)) if groups is None else np.asarray(groups)
            weights, self.intercept_ = learner.fit(labels, its_groups).all
            self.coef_ = weights.T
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

    def _regression(self, X: Any, labels: Array) -> tuple[Array, Array]:
        """Weights, shape (labels, features), and intercepts, shape (labels,)."""
        model = LogisticRegression(C=1.0 if self.C is None else self.C, max_iter=_MOST_ITERATIONS)
        with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
            model.fit(X, labels)

        if len(model.classes_) > 2:
            return model.coef_, model.intercept_
        # For two labels scikit-learn gives one score, the lead of the second. Each label gets half of it.
        halves = np.array([-0.5, 0.5])
        return model.coef_ * halves[:, None], model.intercept_ * halves
