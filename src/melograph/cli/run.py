"""One run of a command: reading its inputs under the shared options, and delivering its result."""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import melograph as mg
from melograph._util.errors import UsageError, check_choice
from melograph.choices import FIGURE_SUFFIXES, TABLE_SUFFIXES, Repeats

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure


def check_saved(model: str | Path, option: str, asked: str | None, saved: str | None) -> None:
    """A saved model's settings are fixed, so an option that asks for others is refused."""
    if asked not in (None, saved):
        raise UsageError(f"{model} was not trained with --{option} {asked}; drop the option, or train again")


@dataclass
class Run:
    output: str | None
    jobs: int | None
    seed: int
    repeats: Repeats | None = None
    tonic: str | None = None
    part: str | None = None
    labels: str | None = None
    where: list[str] | None = None
    bars: str | None = None
    skipped: bool = False

    @property
    def reading(self) -> dict[str, Any]:
        """The options that `read` and `stream` share."""
        return {
            name: getattr(self, name)
            for name in ("labels", "repeats", "tonic", "part", "where", "bars", "jobs")
        }

    @property
    def suffix(self) -> str:
        return Path(self.output or "").suffix.lower()

    def expect(self, suffixes: Collection[str] = TABLE_SUFFIXES) -> None:
        """Refuse an output that could not be written, before any work is done."""
        if self.output not in (None, "-"):
            check_choice("output suffix", self.suffix, suffixes)

    def protect(self, *inputs: str | Path | None, outputs: Collection[str | Path | None] = ()) -> None:
        """Refuse to write over an input, or over a score in an input folder."""
        from melograph.io.load import is_among

        for output in (self.output, *outputs):
            if output not in (None, "-") and is_among(Path(output), [one for one in inputs if one]):
                raise UsageError(f"{output} is one of the inputs; choose another output")

    def read(
        self, inputs: list[str], suffixes: Collection[str] = TABLE_SUFFIXES, *, matrices: bool = False
    ) -> mg.Corpus:
        """Adjacency matrices that lie among scores are skipped, unless the command can use `matrices`."""
        from melograph.cli.display import credit, progress_bar

        self.expect(suffixes)
        self.protect(*inputs, self.labels)
        with progress_bar("Reading") as progress:
            corpus = mg.read(inputs, progress=progress, **self.reading)
        credit(inputs)
        self.skipped |= bool(corpus.failures)
        if not matrices and (scores := corpus.notes.sizes > 0).any() and not scores.all():
            for name in corpus.pieces["piece"].filter(~scores):
                logging.getLogger("melograph").warning("Skipped %s: an adjacency matrix has no notes", name)
            self.skipped, corpus = True, corpus[scores]
        return corpus

    def streamed(self, task: str, inputs: list[str], scheduler: str | None, **options: Any) -> bool:
        """Run a task in chunks if it writes a table from a large input, or on a cluster. False if it did not."""
        from melograph.cli.display import credit, progress_bar
        from melograph.streaming.run import is_large

        to_table = self.output == "-" or self.suffix in TABLE_SUFFIXES
        if scheduler and not to_table:
            raise UsageError("--scheduler needs a table to write: -o FILE.parquet, .csv or .json")
        if not self.output or not to_table or not (scheduler or is_large(inputs, options.get("nulls", 0))):
            return False
        credit(inputs)
        with progress_bar("Chunks") as progress:
            self.skipped = bool(
                mg.stream(
                    task, inputs, sys.stdout.buffer if self.output == "-" else self.output,
                    scheduler=scheduler, progress=progress, **self.reading, **options,
                )
            )  # fmt: skip
        return True

    def read_also(self, inputs: list[str]) -> mg.Corpus:
        """Further inputs, such as training pieces: of the reading options, only --repeats applies to them."""
        other = Run(None, self.jobs, self.seed, self.repeats)
        self.protect(*inputs)
        corpus = other.read(inputs)
        self.skipped |= other.skipped
        return corpus

    def remark(self, headline: str) -> None:
        """Say on standard error what the summary would have said, when the result goes elsewhere."""
        if self.output is not None:
            logging.getLogger("melograph").info("%s", headline)

    def deliver(
        self, table: pl.DataFrame, summary: Callable[[], None], figure: Callable[[], Figure] | None = None
    ) -> None:
        """Write the table or figure where `-o` says, or else print the summary."""
        from melograph.io.table_files import write_tables

        if self.output is None:
            summary()
        elif self.output == "-":
            sys.stdout.flush()
            write_tables([table], sys.stdout.buffer)
            sys.stdout.flush()
        elif figure and self.suffix in FIGURE_SUFFIXES:
            mg.write_figure(figure(), self.output)
        else:
            mg.write_table(table, self.output)
