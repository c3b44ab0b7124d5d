"""What a measure is, and the registry of them all."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np

from melograph._util.arrays import Array

if TYPE_CHECKING:  # `--help` lists the measures, and should not wait for Polars or Numba
    from melograph.measures.walks import Walks

Kind = Literal["size", "always", "weighted", "layers", "structure"]
KINDS: tuple[Kind, ...] = get_args(Kind)
PAPER = "Kulkarni et al. 2024"


@dataclass(frozen=True)
class Measure:
    """A number for each graph.

    Attributes
    ----------
    name : str
        Its column.
    meaning : str
        A few words for help and the manual.
    values : callable
        From `Walks`, which are many graphs at once, to an array with a value for each: NaN where there is none.
    unit : str
        Such as "bits"; empty for a count or a ratio.
    reference : str
        Where it is defined.
    kind : "always", "weighted", "layers", "structure" or "size"
        When it is computed: always, only in weighted runs, only with layers, or only with `structure=True`. The first
        two kinds are also taken of null graphs. A size is always computed, comes first, and has no nulls.
    headline : bool
        Whether `compare`, summaries and the report's table show it. It must then be of the kind "always".
    in_null_summary : bool
        Whether `null_summary` lists it, if it has nulls.
    needs_walk : bool
        Whether a piece that is too short for a random walk has no value, whatever `values` gives it.
    integer : bool
        Whether its column holds whole numbers, though `values` gives floats so that it can give NaN.

    Examples
    --------
    >>> from melograph.measures.catalogue import MEASURES
    >>> MEASURES["entropy"].unit
    'bits'
    """

    name: str
    meaning: str
    values: Callable[[Walks], Array]
    unit: str = ""
    reference: str = ""
    kind: Kind = "always"
    headline: bool = False
    in_null_summary: bool = True
    needs_walk: bool = True
    integer: bool = False

    def of(self, walks: Walks) -> Array:
        """The value of each graph."""
        values = np.asarray(self.values(walks))
        if values.shape != (len(walks),):
            raise ValueError(f"the measure {self.name} must give one value for each graph")
        return np.where(walks.sizes > 0, values, np.nan) if self.needs_walk else values


REGISTERED: dict[str, Measure] = {}


def register(measure: Measure) -> Measure:
    """Make a measure known to `analyze`, its nulls and windows, `compare`, help and the report."""
    if measure.name in REGISTERED:
        raise ValueError(f"there is a measure called {measure.name} already")
    if measure.kind not in KINDS:
        raise ValueError(f"the kind of the measure {measure.name} must be one of {', '.join(KINDS)}")
    if measure.headline and measure.kind != "always":
        raise ValueError(f"the measure {measure.name} is a headline, so its kind must be 'always'")
    REGISTERED[measure.name] = measure
    return measure
