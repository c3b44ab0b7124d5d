"""Commands that show what was read."""

from typing import Annotated

from typer import Option

import melograph as mg
from melograph.choices import SCORE_SUFFIXES, TABLE_SUFFIXES, LinesName
from melograph.cli.app import command
from melograph.cli.options import (
    Inputs,
    Scheduler,
)
from melograph.cli.run import Run


@command("notes")
def notes(
    run: Run,
    inputs: Inputs,
    lines: Annotated[
        LinesName | None, Option(help="Only the notes of these lines, each with its line.")
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """List every note, with its part, bar, beat and time; -o FILE.parquet saves the whole corpus, and .musicxml a score."""
    if run.streamed("notes", inputs, scheduler, lines=lines):
        return
    corpus = run.read(inputs, (*TABLE_SUFFIXES, *SCORE_SUFFIXES))
    if lines:
        corpus = mg.only_lines(corpus, lines)

    def summary() -> None:
        from melograph.cli import summaries

        summaries.notes(corpus)

    if run.output is None:
        summary()
    elif run.suffix == ".parquet":
        mg.write_corpus(corpus, run.output)
    else:
        if run.suffix in SCORE_SUFFIXES:
            mg.write_score(corpus, run.output)
        else:
            run.deliver(corpus.table(), summary)
        if corpus.spans.sizes.any():
            run.remark("Repeats are listed as written; --repeats unfold writes them out.")


@command("corpora", reads=False)
def corpora(run: Run) -> None:
    """List the built-in corpora, with credits and licences."""
    from melograph.cli.display import show

    run.deliver(mg.corpora(), lambda: show(mg.corpora()))
