"""Tables as people save them: any separator, a title above the header, empty rows, any letter case."""

import csv
import io
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path

import polars as pl

from melograph._util.errors import NotAScore, ReadError
from melograph._util.files import PathLike
from melograph.corpus import limits
from melograph.corpus.schema import column_name
from melograph.io.table_files import FORMULA_START
from melograph.io.text import decode

ROW = "#row"
_HEADER_WITHIN = 50
_FIRST_BYTES = 1 << 13

# For each column we know, the other names that people give it, the likeliest first.
Aliases = Mapping[str, Sequence[str]]
Rows = Iterable[Sequence[str | None]]


def renamed(header: Iterable[object], aliases: Aliases) -> list[str]:
    """Headers in lower case, with ours in place of their aliases."""
    names = [column_name(cell) for cell in header]
    for name, others in aliases.items():
        if alias := next((other for other in (name, *others) if other in names), None):
            names = [name if one == alias else one for one in names]
    return names


def _header(rows: Rows, aliases: Aliases, required: str) -> tuple[int, int, list[str]]:
    """Of the first rows, the one that names most columns, with that count and its place; a count of 0 if none."""
    headers = (renamed(cells, aliases) for cells in islice(rows, _HEADER_WITHIN))
    scored = (
        (len({*names} - {""}), place, names) for place, names in enumerate(headers) if required in names
    )
    return max(scored, key=lambda header: len(aliases.keys() & {*header[2]}), default=(0, 0, []))


def read_sheet_file(path: PathLike, aliases: Aliases, required: str) -> pl.DataFrame:
    """`read_sheet` on a file."""
    limits.check("the file's size in bytes", Path(path).stat().st_size, limits.FILE_BYTES)
    return read_sheet(Path(path).read_bytes(), aliases, required)


def read_first_rows(path: PathLike, aliases: Aliases, required: str) -> pl.DataFrame:
    """`read_sheet` on the start of a text file, to learn cheaply what kind of table it is."""
    with Path(path).open("rb") as file:
        text = decode(file.read(_FIRST_BYTES))
        if file.read(1):  # its last row was cut short
            text = text.rpartition("\n")[0] or text.rpartition("\r")[0]
    return read_sheet(text.encode(), aliases, required)


def read_sheet(data: bytes, aliases: Aliases, required: str) -> pl.DataFrame:
    """The rows under the header, as trimmed text, with their numbers in `ROW`. Takes CSV, TSV and xlsx."""
    try:
        if data.startswith((b"PK\x03", b"\xd0\xcf")):
            sheets = worksheets(data)
            sheet = max(sheets, key=lambda one: _header(one.iter_rows(), aliases, required)[0] > 0)
            _, place, names = _header(sheet.iter_rows(), aliases, required)
            rows: Rows = sheet.rows()
        else:
            text = decode(data)

            def split(separator: str) -> Rows:
                return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)

            def width(separator: str) -> int:
                try:
                    return _header(split(separator), aliases, required)[0]
                except (
                    csv.Error
                ):  # under the wrong separator, a closing quote seems to open a cell without end
                    return 0

            separator = max(",;\t|", key=width)
            _, place, names = _header(split(separator), aliases, required)
            rows = split(separator)
        if not names:
            raise NotAScore(
                f"no header row has a column called {' or '.join((required, *aliases[required]))}"
            )
        return _frame(list(islice(rows, place + 1, None)), names, place + 2, aliases)
    except csv.Error as error:
        raise ReadError(f"not a readable table: {error}") from None


def worksheets(data: bytes) -> list[pl.DataFrame]:
    """Every sheet of a workbook, as text and with no row taken for a header."""
    import fastexcel

    try:
        if data.startswith(b"PK"):
            unpacked = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
            limits.check("the unpacked size in bytes", unpacked, limits.UNPACKED_BYTES)
        book = fastexcel.read_excel(data)
        options = {"header_row": None, "skip_rows": 0, "dtypes": "string"}
        return [book.load_sheet(name, **options).to_polars() for name in book.sheet_names]  # type: ignore[call-overload]
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise ReadError(f"not a readable workbook: {str(error).splitlines()[0]}") from None


def _frame(
    rows: list[Sequence[str | None]], names: list[str], first_row: int, aliases: Aliases
) -> pl.DataFrame:
    if twice := [name for name in aliases if names.count(name) > 1]:
        raise ReadError(f"two columns are called {twice[0]}")
    width = len(names)
    for number, row in enumerate(rows, first_row):
        if len(row) > width and any(cell and cell.strip() for cell in row[width:]):
            raise ReadError(
                f"row {number} has {len(row)} cells under a header of {width}; quote text with separators"
            )
    columns = {
        name: [row[i] if i < len(row) else None for row in rows] for i, name in enumerate(names) if name
    }
    cell = pl.all().str.strip_chars().str.replace(f"^'({FORMULA_START})", "$1")
    table = pl.DataFrame(columns, dict.fromkeys(columns, pl.String)).select(pl.when(cell != "").then(cell))
    filled = pl.any_horizontal(pl.exclude(ROW).is_not_null())
    return table.with_row_index(ROW, first_row).filter(filled)
