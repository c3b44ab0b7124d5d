"""The key tracker: tonic-relative tables, rotated through the 24 keys and chained beat by beat.

It is a conditional random field. `evidence.py` says what it hears, `tables.py` how its weights are laid out,
`tracker_kernel.py` how the chain is summed, and `fitting.py` how the weights are found.
"""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import ArrayLike

from melograph._util.arrays import Array
from melograph._util.errors import UsageError, check_choice
from melograph._util.files import PathLike
from melograph._util.workers import batches
from melograph.io.archive import read_archive, write_archive
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.theory.profiles import N_KEYS
from melograph.tonality.evidence import Evidence
from melograph.tonality.tables import (
    CHANGES_BY_LENGTH,
    EMPHASIS_BY_LENGTH,
    KEY_CHANGES,
    N_WEIGHTS,
    change_places,
    column_places,
    places_by_name,
)
from melograph.tonality.tracker_kernel import best_path, forward_backward

# 1 for each pair of different keys. Staying in a key has a log potential of 0.
IS_CHANGE = 1 - np.eye(N_KEYS)
# A change of key is reported only if it is expected to put more than so many further steps right.
_CHANGE_COST = 0.5
# No key falls further behind the best in one step, so that none has its odds rounded to zero.
_LOWEST_LOG_ODDS = -200
# Pieces are tracked in batches of about so many notes, which bounds the memory.
_NOTES_A_BATCH = 200_000
_FILE_KIND = "tracker"
_FILE_VERSION = 1


@dataclass(frozen=True, eq=False, repr=False)
class Tracker:
    """A model of local keys. `train_tracker` fits one, and `keys` and `score_keys` use it.

    Attributes
    ----------
    weights : array of float
        All its numbers in one vector, whose layout may change between versions. `tables` gives them by name.

    Examples
    --------
    >>> major, minor = shipped_tracker().tables["last"]
    >>> int(major.argmax())  # a piece in major tends to end with its tonic in the bass
    0
    """

    weights: Array

    def __post_init__(self) -> None:
        if np.shape(self.weights) != (N_WEIGHTS,) or not np.isfinite(self.weights).all():
            raise UsageError(f"a tracker needs {N_WEIGHTS} finite weights")

    def __repr__(self) -> str:
        return f"<Tracker: {', '.join(self.tables)}>"

    @property
    def tables(self) -> dict[str, Array]:
        """A copy of the weights, by name. They are log odds.

        A table of evidence has shape (2, rows, 12): major and minor, and a column for each degree. "key changes" has
        shape (2, 2, 12): the mode left, the mode reached, and the semitones by which the tonic rises. "changes by
        length" and "emphasis by length" are single numbers.

        Examples
        --------
        >>> shipped_tracker().tables["bass steps"].shape
        (2, 12, 12)
        """
        return {name: np.array(self.weights[places]) for name, places in places_by_name().items()}

    @classmethod
    def from_tables(cls, tables: Mapping[str, ArrayLike]) -> Tracker:
        """A tracker with these weights.

        Parameters
        ----------
        tables : dict of arrays
            As `tables` gives them. One that is left out has no weight.

        Returns
        -------
        Tracker

        Examples
        --------
        >>> deaf_to_cadences = Tracker.from_tables(shipped_tracker().tables | {"cadences": np.zeros((2, 1, 12))})
        >>> bool(deaf_to_cadences.tables["cadences"].any())
        False
        """
        weights = np.zeros(N_WEIGHTS)
        for name, values in tables.items():
            check_choice("table", name, places_by_name())
            places = places_by_name()[name]
            if np.shape(values) != places.shape:
                raise UsageError(f"the table {name!r} must have shape {places.shape}, not {np.shape(values)}")
            weights[places] = values
        return cls(weights)

    def save(self, path: PathLike) -> None:
        """Write the tracker to a file, with its tables by name.

        Parameters
        ----------
        path : path

        Examples
        --------
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     shipped_tracker().save(f"{folder}/keys.model")
        ...     np.array_equal(Tracker.load(f"{folder}/keys.model").weights, shipped_tracker().weights)
        True
        """
        tables = self.tables
        write_archive(path, _FILE_KIND, _FILE_VERSION, {"tables": list(tables)}, tables)

    @classmethod
    def load(cls, path: PathLike) -> Tracker:
        """Read a tracker that `save` wrote. The file holds only numbers and names, and can run no code.

        Parameters
        ----------
        path : path

        Returns
        -------
        Tracker

        Examples
        --------
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     Tracker.from_tables({"changes by length": -2}).save(f"{folder}/keys.model")
        ...     float(Tracker.load(f"{folder}/keys.model").tables["changes by length"])
        -2.0
        """
        with read_archive(path, _FILE_KIND, _FILE_VERSION) as (header, arrays):
            return cls.from_tables({name: arrays[name] for name in header["tables"]})

    def track(self, corpus: CorpusLike) -> tuple[Array, Array]:
        """The key of every note. `keys` gives the same as a table.

        Parameters
        ----------
        corpus : Corpus, path or table of notes

        Returns
        -------
        keys : array of int, shape (notes,)
            For each row of `corpus.notes`: 0 to 11 for the major keys from C, and 12 to 23 for the minor.
        probabilities : array of float, shape (notes,)
            The probability of that key at that note, given the whole piece.

        Examples
        --------
        >>> import polars as pl
        >>> g_major = pl.DataFrame({"onset": range(8), "duration": 1, "pitch": [67, 69, 71, 72, 74, 76, 78, 79]})
        >>> shipped_tracker().track(g_major)[0].tolist()
        [7, 7, 7, 7, 7, 7, 7, 7]
        """
        corpus = as_corpus(corpus)
        keys = []
        probabilities = []
        for batch in batches(corpus.notes.sizes, _NOTES_A_BATCH):
            evidence = Evidence.of(corpus[batch])
            posterior, _ = key_probabilities(self.weights, evidence)
            key = best_path(posterior, evidence.offsets, _CHANGE_COST)[evidence.step_of_note]
            keys.append(key)
            probabilities.append(posterior[evidence.step_of_note, key])
        return np.concatenate(keys), np.concatenate(probabilities)


