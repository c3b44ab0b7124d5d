"""The command about voices together."""

from typing import Annotated, Literal

from typer import Option

import melograph as mg
from melograph._util.errors import UsageError, refuse
from melograph.choices import FIGURE_SUFFIXES, RESULT_SUFFIXES
from melograph.cli.app import command
from melograph.cli.options import Inputs, given
from melograph.cli.run import Run
from melograph.measures.defaults import DEFAULT_REACH, DEFAULT_SLIDES


@command("counterpoint")
def counterpoint(
    run: Run,
    inputs: Inputs,
    table: Annotated[
        Literal["pairs", "pieces", "lead", "intervals", "entries"] | None,
        Option(help="The table to show or write.  [default: pairs; with --subject, entries]"),
    ] = None,
    subject: Annotated[
        str | None,
        Option(
            metavar="MOTIF",
            help="Search for this: a short score, or notes as 'Bb3 A3 C4 B3' or 'C4:1 D4:1/2 E4:2'.",
        ),
    ] = None,
    lines: Annotated[
        Literal["voices", "parts"] | None,
        Option(help="Every single voice, or the top of every part.  [default: voices]"),
    ] = None,
    nulls: Annotated[
        int | None,
        Option(min=0, metavar="N", help=f"The most slides of each voice.  [default: {DEFAULT_SLIDES}]"),
    ] = None,
    reach: Annotated[
        float | None,
        Option(metavar="BEATS", help=f"How far back imitation may look.  [default: {DEFAULT_REACH}]"),
    ] = None,
) -> None:
    """Tell who leads, who answers, and how much the voices tell each other."""
    from melograph.cli import display, summaries
    from melograph.polyphony.counterpoint import check_options
    from melograph.polyphony.entries import is_typed, subject_of

    table = table or ("pairs" if subject is None else "entries")
    check_options(**given(nulls=nulls, reach=reach))
    if table != "pairs":
        refuse(f"has no effect on `table={table}`", nulls=nulls)
    if table not in ("pairs", "entries") and run.suffix in FIGURE_SUFFIXES:
        raise UsageError(f"`table={table}` cannot be drawn; a figure shows the pairs or the entries")

    if table == "entries":
        refuse("has no effect on `table=entries`", reach=reach)
        if run.suffix in FIGURE_SUFFIXES:
            refuse(
                "does not go with a figure of entries, which draws every voice",
                lines=lines if lines == "parts" else None,
            )
        if subject is not None:
            subject_of(subject)
            run.protect(None if is_typed(subject) else subject)
        corpus = run.read(inputs, RESULT_SUFFIXES)
        found = mg.entries(corpus, subject=subject, lines=lines, jobs=run.jobs)
        run.deliver(found, lambda: summaries.entries(found), lambda: mg.figure(found, corpus=corpus))
        return

    refuse("needs `table=entries`", subject=subject)
    options = given(lines=lines, nulls=nulls if table == "pairs" else 0, reach=reach)
    result = mg.counterpoint(run.read(inputs, RESULT_SUFFIXES), **options, jobs=run.jobs)
    chosen = getattr(result, table)

    def show() -> None:
        if table == "pairs":
            summaries.counterpoint(result)
        else:
            display.show(chosen.drop("label"))

    run.deliver(chosen, show, lambda: mg.figure(result))
