"""How near pieces and labels are to each other."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, svds
from scipy.spatial.distance import pdist, squareform

from melograph._util.arrays import Array, owners_of
from melograph._util.errors import MelographError, UsageError, check_at_least
from melograph._util.frames import Frame, as_polars
from melograph.choices import Features
from melograph.corpus.corpus import Corpus
from melograph.corpus.order import id_order
from melograph.features.lines import melodies
from melograph.graphs.build import graph
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.notices import Notice, tell
from melograph.style.blocks import TUNE, feature_set
from melograph.style.products import product_rows
from melograph.style.weighting import Counts, Weighting

# Distances are rounded so far, so that copies are at exactly 0 and equal distances tie.
_DECIMALS = 12
_N_DEGREES = 12
# Stands for a transition that never occurs, so that a label with none at all still has a distribution.
_NEVER = 1e-12
# Two axes need three points.
_LEAST_TO_MAP = 3
# Finer than any figure can show.
_MAP_TOLERANCE = 1e-4


def similar(
    pieces: CorpusLike, among: CorpusLike, *, count: int = 10, features: Features | None = None
) -> pl.DataFrame:
    """The nearest neighbours of some pieces, by cosine distance: 0 is the same, and 1 is nothing shared.

    Parameters
    ----------
    pieces : Corpus, path or table of notes
        What to look for. A piece that is too short to have any figure is left out.
    among : Corpus, path or table of notes
        Where to look.
    count : int
        How many neighbours to list for each piece.
    features : "full", "pitch" or "first-order", optional
        Compare pieces as the classifier sees them. By default tunes are compared by their runs of two to five
        intervals, which finds variants in any key and rhythm.

    Returns
    -------
    DataFrame
        For each `query`, a row for each neighbour: `piece`, `distance`, `label` and `title`. The nearest come first,
        and equally near ones are in order of their ids.

    Examples
    --------
    >>> songs = as_corpus("corpus:kinder")
    >>> similar(songs[0], songs, count=1)["distance"].to_list()
    [0.0]
    """
    check_at_least("`count`", count, 1)
    chosen = TUNE if features is None else feature_set(features)
    queries = as_corpus(pieces)
    candidates = as_corpus(among).in_id_order()

    # A figure that only the query has still counts against a match, so the query shares in the weighting.
    counts = Counts.from_melodies(melodies(Corpus.concat([candidates, queries])), chosen)
    vectors = Weighting.fit(counts, least=1).vectors(counts)
    lengths = np.sqrt(vectors.power(2).sum(axis=1))
    vectors.data = vectors.data / lengths[owners_of(vectors.indptr)]

    is_long = lengths[len(candidates) :] > 0
    for name in queries.pieces["piece"].filter(~is_long):
        tell(Notice("too short to compare", name))
    if not is_long.any():
        raise MelographError("no piece is long enough to look for")

    rows = product_rows(vectors[len(candidates) + np.flatnonzero(is_long)], vectors[: len(candidates)])
    nearest, distances = zip(*(_nearest(cosines, count) for some in rows for cosines in some), strict=True)
    names = queries.pieces["piece"].filter(is_long)
    return candidates.pieces.select("piece", "label", "title")[np.concatenate(nearest)].select(
        "piece",
        distance=np.concatenate(distances),
        label="label",
        title="title",
        query=names[np.repeat(np.arange(len(names)), len(nearest[0]))],
    )


def _nearest(cosines: Array, count: int) -> tuple[Array, Array]:
    """The places of the greatest cosines, with ties in order of place, and their distances."""
    least = np.partition(cosines, -count)[-count] if count < len(cosines) else -np.inf
    shortlist = np.flatnonzero(cosines >= least - 10.0**-_DECIMALS)
    distances = np.maximum(1 - cosines[shortlist], 0).round(_DECIMALS)
    order = np.argsort(distances, kind="stable")[:count]
    return shortlist[order], distances[order]


def _distance_table(labels: list[str], distances: Array) -> pl.DataFrame:
    return pl.DataFrame({"distance from": labels} | dict(zip(labels, distances, strict=True)))


def graph_distances(corpus: CorpusLike) -> pl.DataFrame:
    """The Jensen-Shannon distance between the labels' pooled shares of the 144 transitions of degrees.

    Parameters
    ----------
    corpus : Corpus, path or table of notes
        Pieces with no label are left out.

    Returns
    -------
    DataFrame
        The labels as `distance from`, and a column for each. Distances are in root bits, from 0 to 1.

    Examples
    --------
    >>> notes = pl.DataFrame({"piece": ["a", "a", "b", "b"], "pitch": [60, 62, 62, 60]})
    >>> opposites = as_corpus(notes).with_tonic("C").labelled_by("piece")
    >>> graph_distances(opposites)["a"].round(3).to_list()
    [0.0, 1.0]
    """
    labelled = as_corpus(corpus).filter(pl.col("label").is_not_null())
    if not len(labelled):
        raise MelographError("no piece has a label, so there are no labels to compare")
    pooled = graph(labelled, preset="melody", pool=True)

    degree = pooled.contexts[:, 0]
    counts = np.full((len(pooled), _N_DEGREES, _N_DEGREES), _NEVER)
    counts[pooled.owners[pooled.sources], degree[pooled.sources], degree[pooled.targets]] = pooled.counts
    root_nats = squareform(pdist(counts.reshape(len(pooled), -1), "jensenshannon"))
    return _distance_table(pooled.pieces["label"].to_list(), root_nats / np.sqrt(np.log(2)))


def confusion_distances(confusion: Frame) -> pl.DataFrame:
    """How differently the pieces of two labels are attributed: 1 less the Bhattacharyya overlap of their rows.

    Parameters
    ----------
    confusion : Polars or pandas DataFrame
        As `Evaluation.confusion` gives it: the true labels, and then a column for each label. Cells are shares or
        counts. In a square table of numbers alone, the rows are taken to be in the order of the columns.

    Returns
    -------
    DataFrame
        The labels as `distance from`, and a column for each. Distances are from 0 to 1.

    Examples
    --------
    >>> never_confused = pl.DataFrame({"true label": ["a", "b"], "a": [1, 0], "b": [0, 1]})
    >>> confusion_distances(never_confused).rows()
    [('a', 0.0, 1.0), ('b', 1.0, 0.0)]
    """
    table = as_polars(confusion)
    if table.is_empty():
        raise MelographError("the confusion matrix has no rows")
    if table.width == table.height and table.dtypes[0].is_numeric():
        labels = table.columns
    else:
        labels = table[:, 0].cast(pl.String).to_list()
        table = table[:, 1:]

    cells = table.cast(pl.Float64, strict=False).to_numpy()
    totals = cells.sum(axis=1, keepdims=True)
    if not ((cells >= 0).all() and (totals > 0).all()):
        raise UsageError("a confusion matrix has the true labels, and then shares or counts in every row")
    roots = np.sqrt(cells / totals)
    distances = np.maximum(1 - roots @ roots.T, 0)
    np.fill_diagonal(distances, 0)
    return _distance_table(labels, distances)


def style_map(corpus: CorpusLike, *, features: Features = "full") -> pl.DataFrame:
    """Each piece's place on the first two principal components of its features. Labels play no part.

    Parameters
    ----------
    corpus : Corpus, path or table of notes
        At least three pieces.
    features : "full", "pitch" or "first-order"
        As for `classify`.

    Returns
    -------
    DataFrame
        `piece`, `label`, and `x` and `y`, which have no unit and a mean of 0.

    Examples
    --------
    >>> places = style_map(as_corpus("corpus:kinder")[:10])
    >>> places["x"].std() > places["y"].std()
    True
    """
    chosen = feature_set(features)
    corpus = as_corpus(corpus)
    # The solver's path, and with it the sign of each axis, follows the order of the rows.
    counts = Counts.from_melodies(melodies(corpus.in_id_order()), chosen)
    vectors = counts.vectors().under(counts.shared_keys()).astype(float)
    if min(vectors.shape) < _LEAST_TO_MAP:
        raise MelographError("a map needs three pieces")

    input_order = np.argsort(id_order(corpus.pieces["piece"]))
    places = _principal_components(vectors)[input_order]
    return corpus.pieces.select("piece", "label").with_columns(x=places[:, 0], y=places[:, 1])


def _principal_components(vectors: csr_array) -> Array:
    """Shape (pieces, 2), the greater first."""
    mean = vectors.mean(axis=0)
    if np.allclose(vectors[[0]].toarray()[0], mean) and np.allclose(vectors.power(2).mean(axis=0), mean**2):
        # All the pieces are alike, and the solver would find no direction to start in.
        return np.zeros((vectors.shape[0], 2))

    # The mean is taken off within each product, since the centred matrix would not be sparse.
    centred = LinearOperator(
        vectors.shape,
        matvec=lambda weights: vectors @ weights.ravel() - mean @ weights.ravel(),
        rmatvec=lambda weights: weights.ravel() @ vectors - weights.sum() * mean,
    )
    # Any fixed start will do that has no pattern in common with the pieces.
    start = np.cos(np.arange(min(vectors.shape)))
    axes, sizes, _ = svds(centred, 2, tol=_MAP_TOLERANCE, v0=start)
    components: Array = (axes * sizes)[:, ::-1]
    return components
