"""A folder in which the figures of a report or a study are saved one by one."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from melograph._util.errors import UsageError, check_choice
from melograph._util.files import PathLike
from melograph.choices import FIGURE_SUFFIXES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A caption may hold a user's label, and file systems limit the length of a name.
_LONGEST_NAME = 100


class FigureFolder(NamedTuple):
    """Where figures go, and in which format."""

    path: Path
    format: str

    def write(self, caption: str, figure: Figure) -> None:
        """Save a figure under its caption, as "figure-4.png" for "Figure 4"."""
        # Matplotlib loads only if a figure is drawn.
        from melograph.plots.canvas import write_figure

        name = re.sub(r"\W+", "-", caption.lower())[:_LONGEST_NAME]
        write_figure(figure, self.path / f"{name}.{self.format}")


def figure_folder(figures: PathLike | None, figure_format: str | None) -> FigureFolder | None:
    """Check the two options that ask for such a folder. The format is PNG by default.

    >>> figure_folder("figures", None).format, figure_folder(None, None)
    ('png', None)
    """
    if figures is None:
        if figure_format is not None:
            raise UsageError("a format for the figures needs `figures`, the folder to write them in")
        return None
    chosen = "png" if figure_format is None else figure_format
    check_choice("figure format", chosen, [suffix.removeprefix(".") for suffix in FIGURE_SUFFIXES])
    if Path(figures).is_file():
        raise UsageError(f"`figures` must be a folder, and {figures} is a file")
    return FigureFolder(Path(figures), chosen)
