"""How near pieces and labels are to each other."""

import logging

import numpy as np
import polars as pl
from scipy.sparse.linalg import LinearOperator, svds
from scipy.spatial.distance import pdist, squareform

from melograph._util.arrays import Array, ratio
from melograph._util.errors import MelographError, check_at_least
from melograph.choices import Features
from melograph.corpus.corpus import Corpus
from melograph.graphs.build import graph
from melograph.style.weighting import Counts, Weighting


def similar(
    pieces: Corpus, among: Corpus, *, count: int = 10, features: Features | None = None
) -> pl.DataFrame:
    """The `count` nearest of `among` to each of `pieces`, by cosine distance: 0 is the same, 1 nothing shared.

    By default tunes are compared by their runs of two to five intervals, which finds variants in any key and
    rhythm. With `features`, they are compared as the classifier sees them.
    """
    check_at_least("count", count, 1)
    counts = Counts.of(Corpus.concat([among, pieces]), features or "tune")
    # A figure that only the query has still counts against a match, so the query shares in the weighting.
    vectors = Weighting.fit(counts, least=1).vectors(counts)
    lengths = np.sqrt(vectors.power(2).sum(axis=1))
    tables = []
    for query in range(len(among), len(lengths)):
        name = pieces.pieces["piece"][query - len(among)]
        if not lengths[query]:
            logging.getLogger("melograph").warning("Left out %s: it is too short to compare.", name)
            continue
        cosine = ratio(vectors @ vectors[[query]].toarray()[0], lengths * lengths[query], 0)[: len(among)]
        distance = np.maximum(1 - cosine, 0).round(12)
        nearest = np.argsort(distance, kind="stable")[:count]
        found = among.pieces[nearest].select(
            "piece", distance=distance[nearest], label="label", title="title"
        )
        tables.append(found.with_columns(query=pl.lit(name)))
    if not tables:
        raise MelographError("no piece is long enough to look for")
    return pl.concat(tables)


def _square(labels: list[str], distances: Array) -> pl.DataFrame:
    return pl.DataFrame({"": labels} | dict(zip(labels, distances, strict=True))).rename(
        {"": "distance from"}
    )


def graph_distances(corpus: Corpus) -> pl.DataFrame:
    """Jensen-Shannon distance, in root bits, between the labels' pooled shares of the 144 degree transitions."""
    pooled = graph(corpus.filter(pl.col("label").is_not_null()), preset="melody", pool=True)
    shares, degree = np.full((len(pooled), 12, 12), 1e-12), pooled.contexts[:, 0]
    shares[pooled.owners[pooled.sources], degree[pooled.sources], degree[pooled.targets]] = pooled.counts
    distances = squareform(pdist(shares.reshape(-1, 144), "jensenshannon")) / np.sqrt(np.log(2))
    return _square(pooled.pieces["label"].to_list(), distances)


def confusion_distances(confusion: pl.DataFrame) -> pl.DataFrame:
    """1 less the overlap (Bhattacharyya) of two labels' rows of a confusion matrix."""
    roots = np.sqrt(confusion[:, 1:].to_numpy())
    return _square(confusion[:, 0].to_list(), np.maximum(1 - roots @ roots.T, 0) * (1 - np.eye(len(roots))))


def style_map(corpus: Corpus, *, features: Features = "full") -> pl.DataFrame:
    """Each piece's `x` and `y` on the first two principal components of its features. Labels play no part."""
    counts = Counts.of(corpus, features)
    vectors = Weighting.fit(counts).vectors(counts)
    if min(vectors.shape) < 3:
        raise MelographError("a map needs three pieces")
    mean = vectors.mean(axis=0)
    centred = LinearOperator(
        vectors.shape,
        lambda v: vectors @ v.ravel() - mean @ v.ravel(),
        lambda u: u.ravel() @ vectors - u.sum() * mean,
    )
    axes, sizes, _ = svds(centred, 2, tol=1e-4, v0=np.cos(np.arange(min(vectors.shape))))
    y, x = (axes * sizes).T
    return corpus.pieces.select("piece", "label").with_columns(x=x.copy(), y=y.copy())
