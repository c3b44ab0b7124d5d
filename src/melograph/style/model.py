"""`StyleModel`: a fitted classifier as plain arrays, which attributes, explains, and knows what it has not heard."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from melograph._util.arrays import Array, ratio
from melograph._util.files import PathLike
from melograph.corpus.corpus import Corpus
from melograph.corpus.schema import Kinds
from melograph.features.lines import melodies
from melograph.features.views import VIEWS
from melograph.io.archive import read_archive, write_archive
from melograph.notices import about_pieces, tell
from melograph.style.figures import ALL_VIEWS, BLOCK_SETS, BLOCKS, CODE_BITS, describe, occurrences
from melograph.style.weighting import Counts, Weighting

KIND, VERSION = "style", 1
_PAIRS = 25 * 25
_STRANGEST_SHARE = 0.01


def interval_pairs(corpus: Corpus) -> tuple[Array, Array]:
    """Each two successive intervals of the melodies, as one of `_PAIRS` numbers, and their piece."""
    lines = melodies(corpus)
    steps, ends = np.clip(np.diff(lines.pitch, prepend=0), -12, 12) + 12, np.flatnonzero(lines.position >= 2)
    return steps[ends - 1] * 25 + steps[ends], lines.owners[ends]


def fit_familiarity(corpus: Corpus, labels: Array) -> tuple[Array, float]:
    """Each label's bits for each pair of intervals, and the mean bits that 99% of its own pieces stay under."""
    pairs, owners = interval_pairs(corpus)
    counts = (
        np.bincount(labels[owners] * _PAIRS + pairs, minlength=(labels.max() + 1) * _PAIRS).reshape(
            -1, _PAIRS
        )
        + 0.1
    )
    _, place, own = np.unique(owners * _PAIRS + pairs, return_inverse=True, return_counts=True)
    sizes = np.bincount(owners, minlength=len(corpus))
    held_out = (counts[labels[owners], pairs] - own[place]) / (counts.sum(axis=1)[labels] - sizes)[owners]
    bits = np.bincount(owners, -np.log2(held_out), len(corpus))[sizes > 0] / sizes[sizes > 0]
    return -np.log2(counts / counts.sum(axis=1, keepdims=True)), float(
        np.quantile(bits, 1 - _STRANGEST_SHARE)
    ) if len(bits) else 0


