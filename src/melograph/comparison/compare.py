"""`compare`: how measures differ between labels, and how they move together."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from melograph._util.errors import MelographError, check_choice
from melograph._util.frames import Frame, as_polars
from melograph.choices import LinesName, PresetName, Unit
from melograph.comparison import words
from melograph.comparison.measuring import Measuring, listed, measures_asked
from melograph.comparison.tables import LENGTH, Tables
from melograph.comparison.units import check_unit, labelled, with_facts, with_units
from melograph.graphs.build import GraphSource
from melograph.measures.catalogue import DEFAULT_ETA, MAIN_MEASURES
from melograph.measures.options import length_asked
from melograph.measures.works import Works
from melograph.notices import Notice, tell

# Where a table has values for whole pieces, those at equal length stand beside them under this ending.
EQUAL = "_equal"
# In a table at equal length, where `transitions` are those of a window, this column has the whole piece's.
WHOLE_LENGTH = "whole_transitions"
_NO_VERDICT = "These values are not at equal length, so a difference between labels may be one of length."


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` and `compare_table` find.

    By default each table has its columns for whole pieces, and then the same at equal length, as `mean_equal` and
    `p_equal`. Under `match_length` the plain columns are at equal length, and there are no others.

    Attributes
    ----------
    pieces : DataFrame
        The measures of each piece compared.
    summary : DataFrame
        For each measure and label: the mean with its 95% interval, the standard deviation, the quartiles,
        `length_rho` (the measure's rank correlation with the piece's transitions), and the kind and number of units.
    effects : DataFrame
        For each measure and pair of labels: the difference of means, Cliff's delta and Hedges' g, all positive where
        `label` is higher than `other`; a p; and `p_holm`, which is corrected over the whole table. At equal length
        the difference has a 95% interval too.
    correlations : DataFrame
        Spearman's rho of each pair of measures, with a permutation p, in each label and over all.
    length : int or None
        The notes in a window, if the plain columns are at equal length.
    equal : Comparison or None
        If the plain columns are of whole pieces: the comparison at equal length, alone.
    length_p : float or None
        The p of the labels not differing in length.
    findings : list of str
        The verdicts in words, which rest on equal length.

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
    equal: "Comparison | None" = None
    length_p: float | None = None
    findings: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        return "\n".join([repr(self.summary), *self.findings])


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
    measures: str | Sequence[str] | None = None,
    unit: Unit | None = None,
    match_length: bool | int = False,
    seed: int = 0,
    jobs: int | None = None,
) -> Comparison:
    """Compare the labels, over whole pieces and at equal length. Pieces with no label are left out.

    Parameters
    ----------
    source : Corpus, path, table of notes, Sequences or Graphs
        Graphs and matrices cannot be cut, so they are compared only whole.
    preset, order, view, lines, weighted, eta, by, jobs : optional
        As in `analyze`, with only one eta.
    measures : list of str, optional
        Any columns of `analyze`, or measures of counterpoint such as "coupling"; by default the five headlines.
    unit : "composer", "work" or "piece", optional
        What counts as one observation. By default, the first of these of which a label has several.
    match_length : bool or int
        Compare at equal length alone, as in `analyze`.
    seed : int
        Of the bootstraps and permutations, and as in `analyze`.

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
    check_unit(unit)
    names = measures_asked(measures)
    length = length_asked(match_length)
    measuring = Measuring(source, names, preset, order, view, lines, weighted, eta, length, seed, jobs)
    if match_length:
        measuring.require_windows()
    pieces = measuring.graphs.pieces
    works = None if by is None else Works(pieces, by)
    facts = works.pieces if works else pieces
    whole = with_facts(measuring.whole(works), facts)
    if not measuring.can_be_cut or not len(measuring.windows.starts):
        return compare_table(whole, names, unit=unit, seed=seed)

    length = measuring.windows.length
    equal = with_facts(measuring.equal(works), facts).with_columns(whole[LENGTH].alias(WHOLE_LENGTH))
    if match_length:
        return _compared(*labelled(equal), names, unit, seed, length)

    measuring.require_windows()
    whole, labels = labelled(whole.with_columns(equal[name].alias(name + EQUAL) for name in names))
    equal = equal.filter(pl.col("label").is_not_null()) if equal["label"].count() else labelled(equal)[0]
    at_equal_length = (
        _compared(equal, labels, names, unit, seed, length) if _usable(equal, names).height else None
    )
    return _compared(whole, labels, names, unit, seed, None, at_equal_length)


