"""Commands that measure graphs."""

from typing import Annotated, Any, Literal

from typer import Option

import melograph as mg
from melograph._util.errors import UsageError
from melograph.choices import RESULT_SUFFIXES, TABLE_SUFFIXES
from melograph.cli.app import command
from melograph.cli.options import (
    By,
    Inputs,
    Lines,
    Order,
    Preset,
    Scheduler,
    View,
)
from melograph.cli.run import Run
from melograph.measures.catalogue import DEFAULT_ETA, DEFAULT_SWAPS, MEASURES

Weighted = Annotated[
    bool | None, Option("--weighted/--unweighted", help="Walk by the counts.  [default: as the preset says]")
]
_ETA = "How far a listener blurs transitions, from 0 to below 1."
_COLUMNS = "\b\nColumns (from revisit_rate on, with --structure):\n" + "\n".join(
    f"  {name}: {m.meaning}" + f" ({m.unit})" * bool(m.unit) for name, m in MEASURES.items()
)


def _etas(text: str) -> float | list[float]:
    try:
        values = [float(value) for value in text.split(",")]
    except ValueError:
        raise UsageError(f"--eta takes a number, or several with commas, not {text!r}") from None
    return values if len(values) > 1 else values[0]


@command("analyze", epilog=_COLUMNS)
def analyze(
    run: Run,
    inputs: Inputs,
    preset: Preset = "network",
    order: Order = 1,
    view: View = None,
    lines: Lines = None,
    weighted: Weighted = None,
    eta: Annotated[str, Option(metavar="X", help=f"{_ETA} A list such as 0.2,0.5,0.8 sweeps.")] = str(
        DEFAULT_ETA
    ),
    nulls: Annotated[int, Option(min=0, metavar="N", help="Null graphs of each model to compare with.")] = 0,
    swaps: Annotated[
        int, Option(min=1, metavar="N", help="Attempted swaps an edge in a null.")
    ] = DEFAULT_SWAPS,
    structure: Annotated[
        bool, Option("--structure", help="Add spectral gap, modularity and the like.")
    ] = False,
    by: By = None,
    per: Annotated[
        Literal["piece", "node", "eigenvalue", "symmetry"], Option(help="What a row is.")
    ] = "piece",
    window: Annotated[float | None, Option(metavar="QUARTERS", help="Measure in a sliding window.")] = None,
    cumulative: Annotated[bool, Option("--cumulative", help="Measure each piece so far.")] = False,
    step: Annotated[float | None, Option(metavar="QUARTERS", help="How far a window moves.")] = None,
    scheduler: Scheduler = None,
) -> None:
    """Measure each piece's information and how well it can be learned."""
    from melograph.cli import figures, summaries

    in_time = window is not None or cumulative
    if (per != "piece") + (window is not None) + cumulative + bool(by or structure) > 1:
        raise UsageError("--per, --window and --cumulative go neither together nor with --by or --structure")
    if nulls and per != "piece":
        raise UsageError(f"--nulls does not go with --per {per}")
    if step is not None and not in_time:
        raise UsageError("--step needs --window or --cumulative")
    shape: dict[str, Any] = {"preset": preset, "order": order, "view": view, "lines": lines}
    walk: dict[str, Any] = {
        "weighted": weighted,
        "eta": _etas(eta),
        "nulls": nulls,
        "swaps": swaps,
        "seed": run.seed,
    }
    by_piece = per == "piece" and not in_time and not by and "," not in eta
    if scheduler and not by_piece:
        raise UsageError("--scheduler gives a row a piece: no --per, --by, --window or sweep")
    if by_piece and run.streamed("analyze", inputs, scheduler, structure=structure, **shape, **walk):
        return
    walk["jobs"] = run.jobs
    corpus = run.read(inputs, RESULT_SUFFIXES if per == "piece" else TABLE_SUFFIXES, matrices=not in_time)
    if in_time:
        table = mg.analyze_windows(corpus, window=window, step=step, **shape, **walk)
    elif per == "piece":
        table = mg.analyze(corpus, structure=structure, by=by, **shape, **walk)
    elif per == "node":
        table = mg.analyze_nodes(mg.graph(corpus, **shape), weighted=weighted, seed=run.seed, jobs=run.jobs)
    else:
        table = (mg.spectrum if per == "eigenvalue" else mg.symmetry)(
            mg.graph(corpus, **shape), weighted=weighted
        )
    run.deliver(table, lambda: summaries.analysis(table), lambda: figures.analysis(table))


@command("compare")
def compare(
    run: Run,
    inputs: Inputs,
    preset: Preset = "network",
    order: Order = 1,
    view: View = None,
    lines: Lines = None,
    weighted: Weighted = None,
    eta: Annotated[float, Option(help=_ETA)] = DEFAULT_ETA,
    by: By = None,
    match_length: Annotated[
        bool, Option("--match-length", help="Cut all pieces to one length first.")
    ] = False,
    length: Annotated[
        int | None, Option(metavar="NOTES", help="That length; implies --match-length.")
    ] = None,
    table: Annotated[
        Literal["summary", "effects", "correlations"], Option(help="What -o writes.")
    ] = "summary",
) -> None:
    """Compare labels: intervals, effect sizes and correlations."""
    from melograph.cli import figures, summaries

    result = mg.compare(
        run.read(inputs, RESULT_SUFFIXES, matrices=not match_length and length is None),
        preset=preset, order=order, view=view, lines=lines, weighted=weighted, eta=eta, by=by,
        match_length=match_length if length is None else length, seed=run.seed, jobs=run.jobs,
    )  # fmt: skip
    run.deliver(
        getattr(result, table), lambda: summaries.comparison(result), lambda: figures.comparison(result)
    )
