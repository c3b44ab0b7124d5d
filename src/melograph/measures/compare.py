"""`compare`: how measures differ between labels, and how they move together."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl

from melograph._util.arrays import Array
from melograph._util.errors import MelographError, UsageError, check_at_least, check_choice
from melograph._util.frames import Frame, as_polars
from melograph._util.seeds import generator
from melograph.choices import LinesName, PresetName
from melograph.graphs.build import GraphSource
from melograph.measures.analyze import analyze
from melograph.measures.catalogue import DEFAULT_ETA, MAIN_MEASURES
from melograph.measures.excerpts import LEAST_LENGTH, common_length, cut_to_length, sequences_to_cut
from melograph.measures.options import check_one_eta
from melograph.notices import Notice, tell
from melograph.stats.groups import hedges_g, holm, rank_test
from melograph.stats.resampling import bootstrap_interval, spearman

UNLABELLED = "(no label)"
EVERY_LABEL = "(all)"
# The column that stands for a piece's length.
_LENGTH = "transitions"
# Values are rounded to so many decimals, so that equal ones tie however their sums were ordered.
_DECIMALS = 12
# A label with fewer pieces has no correlations, and an interval that means little.
_LEAST_PIECES = 3

_CORRELATION_COLUMNS = pl.Schema(
    {
        "label": pl.String,
        "measure": pl.String,
        "other": pl.String,
        "pieces": pl.Int64,
        "rho": pl.Float64,
        "p": pl.Float64,
    }
)
_EFFECT_COLUMNS = pl.Schema(
    {
        "measure": pl.String,
        "label": pl.String,
        "other": pl.String,
        "difference": pl.Float64,
        "cliffs_delta": pl.Float64,
        "hedges_g": pl.Float64,
        "p": pl.Float64,
    }
)


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` and `compare_table` find.

    Attributes
    ----------
    pieces : DataFrame
        The measures of each piece compared.
    summary : DataFrame
        For each measure and label: the mean with its 95% bootstrap interval, the standard deviation, the quartiles,
        and `length_rho`, the measure's rank correlation with the number of transitions.
    effects : DataFrame
        For each measure and pair of labels: the difference of means, Cliff's delta and Hedges' g, all positive where
        `label` is higher than `other`; a Mann-Whitney p; and `p_holm`, which is corrected over the whole table.
    correlations : DataFrame
        Spearman's rho of each pair of measures, with a permutation p, in each label and over all.
    length : int or None
        The notes that every piece was cut to, if any.

    Examples
    --------
    >>> from melograph import Sequences
    >>> tunes = Sequences.from_lists(["abab", "abcacba"], labels=["plain", "rich"])
    >>> compare(tunes).summary.filter(measure="entropy").select("label", "mean").rows()
    [('plain', 0.0), ('rich', 1.0)]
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
    preset: PresetName | None = None,
    order: int | None = None,
    view: str | None = None,
    lines: LinesName | None = None,
    weighted: bool | None = None,
    eta: float = DEFAULT_ETA,
    by: str | None = None,
    match_length: bool | int = False,
    seed: int = 0,
    jobs: int | None = None,
) -> Comparison:
    """Compare the headline measures of the labels.

    Parameters
    ----------
    source : Corpus, path, table of notes, Sequences or Graphs
    preset, order, view, lines, weighted, eta, by, jobs : optional
        As in `analyze`, with only one eta.
    match_length : bool or int
        Cut each piece to its first so many notes and leave out shorter ones, since entropy grows with length. True
        takes the most notes that nine in ten pieces of every label have. Graphs cannot be cut.
    seed : int
        Of the bootstraps and permutations.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from melograph import Sequences
    >>> tunes = Sequences.from_lists(["abab", "abcacba"], labels=["plain", "rich"])
    >>> compare(tunes).effects.filter(measure="entropy").select("label", "other", "difference").rows()
    [('plain', 'rich', -1.0)]
    """
    check_one_eta(eta)
    length = None
    if not isinstance(match_length, bool):
        check_at_least("the length to match", match_length, LEAST_LENGTH)
    if match_length:
        sequences = sequences_to_cut(source, preset, order, view, lines)
        length = common_length(sequences) if match_length is True else match_length
        source = cut_to_length(sequences, length)
        lines = None  # the sequences have them now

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


def compare_table(
    table: Frame, measures: Sequence[str] = MAIN_MEASURES, *, seed: int = 0, length: int | None = None
) -> Comparison:
    """The statistics of `compare` for any columns of a table.

    Parameters
    ----------
    table : Polars or pandas DataFrame
        As from `analyze`: a row for each piece, with the columns piece, label and transitions.
    measures : list of str
        Its columns to compare. A piece that lacks one of them is left out.
    seed : int
        Of the bootstraps and permutations.
    length : int, optional
        The notes that the pieces were cut to, which the result only records.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> table = pl.DataFrame({"piece": list("abcd"), "label": list("xxyy"), "transitions": 9, "range": [7, 9, 2, 4]})
    >>> compare_table(table, ["range"]).effects.select("difference", "cliffs_delta").rows()
    [(5.0, 1.0)]
    """
    measures = [measures] if isinstance(measures, str) else list(measures)
    pieces = _usable_rows(as_polars(table), measures)
    names = measures if _LENGTH in measures else [*measures, _LENGTH]
    groups = _values_by_label(pieces, names)

    pooled = {EVERY_LABEL: np.vstack(list(groups.values()))} if len(groups) > 1 else {}
    correlations = pl.concat(
        _correlations(label, values, names, seed) for label, values in (pooled | groups).items()
    )
    summary = _summary(groups, measures, correlations, seed)
    return Comparison(pieces, summary, _effects(groups, measures), correlations, length)


def _usable_rows(table: pl.DataFrame, measures: list[str]) -> pl.DataFrame:
    """The pieces that have every measure, in an order that does not depend on the table's."""
    if table.is_empty():
        raise MelographError("the table has no rows, so there is nothing to compare")
    if not measures or len(set(measures)) < len(measures):
        raise UsageError("`measures` takes one or more different columns")
    for name in ("piece", "label", _LENGTH):
        if name not in table.columns:
            raise MelographError(f"the table has no column {name}, as one from analyze has")
    numbers = [
        name for name, kind in table.schema.items() if kind.is_numeric() or kind in (pl.Boolean, pl.Null)
    ]
    for name in measures:
        check_choice("column of numbers", name, numbers)

    usable = table.fill_nan(None).drop_nulls(measures)
    if usable.is_empty():
        raise MelographError("no piece is long enough to measure, so there is nothing to compare")
    tell(Notice("unmeasured", count=table.height - usable.height))
    labelled = usable.with_columns(pl.col("label").cast(pl.String).fill_null(UNLABELLED))
    # A piece has several rows in a table of windows, and then the values settle their order.
    return labelled.sort("piece", *measures)


