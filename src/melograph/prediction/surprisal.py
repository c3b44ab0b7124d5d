"""`surprisal`: how unexpected each note of a melody is."""

import numpy as np
import polars as pl

from melograph._util.arrays import Array
from melograph._util.errors import MelographError, UsageError
from melograph._util.files import PathLike
from melograph._util.frames import Frame, as_polars
from melograph._util.seeds import seeds_for
from melograph._util.workers import thread_map, worker_count
from melograph.choices import GivenOrVoices, LinesName, Split
from melograph.corpus.dates import with_years
from melograph.corpus.order import id_order
from melograph.corpus.table import located_notes
from melograph.features.duplicates import duplicate_groups
from melograph.features.lines import Lines
from melograph.features.melodies import Melodies, melody_lines
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.io.outputs import check_not_over_source
from melograph.notices import Notice, tell
from melograph.prediction.all_voices import AllVoices
from melograph.prediction.mixture import Mixture
from melograph.prediction.model_file import PredictorLike, as_predictor, save_predictor
from melograph.prediction.options import (
    PredictorChoice,
    check_predictor,
    check_source,
    check_trained,
    lines_to_hear,
)
from melograph.prediction.ppm import IDYOM_GRID, PartialMatcher, PPMSettings
from melograph.prediction.predictor import Prediction, Predictor, Twins
from melograph.stats.folds import assign_folds

# Each thread of a cross-validation counts the corpus for itself. Together they hold at most this many notes.
_MOST_NOTES_COUNTED = 400_000
_IDYOM_TARGETS = {"pitch": "cpitch", "onset": "onset"}


def train_predictor(
    corpus: CorpusLike,
    *,
    predictor: PredictorChoice = None,
    given: GivenOrVoices | None = None,
    lines: LinesName | None = None,
    seed: int = 0,
) -> Predictor:
    """Learn a corpus's melodies, for `surprisal` and `suggest`.

    Parameters
    ----------
    corpus : Corpus, path or table
    predictor, given, lines, seed
        As in `surprisal`.

    Returns
    -------
    Predictor

    Examples
    --------
    >>> import melograph as mg
    >>> mg.train_predictor(mg.read("corpus:kinder")[:5], given="pitch").name
    'mixture'
    """
    check_predictor(predictor, given)
    model = _untuned(_training_melodies(corpus, lines_to_hear(lines, given)), predictor, given)
    model.tune(seed)
    return model


