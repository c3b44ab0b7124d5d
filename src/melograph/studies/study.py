"""What a reproduction returns: claims with verdicts, and the tables and figures behind them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from melograph._util.errors import MelographError, check_choice

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Panel = Callable[["Axes"], object]
NOT_TESTED = "not tested"
# A claim about nearly all pieces holds if the first share of them bear it out, and in part if the second does.
NEARLY_ALL = 0.9
MOST = 0.6


class Claim(NamedTuple):
    """What a source says, its figure and ours, and a verdict."""

    claim: str
    published: str
    ours: str
    verdict: str


def verdict(holds: bool, partly: bool = False) -> str:
    """A verdict in words. `partly` is a weaker test, for when the claim does not hold in full.

    >>> verdict(False, partly=True)
    'holds in part'
    """
    if holds:
        return "holds"
    return "holds in part" if partly else "does not hold"


def judged(claim: str, published: str, ours: str, holds: bool, partly: bool = False) -> Claim:
    """A claim with the `verdict` of these tests."""
    return Claim(claim, published, ours, verdict(holds, partly))


def share_claim(claim: str, table: pl.DataFrame, holds: pl.Expr, published: str = "nearly all") -> Claim:
    """A claim about most pieces, judged by the share of rows that bear it out.

    >>> share_claim("x is positive", pl.DataFrame({"x": [1, 2, 3, -4]}), pl.col("x") > 0)[2:]
    ('75% of 4', 'holds in part')
    """
    if table.is_empty():
        return Claim(claim, published, "no such pieces", NOT_TESTED)
    share = table.select(holds.mean()).item()
    return judged(claim, published, f"{share:.0%} of {table.height}", share >= NEARLY_ALL, share >= MOST)


@dataclass(frozen=True, repr=False)
class Study:
    """The result of `reproduce`.

    Attributes
    ----------
    title : str
    findings : list of Claim
        `claims` gives them as a table.
    notes : list of str
        What a reader should know before trusting the verdicts.
    tables : dict of polars.DataFrame
        The figures behind the claims, by caption.
    panels : dict
        For each figure's name, functions that draw its panels on Matplotlib axes.

    Examples
    --------
    >>> Study("Scales", [Claim("an octave has 12 semitones", "12", "12", "holds")])
    Scales
    holds: an octave has 12 semitones: 12
    """

    title: str
    findings: list[Claim]
    notes: list[str] = field(default_factory=list)
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    panels: dict[str, list[Panel]] = field(default_factory=dict)

    def __repr__(self) -> str:
        lines = [f"{finding.verdict}: {finding.claim}: {finding.ours}" for finding in self.findings]
        return "\n".join([self.title, *lines])

    @property
    def claims(self) -> pl.DataFrame:
        """A row for each claim: the published figure, ours, and a verdict.

        Examples
        --------
        >>> Study("Scales", [Claim("an octave has 12 semitones", "12", "12", "holds")]).claims.columns
        ['claim', 'published', 'ours', 'verdict']
        """
        return pl.DataFrame(self.findings, schema=list(Claim._fields), orient="row")

    def figure(self, name: str | None = None) -> "Figure":
        """One figure, or all of them, one above the other.

        Parameters
        ----------
        name : str, optional
            A key of `panels`.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> line = lambda axes: axes.plot([0, 1])
        >>> len(Study("Lines", [], panels={"One": [line], "Two": [line, line]}).figure("Two").axes)
        2
        """
        from melograph.plots.canvas import sheet

        if not self.panels:
            raise MelographError("this study has no figures")
        if name is None:
            return sheet(self.panels)
        check_choice("figure", name, self.panels)
        return sheet({name: self.panels[name]})
