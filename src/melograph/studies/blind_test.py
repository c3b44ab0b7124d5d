"""The essay "Musical style as a first-order graph", on what a memoryless graph cannot do."""

from typing import get_args

import polars as pl

import melograph as mg
from melograph._util.workers import thread_map
from melograph.choices import GeneratorName
from melograph.io.builtin import SIX
from melograph.studies.study import Claim, Study, verdict

TRIALS = 300


def reproduce(*, scores: mg.Corpus | None = None, seed: int = 0, jobs: int | None = None) -> Study:
    corpus, names = scores or mg.read([f"corpus:{name}" for name in SIX], jobs=jobs), get_args(GeneratorName)

    def test(generator: GeneratorName) -> mg.Outcome:
        trials = mg.blind_trials(corpus, generator=generator, trials=TRIALS, seed=seed)
        return trials.score(mg.statistical_answers(trials))

    outcomes = dict(zip(names[::-1], thread_map(test, names[::-1], jobs), strict=True))
    summary = pl.concat(
        outcomes[name].summary.insert_column(0, pl.lit(name).alias("generator")) for name in names
    )
    rows = summary.rows_by_key(["generator", "condition"], named=True, unique=True)
    first, control, mixture = (
        rows["first-order", "test"],
        rows["first-order", "control"],
        rows["mixture", "test"],
    )

    def share(row: dict[str, float]) -> str:
        return f"{row['accuracy']:.0%} ({row['ci_low']:.0%} to {row['ci_high']:.0%})"

    copies = f"{mixture['copied_other']:.1f} notes against {mixture['copied_real']:.1f}"
    claims = [
        Claim(
            "a judge spots first-order melodies",
            "96% to 100%",
            share(first),
            verdict(first["ci_high"] >= 0.96, first["accuracy"] >= 0.8),
        ),
        Claim(
            "real against real is at chance",
            "60%",
            share(control),
            verdict(control["ci_low"] <= 0.5 <= control["ci_high"]),
        ),
        Claim(
            "knowing its place in the piece narrows the gap",
            "implied",
            share(mixture),
            verdict(mixture["ci_high"] < first["ci_low"]),
        ),
        Claim(
            "without copying more than real pieces do",
            "not said",
            copies,
            verdict(mixture["copied_other"] <= mixture["copied_real"]),
        ),
    ]
    tests = pl.concat(
        o.table.filter(condition="test").with_columns(generator=pl.lit(name)) for name, o in outcomes.items()
    )
    by_label = tests.pivot("generator", index="label", values="correct", aggregate_function="mean").sort(
        "label"
    )
    note = "The source's judge was a language model. This one is statistical; `blind-test --judge llm` uses a model."
    return Study(
        "The blind test", claims, [note], {"By generator": summary, "Share spotted, by label": by_label}
    )
