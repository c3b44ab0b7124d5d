"""Dates as people write them, as ranges of years."""

import re
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

import polars as pl

from melograph.notices import Notice, about_pieces

YEAR_COLUMNS = ("year_from", "year_to")
# "ca. 1720" stands for so many years on either side, and "before 1720" for so many on one.
VAGUE_YEARS = 5
# From the first chant in notation to beyond today. Any other number is no year.
_YEARS = range(800, 2101)
# "1801-02" ends in 1802 and "1798-03" is March: a short second year is at most so many after the first.
_LONGEST_SHORT_RANGE = 30
_MONTHS = 12
# The columns that may give the composer's birth. CDT is Humdrum's record of a composer's dates.
BIRTH_COLUMNS = ("birth", "born", "birth_year", "year_of_birth", "composer_birth", "composer_born", "cdt")

_AFTERTHOUGHT = re.compile(r"(?<=\d)\D*\b(?:rev|pub|arr|orch|print)")
_ABOUT = re.compile(r"~|\b(?:c|ca|circa|um|vers|about|around|approx)(?![a-z])")
_BEFORE = re.compile(r"<|\b(?:before|by|vor|avant|ante|pre)\b")
_AFTER = re.compile(r">|\b(?:after|nach|apr[eè]s|post)\b")
_CENTURY = re.compile(r"(\d\d?)(?:st|nd|rd|th|\.|e)?[ -]*(?:c\b|cent|jh|jahrh|si[eè]cle)")
# Each part of a century, by its first and last year.
_PARTS_OF_A_CENTURY = {"early": (1, 33), "mid": (34, 66), "late": (67, 100), "": (1, 100)}
_DECADE_OR_HUNDRED = re.compile(r"(?<!\d)(?:(\d{3})(?:0'?s|0er|[x?u])|(\d\d)(?:xx|\?\?|uu|00'?s))(?!\w)")
_SHORT_RANGE = re.compile(r"(?<![\d/-])(\d{4}) ?[-/] ?(\d\d?)(?![\d/-]|\.\d| ?[a-z]{3,}\.? \d{4})")
_GROUPED_YEAR = re.compile(r"^([12])[,. ']([0-9]{3})(?:[.,]0+|e\+?0*3)?$")
_PACKED_DAY = re.compile(r"(\d{4})[01]\d[0-3]\d")


class Years(NamedTuple):
    """The first and the last year in which something may have happened."""

    first: int
    last: int


@lru_cache(maxsize=65_536)
def parse_date(text: str) -> Years | None:
    """The years that a date covers, or None if it names none.

    >>> [tuple(parse_date(text)) for text in ("1801-02", "15 March 1770", "ca. 1720")]
    [(1801, 1802), (1770, 1770), (1715, 1725)]
    """
    words = re.sub("[\u2010-\u2015\u2212]", "-", normalize("NFKC", text).casefold().strip())
    # A spreadsheet may have grouped a year's digits, as 1,775.
    words = _GROUPED_YEAR.sub(r"\1\2", words)
    # In "1801, revised 1820", the piece was written in 1801.
    words = _AFTERTHOUGHT.split(words)[0]
    years = _period(words) or _plain_years(words)
    if years is None or years.first > years.last or not all(year in _YEARS for year in years):
        return None

    is_about = bool(_ABOUT.search(words)) and years.first == years.last
    may_be_earlier = is_about or bool(_BEFORE.search(words))
    may_be_later = is_about or bool(_AFTER.search(words))
    return Years(years.first - VAGUE_YEARS * may_be_earlier, years.last + VAGUE_YEARS * may_be_later)


def _period(words: str) -> Years | None:
    """A decade, or a century or a part of one."""
    if match := _DECADE_OR_HUNDRED.search(words):
        span = 10 if match[1] else 100
        first = int(match[1] or match[2]) * span
        return Years(first, first + span - 1)
    if (match := _CENTURY.search(words)) and not re.search(r"\d{3}", words):
        first, last = next(years for part, years in _PARTS_OF_A_CENTURY.items() if part in words)
        start = 100 * (int(match[1]) - 1)
        return Years(start + first, start + last)
    return None


def _plain_years(words: str) -> Years | None:
    """From the first year named to the last. Days and months are passed over."""
    if match := _PACKED_DAY.fullmatch(words):
        words = match[1]
    words = _SHORT_RANGE.sub(_in_full, words)
    named = [int(number) for number in re.findall(r"(?<!\d)\d{3,4}(?!\d)", words)]
    years = [number for number in named if number in _YEARS]
    return Years(years[0], years[-1]) if years else None


def _in_full(match: re.Match[str]) -> str:
    """ "1798/99" as "1798-1799", but "1798-03" as "1798"."""
    first = int(match[1])
    years_on = (int(match[2]) - first) % 10 ** len(match[2])
    passes_a_century = first // 100 != (first + years_on) // 100
    is_month = 1 <= int(match[2]) <= _MONTHS and (passes_a_century or years_on > _LONGEST_SHORT_RANGE)
    return str(first) if is_month else f"{first}-{first + years_on}"


def years_of(dates: pl.Series) -> pl.DataFrame:
    """The `YEAR_COLUMNS` of some dates: null where there is no date, or none that can be read."""
    dates = dates.cast(pl.String)
    read = {text: years for text in dates.drop_nulls().unique() if (years := parse_date(text))}
    columns = {
        name: dates.replace_strict(
            {text: years[end] for text, years in read.items()}, default=None, return_dtype=pl.Int64
        )
        for end, name in enumerate(YEAR_COLUMNS)
    }
    return pl.DataFrame(columns).cast(pl.Int64)


def with_years(table: pl.DataFrame, pieces: pl.DataFrame) -> pl.DataFrame:
    """A result with the `YEAR_COLUMNS` of each row's `piece` at its end, if any piece has a date.

    >>> pieces = pl.DataFrame({"piece": ["a", "b"], "date": ["1798/1800", None]})
    >>> with_years(pl.DataFrame({"piece": ["b", "a"]}), pieces).rows()
    [('b', None, None), ('a', 1798, 1800)]
    """
    if "date" not in pieces.columns or not pieces["date"].count():
        return table
    years = pieces.select("piece").hstack(years_of(pieces["date"])).unique("piece", keep="first")
    if not years[YEAR_COLUMNS[0]].count():
        return table
    return table.join(years, on="piece", how="left", maintain_order="left")


def birth_years(pieces: pl.DataFrame) -> pl.Series:
    """The year in which each piece's composer was born, from one of `BIRTH_COLUMNS` or a name with its dates."""
    sources = [pieces[name] for name in BIRTH_COLUMNS if name in pieces.columns]
    if "composer" in pieces.columns:
        sources.append(pieces["composer"].cast(pl.String).str.extract(r"(\d{4}\s*[-\u2013].*)"))
    # In a composer's dates, "ca. 1450" is as near to the birth as anyone knows.
    exact = [source.cast(pl.String).str.replace_all(r"(?i)~|\bca?\b\.?", "") for source in sources]
    nobody = pl.repeat(None, pieces.height, dtype=pl.Int64)
    return pl.select(birth=pl.coalesce(*(years_of(text)["year_from"] for text in exact), nobody)).to_series()


def unread_dates(pieces: pl.DataFrame) -> list[Notice]:
    """Notices of the pieces whose date names no year."""
    if not pieces["date"].count():
        return []
    unread = pieces.filter(pl.col("date").is_not_null() & years_of(pieces["date"])[YEAR_COLUMNS[0]].is_null())
    return about_pieces(
        "unread date", [f"{piece} ({date!r})" for piece, date in unread["piece", "date"].rows()]
    )
