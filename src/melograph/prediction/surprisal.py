"""`surprisal`: how unexpected each note of a melody is."""

from collections.abc import Iterator
from typing import get_args

import numpy as np
import polars as pl

from melograph._util.arrays import Array
from melograph._util.errors import MelographError, UsageError, check_at_least, check_choice
from melograph._util.seeds import seeds_for
from melograph._util.workers import thread_map, worker_count
from melograph.choices import Given, LinesName, PredictorName
from melograph.corpus.corpus import Corpus
from melograph.corpus.table import located_notes
from melograph.features.melodies import Melodies, melody_lines
from melograph.notices import Notice, tell
from melograph.prediction.mixture import Mixture
from melograph.prediction.ppm import PartialMatcher, PPMSettings
from melograph.prediction.predictor import Prediction, Predictor
from melograph.stats.folds import assign_folds

# Each thread of a cross-validation counts the corpus for itself, so large ones use only one.
_NOTES_TO_SHARE = 200_000


def counted(melodies: Melodies, predictor: PredictorName | PPMSettings, given: Given) -> Predictor:
    if isinstance(predictor, PPMSettings):
        return PartialMatcher(melodies, predictor)
    check_choice("predictor", predictor, get_args(PredictorName))
    return Mixture(melodies, given) if predictor == "mixture" else PartialMatcher(melodies, PPMSettings())


def train_predictor(
    corpus: Corpus,
    *,
    predictor: PredictorName | PPMSettings = "mixture",
    given: Given = "all",
    lines: LinesName | None = None,
    seed: int = 0,
) -> Predictor:
    """Learn a corpus's melodies. Arguments are as in `surprisal`."""
    model = counted(Melodies.of(melody_lines(corpus, lines)), predictor, given)
    model.tune(seed)
    return model


def surprisal(
    corpus: Corpus,
    *,
    train: Corpus | None = None,
    model: Predictor | None = None,
    folds: int | None = None,
    predictor: PredictorName | PPMSettings = "mixture",
    given: Given = "all",
    lines: LinesName | None = None,
    distributions: bool = False,
    seed: int = 0,
    jobs: int | None = None,
) -> pl.DataFrame:
    """A row for each melody note: its `information` (-log2 of its probability) and the `entropy` before it, in bits.

    Give one of `train`, a `model` from `train_predictor` or `load_predictor`, or `folds` to cross-validate.
    A training melody with the same pitches as the one predicted, in any key, is left out for that piece.

    predictor: "mixture", "ppm" with IDyOM's defaults, or `PPMSettings`.
    given: what the mixture sees: earlier pitches alone, or "all": rhythm, metre, stated key and phrases too.
    lines: "melody", or "parts" for the top notes of every part, each predicted alone; `line` 0 is the top.
    distributions: add `distribution`, the probabilities of MIDI pitches 0 to 127.
    """
    if (train is not None) + (model is not None) + (folds is not None) != 1:
        raise UsageError("give exactly one of --train, --model and --folds")
    heard = melody_lines(corpus, lines, announce=True)
    melodies = Melodies.of(heard)
    everyone = np.arange(len(melodies))
    table = _Table(len(heard), distributions)
    if folds is not None:
        left_out = _cross_validate(melodies, folds, predictor, given, seed, jobs, table)
    else:
        if model is None:
            assert train is not None
            model = counted(Melodies.of(melody_lines(train, lines)), predictor, given)
        twins = model.twins(melodies, everyone)
        if train is not None:
            with model.without(np.array(sorted({one for same in twins.values() for one in same}), int)):
                model.tune(seed)
        table.fill(model.predict(melodies, everyone, twins))
        left_out = melodies.ids[list(twins)].n_unique()
    tell(Notice("in training", count=left_out))
    notes = located_notes(corpus, heard.rows).drop("part", "voice")
    name = notes.drop_in_place("name")
    notes.insert_column(2, pl.Series("index", melodies.position))
    return notes.with_columns(**table.columns(), name=name, line=heard.numbers)


