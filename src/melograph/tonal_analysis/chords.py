"""Chords as a table, and their agreement with analysts."""

import numpy as np
import polars as pl

from melograph._util.arrays import Array, changes, distinct, ratio, representatives, row_keys
from melograph._util.errors import MelographError
from melograph._util.files import PathLike
from melograph.corpus.corpus import Corpus
from melograph.corpus.dates import with_years
from melograph.corpus.spelling import class_names
from melograph.corpus.table import located_notes
from melograph.io.annotations.pairing import Annotations, beside_the_report, check_annotations
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.theory.chords import QUALITIES, UNKNOWN, Harmony
from melograph.theory.numerals import numeral_of, root_fifths
from melograph.tonal_analysis.regions import tonic_spellings
from melograph.tonality.hearing import Hearing, hear, mode_names
from melograph.tonality.tracker import Tracker, as_tracker

CHORD_SCORES = ("key", "root", "quality", "inversion", "numeral", "root_by_bass")


def chords(
    corpus: CorpusLike, *, tracker: Tracker | PathLike | None = None, jobs: int | None = None
) -> pl.DataFrame:
    """The chords of each piece as written, with their Roman numerals.

    Parameters
    ----------
    corpus : Corpus, path or table of notes
    tracker : Tracker or path, optional
        One from `train_tracker`, in place of the shipped one. It decides the keys, and so the numerals.
    jobs : int, optional
        Cores to use; all by default.

    Returns
    -------
    polars.DataFrame
        A row for each chord: where it starts (`onset` in quarter notes, `bar`, `beat`, `seconds`) and its `duration`;
        its key (`tonic`, `mode`), as `keys` has it; its `root`, `quality`, `inversion` (0 for root position) and
        `numeral`; the `confidence` of the root and quality, and the `key_confidence`. `tonic` and `root` are pitch
        classes with 0 for C, and `tonic_name` and `root_name` spell them.

    Examples
    --------
    >>> triads = [[48, 64, 67, 72], [53, 65, 69, 72], [55, 62, 67, 71], [48, 64, 67, 72]]
    >>> cadence = pl.DataFrame({"onset": [0, 2, 4, 8], "duration": [2, 2, 4, 4], "pitch": triads}).explode("pitch")
    >>> chords(cadence)["numeral"].to_list()
    ['I', 'IV', 'V', 'I']
    """
    tracker = as_tracker(tracker)
    corpus = as_corpus(corpus)
    return chord_table(corpus, hear(corpus, tracker, jobs))


def chord_table(corpus: Corpus, hearing: Hearing) -> pl.DataFrame:
    """The table of `chords`, from a hearing of the corpus."""
    found = hearing.chords
    numerals, fifths_from_tonic = _numerals(hearing)
    stretch = np.cumsum(changes(found.owners, found["key"])) - 1
    key_of_note = found["key"][hearing.chord_of_note]
    tonic = tonic_spellings(corpus, hearing.rows, key_of_note, stretch[hearing.chord_of_note])
    tonic = tonic[changes(hearing.chord_of_note)]

    places = located_notes(corpus, hearing.first_rows)
    table = places.select(
        "piece",
        "label",
        "onset",
        duration=_durations(corpus, places["onset"].to_numpy(), found.offsets),
        bar="bar",
        beat="beat",
        seconds="seconds",
        tonic=found["key"] % 12,
        mode=mode_names(corpus, found.owners, found["key"]),
        root=found["root"],
        quality=pl.Series([quality.name for quality in QUALITIES])[found["quality"]],
        inversion=found["inversion"],
        numeral=numerals,
        confidence=found["confidence"],
        key_confidence=found["key_confidence"],
        tonic_name=class_names(tonic),
        root_name=class_names(tonic + fifths_from_tonic),
    )
    return with_years(table, corpus.pieces)


