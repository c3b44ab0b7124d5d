"""Modes, found from return times with no scale supplied."""

import logging
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl
from scipy.special import rel_entr

from melograph._util.arrays import Array, ratio
from melograph._util.seeds import generator
from melograph.corpus.corpus import Corpus
from melograph.features.lines import Lines, melodies
from melograph.graphs.build import graph, graph_from_matrices
from melograph.graphs.graphs import Graphs
from melograph.measures.components import largest_component
from melograph.measures.walk import walk_values

# Ornamental tones return at least this many times more rarely than the rarest structural one.
GAP = 5.0
# A tune is in a mode if this share of its notes, and its last, are structural.
_FITTING_SHARE = 0.95
_FEWEST_TONES = 3
_TUNES_A_MODE = (1, 2, 5, 20)
_DRAWS = 999


@dataclass(frozen=True, repr=False)
class Modes:
    """A mode is named by its structural tones, in semitones above the final.

    degrees: for each mode and degree, the mean `return_time` in notes, and whether it is `structural`.
    pieces: each piece's `final` (a pitch class) and `mode`, null where it fits none.
    graphs: each mode's pooled graph of degrees.
    pooled: the modes' one shared graph, with structural tones numbered from the final.
    rotations: for each pair of modes, the `rotation` of those numbers that brings their graphs closest, its
        Jensen-Shannon `divergence` in bits, and `p`, the share of random renumberings that do as well.
    pooling: held-out bits a note from a few tunes a mode: alone, and pooled by the final or by the collection.
    """

    degrees: pl.DataFrame
    pieces: pl.DataFrame
    graphs: Graphs
    pooled: Graphs | None
    rotations: pl.DataFrame
    pooling: pl.DataFrame

    def __repr__(self) -> str:
        return repr(self.pieces["mode"].value_counts(sort=True))


def _structural(return_times: Array, notes: float) -> Array:
    """The tones before the first wide gap; none if there is no gap. A tone never heard returns after all the notes."""
    ranked = np.sort(times := np.fmin(return_times, 2 * notes))
    wide = np.flatnonzero(ranked[_FEWEST_TONES:] >= GAP * ranked[_FEWEST_TONES - 1 : -1])
    structural: Array = times <= (ranked[_FEWEST_TONES - 1 + wide[0]] if len(wide) else 0)
    return structural


def _collection(heard: Array) -> tuple[Array, Array]:
    """The tones that the tunes share once each is transposed to fit the rest, and each tune's transposition."""
    turned = np.stack([np.roll(heard, -shift, axis=1) for shift in range(12)], axis=1)
    best = (-np.inf, np.zeros(12), np.zeros(len(heard), int))
    for start in np.argsort(-heard.sum(axis=1), kind="stable")[:8]:
        pooled = heard[start]
        for _ in range(20):
            fits = turned @ np.log((pooled + 0.5) / (pooled + 0.5).sum())
            shift = fits.argmax(axis=1)
            pooled = turned[np.arange(len(heard)), shift].sum(axis=0)
        best = max(best, (fits.max(axis=1).sum(), pooled, shift), key=lambda found: found[0])
    tones = _structural(ratio(np.full(12, best[1].sum()), best[1]), best[1].sum())
    # Where a tune's notes fit the collection in two ways, the likelier one wins.
    return tones, (turned @ (1000.0 * tones + np.log(best[1] + 0.5))).argmax(axis=1)


def modes(corpus: Corpus, *, seed: int = 0) -> Modes:
    """Find the melodies' structural tones, group the melodies by their final's place among them, and compare the groups."""
    corpus.require_notes()
    lines = melodies(corpus)
    final = lines.pitch[lines.offsets[1:] - 1] % 12
    degree = (lines.pitch - final[lines.owners]) % 12
    heard = np.bincount(lines.owners * 12 + degree, minlength=12 * len(corpus)).reshape(-1, 12)
    tones, shift = _collection(heard)
    member = tones[(np.arange(12) - shift[:, None]) % 12]
    fits = member[:, 0] & ((heard * member).sum(axis=1) >= _FITTING_SHARE * heard.sum(axis=1))
    names = [
        " ".join(map(str, np.flatnonzero(row))) if fit else None
        for row, fit in zip(member, fits, strict=True)
    ]
    pieces = corpus.pieces.select("piece", "label", final=final, mode=pl.Series(names, dtype=pl.String))
    by_mode = corpus.with_columns(
        tonic=pl.Series(final, dtype=pl.Int8), label=pieces["mode"].fill_null("none")
    )
    graphs = graph(by_mode[fits] if fits.any() else by_mode, preset="melody", pool=True)
    degrees = _degrees(graphs, by_mode.pieces["label"], found=bool(fits.any()))
    if not fits.any():
        logging.getLogger("melograph").warning("Return times show no gap, so no tones are called structural.")
        return Modes(degrees, pieces, graphs, None, pl.DataFrame(), pl.DataFrame())

    size = int(tones.sum())
    number = np.where(member, np.cumsum(member, axis=1) - 1, -1)[lines.owners, degree]
    counts = _transitions(lines, number, size)
    groups = {
        name: np.flatnonzero(pieces["mode"].eq_missing(name).to_numpy()) for name in graphs.pieces["piece"]
    }
    places = {name: int(np.cumsum(tones)[-shift[own[0]] % 12]) - 1 for name, own in groups.items()}
    pooled = graph_from_matrices({"all modes": counts[fits].sum(axis=0)}, preset="melody")
    return Modes(
        degrees,
        pieces,
        graphs,
        pooled,
        _rotations(counts, groups, places, seed),
        _pooling(counts, groups, places, seed),
    )


