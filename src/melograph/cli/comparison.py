"""Commands that set measures against labels and dates."""

from typing import Annotated, Literal

from typer import Option

import melograph as mg
from melograph._util.errors import UsageError, refuse
from melograph.choices import FIGURE_SUFFIXES, RESULT_SUFFIXES, Unit
from melograph.cli.app import command
from melograph.cli.layers import layering
from melograph.cli.options import (
    BetweenOption,
    By,
    Coupling,
    Eta,
    Inputs,
    Layers,
    Length,
    Lines,
    Order,
    Preset,
    View,
    Weighted,
    given,
    words_in,
)
from melograph.cli.run import Run
from melograph.notices import saying_once

Measures = Annotated[
    str | None,
    Option(metavar="NAME,...", help="The measures to use; see below.  [default: the five headlines]"),
]
UnitOption = Annotated[
    Unit | None,
    Option(help="What counts as one observation.  [default: the first of which there are several]"),
]


@command("compare")
def compare(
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
    eta: Eta = None,
    by: By = None,
    measures: Measures = None,
    unit: UnitOption = None,
    match_length: Annotated[bool, Option("--match-length", help="Compare at equal length alone.")] = False,
    length: Length = None,
    table: Annotated[
        Literal["summary", "effects", "correlations", "course", "shapes"] | None,
        Option(
            help="The table to write, or to show alone. course and shapes go through the piece.  [default: summary]"
        ),
    ] = None,
) -> None:
    """Compare labels, over whole pieces and at equal length."""
    from melograph.cli import display, summaries
    from melograph.comparison.measuring import measures_asked
    from melograph.measures.options import check_options

    check_options(eta=eta)
    options = given(preset=preset, order=order, view=view, lines=lines, weighted=weighted, eta=eta, unit=unit)
    options |= {"measures": measures_asked(words_in(measures)), "seed": run.seed, "jobs": run.jobs}
    with_layers = layering(layers, coupling, between, options)
    table = table or "summary"
    if table not in ("summary", "course") and run.suffix in FIGURE_SUFFIXES:
        raise UsageError(f"`table={table}` cannot be drawn; a figure shows the summary or the course")

    if table in ("course", "shapes"):
        refuse(f"does not go with `table={table}`, which follows single pieces", by=by)
        through = mg.course(with_layers(run.read(inputs, RESULT_SUFFIXES)), length=length, **options)
        run.remark(" ".join(through.findings))
        rows = through.curves if table == "course" else through.shapes
        run.deliver(rows, lambda: summaries.course(through, table == "shapes"), lambda: mg.figure(through))
        return

    matched = match_length if length is None else length
    result = mg.compare(
        with_layers(run.read(inputs, RESULT_SUFFIXES, matrices=not (matched or layers))),
        by=by,
        match_length=matched,
        **options,
    )
    chosen = getattr(result, table)

    def show() -> None:
        if table == "summary":
            summaries.comparison(result)
        else:
            display.show(chosen, rows=chosen.height)

    run.remark(" ".join(result.findings))
    run.deliver(chosen, show, lambda: mg.figure(result))


@command("trend")
def trend(
    run: Run,
    inputs: Inputs,
    within: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Look within each composer, or each value of another column."),
    ] = None,
    adjust: Annotated[
        str | None, Option(metavar="COLUMN,...", help="Hold these constant, such as genre.")
    ] = None,
    unit: UnitOption = None,
    measures: Measures = None,
    preset: Preset = None,
    order: Order = None,
    view: View = None,
    lines: Lines = None,
    layers: Layers = None,
    coupling: Coupling = None,
    between: BetweenOption = None,
    weighted: Weighted = None,
    eta: Eta = None,
    length: Length = None,
    table: Annotated[
        Literal["summary", "curves", "changes", "edges", "works"] | None,
        Option(help="The table to write, or to show alone.  [default: summary]"),
    ] = None,
) -> None:
    """Follow measures through history or a life, by the date of each piece."""
    from melograph.cli import display, summaries
    from melograph.comparison.measuring import measures_asked
    from melograph.measures.options import check_options

    check_options(eta=eta)
    options = given(
        preset=preset, order=order, view=view, lines=lines, weighted=weighted, eta=eta, length=length
    )
    options |= given(
        within=within, adjust=words_in(adjust), unit=unit, measures=measures_asked(words_in(measures))
    )
    with_layers = layering(layers, coupling, between, options)
    if table == "edges":
        refuse("has no effect on `table=edges`", measures=measures, weighted=weighted, eta=eta)
    if run.suffix in FIGURE_SUFFIXES:
        refuse("has no effect on a figure, which shows them all", table=table)

    with saying_once():  # both reading and the trend name the dates that cannot be read
        result = mg.trend(
            with_layers(run.read(inputs, RESULT_SUFFIXES)), **options, seed=run.seed, jobs=run.jobs
        )
    chosen = getattr(result, table or "summary")

    def show() -> None:
        if table in (None, "summary"):
            summaries.trend(result)
        else:
            display.show(chosen, rows=chosen.height)

    run.remark(" ".join(result.findings))
    run.deliver(chosen, show, lambda: mg.figure(result))
