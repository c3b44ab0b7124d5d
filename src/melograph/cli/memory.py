"""Commands about memory and surprise."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import melograph as mg
from melograph._util.errors import UsageError
from melograph.choices import (
    RESULT_SUFFIXES,
    TABLE_SUFFIXES,
    Escape,
    Given,
    Memory,
    PredictorName,
    Target,
)
from melograph.cli.app import command
from melograph.cli.options import (
    GivenOption,
    Inputs,
    Model,
    Scheduler,
    SingleLines,
    Train,
    View,
)
from melograph.cli.run import Run, check_saved


@command("memory")
def memory(
    run: Run,
    inputs: Inputs,
    view: View = None,
    lines: SingleLines = None,
    idioms: Annotated[bool, Option("--idioms", help="The idiom book: whole figures, with examples.")] = False,
    profile: Annotated[bool, Option("--profile", help="Nodes, revisits and held-out bits by order.")] = False,
    pool: Annotated[bool, Option("--pool", help="Learn from all labels together.")] = False,
) -> None:
    """List the contexts worth remembering, by gain."""
    from melograph.cli import figures, summaries

    if idioms and profile:
        raise UsageError("choose --idioms or --profile")
    corpus = run.read(inputs, RESULT_SUFFIXES if profile else TABLE_SUFFIXES)
    if profile:
        table = mg.order_profile(corpus, view=view, lines=lines, seed=run.seed)
    else:
        table = (mg.idioms if idioms else mg.promoted_contexts)(corpus, view=view, lines=lines, pool=pool)
    run.deliver(table, lambda: summaries.memory(table), lambda: figures.profile(table))


@command("surprisal")
def surprisal(
    run: Run,
    inputs: Inputs,
    train: Train = None,
    model: Model = None,
    folds: Annotated[int | None, Option(min=2, metavar="K", help="Cross-validate within INPUT.")] = None,
    save: Annotated[
        Path | None, Option(metavar="MODEL", help="Save the model of --train, or else of INPUT.")
    ] = None,
    predictor: Annotated[PredictorName | None, Option(help="[default: mixture]")] = None,
    given: GivenOption = None,
    lines: SingleLines = None,
    memory: Annotated[Memory | None, Option(help="ppm; + also learns the piece.  [default: both+]")] = None,
    target: Annotated[Target | None, Option(help="ppm: what is predicted.  [default: pitch]")] = None,
    escape: Annotated[Escape | None, Option(help="ppm.  [default: c long-term, ax short-term]")] = None,
    order: Annotated[int | None, Option(help="ppm: the order bound.  [default: none, PPM*]")] = None,
    interpolated: Annotated[
        bool | None, Option("--interpolate/--back-off", help="ppm.  [default: interpolate]")
    ] = None,
    update_exclusion: Annotated[bool | None, Option(help="ppm.  [default: short-term only]")] = None,
    idyom: Annotated[
        bool, Option("--idyom", help="Write IDyOM's columns; with ppm, take its conventions too.")
    ] = False,
    scheduler: Scheduler = None,
) -> None:
    """Give each melody note's information and entropy."""
    from melograph.cli import figures, summaries

    each = _given(escape=escape, order=order, interpolated=interpolated, update_exclusion=update_exclusion)
    whole = _given(memory=memory, target=target)
    if (each or whole) and (model or predictor != "ppm"):
        option = (
            next(iter(each | whole)).replace("_", "-").replace("interpolated", "interpolate or --back-off")
        )
        raise UsageError(f"--{option} is an option of --predictor ppm, when training")
    if bool(train) + bool(model) + bool(folds) != 1 and not (save and not model and not (train and folds)):
        raise UsageError("give exactly one of --train, --model and --folds")
    run.protect(*inputs, *(train or []), model, run.labels, outputs=[save])
    if scheduler and (idyom or not model):
        raise UsageError("--scheduler needs a saved --model, and no --idyom")
    # Loading rebuilds the counts, which a streamed run leaves to its workers unless there are options to check.
    learned = saved_predictor(model, predictor, given) if model and (predictor or given) else None
    if model and not idyom and run.streamed("surprisal", inputs, scheduler, model=model, lines=lines):
        return
    if model and learned is None:
        learned = mg.load_predictor(model)
    corpus, training = run.read(inputs, RESULT_SUFFIXES), run.read_also(train) if train else None
    if training:
        run.remark(f"Learning from {len(training):,} piece(s) to predict {len(corpus):,}.")
    chosen: Any = predictor or "mixture"
    if predictor == "ppm":
        usual = mg.PPMSettings(**whole)
        chosen = replace(usual, long=replace(usual.long, **each), short=replace(usual.short, **each))
        chosen = chosen.as_idyom(corpus, training or corpus) if idyom else chosen
    options: dict[str, Any] = {"predictor": chosen, "given": given or "all", "lines": lines, "seed": run.seed}
    if save:
        mg.save_predictor(saved := mg.train_predictor(training or corpus, **options), save)
        learned, training = None if folds else saved, None
    table = mg.surprisal(corpus, train=training, model=learned, folds=folds, jobs=run.jobs, **options)
    written = mg.idyom_columns(table) if idyom else table
    run.deliver(written, lambda: summaries.surprisal(table), lambda: figures.rolls(table, mg.plot_surprisal))


def saved_predictor(path: Path, predictor: PredictorName | None, given: Given | None) -> "mg.Predictor":
    model = mg.load_predictor(path)
    check_saved(path, "predictor", predictor, model.name)
    check_saved(path, "given", given, model.settings().get("given", given))
    return model


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
