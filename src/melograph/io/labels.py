"""Labels and other facts about pieces, from the user's own table."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

import polars as pl

from melograph._util.errors import MelographError, ReadError
from melograph._util.files import PathLike
from melograph._util.frames import Frame, as_polars
from melograph.corpus.corpus import Corpus
from melograph.corpus.dates import YEAR_COLUMNS
from melograph.corpus.order import LABEL_ORDER
from melograph.corpus.schema import PIECES, TEXT_FIELDS
from melograph.io import dcml
from melograph.io.cells import keys_of
from melograph.io.formats import READERS, TABLES
from melograph.io.sheet import ROW, read_sheet, read_sheet_file
from melograph.io.table_files import spreadsheet_safe
from melograph.notices import about_pieces, tell

_ALIASES = {
    "piece": ("file", "filename", "file_name", "fname", "path", "folder", "directory", "name", "id"),
    "label": ("class", "style", "group", "category"),
    "date": ("year", "composed", "year_composed", "composition_date", "composition_year"),
    "tonic": ("key",),
    "mode": (),
    "work": (),
    "year_from": ("year_start", "start_year", "date_start", "date_from"),
    "year_to": ("year_end", "end_year", "date_end", "date_to"),
}
_SUFFIXES = "|".join(map(re.escape, (*READERS, *TABLES)))
_SUFFIX = re.compile(f"(?:{_SUFFIXES})(?=#|$)")
# As in K279-1.notes.tsv. The first must be a word, since "bwv66.6.mxl" is not a file of "bwv66".
_DOUBLE_SUFFIX = re.compile(rf"\.[a-z][a-z_]+(?:{_SUFFIXES})(?=#|$)")
# OpenScore names its files lc6583477 and so on, and that number is the `id` of their rows. Short ones may only count rows.
_CATALOGUE_NUMBER = re.compile(r"(?:^|/)[a-z]*(\d{6,})$")


def _plain(name: str) -> str:
    name = normalize("NFC", name).casefold().replace("\\", "/")
    return re.sub(r"(?<![^/])0+(?=\d+$)", "", name)  # spreadsheets turn a name such as 007 into 7


def _tails(path: str) -> Iterator[str]:
    """A path, then without its first folder, and so on."""
    steps = path.split("/")
    return ("/".join(steps[first:]) for first in range(len(steps)))


class Labels:
    """A table whose rows name pieces: by id, by file name with or without folders and suffixes, or by folder."""

    def __init__(self, source: "PathLike | Frame") -> None:
        where = str(source) if isinstance(source, str | os.PathLike) else "the labels"
        self.name = Path(where).name
        try:
            if isinstance(source, str | os.PathLike):
                rows = read_sheet_file(source, _ALIASES, "piece")
            else:
                # As text, a frame meets the very rules that a file does.
                rows = read_sheet(_as_csv(source), _ALIASES, "piece")
            self.table = _tidy(dcml.with_our_columns(rows))
        except (OSError, ReadError) as error:
            raise MelographError(f"{where}: {getattr(error, 'strerror', None) or error}") from None
        self.used: set[int] = set()
        self.missing: list[str] = []
        # A row is looked up by its whole name first; a longer path than a piece's id, by its ends.
        self.whole: dict[str, list[int]] = defaultdict(list)
        self.ends: dict[str, list[int]] = defaultdict(list)
        for row, piece in enumerate(self.table["piece"]):
            whole, *ends = _tails(_plain(piece.rstrip("/\\")).removeprefix("./"))
            self.whole[whole].append(row)
            for end in ends:
                self.ends[end].append(row)
        self.numbered: dict[str, list[int]] = defaultdict(list)
        for row, number in enumerate(self.table["id"] if "id" in self.table.columns else ()):
            self.numbered[number].append(row)
        self.taken: dict[int, str] = {}

    def _row(self, piece: str, path: str | None) -> int | None:
        """The row that names a piece most closely: by itself, its file, its number, or the nearest folder."""
        exact = normalize("NFC", piece).casefold()
        file = exact.rpartition("#")[0] or exact  # a row for a file speaks for all its tunes or movements
        stem = _plain(_SUFFIX.sub("", file))
        for name in dict.fromkeys((exact, file)):
            for suffix in (_SUFFIX, _DOUBLE_SUFFIX):
                if rows := self._rows_called(name, _plain(suffix.sub("", name))):
                    self._check(rows, piece, stem)
                    return rows[0]
        if (number := _CATALOGUE_NUMBER.search(stem)) and (rows := self.numbered.get(number[1])):
            self._check(rows, piece, number[1])
            return rows[0]
        for folder, rows in self._folders(file, path):
            self._check(rows, piece, folder)
            return rows[0]
        return None

    def _rows_called(self, name: str, stem: str) -> list[int] | None:
        tails = [tail for both in zip(_tails(name), _tails(stem), strict=False) for tail in both]
        found = [
            *map(self.whole.get, tails[:2]),
            *map(self.ends.get, (name, stem)),
            *map(self.whole.get, tails[2:]),
        ]
        return next(filter(None, found), None)

    def _folders(self, file: str, path: str | None) -> Iterator[tuple[str, list[int]]]:
        """The folders around a file that rows name, the nearest first."""
        own_steps = file.split("/")[:-1]
        steps = normalize("NFC", path or "").casefold().replace("\\", "/").split("/")[:-1]
        if steps[len(steps) - len(own_steps) :] != own_steps:
            steps = own_steps
        for height in range(len(steps)):
            folder = _plain("/".join(steps[: len(steps) - height]))
            # Above the file's own folder and the one that was read, a bare name may be a coincidence.
            is_near = height < max(len(own_steps), 1)
            for tail in _tails(folder):
                if tail in self.whole and (is_near or "/" in tail):
                    yield folder, self.whole[tail]

    def _check(self, rows: list[int], piece: str, stem: str) -> None:
        numbers = self.table[ROW]
        if len(rows) > 1 and self.table[rows].drop(ROW, "piece").n_unique() > 1:
            raise MelographError(
                f"{self.name}: rows {numbers[rows[0]]} and {numbers[rows[-1]]} disagree about {piece}"
            )
        if (other := self.taken.setdefault(rows[0], stem)) != stem:
            raise MelographError(
                f"{self.name}: row {numbers[rows[0]]} fits both {other} and {stem}; give its folder too"
            )
        self.used.update(rows)

    def apply(self, corpus: Corpus) -> Corpus:
        """The table's labels replace those from folders; its other cells, where filled, replace the files'."""
        rows = pl.Series(
            [self._row(*names) for names in corpus.pieces["piece", "source_path"].iter_rows()],
            dtype=pl.UInt32,
        )
        self.missing += corpus.pieces["piece"].filter(rows.is_null()).to_list()
        given = self.table[rows].drop(ROW, "piece")
        pieces = corpus.pieces
        for column in given:
            if column.name in ("mode", "tonic_name"):
                column = column.zip_with(given["tonic"].is_not_null(), pieces[column.name])
            elif column.name in pieces.columns and column.name != "label":
                column = column.fill_null(pieces[column.name])
            pieces = pieces.with_columns(column)
        return replace(corpus, pieces=pieces)

    def report(self) -> None:
        """Tell of the rows that matched no piece, and of the pieces that have no row."""
        unused = [
            f"row {number} ({piece})"
            for row, (number, piece) in enumerate(self.table.select(ROW, "piece").iter_rows())
            if row not in self.used
        ]
        tell(*about_pieces("unused row", unused, self.name), *about_pieces("no row", self.missing, self.name))


def _as_csv(frame: Frame) -> bytes:
    return spreadsheet_safe(as_polars(frame)).write_csv().encode()


def _tidy(table: pl.DataFrame) -> pl.DataFrame:
    if table.width < 3:
        raise ReadError("it needs a column such as label, work, date or tonic beside the pieces' names")
    nameless = table.filter(pl.col("piece").is_null())[ROW].cast(pl.String)
    tell(*about_pieces("nameless row", nameless.to_list()))
    table = table.drop_nulls("piece").with_columns(pl.col(pl.String).str.normalize("NFC"))
    if "corpus" in table.columns:  # DCML's table of many corpora has an op01n01 in several
        is_repeated = pl.col("piece").is_duplicated() & (pl.n_unique("corpus").over("piece") > 1)
        in_its_folder = pl.when(is_repeated).then(pl.format("{}/{}", "corpus", "piece"))
        table = table.with_columns(piece=pl.coalesce(in_its_folder, "piece"))
    if "label" in table.columns:  # "Bach" and "bach" are one label, spelled as most rows spell it
        table = table.with_columns(pl.col("label").mode().min().over(pl.col("label").str.to_lowercase()))
        if (
            LABEL_ORDER not in table.columns
            and not table["label"].drop_nulls().unique(maintain_order=True).is_sorted()
        ):
            place = pl.col(ROW).min().over("label").rank("dense")
            table = table.with_columns(place.cast(pl.String).alias(LABEL_ORDER))
    if "date" not in table.columns and set(YEAR_COLUMNS) <= set(table.columns):
        table = table.with_columns(
            date=pl.concat_str(YEAR_COLUMNS, separator="-", ignore_nulls=True).replace("", None)
        )
    if "date" in table.columns:
        table = table.with_columns(pl.col("date").str.strip_suffix(" 00:00:00"))
    internal = [name for name in (*PIECES, *YEAR_COLUMNS) if name not in ("piece", *TEXT_FIELDS)]
    return table.drop(internal, strict=False).hstack(
        keys_of(table, "user") if "tonic" in table.columns else []
    )
