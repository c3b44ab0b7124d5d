"""One run of a command: reading its inputs under the shared options, and delivering its result."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import melograph as mg
from melograph._util.errors import UsageError, check_choice
from melograph.choices import FIGURE_SUFFIXES, TABLE_SUFFIXES
from melograph.notices import Notice, log, tell

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure

    from melograph.io.discover import Listing


@dataclass
class Run:
    """What every command shares.

    Attributes
    ----------
    output : str or None
        The file of `-o`; "-" for standard output; None for a summary.
    jobs, seed
        As in the library's functions.
    reading : dict
        The options of `ReadOptions` that were given.
    skipped : bool
        Whether any file was skipped, which decides the exit status.
    """

    output: str | None
    jobs: int | None
    seed: int
    reading: dict[str, Any] = field(default_factory=dict)
    skipped: bool = False
    _other_outputs: list[str | Path] = field(default_factory=list)
    _listings: dict[tuple[str, ...], Listing] = field(default_factory=dict)

    @property
    def suffix(self) -> str:
        """That of the output, in lower case."""
        return Path(self.output or "").suffix.lower()

    def expect(self, suffixes: Collection[str] = TABLE_SUFFIXES) -> None:
        """Refuse an output that could not be written, before any work is done."""
        if self.output not in (None, "-"):
            check_choice("output suffix", self.suffix, suffixes)

    def protect(self, *inputs: str | Path | None, outputs: Collection[str | Path | None] = ()) -> None:
        """Refuse to write over these inputs, or to write one file twice.

        `outputs` are further files that the command writes. They are also checked against all that it reads later.
        """
        from melograph.io.outputs import check_outputs

        self._other_outputs += [output for output in outputs if output]
        everything = [*self._other_outputs]
        if self.output is not None and self.output != "-":
            everything.append(self.output)
        check_outputs(everything)
        paths = [str(one) for one in inputs if one]
        # A file that is not there yet can destroy nothing, so most runs need no walk for this.
        if paths and any(Path(output).exists() for output in everything):
            check_outputs(everything, self._listing(paths))

    def _listing(self, inputs: list[str]) -> Listing:
        """The files of some inputs, from one walk however often they are asked for before they are read."""
        from melograph.io.discover import discover

        if tuple(inputs) not in self._listings:
            self._listings[tuple(inputs)] = discover(inputs)
        return self._listings[tuple(inputs)]

    def read(
        self, inputs: list[str], suffixes: Collection[str] = TABLE_SUFFIXES, *, matrices: bool = False
    ) -> mg.Corpus:
        """Read INPUT, once the output is known to have one of the `suffixes` and to harm nothing.

        Adjacency matrices that lie among scores are skipped, unless the command can use `matrices`.
        """
        self.expect(suffixes)
        self.protect(self.reading.get("labels"))
        return self._read(inputs, self.reading, matrices)

    def read_also(self, inputs: list[str]) -> mg.Corpus:
        """Further inputs, such as training pieces. Of the reading options, only --repeats applies to them."""
        return self._read(inputs, {"repeats": self.reading.get("repeats")}, matrices=False)

    def _read(self, inputs: list[str], reading: dict[str, Any], matrices: bool) -> mg.Corpus:
        from melograph.cli.display import credit, progress_bar

        self.protect(*inputs)
        listing = self._listing(inputs)
        del self._listings[tuple(inputs)]  # under --watch, the next reading must find new files
        with progress_bar("Reading") as progress:
            corpus = mg.read(listing, progress=progress, jobs=self.jobs, **reading)
        credit(inputs)

        if not matrices and len(corpus.notes):
            n_told = len(corpus.failures)
            corpus = corpus.without_matrices()
            tell(*(Notice("skipped", file, detail=cause) for file, cause in corpus.failures[n_told:]))
        self.skipped |= bool(corpus.failures)
        return corpus

    def streamed(self, task: str, inputs: list[str], scheduler: str | None, **options: Any) -> bool:
        """Run a task in chunks if it writes a table from a large input, or on a cluster. False if it did not."""
        writes_table = self.output == "-" or self.suffix in TABLE_SUFFIXES
        if scheduler and not writes_table:
            raise UsageError("--scheduler needs a table to write: -o FILE.parquet, .csv, .json or .xlsx")
        if self.output is None or not writes_table:
            return False

        from melograph.cli.display import credit, progress_bar
        from melograph.streaming.run import is_large

        listing = self._listing(inputs)
        if not scheduler and not is_large(listing, options.get("nulls")):
            return False
        credit(inputs)
        output = sys.stdout.buffer if self.output == "-" else self.output
        with progress_bar("Chunks") as progress:
            failures = mg.stream(
                task,
                listing,
                output,
                scheduler=scheduler,
                jobs=self.jobs,
                progress=progress,
                **self.reading,
                **options,
            )
        self.skipped = bool(failures)
        return True

    def remark(self, headline: str) -> None:
        """Say on standard error what the summary would have said, when the result goes elsewhere."""
        if self.output is not None and headline:
            log.info("%s", headline)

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
