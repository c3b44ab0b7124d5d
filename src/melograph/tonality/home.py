"""Each piece's home key: the user's word, else one that the file states, else an estimate."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from melograph._util.arrays import Array
from melograph._util.workers import batches
from melograph.corpus.corpus import Corpus
from melograph.corpus.dates import with_years
from melograph.corpus.schema import KEY_FIELDS
from melograph.corpus.spelling import class_names, piece_spellings
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.notices import about_pieces, tell
from melograph.theory.keys import KEYS, RELATIVE_MINOR, moved
from melograph.theory.modes import is_diatonic, is_pentatonic, modes_of
from melograph.theory.pitches import MAJOR_MODES, NEUTRAL_CENTRE
from melograph.tonality.evidence import log_shares
from melograph.tonality.home_odds import SURE, by_summary, with_local_keys
from melograph.tonality.steps import NO_SIGNATURE, signatures_at
from melograph.tonality.summary import summary_of

# Small enough that a batch's arrays stay in the processor's cache.
_NOTES_A_BATCH = 100_000
# A file's key is set aside if another is this many times as likely. Programs write "major" or "minor" beside a
# signature whether or not anyone chose it.
_CONTRADICTION = 10
_CONTRADICTION_IN_A_TUNE = 30
_FEWEST_TO_CONTRADICT = 24  # notes; a fragment shows nothing plainly
_NEVER_HEARD = 1000  # in log odds
# A tonic is spelled to suit the opening signature if it lies within so many fifths of that signature's centre.
_NEAR_THE_SIGNATURE = 3
_DECIMALS = 3
_NOT_STATED = -1
# A corpus never changes, and one run asks for its keys several times.
_KNOWN: WeakKeyDictionary[Corpus, pl.DataFrame] = WeakKeyDictionary()


def tonics(corpus: CorpusLike, *, names: bool = False) -> pl.DataFrame:
    """The home key of each piece.

    It is the user's if one was given, and else the file's, unless the notes plainly contradict it, which is
    reported. Otherwise it is estimated. Transposing a piece transposes the estimate.

    Parameters
    ----------
    corpus : Corpus, path or table of notes
    names : bool
        Add `tonic_name`: the tonic as it was stated, such as Db, or else as the notes spell it.

    Returns
    -------
    polars.DataFrame
        A row for each piece: `piece`; `tonic`, a pitch class with 0 for C; `mode`, which may be a church mode;
        `tonic_source`, which is "user", "file" or "estimate"; `confidence`, the probability that the notes give to
        that tonic with that third; and whether the piece is `pentatonic`. All are null for an adjacency matrix.

    Examples
    --------
    >>> tune = pl.DataFrame({"pitch": [62, 65, 69, 71, 72, 69, 67, 65, 64, 60, 62, 62]})
    >>> tonics(tune, names=True).select("tonic", "tonic_name", "mode", "tonic_source").row(0)
    (2, 'D', 'dorian', 'estimate')
    """
    corpus = as_corpus(corpus, matrices=True)
    keys = home_keys(corpus)
    shown = keys.select("piece", "tonic", "mode", "tonic_source", "confidence", "pentatonic")
    return with_years(shown.with_columns(_names(keys, corpus)) if names else shown, corpus.pieces)


def with_tonics(corpus: Corpus) -> Corpus:
    """The corpus with its home keys as if they had been stated.

    An estimate rests on the whole piece, so surprisal, which uses stated keys, must not be given the result.
    """
    keys = home_keys(corpus)
    return corpus.with_columns(**keys.with_columns(_names(keys, corpus)).select(KEY_FIELDS).to_dict())


def home_keys(corpus: Corpus) -> pl.DataFrame:
    """The table of `tonics`, and whether each piece is `one_line` and `diatonic`."""
    keys = _KNOWN.get(corpus)
    if keys is None:
        keys = _KNOWN[corpus] = _table(corpus)
    return keys


def key_numbers(keys: pl.DataFrame) -> Array:
    """The `tonic` and `mode` of a table as 0 to 11 where the third is major, and 12 to 23 where it is minor."""
    is_minor = ~pl.col("mode").is_in(MAJOR_MODES)
    return keys.select(pl.col("tonic").cast(pl.Int64) + 12 * is_minor).to_series().to_numpy()


class _Stated(NamedTuple):
    """What is said of each piece's key: its tonic and whether it is minor, or `_NOT_STATED`; and if that may be doubted."""

    tonic: Array
    is_minor: Array
    is_doubtful: Array

    @classmethod
    def of(cls, corpus: Corpus) -> "_Stated":
        mode = pl.col("mode")
        may_be_default = (pl.col("tonic_source") == "file") & mode.is_in(["major", "minor"])
        columns = corpus.pieces.select(
            pl.col("tonic").cast(pl.Int64).fill_null(_NOT_STATED),
            (~mode.is_in(MAJOR_MODES)).cast(pl.Int64).fill_null(_NOT_STATED),
            may_be_default.fill_null(False) & pl.Series(corpus.notes.sizes >= _FEWEST_TO_CONTRADICT),
        )
        return cls(*(column.to_numpy() for column in columns))

    def allows(self, origin: Array) -> Array:
        """Shape (pieces, 24): the keys, from `origin`, that agree with what is stated."""
        keys = moved(KEYS, origin[:, None])
        tonic = self.tonic[:, None]
        is_minor = self.is_minor[:, None]
        fits_tonic = (tonic == _NOT_STATED) | (keys % 12 == tonic)
        allowed: Array = fits_tonic & ((is_minor == _NOT_STATED) | (keys // 12 == is_minor))
        return allowed

    def rivals(self, allowed: Array, is_one_line: Array) -> Array:
        """Shape (pieces, 24): the keys that may replace a doubtful one.

        Harmony can show any key, as when a Dorian signature is marked "minor". A lone tune shows less, and may only be
        moved to the other key of its signature.
        """
        key = allowed.argmax(axis=1)
        relative = np.where(key < 12, 12 + (key + RELATIVE_MINOR) % 12, (key - RELATIVE_MINOR) % 12)
        rivals: Array = self.is_doubtful[:, None] & (~is_one_line[:, None] | (relative[:, None] == KEYS))
        return rivals


def _table(corpus: Corpus) -> pl.DataFrame:
    stated = corpus.pieces.select("piece", "tonic", "mode", "tonic_source")
    has_notes = corpus.notes.sizes > 0
    scores = corpus if has_notes.all() else corpus[has_notes]
    with threadpool_limits(1):  # more threads would only spin on matrices this small
        found = pl.concat([_judged(scores[batch]) for batch in batches(scores.notes.sizes, _NOTES_A_BATCH)])
    if not has_notes.all():
        row = pl.Series(np.cumsum(has_notes) - 1).set(pl.Series(~has_notes), None)
        found = found.select(pl.all().gather(row))

    tell(*about_pieces("contradicted mode", stated["piece"].filter(found["contradicted"]).to_list()))
    is_believed = pl.lit(stated["tonic"].is_not_null()) & ~pl.col("contradicted")
    return found.select(
        stated["piece"],
        pl.col("tonic").cast(pl.Int8),
        pl.coalesce(pl.when(is_believed).then(stated["mode"]), "mode").alias("mode"),
        pl.when(is_believed).then(stated["tonic_source"]).otherwise("source").alias("tonic_source"),
        pl.col("confidence", "pentatonic", "one_line", "diatonic"),
    )


def _judged(corpus: Corpus) -> pl.DataFrame:
    """The likeliest key of each piece among those that fit what is stated and believed."""
    # As played, a da capo ends at its Fine, and a piece has one key whether or not it came unfolded.
    corpus = corpus.unfolded()
    summary = summary_of(corpus)
    pieces = np.arange(len(corpus))
    stated = _Stated.of(corpus)
    allowed = stated.allows(summary.origin)
    log_odds = by_summary(summary)

    possible = allowed | stated.rivals(allowed, summary.is_one_line)
    chances = np.exp(log_shares(np.where(possible, log_odds, -np.inf)))
    is_unsure = (np.where(allowed, chances, 0).max(axis=1) < SURE) & ~summary.is_one_line
    if is_unsure.any():
        log_odds[is_unsure] = with_local_keys(
            corpus[is_unsure], summary.origin[is_unsure], log_odds[is_unsure]
        )

    # A tonic that never sounds comes after all that do.
    merit = log_odds - _NEVER_HEARD * np.tile(summary.time == 0, 2)
    believed = np.where(allowed, merit, -np.inf).argmax(axis=1)
    best = np.where(possible, merit, -np.inf).argmax(axis=1)
    least_lead = np.log(np.where(summary.is_one_line, _CONTRADICTION_IN_A_TUNE, _CONTRADICTION))
    is_contradicted = log_odds[pieces, best] - log_odds[pieces, believed] > least_lead
    key = np.where(is_contradicted, best, believed)
    by_degree = summary.time[pieces[:, None], (key[:, None] + np.arange(12)) % 12]
    return pl.DataFrame(
        {
            "tonic": (key + summary.origin) % 12,
            "mode": pl.Series(modes_of(by_degree, key >= 12), dtype=pl.String),
            "source": pl.repeat("estimate", len(corpus), eager=True),
            "contradicted": is_contradicted,
            "confidence": np.exp(log_odds[pieces, key].astype(np.float64)).round(_DECIMALS),
            "pentatonic": is_pentatonic(by_degree),
            "one_line": summary.is_one_line,
            "diatonic": is_diatonic(by_degree),
        }
    )


def _names(keys: pl.DataFrame, corpus: Corpus) -> pl.Series:
    tonic = keys["tonic"]
    spelling = piece_spellings(corpus)[np.arange(len(corpus)), tonic.fill_null(0).to_numpy()]
    # A piece in D flat may have more C sharps, in its episodes.
    has_notes = corpus.notes.sizes > 0
    fifths = np.full(len(corpus), NO_SIGNATURE)
    fifths[has_notes] = signatures_at(corpus, corpus.notes.offsets[:-1][has_notes])
    distance = (spelling - fifths - NEUTRAL_CENTRE + 6) % 12 - 6
    is_near = (fifths != NO_SIGNATURE) & (np.abs(distance) <= _NEAR_THE_SIGNATURE)
    as_spelled = class_names(np.where(is_near, fifths + NEUTRAL_CENTRE + distance, spelling))
    as_stated = pl.when(tonic == corpus.pieces["tonic"]).then(corpus.pieces["tonic_name"])
    return pl.select(
        tonic_name=pl.when(tonic.is_not_null()).then(pl.coalesce(as_stated, as_spelled))
    ).to_series()
