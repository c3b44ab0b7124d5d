"""`Evaluation`: held-out verdicts, with their accuracy and what it should be set against."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from melograph._util.arrays import Array
from melograph.stats.intervals import exact_interval

# A baseline comes close if it has this share of the classifier's lead over chance.
_CLOSE = 0.5
# No probability is shown on the map as less than this.
_LEAST_CHANCE = 1e-30


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What `classify` found.

    Attributes
    ----------
    table : DataFrame
        For each `piece`, its `label`, the label `predicted` by a model that had not seen it, that one's
        `probability`, its `fold`, its `group` of near-duplicates and movements, and each label's `p_<label>`.
    baselines : dict of float
        Accuracies on the same folds: of the commonest label ("majority"), of the melody's length alone ("length
        only"), of the 144 first-order numbers ("first-order"), and of any that varies of the "metadata".
    balanced_baselines : dict of float
        The same as balanced accuracies, with every label equally likely beforehand.
    metadata : list of str
        What that baseline was told, such as the encoder, the genre and the number of parts.
    shuffled : list of float
        The balanced accuracy under each shuffle of the labels.
    labels : list of str
        In the order in which to show them.

    Examples
    --------
    >>> table = pl.DataFrame({"label": ["a", "a", "a", "b"], "predicted": ["a", "a", "a", "a"]})
    >>> result = Evaluation(table, baselines={})
    >>> result.accuracy, result.balanced_accuracy
    (0.75, 0.5)
    """

    table: pl.DataFrame
    baselines: dict[str, float]
    balanced_baselines: dict[str, float] = field(default_factory=dict)
    metadata: list[str] = field(default_factory=list)
    shuffled: list[float] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        low, high = self.interval
        others = ", ".join(f"{name} {value:.1%}" for name, value in self.balanced_baselines.items())
        lines = [
            f"Balanced accuracy {self.balanced_accuracy:.1%} on {self.table.height:,} pieces. "
            f"Accuracy {self.accuracy:.1%} (95% interval {low:.1%} to {high:.1%}).",
        ]
        if others:
            lines.append(f"Baselines, balanced: {others}.")
        if self.shuffled:
            lines.append(
                f"With labels shuffled {len(self.shuffled):,} times: {np.mean(self.shuffled):.1%}; p = {self.p:.2g}."
            )
        if self.confound:
            lines.append(self.confound)
        return "\n".join(lines)

    @property
    def p(self) -> float | None:
        """The share of the shuffled labellings, the real one among them, that do as well. None without any."""
        n_as_good = sum(value >= self.balanced_accuracy - 1e-12 for value in self.shuffled)
        return (1 + n_as_good) / (1 + len(self.shuffled)) if self.shuffled else None

    @property
    def confound(self) -> str | None:
        """A warning in words, if the metadata alone gives half of the classifier's lead over chance."""
        if "metadata" not in self.balanced_baselines:
            return None
        chance = self.balanced_baselines["majority"]
        by_metadata = self.balanced_baselines["metadata"]
        # Less than a tenth of the way to certainty is within the luck of small corpora.
        if by_metadata - chance < max(_CLOSE * (self.balanced_accuracy - chance), (1 - chance) / 10):
            return None
        return (
            f"Metadata alone ({', '.join(self.metadata)}) gets {by_metadata:.1%}, without hearing a note. "
            "So the labels differ in more than style, and the classifier may be hearing that."
        )

    def map(self) -> pl.DataFrame:
        """The pieces as the classifier sees them when it has not been trained on them.

        Returns
        -------
        DataFrame
            `piece`, `label`, and as `x` and `y` the first two principal components of the log probabilities, for
            `plot_map`. Two labels have only one component, so `y` then merely spreads the pieces out.

        Examples
        --------
        >>> table = pl.DataFrame({"piece": ["1", "2"], "label": ["a", "b"], "p_a": [0.9, 0.1], "p_b": [0.1, 0.9]})
        >>> Evaluation(table, baselines={}).map()["x"].abs().round(2).to_list()
        [1.55, 1.55]
        """
        table = self.table.sort("piece")
        scores = np.log(np.maximum(table.select("^p_.*$").to_numpy(), _LEAST_CHANCE))
        scores -= scores.mean(axis=1, keepdims=True)
        scores -= scores.mean(axis=0)
        axes, sizes, _ = np.linalg.svd(scores, full_matrices=False)
        x, y = (axes * sizes).T[:2]
        if scores.shape[1] == 2:
            y = np.random.default_rng(0).uniform(-1, 1, len(x))
        return table.select("piece", "label").with_columns(x=x, y=y)

    def _in_order(self, table: pl.DataFrame, column: str) -> pl.DataFrame:
        names = self.labels or self.table["label"].unique().sort()
        return table.sort(pl.col(column).cast(pl.Enum(names)))

    @property
    def _is_right(self) -> Array:
        return (self.table["label"] == self.table["predicted"]).to_numpy()

    @property
    def accuracy(self) -> float:
        """The share of the pieces that were attributed rightly."""
        return float(self._is_right.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """An exact 95% binomial interval, widened where the pieces of a group are right or wrong together.

        The number of pieces is divided by the design effect: the variance of the accuracy with groups as the units,
        over that with pieces as the units. It is never narrowed. A few errors cannot show how alike a group's pieces
        are, so both variances take in one more group that is wrong as a whole. With no error, a group is one piece.
        """
        residuals = self._is_right - self.accuracy
        variance_by_piece = (residuals**2).sum()
        variance_by_group = (np.bincount(self.table["group"], residuals) ** 2).sum()
        group_sizes = np.bincount(self.table["group"])
        usual_group = (group_sizes**2).sum() / len(residuals)
        design_effect = (variance_by_group + usual_group**2) / (variance_by_piece + usual_group)
        n_independent = len(residuals) / max(design_effect, 1)
        return exact_interval(self.accuracy * n_independent, n_independent)

    @property
    def balanced_accuracy(self) -> float:
        """The mean of the labels' recalls, in which a rare label counts as much as a common one."""
        return float(self.recall()["recall"].to_numpy().mean())

    def recall(self) -> pl.DataFrame:
        """How well each label is recognised.

        Returns
        -------
        DataFrame
            For each `label`, its number of `pieces`, and as `recall` the share of them attributed to it.

        Examples
        --------
        >>> table = pl.DataFrame({"label": ["a", "a", "b"], "predicted": ["a", "b", "b"]})
        >>> Evaluation(table, baselines={}).recall().rows()
        [('a', 2, 0.5), ('b', 1, 1.0)]
        """
        is_right = pl.col("label") == pl.col("predicted")
        return self._in_order(
            self.table.group_by("label").agg(pieces=pl.len(), recall=is_right.mean()), "label"
        )

    def confusion(self) -> pl.DataFrame:
        """What each label is taken for.

        Returns
        -------
        DataFrame
            A row for each `true label`, and a column for each label with the share of its pieces that went there.

        Examples
        --------
        >>> table = pl.DataFrame({"label": ["a", "a", "b"], "predicted": ["a", "b", "b"]})
        >>> Evaluation(table, baselines={}).confusion().rows()
        [('a', 0.5, 0.5), ('b', 0.0, 1.0)]
        """
        names = self.recall()["label"]
        shares = [(pl.col("predicted") == name).mean().alias(name) for name in names]
        return self._in_order(
            self.table.group_by(pl.col("label").alias("true label")).agg(shares), "true label"
        )