def score_chords(
    annotations: Annotations, *, tracker: Tracker | PathLike | None = None, jobs: int | None = None
) -> pl.DataFrame:
    """How much of the time `chords` agrees with analysts.

    Parameters
    ----------
    annotations : Annotations
        From `read_annotations` or `built_in_annotations`.
    tracker, jobs
        As in `chords`.

    Returns
    -------
    polars.DataFrame
        A row for each analysis. `quarters` is the time for which it names a chord. `key`, `root`, `quality` and
        `inversion` are the shares of that time in which each is named alike, as pitch classes. For `numeral` all four
        must be, and the key to which the chord is applied. `root_by_bass` is a baseline: the lowest note of each onset
        taken as the root.

    Examples
    --------
    >>> import melograph as mg
    >>> from pathlib import Path
    >>> _ = Path("tune.abc").write_text("X:1\\nM:4/4\\nL:1\\nK:C\\n[C,EGc] | [G,DGB] | [C,EGc] | [C,EGc] |")
    >>> _ = Path("tune.rntxt").write_text("Time Signature: 4/4\\nm1 C: I\\nm2 V\\nm3 I\\nm4 vi65")
    >>> score_chords(mg.read_annotations("tune.abc", "tune.rntxt")).select("key", "root").row(0)
    (1.0, 0.75)
    """
    tracker = as_tracker(tracker)
    check_annotations(annotations)
    scores = agreement(annotations, hear(annotations.corpus, tracker, jobs))
    reason = pl.when(pl.col("quarters") == 0).then(pl.lit("the analysis names no chords"))
    return beside_the_report(annotations, scores, reason)


def agreement(annotations: Annotations, hearing: Hearing) -> pl.DataFrame:
    """The numbers of `score_chords`, for each piece of the annotations."""
    corpus = annotations.corpus
    if annotations.harmonies is None:
        raise MelographError("these annotations have keys but no chords")
    # Each onset stands for the time until the next. Its first row is its lowest note.
    is_first = changes(corpus.moments()[hearing.rows])
    rows = hearing.rows[is_first]
    owners = corpus.notes.owners[rows]
    offsets = np.searchsorted(owners, np.arange(len(corpus) + 1))
    root, quality, inversion, applied_to = annotations.harmonies[rows].T
    time = _durations(corpus, corpus.quarters("onset", rows), offsets) * (root != UNKNOWN)

    ours = hearing.chords.gather(hearing.chord_of_note[is_first])
    right = {
        "key": ours["key"] == annotations.keys[rows],
        "root": ours["root"] == root,
        "quality": ours["quality"] == quality,
        "inversion": ours["inversion"] == inversion,
    }
    # V/ii and V/II are one numeral: a dominant does not say in which mode its key is.
    is_applied_alike = ours["applied_to"] % 12 == applied_to % 12
    right["numeral"] = np.logical_and.reduce([*right.values(), is_applied_alike])
    right["root_by_bass"] = corpus.notes["pitch"][rows] % 12 == root

    quarters = np.bincount(owners, time, len(corpus))
    shares = {
        name: ratio(np.bincount(owners, time * right[name], len(corpus)), quarters) for name in CHORD_SCORES
    }
    return pl.DataFrame({"quarters": quarters} | shares).fill_nan(None)


def _durations(corpus: Corpus, onsets: Array, offsets: Array) -> Array:
    """The time from each onset to the next of its piece, or from the last to the piece's end. In quarter notes."""
    note_ends = corpus.quarters("onset") + corpus.quarters("duration")
    ends = np.roll(onsets, -1)
    ends[offsets[1:] - 1] = np.maximum.reduceat(note_ends, corpus.notes.offsets[:-1])
    durations: Array = ends - onsets
    return durations


def _numerals(hearing: Hearing) -> tuple[pl.Series, Array]:
    """Each chord's numeral, and how far its root is spelled from its tonic on the line of fifths."""
    found = hearing.chords
    columns = [found[name] for name in (*Harmony._fields, "key")]
    # A corpus has few different chords, so each is named once.
    kinds_heard, kind = distinct(row_keys(*columns))
    examples = np.column_stack(columns)[representatives(kind, len(kinds_heard))].tolist()
    numerals = pl.Series([numeral_of(Harmony(*fields), key) for *fields, key in examples])[kind]
    fifths = np.array([root_fifths(Harmony(*fields), key) for *fields, key in examples])[kind]

    # A tonic six-four is cadential if the dominant follows over the same bass.
    is_six_four = numerals.is_in(["I64", "i64"]).to_numpy() & (found["quality"] == found["key"] // 12)
    is_dominant = numerals.is_in(["V", "V7"]).to_numpy() & ~changes(found.owners, found["key"])
    return numerals.set(pl.Series(is_six_four & np.roll(is_dominant, -1)), "Cad64"), fifths
