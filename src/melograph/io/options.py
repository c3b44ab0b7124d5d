"""The options that say which of the music read is kept, and how."""

from dataclasses import dataclass
from typing import get_args

from melograph._util.errors import check_choice
from melograph._util.files import PathLike
from melograph.choices import Repeats
from melograph.corpus.conditions import Condition
from melograph.corpus.corpus import Corpus
from melograph.corpus.excerpts import parse_bars
from melograph.theory.pitches import parse_key


@dataclass(frozen=True)
class ReadOptions:
    """The options of `read`, which describes them. They are checked at once, before any file is opened."""

    labels: PathLike | None = None
    repeats: Repeats | None = None
    tonic: str | int | None = None
    part: str | int | None = None
    where: tuple[str, ...] = ()
    bars: str | int | tuple[int, int] | None = None

    def __post_init__(self) -> None:
        if self.repeats is not None:
            check_choice("repeats", self.repeats, get_args(Repeats))
        if self.tonic is not None and self.tonic != "estimate":
            parse_key(self.tonic)
        if self.bars is not None:
            parse_bars(self.bars)
        for condition in self.where:
            Condition(condition)

    def check_columns(self, columns: list[str]) -> None:
        """Refuse a condition on a column that no piece has."""
        for condition in self.where:
            for column in sorted(Condition(condition).columns):
                check_choice("column", column, columns)

    def apply(self, corpus: Corpus) -> Corpus:
        """All but the labels, which come first so that conditions can use them."""
        for condition in self.where:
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


def conditions(where: str | list[str] | tuple[str, ...] | None) -> tuple[str, ...]:
    """One condition, several or none, as a tuple."""
    return (where,) if isinstance(where, str) else tuple(where or ())
