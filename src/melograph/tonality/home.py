"""Each piece's tonic: the user's word, else one that the file states, else an estimate."""

import numpy as np
import polars as pl

from melograph._util.arrays import Array, ratio
from melograph.corpus.corpus import Corpus
from melograph.corpus.schema import KEY_FIELDS
from melograph.corpus.spelling import class_names, piece_spellings

# Probe-tone ratings of Krumhansl and Kessler (1982), from the tonic up: major, then minor.
PROFILES = np.array(
    [
        [6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88],
        [6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17],
    ]
)
# Added to a key's correlation when the piece closes on its tonic.
_FINAL_BONUS = 0.3


def finals(corpus: Corpus) -> Array:
    """The lowest pitch that sounds at each piece's last onset; 0 for a piece with no notes."""
    notes = corpus.notes
    last = np.zeros(len(corpus), np.int64)
    np.maximum.at(last, notes.owners, notes["onset"])
    sounding = np.flatnonzero(notes["onset"] + np.maximum(notes["duration"], 1) > last[notes.owners])
    lowest = np.where(notes.sizes > 0, 127, 0)
    np.minimum.at(lowest, notes.owners[sounding], notes["pitch"][sounding])
    return lowest


def _unit_length(rows: Array) -> Array:
    rows = rows - rows.mean(axis=1, keepdims=True)
    return ratio(rows, np.linalg.norm(rows, axis=1, keepdims=True), 0)


def profile_fits(heard: Array) -> Array:
    """Shape (rows, 12, 2): the correlation of each row of pitch-class weights with each tonic's major and minor."""
    keys = np.array([np.roll(_unit_length(PROFILES), tonic, axis=1) for tonic in range(12)])
    fits: Array = np.einsum("pc,tmc->ptm", _unit_length(heard), keys).round(9)
    return fits


def _key_scores(corpus: Corpus, final: Array) -> Array:
    """Shape (pieces, 12, 2): how well each tonic, counted up from the final, fits in major and minor."""
    notes = corpus.notes
    cells = notes.owners * 12 + (notes["pitch"] - final[notes.owners]) % 12
    heard = np.bincount(cells, notes["duration"], 12 * len(corpus)).reshape(-1, 12)
    scores = profile_fits(heard)
    scores[:, 0] += _FINAL_BONUS
    return scores


def tonics(corpus: Corpus, *, names: bool = False) -> pl.DataFrame:
    """A row for each piece: `tonic` (0 is C), `mode`, and `tonic_source` (user, file or estimate).

    The estimate is the key whose profile best correlates with how long each pitch class sounds, with a
    bonus for the last bass note. Transposing a piece transposes it.

    With `names`, `tonic_name` gives the tonic as it was stated, such as Db, or else as the notes spell it.
    """
    keys = _stated_or_estimated(corpus)
    if not names:
        return keys
    spelling = piece_spellings(corpus.notes)[np.arange(len(corpus)), keys["tonic"].fill_null(0).to_numpy()]
    name = corpus.pieces["tonic_name"].fill_null(class_names(spelling))
    return keys.with_columns(tonic_name=pl.when(pl.col("tonic").is_not_null()).then(name))


def _stated_or_estimated(corpus: Corpus) -> pl.DataFrame:
    known = corpus.pieces.select("piece", "tonic", "mode", "tonic_source")
    if not known["mode"].has_nulls():
        return known
    final = finals(corpus)
    scores = _key_scores(corpus, final)
    stated = known["tonic"].fill_null(-1).to_numpy()
    above_final = np.where(stated < 0, scores.max(axis=2).argmax(axis=1), (stated - final) % 12)
    minor = scores[np.arange(len(corpus)), above_final].argmax(axis=1)
    has_notes = pl.Series(corpus.notes.sizes > 0)
    return known.with_columns(
        tonic=pl.when(has_notes).then(pl.Series((final + above_final) % 12, dtype=pl.Int8)),
        mode=pl.when(has_notes).then(pl.coalesce("mode", pl.Series(["major", "minor"])[minor])),
        tonic_source=pl.when(has_notes).then(pl.col("tonic_source").fill_null("estimate")),
    )


def with_tonics(corpus: Corpus) -> Corpus:
    """With estimates in place of the keys that nobody stated."""
    return corpus.with_columns(**tonics(corpus, names=True).select(KEY_FIELDS).to_dict())
