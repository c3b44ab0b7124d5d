"""The command that recomputes published results."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import melograph as mg
from melograph.choices import RESULT_SUFFIXES, StudyName
from melograph.cli.app import command
from melograph.cli.options import (
    By,
    FigureFolder,
    FigureFormat,
)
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
    format: FigureFormat = "png",
) -> None:
    """Set a published study's claims beside our figures."""
    from melograph.cli import summaries

    run.expect(RESULT_SUFFIXES)
    options: dict[str, Any] = {
        "scores": run.read(inputs, RESULT_SUFFIXES, matrices=True) if inputs else None,
        "networks": networks,
        "by": by,
    }
    options = {name: value for name, value in options.items() if value is not None}
    result = mg.reproduce(study, seed=run.seed, jobs=run.jobs, **options)
    for name in result.panels if figures else ():
        mg.write_figure(
            result.figure(name), Path(figures or "", f"{name.lower().replace(' ', '-')}.{format}")
        )
    run.deliver(result.claims, lambda: summaries.study(result), result.figure)
