"""`compare`: how measures differ between labels, and how they move together."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl
from scipy import stats

from melograph._util.arrays import Array, ratio
from melograph._util.errors import MelographError, check_at_least
from melograph._util.seeds import generator
from melograph._util.workers import batches
from melograph.choices import LinesName, PresetName
from melograph.corpus.corpus import Corpus
from melograph.features.presets import to_sequences
from melograph.features.sequences import Sequences
from melograph.graphs.build import GraphSource
from melograph.measures.analyze import analyze
from melograph.measures.catalogue import DEFAULT_ETA, MAIN_MEASURES

RESAMPLES = 1999
UNLABELLED = "(no label)"
EVERY_LABEL = "(all)"
_NUMBER, _TEXT = pl.Float64, pl.String


@dataclass(frozen=True, repr=False)
class Comparison:
    """
    pieces: the measures of each piece compared.
    summary: for each measure and label, the mean with its 95% bootstrap interval, the quartiles, and
        `length_rho`, the measure's rank correlation with the number of transitions.
    effects: for each measure and pair of labels, Cliff's delta, Hedges' g and a Mann-Whitney p; `p_holm`
        is corrected over the whole table.
    correlations: Spearman's rho of each pair of measures, with a permutation p, in each label and over all.
    length: the notes that every piece was cut to, if any.
    """

    pieces: pl.DataFrame
    summary: pl.DataFrame
    effects: pl.DataFrame
    correlations: pl.DataFrame
    length: int | None = None

    def __repr__(self) -> str:
        return repr(self.summary)


def compare(
    source: GraphSource,
    *,
    preset: PresetName = "network",
    order: int = 1,
    view: str | None = None,
    lines: LinesName | None = None,
    weighted: bool | None = None,
    eta: float = DEFAULT_ETA,
    by: str | None = None,
    match_length: bool | int = False,
    seed: int = 0,
    jobs: int | None = None,
) -> Comparison:
    """Compare the labels' measures. Arguments are as in `analyze`.

    match_length: cut each piece to its first so many notes and leave out shorter ones, since entropy grows
        with length. True takes the most notes that nine in ten pieces of every label have.
    """
    length = None
    if match_length is not False:
        if isinstance(source, Corpus):
            source.require_notes()
            source = to_sequences(source, preset=preset, view=view, lines=lines, chords=order == 1)
            lines = None
        if not isinstance(source, Sequences):
            raise MelographError("matching lengths needs notes or sequences, not graphs")
        source, length = _matched(source, match_length)
    table = analyze(
        source,
        preset=preset,
        order=order,
        view=view,
        lines=lines,
        weighted=weighted,
        eta=eta,
        by=by,
        jobs=jobs,
    )
    return compare_table(table, seed=seed, length=length)


def _matched(sequences: Sequences, wanted: bool | int) -> tuple[Sequences, int]:
    sizes = np.bincount(sequences.owners, minlength=len(sequences))
    if wanted is True:
        lengths = sequences.pieces.select("label", size=sizes).filter(pl.col("size") >= 3)
        if lengths.is_empty():
            raise MelographError("no piece has three notes, so there is no length to match")
        wanted = int(
            lengths.group_by("label").agg(pl.col("size").quantile(0.1, "lower"))["size"].to_numpy().min()
        )
    check_at_least("the length to match", wanted, 3)
    if short := int((sizes < wanted).sum()):
        logging.getLogger("melograph").warning("Left out %d piece(s) of fewer than %d notes.", short, wanted)
    return sequences.head(wanted), wanted


def compare_table(
    table: pl.DataFrame, measures: Sequence[str] = MAIN_MEASURES, *, seed: int = 0, length: int | None = None
) -> Comparison:
    """The same statistics for any columns of a table from `analyze`."""
    usable = table.drop_nulls(measures).with_columns(pl.col("label").fill_null(UNLABELLED)).sort("piece")
    if usable.is_empty():
        raise MelographError("no piece is long enough to measure, so there is nothing to compare")
    if missing := table.height - usable.height:
        logging.getLogger("melograph").warning("Left out %d piece(s) that could not be measured.", missing)
    names = [*measures, "transitions"]
    # Rounded, so that equal values tie however their sums were ordered.
    groups = {
        str(label): rows.select(names).to_numpy().astype(float).round(12)
        for (label,), rows in sorted(usable.group_by("label"), key=lambda group: str(group[0]))
    }
    pooled = {EVERY_LABEL: np.vstack(list(groups.values()))} if len(groups) > 1 else {}
    correlations = pl.concat(_correlations(label, v, names, seed) for label, v in (pooled | groups).items())
    with_length = correlations.filter(other="transitions").select("measure", "label", length_rho="rho")
    summary = pl.concat(_summary(label, values[:, :-1], measures, seed) for label, values in groups.items())
    summary = summary.join(with_length, on=["measure", "label"], how="left", maintain_order="left")
    summary = summary.sort(pl.col("measure").cast(pl.Enum(measures)), "label")
    summary = summary.with_columns(reason=pl.when(pl.col("pieces") < 3).then(pl.lit("too few pieces")))
    return Comparison(usable, summary, _effects(groups, measures), correlations, length)


def _chunks(rows: int) -> list[int]:
    """Resamples in lots that fit in memory."""
    return [cut.stop - cut.start for cut in batches(np.full(RESAMPLES, rows), 500_000)]


def _summary(label: str, values: Array, measures: Sequence[str], seed: int) -> pl.DataFrame:
    rng, n = generator(seed, label, "bootstrap"), len(values)
    draws = (rng.integers(0, n, (size, n)) for size in _chunks(n))
    means = np.hstack([[column[rows].mean(axis=1) for column in values.T] for rows in draws])
    unknown = np.full(len(measures), np.nan)
    low, high = np.quantile(means, [0.025, 0.975], axis=1) if n > 1 else (unknown, unknown)
    lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75], axis=0)
    columns = {
        "measure": measures, "label": label, "pieces": n, "mean": values.mean(axis=0), "ci_low": low,
        "ci_high": high, "sd": values.std(axis=0, ddof=1) if n > 1 else unknown,
        "q1": lower, "median": median, "q3": upper,
    }  # fmt: skip
    return pl.DataFrame(columns).fill_nan(None)


def _correlations(label: str, values: Array, names: list[str], seed: int) -> pl.DataFrame:
    rng, n = generator(seed, label, "permutation"), len(values)
    ranks = stats.rankdata(values, axis=0) - (n + 1) / 2
    ranks = ratio(ranks, np.linalg.norm(ranks, axis=0) * (n > 2))
    rho = ranks.T @ ranks
    as_large = np.zeros(rho.shape)
    for size in _chunks(n):
        shuffles = rng.permuted(np.tile(np.arange(n), (size, 1)), axis=1)
        for first, column in enumerate(ranks.T[:-1]):
            as_large[first] += (np.abs(column[shuffles] @ ranks) >= np.abs(rho[first]) - 1e-12).sum(axis=0)
    p = np.where(np.isnan(rho), np.nan, (as_large + 1) / (RESAMPLES + 1))
    rows = [(label, names[a], names[b], n, rho[a, b], p[a, b]) for a, b in combinations(range(len(names)), 2)]
    schema = {
        "label": _TEXT,
        "measure": _TEXT,
        "other": _TEXT,
        "pieces": pl.Int64,
        "rho": _NUMBER,
        "p": _NUMBER,
    }
    return pl.DataFrame(rows, schema, orient="row").fill_nan(None)


def _effects(groups: dict[str, Array], measures: Sequence[str]) -> pl.DataFrame:
    rows = []
    for (label, a), (other, b) in combinations(groups.items(), 2):
        freedom = len(a) + len(b) - 2
        difference = a.mean(axis=0) - b.mean(axis=0)
        spread = np.sqrt((len(a) * a.var(axis=0) + len(b) * b.var(axis=0)) / max(freedom, 1))
        g = ratio(difference, spread) * (1 - 3 / (4 * freedom - 1))
        for i, name in enumerate(measures):
            test = stats.mannwhitneyu(a[:, i], b[:, i])
            delta = 2 * test.statistic / (len(a) * len(b)) - 1
            rows.append((name, label, other, difference[i], delta, g[i], np.nan_to_num(test.pvalue, nan=1)))
    schema = dict.fromkeys(("measure", "label", "other"), _TEXT)
    numbers = dict.fromkeys(("difference", "cliffs_delta", "hedges_g", "p"), _NUMBER)
    table = pl.DataFrame(rows, schema | numbers, orient="row").fill_nan(None).sort("p", maintain_order=True)
    holm = (pl.col("p") * (pl.len() - pl.int_range(pl.len()))).cum_max().clip(upper_bound=1)
    return table.with_columns(p_holm=holm).sort(pl.col("measure").cast(pl.Enum(measures)), "label", "other")
