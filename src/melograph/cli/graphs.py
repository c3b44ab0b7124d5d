"""The command that builds graphs."""

from typing import Annotated, Literal

from typer import Option

import melograph as mg
from melograph._util.errors import UsageError
from melograph.choices import FIGURE_SUFFIXES, GRAPH_SUFFIXES, Rule
from melograph.cli.app import command
from melograph.cli.options import (
    Inputs,
    Lines,
    Order,
    Preset,
    Scheduler,
    View,
)
from melograph.cli.run import Run

Pool = Annotated[bool, Option("--pool", help="Sum the graphs of each label.")]


@command("graph")
def graph(
    run: Run,
    inputs: Inputs,
    preset: Preset = "network",
    order: Order = 1,
    view: View = None,
    lines: Lines = None,
    pool: Pool = False,
    rule: Annotated[Rule | None, Option(help="The melody's variable-order graph, under this rule.")] = None,
    plot: Annotated[
        Literal["network", "table"], Option(help="What -o FILE.png, .svg or .pdf draws.")
    ] = "network",
    scheduler: Scheduler = None,
) -> None:
    """List or draw the edges of each piece's graph, or write GraphML."""
    from melograph.cli import figures, summaries

    if rule and scheduler:
        raise UsageError("--rule learns from all pieces at once, so it does not go with --scheduler")
    if not rule and run.streamed(
        "graph", inputs, scheduler, preset=preset, order=order, view=view, lines=lines, pool=pool
    ):
        return
    corpus = run.read(inputs, (*GRAPH_SUFFIXES, *FIGURE_SUFFIXES), matrices=True)
    if rule:
        graphs = mg.variable_graph(corpus, rule=rule, view=view, lines=lines, pool=pool)
    else:
        graphs = mg.graph(corpus, preset=preset, order=order, view=view, lines=lines, pool=pool)
    if run.output and run.suffix == ".graphml":
        mg.write_graphs(graphs, run.output)
    else:
        run.deliver(graphs.edges(), lambda: summaries.graphs(graphs), lambda: figures.graphs(graphs, plot))