def _degrees(graphs: Graphs, labels: pl.Series, found: bool) -> pl.DataFrame:
    core, times = largest_component(graphs), np.full((len(graphs), 12), np.nan)
    times[core.owners, core.contexts[:, 0]] = 1 / walk_values(core, True, 0.0, 1)[1][:, 0]
    tables = []
    for name, row in zip(graphs.pieces["piece"], times, strict=True):
        structural = np.isin(np.arange(12).astype(str), name.split())
        columns = {
            "mode": name,
            "pieces": (labels == name).sum(),
            "degree": np.arange(12),
            "return_time": row,
        }
        tables.append(pl.DataFrame(columns | {"structural": structural}))
    unheard = pl.when(pl.col("return_time").is_null()).then(pl.lit("never returned to"))
    table = pl.concat(tables).fill_nan(None)
    if not found:
        return table.with_columns(
            structural=pl.lit(None, pl.Boolean), reason=pl.lit("no gap in return times")
        )
    return table.with_columns(reason=unheard).sort("pieces", descending=True, maintain_order=True)


def _transitions(lines: Lines, number: Array, size: int) -> Array:
    """Shape (pieces, size, size): moves between structural tones."""
    moves = np.flatnonzero(~lines.new_line & (number >= 0) & (np.roll(number, 1) >= 0))
    cells = (lines.owners[moves] * size + number[moves - 1]) * size + number[moves]
    return np.bincount(cells, minlength=len(lines.corpus) * size * size).reshape(-1, size, size)


def _divergence(first: Array, others: Array) -> Array:
    middle = (first + others) / 2
    bits: Array = (rel_entr(first, middle) + rel_entr(others, middle)).sum(axis=(1, 2)) / (2 * np.log(2))
    return bits


def _rotations(counts: Array, groups: dict[str, Array], places: dict[str, int], seed: int) -> pl.DataFrame:
    size, rows = counts.shape[1], []
    turns = (np.arange(size) + np.arange(size)[:, None]) % size
    shares = {name: (total := counts[own].sum(axis=0)) / max(total.sum(), 1) for name, own in groups.items()}
    for name, other in combinations(groups, 2):
        random = generator(seed, name + other, "renumbering").permuted(
            np.tile(np.arange(size), (_DRAWS, 1)), axis=1
        )
        # A random renumbering gets the best of its rotations too.
        orders = np.vstack((turns, random[:, turns].reshape(-1, size)))
        apart = _divergence(shares[name], shares[other][orders[:, :, None], orders[:, None]]).reshape(
            -1, size
        )
        best, chance = apart[0].min(), apart[1:].min(axis=1)
        p = (1 + (chance <= best + 1e-12).sum()) / (_DRAWS + 1)
        rows.append(
            (
                name,
                other,
                apart[0].argmin(),
                best,
                apart[0, (places[name] - places[other]) % size],
                np.median(chance),
                p,
            )
        )
    names = ["mode", "other", "rotation", "divergence", "by_collection", "by_chance", "p"]
    return pl.DataFrame(rows, names, orient="row")


def _pooling(counts: Array, groups: dict[str, Array], places: dict[str, int], seed: int) -> pl.DataFrame:
    rng, rows = generator(seed, "", "pooling"), []
    for tunes in _TUNES_A_MODE:
        enough = [name for name, own in groups.items() if len(own) > tunes]
        if len(enough) < 2:
            continue
        train = np.array(
            [
                [counts[rng.choice(groups[name], tunes, replace=False)].sum(axis=0) for _ in range(200)]
                for name in enough
            ]
        )
        test = np.array([counts[groups[name]].sum(axis=0) for name in enough])[:, None] - train
        aligned = sum(
            np.roll(own, places[name], axis=(1, 2)) for name, own in zip(enough, train, strict=True)
        )
        by_collection = np.array([np.roll(aligned, -places[name], axis=(1, 2)) for name in enough])
        models = (model + 0.5 for model in (train, train.sum(axis=0), by_collection))
        rows.append(
            (
                tunes,
                *(-(test * np.log2(m / m.sum(axis=-1, keepdims=True))).sum() / test.sum() for m in models),
            )
        )
    return pl.DataFrame(
        rows, ["tunes_a_mode", "alone", "pooled_by_final", "pooled_by_collection"], orient="row"
    )
