"""The command that builds graphs."""

from typing import Annotated, Literal

from typer import Option

import melograph as mg
from melograph._util.errors import check_settled, refuse
from melograph.choices import FIGURE_SUFFIXES, GRAPH_SUFFIXES, NETWORK_SUFFIXES, Rule
from melograph.cli.app import command
from melograph.cli.layers import layering
from melograph.cli.options import (
    BetweenOption,
    Coupling,
    Inputs,
    Layers,
    Lines,
    Order,
    Preset,
    Scheduler,
    View,
    given,
)
from melograph.cli.run import Run

Pool = Annotated[bool, Option("--pool", help="Sum the graphs of each label.")]


@command("graph")
def graph(
    run: Run,
    inputs: Inputs,
    preset: Preset = None,
    order: Order = None,
    view: View = None,
    lines: Lines = None,
    layers: Layers = None,
    coupling: Coupling = None,
    between: BetweenOption = None,
    pool: Pool = False,
    rule: Annotated[Rule | None, Option(help="The melody's variable-order graph, under this rule.")] = None,
    plot: Annotated[
        Literal["network", "table"] | None,
        Option(help="What -o FILE.png, .svg or .pdf draws.  [default: network]"),
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """List or draw the edges of each piece's graph, or write GraphML, .edges for muxViz or .multiplex for pymnet."""
    from melograph.cli import summaries

    if run.suffix not in FIGURE_SUFFIXES:
        refuse("needs a figure to draw: -o FILE.png, .svg or .pdf", plot=plot)
    options = given(preset=preset, order=order, view=view, lines=lines, pool=pool)
    with_layers = layering(layers, coupling, between, options, spell=True)
    if layers:
        refuse("does not go with `layers`", rule=rule, scheduler=scheduler)
    elif rule:
        refuse("does not go with `rule`, which learns from all pieces at once", scheduler=scheduler)
        refuse("does not go with `rule`, which finds each node's order", order=options.pop("order", None))
        check_settled(
            "a variable-order graph, which is of the melody", "preset", options.pop("preset", None), "melody"
        )
    elif run.streamed("graph", inputs, scheduler, **options):
        return

    corpus = run.read(inputs, (*GRAPH_SUFFIXES, *FIGURE_SUFFIXES), matrices=not (rule or layers))
    graphs = (
        mg.variable_graph(corpus, rule=rule, **options) if rule else mg.graph(with_layers(corpus), **options)
    )
    if run.output and run.suffix in NETWORK_SUFFIXES:
        mg.write_graphs(graphs, run.output)
    else:
        run.deliver(
            graphs.edges(),
            lambda: summaries.graphs(graphs),
            lambda: mg.figure(graphs, plot=plot),
        )