def _values_by_label(pieces: pl.DataFrame, names: list[str]) -> dict[str, Array]:
    """For each label, an array of shape (pieces, names)."""
    groups = {
        str(label): rows.select(names).to_numpy().astype(float).round(_DECIMALS)
        for (label,), rows in pieces.group_by("label")
    }
    # Labels are ordered as they are quoted. This decides which of a pair comes first, and so the sign of its effects.
    return {label: groups[label] for label in sorted(groups, key=repr)}


def _in_order_of(measures: list[str]) -> pl.Expr:
    return pl.col("measure").cast(pl.Enum(measures))


def _summary(
    groups: dict[str, Array], measures: list[str], correlations: pl.DataFrame, seed: int
) -> pl.DataFrame:
    """`Comparison.summary`. The first columns of each group are those of `measures`."""
    described = pl.concat(
        _described(label, values[:, : len(measures)], measures, seed) for label, values in groups.items()
    )
    with_length = pl.concat(
        [
            correlations.filter(other=_LENGTH).select("measure", "label", length_rho="rho"),
            correlations.filter(measure=_LENGTH).select(measure="other", label="label", length_rho="rho"),
        ]
    )
    summary = described.join(with_length, on=["measure", "label"], how="left")
    reason = pl.when(pl.col("pieces") < _LEAST_PIECES).then(pl.lit("too few pieces"))
    return summary.sort(_in_order_of(measures), "label").with_columns(reason=reason)


def _described(label: str, values: Array, measures: list[str], seed: int) -> pl.DataFrame:
    """A row for each measure of one label."""
    ci_low, ci_high = bootstrap_interval(values, generator(seed, label, "bootstrap"))
    q1, median, q3 = np.quantile(values, [0.25, 0.5, 0.75], axis=0)
    columns = {
        "measure": measures,
        "label": label,
        "pieces": len(values),
        "mean": values.mean(axis=0),
        "ci_low": ci_low,
        "ci_high": ci_high,
        "sd": values.std(axis=0, ddof=1) if len(values) > 1 else np.nan,
        "q1": q1,
        "median": median,
        "q3": q3,
    }
    return pl.DataFrame(columns).fill_nan(None)


def _correlations(label: str, values: Array, names: list[str], seed: int) -> pl.DataFrame:
    """A row for each pair of columns of one label."""
    rho, p = spearman(values, generator(seed, label, "permutation"))
    rows = [
        (label, names[first], names[second], len(values), rho[first, second], p[first, second])
        for first, second in combinations(range(len(names)), 2)
    ]
    return pl.DataFrame(rows, _CORRELATION_COLUMNS, orient="row").fill_nan(None)


def _effects(groups: dict[str, Array], measures: list[str]) -> pl.DataFrame:
    """`Comparison.effects`. The first columns of each group are those of `measures`."""
    rows = []
    for (label, values), (other, other_values) in combinations(groups.items(), 2):
        differences = values.mean(axis=0) - other_values.mean(axis=0)
        standardised = hedges_g(values, other_values)
        for column, name in enumerate(measures):
            delta, p = rank_test(values[:, column], other_values[:, column])
            rows.append((name, label, other, differences[column], delta, standardised[column], p))

    table = pl.DataFrame(rows, _EFFECT_COLUMNS, orient="row").fill_nan(None)
    table = table.with_columns(p_holm=holm(table["p"].to_numpy()))
    return table.sort(_in_order_of(measures), "label", "other")
