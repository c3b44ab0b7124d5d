"""The essay "Musical style as a first-order graph", on key regions as communities."""

from functools import partial
from typing import TYPE_CHECKING, get_args

import polars as pl

import melograph as mg
from melograph.choices import KeyMethod
from melograph.studies.study import Claim, Panel, Study, judged
from melograph.tonal_analysis.scoring import SCORES

if TYPE_CHECKING:
    from matplotlib.axes import Axes

HAS_FIGURES = True
# The essay's range of AMI at order 2, and what we take for its "about 0".
_PUBLISHED_LOW = 0.16
_PUBLISHED_HIGH = 0.32
_ABOUT_ZERO = 0.1
_NOTE = "AMI rewards any division into stretches of time, so a method shows keys only as far as it beats equal blocks."


def reproduce(*, seed: int = 0, jobs: int | None = None) -> Study:
    """Score communities and the tracker against the built-in analyses."""
    annotations = mg.built_in_annotations()
    scores = {
        "communities, order 1": mg.score_keys(annotations, method="communities", order=1, seed=seed),
        "communities, order 2": mg.score_keys(annotations, method="communities", order=2, seed=seed),
        "tracker": mg.score_keys(annotations, seed=seed),
    }
    means = pl.concat(_means_by_label(table, method) for method, table in scores.items())
    means = means.sort("label", maintain_order=True)

    example = annotations.corpus[0]
    panels: list[Panel] = [partial(_draw_keys, example, method, seed) for method in get_args(KeyMethod)]
    claims = _claims(means.filter(label="bach"))
    return Study(
        "Key regions from graphs", claims, [_NOTE], {"Means over pieces": means}, {"Key regions": panels}
    )


def _means_by_label(scores: pl.DataFrame, method: str) -> pl.DataFrame:
    by_label = scores.filter("fits").group_by("label")
    return by_label.agg(pl.lit(method).alias("method"), pl.len().alias("pieces"), pl.mean(*SCORES))


def _claims(chorales: pl.DataFrame) -> list[Claim]:
    first_order, second_order, tracker = chorales.iter_rows(named=True)
    return [
        judged(
            "order 1 shows no keys in chorales (AMI)",
            published="about 0",
            ours=f"{first_order['ami']:.2f}",
            holds=first_order["ami"] < _ABOUT_ZERO,
        ),
        judged(
            "order 2 does",
            published=f"{_PUBLISHED_LOW} to {_PUBLISHED_HIGH}",
            ours=f"{second_order['ami']:.2f}",
            holds=_PUBLISHED_LOW <= second_order["ami"] <= _PUBLISHED_HIGH,
        ),
        _beats("order 2 beats the same method on shuffled notes", second_order, "ami_shuffled"),
        _beats("order 2 beats equal blocks of time", second_order, "ami_blocks"),
        _beats("the tracker beats equal blocks of time", tracker, "ami_blocks"),
    ]


def _beats(claim: str, means: dict[str, float], control: str) -> Claim:
    ours = f"{means['ami']:.2f} against {means[control]:.2f}"
    return judged(claim, "no such control", ours, means["ami"] > means[control])


def _draw_keys(piece: mg.Corpus, method: KeyMethod, seed: int, axes: "Axes") -> None:
    mg.plot_keys(mg.keys(piece, method=method, per_note=True, seed=seed), axes).set_title(method)
