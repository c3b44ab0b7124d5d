"""The measures that a comparison or a trend rests on, for whole pieces and at equal length."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from melograph._util.errors import MelographError, UsageError, check_choice
from melograph.choices import LinesName, PresetName
from melograph.features.sequences import Sequences
from melograph.graphs.build import GraphSource, graphs_of
from melograph.graphs.graphs import Graphs
from melograph.io.inputs import as_corpus
from melograph.measures.analyze import table_of, values_of
from melograph.measures.catalogue import DEFAULT_ETA, MAIN_MEASURES, MEASURES
from melograph.measures.equal_length import EqualWindows
from melograph.measures.excerpts import sequences_to_cut
from melograph.measures.options import check_one_eta
from melograph.measures.values import Request
from melograph.measures.works import Works


def listed(names: str | Sequence[str], option: str) -> list[str]:
    """One name or several as a list. None may come twice."""
    found = [names] if isinstance(names, str) else list(names)
    if not found or len(set(found)) < len(found):
        raise UsageError(f"`{option}` takes one or more different columns")
    return found


def measures_asked(measures: str | Sequence[str] | None) -> list[str]:
    """The names of some measures, checked; by default the headlines."""
    names = listed(MAIN_MEASURES if measures is None else measures, "measures")
    for name in names:
        check_choice("measure", name, MEASURES)
    return names


@dataclass(frozen=True, eq=False)
class Measuring:
    """One source under the options of `compare`. Its notes become sequences once, whatever is then asked."""

    source: GraphSource
    measures: list[str]
    preset: PresetName | None = None
    order: int | None = None
    view: str | None = None
    lines: LinesName | None = None
    weighted: bool | None = None
    eta: float = DEFAULT_ETA
    length: int | None = None
    seed: int = 0
    jobs: int | None = None

    def __post_init__(self) -> None:
        check_one_eta(self.eta)

    @cached_property
    def _loaded(self) -> GraphSource:
        if isinstance(self.source, Graphs | Sequences):
            return self.source
        return as_corpus(self.source, matrices=True)

    @property
    def can_be_cut(self) -> bool:
        """Whether there are notes to cut into windows, and not just graphs or matrices."""
        if isinstance(self._loaded, Graphs | Sequences):
            return isinstance(self._loaded, Sequences)
        return not len(as_corpus(self._loaded, matrices=True).edges)

    @cached_property
    def _sequences(self) -> Sequences:
        return sequences_to_cut(self._loaded, self.preset, self.order, self.view, self.lines)

    @cached_property
    def graphs(self) -> Graphs:
        """Those of the whole pieces."""
        if self.can_be_cut:
            return graphs_of(self._sequences, self.preset, self.order, None, None, spell=False)
        return graphs_of(self._loaded, self.preset, self.order, self.view, self.lines, spell=False)

    @cached_property
    def windows(self) -> EqualWindows:
        """Those of equal length."""
        return EqualWindows.of(
            self._sequences, self.length, preset=self.preset, order=self.order, seed=self.seed
        )

    def request(self, measured: Graphs | EqualWindows) -> Request:
        """What must be computed to have the measures."""
        weighted = measured.weighted if self.weighted is None else self.weighted
        kinds = {MEASURES[name].kind: name for name in self.measures}
        if "weighted" in kinds and not weighted:
            raise UsageError(f"the measure {kinds['weighted']} needs `weighted`")
        return Request(weighted, self.eta, structure="structure" in kinds, seed=self.seed)

    def whole(self, works: Works | None = None) -> pl.DataFrame:
        """The table of `analyze`."""
        return self._table(self.graphs, works)

    def equal(self, works: Works | None = None) -> pl.DataFrame:
        """The same at equal length."""
        return self._table(self.windows, works)

    def require_windows(self) -> None:
        """Refuse to go on if no piece is long enough, and else tell of those that are not."""
        if not len(self.windows.starts):
            raise MelographError(
                f"no piece is long enough: none has a line of {self.windows.length:,} notes, "
                f"and the longest has {self.windows.threads.position.max(initial=-1) + 1:,}"
            )
        self.windows.report()

    def _table(self, measured: Graphs | EqualWindows, works: Works | None) -> pl.DataFrame:
        (values,) = values_of(measured, [self.request(measured)], self.jobs)
        return table_of(measured, values, works)
