"""One hearing of each piece, in which its home key, local keys and chords agree.

Keys change only where chords do, each chord is named in its key, and the home key has a region.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from melograph._util.arrays import Array, Ragged, changes, offsets_of
from melograph.corpus.corpus import Corpus
from melograph.theory.keys import RELATIVE_MINOR, moved
from melograph.tonality.chord_path import applied_keys, chord_path
from melograph.tonality.evidence import Evidence, with_evidence
from melograph.tonality.home import home_keys, key_numbers
from melograph.tonality.key_odds import key_odds
from melograph.tonality.network import Network
from melograph.tonality.progressions import Progressions
from melograph.tonality.tracker import Tracker, key_chances, key_path, shipped_tracker

# For each church mode, how many semitones above its tonic the major scale of the same notes begins.
_PARENT_SCALE = {"dorian": 10, "phrygian": 8, "lydian": 7, "mixolydian": 5, "locrian": 1}


class Hearing(NamedTuple):
    """The chords of a corpus with their keys.

    Attributes
    ----------
    chords : Ragged
        For each piece's chords, in order: the fields of `Harmony`; `confidence`, the probability of the root and
        quality; `key`, from 0 to 23; and `key_confidence`.
    rows : array of int, shape (notes,)
        The rows of the corpus's notes by piece, onset and pitch.
    chord_of_note : array of int, shape (notes,)
        For each of those, the row of `chords` in which it begins.
    """

    chords: Ragged
    rows: Array
    chord_of_note: Array

    @property
    def first_rows(self) -> Array:
        """For each chord, the row of the lowest note that begins with it."""
        rows: Array = self.rows[changes(self.chord_of_note)]
        return rows

    def at_notes(self, column: str) -> Array:
        """A column of `chords` for each row of the corpus's notes."""
        values = np.empty(len(self.rows), self.chords[column].dtype)
        values[self.rows] = self.chords[column][self.chord_of_note]
        return values


class _Home(NamedTuple):
    """A row of `home_keys`, with the key as a number."""

    key: int
    mode: str
    confidence: float
    one_line: bool
    diatonic: bool


# A corpus never changes, and a report asks for its keys, chords and degrees in turn.
_KNOWN: WeakKeyDictionary[Corpus, Hearing] = WeakKeyDictionary()


def hear(corpus: Corpus, tracker: Tracker | None = None, jobs: int | None = None) -> Hearing:
    """The hearing of a corpus in which every piece has notes, by the shipped tracker or another."""
    if tracker is not None and tracker is not shipped_tracker():
        return hear_with(corpus, home_keys(corpus), tracker, jobs)
    hearing = _KNOWN.get(corpus)
    if hearing is None:
        hearing = _KNOWN[corpus] = hear_with(corpus, home_keys(corpus), shipped_tracker(), jobs)
    return hearing


def hear_with(
    corpus: Corpus,
    keys: pl.DataFrame,
    tracker: Tracker,
    jobs: int | None,
    network: Network | None = None,
    progressions: Progressions | None = None,
) -> Hearing:
    """`hear`, given the table of `home_keys`, and with the shipped network and tables or others."""
    facts = keys.select("mode", "confidence", "one_line", "diatonic").iter_rows()
    homes = [_Home(key, *row) for key, row in zip(key_numbers(keys).tolist(), facts, strict=True)]
    pieces = with_evidence(
        corpus, lambda piece, evidence: _heard(evidence, homes[piece], tracker, progressions), jobs, network
    )

    offsets = offsets_of([len(columns["key"]) for columns, _ in pieces])
    columns = {name: np.concatenate([own[name] for own, _ in pieces]) for name in pieces[0][0]}
    chord_of_note = np.concatenate([first + own for first, (_, own) in zip(offsets, pieces, strict=False)])
    return Hearing(Ragged(offsets, columns), corpus.time_order(), chord_of_note)


def local_keys(
    corpus: Corpus, tracker: Tracker | None = None, jobs: int | None = None
) -> tuple[Array, Array]:
    """The key of each row of a corpus's notes, and its probability. They are those of `hear`, but tunes come quicker."""
    homes = home_keys(corpus)
    may_modulate = ~(homes["one_line"] & homes["diatonic"]).to_numpy()
    if may_modulate.all() or (tracker in (None, shipped_tracker()) and corpus in _KNOWN):
        hearing = hear(corpus, tracker, jobs)
        return hearing.at_notes("key"), hearing.at_notes("key_confidence")

    owners = corpus.notes.owners
    keys = key_numbers(homes)[owners]
    confidence = homes["confidence"].to_numpy()[owners]
    if may_modulate.any():
        hearing = hear_with(
            corpus[may_modulate], homes.filter(may_modulate), tracker or shipped_tracker(), jobs
        )
        keys[may_modulate[owners]] = hearing.at_notes("key")
        confidence[may_modulate[owners]] = hearing.at_notes("key_confidence")
    return keys, confidence


def mode_names(corpus: Corpus, pieces: Array, keys: Array) -> pl.Series:
    """The modes of some local keys, each in one of `pieces`. The home key keeps its own, which may be a church mode."""
    homes = home_keys(corpus)
    return homes["mode"][pieces].zip_with(pl.Series(keys == key_numbers(homes)[pieces]), plain_modes(keys))


def plain_modes(keys: Array) -> pl.Series:
    """For keys from 0 to 23, "major" or "minor"."""
    return pl.Series(["major", "minor"])[keys // 12]


def _heard(
    evidence: Evidence, home: _Home, tracker: Tracker, progressions: Progressions | None
) -> tuple[dict[str, Array], Array]:
    """One piece's columns of `Hearing.chords`, and the chord of each of its notes."""
    path = chord_path(evidence)
    lengths = np.diff(path.first_step, append=len(evidence.key))
    home_key = int(moved(np.array(home.key), -evidence.origin))
    if home.one_line and home.diatonic:
        # With no harmony and no note outside one scale, nothing could confirm another key.
        keys = np.full(len(lengths), home_key)
        key_confidence = np.full(len(lengths), home.confidence)
    else:
        chances = key_chances(tracker, key_odds(evidence, path, home_key, progressions), home_key)
        if home.one_line and home.mode in _PARENT_SCALE:
            _give_home_its_scale(chances, home_key, home.mode)
        keys = key_path(chances, path.first_step, home_key, tracker.change_cost)
        key_confidence = np.add.reduceat(chances, path.first_step)[np.arange(len(keys)), keys] / lengths

    columns = {
        "root": (path.root + evidence.origin) % 12,
        "quality": path.quality,
        "inversion": path.inversion,
        "applied_to": moved(applied_keys(evidence, path, keys), evidence.origin),
        "confidence": path.confidence.astype(np.float64),
        "key": moved(keys, evidence.origin),
        "key_confidence": key_confidence,
    }
    return columns, np.repeat(np.arange(len(lengths)), lengths)[evidence.step_of_note]


def _give_home_its_scale(chances: Array, home_key: int, mode: str) -> None:
    """The network knows only major and minor, and hears a modal tune in those of the same notes. They are its home."""
    parent = (home_key + _PARENT_SCALE[mode]) % 12
    same_notes = [parent, 12 + (parent + RELATIVE_MINOR) % 12]
    chances[:, home_key] += chances[:, same_notes].sum(axis=1)
    chances[:, same_notes] = 0
