"""Why a row of measures has missing values."""

from collections.abc import Collection

import polars as pl

from melograph.measures.catalogue import MEASURES
from melograph.measures.options import NULL_MODELS


def reason(columns: Collection[str], length: int | None) -> pl.Expr:
    """For a table of `analyze` with these columns, the first reason that applies to each row, or null.

    `length` is that of the windows, if the table is at equal length.
    """

    def lacks(*names: str) -> pl.Expr:
        return pl.any_horizontal(
            pl.lit(False), *(pl.col(name).is_null() for name in names if name in columns)
        )

    def lacks_for_nulls(statistic: str, *names: str) -> pl.Expr:
        return lacks(*(f"{name}_{model}_{statistic}" for name in names for model in NULL_MODELS))

    lack = f"no line of {length} notes" if length else "no transition between different notes"
    reasons = {
        f"too short: {lack}": pl.col("transitions") == 0,
        "too short: no note is returned to by way of another": pl.col("nodes") == 0,
        "too large: the stationary distribution did not converge": lacks("entropy"),
        "too large: divergence is past its limit on nodes x edges": lacks("kl_divergence"),
        "too large for null models": lacks_for_nulls("p", "entropy"),
        "no z: the null graphs all give one value": lacks_for_nulls("z", "entropy", "kl_divergence"),
        # Shuffling the counts never changes clustering, which needs no remark.
        "no z for clustering: the null graphs all give one value": lacks(
            "clustering_random_z", "clustering_rewired_z"
        ),
        "too large for the spectral gap or efficiency": lacks("spectral_gap", "global_efficiency"),
        "no core: the graph is complete, or has under four nodes": lacks("core_periphery"),
        "no revisit rate: a matrix records no visits": lacks("revisit_rate"),
    }
    reasons |= {
        "one layer: there is nothing to couple": pl.col("layers") < 2
        if "layers" in columns
        else pl.lit(False),
        "no overlap or reducibility: the layers share no nodes": lacks("edge_overlap"),
    }
    reasons |= {
        f"no {name}: it is not defined for this graph": lacks(name) for name in MEASURES if name in columns
    }
    return pl.coalesce(pl.when(applies).then(pl.lit(words)) for words, applies in reasons.items())
