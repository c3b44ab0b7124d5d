"""What the page needs to draw and play each piece."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl

import melograph as mg
from melograph.corpus.spelling import key_name
from melograph.corpus.table import located_notes
from melograph.report.overview import Section

c = pl.col
# Pieces get their own view until these are spent, which keeps the page small enough to mail.
MOST_NOTES = 320_000
MOST_PIECES = 1000
_OWN_TRAINING_PIECES = 100
_WINDOWS = 24


def chosen(corpus: mg.Corpus) -> np.ndarray:
    """The pieces that get their own view, taken from each label in turn."""
    turn = corpus.pieces.select(pl.int_range(pl.len()).over("label")).to_series().to_numpy()
    order = np.argsort(turn, kind="stable")
    order = order[corpus.notes.sizes[order] > 0]
    return np.sort(order[np.cumsum(corpus.notes.sizes[order]) <= MOST_NOTES][:MOST_PIECES])


@cache
def _built_in_listener(seed: int) -> mg.Predictor:
    return mg.train_predictor(mg.read("corpus:six"), seed=seed)


def listener(corpus: mg.Corpus, seed: int) -> tuple[mg.Predictor, str]:
    """The surprisal model, and what it learned from."""
    if len(corpus) >= _OWN_TRAINING_PIECES:
        return mg.train_predictor(corpus, seed=seed), f"the other melodies of these {len(corpus):,} pieces"
    return _built_in_listener(seed), "the 952 built-in melodies of corpus:six"


def _by_piece(table: pl.DataFrame) -> dict[str, dict[str, Any]]:
    """Each piece's columns as lists, rounded to what a picture can show."""
    table = table.with_columns(pl.col(pl.Float64).round(3).fill_nan(None))
    return table.group_by("piece").agg(pl.all()).rows_by_key("piece", named=True, unique=True)


def _courses(corpus: mg.Corpus, jobs: int | None) -> Iterator[pl.DataFrame]:
    """Entropy and divergence in windows of about a quarter of each piece."""
    length = np.maximum.reduceat(corpus.quarters("onset"), corpus.notes.offsets[:-1])
    window = 2.0 ** np.rint(np.log2(np.maximum(length / 4, 8)))
    for size in np.unique(window):
        table = mg.analyze_windows(corpus[window == size], window=size, step=4 * size / _WINDOWS, jobs=jobs)
        yield table.select("piece", "entropy", "kl_divergence", middle=(c("start") + c("stop")) / 2)


def details(corpus: mg.Corpus, model: mg.Predictor, jobs: int | None) -> list[dict[str, Any]]:
    written = corpus.as_written()
    heard = mg.surprisal(written, model=model, distributions=True)
    edits = mg.suggest(written, model, count=4) if len(corpus) == 1 else mg.quick_edits(heard, count=3)
    lines, melody = mg.to_sequences(written, preset="network"), mg.to_sequences(written, view="pitch")
    information = np.full(len(written.notes), np.nan)
    information[melody.notes] = heard["information"]
    notes = (
        located_notes(written, lines.notes)
        .select("piece", "pitch", "onset", "duration", "bar", "seconds", "name")
        .with_columns(
            until=written.seconds(lines.notes, end=True),
            information=information[lines.notes].round(1),
            opens=lines.new_step.astype(np.int8) + lines.new_line,
        )
    )
    # A performance with no beat is drawn in seconds.
    has_no_beat = c("bar").is_null()
    in_time = pl.when(has_no_beat).then("seconds").otherwise("onset").alias("onset")
    notes = notes.with_columns(
        in_time, duration=pl.when(has_no_beat).then(c("until") - c("seconds")).otherwise("duration")
    )
    key = key_name().alias("name")
    network = mg.graph(corpus)
    tables = {
        "notes": notes,
        "regions": mg.keys(written).select("piece", key, in_time, "bar", "last_bar"),
        "edges": network.edges().select("piece", "source", "target", "count"),
        "degrees": mg.graph(corpus, preset="melody")
        .edges()
        .select("piece", "source", "target", "probability"),
        "course": pl.concat(_courses(written, jobs)),
        "edits": edits.drop("onset"),
    }
    columns = {name: _by_piece(table) for name, table in tables.items()}
    styles = (
        mg.six_styles()
        .predict(written)
        .select("unfamiliar", c("^p_.*$").round(3).name.map(lambda name: name[2:]))
    )
    about = zip(
        corpus.pieces["piece"],
        mg.tonics(corpus, names=True).select(key, "tonic_source").rows(),
        styles.to_dicts(),
        strict=True,
    )
    return [
        {name: found.get(piece) for name, found in columns.items()}
        | {
            "key": home,
            "unfamiliar": style.pop("unfamiliar"),
            "styles": style,
            "names": mg.display_names(network[place]),
        }
        for place, (piece, home, style) in enumerate(about)
    ]


def figures(piece: mg.Corpus, model: mg.Predictor) -> Section:
    """The page's interactive charts, for Matplotlib."""
    drawings = {
        "network": partial(mg.plot_network, mg.graph(piece)),
        "table": partial(mg.plot_table, mg.graph(piece, preset="melody")),
        "surprisal": partial(mg.plot_surprisal, mg.surprisal(piece, model=model)),
        "keys": partial(mg.plot_keys, mg.keys(piece, per_note=True)),
        "through time": partial(mg.plot_course, mg.analyze_windows(piece, window=16), "entropy"),
    }
    return Section("", figures=dict(drawings), size=(7, 4.5))
