"""Surprisal as regressors for EEG, MEG and fMRI: in seconds as played, beside the usual controls."""

from typing import Any

import numpy as np
import polars as pl

from melograph._util.arrays import Array, distinct
from melograph._util.errors import MelographError, UsageError
from melograph._util.frames import Frame
from melograph.features.melodies import melody_lines
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.io.outputs import check_not_over_source
from melograph.prediction.all_voices import AllVoices
from melograph.prediction.model_file import as_predictor
from melograph.prediction.options import lines_to_hear
from melograph.prediction.ppm import PartialMatcher
from melograph.prediction.surprisal import surprisal, surprisal_table

USUAL_RATE = 64
# That is 1.6 GB, or 50 hours at the usual rate.
_MOST_CELLS = 200_000_000
# Columns that say which note a row is. All other numbers are regressors.
PLACES = ("piece", "label", "onset", "trial_type", "line", "bar", "beat", "name")


def regressors(corpus: CorpusLike, **options: Any) -> pl.DataFrame:
    """Each note's surprisal and controls, timed as the piece is played: with its tempos, and its repeats played out.

    Parameters
    ----------
    corpus : Corpus, path or table
    **options
        As for `surprisal`. One of `train`, `model` and `folds` is needed. A mixture's `target` is "both" by default.

    Returns
    -------
    DataFrame
        A row for each note, in the order of time. `onset` and `duration` are in seconds, from the start of each piece.
        Beside the columns of information and entropy, the controls are `pitch`, `interval` and `interval_size` in
        semitones, the `gap` since the line's last onset in seconds, `on_beat`, `on_downbeat`, the number of
        `notes_struck` in all parts, and any `velocity`.

    Examples
    --------
    >>> notes = pl.DataFrame({"pitch": [60, 64, 62], "onset (seconds)": [0.5, 1, 2]})
    >>> regressors(notes, train="corpus:kinder").select("onset", "interval", "gap").rows()
    [(0.5, None, None), (1.0, 4, 0.5), (2.0, -2, 1.0)]
    """
    if options.get("save") is not None:
        # Once the pieces are read, `surprisal` cannot tell which files they came from.
        check_not_over_source(options["save"], corpus)
    played = as_corpus(corpus).unfolded()
    model = None if options.get("model") is None else as_predictor(options["model"])
    is_ppm = isinstance(model, PartialMatcher) or options.get("predictor") not in (None, "mixture")
    options |= {"model": model, "target": options.get("target") or (None if is_ppm else "both")}
    notes = surprisal(played, **options)
    given: Any = "voices" if isinstance(model, AllVoices) else options.get("given")
    rows = melody_lines(played, lines_to_hear(options.get("lines"), given)).rows
    moment = distinct(played.moments())[1]

    is_continued = pl.col("index") > 0
    interval = pl.when(is_continued).then(pl.col("pitch").diff())
    events = notes.select(
        "piece",
        "label",
        pl.col("seconds").alias("onset"),
        (pl.Series(played.seconds(rows, end=True)) - pl.col("seconds")).alias("duration"),
        pl.lit("note").alias("trial_type"),
        pl.col("^.*(information|entropy)$"),
        "pitch",
        interval=interval,
        interval_size=interval.abs(),
        gap=pl.when(is_continued).then(pl.col("seconds").diff()),
        on_beat=(pl.col("beat") % 1 == 0).cast(pl.Int8),
        on_downbeat=(pl.col("beat") == 1).cast(pl.Int8),
        notes_struck=np.bincount(moment)[moment[rows]],
        velocity=pl.Series(played.notes["velocity"][rows]).replace(0, None),
        **{name: name for name in ("line", "bar", "beat", "name")},
    )
    return events[np.lexsort((notes["seconds"], played.notes.owners[rows]))]


def sampled_regressors(table: Frame, rate: float = USUAL_RATE) -> tuple[list[str], dict[str, Array]]:
    """Regressors as impulses, for temporal response functions.

    Parameters
    ----------
    table : Polars or pandas DataFrame
        From `regressors`.
    rate : float
        Samples a second.

    Returns
    -------
    features : list of str
        First `note_onset`, which is 1 for each note, and then the table's regressors.
    arrays : dict of array, shape (samples, features)
        For each piece, from its start to the end of its last note. A note's values lie in the sample nearest to its
        onset. Notes in one sample add up, and an empty value is 0.

    Examples
    --------
    >>> notes = pl.DataFrame({"piece": "a", "onset": [0.0, 0.5], "duration": 0.5, "information": [3.0, 1.0]})
    >>> features, arrays = sampled_regressors(notes, rate=4)
    >>> arrays["a"][:, features.index("information")].tolist()
    [3.0, 0.0, 1.0, 0.0]
    """
    if not 0 < rate < np.inf:
        raise UsageError(f"`rate` must be above 0 samples a second, not {rate}")
    events = surprisal_table(table, "piece", "onset", "duration", "information")
    if "seconds" in events.columns:
        raise UsageError("this table counts quarter notes; give one from `regressors`")
    numbers = [name for name, kind in events.schema.items() if kind.is_numeric() and name not in PLACES]
    sample = (pl.col("onset") * rate).round()
    n_samples = pl.max_horizontal(sample + 1, ((pl.col("onset") + pl.col("duration")) * rate).ceil()).max()
    n_cells = events.group_by("piece").agg(n_samples)[:, 1].sum() * (1 + len(numbers))
    if n_cells > _MOST_CELLS:
        raise MelographError(f"that makes {n_cells:,.0f} values: use a lower `rate`, or fewer pieces")

    arrays = {}
    for (piece,), own in events.group_by("piece", maintain_order=True):
        values = own.select(pl.lit(1).alias("note_onset"), *numbers).cast(pl.Float64).fill_nan(0).fill_null(0)
        arrays[piece] = np.zeros((int(own.select(n_samples).item()), values.width))
        np.add.at(arrays[piece], own.select(sample.cast(pl.Int64)).to_series().to_numpy(), values.to_numpy())
    return ["note_onset", *numbers], arrays
