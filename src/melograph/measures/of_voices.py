"""The measures of counterpoint that `compare` and `trend` take. `polyphony/summaries.py` computes them."""

from typing import NamedTuple


class Described(NamedTuple):
    """A measure's few words for help and the manual, and its unit."""

    meaning: str
    unit: str = ""


MEASURES_OF_VOICES = {
    "coupling": Described("information that two voices' simultaneous moves share", "bits"),
    "transfer": Described("what another voice's past saves on a move", "bits"),
    "contrary": Described("share of motions in which two voices go opposite ways"),
    "oblique": Described("share in which one stays"),
    "similar": Described("share in which they go one way by different steps"),
    "parallel": Described("share in which they go one way by the same steps"),
    "dissonance": Described("share of seconds, sevenths and tritones between two voices"),
    "surprisal_apart": Described("cost of a move by its own voice's past", "bits"),
    "surprisal_together": Described("the same with the best other voice's past too", "bits"),
}
