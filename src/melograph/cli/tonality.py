"""Commands about keys and modes."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

import melograph as mg
from melograph._util.errors import UsageError, refuse
from melograph.choices import FIGURE_SUFFIXES, RESULT_SUFFIXES, ROMANTEXT_SUFFIXES, KeyMethod
from melograph.cli.app import command
from melograph.cli.options import Inputs
from melograph.cli.run import Run

TrackerFile = Annotated[
    Path | None, Option(metavar="FILE", help="A tracker saved by Tracker.save, in place of the shipped one.")
]
AnnotationsPath = Annotated[
    str | None,
    Option(metavar="PATH", help="Score against RomanText or DCML analyses: a file, a folder or corpus:NAME."),
]


@command("keys")
def keys(
    run: Run,
    inputs: Inputs,
    method: Annotated[
        KeyMethod, Option(help="Hear keys with their chords, or group the melody's graph.")
    ] = "tracker",
    order: Annotated[
        int | None, Option(min=1, metavar="K", help="communities: notes that a node remembers.  [default: 2]")
    ] = None,
    tracker: TrackerFile = None,
    per_note: Annotated[bool, Option("--per-note", help="A row for each note, not each region.")] = False,
    home: Annotated[bool, Option("--home", help="A row for each piece, with its home key.")] = False,
    annotations: AnnotationsPath = None,
) -> None:
    """Find each piece's key regions, or its home key."""
    from melograph.cli import summaries
    from melograph.cli.display import say, show
    from melograph.tonal_analysis.regions import KeyFinder

    if home:
        of_regions = {
            "order": order,
            "tracker": tracker,
            "annotations": annotations,
            "per_note": per_note or None,
        }
        refuse("does not go with `home`", method=None if method == "tracker" else method, **of_regions)
        homes = mg.tonics(run.read(inputs), names=True)
        run.deliver(homes, lambda: show(homes))
        return

    # This refuses options that clash, and a damaged tracker, before any score is read.
    finder = KeyFinder.of(method, order, tracker)
    options: dict[str, Any] = {"method": method, "order": order, "tracker": finder.tracker, "seed": run.seed}
    run.protect(annotations, tracker)
    corpus = run.read(inputs, RESULT_SUFFIXES)
    # A piano roll needs every note.
    per_note = per_note or run.suffix in FIGURE_SUFFIXES

    agreement = ""
    if annotations is not None:
        analysed = mg.read_annotations(corpus, annotations)
        scores = mg.score_keys(analysed, **options)
        agreement = summaries.key_means(scores)
        run.remark(agreement)
        if not per_note:
            run.deliver(scores, lambda: summaries.key_scores(scores))
            return
        corpus = analysed.corpus
    table = mg.keys(corpus, per_note=per_note, jobs=run.jobs, **options)

    def summary() -> None:
        summaries.keys(table)
        if agreement:
            say(agreement)

    run.deliver(table, summary, lambda: mg.figure(table))


@command("chords")
def chords(
    run: Run, inputs: Inputs, tracker: TrackerFile = None, annotations: AnnotationsPath = None
) -> None:
    """Name each chord, with its key and Roman numeral; -o FILE.rntxt writes RomanText."""
    from melograph.cli import summaries

    run.protect(annotations, tracker)
    if annotations is not None:
        analysed = mg.read_annotations(run.read(inputs), annotations)
        scores = mg.score_chords(analysed, tracker=tracker, jobs=run.jobs)
        run.remark(summaries.chord_means(scores))
        run.deliver(scores, lambda: summaries.chord_scores(scores))
        return

    corpus = run.read(inputs, (*RESULT_SUFFIXES, *ROMANTEXT_SUFFIXES))
    if run.output and run.suffix in ROMANTEXT_SUFFIXES:
        mg.write_romantext(corpus, run.output, tracker=tracker)
    else:
        table = mg.chords(corpus, tracker=tracker, jobs=run.jobs)
        run.deliver(table, lambda: summaries.chords(table), lambda: mg.figure(table))


@command("modes")
def modes(
    run: Run,
    inputs: Inputs,
    table: Annotated[
        Literal["degrees", "pieces", "rotations", "pooling"] | None,
        Option(help="The table to show or write.  [default: a summary; with -o, degrees]"),
    ] = None,
) -> None:
    """Tell structural tones from ornamental ones, and group melodies into modes."""
    from melograph.cli import summaries
    from melograph.cli.display import show

    if run.suffix in FIGURE_SUFFIXES and table not in (None, "degrees"):
        raise UsageError(f"--table {table} has no figure; write it as .csv, .parquet, .json or .xlsx")
    found = mg.modes(run.read(inputs, RESULT_SUFFIXES), seed=run.seed)
    chosen = getattr(found, table or "degrees")

    def summary() -> None:
        if table is None or chosen.is_empty():
            summaries.modes(found)
        else:
            show(chosen)

    run.deliver(chosen, summary, lambda: mg.figure(found))
