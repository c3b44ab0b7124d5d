"""What the page needs to draw and play each piece. `page/piece.js` reads these names."""

from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl

import melograph as mg
from melograph._util.arrays import Array
from melograph.corpus.spelling import key_name
from melograph.corpus.table import located_notes
from melograph.plots.canvas import Panel, panels
from melograph.plots.folder import FigureFolder

# Pieces get their own view until these are spent, which keeps the page small enough to mail.
MOST_NOTES = 320_000
MOST_PIECES = 1000
# A picture can show no more.
DECIMALS = 3
# Fewer pieces teach a model less than the built-in melodies do.
_FEWEST_TO_LEARN_FROM = 100
# A piece's course is measured in windows of about a quarter of its length, and at six places within each window's
# length. A window of under 8 quarter notes has too few notes for a graph.
_WINDOWS_A_PIECE = 4
_STEPS_A_WINDOW = 6
_SHORTEST_WINDOW = 8
_EDITS_OF_A_LONE_PIECE = 4
_EDITS_IN_A_CORPUS = 3
# For the figures that are saved as files: four bars of common time, and a size in inches.
_SAVED_WINDOW = 16
_SAVED_SIZE = (7, 4.5)

# A performance with no beat is drawn in seconds.
_HAS_NO_BEAT = pl.col("bar").is_null()
_ONSET_AS_DRAWN = pl.when(_HAS_NO_BEAT).then("seconds").otherwise("onset").alias("onset")


def chosen(corpus: mg.Corpus) -> Array:
    """The places of the pieces that get their own view, taken from each label in turn."""
    turn = corpus.pieces.select(pl.int_range(pl.len()).over("label")).to_series().to_numpy()
    sizes = corpus.notes.sizes
    queue = np.argsort(turn, kind="stable")
    queue = queue[sizes[queue] > 0]
    affordable = queue[np.cumsum(sizes[queue]) <= MOST_NOTES]
    return np.sort(affordable[:MOST_PIECES])


def listener(corpus: mg.Corpus, seed: int) -> tuple[mg.Predictor, str]:
    """The surprisal model, and in words what it learned from."""
    if len(corpus) >= _FEWEST_TO_LEARN_FROM:
        return mg.train_predictor(corpus, seed=seed), f"the other melodies of these {len(corpus):,} pieces"
    return _built_in_listener(seed), "the 952 built-in melodies of corpus:six"


@cache
def _built_in_listener(seed: int) -> mg.Predictor:
    """Kept, since a watched report asks for it at every save."""
    return mg.train_predictor(mg.read("corpus:six"), seed=seed)


def details(corpus: mg.Corpus, model: mg.Predictor, jobs: int | None) -> list[dict[str, Any]]:
    """For each piece, its tables as lists by column, with its key, its styles and the names of its nodes."""
    written = corpus.as_written()
    networks = mg.graph(corpus)
    tables = _tables(corpus, networks, model, jobs)
    columns = {name: _by_piece(table) for name, table in tables.items()}
    home_keys = mg.tonics(corpus, names=True).select(key_name(), "tonic_source").rows()
    verdicts = mg.six_styles().predict(written)
    styles = verdicts.select(
        pl.col("^typical_.*$").round(DECIMALS).name.map(lambda name: name.removeprefix("typical_"))
    )

    views = []
    for place, piece in enumerate(corpus.pieces["piece"]):
        view: dict[str, Any] = {name: by_piece.get(piece) for name, by_piece in columns.items()}
        view["key"] = home_keys[place]
        view["style"] = verdicts.select("predicted", "unfamiliar", "trained_on").row(place, named=True)
        view["styles"] = styles.row(place, named=True)
        view["names"] = mg.display_names(networks[place])
        views.append(view)
    return views


