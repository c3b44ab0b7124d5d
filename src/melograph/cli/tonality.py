"""Commands about keys and modes."""

from typing import Annotated, Literal

from typer import Option

import melograph as mg
from melograph.choices import FIGURE_SUFFIXES, RESULT_SUFFIXES, KeyMethod
from melograph.cli.app import command
from melograph.cli.options import (
    Inputs,
)
from melograph.cli.run import Run


@command("keys")
def keys(
    run: Run,
    inputs: Inputs,
    method: KeyMethod = "tracker",
    order: Annotated[int, Option(min=1, metavar="K", help="communities: notes that a node remembers.")] = 2,
    per_note: Annotated[bool, Option("--per-note", help="A row for each note, not each region.")] = False,
    annotations: Annotated[
        str | None,
        Option(metavar="PATH", help="Score against RomanText analyses: a file, a folder or corpus:NAME."),
    ] = None,
) -> None:
    """Find each piece's key regions."""
    from melograph.cli import figures, summaries

    run.protect(annotations)
    corpus, per_note = run.read(inputs, RESULT_SUFFIXES), per_note or run.suffix in FIGURE_SUFFIXES
    if annotations:
        analysed = mg.read_annotations(corpus, annotations)
        scores = mg.score_keys(analysed, method=method, order=order, seed=run.seed)
        run.remark(summaries.key_means(scores))
        if not per_note:
            run.deliver(scores, lambda: summaries.key_scores(scores))
            return
        corpus = analysed.corpus
    table = mg.keys(corpus, method=method, order=order, per_note=per_note, seed=run.seed)
    run.deliver(table, lambda: summaries.keys(table), lambda: figures.rolls(table, mg.plot_keys))


@command("modes")
def modes(
    run: Run,
    inputs: Inputs,
    table: Annotated[
        Literal["degrees", "pieces", "rotations", "pooling"], Option(help="What -o writes.")
    ] = "degrees",
) -> None:
    """Tell structural tones from ornamental ones, and group melodies into modes."""
    from melograph.cli import figures, summaries

    found = mg.modes(run.read(inputs, RESULT_SUFFIXES), seed=run.seed)
    run.deliver(getattr(found, table), lambda: summaries.modes(found), lambda: figures.modes(found))
