"""Each piece's home key: the user's word, else one that the file states, else an estimate."""

from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from melograph._util.arrays import Array, cross_counts
from melograph.corpus.corpus import Corpus
from melograph.corpus.schema import KEY_FIELDS
from melograph.corpus.sounding import lowest_pitches
from melograph.corpus.spelling import class_names, piece_spellings
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.theory.profiles import CORRELATION, key_fits, standardised

MODES = ("major", "minor")
ABOVE_EVERY_PITCH = 128
# Added to a key's correlation when the piece closes on its tonic. That is enough to decide between neighbouring
# keys, whose correlations are close, but not to outweigh the rest of the piece.
_FINAL_BONUS = 0.3
# A corpus never changes, and one run asks for its keys several times.
_KNOWN: WeakKeyDictionary[Corpus, pl.DataFrame] = WeakKeyDictionary()


def tonics(corpus: CorpusLike, *, names: bool = False) -> pl.DataFrame:
    """The home key of each piece.

    Where neither the user nor the file states one, it is the key whose profile best correlates with how long each
    pitch class sounds, with a bonus for the last bass note. Transposing a piece transposes that estimate.

    Parameters
    ----------
    corpus : Corpus, path or table of notes
    names : bool
        Add `tonic_name`: the tonic as it was stated, such as Db, or else as the notes spell it.

    Returns
    -------
    polars.DataFrame
        A row for each piece: `piece`, `tonic` (a pitch class; 0 is C), `mode`, and `tonic_source` ("user", "file"
        or "estimate"). They are null for an adjacency matrix.

    Examples
    --------
    >>> arpeggio = pl.DataFrame({"onset": range(4), "duration": 1, "pitch": [57, 60, 64, 57]})
    >>> tonics(arpeggio, names=True).select("tonic", "tonic_name", "mode", "tonic_source").row(0)
    (9, 'A', 'minor', 'estimate')
    """
    corpus = as_corpus(corpus, matrices=True)
    keys = home_keys(corpus)
    return _with_names(keys, corpus) if names else keys.clone()


def with_tonics(corpus: Corpus) -> Corpus:
    """The corpus with estimates in place of the keys that nobody stated."""
    keys = _with_names(home_keys(corpus), corpus)
    return corpus.with_columns(**keys.select(KEY_FIELDS).to_dict())


def home_keys(corpus: Corpus) -> pl.DataFrame:
    """The table of `tonics`, for a corpus that may be empty. A tonic stated without a mode gets the likelier one."""
    keys = _KNOWN.get(corpus)
    if keys is None:
        keys = _KNOWN[corpus] = _stated_or_estimated(corpus)
    return keys


def _stated_or_estimated(corpus: Corpus) -> pl.DataFrame:
    stated = corpus.pieces.select("piece", "tonic", "mode", "tonic_source")
    if not stated["mode"].has_nulls():
        return stated

    final = finals(corpus)
    scores = _key_scores(corpus, final)
    estimated = (final + scores.max(axis=1).argmax(axis=1)) % 12
    tonic = np.where(stated["tonic"].is_null().to_numpy(), estimated, stated["tonic"].fill_null(0).to_numpy())
    mode = scores[np.arange(len(corpus)), :, (tonic - final) % 12].argmax(axis=1)

    has_notes = pl.Series(corpus.notes.sizes > 0)
    return stated.with_columns(
        tonic=pl.when(has_notes).then(pl.Series(tonic, dtype=pl.Int8)),
        mode=pl.when(has_notes).then(pl.coalesce("mode", pl.Series(MODES)[mode])),
        tonic_source=pl.when(has_notes).then(pl.col("tonic_source").fill_null("estimate")),
    )


def finals(corpus: Corpus) -> Array:
    """The lowest pitch that sounds at each piece's last onset; `ABOVE_EVERY_PITCH` for a piece with no notes."""
    notes = corpus.notes
    last_onset = np.zeros(len(corpus), np.int64)
    np.maximum.at(last_onset, notes.owners, notes["onset"])
    # A note of no length still sounds at its own onset.
    end = notes["onset"] + np.maximum(notes["duration"], 1)
    sounding = np.flatnonzero(end > last_onset[notes.owners])
    return lowest_pitches(notes.owners[sounding], notes["pitch"][sounding], len(corpus), ABOVE_EVERY_PITCH)


def _key_scores(corpus: Corpus, final: Array) -> Array:
    """Shape (pieces, modes, 12): how well each tonic fits.

    Tonics are counted up from the final, so that a tie is broken alike in every transposition.
    """
    notes = corpus.notes
    above_final = (notes["pitch"] - final[notes.owners]) % 12
    heard = cross_counts(notes.owners, above_final, (len(corpus), 12), notes["duration"])
    scores = key_fits(standardised(heard), CORRELATION).reshape(len(corpus), len(MODES), 12)
    scores[:, :, 0] += _FINAL_BONUS
    return scores


def _with_names(keys: pl.DataFrame, corpus: Corpus) -> pl.DataFrame:
    tonic = keys["tonic"].fill_null(0).to_numpy()
    as_spelled = class_names(piece_spellings(corpus)[np.arange(len(corpus)), tonic])
    name = corpus.pieces["tonic_name"].fill_null(as_spelled)
    return keys.with_columns(tonic_name=pl.when(pl.col("tonic").is_not_null()).then(name))