def _tables(
    corpus: mg.Corpus, networks: mg.Graphs, model: mg.Predictor, jobs: int | None
) -> dict[str, pl.DataFrame]:
    """A table for each chart, with all the pieces in it."""
    written = corpus.as_written()
    surprisal = mg.surprisal(written, model=model, distributions=True)
    if len(corpus) == 1:
        edits = mg.suggest(written, model, count=_EDITS_OF_A_LONE_PIECE)
    else:
        # Judging each edit by the notes after it too would take minutes for a corpus.
        edits = mg.quick_edits(surprisal, count=_EDITS_IN_A_CORPUS, corpus=written)
    key = key_name().alias("name")
    degrees = mg.graph(corpus, preset="melody")
    return {
        "notes": _notes(written, surprisal),
        "regions": mg.keys(corpus).select("piece", key, _ONSET_AS_DRAWN, "bar", "last_bar"),
        "edges": networks.edges().select("piece", "source", "target", "count"),
        "degrees": degrees.edges().select("piece", "source", "target", "probability"),
        "course": _courses(written, jobs),
        "edits": edits.drop("onset"),
    }


def _notes(written: mg.Corpus, surprisal: pl.DataFrame) -> pl.DataFrame:
    """The notes part by part, as the network joins them. Only those of the melody have `information`."""
    parts = mg.to_sequences(written, preset="network")
    melody = mg.to_sequences(written, view="pitch")
    information = np.full(len(written.notes), np.nan)
    information[melody.notes] = surprisal["information"]

    notes = located_notes(written, parts.notes)
    notes = notes.select("piece", "pitch", "onset", "duration", "bar", "seconds", "name").with_columns(
        until=written.seconds(parts.notes, end=True),
        information=information[parts.notes].round(1),
        # 0 within a chord, 1 at a new chord, and 2 at a new line.
        opens=parts.new_step.astype(np.int8) + parts.new_line,
    )
    duration = pl.when(_HAS_NO_BEAT).then(pl.col("until") - pl.col("seconds")).otherwise("duration")
    return notes.with_columns(_ONSET_AS_DRAWN, duration=duration)


def _courses(corpus: mg.Corpus, jobs: int | None) -> pl.DataFrame:
    """Entropy and divergence through each piece."""
    length = np.maximum.reduceat(corpus.quarters("onset"), corpus.notes.offsets[:-1])
    wanted = np.maximum(length / _WINDOWS_A_PIECE, _SHORTEST_WINDOW)
    # Rounded to a power of two, so that many pieces share a size and are measured together.
    window = 2.0 ** np.rint(np.log2(wanted))
    middle = (pl.col("start") + pl.col("stop")) / 2
    tables = []
    for size in np.unique(window):
        table = mg.analyze_windows(
            corpus[window == size], window=size, step=size / _STEPS_A_WINDOW, jobs=jobs
        )
        tables.append(table.select("piece", "entropy", "kl_divergence", middle=middle))
    return pl.concat(tables)


def _by_piece(table: pl.DataFrame) -> dict[str, dict[str, Any]]:
    """Each piece's columns as lists. JSON has no NaN."""
    table = table.with_columns(pl.col(pl.Float64).round(DECIMALS).fill_nan(None))
    return table.group_by("piece").agg(pl.all()).rows_by_key("piece", named=True, unique=True)


def write_figures(piece: mg.Corpus, model: mg.Predictor, folder: FigureFolder) -> None:
    """Save one piece's charts as still figures."""
    figures: dict[str, Panel] = {
        "network": partial(mg.plot_network, piece),
        "table": partial(mg.plot_table, piece),
        "surprisal": partial(mg.plot_surprisal, mg.surprisal(piece, model=model)),
        "keys": partial(mg.plot_keys, mg.keys(piece, per_note=True)),
        "through time": partial(mg.plot_course, mg.analyze_windows(piece, window=_SAVED_WINDOW), "entropy"),
    }
    for caption, draw in figures.items():
        folder.write(caption, panels([draw], size=_SAVED_SIZE))