def surprisal(
    corpus: CorpusLike,
    *,
    train: "CorpusLike | None" = None,
    model: "PredictorLike | None" = None,
    folds: int | None = None,
    split: Split | None = None,
    save: PathLike | None = None,
    predictor: PredictorChoice = None,
    given: GivenOrVoices | None = None,
    lines: LinesName | None = None,
    distributions: bool = False,
    seed: int = 0,
    jobs: int | None = None,
) -> pl.DataFrame:
    """How unexpected each melody note is. Give one of `train`, `model` and `folds`.

    A training melody with the same pitches as the one predicted, in any key, is left out for that piece.

    Parameters
    ----------
    corpus : Corpus, path or table
    train : Corpus, path or table, optional
        Melodies to learn from.
    model : Predictor or path, optional
        One that is trained already. `predictor` and `given` may then only repeat what it was trained with.
    folds : int, optional
        Cross-validate within `corpus`, in so many folds.
    split : "grouped" or "random", default "grouped"
        "grouped" keeps the variants of a tune, and the movements of a work, in one fold.
    save : path, optional
        Save the model of `train`, or else of all of `corpus`. Without `folds`, that model gives the values.
    predictor : "mixture", "ppm" or PPMSettings, default "mixture"
        "ppm" has IDyOM's defaults.
    given : "all", "pitch" or "voices", default "all"
        What the mixture sees: rhythm, metre, stated key and phrases too, or earlier pitches alone. Under "voices" it
        predicts every voice from the notes that began earlier in all of them, and the note's own place and length.
    lines : "melody", "voices" or "parts", default "melody"
        Every voice, or the top notes of every part, is predicted as a line. `line` 0 is the top.
    distributions : bool
        Add the column `distribution`, the probabilities of MIDI pitches 0 to 127.
    seed : int
        Chooses the folds, and the melodies on which the mixture is tuned.
    jobs : int, optional
        Threads for the folds; by default one for each core.

    Returns
    -------
    DataFrame
        A row for each note, with its `information` (-log2 of its probability) and the `entropy` before it, in bits.
        If onsets are predicted, each target has such columns of its own too.

    Examples
    --------
    Before any note, a memory of the piece alone finds four pitches equally likely.

    >>> import melograph as mg
    >>> notes = pl.DataFrame({"pitch": [60, 62, 64, 65], "onset": [0, 1, 2, 3]})
    >>> settings = mg.PPMSettings("short").as_idyom(notes)
    >>> mg.surprisal(notes, train=notes, predictor=settings)["information"][0]
    2.0
    """
    check_source(train=train, model=model, folds=folds, save=save, split=split)
    check_predictor(predictor, given)
    trained = None if model is None else as_predictor(model)
    if trained is not None:
        check_trained(trained, predictor, given)
    lines = lines_to_hear(lines, "voices" if isinstance(trained, AllVoices) else given)
    if distributions and "pitch" not in _targets(trained, predictor):
        raise UsageError("a model of onsets alone gives no `distributions` of pitches")
    if save is not None:
        check_not_over_source(save, corpus)
        check_not_over_source(save, train)

    corpus = as_corpus(corpus)
    heard = melody_lines(corpus, lines, announce=True)
    melodies = Melodies.of(heard)
    fold_of_melody = None if folds is None else _dealt(heard, melodies, folds, split or "grouped", seed)

    if save is not None:
        lessons = corpus if train is None else train
        trained = train_predictor(lessons, predictor=predictor, given=given, lines=lines, seed=seed)
        save_predictor(trained, save)

    if fold_of_melody is not None:
        prediction, n_left_out = _cross_validate(
            melodies, fold_of_melody, predictor, given, distributions, seed, jobs
        )
    else:
        if trained is None:
            assert train is not None
            trained = _untuned(_training_melodies(train, lines), predictor, given, jobs)
            _tune_without(trained, trained.twins(melodies, np.arange(len(melodies))), seed)
        twins = trained.twins(melodies, np.arange(len(melodies)))
        prediction = trained.predict(melodies, twins=twins, distributions=distributions)
        n_left_out = _count_pieces(melodies, twins)
    tell(Notice("in training", count=n_left_out))

    notes = located_notes(corpus, heard.rows).drop("part", "voice")
    name = notes.drop_in_place("name")
    notes.insert_column(2, pl.Series("index", melodies.position))
    return with_years(
        notes.with_columns(**_columns(prediction), name=name, line=heard.numbers), corpus.pieces
    )


def _training_melodies(corpus: CorpusLike, lines: LinesName | None) -> Melodies:
    return Melodies.of(melody_lines(as_corpus(corpus).in_id_order(), lines))


def _untuned(
    melodies: Melodies, predictor: PredictorChoice, given: GivenOrVoices | None, jobs: int | None = None
) -> Predictor:
    if isinstance(predictor, PPMSettings):
        return PartialMatcher(melodies, predictor)
    if predictor == "ppm":
        return PartialMatcher(melodies, PPMSettings())
    if given != "voices":
        return Mixture(melodies, given or "all")
    model = AllVoices(melodies)
    model.jobs = jobs
    return model


def _targets(trained: Predictor | None, predictor: PredictorChoice) -> tuple[str, ...]:
    if trained is not None:
        return trained.targets
    return predictor.targets if isinstance(predictor, PPMSettings) else ("pitch",)


def _tune_without(model: Predictor, twins: Twins, seed: int) -> None:
    """So that not even the weights have seen a melody that is to be predicted."""
    every_twin = sorted({twin for same in twins.values() for twin in same})
    with model.without(np.array(every_twin, int)):
        model.tune(seed)


def _count_pieces(melodies: Melodies, twins: Twins) -> int:
    return melodies.ids[list(twins)].n_unique()


def _dealt(heard: Lines, melodies: Melodies, folds: int, split: Split, seed: int) -> Array:
    """The fold of each melody. The lines of a piece share one."""
    turns, piece_of_melody = np.unique(seeds_for(seed, melodies.ids, "folds"), return_inverse=True)
    if folds > len(turns):
        raise MelographError(f"{folds} folds need as many pieces, and there are {len(turns)}; use `train`")
    groups = np.arange(len(turns))
    if split == "grouped":
        groups[piece_of_melody] = duplicate_groups(melody_lines(heard.corpus))[heard.owners[heard.new_line]]
    if folds > (n_groups := len(np.unique(groups))):
        raise MelographError(
            f"{folds} folds need as many unrelated works or tunes, and there are {n_groups}; use `train` or `split=random`"
        )
    fold_of_melody: Array = assign_folds(turns, folds, groups=groups)[piece_of_melody]
    return fold_of_melody


