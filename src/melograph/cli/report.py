"""The command that writes the report."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import melograph as mg
from melograph.cli.app import command
from melograph.cli.options import (
    FigureFolder,
    FigureFormat,
    Inputs,
)
from melograph.cli.run import Run

_SUFFIXES = (".html", ".htm")


@command("report")
def report(
    run: Run,
    inputs: Inputs,
    watch: Annotated[
        bool, Option("--watch", help="Rebuild whenever a score is saved; the open page follows.")
    ] = False,
    nulls: Annotated[int, Option(min=2, metavar="N", help="Null graphs of each model.")] = 100,
    title: Annotated[str | None, Option(help="The page's heading.")] = None,
    figures: FigureFolder = None,
    format: FigureFormat = "png",
) -> None:
    """Write one page to look at and listen to; -o names it (report.html)."""
    run.output = run.output or "report.html"
    options: dict[str, Any] = {
        "nulls": nulls,
        "figures": figures,
        "figure_format": format,
        "seed": run.seed,
        "jobs": run.jobs,
    }
    if len(inputs) > 1 or not Path(inputs[0]).is_file():
        title = title or ", ".join(Path(one).resolve().name for one in inputs[:4])
    if watch:
        run.expect(_SUFFIXES)
        mg.watch_report(
            inputs, run.output, lambda: run.read(inputs, _SUFFIXES, matrices=True), title=title, **options
        )
    else:
        mg.write_report(run.read(inputs, _SUFFIXES, matrices=True), run.output, title=title, **options)
        run.remark(f"Wrote {run.output}.")
