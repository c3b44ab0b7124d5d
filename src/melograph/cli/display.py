"""What a person sees in the terminal. Users' text is never read as markup."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import polars as pl
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

import melograph as mg
from melograph.io.builtin import SIX
from melograph.notices import log

_MOST_ROWS = 30  # a screenful
_PIPED_WIDTH = 160
_SMALLEST_DECIMAL = 0.001


def _console() -> Console:
    # In a pipe or a file, long lines do no harm and cut ones do.
    return Console(
        markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else _PIPED_WIDTH
    )


def _printable(text: str) -> str:
    """Without control characters, which a terminal would obey, or letters that it cannot show."""
    encoding = sys.stdout.encoding or "utf-8"
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text).encode(encoding, "replace").decode(encoding)


def say(text: str) -> None:
    """Print a line."""
    _console().print(_printable(text))


def _cell(value: object, percent: bool) -> Text:
    if value is None:
        return Text("-")
    if not isinstance(value, float):
        return Text(_printable(str(value)))
    if percent:
        return Text(f"{value:.1%}")
    return Text(f"{value:.1e}" if 0 < abs(value) < _SMALLEST_DECIMAL else f"{value:,.3f}")


def show(table: pl.DataFrame, title: str = "", *, percent: bool = False, rows: int = _MOST_ROWS) -> None:
    """Print a table, without its empty columns."""
    table = table.select(name for name in table.columns if table[name].null_count() < max(table.height, 1))
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for name, kind in table.schema.items():
        numeric = kind.is_numeric()
        grid.add_column(
            Text(_printable(name).replace("_", " ")), justify="right" if numeric else "left", overflow="fold"
        )
    for row in table.head(rows).rows():
        grid.add_row(*(_cell(value, percent) for value in row))
    console = _console()
    if title:
        console.print(_printable(title), style="bold")
    console.print(grid)
    if table.height > rows:
        console.print(f"... {table.height - rows:,} more rows; -o FILE.csv writes the whole table.")
    console.print()


def credit(inputs: list[str]) -> None:
    """Name the makers and licences of the built-in corpora among some inputs."""
    names = {one.removeprefix("corpus:").lower() for one in inputs if one.startswith("corpus:")}
    if "six" in names:
        log.info("corpus:six samples %s; `melograph corpora` has credits and licences.", ", ".join(SIX))
    for name, _, source, licence in mg.corpora().filter(pl.col("name").is_in(names - {"six"})).rows():
        log.info("corpus:%s: %s (%s).", name, source, licence)


@contextmanager
def progress_bar(doing: str) -> Iterator[Callable[[int, int], None] | None]:
    """A function that moves a bar on the terminal; None if standard error goes elsewhere."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(doing, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
