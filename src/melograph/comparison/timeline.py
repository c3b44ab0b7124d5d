"""Dated pieces as the cases of a regression: works, their composers, and what is held constant."""

from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import coo_array

from melograph._util.arrays import Array
from melograph._util.errors import MelographError, UsageError, check_choice
from melograph.choices import Unit
from melograph.corpus.dates import YEAR_COLUMNS, birth_years, unread_dates, years_of
from melograph.corpus.identity import column_or_nulls, composers, folded, works
from melograph.corpus.schema import column_name
from melograph.notices import tell
from melograph.stats.regression import Design

# A line through fewer composers or works leaves too little to judge its error by.
LEAST_UNITS = 4
# A column of numbers with no more values than this, such as a number of voices, is taken as categories.
_MOST_NUMBERED_CATEGORIES = 10
# Each category that is held constant is a term of the regression, whose work grows with their square.
_MOST_TERMS = 200


def column_called(name: str, pieces: pl.DataFrame, purpose: str) -> str:
    """The column of pieces that a user means, if it has any value."""
    column = name if name in pieces.columns else column_name(name)
    plain = [one for one, kind in pieces.schema.items() if not kind.is_nested()]
    check_choice(f"column to {purpose}", column, plain)
    if not pieces[column].count():
        raise MelographError(f"no piece has a {column}; give a table with that column as `labels`")
    return column


def dated(pieces: pl.DataFrame) -> pl.DataFrame:
    """The pieces with their `YEAR_COLUMNS`. Too few dates are refused."""
    if not set(YEAR_COLUMNS) <= set(pieces.columns):
        pieces = pieces.with_columns(column_or_nulls(pieces, "date"))
        tell(*unread_dates(pieces))
        pieces = pieces.hstack(years_of(pieces["date"]))
    if not pieces["year_from"].count():
        raise MelographError(
            "no piece has a date that names a year; give a table with the columns piece and date as `labels`"
        )
    return pieces


class Timeline:
    """The works among some dated pieces. Movements that share a work and a date are one case.

    Parameters
    ----------
    pieces : DataFrame
        From `dated`, without the pieces that lack a date or a value.
    within : str or None
        A column, whose every value has a level of its own.
    adjust : list of str
        Further columns to hold constant.
    unit : "composer", "work" or "piece", optional

    Attributes
    ----------
    works : DataFrame
        A row for each case.
    unit : str
        What the independent units are. Each weighs the same.
    axis : str
        What `times` count, in words.
    """

    def __init__(
        self, pieces: pl.DataFrame, within: str | None, adjust: list[str], unit: Unit | None
    ) -> None:
        self.within = within
        keys = _keys(pieces, within, unit)
        held = [_held_constant(pieces[name]).alias(f"#{place}") for place, name in enumerate(adjust)]
        categories = [column.name for column in held if column.dtype == pl.String]
        numbers = [column.name for column in held if column.dtype != pl.String]
        keys = keys.with_columns(held).with_columns(
            case=pl.struct("key", "group", *categories).rank("dense") - 1
        )

        self.works = (
            keys.sort("piece")
            .group_by("case")
            .agg(
                pl.first(
                    "work", "composer", "label", *YEAR_COLUMNS, "year", "birth", "key", "group", *categories
                ),
                *(pl.mean(name) for name in numbers),
                pieces=pl.len().cast(pl.Int64),
            )
            .sort("case")
        )
        case = keys["case"].to_numpy().astype(np.int64)
        shares = 1 / self.works["pieces"].to_numpy()[case]
        self._averaging = coo_array((shares, (case, np.arange(len(case))))).tocsr()

        self._check_dates()
        self.unit, clusters = self._units(unit)
        self.clusters = _numbered(clusters)
        self.weights = 1 / np.bincount(self.clusters)[self.clusters]
        self.groups = _numbered(self.works["group"])
        # Groups that lie within units are subtracted out. Others need terms, so that their leverage counts.
        self.absorbs = (
            within is not None and len(set(zip(self.groups, self.clusters, strict=True))) == self.n_groups
        )
        self._adjusted = _terms([self.works[column.name] for column in held], self.works.height)
        self._levels = _terms([] if self.absorbs else [self.works["group"]], self.works.height)
        self.times, self.axis = self._times()

    @property
    def n_groups(self) -> int:
        """The number of values of `within`."""
        return int(self.groups.max()) + 1

    @cached_property
    def n_units(self) -> int:
        """The units that bear on the slope."""
        return len(np.unique(self.clusters[self.varies]))

    @cached_property
    def varies(self) -> Array:
        """For each work, whether its group has several dates."""
        return self.works.select(pl.n_unique("year").over("group") > 1).to_series().to_numpy()

    def of_works(self, values: Array) -> Array:
        """From shape (pieces, outcomes), dense or sparse, to the means of the works."""
        means: Array = self._averaging @ values
        return means

    def mean(self, values: Array) -> Array:
        """The mean of each column, with every unit weighing the same."""
        mean: Array = self.weights @ values / self.weights.sum()
        return mean

    def group_means(self, values: Array) -> Array:
        """For each work, the mean of its group, of shape (works, columns)."""
        members = coo_array((self.weights, (self.groups, np.arange(len(self.groups))))).tocsr()
        means: Array = (members @ values / members.sum(axis=1)[:, None])[self.groups]
        return means

    def centred(self, values: Array) -> Array:
        """Outcomes or terms as `design` needs them: less their group's mean, if groups are subtracted out."""
        return values - self.group_means(values) if self.absorbs else values

    def design(self, terms: Array) -> Design:
        """A regression on these terms, then a constant, then all that is held constant, which is centred."""
        held = np.hstack((self._adjusted, self._levels))
        everything = np.column_stack((terms, np.ones(len(terms)), held - self.mean(held)))
        return Design(self.centred(everything), self.weights, self.clusters)

    def design_between(self) -> Design | None:
        """A regression whose first term is the mean date of each work's group, if there are groups enough."""
        if self.n_groups < LEAST_UNITS:
            return None
        years = self.works["year"].to_numpy()[:, None]
        usual = self.group_means(years)
        terms = np.column_stack((usual - usual.mean(), years - usual, np.ones(len(years)), self._adjusted))
        return Design(terms, 1 / np.bincount(self.groups)[self.groups], self.groups)

    def _check_dates(self) -> None:
        if self.works["year"].n_unique() == 1:
            raise MelographError(
                f"every piece has the same date ({self.works['year'][0]:g}), and a trend needs several"
            )
        if not self.varies.any():
            raise MelographError(
                f"no {self.within} has pieces of more than one date, so nothing changes within one; drop `within`"
            )

    def _units(self, unit: Unit | None) -> tuple[str, pl.Series]:
        """The kind of unit, and the unit of each work."""
        works = self.works
        kind = "composer"
        people = works["composer"]
        may_guess = not people.count() and unit is None and self.within in (None, "label")
        # Folders are most often composers, and are no worse a guard where they are not.
        if may_guess and works["label"].drop_nulls().n_unique() >= LEAST_UNITS:
            kind = "label"
            people = works["label"]
        if unit == "composer" and not people.count():
            raise MelographError("no piece has a composer; give a table with that column as `labels`")

        # A work of unknown authorship is a unit of its own, but beside one composer it is more likely his or hers.
        is_alone = people.drop_nulls().n_unique() == 1
        by_person = people.fill_null(strategy="max") if is_alone else (people + " ").fill_null(works["key"])
        n_people = by_person.filter(self.varies).n_unique()
        if unit in (None, "composer") and people.count():
            if n_people >= LEAST_UNITS:
                return kind, by_person
            if unit == "composer" or (by_person.n_unique() > 1 and self.within != kind):
                raise MelographError(
                    f"{n_people} composer(s) are too few to tell a change in history from who wrote the pieces; that "
                    f"takes {LEAST_UNITS}. `within=composer` asks how each changed over a life"
                )
        n_works = works["key"].filter(self.varies).n_unique()
        if n_works < LEAST_UNITS:
            raise MelographError(f"a trend takes at least {LEAST_UNITS} dated works, and there are {n_works}")
        return ("piece" if unit == "piece" else "work"), works["key"]

    def _times(self) -> tuple[Array, str]:
        years = self.works["year"].to_numpy()
        if self.within != "composer":
            return years, "year"
        birth = self.works.select(pl.col("birth").min().over("group")).to_series()
        if not birth.has_nulls():
            return years - birth.to_numpy(), "age"
        if self.n_groups == 1:
            return years, "year"
        first = self.works.select(pl.min("year").over("group")).to_series().to_numpy()
        return years - first, "years since the composer's first piece"


