"""The command that recomputes published results."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import melograph as mg
from melograph._util.errors import refuse
from melograph.choices import FIGURE_SUFFIXES, RESULT_SUFFIXES, StudyName
from melograph.cli.app import command
from melograph.cli.options import By, FigureFolder, FigureFormat
from melograph.cli.run import Run


@command("reproduce")
def reproduce(
    run: Run,
    study: Annotated[StudyName, Argument(help="The study to recompute.")],
    inputs: Annotated[
        list[str] | None, Argument(metavar="[INPUT]...", help="Scores to use in place of the built-in ones.")
    ] = None,
    networks: Annotated[Path | None, Option(help="information: the published networks, a .mat file.")] = None,
    by: By = None,
    figures: FigureFolder = None,
    format: FigureFormat = None,
) -> None:
    """Set a published study's claims beside our figures."""
    from melograph.cli import summaries
    from melograph.studies.registry import check_has_figures, check_options

    run.expect(RESULT_SUFFIXES)
    check_options(study, figures, format, scores=inputs or None, networks=networks, by=by)
    if run.suffix in FIGURE_SUFFIXES:
        check_has_figures(study)
    if not inputs:
        refuse("applies only to scores given as INPUT", **run.reading)
    run.protect(networks)

    result = mg.reproduce(
        study,
        scores=run.read(inputs, RESULT_SUFFIXES, matrices=study == "information") if inputs else None,
        networks=networks,
        by=by,
        figures=figures,
        figure_format=format,
        seed=run.seed,
        jobs=run.jobs,
    )
    run.deliver(result.claims, lambda: summaries.study(result), result.figure)
