"""Commands about style."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import melograph as mg
from melograph.choices import RESULT_SUFFIXES, TABLE_SUFFIXES, Features, Split
from melograph.cli.app import command
from melograph.cli.options import Inputs, Scheduler
from melograph.cli.run import Run

if TYPE_CHECKING:
    from melograph.style.task import StyleResult, StyleTask

# A summary lists the neighbours of one piece in full, and of several at least so many rows.
_LEAST_ROWS = 30


@command("classify")
def classify(
    run: Run,
    inputs: Inputs,
    features: Annotated[
        Features | None,
        Option(help="The 144 numbers; pitches alone; or rhythm and counterpoint too.  [default: full]"),
    ] = None,
    split: Annotated[
        Split | None,
        Option(help="grouped keeps near-duplicates and movements in one fold.  [default: grouped]"),
    ] = None,
    folds: Annotated[
        int | None, Option(min=2, metavar="K", help="Of the cross-validation.  [default: 5]")
    ] = None,
    save: Annotated[
        Path | None, Option(metavar="MODEL", help="Also fit on every piece, and save that.")
    ] = None,
    impostors: Annotated[
        list[str] | None, Option(metavar="INPUT", help="With --save, music by none of the labels.")
    ] = None,
    model: Annotated[
        str | None, Option(help="Attribute with a saved model, or with `six`, the built-in styles.")
    ] = None,
    why: Annotated[
        bool, Option("--why", help="Figures that mark each label; with --model, that decided each piece.")
    ] = False,
    first: Annotated[
        int | None, Option(min=2, metavar="NOTES", help="Use only each piece's opening.")
    ] = None,
    label_from: Annotated[
        str | None, Option(metavar="COLUMN", help="Take labels from genre, composer, ...")
    ] = None,
    within: Annotated[
        str | None,
        Option(metavar="COLUMNS", help="Train and test only among pieces alike in genre, parts, ..."),
    ] = None,
    permutations: Annotated[
        int | None, Option(min=1, metavar="N", help="Shuffle the labels so often, for a p-value.")
    ] = None,
    by: Annotated[
        str | None, Option(metavar="work", help="A verdict for each work, from its movements.")
    ] = None,
    window: Annotated[
        float | None, Option(min=1, metavar="QUARTERS", help="With --model, verdicts through each piece.")
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """Say whose style each piece is in: cross-validated, or by a model."""
    from melograph.style.task import StyleTask

    run.protect(model, outputs=[save])
    task = StyleTask(
        model=model,
        why=why,
        features=features,
        split=split,
        folds=folds,
        seed=run.seed,
        save=save,
        first=first,
        label_from=label_from,
        within=within,
        permutations=permutations,
        by=by,
        window=window,
        impostors=impostors,
    )
    if task.can_stream(scheduler) and run.streamed("classify", inputs, scheduler, model=model):
        return
    corpus = run.read(inputs, RESULT_SUFFIXES if task.cross_validates else TABLE_SUFFIXES)
    if impostors:
        task = replace(task, impostors=run.read_also(impostors))
    _deliver(run, task, task.run(corpus))


def _deliver(run: Run, task: "StyleTask", result: "StyleResult") -> None:
    """Write the table, or print the summary that suits the task."""
    from melograph.cli import summaries

    table, corpus, model, evaluation = result
    if evaluation is not None:
        run.deliver(
            table,
            lambda: summaries.evaluation(evaluation, table if task.by else None),
            lambda: mg.figure(evaluation, corpus=corpus),
        )
        run.remark(repr(evaluation))
    elif task.model is None and task.why:
        run.deliver(table, lambda: summaries.markers(table))
    elif model is not None and table.height == 1 and len(model.labels) > 1 and not (task.why or task.by):
        # The verdict on a single piece leaves room for its reasons.
        run.deliver(table, lambda: summaries.attribution(table, model.explain(corpus)))
    else:
        run.deliver(table, lambda: summaries.attribution(table, None))


@command("similar")
def similar(
    run: Run,
    piece: Annotated[str, Argument(metavar="PIECE", help="A score.")],
    among: Annotated[list[str], Option(metavar="INPUT", help="Where to look; one or more.")],
    count: Annotated[int, Option(min=1, metavar="N", help="Neighbours to list.")] = 10,
    features: Annotated[Features | None, Option(help="Compare by style.  [default: by tune]")] = None,
) -> None:
    """Find a piece's nearest neighbours in a corpus."""
    from melograph.cli.display import show

    table = mg.similar(run.read([piece]), run.read_also(among), count=count, features=features)
    shown = table if table["query"].n_unique() > 1 else table.drop("query")
    run.deliver(table, lambda: show(shown, rows=max(count, _LEAST_ROWS)))
