"""A section of the page, and the drawing of its figures."""

import base64
import io
from dataclasses import dataclass, field

import polars as pl
from matplotlib import rc_context

from melograph.plots.canvas import SAVING, Panel, panels
from melograph.plots.folder import FigureFolder

# Only for the crowded plots whose points are drawn as pixels.
_DOTS_AN_INCH = 130


@dataclass
class Section:
    """Findings in sentences, with the figures and tables behind them.

    Attributes
    ----------
    title, text : str
        The heading, and a note on how to read the figures.
    findings : list of str
    figures : dict
        For each caption, a function that draws on Matplotlib axes.
    tables : dict
        For each caption, a table.
    size : (float, float)
        Of each figure, in inches.
    """

    title: str
    text: str = ""
    findings: list[str] = field(default_factory=list)
    figures: dict[str, Panel] = field(default_factory=dict)
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    size: tuple[float, float] = (4.4, 3.9)

    def images(self, folder: FigureFolder | None) -> dict[str, str]:
        """Each figure as an image's address, and as a file if there is a folder. In an image, SVG can run nothing."""
        addresses = {}
        for caption, draw in self.figures.items():
            figure = panels([draw], size=self.size)
            svg = io.BytesIO()
            # With a fixed salt for its ids and no date, the same figure is the same bytes.
            with SAVING, rc_context({"svg.fonttype": "none", "svg.hashsalt": "melograph"}):
                figure.savefig(svg, format="svg", dpi=_DOTS_AN_INCH, metadata={"Date": None})
            addresses[caption] = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
            if folder is not None:
                folder.write(caption, figure)
        return addresses
