"""What comparisons and trends say in sentences. Every verdict rests on values at equal length."""

import polars as pl

from melograph.comparison.tables import LENGTH, Tables
from melograph.comparison.timeline import Timeline
from melograph.comparison.units import units_in_words
from melograph.measures.catalogue import measure_in_words, unit_of
from melograph.stats.intervals import SIGNIFICANCE

_SMALLEST_P_SHOWN = 0.001
_LEAST_UNITS_NAMED = 3


def amount(value: float, measure: str, form: str = ".2f") -> str:
    """A value with its measure's unit.

    >>> amount(1.5, "entropy"), amount(0.25, "clustering")
    ('1.50 bits', '0.25')
    """
    return f"{value:{form}} {unit_of(measure)}".rstrip()


def p_in_words(p: float) -> str:
    """Such as "p = 0.03".

    >>> p_in_words(0.0312), p_in_words(1e-9)
    ('p = 0.031', 'p < 0.001')
    """
    return f"p < {_SMALLEST_P_SHOWN}" if p < _SMALLEST_P_SHOWN else f"p = {p:.2g}"


def about_differences(summary: pl.DataFrame, effects: pl.DataFrame, length: int) -> list[str]:
    """The extremes of the first measure, and how many differences hold, from the tables at equal length."""
    if effects.is_empty():
        return []
    measure = summary["measure"][0]
    ranked = summary.filter(measure=measure).sort("mean", maintain_order=True)
    # A label of one or two pieces is often an extreme, and by chance.
    testable = ranked.filter(pl.col("units") >= _LEAST_UNITS_NAMED)
    among = (
        f" of the {testable.height} labels with {_LEAST_UNITS_NAMED} units or more,"
        if 1 < testable.height < ranked.height
        else ""
    )
    ranked = testable if among else ranked
    lowest = ranked.row(0, named=True)
    highest = ranked.row(-1, named=True)
    ends = [lowest["label"], highest["label"]]
    p = effects.filter(pl.col("label").is_in(ends), pl.col("other").is_in(ends), measure=measure)["p_holm"][0]
    if p is None:
        verdict = "That gap cannot be tested, since a label has too few pieces that differ."
    else:
        verdict = f"That gap {'holds' if p < SIGNIFICANCE else 'may be chance'} ({p_in_words(p)}, corrected)."

    n_clear = (effects["p_holm"] < SIGNIFICANCE).sum()
    return [
        f"At equal length (windows of {length} notes),{among} {measure_in_words(measure)} is lowest in {lowest['label']} "
        f"({amount(lowest['mean'], measure)}) and highest in {highest['label']} ({highest['mean']:.2f}). {verdict}",
        f"{n_clear:,} of {effects['p_holm'].count():,} differences between labels hold after correction for "
        f"multiple tests, with {units_in_words(summary['unit'])} as the units.",
    ]


def about_length(tables: Tables, correlations: pl.DataFrame, *, is_whole: bool) -> list[str]:
    """Whether the labels differ in length at all, and what that means for the figures of whole pieces."""
    p = tables.length_p()
    if p is None:
        return []
    lengths = tables.pieces.group_by("label").agg(pl.median(LENGTH)).sort(LENGTH, "label")
    (shortest, fewest), (longest, most) = lengths.row(0), lengths.row(-1)
    if fewest == most and p >= SIGNIFICANCE:
        return [f"The labels do not differ in length: each has a median of {most:,.0f} transitions."]
    medians = (
        f"medians from {fewest:,.0f} transitions in {shortest} to {most:,.0f} in {longest}; {p_in_words(p)}"
    )
    if p >= SIGNIFICANCE:
        return [f"The labels do not differ clearly in length ({medians})."]

    sentence = f"The labels differ in length ({medians})."
    measure = tables.measures[0]
    rho = correlations.filter(measure=measure, other=LENGTH).select(pl.first("rho")).item()
    if is_whole and rho is not None:
        sentence += (
            f" Over whole pieces, {measure_in_words(measure)} has a rank correlation of {rho:.2f} with length, so "
            "differences between whole pieces are no evidence of style."
        )
    return [sentence]


def about_trend(
    summary: pl.DataFrame, changes: pl.DataFrame, timeline: Timeline, length: int | None
) -> list[str]:
    """What the trend rests on, and then the slopes and change points that hold."""
    years = timeline.works["year"].to_numpy()
    basis = f"{summary['pieces'][0]:,} pieces in {timeline.works.height:,} works, from {years.min():.0f} to {years.max():.0f}"
    if length is not None:
        basis += f", at equal length (windows of {length} notes)"
    findings = [f"{basis}. The units are {timeline.n_units:,} {timeline.unit}s."]
    n_composers = timeline.works["composer"].drop_nulls().n_unique()
    if timeline.unit != "composer" and n_composers:
        findings[0] += (
            f" So the result speaks of {'this composer' if n_composers == 1 else 'these composers'} alone."
        )
    elif not n_composers:
        findings[0] += " No composer is named; with a column composer, no prolific one could make a trend."

    where = f" within each {timeline.within}" if timeline.within else ""
    clear = summary.filter(pl.col("p_holm") < SIGNIFICANCE)
    findings += [
        f"{_capitalised(row['measure'])} {'rises' if row['slope'] > 0 else 'falls'}{where} by "
        f"{amount(abs(row['slope']), row['measure'], '.2g')} a decade ({p_in_words(row['p_holm'])}, corrected)."
        for row in clear.iter_rows(named=True)
    ]
    if clear.height < summary.height:
        findings.append(f"No {'other ' if clear.height else ''}measure clearly rises or falls{where}.")

    # Each measure was searched for a change point, and so these are corrected too.
    for row in changes.filter(pl.col("p") * summary.height < SIGNIFICANCE).iter_rows(named=True):
        moves = f"{row['kind']}s {'up' if row['size'] > 0 else 'down'}"
        when = f"{row['time']:.0f}" if timeline.axis == "year" else f"{row['time']:.0f} ({timeline.axis})"
        p = p_in_words(row["p"] * summary.height)
        findings.append(f"{_capitalised(row['measure'])} {moves} near {when} ({p}, corrected).")
    return findings


def _capitalised(measure: str) -> str:
    words = measure_in_words(measure)
    return words[0].upper() + words[1:]
