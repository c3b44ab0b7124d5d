"""Key regions: by the tracker, or by communities in the melody's graph."""

from dataclasses import replace
from typing import NamedTuple, get_args

import numpy as np
import polars as pl

from melograph._util.arrays import Array, changes, distinct, row_keys
from melograph._util.errors import check_choice
from melograph._util.seeds import generator, seeds_for
from melograph.choices import KeyMethod
from melograph.corpus.corpus import Corpus
from melograph.corpus.spelling import class_names, spellings_of, usual_spellings
from melograph.corpus.table import located_notes
from melograph.features.lines import melodies
from melograph.features.sequences import Sequences
from melograph.graphs.build import graph
from melograph.graphs.export import seeded_igraph, to_igraph
from melograph.tonality.home import profile_fits
from melograph.tonality.tracker import Tracker, shipped_tracker


class Partition(NamedTuple):
    """For rows of `corpus.notes`, in time order: each one's group, key (0-11 major, 12-23 minor) and confidence."""

    rows: Array
    group: Array
    key: Array
    confidence: Array


def partition(
    corpus: Corpus, method: KeyMethod, order: int, seed: int, tracker: Tracker | None = None
) -> Partition:
    check_choice("method", method, get_args(KeyMethod))
    corpus.require_notes()
    if method == "tracker":
        rows = corpus.time_order()
        key, confidence = (tracker or shipped_tracker()).track(corpus)
        return Partition(rows, key[rows], key[rows], confidence[rows])
    lines = melodies(corpus)
    sequences = Sequences.from_lines(lines, "pitch-class")
    graphs = graph(sequences, preset="melody", order=order)
    module: list[int] = []
    for piece, stream in enumerate(seeds_for(seed, corpus.pieces["piece"], "infomap").tolist()):
        with seeded_igraph(stream):
            module += (
                to_igraph(graphs[piece]).community_infomap("weight", trials=5).membership
                if graphs.sizes[piece]
                else []
            )
    # A note takes the module of the node that ends on it; the first few, that of the first node.
    ends = np.flatnonzero(lines.position >= order - 1)
    node = distinct(
        row_keys(lines.owners[ends], *(sequences.symbols[ends - back] for back in reversed(range(order))))
    )[1]
    group = np.zeros(len(lines), np.int64)
    group[ends] = np.array(module, np.int64)[node]
    early = np.flatnonzero((lines.position < order - 1) & (np.diff(lines.offsets)[lines.owners] >= order))
    group[early] = group[early - lines.position[early] + order - 1]
    groups, member = distinct(row_keys(lines.owners, group))
    heard = np.bincount(member * 12 + sequences.symbols, minlength=12 * len(groups)).reshape(-1, 12)
    key = profile_fits(heard).swapaxes(1, 2).reshape(-1, 24).argmax(axis=1)[member]
    return Partition(lines.rows, group, key, np.full(len(lines), np.nan))


def keys(
    corpus: Corpus, *, method: KeyMethod = "tracker", order: int = 2, per_note: bool = False, seed: int = 0
) -> pl.DataFrame:
    """A row for each key region, or each note: `tonic` (0 is C), `mode`, `confidence` and `tonic_name`.

    method: "tracker" labels all notes, and its confidence is the key's mean probability. "communities" groups
        the melody's notes by the Infomap module of their order-`order` node; a `region` is then a module, which
        may recur, named by the key profile that fits it best, and has no confidence.
    """
    found = partition(corpus, method, order, seed)
    stretch = np.cumsum(changes(corpus.notes.owners[found.rows], found.group))
    region = pl.lit(pl.Series(stretch)) if method == "tracker" else pl.lit(pl.Series(found.group))
    notes = located_notes(corpus, found.rows)
    name = notes.drop_in_place("name")
    notes = notes.with_columns(
        region=region,
        tonic=found.key % 12,
        mode=pl.Series(["major", "minor"])[found.key // 12],
        confidence=found.confidence,
        name=name,
        tonic_name=_tonic_names(corpus, found, stretch - 1),
    )
    notes = notes.with_columns(pl.col("region") - pl.col("region").min().over("piece")).fill_nan(None)
    if per_note:
        return notes
    regions = notes.group_by(pl.Series("stretch", stretch), maintain_order=True).agg(
        pl.col("piece", "label", "region", "tonic", "mode", "onset", "seconds", "bar", "beat").first(),
        last_bar=pl.col("bar").last(), notes=pl.len(), confidence=pl.mean("confidence"),
        tonic_name=pl.col("tonic_name").first(),
    )  # fmt: skip
    return regions.drop("stretch")


def _tonic_names(corpus: Corpus, found: Partition, stretch: Array) -> pl.Series:
    """Each stretch's tonic as its own notes spell it, so that one piece may have both C# minor and Db major."""
    pitch = corpus.notes["pitch"][found.rows]
    usual = usual_spellings(stretch, int(stretch[-1]) + 1, pitch, spellings_of(corpus.notes, found.rows))
    return class_names(usual[stretch, found.key % 12])


def shuffled(corpus: Corpus, seed: int) -> Corpus:
    """The same rhythm, with each part's pitches in random order."""
    pieces = zip(corpus.pieces["piece"], corpus.notes.sizes, strict=True)
    luck = np.concatenate([generator(seed, piece, "shuffle").random(size) for piece, size in pieces])
    order = np.lexsort((luck, corpus.notes["part"], corpus.notes.owners))
    return replace(
        corpus,
        notes=corpus.notes.replace(**{name: corpus.notes[name][order] for name in ("pitch", "spelling")}),
    )
