"""Key regions: by the tracker, or by communities in the melody's graph."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, get_args

import numpy as np
import polars as pl

from melograph._util.arrays import Array, changes
from melograph._util.errors import UsageError, check_choice, refuse
from melograph._util.files import PathLike
from melograph.choices import KeyMethod
from melograph.corpus.corpus import Corpus
from melograph.corpus.dates import with_years
from melograph.corpus.spelling import class_names, spellings_of, usual_spellings
from melograph.corpus.table import located_notes
from melograph.features.lines import melodies
from melograph.graphs.build import MAX_ORDER
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.tonal_analysis.communities import keys_of_modules, modules_of_notes
from melograph.tonality.hearing import local_keys, mode_names, plain_modes
from melograph.tonality.home import home_keys, key_numbers
from melograph.tonality.tracker import Tracker, as_tracker

# At order 1 a melody's graph shows no keys, and at higher orders it is nearly a path.
_DEFAULT_ORDER = 2


class Partition(NamedTuple):
    """The notes that a method labels, by piece and time.

    Attributes
    ----------
    rows : array of int
        Their rows in `corpus.notes`.
    group : array of int
        The tracker's key, or the module.
    key : array of int
        0 to 11 for the major keys from C, and 12 to 23 for the minor.
    confidence : array of float
        The key's probability, or NaN if the method gives none.
    """

    rows: Array
    group: Array
    key: Array
    confidence: Array


@dataclass(frozen=True)
class KeyFinder:
    """A method with its settings: a tracker, or else the order of the graphs whose communities are sought."""

    tracker: Tracker | None
    order: int = _DEFAULT_ORDER

    @classmethod
    def of(cls, method: KeyMethod, order: int | None, tracker: Tracker | PathLike | None) -> KeyFinder:
        """Check the options of `keys` and `score_keys`, and load the tracker."""
        check_choice("method", method, get_args(KeyMethod))
        if method == "tracker":
            refuse("applies only with `method=communities`", order=order)
            return cls(as_tracker(tracker))
        refuse("does not go with `method=communities`", tracker=tracker)
        if order is None:
            return cls(None)
        if not 1 <= order <= MAX_ORDER:
            raise UsageError(f"`order` must be from 1 to {MAX_ORDER}, not {order}")
        return cls(None, order)

    def partition(self, corpus: Corpus, seed: int, jobs: int | None = None) -> Partition:
        """The tracker labels every note, and communities those of the melody."""
        if self.tracker is not None:
            rows = corpus.time_order()
            key, confidence = local_keys(corpus, self.tracker, jobs)
            return Partition(rows, key[rows], key[rows], confidence[rows])
        lines = melodies(corpus)
        module = modules_of_notes(lines, self.order, seed)
        return Partition(lines.rows, module, keys_of_modules(lines, module), np.full(len(lines), np.nan))


def keys(
    corpus: CorpusLike,
    *,
    method: KeyMethod = "tracker",
    order: int | None = None,
    tracker: Tracker | PathLike | None = None,
    per_note: bool = False,
    seed: int = 0,
    jobs: int | None = None,
) -> pl.DataFrame:
    """The key regions of each piece.

    Parameters
    ----------
    corpus : Corpus, path or table of notes
    method : "tracker" or "communities"
        "tracker" gives every note the key that `chords` hears it in. "communities" groups the melody's notes by the
        Infomap module of their node, and names each module by the key profile that fits it best.
    order : int, optional
        For communities: how many notes a node remembers; 2 by default.
    tracker : Tracker or path, optional
        For the tracker: one from `train_tracker`, or its file, in place of the shipped one.
    per_note : bool
        Give a row for each note, not for each region.
    seed : int
        For Infomap's search.
    jobs : int, optional
        Cores to use; all by default.

    Returns
    -------
    polars.DataFrame
        A row for each stretch of notes in one region, with `tonic` (0 is C), `tonic_name` and `mode`; where it starts
        (`onset` in quarter notes, `seconds`, `bar`, `beat`); its `last_bar`; and its number of `notes`. `region` counts
        from 0 in each piece; with communities it is the module, which may recur. `confidence` is the mean over the
        notes of the key's probability, and is null with communities. `home` marks the regions in the piece's home
        key, which the tracker always gives one, and whose mode may be a church mode.

    Examples
    --------
    >>> scale = pl.DataFrame({"onset": range(8), "duration": 1, "pitch": [62, 64, 66, 67, 69, 71, 73, 74]})
    >>> keys(scale).select("tonic_name", "mode", "notes").rows()
    [('D', 'major', 8)]
    """
    finder = KeyFinder.of(method, order, tracker)
    corpus = as_corpus(corpus)
    found = finder.partition(corpus, seed, jobs)
    # Runs of notes in one group, numbered through the whole corpus.
    stretch = np.cumsum(changes(corpus.notes.owners[found.rows], found.group)) - 1
    notes = _note_table(corpus, found, stretch, method)
    return with_years(notes if per_note else _region_table(notes, stretch), corpus.pieces)


def _note_table(corpus: Corpus, found: Partition, stretch: Array, method: KeyMethod) -> pl.DataFrame:
    notes = located_notes(corpus, found.rows)
    owners = corpus.notes.owners[found.rows]
    # The names go last, after the numbers.
    note_name = notes.drop_in_place("name")
    is_tracked = method == "tracker"
    notes = notes.with_columns(
        region=stretch if is_tracked else found.group,
        tonic=found.key % 12,
        mode=mode_names(corpus, owners, found.key) if is_tracked else plain_modes(found.key),
        confidence=found.confidence,
        name=note_name,
        tonic_name=class_names(tonic_spellings(corpus, found.rows, found.key, stretch)),
        home=found.key == key_numbers(home_keys(corpus))[owners],
    )
    within_piece = pl.col("region") - pl.col("region").min().over("piece")
    return notes.with_columns(within_piece).fill_nan(None)


def tonic_spellings(corpus: Corpus, rows: Array, key: Array, stretch: Array) -> Array:
    """For some notes, each with its key and its stretch of that key, the tonic as the stretch's own notes spell it.

    So one piece may have both C# minor and Db major.
    """
    usual = usual_spellings(
        stretch, int(stretch[-1]) + 1, corpus.notes["pitch"][rows], spellings_of(corpus, rows)
    )
    spellings: Array = usual[stretch, key % 12]
    return spellings


def _region_table(notes: pl.DataFrame, stretch: Array) -> pl.DataFrame:
    regions = notes.group_by(pl.Series("stretch", stretch), maintain_order=True).agg(
        pl.col("piece", "label", "region", "tonic", "mode", "onset", "seconds", "bar", "beat").first(),
        last_bar=pl.col("bar").last(),
        notes=pl.len(),
        confidence=pl.mean("confidence"),
        tonic_name=pl.col("tonic_name").first(),
        home=pl.col("home").first(),
    )
    return regions.drop("stretch")
