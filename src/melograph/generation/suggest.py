"""`suggest`: single-note edits that raise or lower a melody's surprisal."""

from dataclasses import replace
from itertools import pairwise
from typing import get_args

import numpy as np
import polars as pl

from melograph._util.arrays import Array, offsets_of
from melograph._util.errors import MelographError, UsageError, check_at_least, check_choice
from melograph._util.frames import Frame
from melograph.choices import Direction, Given
from melograph.corpus.corpus import Corpus
from melograph.corpus.spelling import note_names, piece_spellings
from melograph.corpus.table import located_notes
from melograph.features.melodies import Melodies, melody_lines
from melograph.generation.rhythms import melody_alone
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.measures.analyze import analyze
from melograph.notices import Notice, tell
from melograph.prediction.all_voices import AllVoices
from melograph.prediction.hearing import N_PITCHES
from melograph.prediction.model_file import PredictorLike, as_predictor
from melograph.prediction.options import check_trained
from melograph.prediction.predictor import TINY, Predictor
from melograph.prediction.surprisal import surprisal_table, train_predictor

# A replacement is within a fifth of the note.
_REACH = 7
# For each edit wanted, this many are judged by the whole melody, since that ranks them differently.
_SHORTLIST = 2
_PLACE = ("piece", "bar", "beat", "onset", "pitch")
# The sign of the change in surprisal that each direction wants.
_SIGNS = {"lower": [-1], "raise": [1], "both": [-1, 1]}
_GRAPH_MEASURES = ("entropy", "kl_divergence")


def _shortlist(
    distributions: Array, pitch: Array, signs: list[int], count: int
) -> list[tuple[int, int, float]]:
    """Up to `count` edits for each sign, as (note, replacement, the change in that note's bits), strongest first."""
    bits = -np.log2(np.maximum(distributions, TINY))
    change = bits - bits[np.arange(len(pitch)), pitch][:, None]

    candidates = np.arange(N_PITCHES)
    is_near = np.abs(candidates - pitch[:, None]) <= _REACH
    # A model with a fixed alphabet cannot hear a pitch outside it.
    is_usable = is_near & np.isin(candidates % 12, pitch % 12) & (distributions > 0)

    edits = []
    for sign in signs:
        gains = np.where(is_usable, sign * change, 0)
        for note in np.argsort(-gains.max(axis=1), kind="stable")[:count].tolist():
            replacement = int(gains[note].argmax())
            if gains[note, replacement] > 0:
                edits.append((note, replacement, float(change[note, replacement])))
    return edits


def quick_edits(table: Frame, *, count: int = 3) -> pl.DataFrame:
    """For every piece, edits judged by their own note alone. This needs no model, and so suits many pieces.

    Parameters
    ----------
    table : Polars or pandas DataFrame
        From `surprisal` with `distributions=True`.
    count : int
        The most edits that lower a piece's surprisal, and the most that raise it.

    Returns
    -------
    DataFrame
        A row for each edit: the note's place and `pitch`, its `replacement`, and the `note_change` in bits.

    Examples
    --------
    >>> import melograph as mg
    >>> songs = mg.read("corpus:kinder")
    >>> table = mg.surprisal(songs[0], train=songs[1:20], predictor="ppm", distributions=True)
    >>> mg.quick_edits(table, count=1)["note_change"].sign().to_list()
    [-1.0, 1.0]
    """
    check_at_least("count", count, 1)
    notes = surprisal_table(table, *_PLACE, "seconds", "name", "distribution")
    distributions = notes["distribution"].cast(pl.Array(pl.Float64, N_PITCHES)).to_numpy()
    pitch = notes["pitch"].to_numpy()
    offsets = offsets_of(notes["piece"].rle().struct.field("len").to_numpy()).tolist()

    found = []
    for start, stop in pairwise(offsets):
        edits = _shortlist(distributions[start:stop], pitch[start:stop], _SIGNS["both"], count)
        found += [(start + note, replacement, change) for note, replacement, change in edits]

    schema = {"row": pl.Int64, "replacement": pl.Int64, "note_change": pl.Float64}
    chosen = pl.DataFrame(found, schema, orient="row")
    edited = notes[chosen["row"]]
    return edited.select(_PLACE).hstack(chosen.drop("row")).hstack(edited.select("seconds", "name"))


def check_listener(*, train: object, model: object) -> None:
    """Refuse any but one source of a model."""
    if (train is None) == (model is None):
        raise UsageError("give one of `train` and `model`")


