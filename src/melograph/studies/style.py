"""The essay "Musical style as a first-order graph": 144 numbers name the corpus."""

import numpy as np
import polars as pl

import melograph as mg
from melograph._util.arrays import Array
from melograph.studies.study import Claim, Study, judged

HAS_FIGURES = False
_PUBLISHED_ACCURACY = 0.709
_PUBLISHED_MAJORITY = 0.2
# In per cent. A row for each true label, and in the same order a column for each label given.
_PUBLISHED_CONFUSION = {
    "bach": (66, 9, 2, 20, 2, 2),
    "essen": (16, 62, 2, 4, 13, 4),
    "monteverdi": (1, 4, 80, 11, 0, 3),
    "palestrina": (20, 4, 0, 71, 2, 3),
    "ryans": (4, 8, 0, 2, 82, 2),
    "trecento": (5, 4, 0, 19, 5, 67),
}
_LABELS = list(_PUBLISHED_CONFUSION)
# The cells that are tested: a true label, and the one that it is taken for.
_TESTED_CONFUSIONS = (
    ("bach", "palestrina"),
    ("palestrina", "bach"),
    ("essen", "ryans"),
    ("trecento", "palestrina"),
    ("monteverdi", "ryans"),
    ("ryans", "monteverdi"),
)
# How far ours may lie from the source's, whose sample is another: as a share, and in points of per cent.
_MAJORITY_MARGIN = 0.02
_CONFUSION_MARGIN = 5
_NOTE = (
    "The source has 1,000 pieces and corpus:six has 952: 200 each of Bach, Palestrina, Essen and Ryan's, "
    "all 103 Trecento pieces and all 49 Monteverdi scores. Monteverdi's folder also holds 48 harmonic "
    "analyses (.rntxt), which would make exactly 1,000, so the source very likely counted them. They are "
    "not melodies and are left out, which is why our Monteverdi recall is lower."
)


def reproduce(*, seed: int = 0, jobs: int | None = None) -> Study:
    """Classify corpus:six from the table of degrees alone, in random folds as the source does."""
    corpus = mg.read("corpus:six", jobs=jobs)
    evaluation = mg.classify(corpus, features="first-order", split="random", seed=seed)
    accuracy = evaluation.accuracy
    majority = evaluation.baselines["majority"]
    percent = 100 * evaluation.confusion().select(_LABELS).to_numpy()
    # Two standard errors of the difference between two samples of this size.
    margin = 2 * np.sqrt(2 * accuracy * (1 - accuracy) / len(corpus))
    claims = [
        judged(
            "144 numbers name the corpus",
            published=f"{_PUBLISHED_ACCURACY:.1%}",
            ours=f"{accuracy:.1%}",
            holds=abs(accuracy - _PUBLISHED_ACCURACY) < margin,
        ),
        judged(
            "majority baseline",
            published=f"{_PUBLISHED_MAJORITY:.0%}",
            ours=f"{majority:.1%}",
            holds=abs(majority - _PUBLISHED_MAJORITY) < _MAJORITY_MARGIN,
        ),
        *(_confusion_claim(percent, true, given) for true, given in _TESTED_CONFUSIONS),
    ]
    tables = {"Confusion, % (published)": _beside_published(percent)}
    return Study("Musical style as a first-order graph", claims, [_NOTE], tables)


def _confusion_claim(percent: Array, true: str, given: str) -> Claim:
    published = _PUBLISHED_CONFUSION[true][_LABELS.index(given)]
    ours = percent[_LABELS.index(true), _LABELS.index(given)]
    gap = abs(ours - published)
    return judged(
        f"{true} is taken for {given}",
        published=f"{published}%",
        ours=f"{ours:.0f}%",
        holds=gap <= _CONFUSION_MARGIN,
        partly=gap <= published / 2,
    )


def _beside_published(percent: Array) -> pl.DataFrame:
    rows = []
    for (label, published), ours in zip(_PUBLISHED_CONFUSION.items(), percent, strict=True):
        cells = [f"{own:.0f} ({theirs})" for own, theirs in zip(ours, published, strict=True)]
        rows.append([label, *cells])
    return pl.DataFrame(rows, ["true label", *_LABELS], orient="row")