def _cross_validate(
    as_given: Melodies,
    their_folds: Array,
    predictor: PredictorChoice,
    given: GivenOrVoices | None,
    distributions: bool,
    seed: int,
    jobs: int | None,
) -> tuple[Prediction, int]:
    """Predict each fold from the others. Also give the number of pieces that had a twin in another fold."""
    order = id_order(as_given.ids)
    melodies = as_given[order]
    fold_of_melody = their_folds[order]
    folds = int(their_folds.max()) + 1
    whole = Prediction.blank(len(melodies.notes), _targets(None, predictor), distributions)

    def predict_folds(own_folds: Array) -> int:
        model = _untuned(melodies, predictor, given, jobs)
        n_left_out = 0
        for fold in own_folds:
            is_tested = fold_of_melody == fold
            tested = np.flatnonzero(is_tested)
            twins = {
                melody: same
                for melody, same in model.twins(melodies, tested).items()
                if not is_tested[same].all()
            }
            with model.without(tested):
                # A network would remember a twin that it was fitted on, whatever is then left out of the counts.
                _tune_without(model, twins if given == "voices" else {}, seed)
                prediction = model.predict(melodies, tested, twins, distributions=distributions)
            whole.put(as_given.rows(order[tested]), prediction)
            n_left_out += _count_pieces(melodies, twins)
        return n_left_out

    n_that_fit = max(_MOST_NOTES_COUNTED // len(melodies.notes), 1)
    workers = min(worker_count(jobs), folds, n_that_fit)
    return whole, sum(thread_map(predict_folds, np.array_split(np.arange(folds), workers), workers))


def _columns(prediction: Prediction) -> dict[str, Array]:
    information = {target: -np.log2(probability) for target, probability in prediction.probability.items()}
    columns = {
        "information": np.sum(list(information.values()), axis=0),
        "entropy": np.sum(list(prediction.entropy.values()), axis=0),
    }
    if "onset" in information:
        for target in information:
            columns[f"{target}_information"] = information[target]
            columns[f"{target}_entropy"] = prediction.entropy[target]
    if prediction.pitches is not None:
        columns["distribution"] = prediction.pitches
    return columns


def surprisal_table(table: Frame, *columns: str) -> pl.DataFrame:
    """A table that a user says is from `surprisal`, in Polars. It must have rows, and these columns."""
    notes = as_polars(table)
    if missing := [name for name in columns if name not in notes.columns]:
        raise UsageError(f"this takes a table from surprisal, with the column(s) {', '.join(missing)}")
    if notes.is_empty():
        raise MelographError("the table has no notes")
    return notes


def idyom_columns(table: Frame) -> pl.DataFrame:
    """A `surprisal` table under IDyOM's column names.

    Parameters
    ----------
    table : Polars or pandas DataFrame

    Returns
    -------
    DataFrame
        A row for each note. Melodies and notes count from 1, and times are in 24ths of a quarter note.

    Examples
    --------
    >>> import melograph as mg
    >>> notes = pl.DataFrame({"pitch": [60, 62, 64], "onset": [0, 1, 2]})
    >>> mg.idyom_columns(mg.surprisal(notes, train="corpus:kinder", predictor="ppm"))["onset"].to_list()
    [0, 24, 48]
    """
    notes = surprisal_table(table, "piece", "index", "onset", "duration", "pitch", "information", "entropy")
    without_folder = pl.col("piece").cast(pl.String).str.replace(r"^.*/", "")
    columns = {
        "dataset.id": pl.lit(0),
        "melody.id": pl.struct(pl.col("^(piece|line)$")).rle_id() + 1,
        "note.id": pl.col("index") + 1,
        "melody.name": without_folder.str.replace(r"\.\w+(#|$)", "$1"),
        "onset": (IDYOM_GRID * pl.col("onset")).round().cast(pl.Int64),
        "dur": (IDYOM_GRID * pl.col("duration")).round().cast(pl.Int64),
        "cpitch": pl.col("pitch"),
    }
    # From the start of IDyOM's names to that of ours: first for each target, and then for all together.
    prefixes = {
        f"{theirs}.": f"{ours}_"
        for ours, theirs in _IDYOM_TARGETS.items()
        if f"{ours}_information" in notes.columns
    }
    prefixes = (prefixes or {"cpitch.": ""}) | {"": ""}
    for theirs, ours in prefixes.items():
        information = pl.col(f"{ours}information")
        columns[f"{theirs}probability"] = 2.0**-information
        columns[f"{theirs}information.content"] = information
        columns[f"{theirs}entropy"] = pl.col(f"{ours}entropy")
    return notes.select(**columns)
