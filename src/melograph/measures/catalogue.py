"""The one list of measures behind tables, help, summaries, plots and docs. `definitions/` fills it."""

from melograph.measures.defaults import DEFAULT_ETA, DEFAULT_SWAPS
from melograph.measures.definitions.measure import KINDS, REGISTERED, Kind, Measure
from melograph.measures.of_voices import MEASURES_OF_VOICES

__all__ = [
    "DEFAULT_ETA",
    "DEFAULT_SWAPS",
    "MAIN_MEASURES",
    "MEASURES",
    "Measure",
    "measure_in_words",
    "measures_of_kind",
    "unit_of",
]


def _place(measure: Measure) -> tuple[int, bool]:
    """Columns go by kind, with the headlines first, and otherwise as they were registered."""
    return KINDS.index(measure.kind), not measure.headline


MEASURES = {measure.name: measure for measure in sorted(REGISTERED.values(), key=_place)}
MAIN_MEASURES = tuple(name for name, measure in MEASURES.items() if measure.headline)


def measures_of_kind(*kinds: Kind) -> list[Measure]:
    """The measures of these kinds, in the order of their columns.

    >>> [measure.name for measure in measures_of_kind("size")]
    ['nodes', 'edges', 'transitions', 'coverage']
    """
    return [measure for measure in MEASURES.values() if measure.kind in kinds]


def measure_in_words(measure: str) -> str:
    """A column's name as it stands in a sentence.

    >>> measure_in_words("kl_divergence")
    'KL divergence'
    """
    return measure.replace("kl_", "KL ").replace("_", " ")


def unit_of(measure: str) -> str:
    """Such as "bits"; empty for a ratio, or a column of the user's own."""
    known = MEASURES.get(measure) or MEASURES_OF_VOICES.get(measure)
    return known.unit if known else ""
