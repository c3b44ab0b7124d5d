"""`trend`: how measures changed through history, or through composers' lives."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from melograph._util.errors import MelographError
from melograph._util.frames import Frame, as_polars
from melograph.choices import LinesName, PresetName, Unit
from melograph.comparison import fits
from melograph.comparison.compare import check_table
from melograph.comparison.measuring import Measuring, listed, measures_asked
from melograph.comparison.timeline import Timeline, column_called, dated
from melograph.comparison.units import check_unit
from melograph.comparison.words import about_trend
from melograph.corpus.dates import YEAR_COLUMNS
from melograph.corpus.identity import composers
from melograph.features.presets import SequencesLike
from melograph.features.sequences import Sequences
from melograph.graphs.graphs import Graphs
from melograph.io.inputs import as_corpus
from melograph.measures.catalogue import DEFAULT_ETA, MAIN_MEASURES
from melograph.measures.options import check_length
from melograph.notices import Notice, tell
from melograph.stats.groups import holm


@dataclass(frozen=True, repr=False)
class Trend:
    """What `trend` and `trend_table` find. Slopes are changes a decade, and intervals are 95%.

    Attributes
    ----------
    summary : DataFrame
        For each measure: `slope`, `ci_low`, `ci_high`, `p`, and `p_holm` over the measures; the likeliest change
        point as `change` and `change_p`; and the kind and number of units. With `within`, the slope is that within
        its groups, and `between`, `between_low`, `between_high` and `between_p` are from group to group.
    curves : DataFrame
        For each measure, a smooth curve of `value` over `time`, with its band.
    changes : DataFrame
        Departures from a straight line: the `time` of a "step" in level or a "bend" in slope, its `size`, and a p
        that allows for the search.
    edges : DataFrame or None
        For each widespread edge: its mean `share` of a piece's transitions, that share's slope, and `q`, the false
        discovery rate. Those that surely rose most come first.
    works : DataFrame
        The cases: each work's composer, dates, `time` and mean measures.
    axis : str
        What `time` counts: "year", or within composers "age" or the years since the first piece.
    within : str or None
    length : int or None
        The notes in a window.
    findings : list of str

    Examples
    --------
    >>> table = pl.DataFrame({"piece": list("abcd"), "date": [1700, 1710, 1720, 1730], "span": [5, 7, 9, 11]})
    >>> trend_table(table, "span").summary["slope"].round(6).to_list()
    [2.0]
    """

    summary: pl.DataFrame
    curves: pl.DataFrame
    changes: pl.DataFrame
    edges: pl.DataFrame | None
    works: pl.DataFrame
    axis: str
    within: str | None
    length: int | None
    findings: list[str]

    def __repr__(self) -> str:
        return "\n".join([repr(self.summary), *self.findings])


def trend(
    source: SequencesLike,
    *,
    within: str | None = None,
    adjust: str | Sequence[str] | None = None,
    unit: Unit | None = None,
    measures: str | Sequence[str] | None = None,
    preset: PresetName | None = None,
    order: int | None = None,
    view: str | None = None,
    lines: LinesName | None = None,
    weighted: bool | None = None,
    eta: float = DEFAULT_ETA,
    length: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Trend:
    """The change a decade in each measure at equal length, from the `date` of each piece.

    Parameters
    ----------
    source : Corpus, path, table of notes or Sequences
        Pieces with no date are left out.
    within : str, optional
        A column, such as "composer". Only pieces that share its value are then set against each other.
    adjust : list of str, optional
        Further columns to hold constant, such as "genre".
    unit : "composer", "work" or "piece", optional
        What counts as one observation. By default composers; or works, for one composer or within a few.
    measures, preset, order, view, lines, weighted, eta, seed, jobs : optional
        As in `compare`.
    length : int, optional
        The notes in a window; by default as in `analyze`.

    Returns
    -------
    Trend

    Examples
    --------
    >>> songs = as_corpus("corpus:kinder")[:8].with_columns(date=pl.Series(range(1800, 1880, 10)).cast(pl.String))
    >>> trend(songs, preset="melody").summary.columns[:5]
    ['measure', 'slope', 'ci_low', 'ci_high', 'p']
    """
    check_unit(unit)
    check_length(length)
    names = measures_asked(measures)
    if not isinstance(source, Graphs | Sequences):
        source = as_corpus(source)
    pieces, within, held = _usable(source.pieces, within, adjust)
    # What is wrong with the dates is found before anything is measured.
    Timeline(pieces, within, held, unit)

    rows = pieces["#row"].to_numpy()
    chosen = source.take(rows) if isinstance(source, Sequences) else source[rows]
    measuring = Measuring(chosen, names, preset, order, view, lines, weighted, eta, length, seed, jobs)
    measuring.require_windows()
    values = measuring.equal().select(names)
    is_measured = values.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    if not is_measured.any():
        raise MelographError("no piece is long enough to measure, so there is no trend")
    timeline = Timeline(pieces.filter(is_measured), within, held, unit)
    edges = fits.edge_trends(timeline, measuring.graphs[is_measured.to_numpy()])
    return _fitted(timeline, values.filter(is_measured), edges, measuring.windows.length, seed)


def trend_table(
    table: Frame,
    measures: str | Sequence[str] = MAIN_MEASURES,
    *,
    within: str | None = None,
    adjust: str | Sequence[str] | None = None,
    unit: Unit | None = None,
    seed: int = 0,
) -> Trend:
    """The statistics of `trend` for any columns of a table. It is for you to see that they do not grow with length.

    Parameters
    ----------
    table : Polars or pandas DataFrame
        A row for each piece, with `piece`, and `date` or else `year_from` and `year_to`. Columns composer and work,
        if it has them, give the units.
    measures : list of str
        Its columns to follow. A piece that lacks one of them is left out.
    within, adjust, unit, seed : optional
        As in `trend`.

    Returns
    -------
    Trend
        Without `edges`.

    Examples
    --------
    >>> table = pl.DataFrame({"piece": list("abcd"), "date": ["1700", "1710", "1720", "1730"], "span": [5, 4, 3, 2]})
    >>> trend_table(table, "span").summary["slope"].round(6).to_list()
    [-1.0]
    """
    check_unit(unit)
    names = listed(measures, "measures")
    rows = as_polars(table)
    check_table(rows, ["piece"], names)
    measured = rows.fill_nan(None).drop_nulls(names)
    tell(Notice("unmeasured", count=rows.height - measured.height))
    pieces, within, held = _usable(measured, within, adjust)
    return _fitted(Timeline(pieces, within, held, unit), pieces.select(names), None, None, seed)


def _usable(
    pieces: pl.DataFrame, within: str | None, adjust: str | Sequence[str] | None
) -> tuple[pl.DataFrame, str | None, list[str]]:
    """The pieces that have a date and a group, each with its `#row`, and the columns that the two options mean."""
    pieces = dated(pieces.with_row_index("#row"))
    with_dates = pieces.drop_nulls(YEAR_COLUMNS)
    tell(Notice("no date", count=pieces.height - with_dates.height))
    columns = with_dates.drop("#row")
    held = (
        []
        if adjust is None
        else [column_called(name, columns, "adjust for") for name in listed(adjust, "adjust")]
    )
    if within is None:
        return with_dates, None, held

    within = column_called(within, columns, "look within")
    has_group = (composers(with_dates) if within == "composer" else with_dates[within]).is_not_null()
    if not has_group.any():
        raise MelographError("every dated piece is anonymous, so there is no composer to look within")
    tell(Notice("no value", count=int((~has_group).sum()), detail=within))
    return with_dates.filter(has_group), within, held


def _fitted(
    timeline: Timeline, of_pieces: pl.DataFrame, edges: pl.DataFrame | None, length: int | None, seed: int
) -> Trend:
    measures = of_pieces.columns
    values = timeline.of_works(of_pieces.cast(pl.Float64).to_numpy())
    found = fits.slopes(timeline, values)
    columns = {
        "measure": measures,
        "slope": found.value,
        "ci_low": found.low,
        "ci_high": found.high,
        "p": found.p,
    }
    summary = pl.DataFrame(columns).with_columns(p_holm=holm(found.p))
    if timeline.within is not None:
        between = fits.slopes_between(timeline, values)
        summary = summary.with_columns(
            between=between.value, between_low=between.low, between_high=between.high, between_p=between.p
        )

    changes = fits.change_points(timeline, values, measures, seed)
    likeliest = changes.unique("measure", keep="first").select("measure", change="time", change_p="p")
    summary = summary.join(likeliest, on="measure", how="left", maintain_order="left").fill_nan(None)
    summary = summary.with_columns(
        unit=pl.lit(timeline.unit),
        units=timeline.n_units,
        works=timeline.works.height,
        pieces=of_pieces.height,
    )
    works = timeline.works.select("work", "composer", "label", *YEAR_COLUMNS, "pieces", time=timeline.times)
    if timeline.within not in (None, "composer", "label"):
        works = works.with_columns(timeline.works["group"].alias(str(timeline.within)))
    works = works.with_columns(**dict(zip(measures, values.T, strict=True))).sort("time", maintain_order=True)

    findings = about_trend(summary, changes, timeline, length)
    curves = fits.curves(timeline, values, measures)
    return Trend(summary, curves, changes, edges, works, timeline.axis, timeline.within, length, findings)
