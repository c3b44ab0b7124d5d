"""The `Corpus`: many pieces' notes in flat columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from melograph._util.arrays import Array, Ragged, chosen_indices, row_keys
from melograph._util.errors import MelographError, check_choice
from melograph.corpus import excerpts, parts, timing
from melograph.corpus.conditions import Condition
from melograph.corpus.dates import with_years
from melograph.corpus.order import LABEL_ORDER, id_order
from melograph.corpus.schema import TABLES, Failure, column_name, empty
from melograph.corpus.table import whole_table
from melograph.corpus.ties import in_order
from melograph.corpus.unfold import unfold_notes, unfold_settings
from melograph.notices import Notice
from melograph.theory.pitches import parse_key

# The side tables whose rows each hold until the next.
_SETTINGS = ("bars", "tempos", "signatures", "clefs")


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """The notes of many pieces as written, with the order in which repeats play them. `read` makes one.

    A corpus never changes: its methods give a new one.

    Attributes
    ----------
    pieces : DataFrame
        A row for each piece, with its id, label and metadata. `tonic` is null where only an estimate can give one;
        see `tonics`.
    notes : Ragged
        The columns that `schema.NOTES` lists, with times in ticks. `table` gives them as people read them.
    bars, tempos, spans, signatures, clefs, edges : Ragged
        The side tables that `schema.py` describes.
    failures : tuple of Failure
        What was skipped, and why.
    notices : tuple of Notice
        Notes that were left out, and files that held a piece a second time.

    Examples
    --------
    >>> import melograph as mg
    >>> corpus = mg.from_frame(pl.DataFrame({"piece": ["a", "a", "b"], "pitch": [60, 62, 67]}))
    >>> len(corpus), corpus[1]
    (2, <Corpus: 1 pieces, 1 notes, 0 labels, 0 skipped>)
    """

    pieces: pl.DataFrame
    notes: Ragged
    bars: Ragged
    tempos: Ragged
    spans: Ragged
    signatures: Ragged
    clefs: Ragged
    edges: Ragged
    failures: tuple[Failure, ...] = ()
    notices: tuple[Notice, ...] = ()

    @classmethod
    def concat(cls, corpora: Sequence[Corpus]) -> Corpus:
        """The pieces of several corpora as one.

        Parameters
        ----------
        corpora : list of Corpus

        Returns
        -------
        Corpus

        Examples
        --------
        >>> import melograph as mg
        >>> corpus = mg.from_frame(pl.DataFrame({"piece": ["a", "b"], "genre": ["jig", "air"], "pitch": [60, 62]}))
        >>> len(mg.Corpus.concat([corpus, corpus[0]]))
        3
        """
        if not corpora:
            raise MelographError("there are no corpora to join")
        if len(corpora) == 1:
            return corpora[0]
        return cls(
            pl.concat([corpus.pieces for corpus in corpora], how="diagonal", rechunk=True),
            **{name: Ragged.concat([getattr(corpus, name) for corpus in corpora]) for name in TABLES},
            failures=tuple(failure for corpus in corpora for failure in corpus.failures),
            notices=tuple(notice for corpus in corpora for notice in corpus.notices),
        )

    def __len__(self) -> int:
        return self.pieces.height

    def __repr__(self) -> str:
        labels = self.pieces["label"].drop_nulls().n_unique()
        sizes = f"{len(self):,} pieces, {len(self.notes):,} notes, {labels} labels"
        return f"<Corpus: {sizes}, {len(self.failures)} skipped>"

    def _repr_html_(self) -> str:
        shown = self.pieces.select("piece", "label", "title", "composer", notes=self.notes.sizes)
        return f"<p>{escape(repr(self))}</p>{shown._repr_html_()}"

    def __getitem__(self, which: int | slice | ArrayLike) -> Corpus:
        """The pieces at an index, a slice, a list of indices or a mask."""
        chosen = chosen_indices(which, len(self))
        tables = {name: getattr(self, name).take(chosen) for name in TABLES}
        return replace(self, pieces=self.pieces[chosen], **tables)

    def filter(self, condition: pl.Expr) -> Corpus:
        """The pieces whose row in `pieces` meets a condition.

        Parameters
        ----------
        condition : polars.Expr
            A null counts as false.

        Returns
        -------
        Corpus

        Examples
        --------
        >>> import melograph as mg
        >>> corpus = mg.from_frame(pl.DataFrame({"piece": ["a", "b"], "genre": ["jig", "air"], "pitch": [60, 62]}))
        >>> corpus.filter(pl.col("genre") == "air").pieces["piece"].to_list()
        ['b']
        """
        return self[self.pieces.select(condition.fill_null(False)).to_series().to_numpy()]

    def where(self, condition: str) -> Corpus:
        """The pieces that meet a condition in words.

        Parameters
        ----------
        condition : str
            On the columns of `pieces`, such as "composer~Schubert and date<1820".

        Returns
        -------
        Corpus

        Examples
        --------
        >>> import melograph as mg
        >>> corpus = mg.from_frame(pl.DataFrame({"piece": ["a", "b"], "genre": ["jig", "air"], "pitch": [60, 62]}))
        >>> corpus.where("genre=jig").pieces["piece"].to_list()
        ['a']
        """
        parsed = Condition(condition)
        for column in sorted(parsed.columns):
            check_choice("column", column, self.pieces.columns)
        return self[parsed.holds(self.pieces).to_numpy()]

    def with_columns(self, *columns: pl.Expr, **named: pl.Expr | pl.Series) -> Corpus:
        """The same notes with a changed table of pieces, as in `with_columns(label=pl.col("genre"))`."""
        return replace(self, pieces=self.pieces.with_columns(*columns, **named))

    def labelled_by(self, column: str) -> Corpus:
        """With labels taken from another column of `pieces`.

        Parameters
        ----------
        column : str
            Such as "genre" or "composer".

        Returns
        -------
        Corpus

        Examples
        --------
        >>> import melograph as mg
        >>> corpus = mg.from_frame(pl.DataFrame({"piece": ["a", "b"], "genre": ["jig", "air"], "pitch": [60, 62]}))
        >>> corpus.labelled_by("genre").pieces["label"].to_list()
        ['jig', 'air']
        """
        column = column if column in self.pieces.columns else column_name(column)
        check_choice("column", column, self.pieces.drop("parts").columns)
        if column == "label":
            return self
        pieces = self.pieces.with_columns(label=pl.col(column).cast(pl.String))
        return replace(self, pieces=pieces.drop(LABEL_ORDER, strict=False))

    def with_tonic(self, key: str | int) -> Corpus:
        """With every piece stated to be in one key. No note moves.

        Parameters
        ----------
        key : str or int
            Such as "G", "F# minor" or 7; or "estimate", which sets aside what files state.

        Returns
        -------
        Corpus

        Examples
        --------
        >>> import melograph as mg
        >>> corpus = mg.from_frame(pl.DataFrame({"piece": ["a", "b"], "genre": ["jig", "air"], "pitch": [60, 62]}))
        >>> corpus.with_tonic("G").pieces["tonic"].to_list()
        [7, 7]
        """
        tonic, mode, name = (None, None, None) if key == "estimate" else parse_key(key)
        return self.with_columns(
            tonic=pl.lit(tonic, pl.Int8),
            mode=pl.lit(mode, pl.String),
            tonic_source=pl.lit(None if tonic is None else "user", pl.String),
            tonic_name=pl.lit(name, pl.String),
        )

    def only_part(self, part: int | str) -> Corpus:
        """One part of each piece. Pieces without it become failures.

        Parameters
        ----------
        part : int or str
            Its number, with 0 for the top; its name; or letters that only its name has.

        Returns
        -------
        Corpus

        Examples
        --------
        >>> import melograph as mg
        >>> duet = mg.from_frame(pl.DataFrame({"part": ["flute", "cello"], "pitch": [72, 48], "onset": [0, 0]}))
        >>> duet.only_part("cello").table()["pitch"].to_list()
        [48]
        """
        names = self.pieces["parts"].to_list()
        wanted = np.array([parts.number_of(part, row) for row in names], np.int64)
        kept = replace(self, notes=self.notes.filter(self.notes["part"] == wanted[self.notes.owners]))
        failures = []
        for piece in np.flatnonzero(kept.notes.sizes == 0).tolist():
            listed = ", ".join(f"{number} {name}".strip() for number, name in enumerate(names[piece]))
            cause = f"part {part!r} is missing, silent or not the only one so named (parts: {listed})"
            failures.append(Failure(self.pieces["piece"][piece], cause))
        return replace(kept[kept.notes.sizes > 0], failures=(*self.failures, *failures))

    def only_bars(self, bars: str | int | tuple[int, int]) -> Corpus:
        """The notes that begin in a range of bars. Pieces that do not reach it become failures.

        Parameters
        ----------
        bars : str, int or pair of int
            Such as "9-16" or (9, 16), as the score numbers them. Repeats that lie within the range are kept.

        Returns
        -------
        Corpus

        Examples
        --------
        >>> import melograph as mg
        >>> scale = mg.from_frame(pl.DataFrame({"pitch": [60, 62, 64], "onset": [0, 4, 8]}))
        >>> scale.only_bars("2-3").table()["pitch"].to_list()
        [62, 64]
        """
        first, last = excerpts.parse_bars(bars)
        barred = self.pieces["barred"].to_numpy()
        bar = self.metre().bar
        inside = (bar >= first) & (bar <= last) & barred[self.notes.owners]
        notes = self.notes.filter(excerpts.stretch_of(self.notes, self.time_order(), inside))

        failures = []
        for piece in np.flatnonzero(notes.sizes == 0).tolist():
            cause = f"no note begins in bars {bars}" if barred[piece] else "it has no beat, and so no bars"
            failures.append(Failure(self.pieces["piece"][piece], cause))
        cut = replace(self, notes=notes, failures=(*self.failures, *failures))[notes.sizes > 0]
        if not len(cut):
            return cut
        start, stop = excerpts.bounds(cut.notes, cut.bars)
        return replace(cut, spans=excerpts.spans_within(cut.spans, start, stop))

    def before(self, ticks: Array) -> Corpus:
        """Each piece as written, up to a tick."""
        return replace(
            self, notes=self.notes.filter(self.notes["onset"] < ticks[self.notes.owners])
        ).as_written()

    def merge_parts(self) -> Corpus:
        """All of a piece's notes in one nameless part, as in a MIDI file with a single track.

        Examples
        --------
        >>> import melograph as mg
        >>> duet = mg.from_frame(pl.DataFrame({"part": ["flute", "cello"], "pitch": [72, 48], "onset": [0, 0]}))
        >>> duet.merge_parts().table()["part"].to_list()
        [0, 0]
        """
        notes = self.notes.replace(
            part=np.zeros_like(self.notes["part"]), sung=np.zeros_like(self.notes["sung"])
        )
        merged = replace(self, notes=in_order(notes), clefs=empty("clefs", len(self)))
        return merged.with_columns(parts=pl.lit([""]))

    def split_voices(self) -> Corpus:
        """Each voice of a staff or spine as a part of its own, with the name and the clefs of the part it was in.

        Examples
        --------
        >>> import melograph as mg
        >>> notes = pl.DataFrame({"part": "lute", "voice": [0, 1], "pitch": [67, 48], "onset": [0, 0]})
        >>> mg.from_frame(notes).split_voices().pieces["parts"].to_list()
        [['lute', 'lute']]
        """
        notes, names, clefs = parts.voices_as_parts(self.notes, self.pieces["parts"].to_list(), self.clefs)
        return replace(self, notes=notes, clefs=clefs).with_columns(
            parts=pl.Series(names, dtype=pl.List(pl.String))
        )

    def as_written(self) -> Corpus:
        """The same notes, with repeats never to be unfolded."""
        return replace(self, spans=empty("spans", len(self)))

    def unfolded(self) -> Corpus:
        """The notes as played: repeats, endings and jumps written out, with the score's bar numbers.

        Returns
        -------
        Corpus

        Examples
        --------
        >>> import melograph as mg
        >>> from pathlib import Path
        >>> _ = Path("tune.abc").write_text("X:1\\nK:C\\n|: C D :|")
        >>> mg.read("tune.abc").unfolded().table()["name"].to_list()
        ['C4', 'D4', 'C4', 'D4']
        """
        repeats = self.spans.sizes > 0
        if not repeats.any():
            return self
        folded = self[repeats]
        notes = unfold_notes(folded.notes, folded.spans, folded.resolution)
        settings: dict[str, Any] = {
            name: unfold_settings(getattr(folded, name), folded.spans) for name in _SETTINGS
        }
        played = replace(folded, notes=notes, failures=(), notices=(), **settings).as_written()
        return Corpus.concat([self[~repeats], played])[np.argsort(np.argsort(repeats, kind="stable"))]

    def without_matrices(self) -> Corpus:
        """Only the pieces that have notes. Adjacency matrices become failures."""
        has_notes = self.notes.sizes > 0
        if has_notes.all():
            return self
        failures = [
            Failure(name, "an adjacency matrix has no notes")
            for name in self.pieces["piece"].filter(~has_notes)
        ]
        return replace(self[has_notes], failures=(*self.failures, *failures))

    def in_id_order(self) -> Corpus:
        """The pieces sorted by id, so that what is learned from them does not depend on the order of the inputs."""
        order = id_order(self.pieces["piece"])
        return self if (np.diff(order) > 0).all() else self[order]

    def require_notes(self) -> None:
        """Refuse to go on if any piece is an adjacency matrix."""
        if (missing := np.flatnonzero(self.notes.sizes == 0)).size:
            name = self.pieces["piece"][int(missing[0])]
            raise MelographError(f"{name} is an adjacency matrix, and this needs notes")

    @cached_property
    def resolution(self) -> Array:
        """Ticks to a quarter note, for each piece."""
        return self.pieces["ticks_per_quarter"].to_numpy()

    def quarters(self, column: str, rows: Array | slice = slice(None)) -> Array:
        """The "onset" or "duration" of notes, in quarter notes."""
        values: Array = self.notes[column][rows] / self.resolution[self.notes.owners[rows]]
        return values

    def moments(self) -> Array:
        """For each note, one number that orders onsets by piece and then by time. It counts in ticks."""
        return timing.moments(self.notes.owners, self.notes["onset"])

    def metre(self, rows: Array | slice = slice(None)) -> timing.Metre:
        """Where notes fall in their bars."""
        return timing.metre_at(self.bars, self.resolution, self.notes.owners[rows], self.notes["onset"][rows])

    def seconds(self, rows: Array | slice = slice(None), *, end: bool = False) -> Array:
        """When notes start, or with `end` when they stop, in seconds from the start of their piece."""
        ticks = self.notes["onset"][rows] + (self.notes["duration"][rows] if end else 0)
        return timing.seconds_at(self.tempos, self.resolution, self.notes.owners[rows], ticks)

    def time_order(self) -> Array:
        """The rows of `notes` by piece, onset and pitch."""
        return np.argsort(
            row_keys(self.notes.owners, self.notes["onset"], self.notes["pitch"]), kind="stable"
        )

    def table(self, rows: Array | None = None) -> pl.DataFrame:
        """A row for each note, by piece, onset and pitch. `from_frame` and `read` take it back.

        Parameters
        ----------
        rows : array of int, optional
            Rows of `notes` to list, in place of all.

        Returns
        -------
        DataFrame
            `onset` and `duration` are in quarter notes, `pitch` is a MIDI number, and `name` is its spelling, such as
            G#4. `tonic` and `mode` are those stated. On a piece's first row, `about` holds as JSON its title,
            metadata, parts, key signatures, clefs and playing order.

        Examples
        --------
        >>> import melograph as mg
        >>> duet = mg.from_frame(pl.DataFrame({"part": ["flute", "cello"], "pitch": [72, 48], "onset": [0, 0]}))
        >>> duet.table().select("part", "name").rows()
        [(1, 'C3'), (0, 'C5')]
        """
        self.require_notes()
        return with_years(whole_table(self, self.time_order() if rows is None else rows), self.pieces)
