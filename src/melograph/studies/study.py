"""What a reproduction returns: claims with verdicts, and the tables and figures behind them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from melograph._util.errors import MelographError, check_choice

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Panel = Callable[[Any], object]
NOT_TESTED = "not tested"


class Claim(NamedTuple):
    claim: str
    published: str
    ours: str
    verdict: str


def verdict(holds: bool, partly: bool = False) -> str:
    return "holds" if holds else "holds in part" if partly else "does not hold"


def share_claim(claim: str, table: pl.DataFrame, holds: pl.Expr, published: str = "nearly all") -> Claim:
    """A claim about most pieces, judged by the share of rows that bear it out."""
    if table.is_empty():
        return Claim(claim, published, "no such pieces", NOT_TESTED)
    share = table.select(holds.mean()).item()
    return Claim(claim, published, f"{share:.0%} of {table.height}", verdict(share >= 0.9, share >= 0.6))


@dataclass(frozen=True, repr=False)
class Study:
    """`panels` maps each figure's name to functions that draw on Matplotlib axes."""

    title: str
    findings: list[Claim]
    notes: list[str] = field(default_factory=list)
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    panels: dict[str, list[Panel]] = field(default_factory=dict)

    def __repr__(self) -> str:
        return "\n".join([self.title, *(f"{c.verdict}: {c.claim}: {c.ours}" for c in self.findings)])

    @property
    def claims(self) -> pl.DataFrame:
        """A row for each claim: the published figure, ours, and a verdict."""
        return pl.DataFrame(self.findings, schema=list(Claim._fields), orient="row")

    def figure(self, name: str | None = None) -> "Figure":
        """One figure by name, or all of them, one above the other."""
        from melograph.plots.canvas import sheet

        if not self.panels:
            raise MelographError("this study has no figures")
        if name is not None:
            check_choice("figure", name, self.panels)
        return sheet({title: draw for title, draw in self.panels.items() if name in (None, title)})
