"""The report's options, checked before anything is read."""

from melograph._util.errors import check_at_least
from melograph._util.files import PathLike, output_suffix
from melograph.plots.folder import FigureFolder, figure_folder

PAGE_SUFFIXES = (".html", ".htm")
# Enough for a two-sided p to fall below 0.05.
DEFAULT_NULLS = 100
# A spread needs two.
_FEWEST_NULLS = 2


def check_options(
    path: PathLike, nulls: int | None, figures: PathLike | None, figure_format: str | None
) -> FigureFolder | None:
    """Refuse options of `write_report` that cannot work, and return the folder for figures if there is one."""
    output_suffix(path, PAGE_SUFFIXES)
    if nulls is not None:
        check_at_least("the number of nulls", nulls, _FEWEST_NULLS)
    return figure_folder(figures, figure_format)
