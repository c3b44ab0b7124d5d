"""How far length still sways the measures, and how often the tests err.

python benchmarks/length.py halves INPUT...    the shift of each measure when pieces are cut in half
python benchmarks/length.py errors             false alarms, power and coverage, by simulation
python benchmarks/length.py speed INPUT        `trend` and `compare` beside statsmodels and SciPy
"""

import argparse
import logging
from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl
from clock import report, wall_seconds

import melograph as mg
from melograph.measures.catalogue import MAIN_MEASURES

RUNS = 400
N_NOTES = 10  # in the scale of the simulated melodies
FLUTTER = 0.3  # the chance that a simulated melody leaps at random


def halves(path):
    """Whole pieces and their halves are measured in one run, and so at one length."""
    whole = mg.read(path).unfolded()
    middle = (np.maximum.reduceat(whole.notes["onset"], whole.notes.offsets[:-1]) // 2)[whole.notes.owners]
    is_early = whole.notes["onset"] <= middle
    cuts = [whole, *(replace(whole, notes=whole.notes.filter(keep)) for keep in (is_early, ~is_early))]
    both = mg.Corpus.concat([cut.with_columns(label=pl.lit(str(place))) for place, cut in enumerate(cuts)])
    for match_length in (False, True):
        table = mg.analyze(both, match_length=match_length)
        full, first, second = table.select(MAIN_MEASURES).to_numpy().reshape(3, len(whole), -1)
        shifts = [np.nanmean(half - full, axis=0) / np.nanstd(full, axis=0) for half in (first, second)]
        largest = [np.abs(shift).max() for shift in (*shifts, np.mean(shifts, axis=0))]
        measured = [np.isfinite(part[:, 0]).mean() for part in (full, first, second)]
        length = table["transitions"].max() + 1 if match_length else "whole"
        print(
            f"| {path} | {len(whole):,} | {length} |", *(f"{value:.2f} |" for value in (*largest, *measured))
        )


def melodies(rng, lengths, flutters):
    """Random walks by step on a ring of notes, each with its own chance of a leap."""
    tunes = []
    for length, flutter in zip(lengths, flutters, strict=True):
        moves = np.where(
            rng.random(length) < flutter, rng.integers(1, N_NOTES, length), rng.choice([-1, 1], length)
        )
        tunes.append((np.cumsum(moves) % N_NOTES).tolist())
    return mg.Sequences.from_lists(tunes)


def with_facts(tunes, **facts):
    return replace(
        tunes, pieces=tunes.pieces.with_columns(**{name: pl.Series(v) for name, v in facts.items()})
    )


def labels_by_length(rng):
    tunes = with_facts(melodies(rng, [40] * 30 + [400] * 30, [FLUTTER] * 60), label=["a"] * 30 + ["b"] * 30)
    effects = mg.compare(tunes).effects
    return {"whole": effects["p"], "equal": effects["p_equal"]}


def dates_by_length(rng):
    years = rng.integers(1700, 1900, 60)
    tunes = with_facts(melodies(rng, 40 + 2 * (years - 1700), [FLUTTER] * 60), date=years.astype(str))
    whole = mg.analyze(tunes)
    found = mg.trend(tunes).summary
    return {"whole": mg.trend_table(whole).summary["p"], "equal": found["p"], "change": found["change_p"]}


def composers(rng, n_composers=12, slope=0.0, step=0.0, within=0.0):
    """Composers of five works with three movements, but the last has 100. Each level has a spread of 1."""
    composer = np.repeat(np.arange(n_composers), [5] * (n_composers - 1) + [100])
    birth = np.sort(rng.integers(1650, 1900, n_composers))[composer]
    age = rng.integers(20, 60, len(composer))
    year = birth + age
    value = rng.normal(size=n_composers)[composer] + rng.normal(size=len(composer))
    value += slope * year / 10 + within * age / 10 + step * (year > 1815)
    table = pl.DataFrame({"composer": composer.astype(str), "date": year, "birth": birth, "value": value})
    table = table.with_columns(label=pl.Series(np.where(composer < n_composers / 2, "early", "late")))
    table = pl.concat([table.with_row_index("work")] * 3).with_row_index("piece").with_columns(transitions=99)
    return table.with_columns(pl.col("value") + pl.Series(rng.normal(size=table.height)))


def prolific_label(rng, difference=0.0):
    table = composers(rng).with_columns(pl.col("value") + difference * (pl.col("label") == "early"))
    found = mg.compare_table(table, "value", length=32).effects
    naive = mg.compare_table(table, "value", length=32, unit="piece").effects
    return {"pieces": naive["p"], "composers": found["p"], "missed": missed(found, difference)}


def prolific_date(rng, **planted):
    table = composers(rng, **planted)
    options = {"within": "composer"} if "within" in planted else {}
    found = mg.trend_table(table, "value", **options).summary
    naive = mg.trend_table(table, "value", unit="piece", **options).summary
    truth = planted.get("within", planted.get("slope", 0))
    return {
        "pieces": naive["p"],
        "composers": found["p"],
        "missed": missed(found, truth),
        "change": found["change_p"],
    }


def missed(found, truth):
    """As a p: 0 where the interval misses the truth."""
    return ((found["ci_low"] <= truth) & (truth <= found["ci_high"])).cast(pl.Float64)


def errors():
    """Each figure is the share of runs with p < 0.05, or in which the 95% interval missed."""
    cases = {
        "labels that differ in length": labels_by_length,
        "dates that differ in length": dates_by_length,
        "labels, a prolific composer": prolific_label,
        "labels, a planted difference of 2.5": lambda rng: prolific_label(rng, 2.5),
        "dates, a prolific composer": prolific_date,
        "dates, 6 composers": lambda rng: prolific_date(rng, n_composers=6),
        "dates, 30 composers": lambda rng: prolific_date(rng, n_composers=30),
        "a planted slope of 0.2": lambda rng: prolific_date(rng, slope=0.2),
        "a planted step of 4, 30 composers": lambda rng: prolific_date(rng, n_composers=30, step=4),
        "within composers, nothing": lambda rng: prolific_date(rng, within=0),
        "within composers, a planted slope of 0.5": lambda rng: prolific_date(rng, within=0.5),
    }
    for name, case in cases.items():
        runs = [case(np.random.default_rng(seed)) for seed in range(RUNS)]
        shares = {key: (pl.concat(run[key] for run in runs) < 0.05).mean() or 0 for key in runs[0]}
        print(f"| {name} |", *(f"{key} {share:.1%} |" for key, share in shares.items()), flush=True)


def speed(path):
    import statsmodels.formula.api as models
    from scipy.stats import mannwhitneyu

    corpus = mg.read(path)
    table = corpus.pieces.hstack(mg.analyze(corpus, match_length=True).drop("piece", "label")).drop_nulls(
        "entropy"
    )
    if corpus.pieces["date"].count():
        print(f"trend: {wall_seconds(lambda: mg.trend(corpus)):.2f} s")
        frame = mg.to_pandas(
            table.drop_nulls(["year_from", "composer"]).select("year_from", "composer", *MAIN_MEASURES)
        )

        def mixed():
            return [models.mixedlm(f"{m} ~ year_from", frame, groups="composer").fit() for m in MAIN_MEASURES]

        report(
            "trends",
            wall_seconds(lambda: mg.trend_table(table)),
            "statsmodels, slopes alone",
            wall_seconds(mixed),
        )
    print(f"compare: {wall_seconds(lambda: mg.compare(corpus)):.2f} s")
    groups = [rows.select(MAIN_MEASURES).to_numpy() for rows in table.partition_by("label")]

    def pairs():
        return [mannwhitneyu(a, b) for a, b in combinations(groups, 2)]

    report(
        "labels", wall_seconds(lambda: mg.compare_table(table)), "SciPy, tests alone", wall_seconds(pairs, 1)
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("job", choices=["halves", "errors", "speed"])
    parser.add_argument("inputs", nargs="*")
    arguments = parser.parse_args()
    logging.getLogger("melograph").setLevel(logging.ERROR)
    if arguments.job == "errors":
        errors()
    for one in arguments.inputs:
        {"halves": halves, "speed": speed}[arguments.job](one)
