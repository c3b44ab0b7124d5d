"""`StyleModel`: a fitted classifier as plain arrays, which attributes, explains, and knows what it has not heard."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from melograph._util.arrays import Array
from melograph._util.errors import check_at_least
from melograph._util.files import PathLike
from melograph.corpus.dates import with_years
from melograph.features.lines import Lines, melodies
from melograph.io.archive import read_archive, write_archive
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.notices import about_pieces, tell
from melograph.style.familiarity import N_PAIRS, Familiarity
from melograph.style.model_file import KIND, VERSION, header_of, stored_features
from melograph.style.reasons import places_of
from melograph.style.weighting import Counts, Weighting


@dataclass(frozen=True, repr=False)
class StyleModel:
    """A style classifier, as `train_style` fits it or `StyleModel.load` reads it.

    Attributes
    ----------
    labels : list of str
        The styles that it tells apart, in alphabetical order.
    weighting : Weighting
        The figures that it counts, and how it turns their counts into a vector.
    coef : array of float, shape (labels, figures)
    intercept : array of float, shape (labels,)
        With a piece's vector, these give the natural log of each label's probability, up to a constant.
    shares : array of float, shape (labels, figures)
        The share of each label's training pieces that have each figure.
    familiarity : Familiarity
        What the training melodies were like.

    Examples
    --------
    >>> import melograph as mg
    >>> songs = mg.read("corpus:kinder")[:6].with_columns(label=pl.Series(["odd", "even"] * 3))
    >>> mg.train_style(songs, features="pitch")
    <StyleModel: pitch features; even, odd>
    """

    labels: list[str]
    weighting: Weighting
    coef: Array
    intercept: Array
    shares: Array
    familiarity: Familiarity

    def __repr__(self) -> str:
        return f"<StyleModel: {self.features} features; {', '.join(self.labels)}>"

    @property
    def features(self) -> str:
        """The choice of `features` with which it was trained."""
        return self.weighting.features.name

    def predict(self, corpus: CorpusLike) -> pl.DataFrame:
        """Attribute each piece.

        Parameters
        ----------
        corpus : Corpus, path or table of notes

        Returns
        -------
        DataFrame
            A row for each piece: `predicted`, its `probability`, and that of each label as `p_<label>`.
            `unfamiliar` marks a melody whose pairs of intervals fit every label worse than 99% of the training pieces
            fit their own. Probabilities only choose among the labels, so trust them little there. A melody of under
            three notes gets a `reason` and no verdict.

        Examples
        --------
        >>> import melograph as mg
        >>> songs = mg.read("corpus:kinder")[:6].with_columns(label=pl.Series(["odd", "even"] * 3))
        >>> verdict = mg.train_style(songs).predict(songs[0]).row(0, named=True)
        >>> round(verdict["p_odd"] + verdict["p_even"], 6)
        1.0
        """
        lines = melodies(as_corpus(corpus))
        scores = self._scores(self._vectors(lines))
        # Less the highest score, so that no exponential overflows.
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        probabilities = odds / odds.sum(axis=1, keepdims=True)
        bits = self.familiarity.least_bits(lines)

        table = lines.corpus.pieces.select("piece", "label").with_columns(
            predicted=pl.Series(self.labels)[probabilities.argmax(axis=1)],
            probability=probabilities.max(axis=1),
            unfamiliar=bits > self.familiarity.strange_bits,
            **{f"p_{label}": probabilities[:, place] for place, label in enumerate(self.labels)},
        )
        is_too_short = pl.lit(pl.Series(np.isnan(bits)))
        table = table.with_columns(
            pl.when(~is_too_short).then(pl.exclude("piece", "label")),
            reason=pl.when(is_too_short).then(pl.lit("too short: fewer than three melody notes")),
        )
        tell(*about_pieces("unfamiliar", table.filter("unfamiliar")["piece"].to_list()))
        return with_years(table, lines.corpus.pieces)

    def markers(self, count: int = 10) -> pl.DataFrame:
        """The figures that most mark each label: by weight, times how many more of its pieces have them.

        Parameters
        ----------
        count : int
            How many to list for each label.

        Returns
        -------
        DataFrame
            `label`, `view`, `figure`, its `weight`, the `share` of the label's pieces that have it, and the mean of
            the other labels' shares as `share_elsewhere`.

        Examples
        --------
        >>> import melograph as mg
        >>> songs = mg.read("corpus:kinder")[:6].with_columns(label=pl.Series(["odd", "even"] * 3))
        >>> mg.train_style(songs).markers(2)["label"].to_list()
        ['even', 'even', 'odd', 'odd']
        """
        check_at_least("`count`", count, 1)
        tables = []
        for place, label in enumerate(self.labels):
            share = self.shares[place]
            share_elsewhere = np.delete(self.shares, place, axis=0).mean(axis=0)
            strength = self.coef[place] * np.maximum(share - share_elsewhere, 0)
            best = np.argsort(-strength, kind="stable")[:count]
            columns = {
                "label": label,
                **self._described(best),
                "weight": self.coef[place, best],
                "share": share[best],
                "share_elsewhere": share_elsewhere[best],
            }
            tables.append(pl.DataFrame(columns))
        return pl.concat(tables)

    def explain(self, corpus: CorpusLike, count: int = 10) -> pl.DataFrame:
        """The figures that most put each piece's label ahead of the runner-up, with the bars where they start.

        Parameters
        ----------
        corpus : Corpus, path or table of notes
        count : int
            The most to list for each piece.

        Returns
        -------
        DataFrame
            `piece`, `predicted`, the runner-up as `against`, `view`, `figure`, `weight`, `bars` and `seconds`.
            `weight` is a figure's part of the natural log of the odds between the two labels. In a performance with
            no beat, `bars` is empty and `seconds` gives the places.

        Examples
        --------
        >>> import melograph as mg
        >>> songs = mg.read("corpus:kinder")[:6].with_columns(label=pl.Series(["odd", "even"] * 3))
        >>> mg.train_style(songs).explain(songs[0], 1).select("predicted", "against").rows()
        [('odd', 'even')]
        """
        check_at_least("`count`", count, 1)
        lines = melodies(as_corpus(corpus))
        vectors = self._vectors(lines)
        ranking = np.argsort(-self._scores(vectors), axis=1, kind="stable")
        winners = ranking[:, 0]
        runners_up = ranking[:, 1]
        pieces, columns, weights = self._deciding_figures(vectors, winners, runners_up, count)

        labels = pl.Series(self.labels)
        reasons = {
            "piece": lines.corpus.pieces["piece"][pieces],
            "predicted": labels[winners[pieces]],
            "against": labels[runners_up[pieces]],
            **self._described(columns),
            "weight": weights,
        }
        places = places_of(lines, self.weighting.features, pieces, self.weighting.keys[columns])
        return pl.DataFrame(reasons).hstack(places)

    def save(self, path: PathLike) -> None:
        """Write the model to one file of plain arrays, which names the features that it counts.

        Parameters
        ----------
        path : path

        Examples
        --------
        >>> import tempfile
        >>> import melograph as mg
        >>> songs = mg.read("corpus:kinder")[:6].with_columns(label=pl.Series(["odd", "even"] * 3))
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     mg.train_style(songs).save(f"{folder}/songs.model")
        """
        header = {
            "labels": self.labels,
            "strange_bits": self.familiarity.strange_bits,
            **header_of(self.weighting.features),
        }
        arrays = {
            "coef": self.coef,
            "intercept": self.intercept,
            "shares": self.shares,
            "pair_bits": self.familiarity.pair_bits,
            "keys": self.weighting.keys,
            "rarity": self.weighting.rarity,
        }
        write_archive(path, KIND, VERSION, header, arrays)

    @classmethod
    def load(cls, path: PathLike) -> StyleModel:
        """Read a model that this or an earlier release saved. It gives the values that it gave then.

        Parameters
        ----------
        path : path

        Returns
        -------
        StyleModel

        Examples
        --------
        >>> import tempfile
        >>> import melograph as mg
        >>> songs = mg.read("corpus:kinder")[:6].with_columns(label=pl.Series(["odd", "even"] * 3))
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     mg.train_style(songs).save(f"{folder}/songs.model")
        ...     StyleModel.load(f"{folder}/songs.model")
        <StyleModel: full features; even, odd>
        """
        with read_archive(path, KIND, VERSION) as (header, arrays):
            features, keys = stored_features(header, arrays["keys"])
            labels = [str(label) for label in header["labels"]]
            shapes = {
                "coef": (len(labels), len(keys)),
                "intercept": (len(labels),),
                "shares": (len(labels), len(keys)),
                "pair_bits": (len(labels), N_PAIRS),
                "rarity": (len(keys),),
            }
            if any(arrays[name].shape != shape for name, shape in shapes.items()):
                raise ValueError("its parts do not fit together")
            return cls(
                labels=labels,
                weighting=Weighting(features, keys, arrays["rarity"]),
                coef=arrays["coef"],
                intercept=arrays["intercept"],
                shares=arrays["shares"],
                familiarity=Familiarity(arrays["pair_bits"], float(header["strange_bits"])),
            )

    def _vectors(self, lines: Lines) -> csr_array:
        return self.weighting.vectors(Counts.from_melodies(lines, self.weighting.features))

    def _scores(self, vectors: csr_array) -> Array:
        scores: Array = vectors @ self.coef.T + self.intercept
        return scores

    def _described(self, columns: Array) -> dict[str, pl.Series]:
        """The `view` and `figure` of some columns, in words."""
        words = [self.weighting.features.describe(key) for key in self.weighting.keys[columns].tolist()]
        return {
            "view": pl.Series([title for title, _ in words], dtype=pl.String),
            "figure": pl.Series([figure for _, figure in words], dtype=pl.String),
        }

    def _deciding_figures(
        self, vectors: csr_array, winners: Array, runners_up: Array, count: int
    ) -> tuple[Array, Array, Array]:
        """The piece, column and weight of up to `count` figures a piece that speak for its winner, strongest first."""
        pieces = []
        columns = []
        weights = []
        for piece, (winner, runner_up) in enumerate(zip(winners, runners_up, strict=True)):
            own = slice(vectors.indptr[piece], vectors.indptr[piece + 1])
            present = vectors.indices[own]
            lead = vectors.data[own] * (self.coef[winner, present] - self.coef[runner_up, present])
            best = np.argsort(-lead, kind="stable")[:count]
            best = best[lead[best] > 0]
            pieces.append(np.full(len(best), piece))
            columns.append(present[best])
            weights.append(lead[best])
        return np.concatenate(pieces), np.concatenate(columns), np.concatenate(weights)