def compare_table(
    table: Frame,
    measures: Sequence[str] = MAIN_MEASURES,
    *,
    unit: Unit | None = None,
    seed: int = 0,
    length: int | None = None,
) -> Comparison:
    """The statistics of `compare` for any columns of a table.

    Parameters
    ----------
    table : Polars or pandas DataFrame
        As from `analyze`: a row for each piece, with the columns piece, label and transitions. Columns composer and
        work, if it has them, give the units.
    measures : list of str
        Its columns to compare. A piece that lacks one of them is left out.
    unit : "composer", "work" or "piece", optional
        As in `compare`.
    seed : int
        Of the bootstraps and permutations.
    length : int, optional
        The notes in a window, if the values are at equal length. Their means are then tested, and not their ranks.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> table = pl.DataFrame({"piece": list("abcd"), "label": list("xxyy"), "transitions": 9, "range": [7, 9, 2, 4]})
    >>> compare_table(table, ["range"]).effects.select("difference", "cliffs_delta").rows()
    [(5.0, 1.0)]
    """
    check_unit(unit)
    names = listed(measures, "measures")
    pieces = as_polars(table)
    check_table(pieces, ["piece", "label", LENGTH], names)
    return _compared(*labelled(pieces), names, unit, seed, length)


def check_table(table: pl.DataFrame, needed: list[str], measures: list[str]) -> None:
    """Refuse a table that is empty, lacks a column, or has other than numbers under a measure."""
    if table.is_empty():
        raise MelographError("the table has no rows, so there is nothing to compare")
    for name in needed:
        if name not in table.columns:
            raise MelographError(f"the table has no column {name}")
    numbers = [
        name for name, kind in table.schema.items() if kind.is_numeric() or kind in (pl.Boolean, pl.Null)
    ]
    for name in measures:
        check_choice("column of numbers", name, numbers)


def _usable(table: pl.DataFrame, measures: list[str]) -> pl.DataFrame:
    """The pieces that have every measure, in an order that does not depend on the table's."""
    # A piece has several rows in a table of windows, and then the values settle their order.
    return table.fill_nan(None).drop_nulls(measures).sort("piece", *measures)


def _compared(
    table: pl.DataFrame,
    labels: list[str],
    measures: list[str],
    unit: Unit | None,
    seed: int,
    length: int | None,
    equal: Comparison | None = None,
) -> Comparison:
    """The comparison of one table, with the columns of that at `equal` length beside its own."""
    pieces = _usable(table, measures)
    if pieces.is_empty():
        raise MelographError("no piece is long enough to measure, so there is nothing to compare")
    # Pieces that are too short for a window have been told of.
    n_tried = table.filter(pl.col(LENGTH) > 0).height if WHOLE_LENGTH in table.columns else table.height
    tell(Notice("unmeasured", count=max(n_tried - pieces.height, 0)))

    own_length = WHOLE_LENGTH if WHOLE_LENGTH in table.columns else LENGTH
    counted = with_units(pieces, unit).with_columns(pl.col(own_length).alias(LENGTH))
    tables = Tables(counted, labels, measures, length is not None, seed)
    correlations = tables.correlations()
    summary = tables.summary(correlations)
    effects = tables.effects()

    findings = words.about_length(tables, correlations, is_whole=length is None)
    if length is not None:
        findings = words.about_differences(summary, effects, length) + findings
    elif equal is not None:
        assert equal.length is not None
        findings = words.about_differences(equal.summary, equal.effects, equal.length) + findings
        summary = _beside(summary, equal.summary.drop("reason"), "measure", "label")
        effects = _beside(effects, equal.effects, "measure", "label", "other")
        correlations = _beside(correlations, equal.correlations, "label", "measure", "other")
    elif effects.height:
        findings = [_NO_VERDICT, *findings]
    return Comparison(pieces, summary, effects, correlations, length, equal, tables.length_p(), findings)


def _beside(whole: pl.DataFrame, equal: pl.DataFrame, *keys: str) -> pl.DataFrame:
    renamed = equal.select(*keys, pl.exclude(keys).name.suffix(EQUAL))
    return whole.join(renamed, on=keys, how="left", maintain_order="left")
