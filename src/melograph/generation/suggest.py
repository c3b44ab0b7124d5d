"""`suggest`: single-note edits that raise or lower a melody's surprisal."""

import logging
from dataclasses import replace
from typing import get_args

import numpy as np
import polars as pl

from melograph._util.arrays import Array
from melograph._util.errors import MelographError, check_at_least, check_choice
from melograph.choices import Direction
from melograph.corpus.corpus import Corpus
from melograph.corpus.spelling import note_names, piece_spellings
from melograph.corpus.table import located_notes
from melograph.features.melodies import Melodies, melody_lines
from melograph.generation.generate import melody_alone
from melograph.measures.analyze import analyze
from melograph.prediction.predictor import Predictor

_REACH = 7
_SHORTLIST = 2
_PLACE = ("piece", "bar", "beat", "onset", "pitch")


def _shortlist(p: Array, pitch: Array, signs: list[int], count: int) -> tuple[Array, list[tuple[int, int]]]:
    """What each replacement does to its own note's bits, and the (note, replacement) that do most each way."""
    bits, candidates = -np.log2(np.maximum(p, 1e-300)), np.arange(128)
    own = bits - bits[np.arange(len(pitch)), pitch][:, None]
    usable = (np.abs(candidates - pitch[:, None]) <= _REACH) & np.isin(candidates % 12, pitch % 12)
    edits = []
    for sign in signs:
        gains = np.where(usable, sign * own, 0)
        best = np.argsort(-gains.max(axis=1), kind="stable")[:count]
        edits += [(note, int(gains[note].argmax())) for note in best if gains[note].max() > 0]
    return own, edits


def quick_edits(table: pl.DataFrame, *, count: int = 3) -> pl.DataFrame:
    """For every piece of a `surprisal(distributions=True)` table, edits judged by their own note alone."""
    p, pitch, found, first = table["distribution"].to_numpy(), table["pitch"].to_numpy(), [], 0
    for size in table["piece"].rle().struct.field("len"):
        own, edits = _shortlist(p[first : first + size], pitch[first : first + size], [-1, 1], count)
        found += [(first + note, replacement, own[note, replacement]) for note, replacement in edits]
        first += size
    kinds = {"row": pl.Int64, "replacement": pl.Int64, "note_change": pl.Float64}
    chosen = pl.DataFrame(found, kinds, orient="row")
    notes = table[chosen["row"]]
    return notes.select(_PLACE).hstack(chosen.drop("row")).hstack(notes.select("seconds", "name"))


def suggest(
    piece: Corpus, model: Predictor, *, count: int = 10, direction: Direction = "both"
) -> pl.DataFrame:
    """Up to `count` edits each way, the strongest first. `model` is from `train_predictor` or `load_predictor`.

    A replacement lies within a fifth of the note, and is a pitch class that the melody uses. Edits are shortlisted by
    their effect on their own note, then ranked by `surprisal_change`: in bits, over the whole melody.
    `entropy_change` and `kl_divergence_change` are of the melody's graph of degrees.
    """
    check_choice("direction", direction, get_args(Direction))
    check_at_least("count", count, 1)
    if len(piece) != 1:
        raise MelographError(f"suggestions are for one piece, not {len(piece)}")
    lines = melody_lines(piece, announce=True)
    melody, pitch, first = Melodies.of(lines), lines.pitch, np.array([0])
    if twins := model.twins(melody, first).get(0, []):
        logging.getLogger("melograph").warning(
            "The piece is also in the training set, and was left out of it."
        )
    with model.without(np.array(twins, int)):
        distributions = next(model.predict(melody, first, {})).pitches
        if distributions is None:
            raise MelographError("this model predicts onsets, not pitches")
        signs = {"lower": [-1], "raise": [1], "both": [-1, 1]}[direction]
        own, edits = _shortlist(distributions(), pitch, signs, _SHORTLIST * count)
        notes, replacements = np.array([(0, pitch[0]), *edits]).T  # the first changes nothing
        edited = np.tile(pitch, (len(notes), 1))
        edited[np.arange(len(notes)), notes] = replacements
        copies = melody[np.zeros(len(notes), int)]
        copies = Melodies(copies.ids, copies.notes.replace(pitch=edited.ravel()))
        chances = np.concatenate(
            [found.probability["pitch"] for found in model.predict(copies, np.arange(len(notes)), {})]
        )
    total = -np.log2(chances).reshape(edited.shape).sum(axis=1)
    versions = melody_alone(piece)[np.zeros(len(notes), int)]
    measures = analyze(replace(versions, notes=versions.notes.replace(pitch=edited.ravel())), preset="melody")
    edited_notes = located_notes(piece, lines.rows[notes])
    table = edited_notes.select(_PLACE).with_columns(
        replacement=replacements, surprisal_change=total - total[0], note_change=own[notes, replacements],
        **{f"{name}_change": measures[name] - measures[name][[0]] for name in ("entropy", "kl_divergence")},
        seconds=edited_notes["seconds"], name=edited_notes["name"],
        replacement_name=note_names(replacements, piece_spellings(piece.notes)[0, replacements % 12]),
    )[1:]  # fmt: skip
    change = pl.col("surprisal_change")
    return pl.concat(
        table.filter(sign * change > 0).sort(-sign * change, maintain_order=True).head(count)
        for sign in signs
    )