@dataclass(frozen=True, repr=False)
class StyleModel:
    """`coef` and `shares` have a row for each label: a figure's weight, and the share of pieces that have it."""

    labels: list[str]
    weighting: Weighting
    coef: Array
    intercept: Array
    shares: Array
    pair_bits: Array
    strange_bits: float

    def __repr__(self) -> str:
        return f"<StyleModel: {self.weighting.features} features; {', '.join(self.labels)}>"

    def predict(self, corpus: Corpus) -> pl.DataFrame:
        """A row for each piece: `predicted`, its `probability`, and that of each label as `p_<label>`.

        `unfamiliar` marks a melody whose pairs of intervals fit every label worse than 99% of the training
        pieces fit their own. Probabilities only choose among the labels, so trust them little there.
        """
        scores = (
            self.weighting.vectors(Counts.of(corpus, self.weighting.features)) @ self.coef.T + self.intercept
        )
        p = np.exp(scores - scores.max(axis=1, keepdims=True))
        p /= p.sum(axis=1, keepdims=True)
        pairs, owners = interval_pairs(corpus)
        sizes = np.bincount(owners, minlength=len(corpus))
        least = np.min([np.bincount(owners, bits[pairs], len(corpus)) for bits in self.pair_bits], axis=0)
        table = corpus.pieces.select("piece", "label").with_columns(
            predicted=pl.Series(self.labels)[p.argmax(axis=1)],
            probability=p.max(axis=1),
            unfamiliar=ratio(least, sizes) > self.strange_bits,
            **{f"p_{label}": p[:, place] for place, label in enumerate(self.labels)},
        )
        enough = pl.lit(pl.Series(sizes > 0))
        table = table.with_columns(
            pl.when(enough).then(pl.exclude("piece", "label")),
            reason=pl.when(~enough).then(pl.lit("too short: fewer than three melody notes")),
        )
        tell(*about_pieces("unfamiliar", table.filter("unfamiliar")["piece"].to_list()))
        return table

    def _described(self, columns: Array) -> dict[str, list[str]]:
        keys = self.weighting.keys[columns].tolist()
        first_order = self.weighting.features == "first-order"
        pairs = [("degrees", f"{key // 12} {key % 12}") if first_order else describe(key) for key in keys]
        return {"view": [view for view, _ in pairs], "figure": [figure for _, figure in pairs]}

    def markers(self, count: int = 10) -> pl.DataFrame:
        """The figures that most mark each label: by weight, times how many more of its pieces have them."""
        tables = []
        for place, label in enumerate(self.labels):
            own, others = self.shares[place], np.delete(self.shares, place, axis=0).mean(axis=0)
            best = np.argsort(-self.coef[place] * np.maximum(own - others, 0), kind="stable")[:count]
            numbers = {"weight": self.coef[place, best], "share": own[best], "share_elsewhere": others[best]}
            tables.append(pl.DataFrame({"label": label, **self._described(best), **numbers}))
        return pl.concat(tables)

    def explain(self, corpus: Corpus, count: int = 10) -> pl.DataFrame:
        """The figures that most put each piece's label ahead of the runner-up, with the bars where they start.

        `weight` is a figure's share of the natural log of the odds between the two. In a performance with no beat,
        `bars` is empty and `seconds` gives the places.
        """
        vectors, tables = self.weighting.vectors(Counts.of(corpus, self.weighting.features)), []
        for piece, ranking in enumerate(np.argsort(-(vectors @ self.coef.T + self.intercept), axis=1)):
            span = slice(*vectors.indptr[piece : piece + 2])
            columns, (first, second) = vectors.indices[span], ranking[:2]
            weights = vectors.data[span] * (self.coef[first, columns] - self.coef[second, columns])
            best = np.argsort(-weights, kind="stable")[: min(count, (weights > 0).sum())]
            names = {
                "piece": corpus.pieces["piece"][piece],
                "predicted": self.labels[first],
                "against": self.labels[second],
            }
            found = {
                **self._described(columns[best]),
                "weight": weights[best],
                **self._places(corpus[piece], columns[best]),
            }
            kinds: Kinds = {
                "view": pl.String,
                "figure": pl.String,
                "weight": pl.Float64,
                "bars": pl.List(pl.Int64),
                "seconds": pl.List(pl.Float64),
            }
            tables.append(
                pl.DataFrame(found, kinds).select(*(pl.lit(v).alias(k) for k, v in names.items()), pl.all())
            )
        return pl.concat(tables)

    def _places(self, piece: Corpus, columns: Array) -> dict[str, list[Any]]:
        nowhere = [None] * len(columns)
        if piece.pieces["barred"][0]:
            return {"bars": self._starts(piece, columns, piece.metre().bar), "seconds": nowhere}
        return {"bars": nowhere, "seconds": self._starts(piece, columns, piece.seconds().round(1))}

    def _starts(self, piece: Corpus, columns: Array, places: Array) -> list[list[float]]:
        """For each figure, the distinct `places` of the notes at which it starts."""
        keys = self.weighting.keys[columns].tolist()
        if self.weighting.features == "first-order":
            degrees = VIEWS["degree"].of(lines := melodies(piece))
            return [
                np.unique(places[lines.rows[:-1]][degrees[:-1] * 12 + degrees[1:] == key]).tolist()
                for key in keys
            ]
        found = {
            block: (on, ends, codes)
            for block, on, ends, codes in occurrences(piece, [key >> CODE_BITS for key in keys])
        }
        result = []
        for block, code in (divmod(key, 1 << CODE_BITS) for key in keys):
            (lines, ends, codes), (view, length) = found[block], BLOCKS[block]
            result.append(
                np.unique(
                    places[lines.rows[ends[codes == code] + 1 - length - ALL_VIEWS[view].reach]]
                ).tolist()
            )
        return result

    def save(self, path: PathLike) -> None:
        header = {
            "labels": self.labels,
            "features": self.weighting.features,
            "strange_bits": self.strange_bits,
        }
        arrays = {name: getattr(self, name) for name in ("coef", "intercept", "shares", "pair_bits")}
        write_archive(
            path,
            KIND,
            VERSION,
            header,
            arrays | {"keys": self.weighting.keys, "rarity": self.weighting.rarity},
        )

    @classmethod
    def load(cls, path: PathLike) -> StyleModel:
        with read_archive(path, KIND, VERSION) as (header, arrays):
            weighting = Weighting(header["features"], arrays.pop("keys"), arrays.pop("rarity"))
            model = cls(
                [str(label) for label in header["labels"]],
                weighting,
                strange_bits=float(header["strange_bits"]),
                **arrays,
            )
            labels, figures = len(model.labels), len(weighting.keys)
            shapes = [
                array.shape
                for array in (model.coef, model.shares, model.intercept, model.pair_bits, weighting.rarity)
            ]
            known = weighting.features in (
                "first-order",
                *BLOCK_SETS,
            ) and weighting.keys.max() >> CODE_BITS < len(BLOCKS)
            if not known or shapes != [
                (labels, figures),
                (labels, figures),
                (labels,),
                (labels, _PAIRS),
                (figures,),
            ]:
                raise ValueError("its parts do not fit together")
            return model
