"""`layered`: the voices of a piece, or several views of it, as the layers of one network."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self, get_args

import numpy as np
import polars as pl

from melograph._util.arrays import Array, changes, distinct, representatives, row_keys
from melograph._util.errors import UsageError, check_choice, refuse
from melograph.choices import Between, LinesName, PresetName
from melograph.corpus.corpus import Corpus
from melograph.features.lines import Lines, lines_named
from melograph.features.presets import PRESETS, as_played, to_sequences
from melograph.features.sequences import Sequences
from melograph.features.views import view_named
from melograph.io.inputs import CorpusLike, as_corpus

# Where each piece is one layer of another, this column of `pieces` names the layer.
LAYER = "#layer"
# A rest of up to so many quarter notes, and no longer than the note before it, is only articulation. So a score and a
# staccato MIDI file of it have the same notes sounding together.
_LONGEST_BREATH = 0.5


class Layering(NamedTuple):
    """How layers were made.

    Attributes
    ----------
    views : tuple of str
        The view of each layer; empty if the layers are voices.
    coupling : float
        The weight of an edge between layers, against one within a layer.
    between : "both", "together" or "follows"
        Which edges join the layers.
    """

    views: tuple[str, ...]
    coupling: float
    between: Between

    def names(self, layers: Array) -> pl.Series:
        """What tables call these layers: their views, or the numbers of their lines."""
        return pl.Series(self.views)[layers] if self.views else pl.Series(layers, dtype=pl.Int64)


@dataclass(frozen=True, eq=False, repr=False)
class LayeredSequences(Sequences):
    """`Sequences` in which each symbol belongs to a layer. `layered` makes them.

    Attributes
    ----------
    layers : array of int, shape (symbols,)
        Counted from 0 in each piece.
    ends : array of float, shape (symbols,)
        When each stops sounding, in quarter notes.
    layering : Layering
    corpus : Corpus
        The notes that they were made from.

    Examples
    --------
    >>> duet = pl.DataFrame({"part": [0, 0, 1], "pitch": [72, 74, 48], "onset": [0, 1, 0], "duration": [1, 1, 2]})
    >>> len(layered(duet).separated())
    2
    """

    layers: Array
    ends: Array
    layering: Layering
    corpus: Corpus

    def at(self, rows: Array, **changed: Any) -> Self:
        """Only these symbols, with some fields changed."""
        return replace(super().at(rows, **changed), layers=self.layers[rows], ends=self.ends[rows])

    @property
    def places_in_corpus(self) -> Array:
        """Where each of these pieces is in `corpus`, of which `take` may have left some out."""
        ids = self.corpus.pieces.select("piece").with_row_index().unique("piece", keep="first")
        return self.pieces.select("piece").join(ids, on="piece", maintain_order="left")["index"].to_numpy()

    def separated(self) -> Sequences:
        """Each layer as a piece of its own. Results of theirs have a column `layer`."""
        keys, owners = distinct(row_keys(self.owners, self.layers))
        first = representatives(owners, len(keys))
        pieces = self.pieces[self.owners[first]].with_columns(
            self.layering.names(self.layers[first]).alias(LAYER)
        )
        plain = {field.name: getattr(self, field.name) for field in fields(Sequences)}
        plain.update(pieces=pieces, owners=owners)
        return Sequences(**plain)


def layered(
    corpus: CorpusLike,
    layers: str | Sequence[str] = "voices",
    *,
    coupling: float | None = None,
    between: Between | None = None,
    preset: PresetName | None = None,
    view: str | None = None,
    lines: LinesName | None = None,
    chords: bool = True,
    spell: bool = True,
) -> LayeredSequences:
    """Sequences with layers, which `graph`, `analyze`, `compare` and their like take in place of a corpus.

    Parameters
    ----------
    corpus : Corpus, path or table of notes
    layers : "voices", or two or more views
        Such as "pitch,rhythm,chord" or a list of those names.
    coupling : float, optional
        The weight of an edge between layers, against one within a layer; 1 by default. At 0 there is none.
    between : "both", "together" or "follows", optional
        "together" joins, both ways, each symbol that begins to those that sound with it in other layers. "follows"
        leads to it from those that sounded just before. By default both.
    preset : "network" or "melody", optional
        As in `graph`.
    view : str, optional
        How the notes of voices are named, if not as the preset says.
    lines : "parts", "voices" or "melody", optional
        For layers of views, the lines that each view names. For layers of voices, "parts" takes each part whole.
    chords, spell : bool
        As in `to_sequences`.

    Returns
    -------
    LayeredSequences

    Examples
    --------
    >>> import melograph as mg
    >>> duet = pl.DataFrame({"part": [0, 0, 1], "pitch": [72, 74, 48], "onset": [0, 1, 0], "duration": [1, 1, 2]})
    >>> mg.graph(layered(duet, between="follows")).edges().select("source", "target", "target_layer").rows()
    [(72, 74, 0), (48, 74, 0)]
    """
    layering = check_layers(layers, coupling, between, view, lines)
    preset = preset or "network"
    corpus = as_played(as_corpus(corpus), preset)
    if layering.views:
        return _of_views(corpus, layering, preset, lines, chords)

    voices = lines_named(corpus, lines or "voices")
    named = view or PRESETS[preset].view
    sequences = Sequences.from_lines(voices, named, preset, chords=chords, spell=spell)
    line = np.zeros(len(corpus.notes), np.int64)
    line[voices.rows] = voices.numbers
    end = np.zeros(len(corpus.notes))
    end[voices.rows] = sounding_ends(voices)
    return _with_layers(sequences, line[sequences.notes], end[sequences.notes], layering, corpus)


def check_layers(
    layers: str | Sequence[str],
    coupling: float | None,
    between: Between | None,
    view: str | None,
    lines: str | None,
) -> Layering:
    """The layering that some options ask for. Those that cannot work, or could have no effect, are refused."""
    names = [name.strip() for name in (layers.split(",") if isinstance(layers, str) else layers)]
    if coupling is not None and not 0 <= coupling < np.inf:
        raise UsageError(f"`coupling` must be 0 or more, not {coupling}")
    if between is not None:
        check_choice("kind of edge between layers", between, get_args(Between))
    if coupling == 0:
        refuse("has no effect at `coupling=0`", between=between)

    if names == ["voices"]:
        names = []
        if view_named(view).of_all_parts:
            raise UsageError(f"`view={view}` hears all the parts together, so it has no voices")
        if lines == "melody":
            raise UsageError("`lines=melody` leaves one line, and so no layers")
    elif len(set(names)) < max(len(names), 2):
        raise UsageError("`layers` takes voices, or two or more different views such as pitch,rhythm")
    else:
        refuse("does not go with layers that are views already", view=view)
        if all([view_named(name).of_all_parts for name in names]):  # noqa: C419 - a list, to check every name
            refuse("has no effect on views that hear all the parts together", lines=lines)
    return Layering(tuple(names), 1.0 if coupling is None else float(coupling), between or "both")


def layer_column(pieces: pl.DataFrame) -> list[pl.Expr]:
    """The column `layer` for a result, if these pieces are single layers."""
    return [pl.col(LAYER).alias("layer")] if LAYER in pieces.columns else []


def sounding_ends(lines: Lines) -> Array:
    """When each note of some lines stops sounding, in quarter notes. Mere articulation is no rest."""
    onsets = lines.step_onsets()
    lengths = lines.corpus.quarters("duration", lines.rows)
    next_onsets = _next_onsets(onsets, lines.new_line, lines.new_step)
    is_joined = next_onsets - onsets - lengths <= np.minimum(lengths, _LONGEST_BREATH)
    return np.where(is_joined, next_onsets, onsets + lengths)


def _next_onsets(onsets: Array, new_line: Array, new_step: Array) -> Array:
    """When the next step of each event's line begins; infinity after the last."""
    starts = np.flatnonzero(new_step)
    following = np.where(np.roll(new_line[starts], -1), np.inf, np.roll(onsets[starts], -1))
    return np.repeat(following, np.diff(starts, append=len(onsets)))


