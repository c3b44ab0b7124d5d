"""`suggest`: single-note edits that raise or lower a melody's surprisal."""

from dataclasses import replace
from itertools import pairwise
from typing import get_args

import numpy as np
import polars as pl

from melograph._util.arrays import offsets_of
from melograph._util.errors import MelographError, UsageError, check_at_least, check_choice
from melograph._util.frames import Frame
from melograph.choices import Direction, Given
from melograph.corpus.corpus import Corpus
from melograph.corpus.spelling import note_names, piece_spellings
from melograph.corpus.table import located_notes
from melograph.features.lines import Lines
from melograph.features.melodies import Melodies, melody_lines
from melograph.generation.edits import Edit, chord_tones, fitting_edits, varied
from melograph.generation.rhythms import melody_alone
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.measures.analyze import analyze
from melograph.notices import Notice, tell
from melograph.prediction.all_voices import AllVoices
from melograph.prediction.hearing import N_PITCHES
from melograph.prediction.model_file import PredictorLike, as_predictor
from melograph.prediction.options import check_trained
from melograph.prediction.predictor import Predictor
from melograph.prediction.surprisal import surprisal_table, train_predictor

_LONGEST_JUDGED_WHOLE = 512
# In a longer melody, an edit is judged by so many notes from its own on, which are heard after as many before.
_HORIZON = 128
# For each edit wanted, this many are judged by the whole melody, since that ranks them differently.
_SHORTLIST = 2
_PLACE = ("piece", "bar", "beat", "onset", "pitch")
# The sign of the change in surprisal that each direction wants.
_SIGNS = {"lower": [-1], "raise": [1], "both": [-1, 1]}
_GRAPH_MEASURES = ("entropy", "kl_divergence")


def quick_edits(table: Frame, *, count: int = 3, corpus: "CorpusLike | None" = None) -> pl.DataFrame:
    """For every piece, edits judged by their own note alone. This needs no model, and so suits many pieces.

    Parameters
    ----------
    table : Polars or pandas DataFrame
        From `surprisal` with `distributions=True`.
    count : int
        The most edits that lower a piece's surprisal, and the most that raise it.
    corpus : Corpus, path or table, optional
        The pieces whose melodies the table holds. With them, edits fit the harmony too.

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

    harmony = np.zeros((len(pitch), 12), bool)
    if corpus is not None:
        lines = melody_lines(as_corpus(corpus))
        if not np.array_equal(lines.pitch, pitch):
            raise UsageError("the table does not hold the melodies of this `corpus`")
        harmony = chord_tones(lines.corpus, lines.rows)

    found = []
    for start, stop in pairwise(offsets):
        for sign in _SIGNS["both"]:
            edits = fitting_edits(distributions[start:stop], pitch[start:stop], harmony[start:stop], sign)
            best = varied(edits, pitch[start:stop], count)
            found += [(start + note, replacement, change) for note, replacement, change in best]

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

    A replacement lies within a fifth of the note, is a pitch class that the melody uses nearby, and fits any notes that
    sound under it. Edits lie apart, and bring different notes. They are shortlisted by their effect on their own note,
    and then ranked by their effect on the whole melody, or in one of over 512 notes, on the next 128.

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

    lines = melody_lines(piece, announce=True)
    melody = Melodies.of(lines)
    twins = model.twins(melody, np.array([0]))
    tell(Notice("in training", count=len(twins)))
    harmony = chord_tones(piece, lines.rows)

    changes: dict[Edit, float] = {}
    with model.without(np.array(twins.get(0, []), int)):
        distributions = model.predict(melody, distributions=True).pitches
        assert distributions is not None
        for sign in _SIGNS[direction]:
            fitting = fitting_edits(distributions, lines.pitch, harmony, sign)
            edits = varied(fitting, lines.pitch, _SHORTLIST * count)
            if sign < 0:
                # A note may surprise only because the one before it is wrong.
                strongest = {edit.note: edit for edit in reversed(fitting)}
                edits += [strongest[edit.note - 1] for edit in edits if edit.note - 1 in strongest]
            change = _surprisal_changes(melody, edits, model)
            ranked = sorted(
                (edit for edit in edits if sign * change[edit] > 0), key=lambda edit: -abs(change[edit])
            )
            chosen = varied(ranked, lines.pitch, count)
            changes |= {edit: change[edit] for edit in ranked if edit in chosen}
    return _described(piece, lines, changes)


def _surprisal_changes(melody: Melodies, edits: list[Edit], model: Predictor) -> dict[Edit, float]:
    """In bits, over the notes that each edit can reach."""

    def bits(heard: Melodies) -> float:
        return float(-np.log2(model.predict(heard).probability["pitch"]).sum())

    size = len(melody.notes)
    unedited = {}
    changes = {}
    for edit in edits:
        reach = size if size <= _LONGEST_JUDGED_WHOLE else _HORIZON
        start = max(edit.note - reach, 0)
        heard = melody.stretches(0, start, min(edit.note + reach, size))
        if (start, len(heard.notes)) not in unedited:
            unedited[start, len(heard.notes)] = bits(heard)
        pitch = heard.notes["pitch"].copy()
        pitch[edit.note - start] = edit.replacement
        changes[edit] = (
            bits(Melodies(heard.ids, heard.notes.replace(pitch=pitch))) - unedited[start, len(pitch)]
        )
    return changes


def _described(piece: Corpus, lines: Lines, changes: dict[Edit, float]) -> pl.DataFrame:
    """A row for each edit, with all its effects."""
    # The first edit changes nothing, and the others are measured against it.
    edits = [Edit(0, int(lines.pitch[0]), 0.0), *changes]
    notes, replacements, note_changes = map(np.array, zip(*edits, strict=True))
    versions = np.tile(lines.pitch, (len(edits), 1))
    versions[np.arange(len(edits)), notes] = replacements

    # Neither measure depends on what the degrees are called, so no key need be found.
    copies = melody_alone(lines).with_tonic(0)[np.zeros(len(edits), int)]
    measures = analyze(replace(copies, notes=copies.notes.replace(pitch=versions.ravel())), preset="melody")
    located = located_notes(piece, lines.rows[notes])
    spellings = piece_spellings(piece)[0, replacements % 12]
    table = located.select(_PLACE).with_columns(
        replacement=replacements,
        surprisal_change=np.array([0.0, *changes.values()]),
        note_change=note_changes,
        **{f"{name}_change": measures[name] - measures[name].head(1) for name in _GRAPH_MEASURES},
        seconds=located["seconds"],
        name=located["name"],
        replacement_name=note_names(replacements, spellings),
    )
    return table[1:]
