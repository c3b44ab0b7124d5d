"""Options that several commands take.

An option that a user did not give is None, so that the library can tell it from one that was given and refuse any
that it could not honour. Each default is therefore stated in the help, and applied by the library.
"""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from melograph.choices import Between, Given, LinesName, PresetName
from melograph.measures.defaults import DEFAULT_ETA, DEFAULT_LENGTH, LEAST_LENGTH


def given(**options: Any) -> dict[str, Any]:
    """The options that the user gave: those that are not None.

    >>> given(order=2, view=None)
    {'order': 2}
    """
    return {name: value for name, value in options.items() if value is not None}


def words_in(text: str | None) -> list[str] | None:
    """The names that stand between commas.

    >>> words_in("genre, mode")
    ['genre', 'mode']
    """
    return None if text is None else [word.strip() for word in text.split(",")]


def _known_view(name: str | None) -> str | None:
    """Check a view before any score is read. The registry loads only if one was named."""
    if name is not None:
        from melograph.features.views import view_named

        view_named(name)
    return name


Inputs = Annotated[
    list[str], Argument(metavar="INPUT...", help="Files, folders, or corpus:NAME (see `melograph corpora`).")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run the chunks on this Dask scheduler.")]

Preset = Annotated[
    PresetName | None,
    Option(
        help="network: all parts' pitches, repeats unfolded. melody: the top line's degrees.  [default: network]"
    ),
]
Order = Annotated[int | None, Option(min=1, metavar="K", help="Notes that a node remembers.  [default: 1]")]
View = Annotated[
    str | None,
    Option(
        "--view",
        metavar="VIEW",
        callback=_known_view,
        help="How notes are named; see below.  [default: as the preset says]",
    ),
]
Lines = Annotated[
    LinesName | None,
    Option(help="Every part, every single voice, or the melody alone.  [default: as the preset says]"),
]
SingleLines = Annotated[
    LinesName | None,
    Option(help="The melody, every single voice, or the top of every part.  [default: melody]"),
]
ETA_HELP = "How far a listener blurs transitions, from 0 to below 1."

Weighted = Annotated[
    bool | None, Option("--weighted/--unweighted", help="Walk by the counts.  [default: as the preset says]")
]
Eta = Annotated[float | None, Option(metavar="X", help=f"{ETA_HELP}  [default: {DEFAULT_ETA}]")]
Length = Annotated[
    int | None,
    Option(
        min=LEAST_LENGTH,
        metavar="NOTES",
        help=f"Of the windows of equal length.  [default: {DEFAULT_LENGTH}, or less if pieces are short]",
    ),
]
Layers = Annotated[
    str | None, Option(metavar="voices|VIEW,VIEW", help="A layer for each voice, or for each of some views.")
]
Coupling = Annotated[
    float | None,
    Option(metavar="X", help="Weight of an edge between layers; 0 keeps them apart.  [default: 1]"),
]
BetweenOption = Annotated[
    Between | None, Option(help="Join layers by what sounds together, or by what follows.  [default: both]")
]
By = Annotated[str | None, Option(metavar="COLUMN", help="Average pieces that share this: work, label, ...")]

Train = Annotated[list[str] | None, Option(metavar="INPUT", help="Melodies to learn from; one or more.")]
Model = Annotated[Path | None, Option(help="A model saved with --save.")]
GivenOption = Annotated[
    Given | None, Option(help="The mixture sees pitches, or rhythm and key too.  [default: all]")
]

FigureFolder = Annotated[Path | None, Option(metavar="FOLDER", help="Also write each figure there, alone.")]
FigureFormat = Annotated[
    Literal["png", "svg", "pdf"] | None, Option(help="Of those figures.  [default: png]")
]
