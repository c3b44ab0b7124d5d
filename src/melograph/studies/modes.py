"""The essay "Musical style as a first-order graph", on pentatonic modes."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

import melograph as mg
from melograph.io.inputs import CorpusLike
from melograph.studies.sources import scores_or
from melograph.studies.study import Claim, Panel, Study, judged, share_claim

if TYPE_CHECKING:
    from matplotlib.axes import Axes

HAS_FIGURES = True
_PUBLISHED_TONES = 5
_PUBLISHED_GAP = 10
# Looser than usual, since with five tones p cannot be much below 0.04.
_ALIKE_BELOW_P = 0.1


def reproduce(*, scores: CorpusLike | None = None, seed: int = 0, jobs: int | None = None) -> Study:
    """Find the modes of Han Chinese folk songs, and test whether they are one graph."""
    found = mg.modes(scores_or(scores, "corpus:han", jobs), seed=seed)
    times = found.degrees.group_by("mode", "pieces", maintain_order=True).agg(
        tones=pl.col("structural").sum(),
        rarest_structural=pl.col("return_time").filter("structural").max(),
        commonest_other=pl.col("return_time").filter(~pl.col("structural")).min(),
    )
    claims = [*_scale_claims(times), *_rotation_claims(found.rotations), *_pooling_claims(found.pooling)]
    note = (
        f"{found.pieces['mode'].count():,} of {found.pieces.height:,} tunes fit a mode; choosing them widens the gap. "
        "Five tones have only 24 cyclic orders, so p cannot be much below 0.04. "
        "Mere motion by step would also make the modes' graphs alike."
    )
    panels: list[Panel] = [lambda axes: mg.plot_return_times(found.degrees, axes)]
    panels += [partial(_draw_mode, found, place) for place in range(len(found.graphs))]
    tables = {
        "Return times, in notes": times,
        "Rotations": found.rotations,
        "Held-out bits a note": found.pooling,
    }
    return Study("Modes as one graph", claims, [note], tables, {"Modes": panels})


def _scale_claims(times: pl.DataFrame) -> list[Claim]:
    n_tones = times["tones"][0]
    stand_apart = judged(
        "five tones stand apart, with no scale supplied",
        published=str(_PUBLISHED_TONES),
        ours=str(n_tones),
        holds=n_tones == _PUBLISHED_TONES,
    )
    if not n_tones:
        return [stand_apart]

    gaps = (times["commonest_other"] / times["rarest_structural"]).drop_nulls()
    narrowest = gaps.to_numpy().min(initial=np.inf)
    far_rarer = judged(
        "the rest return far more rarely, in every mode",
        published=f"{_PUBLISHED_GAP} times",
        ours="they never return" if gaps.is_empty() else f"at least {narrowest:.1f} times",
        holds=narrowest >= _PUBLISHED_GAP,
        partly=narrowest >= _PUBLISHED_GAP / 2,
    )
    return [stand_apart, far_rarer]


def _rotation_claims(rotations: pl.DataFrame) -> list[Claim]:
    one_graph = f"pairs of modes are one graph under a rotation (p < {_ALIKE_BELOW_P})"
    by_finals = "the rotation is the one that lines up the finals"
    return [
        share_claim(one_graph, rotations, pl.col("p") < _ALIKE_BELOW_P, "approximately"),
        share_claim(by_finals, rotations, pl.col("rotation") == 0, "not said"),
    ]


def _pooling_claims(pooling: pl.DataFrame) -> list[Claim]:
    if pooling.is_empty():
        return []
    bits = pooling.row(0, named=True)
    return [
        judged(
            f"pooling by the {way} helps, at one tune a mode",
            published="it would",
            ours=f"{bits[f'pooled_by_{way}']:.3f} bits against {bits['alone']:.3f}",
            holds=bits[f"pooled_by_{way}"] < bits["alone"],
        )
        for way in ("final", "collection")
    ]


def _draw_mode(found: mg.Modes, place: int, axes: Axes) -> None:
    mg.plot_network(found.graphs[place], axes)
