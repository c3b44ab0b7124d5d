"""The measures that a comparison or a trend rests on, for whole pieces and at equal length."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from melograph._util.arrays import Array
from melograph._util.errors import MelographError, UsageError, check_choice, refuse
from melograph.choices import LinesName, PresetName
from melograph.features.layers import LayeredSequences
from melograph.features.sequences import Sequences
from melograph.graphs.build import GraphSource, graphs_of
from melograph.graphs.graphs import Graphs
from melograph.io.inputs import as_corpus
from melograph.measures.analyze import table_of, values_of
from melograph.measures.catalogue import DEFAULT_ETA, MAIN_MEASURES, MEASURES
from melograph.measures.defaults import LENGTH_OF_VOICES
from melograph.measures.equal_length import EqualWindows
from melograph.measures.excerpts import sequences_to_cut
from melograph.measures.of_voices import MEASURES_OF_VOICES
from melograph.measures.options import check_one_eta
from melograph.measures.values import Request, Values
from melograph.measures.works import Works
from melograph.polyphony.ensemble import Ensemble, voices_of
from melograph.polyphony.relations import Relations
from melograph.polyphony.summaries import piece_values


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
        check_choice("measure", name, [*MEASURES, *MEASURES_OF_VOICES])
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
        if all(name in MEASURES_OF_VOICES for name in self.measures):
            of_graphs = {name: getattr(self, name) for name in ("preset", "order", "view", "weighted")}
            refuse(
                "has no effect on measures of counterpoint",
                **of_graphs,
                eta=None if self.eta == DEFAULT_ETA else self.eta,
            )

    @property
    def _of_voices(self) -> list[str]:
        return [name for name in self.measures if name in MEASURES_OF_VOICES]

    @cached_property
    def _voices(self) -> LayeredSequences:
        if isinstance(self._loaded, LayeredSequences):
            # The sequences may be some of their corpus's pieces.
            corpus = self._loaded.corpus
            return voices_of(corpus[self._loaded.places_in_corpus])
        if isinstance(self._loaded, Graphs | Sequences):
            raise UsageError(f"the measure {self._of_voices[0]} needs notes, and not sequences or graphs")
        return voices_of(self._loaded, self.lines)

    @cached_property
    def _voice_windows(self) -> EqualWindows:
        """Stretches of all the voices. Beside measures of graphs, they have as many notes as the graphs' windows."""
        length = self.length if self._of_voices == self.measures else self.windows.length
        return EqualWindows.of(self._voices, length, most=LENGTH_OF_VOICES)

    def _counterpoint(self, voices: Sequences) -> dict[str, Array]:
        assert isinstance(voices, LayeredSequences)
        if not len(voices):
            return {name: np.zeros(0) for name in self._of_voices}
        values = piece_values(Relations(Ensemble.of(voices), jobs=self.jobs))
        return {name: values[name] for name in self._of_voices}

    def _counterpoint_in_windows(self) -> dict[str, Array]:
        return self._counterpoint(self._voice_windows.sequences(slice(0, len(self._voice_windows.starts))))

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
        if self._of_voices == self.measures:
            return self._voice_windows
        return EqualWindows.of(
            self._sequences, self.length, preset=self.preset, order=self.order, seed=self.seed
        )

    def _request(self, measured: Graphs | EqualWindows) -> Request:
        """What must be computed to have the measures."""
        weighted = measured.weighted if self.weighted is None else self.weighted
        kinds = {MEASURES[name].kind: name for name in self.measures if name in MEASURES}
        if "layers" in kinds and self.graphs.layering is None:
            raise UsageError(f"the measure {kinds['layers']} needs `layers`")
        if "weighted" in kinds and not weighted:
            raise UsageError(f"the measure {kinds['weighted']} needs `weighted`")
        return Request(weighted, self.eta, structure="structure" in kinds, seed=self.seed)

    def whole(self, works: Works | None = None) -> pl.DataFrame:
        """The table of `analyze`."""
        return self._table(self.graphs, works)

    def equal(self, works: Works | None = None) -> pl.DataFrame:
        """The same at equal length."""
        return self._table(self.windows, works)

    def in_windows(self) -> tuple[EqualWindows, dict[str, Array]]:
        """The windows, and each measure's value in each."""
        if self._of_voices == self.measures:
            return self.windows, self._counterpoint_in_windows()
        if self._of_voices:
            raise UsageError(
                "counterpoint has windows of its own, so its measures need a course of their own"
            )
        return self.windows, self.windows.window_values(self._request(self.windows), self.jobs).real

    def require_windows(self) -> None:
        """Refuse to go on if no piece is long enough, and else tell of those that are not."""
        if not len(self.windows.starts):
            raise MelographError(
                f"no piece is long enough: none has a line of {self.windows.length:,} notes, "
                f"and the longest has {self.windows.threads.position.max(initial=-1) + 1:,}"
            )
        self.windows.report()

    def _table(self, measured: Graphs | EqualWindows, works: Works | None) -> pl.DataFrame:
        if isinstance(measured, EqualWindows) and self._of_voices == self.measures:
            # No graph is needed, but sizes say which pieces were measured.
            sizes = np.nan_to_num(measured.piece_means(measured.sizes.astype(np.float64)))
            real = dict.fromkeys(("nodes", "transitions"), sizes)
        else:
            real = values_of(measured, [self._request(measured)], self.jobs)[0].real

        if self._of_voices and isinstance(measured, EqualWindows):
            in_windows = self._counterpoint_in_windows()
            real |= {name: self._voice_windows.piece_means(values) for name, values in in_windows.items()}
        elif self._of_voices:
            real |= self._counterpoint(self._voices)
        return table_of(measured, Values(real, {}), works)
