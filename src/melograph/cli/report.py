"""The command that writes the report."""

from pathlib import Path
from typing import Annotated

from typer import Option

import melograph as mg
from melograph.cli.app import command
from melograph.cli.options import FigureFolder, FigureFormat, Inputs, given
from melograph.cli.run import Run

# A title made of more names would not fit on a line.
_MOST_NAMES_IN_TITLE = 4


@command("report")
def report(
    run: Run,
    inputs: Inputs,
    watch: Annotated[
        bool, Option("--watch", help="Rebuild whenever a score is saved; the open page follows.")
    ] = False,
    nulls: Annotated[
        int | None, Option(min=2, metavar="N", help="Null graphs of each model.  [default: 100]")
    ] = None,
    title: Annotated[str | None, Option(help="The page's title.")] = None,
    figures: FigureFolder = None,
    format: FigureFormat = None,
) -> None:
    """Write one page to look at and listen to; -o names it (report.html)."""
    from melograph.report.options import PAGE_SUFFIXES, check_options

    run.output = run.output or "report.html"
    check_options(run.output, nulls, figures, format)
    options = given(title=title or _title_of(inputs), nulls=nulls, figures=figures, figure_format=format)

    def read() -> mg.Corpus:
        return run.read(inputs, PAGE_SUFFIXES, matrices=True)

    if watch:
        mg.watch_report(inputs, run.output, read, seed=run.seed, jobs=run.jobs, **options)
    else:
        mg.write_report(read(), run.output, seed=run.seed, jobs=run.jobs, **options)
        run.remark(f"Wrote {run.output}.")


def _title_of(inputs: list[str]) -> str | None:
    """The names of the inputs; or None for one file, whose piece has a title of its own."""
    if len(inputs) == 1 and Path(inputs[0]).is_file():
        return None
    return ", ".join(Path(one).resolve().name for one in inputs[:_MOST_NAMES_IN_TITLE])
