"""The measures of many graphs as plain arrays, real and null, which can be averaged over windows and works."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from melograph._util.arrays import Array
from melograph.choices import NullModel
from melograph.measures.catalogue import Measure, measures_of_kind
from melograph.measures.nulls import null_values
from melograph.measures.walks import Walks

# Structural measures share each graph's copy in igraph. So many of those take some tens of megabytes.
_GRAPHS_A_LOT = 2000
# The sizes that are 0, and not missing, where there is nothing to measure.
COUNTS = ("nodes", "edges", "transitions")


@dataclass(frozen=True)
class Values:
    """For each measure, its value in each graph.

    Attributes
    ----------
    real : dict of arrays, shape (graphs,)
    nulls : dict of arrays, shape (graphs, replicates)
        By measure and model.
    """

    real: dict[str, Array]
    nulls: dict[tuple[str, NullModel], Array]

    @classmethod
    def concat(cls, parts: Sequence[Values]) -> Values:
        """The graphs of several parts, end to end."""
        return cls(
            {name: np.concatenate([part.real[name] for part in parts]) for name in parts[0].real},
            {key: np.concatenate([part.nulls[key] for part in parts]) for key in parts[0].nulls},
        )

    def map(self, change: Callable[[Array], Array]) -> Values:
        """With one function applied to every array. Nulls are thus averaged replicate by replicate."""
        return Values(
            {name: change(values) for name, values in self.real.items()},
            {key: change(values) for key, values in self.nulls.items()},
        )


@dataclass(frozen=True)
class Request:
    """What to measure. The fields are the options of `analyze`."""

    weighted: bool | None
    eta: float
    structure: bool = False
    nulls: int = 0
    models: Sequence[NullModel] = ()
    swaps: int | None = None
    seed: int = 0

    def of(self, walks: Walks) -> Values:
        """The values of these walks."""
        walks = replace(walks, eta=self.eta)
        layering = walks.whole.layering
        if layering is None:
            return self._of_one_walk(walks)
        # With no coupling no walk reaches all the layers, and the whole is their mean.
        values = (
            self._of_one_walk(walks)
            if layering.coupling
            else self._of_one_walk(walks.apart).map(walks.mean_of_layers)
        )
        sizes = {} if layering.coupling else {name: np.nan_to_num(values.real[name]) for name in COUNTS}
        return Values(values.real | sizes | _real(walks, measures_of_kind("layers")), values.nulls)

    def _of_one_walk(self, walks: Walks) -> Values:
        with_nulls = measures_of_kind("always", "weighted") if walks.weighted else measures_of_kind("always")
        real = _real(walks, [*measures_of_kind("size"), *with_nulls])
        if self.structure:
            starts = range(0, max(len(walks), 1), _GRAPHS_A_LOT)
            lots = (walks.part(slice(start, start + _GRAPHS_A_LOT)) for start in starts)
            real |= Values.concat(
                [Values(_real(lot, measures_of_kind("structure")), {}) for lot in lots]
            ).real
        nulls = {
            (name, model): drawn
            for model in self.models
            for name, drawn in null_values(walks, with_nulls, model, self.nulls, self.swaps).items()
        }
        return Values(real, nulls)


def _real(walks: Walks, measures: Sequence[Measure]) -> dict[str, Array]:
    return {measure.name: measure.of(walks) for measure in measures}
