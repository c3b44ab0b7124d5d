"""Commands that measure graphs."""

from typing import Annotated, Literal

from typer import Option

import melograph as mg
from melograph._util.errors import UsageError, refuse
from melograph.choices import RESULT_SUFFIXES, TABLE_SUFFIXES
from melograph.cli.app import command
from melograph.cli.layers import layering
from melograph.cli.options import (
    ETA_HELP,
    BetweenOption,
    By,
    Coupling,
    Inputs,
    Layers,
    Length,
    Lines,
    Order,
    Preset,
    Scheduler,
    View,
    Weighted,
    given,
)
from melograph.cli.run import Run
from melograph.measures.defaults import DEFAULT_ETA, DEFAULT_SWAPS

Etas = Annotated[
    str | None,
    Option(metavar="X", help=f"{ETA_HELP} A list such as 0.2,0.5,0.8 sweeps.  [default: {DEFAULT_ETA}]"),
]
Nulls = Annotated[int, Option(min=0, metavar="N", help="Null graphs of each model to compare with.")]
Swaps = Annotated[
    int | None,
    Option(min=1, metavar="N", help=f"Attempted swaps an edge in a null.  [default: {DEFAULT_SWAPS}]"),
]
Structure = Annotated[bool, Option("--structure", help="Add spectral gap, modularity and the like.")]
Per = Annotated[Literal["piece", "layer", "node", "eigenvalue", "symmetry"], Option(help="What a row is.")]
Window = Annotated[float | None, Option(metavar="QUARTERS", help="Measure in a sliding window.")]
Cumulative = Annotated[bool, Option("--cumulative", help="Measure each piece so far.")]
Step = Annotated[float | None, Option(metavar="QUARTERS", help="How far a window moves.")]

MatchLength = Annotated[
    bool, Option("--match-length", help="Average windows of one length, which no piece's length can sway.")
]


@command("analyze")
def analyze(
    run: Run,
    inputs: Inputs,
    preset: Preset = None,
    order: Order = None,
    view: View = None,
    lines: Lines = None,
    layers: Layers = None,
    coupling: Coupling = None,
    between: BetweenOption = None,
    weighted: Weighted = None,
    eta: Etas = None,
    nulls: Nulls = 0,
    swaps: Swaps = None,
    structure: Structure = False,
    by: By = None,
    match_length: MatchLength = False,
    length: Length = None,
    per: Per = "piece",
    window: Window = None,
    cumulative: Cumulative = False,
    step: Step = None,
    scheduler: Scheduler = None,
) -> None:
    """Measure each piece's information and how well it can be learned."""
    from melograph.cli import summaries
    from melograph.measures.options import check_options, check_windows

    of_graphs = given(preset=preset, order=order, view=view, lines=lines, weighted=weighted)
    of_walks = given(eta=_etas(eta), nulls=nulls or None, swaps=swaps)
    of_pieces = given(structure=structure or None, by=by, match_length=length or match_length or None)
    of_windows = given(window=window, cumulative=cumulative or None)

    # `per` and the windows choose among several functions. An option that the chosen one lacks is refused here.
    with_layers = layering(layers, coupling, between, of_graphs, spell=per == "node")
    if layers:
        refuse("does not go with `layers`", scheduler=scheduler)
    if per == "layer":
        if not layers:
            raise UsageError("`per=layer` needs `layers`")
        refuse(
            "has no effect on `per=layer`, which takes each layer alone",
            coupling=coupling,
            between=between,
            by=by,
        )
    if per not in ("piece", "layer"):
        refuse(
            f"does not go with `per={per}`",
            **of_walks,
            **of_pieces,
            **of_windows,
            step=step,
            scheduler=scheduler,
        )
    elif of_windows:
        refuse("goes with neither `window` nor `cumulative`", **of_pieces, scheduler=scheduler)
        if cumulative:
            refuse("does not go with `cumulative`", window=window)
    else:
        refuse("needs `window` or `cumulative`", step=step)
    is_sweep = isinstance(of_walks.get("eta"), list)
    if by is not None or is_sweep:
        refuse("gives a row a piece, so it goes with neither `by` nor a sweep of `eta`", scheduler=scheduler)
    if match_length and length is None:
        refuse(
            "needs `length` beside `match_length`, since each chunk would choose its own", scheduler=scheduler
        )
    # The library checks the rest, and can do so before the scores are read.
    check_options(**of_walks)
    check_windows(window, step)

    needs_all_pieces = by is not None or (match_length and length is None)
    can_stream = per == "piece" and not (layers or of_windows or needs_all_pieces or is_sweep)
    if can_stream and run.streamed(
        "analyze", inputs, scheduler, **of_graphs, **of_walks, **of_pieces, seed=run.seed
    ):
        return

    is_cut = bool(of_windows or layers) or "match_length" in of_pieces
    corpus = run.read(
        inputs, RESULT_SUFFIXES if per in ("piece", "layer") else TABLE_SUFFIXES, matrices=not is_cut
    )
    source = with_layers(corpus).separated() if per == "layer" else with_layers(corpus)
    of_run = given(seed=run.seed, jobs=run.jobs)
    if of_windows:
        table = mg.analyze_windows(source, window=window, step=step, **of_graphs, **of_walks, **of_run)
    elif per in ("piece", "layer"):
        table = mg.analyze(source, **of_graphs, **of_walks, **of_pieces, **of_run)
    elif per == "node":
        table = mg.analyze_nodes(source, **of_graphs, **of_run)
    elif per == "eigenvalue":
        table = mg.spectrum(source, **of_graphs)
    else:
        table = mg.symmetry(source, **of_graphs)
    run.deliver(table, lambda: summaries.analysis(table, corpus.pieces), lambda: mg.figure(table))


def _etas(text: str | None) -> float | list[float] | None:
    """One number, or a list of those that stand between commas."""
    if text is None:
        return None
    try:
        values = [float(value) for value in text.split(",")]
    except ValueError:
        raise UsageError(f"`eta` takes a number, or several with commas, not {text!r}") from None
    return values if len(values) > 1 else values[0]
