"""`surprisal`: how unexpected each note of a melody is."""

import numpy as np
import polars as pl

from melograph._util.arrays import Array
from melograph._util.errors import MelographError, UsageError
from melograph._util.files import PathLike
from melograph._util.frames import Frame, as_polars
from melograph.choices import GivenOrVoices, LinesName, Split, Target
from melograph.corpus.dates import with_years
from melograph.corpus.table import located_notes
from melograph.features.melodies import Melodies, melody_lines
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.io.outputs import check_not_over_source
from melograph.notices import Notice, tell
from melograph.prediction.all_voices import AllVoices
from melograph.prediction.held_out import Protocol, dealt
from melograph.prediction.mixture import AdaptedMixture, Mixture
from melograph.prediction.model_file import PredictorLike, as_predictor, save_predictor
from melograph.prediction.options import (
    PredictorChoice,
    check_adapt,
    check_predictor,
    check_source,
    check_trained,
    lines_to_hear,
    targets_of,
)
from melograph.prediction.ppm import PartialMatcher, PPMSettings
from melograph.prediction.predictor import Prediction, Predictor
from melograph.prediction.timing import Timing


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
    target: Target | None = None,
    apart: bool = False,
    adapt: bool = False,
    distributions: bool = False,
    seed: int = 0,
    jobs: int | None = None,
) -> pl.DataFrame:
    """How unexpected each melody note is. Give one of `train`, `model` and `folds`.

    A training melody that is the one predicted or a variant of it, in any key, is left out for that piece.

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
        "grouped" keeps the variants of a tune, and the movements of a work, in one fold. "random" deals pieces one by
        one, and with any source of a model leaves out only exact copies.
    save : path, optional
        Save the model of `train`, or else of all of `corpus`. Without `folds`, that model gives the values.
    predictor : "mixture", "ppm" or PPMSettings, default "mixture"
        "ppm" has IDyOM's defaults.
    given : "all", "pitch" or "voices", default "all"
        What the mixture sees: rhythm, metre, stated key and phrases too, or earlier pitches alone. Under "voices" it
        predicts every voice from the notes that began earlier in all of them, and the note's own place and length.
    lines : "melody", "voices" or "parts", default "melody"
        Every voice, or the top notes of every part, is predicted as a line. `line` 0 is the top.
    target : "pitch", "onset" or "both", default "pitch"
        What is predicted. An onset is predicted from earlier onsets and the metre.
    apart : bool
        Also give each column from the training melodies alone, as `long_...`, and from the piece so far, as `short_...`.
    adapt : bool
        Fit the mixture's network further on the training melodies. It takes seconds for each fold, and such a model
        cannot be saved.
    distributions : bool
        Add the column `distribution`, the probabilities of MIDI pitches 0 to 127.
    seed : int
        Chooses the folds, and the order in which networks learn.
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
    check_adapt(adapt, predictor, given, model=model, save=save)
    trained = None if model is None else as_predictor(model)
    if trained is not None:
        check_trained(trained, predictor, given)
    lines = lines_to_hear(lines, "voices" if isinstance(trained, AllVoices) else given)
    targets = targets_of(trained, predictor, target)
    if distributions and "pitch" not in targets:
        raise UsageError("a model of onsets alone gives no `distributions` of pitches")
    if adapt and "pitch" not in targets:
        raise UsageError("`adapt` is for pitches, so it does not go with `target=onset`")
    if predictor == "ppm" and trained is None:
        predictor = PPMSettings(target=target or "pitch")
    if save is not None:
        check_not_over_source(save, corpus)
        check_not_over_source(save, train)

    corpus = as_corpus(corpus)
    heard = melody_lines(corpus, lines, announce=True)
    melodies = Melodies.of(heard)
    protocol = Protocol(
        split or "grouped", (None, "long", "short") if apart else (None,), distributions, seed, jobs
    )
    fold_of_melody = None if folds is None else dealt(heard, melodies, folds, protocol.split, seed)

    if save is not None:
        lessons = corpus if train is None else train
        trained = train_predictor(lessons, predictor=predictor, given=given, lines=lines, seed=seed)
        save_predictor(trained, save)

    def learn(training: Melodies) -> list[Predictor]:
        if adapt:
            return _for_targets(AdaptedMixture(training, "pitch" if given == "pitch" else "all"), targets)
        return _for_targets(_untuned(training, predictor, given, jobs), targets)

    if fold_of_melody is not None:
        predictions, n_left_out = protocol.cross_validated(learn, melodies, fold_of_melody)
    else:
        if trained is None:
            assert train is not None
            models = learn(_training_melodies(train, lines))
        else:
            models = _for_targets(trained, targets)
        everyone = np.arange(len(melodies))
        predictions, n_left_out = protocol.predictions(models, melodies, everyone, tune=trained is None)
    tell(Notice("in training", count=n_left_out))

    notes = located_notes(corpus, heard.rows).drop("part", "voice")
    name = notes.drop_in_place("name")
    notes.insert_column(2, pl.Series("index", melodies.position))
    notes = notes.with_columns(**_columns(predictions.pop(None)), name=name, line=heard.numbers)
    for memory, prediction in predictions.items():
        notes = notes.with_columns(
            **{f"{memory}_{name}": values for name, values in _columns(prediction).items()}
        )
    return with_years(notes, corpus.pieces)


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


def _for_targets(model: Predictor, targets: tuple[str, ...]) -> list[Predictor]:
    """A mixture leaves onsets to a model of timing, which counts the same melodies."""
    if model.targets == targets:
        return [model]
    return [model, Timing(model.training)] if "pitch" in targets else [Timing(model.training)]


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