def _of_views(
    corpus: Corpus, layering: Layering, preset: PresetName, lines: LinesName | None, chords: bool
) -> LayeredSequences:
    """Each view keeps its own symbols, after those of the views before it."""
    parts = []
    words: list[str] = []
    for name in layering.views:
        view = view_named(name)
        part = to_sequences(
            corpus,
            preset=preset,
            view=name,
            lines=None if view.of_all_parts else lines,
            chords=chords,
            spell=False,
        )
        parts.append(replace(part, symbols=part.symbols + len(words)))
        words += map(view.display, view.alphabet)

    layers = np.repeat(np.arange(len(parts)), [len(part.symbols) for part in parts])
    columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in Sequences.OF_SYMBOLS}
    joined = Sequences(corpus.pieces, pl.Series(words), None, preset, **columns)
    # A chord or a rhythm holds until the next. A line's last lasts as its note does.
    next_onsets = _next_onsets(joined.onsets, joined.new_line, joined.new_step)
    ends = np.where(
        np.isinf(next_onsets), joined.onsets + corpus.quarters("duration", joined.notes), next_onsets
    )
    by_piece = np.argsort(joined.owners, kind="stable")
    return _with_layers(joined, layers, ends, layering, corpus).at(by_piece)


def _with_layers(
    sequences: Sequences, layers: Array, ends: Array, layering: Layering, corpus: Corpus
) -> LayeredSequences:
    plain = {field.name: getattr(sequences, field.name) for field in fields(Sequences)}
    plain["new_line"] = sequences.new_line | changes(layers)
    return LayeredSequences(**plain, layers=layers, ends=ends, layering=layering, corpus=corpus)
