"""`Sequences`: lines of integer symbols, whatever they stand for."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from melograph.core.arrays import Array, changes, offsets_of, owners_of, pack, ranges
from melograph.core.errors import check_choice
from melograph.corpus.spelling import piece_spellings
from melograph.sequences.lines import Lines
from melograph.sequences.views import PITCH_VIEWS, VIEWS

# Under a view of pitches, this column of `pieces` holds how each piece spells the 12 pitch classes.
SPELLINGS = "#spellings"


@dataclass(frozen=True, eq=False, repr=False)
class Sequences:
    """Symbols are places in `alphabet`. No transition crosses into a new line; a chord is one step.

    `owners` gives each symbol's row in `pieces`, and `notes` its row in the corpus's notes.
    `onsets` are those of its step, in quarter notes.
    """

    pieces: pl.DataFrame
    alphabet: pl.Series
    view: str | None
    symbols: Array
    owners: Array
    new_line: Array
    new_step: Array
    notes: Array
    onsets: Array

    @classmethod
    def from_lines(cls, lines: Lines, view: str) -> Sequences:
        check_choice("view", view, VIEWS)
        lines = lines.tops() if VIEWS[view].melodic else lines
        values = VIEWS[view].of(lines)
        if VIEWS[view].melodic:
            values, lines = values[~lines.new_line], lines.filter(~lines.new_line)
        low = -127 if VIEWS[view].melodic else 0
        alphabet = pl.Series(np.arange(low, 12 if VIEWS[view].octave_free else 128))
        pieces = lines.corpus.pieces
        if view in PITCH_VIEWS:
            pieces = pieces.with_columns(
                pl.Series(SPELLINGS, piece_spellings(lines.corpus.notes).astype(np.int8))
            )
        return cls(
            pieces,
            alphabet,
            view,
            values - low,
            lines.owners,
            lines.new_line,
            lines.new_step,
            lines.rows,
            lines.step_onsets(),
        )

    @classmethod
    def from_lists(
        cls,
        lists: Mapping[str, Iterable[Hashable]] | Iterable[Iterable[Hashable]],
        *,
        labels: Iterable[str] | None = None,
    ) -> Sequences:
        """One piece for each list of symbols, such as words or chord names.

        >>> Sequences.from_lists({"verse": ["I", "IV", "V", "I"]}).alphabet.to_list()
        ['I', 'IV', 'V']
        """
        named = lists.items() if isinstance(lists, Mapping) else enumerate(lists)
        pieces = {str(name): list(items) for name, items in named}
        items = [item for piece in pieces.values() for item in piece]
        seen = list(dict.fromkeys(items))
        whole = [int(item) for item in seen if isinstance(item, int | np.integer)]
        names = pl.Series(whole) if len(whole) == len(seen) else pl.Series([str(item) for item in seen])
        order = names.arg_sort()
        places = {seen[index]: place for place, index in enumerate(order)}
        symbols = np.array([places[item] for item in items], np.int64)
        owners = owners_of(np.cumsum([0, *map(len, pieces.values())]))
        table = piece_table(list(pieces), labels)
        steps, index = np.ones(len(symbols), bool), np.arange(len(symbols))
        return cls(
            table,
            names[order],
            None,
            symbols,
            owners,
            changes(owners),
            steps,
            index,
            index - np.searchsorted(owners, owners),
        )

    def __len__(self) -> int:
        return self.pieces.height

    def __repr__(self) -> str:
        return f"<Sequences: {len(self):,} pieces, {len(self.symbols):,} symbols, view {self.view}>"

    def time_order(self) -> Array:
        return np.lexsort((self.onsets, self.owners))

    def excerpts(self, rows: Array, excerpt: Array, pieces: pl.DataFrame) -> Sequences:
        """New pieces of chosen symbols: `rows[i]` goes to row `excerpt[i]` of `pieces`. Each is one stretch of time."""
        order = np.argsort(pack(excerpt, rows), kind="stable")
        rows, excerpt = rows[order], excerpt[order]
        new_line = changes(excerpt, np.cumsum(self.new_line)[rows])
        columns = self.symbols[rows], excerpt, new_line, self.new_step[rows] | new_line
        return Sequences(pieces, self.alphabet, self.view, *columns, self.notes[rows], self.onsets[rows])

    def head(self, length: int) -> Sequences:
        """The first `length` symbols in time of each piece that has so many."""
        sizes = np.bincount(self.owners, minlength=len(self))
        long = np.flatnonzero(sizes >= length)
        rows = self.time_order()[ranges(offsets_of(sizes)[long], np.full(len(long), length))]
        return self.excerpts(rows, np.repeat(np.arange(len(long)), length), self.pieces[long])


def piece_table(ids: list[str], labels: Iterable[str] | None) -> pl.DataFrame:
    columns = {"piece": ids, "label": [None] * len(ids) if labels is None else list(labels)}
    return pl.DataFrame(columns, schema={"piece": pl.String, "label": pl.String})
