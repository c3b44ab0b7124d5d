"""`write_report`: the analyses, gathered into one page."""

import base64
import gzip
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import polars as pl
from markupsafe import Markup

import melograph as mg
from melograph._util.files import PathLike, atomic
from melograph._util.workers import worker_count
from melograph.corpus.order import label_order
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.io.table_files import spreadsheet_safe
from melograph.measures.catalogue import DEFAULT_ETA, DEFAULT_SWAPS, MAIN_MEASURES
from melograph.notices import Notice, collecting, in_words
from melograph.pages.render import render
from melograph.plots.folder import FigureFolder
from melograph.report import overview, pieces
from melograph.report.options import DEFAULT_NULLS, check_options
from melograph.report.section import Section

# A longer list of skipped files would swamp the page.
_MOST_FAILURES = 200
# The table on the page has these nulls' means and p-values. The one that can be downloaded has them all.
_LISTED_NULLS = ("entropy_random", "entropy_random_p", "kl_divergence_rewired", "kl_divergence_rewired_p")
# The usual balance of size against time.
_GZIP_LEVEL = 6

_Half = TypeVar("_Half")


class _Whole(NamedTuple):
    """The corpus as a whole: a row of measures for each piece, and the sections with their images."""

    table: pl.DataFrame
    sections: list[tuple[Section, dict[str, str]]]


class _Views(NamedTuple):
    """The views of single pieces, by their place in the corpus, and what the surprisal model learned from."""

    details: dict[int, dict[str, Any]]
    learned_from: str


def write_report(
    corpus: CorpusLike,
    path: PathLike,
    *,
    title: str | None = None,
    nulls: int = DEFAULT_NULLS,
    figures: PathLike | None = None,
    figure_format: str | None = None,
    watched: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> None:
    """Write one HTML page that opens offline. Sections that do not apply are left out.

    Parameters
    ----------
    corpus : Corpus, path or table of notes
        The page lists its pieces by id, whatever their order.
    path : path
        It must end in .html or .htm.
    title : str, optional
        By default "A corpus", or the title of the one piece.
    nulls : int
        How many null graphs of each model every piece is compared with; at least 2.
    figures : path, optional
        A folder in which to save the corpus's, or the one piece's, figures too.
    figure_format : "png", "svg" or "pdf", optional
        Of those files; "png" by default.
    watched : str, optional
        For `watch_report`: a mark of this build. The page reloads when the file `<path>.js` gives another.
    seed : int
    jobs : int, optional
        Cores to use; by default all.

    Examples
    --------
    A network given as a matrix, which has no notes to play and so takes little time:

    >>> import tempfile, numpy, scipy.io
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     scipy.io.savemat(f"{folder}/ring.mat", {"ring": numpy.roll(numpy.eye(4), 1, axis=1)})
    ...     write_report(f"{folder}/ring.mat", f"{folder}/ring.html", title="A ring", nulls=2)
    ...     "<title>A ring</title>" in Path(folder, "ring.html").read_text("utf-8")
    True
    """
    folder = check_options(path, nulls, figures, figure_format)
    # The sample of pieces that get a view, and so the model that they train, go by order.
    corpus = as_corpus(corpus, matrices=True).in_id_order()

    # The two halves of the page are made side by side.
    with ThreadPoolExecutor(min(worker_count(jobs), 2)) as pool:
        views_to_come = pool.submit(_with_notices, partial(_views, corpus, folder, seed, jobs))
        whole_to_come = pool.submit(_with_notices, partial(_whole, corpus, nulls, folder, seed, jobs))
        whole, of_whole = whole_to_come.result()
        views, of_views = views_to_come.result()
    # The halves tell of the same pieces, so their counts must not be added up.
    notes = sorted({*in_words(of_whole), *in_words(of_views)})

    page = render(
        __package__,
        "report.html",
        title=title or _default_title(corpus),
        corpus=corpus,
        labels=[(label, (corpus.pieces["label"] == label).sum()) for label in label_order(corpus.pieces)],
        failures=sorted(corpus.failures)[:_MOST_FAILURES],
        notes=notes,
        sections=whole.sections,
        shown=len(views.details),
        heard=views.learned_from,
        watched={"mark": watched, "file": Path(path).name + ".js"} if watched else None,
        settings=_settings(nulls, seed),
        data=_packed(whole.table, views),
        plotly=Markup(files("plotly").joinpath("package_data/plotly.min.js").read_text("utf-8")),
    )
    with atomic(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _with_notices(work: Callable[[], _Half]) -> tuple[_Half, list[Notice]]:
    """A result with its notices, each once although several analyses may tell of the same thing."""
    with collecting() as notices:
        result = work()
    return result, list(dict.fromkeys(notices))


def _whole(corpus: mg.Corpus, nulls: int, folder: FigureFolder | None, seed: int, jobs: int | None) -> _Whole:
    table = mg.analyze(corpus, nulls=nulls, seed=seed, jobs=jobs)
    table = table.insert_column(table.get_column_index("label") + 1, corpus.pieces["title"])
    if len(corpus) == 1:
        return _Whole(table, [])
    sections, table = overview.sections(corpus, table, seed, jobs)
    return _Whole(table, [(section, section.images(folder)) for section in sections])


def _views(corpus: mg.Corpus, folder: FigureFolder | None, seed: int, jobs: int | None) -> _Views:
    places = pieces.chosen(corpus)
    if not len(places):
        return _Views({}, "")
    shown = corpus[places]
    model, learned_from = pieces.listener(shown, seed)
    if len(corpus) == 1 and folder is not None:
        pieces.write_figures(corpus, model, folder)
    details = pieces.details(shown, model, jobs)
    return _Views(dict(zip(places.tolist(), details, strict=True)), learned_from)


def _default_title(corpus: mg.Corpus) -> str:
    if len(corpus) > 1:
        return "A corpus"
    return str(corpus.pieces["title"][0] or corpus.pieces["piece"][0])


def _settings(nulls: int, seed: int) -> dict[str, object]:
    """What the paragraph of methods states."""
    return {
        "nulls": nulls,
        "eta": DEFAULT_ETA,
        "swaps": DEFAULT_SWAPS,
        "seed": seed,
        "version": version("melograph"),
    }


def _packed(table: pl.DataFrame, views: _Views) -> str:
    """The page's data as JSON, compressed and in base 64. In that form no title of a user's can end the script."""
    predicted = ["predicted"] if "predicted" in table.columns else []
    listed = table.select(
        "piece", "label", "title", *predicted, "nodes", "edges", *MAIN_MEASURES, *_LISTED_NULLS, "reason"
    )
    data = {
        "rows": listed.with_columns(pl.col(pl.Float64).round(pieces.DECIMALS)).to_dicts(),
        "csv": spreadsheet_safe(table).write_csv(float_precision=6),
        "details": views.details,
    }
    text = json.dumps(data, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), _GZIP_LEVEL, mtime=0)).decode()