def emphasis(weights: Array, evidence: Evidence) -> Array:
    """Shape (steps, 1): how much each step counts. Analysts hear a key in fewer beats where a piece is short."""
    factors: Array = np.exp(weights[EMPHASIS_BY_LENGTH] * evidence.log_length_by_step())
    return factors[:, None]


def key_scores(weights: Array, evidence: Evidence) -> Array:
    """Shape (steps, keys): the log potential of each key, from each step's own evidence."""
    scores: Array = evidence.features @ weights[column_places()] * emphasis(weights, evidence)
    return scores


def key_probabilities(weights: Array, evidence: Evidence, push: Array | float = 0) -> tuple[Array, Array]:
    """Sum over every path through the keys.

    Parameters
    ----------
    weights : array of float, shape (weights,)
    evidence : Evidence
    push : array of float, shape (steps, keys), optional
        Added to the log potentials. Fitting finds its gradient so.

    Returns
    -------
    posterior : array of float, shape (steps, keys)
        Each row sums to 1.
    expected_moves : array of float, shape (pieces, keys, keys)
        How often each piece is expected to go from each key to each.
    """
    by_length = weights[CHANGES_BY_LENGTH] * evidence.log_length[:, None, None]
    move_odds = np.exp((weights[KEY_CHANGES][change_places()] + by_length) * IS_CHANGE)
    scores = key_scores(weights, evidence) + push
    key_odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), _LOWEST_LOG_ODDS))

    posterior = np.empty(key_odds.shape)
    expected_moves = np.zeros(move_odds.shape)
    forward_backward(key_odds, evidence.offsets, move_odds, posterior, expected_moves)
    return posterior, expected_moves


@cache
def shipped_tracker() -> Tracker:
    """The tracker that `scripts/train_tracker.py` fits. `models/tracker.manifest.json` says from what."""
    tables = json.loads(files("melograph.models").joinpath("tracker.json").read_text("ascii"))
    tracker = Tracker.from_tables(tables)
    # Every caller shares this one object.
    tracker.weights.flags.writeable = False
    return tracker


def as_tracker(tracker: Tracker | PathLike | None) -> Tracker:
    """This tracker, the one saved at this path, or by default the shipped one."""
    if tracker is None:
        return shipped_tracker()
    if isinstance(tracker, str | os.PathLike):
        return Tracker.load(tracker)
    if not isinstance(tracker, Tracker):
        raise UsageError(
            f"`tracker` must be a Tracker or the path of a saved one, not {type(tracker).__name__}"
        )
    return tracker
