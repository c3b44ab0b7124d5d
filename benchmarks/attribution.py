"""Haydn or Mozart, Josquin or not, and whether the p-values and the verdicts can be trusted.

python benchmarks/attribution.py HM285_FOLDER JRP_FOLDER CHORALE_FOLDER
"""

import logging
import sys

import numpy as np
import polars as pl
from scipy.stats import kstest

import melograph as mg

SEEDS = range(5)
EDGES = [0, 0.05, 0.1, 0.25, 0.5, 0.75, 1]


def accuracy(name, corpus):
    runs = [mg.classify(corpus, seed=seed) for seed in SEEDS]
    baselines = {
        key: np.mean([run.balanced_baselines[key] for run in runs]) for key in runs[0].balanced_baselines
    }
    works = pl.concat(mg.work_verdicts(run.table, corpus) for run in runs)
    by_work = (
        works.group_by("label").agg(right=(pl.col("label") == pl.col("predicted")).mean())["right"].mean()
    )
    balanced = [run.balanced_accuracy for run in runs]
    shuffled = np.mean(mg.classify(corpus, permutations=20).shuffled)
    print(
        f"{name}, {len(corpus)} pieces: {np.mean(balanced):.1%} ({min(balanced):.1%} to {max(balanced):.1%})"
    )
    print(
        f"  by work {by_work:.1%}; shuffled {shuffled:.1%};",
        *(f"{key} {value:.1%}" for key, value in baselines.items()),
    )
    return runs[0].table


def own_p_values(corpus, table):
    """Each piece under its own label, in a model of the other folds."""
    folds = table["fold"].to_numpy()
    verdicts = pl.concat(
        [mg.train_style(corpus[folds != k]).predict(corpus[folds == k]) for k in np.unique(folds)],
        how="diagonal",
    )
    p_values = np.array([row[f"typical_{row['label']}"] for row in verdicts.iter_rows(named=True)])
    shares = np.histogram(p_values, EDGES)[0].cumsum() / len(p_values)
    print(
        f"  own pieces unfamiliar {verdicts['unfamiliar'].mean():.1%}; p under {EDGES[1:]}: {shares.round(3)}"
    )
    print(f"  Kolmogorov-Smirnov p {kstest(p_values, 'uniform').pvalue:.2f}")


if __name__ == "__main__":
    logging.disable()
    quartets, masters, chorales = map(mg.read, sys.argv[1:])
    own_p_values(quartets, accuracy("Haydn or Mozart", quartets))
    is_secure = pl.col("attribution_level").str.starts_with("1").fill_null(pl.col("label") != "Jos")
    secure = masters.filter(is_secure)
    own_p_values(secure, accuracy("Josquin, Ockeghem or La Rue", secure))
    print(mg.classify(secure, within="genre,parts", folds=3))
    model = mg.train_style(secure)
    for name, strangers in {"chorales": chorales, "Palestrina": mg.read("corpus:palestrina")}.items():
        flags = model.predict(strangers)["unfamiliar"]
        # The first half of each had a say in the design of the p-values.
        print(f"  {name} unfamiliar: {flags.mean():.1%}; second half {flags[len(flags) // 2 :].mean():.1%}")
    print(
        f"Under corpus:six, quartets unfamiliar: {mg.six_styles().predict(quartets)['unfamiliar'].mean():.1%}"
    )