def suggest(
    piece: CorpusLike,
    model: "PredictorLike | None" = None,
    *,
    train: "CorpusLike | None" = None,
    given: Given | None = None,
    count: int = 10,
    direction: Direction = "both",
    seed: int = 0,
) -> pl.DataFrame:
    """Single-note edits that make a melody less or more surprising. Give one of `model` and `train`.

    A replacement lies within a fifth of the note, and is a pitch class that the melody uses. Edits are shortlisted by
    their effect on their own note, and then ranked by their effect on the whole melody.

    Parameters
    ----------
    piece : Corpus, path or table
        Of one piece.
    model : Predictor or path, optional
    train : Corpus, path or table, optional
        Melodies from which to train a mixture.
    given, seed
        As in `surprisal`.
    count : int
        The most edits each way.
    direction : "both", "lower" or "raise"

    Returns
    -------
    DataFrame
        A row for each edit, the strongest first. `surprisal_change` is over the whole melody and `note_change` of the
        note alone. `entropy_change` and `kl_divergence_change` are of the melody's graph of degrees. All are in bits.

    Examples
    --------
    >>> import melograph as mg
    >>> songs = mg.read("corpus:kinder")
    >>> mg.suggest(songs[0], train=songs[1:20], count=2, direction="raise")["surprisal_change"].sign().to_list()
    [1.0, 1.0]
    """
    check_choice("direction", direction, get_args(Direction))
    check_at_least("count", count, 1)
    check_listener(train=train, model=model)
    piece = as_corpus(piece)
    if len(piece) != 1:
        raise MelographError(f"suggestions are for one piece, not {len(piece)}")
    if train is not None:
        model = train_predictor(train, given=given, seed=seed)
    assert model is not None
    model = as_predictor(model)
    if isinstance(model, AllVoices):
        raise UsageError(
            "edits are judged in the melody alone, so `model` cannot be one that is given the voices"
        )
    check_trained(model, None, given)
    if "pitch" not in model.targets:
        raise MelographError("this model predicts onsets, not pitches")

    signs = _SIGNS[direction]
    table = _judged_edits(piece, model, signs, _SHORTLIST * count)
    change = pl.col("surprisal_change")
    strongest = [table.filter(sign * change > 0).sort(-sign * change, maintain_order=True) for sign in signs]
    return pl.concat(edits.head(count) for edits in strongest)


def _judged_edits(piece: Corpus, model: Predictor, signs: list[int], count: int) -> pl.DataFrame:
    """A row for each edit on the shortlist, with all its effects."""
    lines = melody_lines(piece, announce=True)
    melody = Melodies.of(lines)
    twins = model.twins(melody, np.array([0]))
    tell(Notice("in training", count=len(twins)))

    with model.without(np.array(twins.get(0, []), int)):
        distributions = model.predict(melody, distributions=True).pitches
        assert distributions is not None
        # The first edit changes nothing, and the others are measured against it.
        edits = [(0, int(lines.pitch[0]), 0.0), *_shortlist(distributions, lines.pitch, signs, count)]
        notes, replacements, note_changes = map(np.array, zip(*edits, strict=True))
        versions = np.tile(lines.pitch, (len(edits), 1))
        versions[np.arange(len(edits)), notes] = replacements
        bits = _total_bits(melody, versions, model)

    copies = melody_alone(piece)[np.zeros(len(edits), int)]
    measures = analyze(replace(copies, notes=copies.notes.replace(pitch=versions.ravel())), preset="melody")
    located = located_notes(piece, lines.rows[notes])
    spellings = piece_spellings(piece)[0, replacements % 12]
    table = located.select(_PLACE).with_columns(
        replacement=replacements,
        surprisal_change=bits - bits[0],
        note_change=note_changes,
        **{f"{name}_change": measures[name] - measures[name].head(1) for name in _GRAPH_MEASURES},
        seconds=located["seconds"],
        name=located["name"],
        replacement_name=note_names(replacements, spellings),
    )
    return table[1:]


def _total_bits(melody: Melodies, versions: Array, model: Predictor) -> Array:
    """The surprisal of a whole melody with each row of `versions` as its pitches."""
    copies = melody[np.zeros(len(versions), int)]
    edited = Melodies(copies.ids, copies.notes.replace(pitch=versions.ravel()))
    bits: Array = -np.log2(model.predict(edited).probability["pitch"]).reshape(versions.shape).sum(axis=1)
    return bits
