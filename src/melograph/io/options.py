"""`ReadOptions`: which of the music in some files is kept, and how.

To add an option, give it a field here and a step in `apply`. `read`, `stream` and every command then have it.
This file has no heavy imports at its top, since `--help` reads it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, get_args

from melograph._util.errors import check_choice
from melograph._util.files import PathLike
from melograph.choices import Repeats

if TYPE_CHECKING:
    from melograph.corpus.corpus import Corpus


def _option(typed_as: Any, metavar: str | None, about: str) -> Any:
    """A field that is None unless given, with what the command line needs: the type that it parses, and its help."""
    return field(default=None, metadata={"typed_as": typed_as, "metavar": metavar, "help": about})


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The options that `read` and `stream` take as keywords. They are checked before any file is opened.

    Attributes
    ----------
    labels : path or table, optional
        A CSV, TSV or xlsx file, or a Polars or pandas frame, with a row for each piece or folder and columns such as
        label, work, date and tonic.
    repeats : "written" or "unfold", optional
        For all later steps. By default each preset makes its own choice.
    tonic : str or int, optional
        One key for all pieces, such as "G" or "F# minor", or "estimate" to set stated keys aside.
    part : str or int, optional
        Keep only this part, by number (0 is the top) or name.
    where : str or list of str, optional
        Keep only the pieces whose metadata meets these conditions, such as "composer~Schubert and date<1820".
    bars : str or pair of int, optional
        Keep only these bars of each piece, such as "9-16".

    Examples
    --------
    >>> ReadOptions(where="date<1800").conditions
    ('date<1800',)
    """

    repeats: Repeats | None = _option(Repeats, None, "[default: written; the network preset unfolds]")
    tonic: str | int | None = _option(
        str, "KEY", "The key of every piece, such as G or 'F# minor'; or 'estimate'."
    )
    part: str | int | None = _option(str, "PART", "Read only this part: a number (0 is the top) or a name.")
    labels: PathLike | Any = _option(
        str, "TABLE", "CSV, TSV or xlsx with label, work, date or tonic by piece."
    )
    where: str | Sequence[str] | None = _option(
        list[str], "CONDITION", "Only pieces whose metadata fits: composer~Schubert, 'date<1800'."
    )
    bars: str | int | tuple[int, int] | None = _option(str, "A-B", "Only these bars of each piece.")

    def __post_init__(self) -> None:
        from melograph.corpus.conditions import Condition
        from melograph.corpus.excerpts import parse_bars
        from melograph.theory.pitches import parse_key

        if self.repeats is not None:
            check_choice("repeats", self.repeats, get_args(Repeats))
        if self.tonic is not None and self.tonic != "estimate":
            parse_key(self.tonic)
        if self.bars is not None:
            parse_bars(self.bars)
        for condition in self.conditions:
            Condition(condition)

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> ReadOptions:
        """The reading options among some keywords. They are removed from the dict, which keeps the rest."""
        return cls(**{option.name: options.pop(option.name, None) for option in fields(cls)})

    @property
    def conditions(self) -> tuple[str, ...]:
        """`where` as a tuple."""
        if isinstance(self.where, str):
            return (self.where,)
        return tuple(self.where or ())

    def check_columns(self, columns: list[str]) -> None:
        """Refuse a condition on a column that no piece has."""
        from melograph.corpus.conditions import Condition

        for condition in self.conditions:
            for column in sorted(Condition(condition).columns):
                check_choice("column", column, columns)

    def apply(self, corpus: Corpus) -> Corpus:
        """Apply all but the labels, which must come first so that conditions can use them."""
        from melograph.corpus.conditions import Condition

        for condition in self.conditions:
            corpus = corpus[Condition(condition).holds(corpus.pieces).to_numpy()]
        if self.part is not None:
            corpus = corpus.only_part(self.part)
        if self.tonic is not None:
            corpus = corpus.with_tonic(self.tonic)
        if self.bars is not None and len(corpus):
            corpus = corpus.only_bars(self.bars)
        if self.repeats is not None:
            corpus = corpus.unfolded() if self.repeats == "unfold" else corpus.as_written()
        return corpus
