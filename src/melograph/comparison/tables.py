"""The three tables of a comparison, from one table of pieces."""

from itertools import combinations

import numpy as np
import polars as pl

from melograph._util.arrays import Array
from melograph._util.seeds import generator
from melograph.comparison.units import unit_means
from melograph.stats.groups import (
    MeanTests,
    any_difference,
    cliffs_deltas,
    hedges_g,
    holm,
    mean_tests,
    rank_tests,
)
from melograph.stats.resampling import bootstrap_interval, spearman

EVERY_LABEL = "(all)"
# The name under which a piece's whole length appears among the correlations.
LENGTH = "transitions"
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


class Tables:
    """The statistics of some measures by label.

    Whole pieces are compared as the sources do, by their means and ranks. At equal length a short piece has the
    mean of a long one, but a wider and more skewed spread, which a test of ranks would mistake for a difference. So
    there the means of the units are compared, by Welch's t.

    Parameters
    ----------
    pieces : DataFrame
        From `with_units`, with a value of every measure in each row.
    labels : list of str
        In their order. Those with no piece are passed over.
    measures : list of str
    at_equal_length : bool
    seed : int
    """

    def __init__(
        self, pieces: pl.DataFrame, labels: list[str], measures: list[str], at_equal_length: bool, seed: int
    ) -> None:
        present = set(pieces["label"])
        self.labels = [label for label in labels if label in present]
        self.measures = measures
        self.at_equal_length = at_equal_length
        self.seed = seed
        self.names = list(dict.fromkeys([*measures, LENGTH]))
        rounded = pl.col(self.names).cast(pl.Float64).round(_DECIMALS)
        self.pieces = pieces.with_columns(rounded)
        self.units = unit_means(self.pieces, self.names).with_columns(rounded)
        self._pieces_of = self.pieces.partition_by("label", as_dict=True)

    def _groups(self, table: pl.DataFrame) -> Array:
        """The place of each row's label."""
        return table["label"].cast(pl.Enum(self.labels)).to_physical().to_numpy().astype(np.int64)

    def _mean_tests(self, measure: str) -> MeanTests:
        return mean_tests(
            self.units[measure].to_numpy(), self._groups(self.units), self.units["#unit"].to_numpy()
        )

    def length_p(self) -> float | None:
        """The p of the labels' units not differing in length; None if there is one label."""
        if len(self.labels) < 2:
            return None
        return any_difference(self.units[LENGTH].to_numpy(), self._groups(self.units))

    def summary(self, correlations: pl.DataFrame) -> pl.DataFrame:
        """`Comparison.summary`."""
        in_order = self.pieces.sort(pl.col("label").cast(pl.Enum(self.labels)), maintain_order=True)
        by_label = in_order.group_by("label", maintain_order=True)
        intervals = (
            None if self.at_equal_length else np.array([self._bootstrap(label) for label in self.labels])
        )
        tables = []
        for place, measure in enumerate(self.measures):
            value = pl.col(measure)
            table = by_label.agg(
                pieces=pl.len().cast(pl.Int64),
                mean=value.mean(),
                ci_low=None,
                ci_high=None,
                sd=value.std(),
                q1=value.quantile(0.25, "linear"),
                median=value.median(),
                q3=value.quantile(0.75, "linear"),
                unit=pl.first("unit"),
                units=pl.n_unique("#unit").cast(pl.Int64),
            )
            if intervals is None:
                means = self._mean_tests(measure).means
                table = table.with_columns(mean=means.value, ci_low=means.low, ci_high=means.high)
            else:
                table = table.with_columns(ci_low=intervals[:, 0, place], ci_high=intervals[:, 1, place])
            tables.append(table.insert_column(0, pl.lit(measure).alias("measure")))

        with_length = pl.concat(
            [
                correlations.filter(other=LENGTH).select("measure", "label", length_rho="rho"),
                correlations.filter(measure=LENGTH).select(measure="other", label="label", length_rho="rho"),
            ]
        )
        summary = pl.concat(tables).join(
            with_length, on=["measure", "label"], how="left", maintain_order="left"
        )
        reason = pl.when(pl.col("pieces") < _LEAST_PIECES).then(pl.lit("too few pieces"))
        return summary.fill_nan(None).select(
            pl.exclude("unit", "units"), reason.alias("reason"), "unit", "units"
        )

    def _bootstrap(self, label: str) -> tuple[Array, Array]:
        """The interval of each measure's mean over a label's pieces, resampling its units whole."""
        rows = self._pieces_of[label,]
        units = rows.group_by("#unit", maintain_order=True).agg(
            pl.mean(*self.measures), pl.len().alias("#size")
        )
        rng = generator(self.seed, label, "bootstrap")
        return bootstrap_interval(units[self.measures].to_numpy(), rng, units["#size"].to_numpy())

    def effects(self) -> pl.DataFrame:
        """`Comparison.effects`."""
        pairs = np.triu_indices(len(self.labels), k=1)
        labels = pl.Series(self.labels)
        groups = self._groups(self.pieces)
        tables = []
        for measure in self.measures:
            values = self.pieces[measure].to_numpy()
            means = np.bincount(groups, values) / np.bincount(groups)
            columns = {
                "label": labels[pairs[0]],
                "other": labels[pairs[1]],
                "difference": means[pairs[0]] - means[pairs[1]],
                "cliffs_delta": cliffs_deltas(values, groups)[pairs],
                "hedges_g": hedges_g(values, groups)[pairs],
            }
            if self.at_equal_length:
                found = self._mean_tests(measure).differences
                columns |= {"difference": found.value[pairs], "p": found.p[pairs]}
                columns |= {"ci_low": found.low[pairs], "ci_high": found.high[pairs]}
            else:
                columns["p"] = rank_tests(self.units[measure].to_numpy(), self._groups(self.units))[pairs]
            tables.append(pl.DataFrame(columns).insert_column(0, pl.lit(measure).alias("measure")))

        table = pl.concat(tables)
        p_holm = pl.Series("p_holm", holm(table["p"].to_numpy()))
        return table.insert_column(table.get_column_index("p") + 1, p_holm).fill_nan(None)

    def correlations(self) -> pl.DataFrame:
        """`Comparison.correlations`."""
        groups = {label: self._pieces_of[label,][self.names].to_numpy() for label in self.labels}
        if len(groups) > 1:
            groups = {EVERY_LABEL: np.vstack(list(groups.values()))} | groups
        rows = []
        for label, values in groups.items():
            rho, p = spearman(values, generator(self.seed, label, "permutation"))
            rows += [
                (
                    label,
                    self.names[first],
                    self.names[second],
                    len(values),
                    rho[first, second],
                    p[first, second],
                )
                for first, second in combinations(range(len(self.names)), 2)
            ]
        return pl.DataFrame(rows, _CORRELATION_COLUMNS, orient="row").fill_nan(None)
