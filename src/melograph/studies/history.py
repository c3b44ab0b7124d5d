"""Three claims about the history of music, tested at equal length and with composers as the units."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import polars as pl

import melograph as mg
from melograph._util.arrays import ratio
from melograph._util.errors import MelographError, UsageError
from melograph.comparison.timeline import dated
from melograph.comparison.words import amount, p_in_words
from melograph.corpus.identity import composers
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.stats.groups import holm
from melograph.stats.intervals import SIGNIFICANCE
from melograph.studies.study import NOT_TESTED, Claim, Panel, Study, verdict

HAS_FIGURES = True

_MEASURES = ["entropy", "kl_divergence"]
_TRITONE = 6
_SHARE = "tritones (%)"
_SPREAD = "spread of tritones (%)"
# A composer gets a row of his or her own from so many works.
_LEAST_WORKS_OF_A_LIFE = 8
_NOT_SUPPORTED = "not supported"
_RISES = 1
_FALLS = -1
# Each claim, with its source, the measure that tests it and the way in which that should go.
_OF_HISTORY = [
    ("networks have grown simpler: less entropy", "Di Marco et al. 2025", "entropy", _FALLS),
    ("and fewer notes", "Di Marco et al. 2025", "nodes", _FALLS),
]
_OF_TRITONES = [("rare dissonant intervals grew commoner", "Nakamura and Kaneko 2019", _SHARE, _RISES)]
_OF_THEIR_SPREAD = [("and pieces came to differ more in them", "Nakamura and Kaneko 2019", _SPREAD, _RISES)]
_OF_LIVES = [
    ("a composer's music gains entropy with age", "asked by Kulkarni et al. 2024", "entropy", _RISES),
    ("and loses divergence", "asked by Kulkarni et al. 2024", "kl_divergence", _FALLS),
]
_NOTES = [
    'A claim is "not supported" if its interval includes no change, and "does not hold" if the change goes the other way.',
    "The first two sources are tested as their abstracts put them, with our measures and not theirs. A window that "
    "ranges over more notes leaves each by fewer ways, so less entropy with more nodes is no simpler. "
    "The dissonance is the tritone, as a share of the moves in each part's top line. Its spread is a "
    "piece's distance from the curve, allowing for the noise of short pieces.",
    "Date goes with genre and instruments too, which no statistic here can remove.",
]


def reproduce(*, scores: CorpusLike | None = None, seed: int = 0, jobs: int | None = None) -> Study:
    """Test the claims on dated scores. Those that need more composers or dates than there are stay untested."""
    if scores is None:
        raise UsageError(
            "the history study needs scores with dates and composers, and no built-in corpus has dates"
        )
    corpus = as_corpus(scores)
    corpus = corpus[dated(corpus.pieces)["year_from"].is_not_null().to_numpy()]
    table = _pieces(corpus, seed, jobs)

    history = _trend(table, ["entropy", "nodes"], seed, unit="composer")
    tritones = _trend(table, [_SHARE], seed, unit="composer")
    spread = tritones
    if isinstance(tritones, mg.Trend):
        spread = _trend(_with_spread(table, tritones), [_SPREAD], seed, unit="composer", adjust="noise")
    lives = _trend(table, _MEASURES, seed, within="composer")

    tests = [(history, _OF_HISTORY), (tritones, _OF_TRITONES), (spread, _OF_THEIR_SPREAD), (lives, _OF_LIVES)]
    claims = [_judged(trend, *claim) for trend, its_claims in tests for claim in its_claims]
    panels: dict[str, list[Panel]] = {}
    for trend, _ in tests:
        if isinstance(trend, mg.Trend):
            plots = [partial(mg.plot_trend, trend, name) for name in trend.summary["measure"]]
            panels.setdefault("Through a life" if trend.within else "Through history", []).extend(plots)
    each_life = _each_life(table, seed)
    tables = (
        {"Change a decade in each composer's life, with works as the units": each_life}
        if each_life.height
        else {}
    )
    return Study("Music through history", claims, _NOTES, tables, panels)


def _pieces(corpus: mg.Corpus, seed: int, jobs: int | None) -> pl.DataFrame:
    """A row for each piece: its metadata, its measures at equal length and its share of tritones."""
    measured = mg.analyze(corpus, match_length=True, seed=seed, jobs=jobs).select(*_MEASURES, "nodes")
    moves = mg.to_sequences(corpus, view="interval", lines="parts", spell=False)
    semitones = np.abs(moves.alphabet.to_numpy()[moves.symbols])
    n_moves = np.bincount(moves.owners, semitones > 0, len(corpus))
    n_tritones = np.bincount(moves.owners, semitones % 12 == _TRITONE, len(corpus))
    table = corpus.pieces.with_columns(composers(corpus.pieces)).hstack(measured)
    # The sampling error of a share falls with the root of its count.
    noise = ratio(np.ones(len(corpus)), np.sqrt(n_moves))
    return table.with_columns(pl.Series(_SHARE, 100 * ratio(n_tritones, n_moves)), noise=noise)


def _with_spread(table: pl.DataFrame, tritones: mg.Trend) -> pl.DataFrame:
    years = dated(table).select(pl.mean_horizontal("year_from", "year_to")).to_series()
    usual = np.interp(years, tritones.curves["time"], tritones.curves["value"])
    return table.with_columns((pl.col(_SHARE) - pl.Series(np.asarray(usual))).abs().alias(_SPREAD))


def _trend(table: pl.DataFrame, measures: list[str], seed: int, **options: Any) -> mg.Trend | str:
    """A trend, or what is missing for one."""
    try:
        return mg.trend_table(table.fill_nan(None).drop_nulls(measures), measures, seed=seed, **options)
    except MelographError as error:
        # The advice that follows is for the options of `trend`.
        return str(error).partition(";")[0]


def _judged(trend: mg.Trend | str, claim: str, source: str, measure: str, direction: int) -> Claim:
    if isinstance(trend, str):
        return Claim(claim, source, trend, NOT_TESTED)
    found = trend.summary.filter(measure=measure).row(0, named=True)
    if found["ci_low"] is None:
        return Claim(claim, source, "the values do not vary", NOT_TESTED)
    ours = (
        f"slope {amount(found['slope'], measure, '+.2g')} a decade ({found['ci_low']:+.2g} to {found['ci_high']:+.2g}; "
        f"{p_in_words(found['p'])}; {found['units']} {found['unit']}s)"
    )
    is_clear = found["p"] < SIGNIFICANCE
    return Claim(claim, source, ours, verdict(direction * found["slope"] > 0) if is_clear else _NOT_SUPPORTED)


def _each_life(table: pl.DataFrame, seed: int) -> pl.DataFrame:
    """The slopes of each composer who has works enough, corrected over them all."""
    tables = []
    for (composer,), pieces in (
        table.drop_nulls("composer").sort("composer").group_by("composer", maintain_order=True)
    ):
        life = _trend(pieces, _MEASURES, seed)
        if isinstance(life, mg.Trend) and life.works.height >= _LEAST_WORKS_OF_A_LIFE:
            columns = ("works", "measure", "slope", "ci_low", "ci_high", "p")
            tables.append(life.summary.select(pl.lit(composer).alias("composer"), *columns))
    if not tables:
        return pl.DataFrame()
    lives = pl.concat(tables)
    return lives.with_columns(p_holm=holm(lives["p"].to_numpy())).fill_nan(None)
