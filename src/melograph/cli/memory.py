"""Commands about memory and surprise."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import melograph as mg
from melograph._util.errors import UsageError, refuse
from melograph.choices import (
    REGRESSOR_SUFFIXES,
    RESULT_SUFFIXES,
    TABLE_SUFFIXES,
    Escape,
    GivenOrVoices,
    Memory,
    PredictorName,
    Split,
    Target,
)
from melograph.cli import options
from melograph.cli.app import command
from melograph.cli.options import Inputs, Model, Scheduler, SingleLines, Train, View
from melograph.cli.run import Run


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
    from melograph.cli import summaries

    if idioms and profile:
        raise UsageError("choose --idioms or --profile")
    if pool and profile:
        raise UsageError("--pool has no effect with --profile, which always pools the labels")

    corpus = run.read(inputs, RESULT_SUFFIXES if profile else TABLE_SUFFIXES)
    if profile:
        table = mg.order_profile(corpus, view=view, lines=lines, seed=run.seed)
    elif idioms:
        table = mg.idioms(corpus, view=view, lines=lines, pool=pool)
    else:
        table = mg.promoted_contexts(corpus, view=view, lines=lines, pool=pool)
    run.deliver(table, lambda: summaries.memory(table), lambda: mg.figure(table))


@command("surprisal")
def surprisal(
    run: Run,
    inputs: Inputs,
    train: Train = None,
    model: Model = None,
    folds: Annotated[int | None, Option(min=2, metavar="K", help="Cross-validate within INPUT.")] = None,
    split: Annotated[
        Split | None, Option(help="grouped never learns a tune from its variants.  [default: grouped]")
    ] = None,
    save: Annotated[
        Path | None, Option(metavar="MODEL", help="Save the model of --train, or else of INPUT.")
    ] = None,
    predictor: Annotated[PredictorName | None, Option(help="[default: mixture]")] = None,
    given: Annotated[
        GivenOrVoices | None,
        Option(
            help="The mixture sees pitches, or rhythm and key too, or all voices' earlier notes.  [default: all]"
        ),
    ] = None,
    lines: SingleLines = None,
    target: Annotated[
        Target | None, Option(help="What is predicted.  [default: pitch; for a mixture's regressors, both]")
    ] = None,
    apart: Annotated[
        bool, Option("--apart", help="Also from long-term and short-term memory alone.")
    ] = False,
    adapt: Annotated[
        bool,
        Option(
            "--adapt", help="Fit the mixture's network to the style too: slower, and better on large corpora."
        ),
    ] = False,
    rate: Annotated[
        float | None, Option(metavar="HZ", help="Of the arrays in -o FILE.npz or .mat.  [default: 64]")
    ] = None,
    memory: Annotated[Memory | None, Option(help="ppm; + also learns the piece.  [default: both+]")] = None,
    escape: Annotated[Escape | None, Option(help="ppm.  [default: c long-term, ax short-term]")] = None,
    order: Annotated[int | None, Option(help="ppm: the order bound.  [default: none, PPM*]")] = None,
    interpolated: Annotated[
        bool | None, Option("--interpolate/--back-off", help="ppm.  [default: interpolate]")
    ] = None,
    update_exclusion: Annotated[bool | None, Option(help="ppm.  [default: short-term only]")] = None,
    idyom: Annotated[
        bool, Option("--idyom", help="Write IDyOM's columns; when training ppm, take its conventions too.")
    ] = False,
    scheduler: Scheduler = None,
) -> None:
    """Give each melody note's information and entropy; -o takes BIDS events.tsv, .npz and .mat too."""
    from melograph.cli import summaries
    from melograph.prediction.options import (
        check_adapt,
        check_predictor,
        check_source,
        check_trained,
        lines_to_hear,
    )

    chosen = _chosen_predictor(
        predictor,
        memory=memory,
        target=target if predictor == "ppm" else None,
        escape=escape,
        order=order,
        interpolated=interpolated,
        update_exclusion=update_exclusion,
    )
    check_source(train=train, model=model, folds=folds, save=save, split=split)
    lines_to_hear(lines, given)
    check_predictor(chosen, given)
    check_adapt(adapt, chosen, given, model=model, save=save)
    takes_conventions = idyom and predictor == "ppm" and model is None
    if idyom and not takes_conventions and run.output != "-" and run.suffix not in TABLE_SUFFIXES:
        raise UsageError(
            "--idyom names the columns of a table, so it needs -o FILE.csv, .parquet, .json or .xlsx"
        )
    if scheduler and (idyom or not model):
        raise UsageError("--scheduler needs a saved --model, and no --idyom")
    writes_regressors = run.suffix in REGRESSOR_SUFFIXES
    if run.suffix not in (".npz", ".mat"):
        refuse("is for -o FILE.npz or .mat", rate=rate)
    if idyom and (apart or writes_regressors):
        raise UsageError("--idyom has no names for --apart or for regressors")
    run.protect(model, outputs=[save])

    # Loading rebuilds the counts, which a streamed run leaves to its workers unless there are options to check.
    loaded = None
    if model and (chosen or given):
        loaded = mg.load_predictor(model)
        check_trained(loaded, chosen, given)
    asked: dict[str, Any] = {"lines": lines, "target": target, "apart": apart, "split": split}
    if model and not idyom and run.streamed("surprisal", inputs, scheduler, model=model, **asked):
        return
    if model and loaded is None:
        loaded = mg.load_predictor(model)

    corpus = run.read(inputs, (*RESULT_SUFFIXES, *REGRESSOR_SUFFIXES))
    training = run.read_also(train) if train else None
    if training:
        run.remark(f"Learning from {len(training):,} piece(s) to predict {len(corpus):,}.")
    if takes_conventions:
        settings = chosen if isinstance(chosen, mg.PPMSettings) else mg.PPMSettings()
        chosen = settings.as_idyom(corpus, training or corpus, lines=lines)

    asked |= {"train": training, "model": loaded, "folds": folds, "save": save, "predictor": chosen}
    asked |= {"given": given, "adapt": adapt, "seed": run.seed, "jobs": run.jobs}
    if writes_regressors and run.output:
        if run.suffix == ".tsv":
            run.protect(*inputs, *(train or ()), outputs=_beside(corpus, Path(run.output)))
        mg.write_regressors(mg.regressors(corpus, **asked), run.output, rate=rate)
        return
    table = mg.surprisal(corpus, **asked)
    written = mg.idyom_columns(table) if idyom else table
    run.deliver(written, lambda: summaries.surprisal(table), lambda: mg.figure(table))


def _beside(corpus: "mg.Corpus", output: Path) -> list[Path]:
    """The further files that a table of events brings."""
    from melograph.prediction.regressor_files import event_files

    tables = event_files(corpus.pieces["piece"], output).values()
    return [file for table in tables for file in (table, table.with_suffix(".json")) if file != output]


def _chosen_predictor(
    name: PredictorName | None, **ppm_options: Any
) -> "PredictorName | mg.PPMSettings | None":
    """The predictor's name, or if any option of ppm was given, its settings."""
    asked = options.given(**ppm_options)
    if name == "ppm":
        return mg.PPMSettings.of(**asked) if asked else name
    if "interpolated" in asked:
        raise UsageError("--interpolate or --back-off is an option of --predictor ppm")
    refuse("is an option of `predictor=ppm`", **asked)
    return name
