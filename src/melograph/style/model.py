"""`StyleModel`: a fitted classifier as plain arrays, which attributes, explains, and knows what it has not heard."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from scipy.special import softmax

from melograph._util.arrays import Array
from melograph._util.errors import MelographError, check_at_least
from melograph._util.files import PathLike
from melograph.choices import NONE_OF_THESE
from melograph.corpus.dates import with_years
from melograph.features.lines import Lines, melodies
from melograph.io.archive import read_archive, write_archive
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.notices import about_pieces, tell
from melograph.style.familiarity import N_PAIRS, Familiarity
from melograph.style.model_file import KIND, VERSION, header_of, stored_features
from melograph.style.reasons import first_examples, places_of
from melograph.style.typicality import UNFAMILIAR_P, Typicality
from melograph.style.verdicts import stretches
from melograph.style.weighting import Counts, Weighting

# Fewer notes than a phrase tell nothing of a style.
_LEAST_NOTES = 8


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
    familiarity : Typicality, or in an older model Familiarity
        What the training pieces were like.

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
    familiarity: Typicality | Familiarity

    def __repr__(self) -> str:
        return f"<StyleModel: {self.features} features; {', '.join(self.labels)}>"

    @property
    def features(self) -> str:
        """The choice of `features` with which it was trained."""
        return self.weighting.features.name

    def predict(self, corpus: CorpusLike, *, window: float | None = None) -> pl.DataFrame:
        """Attribute each piece.

        Parameters
        ----------
        corpus : Corpus, path or table of notes
        window : float, optional
            Judge stretches of so many quarter notes, which overlap by half, to show a change of hand. The table gains
            their `start`, `stop`, `first_bar` and `last_bar`.

        Returns
        -------
        DataFrame
            A row for each piece: the nearest label as `predicted`, its `probability`, and that of each label as
            `p_<label>`. Those only choose among the labels. `typical_<label>` is the p-value that the piece is like
            that label's own. If none is over 0.1 the piece is `unfamiliar`, its `verdict` is "none of these", and it
            has no probabilities. `trained_on` marks a piece that the model learned from, whose probabilities prove
            nothing. A melody of under eight notes gets a `reason` and no verdict.

            A model saved by 0.1.0 gives the columns and values that it gave then.

        Examples
        --------
        >>> import melograph as mg
        >>> songs = mg.read("corpus:kinder")[:6].with_columns(label=pl.Series(["odd", "even"] * 3))
        >>> verdict = mg.train_style(songs).predict(songs[0]).row(0, named=True)
        >>> round(verdict["p_odd"] + verdict["p_even"], 6), verdict["trained_on"]
        (1.0, True)
        """
        corpus = as_corpus(corpus)
        if window is None:
            lines = melodies(corpus)
            table = self._verdicts(lines)
            tell(*about_pieces("unfamiliar", table.filter("unfamiliar")["piece"].to_list()))
            merged = table.filter(_is_merged(lines), "unfamiliar")
            tell(*about_pieces("parts merged", merged["piece"].to_list()))
        else:
            check_at_least("`window`", window, 1)
            cut, places, owners = stretches(corpus, window)
            known = None
            if isinstance(self.familiarity, Typicality):
                known = self.familiarity.recognise(melodies(corpus))[owners]
            table = self._verdicts(melodies(cut), known)
            table = pl.concat([table[:, :2], places, table[:, 2:]], how="horizontal")
        if "trained_on" in table.columns:
            heard = table.filter("trained_on")["piece"].unique(maintain_order=True)
            tell(*about_pieces("trained on", heard.to_list()))
        return with_years(table, corpus.pieces)

    def _verdicts(self, lines: Lines, known: Array | None = None) -> pl.DataFrame:
        """For parts of pieces, `known` gives the training piece that each is a part of."""
        probabilities = softmax(self._scores(self._vectors(lines)), axis=1)
        chances = {f"p_{label}": probabilities[:, place] for place, label in enumerate(self.labels)}
        table = lines.corpus.pieces.select("piece", "label").with_columns(
            predicted=pl.Series(self.labels)[probabilities.argmax(axis=1)],
            probability=probabilities.max(axis=1),
        )
        if isinstance(self.familiarity, Familiarity):
            bits = self.familiarity.least_bits(lines)
            table = table.with_columns(unfamiliar=bits > self.familiarity.strange_bits, **chances)
            return _unless_short(table, np.isnan(bits), "three")

        if known is None:
            known = self.familiarity.recognise(lines)
        typical = self.familiarity.judge(lines, known)
        # A label too small for a p-value cannot be ruled out if it is the nearest.
        of_nearest = typical[np.arange(len(typical)), probabilities.argmax(axis=1)]
        is_unfamiliar = ~np.isnan(of_nearest) & ~(typical > UNFAMILIAR_P).any(axis=1)
        table = table.with_columns(unfamiliar=is_unfamiliar, **chances)
        has_odds = ~pl.col("unfamiliar") & (len(self.labels) > 1)
        table = table.with_columns(
            pl.when(has_odds).then(pl.col("probability", "^p_.*$")).name.keep(),
            verdict=pl.when("unfamiliar").then(pl.lit(NONE_OF_THESE)).otherwise("predicted"),
            trained_on=self.familiarity.is_trained_on(known),
            **{f"typical_{label}": typical[:, place] for place, label in enumerate(self.labels)},
        )
        return _unless_short(table.fill_nan(None), np.diff(lines.offsets) < _LEAST_NOTES, "eight")

    def markers(self, count: int = 10, *, corpus: CorpusLike | None = None) -> pl.DataFrame:
        """The figures that most mark each label: by weight, times how many more of its pieces have them.

        Parameters
        ----------
        count : int
            How many to list for each label.
        corpus : Corpus, path or table of notes, optional
            Labelled pieces, such as the training ones. Each figure is then shown in the `piece` of its label that has
            it most often: as `notes`, and by its `bars` or `seconds`.

        Returns
        -------
        DataFrame
            `label`, `view`, `figure`, its `weight`, the `share` of the label's pieces that have it, and the mean of
            the other labels' shares as `share_elsewhere`. With a corpus, each label's own is `in_<label>`.

        Examples
        --------
        >>> import melograph as mg
        >>> songs = mg.read("corpus:kinder")[:6].with_columns(label=pl.Series(["odd", "even"] * 3))
        >>> mg.train_style(songs).markers(2)["label"].to_list()
        ['even', 'even', 'odd', 'odd']
        """
        check_at_least("`count`", count, 1)
        self._require_rivals()
        tables = []
        chosen = []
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
            chosen.append(best)
        table = pl.concat(tables)
        if corpus is None:
            return table
        figures = np.concatenate(chosen)
        lines = melodies(as_corpus(corpus).in_id_order())
        examples = first_examples(
            lines, self.weighting.features, table["label"], self.weighting.keys[figures]
        )
        shares = {f"in_{label}": self.shares[place, figures] for place, label in enumerate(self.labels)}
        return table.hstack(examples).with_columns(**shares)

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
            no beat, `bars` is empty and `seconds` gives the places. `notes` spells out the figure's first occurrence.
            `share` and `share_against` say how many of the two labels' training pieces have it. The piece's
            `probability` and `unfamiliar` are as in `predict`.

        Examples
        --------
        >>> import melograph as mg
        >>> songs = mg.read("corpus:kinder")[:6].with_columns(label=pl.Series(["odd", "even"] * 3))
        >>> mg.train_style(songs).explain(songs[0], 1).select("predicted", "against").rows()
        [('odd', 'even')]
        """
        check_at_least("`count`", count, 1)
        self._require_rivals()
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
        verdicts = self._verdicts(lines)
        tell(*about_pieces("too short to judge", verdicts.drop_nulls("reason")["piece"].to_list()))
        verdicts = verdicts.select("probability", "unfamiliar")[pieces]
        table = pl.concat([pl.DataFrame(reasons), places, verdicts], how="horizontal")
        table = table.with_columns(
            share=self.shares[winners[pieces], columns],
            share_against=self.shares[runners_up[pieces], columns],
        )
        # A piece that is too short for a verdict has no reasons for one.
        return table.drop_nulls("unfamiliar")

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
        header = {"labels": self.labels, **header_of(self.weighting.features)}
        arrays = {
            "coef": self.coef,
            "intercept": self.intercept,
            "shares": self.shares,
            "keys": self.weighting.keys,
        }
        if self.weighting.rarity is not None:
            arrays["rarity"] = self.weighting.rarity
        if isinstance(self.familiarity, Typicality):
            header["typicality"] = header_of(self.familiarity.examples.features)
            arrays |= self.familiarity.arrays()
        else:
            header["strange_bits"] = self.familiarity.strange_bits
            arrays["pair_bits"] = self.familiarity.pair_bits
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
            }
            familiarity: Typicality | Familiarity
            if "typicality" in header:
                views, _ = stored_features(header | header["typicality"], arrays["example_keys"])
                familiarity = Typicality.from_arrays(views, arrays, len(labels))
                rarity = None
            else:
                shapes |= {"pair_bits": (len(labels), N_PAIRS), "rarity": (len(keys),)}
                familiarity = Familiarity(arrays["pair_bits"], float(header["strange_bits"]))
                rarity = arrays["rarity"]
            if any(arrays[name].shape != shape for name, shape in shapes.items()):
                raise ValueError("its parts do not fit together")
            return cls(
                labels=labels,
                weighting=Weighting(features, keys, rarity),
                coef=arrays["coef"],
                intercept=arrays["intercept"],
                shares=arrays["shares"],
                familiarity=familiarity,
            )

    def _require_rivals(self) -> None:
        if len(self.labels) < 2:
            raise MelographError("reasons set one label against another, and this model has only one")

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


def _is_merged(melodies: Lines) -> Array:
    """Which pieces have one part, of which the melody is under half, as MIDI of one track often has."""
    corpus = melodies.corpus
    has_one_part = corpus.pieces["parts"].list.len().to_numpy() == 1
    is_merged: Array = has_one_part & (2 * np.diff(melodies.offsets) < corpus.notes.sizes)
    return is_merged


def _unless_short(table: pl.DataFrame, is_short: Array, least_notes: str) -> pl.DataFrame:
    """Verdicts, with a reason in place of those on pieces that are too short."""
    is_too_short = pl.lit(pl.Series(is_short))
    return table.with_columns(
        pl.when(~is_too_short).then(pl.exclude("piece", "label")),
        reason=pl.when(is_too_short).then(pl.lit(f"too short: fewer than {least_notes} melody notes")),
    )
