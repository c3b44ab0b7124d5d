"""Commands about style."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import melograph as mg
from melograph._util.errors import UsageError
from melograph.choices import RESULT_SUFFIXES, TABLE_SUFFIXES, Features, Split
from melograph.cli.app import command
from melograph.cli.options import (
    Inputs,
    Scheduler,
)
from melograph.cli.run import Run, check_saved


@command("classify")
def classify(
    run: Run,
    inputs: Inputs,
    features: Annotated[
        Features | None,
        Option(help="The 144 numbers; pitches alone; or rhythm and harmony too.  [default: full]"),
    ] = None,
    split: Annotated[
        Split, Option(help="grouped keeps near-duplicates and movements in one fold.")
    ] = "grouped",
    folds: Annotated[int, Option(min=2, metavar="K")] = 5,
    save: Annotated[
        Path | None, Option(metavar="MODEL", help="Also fit on every piece, and save that.")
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
    scheduler: Scheduler = None,
) -> None:
    """Say whose style each piece is in: cross-validated, or by a model."""
    from melograph.cli import figures, summaries

    if model and save:
        raise UsageError("--save fits a new model, so it does not go with --model")
    run.protect(*inputs, model, run.labels, outputs=[save])
    if features and model and Path(model).is_file():
        check_saved(model, "features", features, mg.StyleModel.load(model).weighting.features)
    features = features or "full"
    plain = model is not None and Path(model).is_file() and not (why or first or label_from)
    if scheduler and not plain:
        raise UsageError("--scheduler needs a saved --model, and no --why, --first or --label-from")
    if plain and run.streamed("classify", inputs, scheduler, model=model):
        return
    corpus = run.read(inputs, TABLE_SUFFIXES if model or why else RESULT_SUFFIXES)
    corpus = mg.openings(corpus, first) if first else corpus
    corpus = corpus.labelled_by(label_from) if label_from else corpus
    if model:
        built_in = model in ("six", "corpus:six") and not Path(model).is_file()
        fitted = mg.six_styles(features) if built_in else mg.StyleModel.load(model)
        table = fitted.explain(corpus) if why else fitted.predict(corpus)
        run.deliver(
            table, lambda: summaries.attribution(table, fitted.explain(corpus) if len(corpus) == 1 else None)
        )
        return
    result = None if why else mg.classify(corpus, features=features, split=split, folds=folds, seed=run.seed)
    if save or why:
        fitted = mg.train_style(corpus, features=features)
    if save:
        fitted.save(save)
    if result is None:
        run.deliver(fitted.markers(), lambda: summaries.by_label(fitted.markers()))
    else:
        run.deliver(
            result.table,
            lambda: summaries.evaluation(result),
            lambda: figures.kinship(corpus, result, features),
        )
        run.remark(repr(result))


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
    run.deliver(
        table,
        lambda: show(table if table["query"].n_unique() > 1 else table.drop("query"), rows=max(count, 30)),
    )
