"""Telling the tables that melograph wrote from the user's own, by their headers.

Our results are passed over in an input folder, and may be written again there. The user's tables never are.
"""

import re
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from melograph._util.errors import ReadError
from melograph.corpus.schema import column_name
from melograph.io.sheet import read_sheet_file, worksheets
from melograph.io.source import suffix_of

# A table that has all the columns of one of these is a result. A test writes every command's table and checks.
_RESULTS = (
    "name about credit licence",  # corpora
    "piece source target count probability",  # graph
    "piece nodes edges transitions coverage",  # analyze
    "piece node stationary return_time",
    "piece rank real imaginary modulus",
    "piece map overlap",
    "measure label mean ci_low ci_high",  # compare
    "measure label other cliffs_delta",
    "measure label other rho",
    "measure shape label other difference",
    "measure slope ci_low ci_high",  # trend
    "measure time value ci_low",
    "measure time kind size",
    "source target share slope q",
    "work composer year_from year_to pieces time",
    "piece source target coupling transfer",  # counterpoint
    "piece voices coupling transfer",
    "piece leader follower lead",
    "piece source target interval share",
    "piece subject line form",
    "piece predicted probability",  # classify
    "work movements verdict agreement",
    "piece predicted against figure",
    "label figure share_elsewhere",
    "piece distance query",  # similar
    "context order gain",  # memory
    "figure degrees examples",
    "memory piece_nodes bits",
    "piece index information entropy",  # surprisal
    "onset duration trial_type information",
    "dataset_id melody_id note_id information_content",
    "piece region tonic confidence",  # keys
    "piece ami ami_shuffled",
    "piece tonic_source confidence pentatonic",
    "piece root quality numeral",  # chords
    "mode degree return_time structural",  # modes
    "piece label final mode",
    "mode other rotation divergence",
    "tunes_a_mode alone",
    "trial condition copied_real",  # blind-test
    "piece replacement surprisal_change",  # suggest
    "claim published ours verdict",  # reproduce
)
_RESULT_COLUMNS = [frozenset(names.split()) for names in _RESULTS]
# How a table from `Corpus.table` begins.
_NOTES_START = [
    "piece",
    "label",
    "part",
    "voice",
    "onset",
    "duration",
    "pitch",
    "bar",
    "beat",
    "seconds",
    "name",
]
# Longer than the header of the widest result.
_HEAD_BYTES = 1 << 14


def header_of(path: str) -> list[str]:
    """The columns of a table that has them at its very start, as ours do. Otherwise none."""
    suffix = suffix_of(path)
    if suffix == ".xlsx":
        return _first_row_of_workbook(path)
    try:
        with Path(path).open("rb") as file:
            if suffix == ".parquet":
                return list(pl.read_parquet_schema(file))
            head = file.read(_HEAD_BYTES)
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return []

    if suffix == ".json" and head.startswith(b"[{"):
        names = re.findall(rb'[{,]"([\w. ]+)":', head)
        return list(dict.fromkeys(column_name(name.decode()) for name in names))
    if suffix in (".csv", ".tsv"):
        # A spreadsheet may have saved it again, with a mark of its encoding, quotes or another separator.
        first_line = head.partition(b"\n")[0].decode("ascii", "ignore").replace("\0", "")
        return [column_name(cell) for cell in re.split(r"[,;\t]", first_line)]
    return []


def _first_row_of_workbook(path: str) -> list[str]:
    try:
        return [
            column_name(cell)
            for sheet in worksheets(Path(path).read_bytes())[:1]
            for row in sheet.head(1).rows()
            for cell in row
        ]
    except (OSError, ReadError):
        return []


def is_result(columns: Iterable[str]) -> bool:
    """Whether these are the columns of a command's result, other than a table of notes.

    >>> is_result(["piece", "label", "map", "overlap"]), is_result(["piece", "label"])
    (True, False)
    """
    present = set(map(column_name, columns))
    return any(needed <= present for needed in _RESULT_COLUMNS)


def is_our_notes(columns: list[str]) -> bool:
    """Whether these are the columns of a table of notes that melograph wrote."""
    return columns[: len(_NOTES_START)] == _NOTES_START


def files_behind(path: str) -> set[str]:
    """The files from which the pieces in a table of our notes were read, as their ids name them."""
    try:
        if suffix_of(path) == ".parquet":
            rows = pl.scan_parquet(path, glob=False)
        elif suffix_of(path) == ".xlsx":
            rows = read_sheet_file(path, {"piece": ()}, "piece").lazy()
        else:
            rows = pl.scan_csv(path, glob=False, infer_schema=False, encoding="utf8-lossy")
        ids = rows.select(pl.col("piece").unique()).collect()["piece"]
    except (OSError, ReadError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return set()  # reading it will say what is wrong
    return {re.sub(r"[#~][^/.]*$", "", str(piece)) for piece in ids}
