"""`course`: how a measure goes through the average piece of each label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from melograph._util.errors import MelographError
from melograph.choices import LinesName, PresetName, Unit
from melograph.comparison.measuring import Measuring, measures_asked
from melograph.comparison.tables import LENGTH, Tables
from melograph.comparison.units import (
    check_unit,
    labelled,
    unit_means,
    units_in_words,
    with_facts,
    with_units,
)
from melograph.comparison.words import p_in_words
from melograph.features.presets import SequencesLike
from melograph.measures.catalogue import DEFAULT_ETA, measure_in_words
from melograph.measures.options import check_length
from melograph.notices import Notice, tell
from melograph.stats.groups import mean_tests
from melograph.stats.intervals import SIGNIFICANCE

# The course is told at a piece's start, at its end, and at each eighth of the way.
_POSITIONS = np.linspace(0, 1, 9)
# Two shapes, as the weights that fit them to a course: its end less its start, and its middle less its ends.
_FITTED = np.linalg.pinv(np.column_stack((np.ones(9), _POSITIONS, 4 * _POSITIONS * (1 - _POSITIONS))))
_SHAPES = {"rise": _FITTED[1], "arch": _FITTED[2]}
_SHAPES_IN_WORDS = {"rise": "rises more toward the end", "arch": "stands higher in the middle"}


@dataclass(frozen=True, repr=False)
class Course:
    """What `course` finds.

    Attributes
    ----------
    curves : DataFrame
        For each measure, label and `position` from 0 (the first window) to 1 (the last): the mean of the label's
        units, with its 95% interval.
    shapes : DataFrame
        For each measure, shape and pair of labels: how much more `label` has of it than `other`, with an interval, a
        p, and `p_holm` over the whole table. The "rise" is the end less the start, and the "arch" is the middle less
        the ends, both from a parabola through each piece's course.
    length : int
        The notes in a window.
    findings : list of str

    Examples
    --------
    >>> from melograph import Sequences
    >>> curves = course(Sequences.from_lists(["ababababcacba"]), measures="entropy", length=7).curves
    >>> curves["mean"][[0, -1]].to_list()
    [0.0, 1.0]
    """

    curves: pl.DataFrame
    shapes: pl.DataFrame
    length: int
    findings: list[str]

    def __repr__(self) -> str:
        return "\n".join([repr(self.curves), *self.findings])


def course(
    source: SequencesLike,
    *,
    preset: PresetName | None = None,
    order: int | None = None,
    view: str | None = None,
    lines: LinesName | None = None,
    weighted: bool | None = None,
    eta: float = DEFAULT_ETA,
    measures: str | Sequence[str] | None = None,
    unit: Unit | None = None,
    length: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Course:
    """The average course of each measure through a piece, for each label, in windows of equal length.

    Parameters
    ----------
    source : Corpus, path, table of notes or Sequences
    preset, order, view, lines, weighted, eta, measures, unit, seed, jobs : optional
        As in `compare`.
    length : int, optional
        The notes in a window; by default as in `analyze`. A piece needs windows at two moments or more.

    Returns
    -------
    Course

    Examples
    --------
    >>> course("corpus:kinder", preset="melody", length=12).curves.columns
    ['measure', 'label', 'position', 'pieces', 'units', 'mean', 'ci_low', 'ci_high']
    """
    check_unit(unit)
    check_length(length)
    names = measures_asked(measures)
    measuring = Measuring(source, names, preset, order, view, lines, weighted, eta, length, seed, jobs)
    measuring.require_windows()
    windows = measuring.windows
    pieces = with_facts(windows.pieces.select("piece", "label"), windows.pieces).with_row_index("#piece")
    pieces, labels = labelled(pieces)

    courses = _courses(measuring)
    pieces = pieces.join(courses, on="#piece", how="semi", maintain_order="left").sort("piece")
    if pieces.is_empty():
        raise MelographError(
            f"no piece has room for two windows of {windows.length} notes; try a smaller `length`"
        )
    tell(Notice("no course", count=len(np.unique(windows.owners)) - courses["#piece"].n_unique()))
    pieces = with_units(pieces, unit)
    courses = pieces.join(courses, on="#piece", maintain_order="left_right")
    labels = [label for label in labels if label in pieces["label"]]

    shapes = _shapes(pieces, courses, labels, names)
    findings = _findings(shapes, units_in_words(pieces["unit"]))
    return Course(_curves(courses, labels, names), shapes, windows.length, findings)


def _courses(measuring: Measuring) -> pl.DataFrame:
    """A row for each piece and step along it, with the mean of the nearest windows, or a value between its neighbours."""
    windows, values = measuring.in_windows()
    table = pl.DataFrame({"#piece": windows.owners.astype(np.uint32), "middle": windows.middles})
    table = table.with_columns(pl.Series(name, values[name], pl.Float64) for name in measuring.measures)
    table = table.fill_nan(None).drop_nulls()

    since_first = pl.col("middle") - pl.min("middle").over("#piece")
    position = since_first / since_first.max().over("#piece")
    table = table.with_columns(step=(position * (len(_POSITIONS) - 1)).round().fill_nan(None).cast(pl.Int64))
    means = table.drop_nulls("step").group_by("#piece", "step").agg(pl.mean(*measuring.measures))
    steps = pl.DataFrame({"step": range(len(_POSITIONS))})
    every_step = means.select("#piece").unique().join(steps, how="cross")
    courses = every_step.join(means, on=["#piece", "step"], how="left").sort("#piece", "step")
    # Every piece has its first and last step, so no gap reaches into another piece.
    return courses.with_columns(pl.col(measuring.measures).interpolate())


def _curves(courses: pl.DataFrame, labels: list[str], measures: list[str]) -> pl.DataFrame:
    units = unit_means(courses, measures, "step")
    group = pl.col("label").cast(pl.Enum(labels)).to_physical().cast(pl.Int64)
    n_pieces = np.bincount(courses.filter(step=0).select(group).to_series())
    tables = []
    for (step,), rows in units.group_by("step"):
        groups = rows.select(group).to_series().to_numpy()
        for measure in measures:
            means = mean_tests(rows[measure].to_numpy(), groups, rows["#unit"].to_numpy()).means
            place = {"measure": measure, "label": labels, "position": _POSITIONS[step]}
            sizes = {"pieces": n_pieces, "units": np.bincount(groups)}
            tables.append(
                pl.DataFrame(
                    place | sizes | {"mean": means.value, "ci_low": means.low, "ci_high": means.high}
                )
            )
    in_order = (pl.col("measure").cast(pl.Enum(measures)), group, "position")
    return pl.concat(tables).sort(in_order).fill_nan(None)


def _shapes(
    pieces: pl.DataFrame, courses: pl.DataFrame, labels: list[str], measures: list[str]
) -> pl.DataFrame:
    fitted = {
        f"{measure} {shape}": courses[measure].to_numpy().reshape(pieces.height, -1) @ weights
        for measure in measures
        for shape, weights in _SHAPES.items()
    }
    table = pieces.with_columns(**fitted, **{LENGTH: 0})
    effects = Tables(table, labels, list(fitted), at_equal_length=True, seed=0).effects()
    named = pl.col("measure").str.split_exact(" ", 1).struct.rename_fields(["measure", "shape"])
    return effects.select(
        named.struct.unnest(), "label", "other", "difference", "ci_low", "ci_high", "p", "p_holm"
    )


def _findings(shapes: pl.DataFrame, units: str) -> list[str]:
    tested = shapes.drop_nulls("p_holm")
    if tested.is_empty():
        return []
    clear = tested.filter(pl.col("p_holm") < SIGNIFICANCE).sort("p", maintain_order=True)
    findings = [
        f"{clear.height:,} of {tested.height:,} differences in how the labels unfold hold after correction for "
        f"multiple tests, with {units} as the units."
    ]
    if clear.height:
        row = clear.row(0, named=True)
        more, less = (row["label"], row["other"])[:: 1 if row["difference"] > 0 else -1]
        findings.append(
            f"The clearest is that {measure_in_words(row['measure'])} {_SHAPES_IN_WORDS[row['shape']]} in {more} "
            f"than in {less}, by {abs(row['difference']):.2g} ({p_in_words(row['p_holm'])})."
        )
    return findings
