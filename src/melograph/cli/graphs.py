"""The command that builds graphs."""

from typing import Annotated, Literal

from typer import Option

import melograph as mg
from melograph.cli.app import Inputs, Scheduler, command
from melograph.cli.run import Run
from melograph.core.choices import FIGURE_SUFFIXES, GRAPH_SUFFIXES, LinesName, PresetName, Rule, ViewName
from melograph.core.errors import UsageError

Preset = Annotated[
    PresetName, Option(help="network: all parts' pitches, repeats unfolded. melody: the top line's degrees.")
]
Order = Annotated[int, Option(min=1, metavar="K", help="Notes that a node remembers.")]
View = Annotated[ViewName | None, Option(help="How notes are named.  [default: as the preset says]")]
Lines = Annotated[
    LinesName | None, Option(help="Every part, or the melody alone.  [default: as the preset says]")
]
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
