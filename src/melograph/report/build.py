"""`write_report`: the analyses, gathered into one page."""

import base64
import gzip
import io
import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

import polars as pl
from markupsafe import Markup
from matplotlib import rc_context

import melograph as mg
from melograph._util.errors import check_at_least
from melograph._util.files import PathLike, atomic, output_suffix
from melograph._util.workers import worker_count
from melograph.io.table_files import spreadsheet_safe
from melograph.measures.catalogue import DEFAULT_ETA, DEFAULT_SWAPS, MAIN_MEASURES
from melograph.notices import Notice, collecting, in_words, tell
from melograph.pages.render import render
from melograph.report import overview, pieces

_MOST_FAILURES = 200


def _drawn(section: overview.Section, folder: PathLike | None, kind: str) -> dict[str, str]:
    """Each figure as an image's address. Inside an image, SVG can run nothing."""
    images = {}
    for caption, draw in section.figures.items():
        figure, buffer = mg.panels([draw], size=section.size), io.BytesIO()
        with rc_context({"svg.fonttype": "none", "svg.hashsalt": "melograph"}):
            figure.savefig(buffer, format="svg", dpi=130, metadata={"Date": None})
        images[caption] = "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
        if folder is not None:
            mg.write_figure(figure, Path(folder, re.sub(r"\W+", "-", caption.lower())[:100] + f".{kind}"))
    return images


def _overview(
    corpus: mg.Corpus, table: pl.DataFrame, seed: int
) -> tuple[list[overview.Section], pl.DataFrame]:
    sections, scored = (
        [overview.information(table), overview.differences(table, seed)],
        corpus[corpus.notes.sizes > 0],
    )
    if scored.pieces["label"].drop_nulls().n_unique() > 1:
        try:
            result = mg.classify(scored, seed=seed)
            sections.append(overview.style(scored, result))
            table = table.join(
                result.table.select("piece", "predicted"), "piece", "left", maintain_order="left"
            )
        except mg.MelographError as error:
            tell(Notice("no classifier", detail=str(error)))
    sections.append(overview.habits(scored) if len(scored) else None)
    return [section for section in sections if section], table


def write_report(
    corpus: mg.Corpus, path: PathLike, *, title: str | None = None, nulls: int = 100, figures: PathLike | None = None,
    figure_format: str = "png", watched: str | None = None, seed: int = 0, jobs: int | None = None,
) -> None:  # fmt: skip
    """Write one HTML page that opens offline. Sections that do not apply are left out.

    figures: a folder in which to save the corpus's, or the one piece's, figures too.
    watched: a mark of this build. The page then reloads when the file `<path>.js` gives another.
    """
    output_suffix(path, (".html", ".htm"))
    check_at_least("the number of nulls", nulls, 2)
    shown = pieces.chosen(corpus)
    with collecting() as notices, ThreadPoolExecutor(min(worker_count(jobs), 2)) as pool:

        def each_piece() -> tuple[list[dict[str, Any]], str]:
            if not len(shown):
                return [], ""
            model, heard = pieces.listener(corpus[shown], seed)
            if len(corpus) == 1 and figures is not None:
                _drawn(pieces.figures(corpus, model), figures, figure_format)
            return pieces.details(corpus[shown], model, jobs), heard

        def whole() -> tuple[list[overview.Section], list[dict[str, str]], pl.DataFrame]:
            table = mg.analyze(corpus, nulls=nulls, seed=seed, jobs=jobs).insert_column(
                2, corpus.pieces["title"]
            )
            sections, table = _overview(corpus, table, seed) if len(corpus) > 1 else ([], table)
            return sections, [_drawn(section, figures, figure_format) for section in sections], table

        detailed = pool.submit(copy_context().run, each_piece)
        (sections, images, table), (details, heard) = (
            pool.submit(copy_context().run, whole).result(),
            detailed.result(),
        )
    nulled = [
        f"{name}_{model}{end}"
        for name, model in (("entropy", "random"), ("kl_divergence", "rewired"))
        for end in ("", "_p")
    ]
    listed = table.select(
        "piece", "label", "title", "^predicted$", "nodes", "edges", *MAIN_MEASURES, *nulled, "reason"
    )
    data = {
        "rows": listed.with_columns(pl.col(pl.Float64).round(3)).to_dicts(),
        "csv": spreadsheet_safe(table).write_csv(float_precision=6),
        "details": dict(zip(shown.tolist(), details, strict=True)),
    }
    page = render(
        __package__, "report.html",
        title=title or (corpus.pieces["title"][0] or corpus.pieces["piece"][0] if len(corpus) == 1 else "A corpus"),
        corpus=corpus, labels=corpus.pieces["label"].drop_nulls().value_counts().sort("label").rows(),
        failures=corpus.failures[:_MOST_FAILURES], notes=sorted(in_words(notices)),
        sections=list(zip(sections, images, strict=True)),
        shown=len(shown), heard=heard, watched=watched and {"mark": watched, "file": Path(path).name + ".js"},
        settings={"nulls": nulls, "eta": DEFAULT_ETA, "swaps": DEFAULT_SWAPS, "seed": seed, "version": version("melograph")},
        data=base64.b64encode(gzip.compress(json.dumps(data, separators=(",", ":")).encode(), 6, mtime=0)).decode(),
        plotly=Markup(files("plotly").joinpath("package_data/plotly.min.js").read_text("utf-8")),
    )  # fmt: skip
    with atomic(path) as scratch:
        scratch.write_text(page, encoding="utf-8")
