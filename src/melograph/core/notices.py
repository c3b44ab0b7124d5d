"""Things that a user should be told, kept as data until they are put into words."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

log = logging.getLogger("melograph")

TWIN = "twin"
# The reasons for which a reader leaves pitched notes out.
LEFT_OUT = {
    "grace": "grace note{s}",
    "cue": "cue note{s}",
    "ossia": "ossia note{s}",
    "hidden": "note{s} on hidden staves",
    "tablature": "note{s} shown again in tablature",
    "ornament": "invisible note{s} playing out printed ones",
}
# A piece is named when it loses more than this share of its pitched notes.
NOTABLE_SHARE = 0.03
_MOST_NAMED = 5


class Notice(NamedTuple):
    """Something that reading did to a piece or a file.

    Attributes
    ----------
    kind : str
        A key of `LEFT_OUT`, or `TWIN` for a file that was passed over as a copy in another format.
    piece : str
        The piece or file concerned.
    notes, kept : int
        How many notes were left out for this reason, and how many the piece has.
    other : str
        For a twin, the file that was read in its place.
    """

    kind: str
    piece: str
    notes: int = 0
    kept: int = 0
    other: str = ""


def tell(notices: Iterable[Notice]) -> None:
    """Log notices as warnings: the first few of each sort by name, and the rest as a count."""
    twins = []
    losses: dict[str, list[Notice]] = defaultdict(list)
    for notice in notices:
        if notice.kind == TWIN:
            twins.append(notice)
        else:
            losses[notice.piece].append(notice)

    if twins:
        first = twins[0]
        message = (
            "%s file(s) hold a piece again in another format. Each piece was read once: %s and not %s%s."
        )
        log.warning(message, f"{len(twins):,}", first.other, first.piece, ", and so on" * (len(twins) > 1))

    worst_first = sorted(losses.values(), key=_share_lost, reverse=True)
    for reasons in worst_first[:_MOST_NAMED]:
        lost = sum(reason.notes for reason in reasons)
        total = lost + reasons[0].kept
        log.warning(
            "%s: left out %s of %s notes (%s).", reasons[0].piece, f"{lost:,}", f"{total:,}", _why(reasons)
        )
    if rest := worst_first[_MOST_NAMED:]:
        why = _why([reason for reasons in rest for reason in reasons])
        message = "%s more piece(s) had over %.0f%% of their notes left out (%s)."
        log.warning(message, f"{len(rest):,}", 100 * NOTABLE_SHARE, why)


def _share_lost(reasons: list[Notice]) -> float:
    lost = sum(reason.notes for reason in reasons)
    return lost / (lost + reasons[0].kept)


def _why(reasons: list[Notice]) -> str:
    totals = {kind: sum(reason.notes for reason in reasons if reason.kind == kind) for kind in LEFT_OUT}
    return ", ".join(
        f"{count:,} {LEFT_OUT[kind].format(s='s' * (count > 1))}" for kind, count in totals.items() if count
    )


@contextmanager
def noting() -> Iterator[list[str]]:
    """Collect the warnings of a block, to pass them on in another way than the terminal."""
    messages: list[str] = []

    def keep(record: logging.LogRecord) -> bool:
        if record.levelno == logging.WARNING:
            messages.append(record.getMessage())
        return record.levelno != logging.WARNING

    log.addFilter(keep)
    try:
        yield messages
    finally:
        log.removeFilter(keep)
