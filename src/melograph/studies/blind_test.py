"""The essay "Musical style as a first-order graph", on what a memoryless graph cannot do."""

from __future__ import annotations

from typing import get_args

import polars as pl

import melograph as mg
from melograph._util.workers import thread_map
from melograph.choices import GeneratorName
from melograph.io.inputs import CorpusLike
from melograph.studies.sources import SIX_COLLECTIONS, scores_or
from melograph.studies.study import Claim, Study, judged

HAS_FIGURES = False
# The built-in corpora have excerpts for most of these, which gives an interval of about 6 points either way.
TRIALS = 300
# The essay's lowest rate of spotting, and one that is still far above chance.
_PUBLISHED_RATE = 0.96
_HIGH_RATE = 0.8
_CHANCE = 0.5
_NOTE = (
    "The source's judge was a language model. This one is statistical, though a blind test can ask a model."
)


def reproduce(*, scores: CorpusLike | None = None, seed: int = 0, jobs: int | None = None) -> Study:
    """Let the statistical judge tell real melodies from those of each generator."""
    corpus = scores_or(scores, SIX_COLLECTIONS, jobs)

    def outcome_of(generator: GeneratorName) -> mg.Outcome:
        trials = mg.blind_trials(corpus, generator=generator, trials=TRIALS, seed=seed)
        return trials.score(mg.statistical_answers(trials))

    generators = get_args(GeneratorName)
    slowest_first = generators[::-1]
    outcomes = dict(zip(slowest_first, thread_map(outcome_of, slowest_first, jobs), strict=True))
    summary = pl.concat(
        outcomes[name].summary.select(pl.lit(name).alias("generator"), pl.all()) for name in generators
    )
    tests = pl.concat(
        outcome.table.filter(condition="test").with_columns(generator=pl.lit(name))
        for name, outcome in outcomes.items()
    )
    by_label = tests.pivot("generator", index="label", values="correct", aggregate_function="mean")
    tables = {"By generator": summary, "Share spotted, by label": by_label.sort("label")}
    return Study("The blind test", _claims(summary), [_NOTE], tables)


def _claims(summary: pl.DataFrame) -> list[Claim]:
    rows = summary.rows_by_key(["generator", "condition"], named=True, unique=True)
    first_order = rows["first-order", "test"]
    control = rows["first-order", "control"]
    mixture = rows["mixture", "test"]
    return [
        judged(
            "a judge spots first-order melodies",
            published="96% to 100%",
            ours=_with_interval(first_order),
            holds=first_order["ci_high"] >= _PUBLISHED_RATE,
            partly=first_order["accuracy"] >= _HIGH_RATE,
        ),
        judged(
            "real against real is at chance",
            published="60%",
            ours=_with_interval(control),
            holds=control["ci_low"] <= _CHANCE <= control["ci_high"],
        ),
        judged(
            "knowing its place in the piece narrows the gap",
            published="implied",
            ours=_with_interval(mixture),
            holds=mixture["ci_high"] < first_order["ci_low"],
        ),
        judged(
            "without copying more than real pieces do",
            published="not said",
            ours=f"{mixture['copied_other']:.1f} notes against {mixture['copied_real']:.1f}",
            holds=mixture["copied_other"] <= mixture["copied_real"],
        ),
    ]


def _with_interval(row: dict[str, float]) -> str:
    return f"{row['accuracy']:.0%} ({row['ci_low']:.0%} to {row['ci_high']:.0%})"