class _Table:
    def __init__(self, size: int, distributions: bool) -> None:
        self.values = {
            (kind, target): np.full(size, np.nan) for kind in ("p", "h") for target in ("pitch", "onset")
        }
        self.targets: list[str] = []
        self.pitches = np.empty((size, 128)) if distributions else None

    def fill(self, predictions: Iterator[Prediction]) -> None:
        for rows, probability, entropy, pitches in predictions:
            self.targets = list(probability)
            for target in probability:
                self.values["p", target][rows], self.values["h", target][rows] = (
                    probability[target],
                    entropy[target],
                )
            if self.pitches is not None:
                if pitches is None:
                    raise UsageError("a model of onsets alone gives no distribution of pitches")
                self.pitches[rows] = pitches()

    def columns(self) -> dict[str, Array]:
        each = {
            t: {"information": -np.log2(self.values["p", t]), "entropy": self.values["h", t]}
            for t in self.targets
        }
        columns = {
            name: np.sum([one[name] for one in each.values()], axis=0) for name in ("information", "entropy")
        }
        if self.targets != ["pitch"]:
            columns |= {
                f"{target}_{name}": values for target, one in each.items() for name, values in one.items()
            }
        return columns | ({} if self.pitches is None else {"distribution": self.pitches})


def _cross_validate(
    melodies: Melodies, folds: int, predictor: PredictorName | PPMSettings, given: Given,
    seed: int, jobs: int | None, table: _Table,
) -> int:  # fmt: skip
    """Fill the table, and return how many pieces had a twin in another fold."""
    check_at_least("folds", folds, 2)
    if folds > (pieces := melodies.ids.n_unique()):
        raise MelographError(f"{folds} folds need as many pieces, and there are {pieces}; use --train")
    turns, piece = np.unique(seeds_for(seed, melodies.ids, "folds"), return_inverse=True)
    fold = assign_folds(turns, folds)[piece]

    def work(mine: Array) -> int:
        model, left_out = counted(melodies, predictor, given), 0
        for number in mine:
            kept, test = fold != number, np.flatnonzero(fold == number)
            twins = {
                piece: [one for one in same if kept[one]]
                for piece, same in model.twins(melodies, test).items()
            }
            twins = {piece: same for piece, same in twins.items() if same}
            with model.without(test):
                model.tune(seed)
                table.fill(model.predict(melodies, test, twins))
            left_out += melodies.ids[list(twins)].n_unique()
        return left_out

    workers = min(worker_count(jobs), folds, max(_NOTES_TO_SHARE * 2 // len(melodies.notes), 1))
    return sum(thread_map(work, np.array_split(np.arange(folds), workers), workers))


def idyom_columns(table: pl.DataFrame) -> pl.DataFrame:
    """A `surprisal` table under IDyOM's column names, with its time base of 24 to a quarter note."""
    stems = {"pitch": "cpitch", "onset": "onset"}
    present = {stem: f"{name}_" for name, stem in stems.items() if f"{name}_information" in table.columns}
    columns = {
        "dataset.id": pl.lit(0),
        "melody.id": pl.struct(pl.col("^(piece|line)$")).rle_id() + 1,
        "note.id": pl.col("index") + 1,
        "melody.name": pl.col("piece").str.replace(r"^.*/", "").str.replace(r"\.\w+(#|$)", "$1"),
        "onset": (24 * pl.col("onset")).round().cast(pl.Int64),
        "dur": (24 * pl.col("duration")).round().cast(pl.Int64),
        "cpitch": pl.col("pitch"),
    }
    for stem, prefix in [*(present or {"cpitch": ""}).items(), ("", "")]:
        information, dot = pl.col(f"{prefix}information"), "." * bool(stem)
        columns[f"{stem}{dot}probability"] = 2.0**-information
        columns[f"{stem}{dot}information.content"] = information
        columns[f"{stem}{dot}entropy"] = pl.col(f"{prefix}entropy")
    return table.select(**columns)
