"""The experts of the mixtures. Each predicts a registered view."""

from collections.abc import Sequence
from typing import NamedTuple

from melograph._util.errors import MelographError
from melograph.choices import Given
from melograph.features.views import VIEWS
from melograph.features.views.view import NO_MEMORY, Expectation
from melograph.prediction.facts import FACTS
from melograph.prediction.tree import DEEPEST

# A token is a hash of two symbols.
_MOST_REMEMBERED = 2


class Expert(NamedTuple):
    """One way to predict a note from those before it.

    Attributes
    ----------
    name : str
        Its weights are kept under this. A plain expert has the name of its view.
    view : str
        The registered view whose value it predicts. It must have an `expectation`.
    long, short : int
        How many earlier notes it remembers in its counts of the corpus, and in those of the piece so far.
    given : tuple of str
        `FACTS` of the note to come. Each combination of them has counts of its own.
    remembers : tuple of str
        One or two views in which it remembers earlier notes; by default its own. Some expert must predict each.
    beside : tuple of str
        `FACTS` that it remembers of earlier notes too.
    coarse : bool
        Whether it remembers only the direction of each value, and whether that is a step, a skip or a leap.
    """

    name: str
    view: str
    long: int = NO_MEMORY
    short: int = NO_MEMORY
    given: tuple[str, ...] = ()
    remembers: tuple[str, ...] = ()
    beside: tuple[str, ...] = ()
    coarse: bool = False

    @property
    def pitch_only(self) -> bool:
        """Whether it needs nothing but earlier pitches."""
        views = [VIEWS[name] for name in (self.view, *self.remembers)]
        facts = [FACTS[name] for name in (*self.given, *self.beside)]
        return all(view.pitch_only for view in views) and all(fact.pitch_only for fact in facts)


# Each name has a space in it, so that it is no view's.
COMPOUND_EXPERTS = (
    Expert("degree and interval", "interval", long=4, given=("mode",), remembers=("degree", "interval")),
    Expert("interval by contour", "interval", long=5, short=6, coarse=True),
    Expert("pitch by contour", "pitch", short=6, remembers=("interval",), coarse=True),
    Expert("opening notes", "from-first", long=1, given=("progress",)),
    Expert("degree in bar", "degree", long=2, short=2, given=("mode", "place", "length")),
    Expert("degree in phrase", "degree", long=3, given=("mode", "to phrase end", "in last phrase")),
    Expert("degree with lengths", "degree", long=4, given=("mode", "length", "closes"), beside=("length",)),
    Expert(
        "interval by rhythm",
        "interval",
        long=3,
        short=4,
        given=("change", "strength", "opens", "closes"),
        beside=("change",),
    ),
    Expert("interval by figure", "interval", long=1, short=2, given=("figure", "strength")),
    Expert("pitch in bar", "pitch", long=2, short=6, given=("place",), beside=("length",)),
    Expert("pitch by figure", "pitch", short=2, given=("figure", "place")),
    Expert("pitch in phrase", "pitch", short=3, given=("into phrase",)),
    Expert(
        "phrase plan", "degree", long=1, given=("mode", "phrase number", "opens", "closes", "in last phrase")
    ),
    Expert("from phrase start", "from-phrase-start", long=2, given=("to phrase end",)),
    Expert("from last beat", "from-beat", long=2, short=1, given=("strength",)),
    Expert("phrase before", "phrase-back", long=3, given=("opens", "closes")),
    Expert("echo by rank", "echo", long=3, given=("echo rank",)),
)


# The shipped networks have weights for these, in this order.
_NETWORK_EXPERTS = (
    Expert("pitch", "pitch", long=3, short=6),
    Expert("interval", "interval", long=7, short=5),
    Expert("degree", "degree", long=5),
    Expert("from-first", "from-first", long=2),
    Expert("degree and interval", "interval", long=3, given=("mode",), remembers=("degree", "interval")),
    Expert("interval by contour", "interval", long=4, coarse=True),
    Expert("degree in bar", "degree", long=1, given=("mode", "place", "length")),
    Expert("degree in phrase", "degree", long=2, given=("mode", "to phrase end", "in last phrase")),
    Expert("degree with lengths", "degree", long=3, given=("mode", "length", "closes"), beside=("length",)),
    Expert(
        "interval by rhythm",
        "interval",
        long=2,
        given=("change", "strength", "opens", "closes"),
        beside=("change",),
    ),
    Expert(
        "phrase plan", "degree", long=1, given=("mode", "phrase number", "opens", "closes", "in last phrase")
    ),
    Expert("height", "height", long=1),
    Expert("interval by figure", "interval", long=0, given=("figure", "strength")),
    Expert("from last beat", "from-beat", long=1, given=("strength",)),
    Expert("two-bars-back", "two-bars-back", long=1),
    Expert("echo by rank", "echo", long=1, given=("echo rank",)),
)
_FURTHER_PITCH_EXPERTS = (
    Expert("four-back", "four-back", long=1),
    Expert("two-back", "two-back", long=2),
    Expert("opening notes", "from-first", long=1, given=("progress",)),
)


def network_experts(given: Given) -> tuple[Expert, ...]:
    """The experts of a new mixture. A saved one keeps those that it was made with."""
    if given == "all":
        return _NETWORK_EXPERTS
    return (*(expert for expert in _NETWORK_EXPERTS if expert.pitch_only), *_FURTHER_PITCH_EXPERTS)


def linear_experts() -> tuple[Expert, ...]:
    """The experts of a linear mixture that is given all.

    >>> linear_experts()[0][:4]
    ('pitch', 'pitch', 6, 12)
    """
    plain = [
        Expert(view.name, view.name, view.expectation.long, view.expectation.short)
        for view in VIEWS.values()
        if view.expectation and max(view.expectation.long, view.expectation.short) != NO_MEMORY
    ]
    return (*plain, *COMPOUND_EXPERTS)


def expectation_of(view: str) -> Expectation:
    """How a view is predicted. The view is that of an expert which has passed `check_experts`."""
    expectation = VIEWS[view].expectation
    assert expectation is not None
    return expectation


def check_experts(experts: Sequence[Expert]) -> None:
    """Refuse experts that this release cannot run. Kernels check no bounds, so they rely on this."""
    if len({expert.name for expert in experts}) != len(experts) or not experts:
        raise MelographError("a mixture needs experts, each with a name of its own")
    predicted = {expert.view for expert in experts}
    for expert in experts:
        if fault := _fault(expert, predicted):
            raise MelographError(f"the mixture's expert {expert.name!r} {fault}")


def _fault(expert: Expert, predicted: set[str]) -> str | None:
    if expert.view not in VIEWS or VIEWS[expert.view].expectation is None:
        return f"needs the view {expert.view!r}, which this melograph cannot predict"
    for fact in (*expert.given, *expert.beside):
        if fact not in FACTS:
            return f"needs the fact {fact!r}, which this melograph lacks"
    if len(expert.remembers) > _MOST_REMEMBERED or not predicted.issuperset(expert.remembers):
        return f"can remember up to {_MOST_REMEMBERED} views, and only those that an expert predicts"
    if any(order not in range(NO_MEMORY, DEEPEST) for order in (expert.long, expert.short)):
        return f"must have orders from {NO_MEMORY} to {DEEPEST - 1}"
    return None
