"""Conditions on metadata, as people type them: `composer=Schubert and date<1820`."""

import operator
import re
from typing import NamedTuple

import polars as pl

from melograph._util.errors import UsageError
from melograph.corpus.dates import years_of
from melograph.corpus.schema import column_name
from melograph.theory.pitches import parse_key

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_SIGN = r"\s*(?:==|!=|<>|<=|>=|=|<|>|~)|\s+like\s|\s+in(?=\s*\()"
_COMPARISON = re.compile(rf"\s*([\w .\"-]+?)({_SIGN})\s*(.*?)\s*", re.IGNORECASE | re.DOTALL)
_QUOTED = r"(?<!\w)'[^']*'|\"[^\"]*\""
_NUMBER = r"\d+(?:\.\d+)?"


class Comparison(NamedTuple):
    """One test of one column."""

    column: str
    sign: str
    value: str


class Condition:
    """Comparisons joined by `and` and `or`, of which `and` binds closer.

    Text is compared without regard to letter case, and `~` asks whether it contains the value.
    `<` and `>` compare the first number in a cell, or the first year in a date, so "3 May 1720" counts as 1720.

    >>> pieces = pl.DataFrame({"composer": ["Franz Schubert", "Haydn"], "date": ["ca. 1815", "1790"]})
    >>> Condition("composer~schubert and date>1800").holds(pieces).to_list()
    [True, False]
    """

    def __init__(self, text: str) -> None:
        self.alternatives = [
            [_comparison(clause) for clause in _split(alternative, "and")]
            for alternative in _split(text, "or")
        ]
        self.columns = {comparison.column for clauses in self.alternatives for comparison in clauses}

    def holds(self, pieces: pl.DataFrame) -> pl.Series:
        """Whether each piece meets the condition. A column that the table lacks is empty."""
        absent = self.columns - set(pieces.columns)
        pieces = pieces.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
        met = pl.any_horizontal(
            pl.all_horizontal(_test(comparison, pieces.schema) for comparison in clauses)
            for clauses in self.alternatives
        )
        return pieces.select(met).to_series()


def _split(text: str, word: str) -> list[str]:
    """Cut at a joining word, unless it is in quotes or part of a value such as "Hansel and Gretel"."""
    pattern = re.compile(rf"{_QUOTED}|(\s+{word}\s+)(?=[\w.\"-]+(?:{_SIGN}))", re.IGNORECASE)
    clauses = []
    start = 0
    for match in pattern.finditer(text):
        if match[1]:
            clauses.append(text[start : match.start()])
            start = match.end()
    return [*clauses, text[start:]]


def _comparison(text: str) -> Comparison:
    match = _COMPARISON.fullmatch(text)
    if not match:
        raise UsageError(f"{text!r} is not a condition such as composer=Schubert, title~sonata or date<1800")
    comparison = Comparison(column_name(match[1]), match[2].strip().lower(), match[3])
    if comparison.sign in _ORDERINGS and not re.fullmatch(f"-?{_NUMBER}", _unquoted(comparison.value)):
        raise UsageError(f"in {text.strip()!r}, {comparison.sign} needs a number")
    return comparison


def _unquoted(value: str) -> str:
    return value[1:-1] if re.fullmatch(_QUOTED, value) else value


def _test(comparison: Comparison, schema: pl.Schema) -> pl.Expr:
    column, sign, value = comparison
    cell = pl.col(column).list.join(", ") if schema[column] == pl.List else pl.col(column).cast(pl.String)
    cell = cell.fill_null("").str.normalize("NFC").str.to_lowercase()
    if sign in _ORDERINGS:
        number = cell.str.extract(f"(^-?{_NUMBER}|{_NUMBER})").cast(pl.Float64, strict=False)
        if column == "date":
            number = pl.coalesce(
                cell.str.extract(r"(\d{4})").cast(pl.Float64, strict=False),
                cell.map_batches(_first_years, pl.Int64),
            )
        ordered: pl.Expr = _ORDERINGS[sign](number, float(_unquoted(value)))
        return ordered.fill_null(False)
    if sign == "in":
        listed = re.findall(rf"\s*({_QUOTED}|[^,]+)", value.strip("()"))
        return pl.any_horizontal(pl.lit(False), *(_equals(column, cell, one.strip()) for one in listed))
    wanted = _plain(value)
    if sign == "~":
        return cell.str.contains(wanted, literal=True)
    if sign == "like":
        return cell.str.contains("^" + pl.escape_regex(wanted).replace("%", ".*").replace("_", ".") + "$")
    equal = _equals(column, cell, value)
    return equal if sign in ("=", "==") else ~equal


def _first_years(dates: pl.Series) -> pl.Series:
    return years_of(dates)["year_from"]


def _plain(value: str) -> str:
    text: str = pl.Series([_unquoted(value)]).str.normalize("NFC").str.to_lowercase()[0]
    return text


def _equals(column: str, cell: pl.Expr, value: str) -> pl.Expr:
    wanted = _plain(value)
    if column == "tonic" and wanted:  # held as a pitch class, but typed as a name
        wanted = str(parse_key(wanted).tonic)
    return cell == wanted