def _keys(pieces: pl.DataFrame, within: str | None, unit: Unit | None) -> pl.DataFrame:
    """For each piece, what decides its case: the `key` of its work, and its `group` under `within`."""
    composer = composers(pieces)
    keys = works(pieces).with_columns(
        pieces["piece"].cast(pl.String),
        column_or_nulls(pieces, "label"),
        column_or_nulls(pieces, "work"),
        *pieces.select(YEAR_COLUMNS).cast(pl.Int64),
        composer,
        birth_years(pieces),
    )
    stands_alone = pl.col("title").is_null() | (unit == "piece")
    of_work = pl.concat_str("title", "owner", *YEAR_COLUMNS, separator="\n", ignore_nulls=True)
    group = (
        pl.lit("") if within is None else folded(pl.lit(composer if within == "composer" else pieces[within]))
    )
    return keys.with_columns(
        work=pl.when(stands_alone).then("piece").otherwise("work"),
        key=pl.when(stands_alone).then("piece").otherwise(of_work),
        year=pl.mean_horizontal(YEAR_COLUMNS),
        group=group,
    )


def _held_constant(column: pl.Series) -> pl.Series:
    """A column as numbers, if it has many and nothing else; otherwise as categories, of which "missing" is one."""
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.is_finite().fill_null(False).all() and numbers.n_unique() > _MOST_NUMBERED_CATEGORIES:
        return numbers
    return pl.select(folded(pl.lit(column)).fill_null("")).to_series()


def _numbered(column: pl.Series) -> Array:
    return column.rank("dense").to_numpy().astype(np.int64) - 1


def _terms(columns: list[pl.Series], n_works: int) -> Array:
    """A term for each column of numbers, and for each category of the others but its first."""
    if sum(column.n_unique() for column in columns if column.dtype == pl.String) > _MOST_TERMS:
        raise UsageError(f"`adjust` and `within` can hold up to {_MOST_TERMS} categories constant")
    terms = [np.zeros((n_works, 0))]
    for column in columns:
        if column.dtype == pl.String:
            terms.append(_numbered(column)[:, None] == np.arange(1, column.n_unique()))
        else:
            values = column.to_numpy()
            terms.append(((values - values.mean()) / (values.std() or 1))[:, None])
    return np.hstack(terms)
