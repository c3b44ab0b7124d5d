"""`Sequences`: lines of integer symbols, whatever they stand for."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from melograph._util.arrays import Array, changes, offsets_of, owners_of, positions_of, ranges, row_keys
from melograph._util.errors import UsageError
from melograph.choices import PresetName
from melograph.corpus.spelling import piece_spellings
from melograph.features.lines import Lines
from melograph.features.views import UNDEFINED, view_named
from melograph.tonality.home import home_keys

# Under a view whose values are notes, this column of `pieces` holds how each piece spells the 12 pitch classes.
SPELLINGS = "#spellings"


@dataclass(frozen=True, eq=False, repr=False)
class Sequences:
    """The lines of many pieces as symbols, end to end. `to_sequences` makes them from notes.

    Attributes
    ----------
    pieces : DataFrame
        A row for each piece.
    alphabet : Series
        What each symbol stands for.
    view, preset : str or None
        Under which they were made; None if they did not come from notes.
    symbols : array of int, shape (symbols,)
        Places in `alphabet`.
    owners : array of int, shape (symbols,)
        Each symbol's row in `pieces`.
    new_line : array of bool, shape (symbols,)
        True where no transition arrives: at the start of a line, or after notes that the view could not name.
    new_step : array of bool, shape (symbols,)
        False for the further notes of a chord.
    notes : array of int, shape (symbols,)
        Each symbol's row in the corpus's notes.
    onsets : array of float, shape (symbols,)
        When its step begins, in quarter notes.

    Examples
    --------
    >>> Sequences.from_lists({"verse": ["I", "IV", "V", "I"]}).symbols.tolist()
    [0, 1, 2, 0]
    """

    pieces: pl.DataFrame
    alphabet: pl.Series
    view: str | None
    preset: PresetName | None
    symbols: Array
    owners: Array
    new_line: Array
    new_step: Array
    notes: Array
    onsets: Array

    OF_SYMBOLS: ClassVar = ("symbols", "owners", "new_line", "new_step", "notes", "onsets")

    @classmethod
    def from_lines(
        cls,
        lines: Lines,
        view: str,
        preset: PresetName | None = None,
        *,
        chords: bool = True,
        spell: bool = True,
    ) -> Sequences:
        """The events of some lines under a view. Those that it cannot name are left out, and break their line.

        Without `chords`, the last event of each step stands for it, which of notes is the highest.
        """
        naming = view_named(view)
        events = naming.events(lines) if len(lines) else lines
        if not chords:
            events = events.tops()
        values = naming.of(events) if len(events) else np.zeros(0, np.int64)
        is_named = values != UNDEFINED
        if not is_named.all():
            after_gap = np.roll(~is_named, 1)
            events = replace(events, new_line=events.new_line | after_gap).filter(is_named)
            values = values[is_named]

        alphabet = naming.alphabet
        if len(values) and not alphabet.start <= values.min() <= values.max() < alphabet.stop:
            raise ValueError(f"the view {view} gave a value outside its alphabet")
        pieces = lines.corpus.pieces
        if naming.uses_home_key:
            pieces = pieces.with_columns(home_keys(lines.corpus).select("tonic", "mode", "tonic_source"))
        if naming.spelled and spell:
            spellings = piece_spellings(lines.corpus).astype(np.int8)
            pieces = pieces.with_columns(pl.Series(SPELLINGS, spellings))
        return cls(
            pieces=pieces,
            alphabet=_alphabet(view),
            view=view,
            preset=preset,
            symbols=values - alphabet.start,
            owners=events.owners,
            new_line=events.new_line,
            new_step=events.new_step,
            notes=events.rows,
            onsets=events.step_onsets(),
        )

    @classmethod
    def from_lists(
        cls,
        lists: Mapping[str, Iterable[Hashable]] | Iterable[Iterable[Hashable]],
        *,
        labels: Iterable[str] | None = None,
    ) -> Sequences:
        """One piece for each list of symbols, such as words or chord names.

        Parameters
        ----------
        lists : dict of lists, or list of lists
            The keys are the pieces' ids. Without keys, pieces are numbered from 0.
        labels : list of str, optional
            One for each piece.

        Returns
        -------
        Sequences
            In which each symbol lasts one quarter note.

        Examples
        --------
        >>> Sequences.from_lists({"verse": ["I", "IV", "V", "I"]}).alphabet.to_list()
        ['I', 'IV', 'V']
        """
        named = lists.items() if isinstance(lists, Mapping) else enumerate(lists)
        pieces = {str(name): list(items) for name, items in named}
        items = [item for piece in pieces.values() for item in piece]

        seen = list(dict.fromkeys(items))
        integers = [int(item) for item in seen if isinstance(item, int | np.integer)]
        names = pl.Series(integers if len(integers) == len(seen) else [str(item) for item in seen])
        order = names.arg_sort()
        symbol_of = {seen[index]: symbol for symbol, index in enumerate(order)}

        owners = owners_of(offsets_of([len(piece) for piece in pieces.values()]))
        new_line = changes(owners)
        return cls(
            pieces=piece_table(list(pieces), labels),
            alphabet=names[order],
            view=None,
            preset=None,
            symbols=np.array([symbol_of[item] for item in items], np.int64),
            owners=owners,
            new_line=new_line,
            new_step=np.ones(len(items), bool),
            notes=np.arange(len(items)),
            onsets=positions_of(new_line),
        )

    def __len__(self) -> int:
        return self.pieces.height

    def __repr__(self) -> str:
        return f"<Sequences: {len(self):,} pieces, {len(self.symbols):,} symbols, view {self.view}>"

    @cached_property
    def position(self) -> Array:
        """How many symbols of its line come before each."""
        return positions_of(self.new_line)

    @cached_property
    def sizes(self) -> Array:
        """The number of symbols in each piece."""
        return np.bincount(self.owners, minlength=len(self))

    def time_order(self) -> Array:
        """The rows of the symbols by piece and onset."""
        return np.lexsort((self.onsets, self.owners))

    def at(self, rows: Array, **changed: Any) -> Self:
        """Only these symbols, with some fields changed."""
        kept = {name: getattr(self, name)[rows] for name in self.OF_SYMBOLS if name not in changed}
        return replace(self, **kept, **changed)

    def excerpts(self, rows: Array, excerpt: Array, pieces: pl.DataFrame) -> Self:
        """New pieces, each made of the symbols of one unbroken stretch of time.

        Parameters
        ----------
        rows : array of int
            The symbols to take. One may be taken many times.
        excerpt : array of int
            For each of `rows`, the row of `pieces` that it goes to.
        pieces : DataFrame
            A row for each excerpt.
        """
        order = np.argsort(row_keys(excerpt, rows), kind="stable")
        rows = rows[order]
        excerpt = excerpt[order]
        new_line = changes(excerpt, np.cumsum(self.new_line)[rows])
        return self.at(
            rows, pieces=pieces, owners=excerpt, new_line=new_line, new_step=self.new_step[rows] | new_line
        )

    def take(self, pieces: Array) -> Self:
        """These pieces, whole, in this order."""
        sizes = self.sizes[pieces]
        rows = ranges(offsets_of(self.sizes)[pieces], sizes)
        return self.excerpts(rows, owners_of(offsets_of(sizes)), self.pieces[pieces])


@cache
def _alphabet(name: str) -> pl.Series:
    view = view_named(name)
    return pl.Series(
        list(map(view.display, view.alphabet)) if view.shown_in_words else np.array(view.alphabet)
    )


def piece_table(ids: list[str], labels: Iterable[str] | None) -> pl.DataFrame:
    """The least table of pieces: their ids and labels."""
    if not ids:
        raise UsageError("there are no pieces")
    names = [None] * len(ids) if labels is None else list(labels)
    if len(names) != len(ids):
        raise UsageError(f"there are {len(names)} labels for {len(ids)} pieces")
    return pl.DataFrame({"piece": ids, "label": names}, schema={"piece": pl.String, "label": pl.String})
