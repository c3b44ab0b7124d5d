"""Cutting pieces before they are measured."""

from melograph._util.errors import UsageError
from melograph.choices import LinesName, PresetName
from melograph.features.presets import check_fit, to_sequences
from melograph.features.sequences import Sequences
from melograph.graphs.build import GraphSource
from melograph.graphs.graphs import Graphs
from melograph.io.inputs import as_corpus


def sequences_to_cut(
    source: GraphSource,
    preset: PresetName | None,
    order: int | None,
    view: str | None,
    lines: LinesName | None,
) -> Sequences:
    """The sequences from which `graph` would count, given these options."""
    if isinstance(source, Graphs):
        raise UsageError("cutting pieces to a length or into windows needs notes or sequences, not graphs")
    if isinstance(source, Sequences):
        check_fit(source, preset, view, lines)
        return source
    return to_sequences(
        as_corpus(source),
        preset=preset or "network",
        view=view,
        lines=lines,
        chords=order in (None, 1),
        spell=False,
    )
