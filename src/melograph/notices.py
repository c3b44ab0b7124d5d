"""Things that a user should be told, kept as data until they are put into words.

Code calls `tell` with notices. They are put into words and logged at once, unless a caller is `collecting` them, as
a streamed run does to add up its chunks and the report does to print them on its page.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

log = logging.getLogger("melograph")

# The words for each kind of notice. Notices of one kind, place and detail make one sentence, in which `count` is
# their sum and `pieces` names the first few. A sentence that has `piece` is said once for each.
WORDING = {
    # Reading
    "skipped": "Skipped {piece}: {detail}",
    "seconds assumed": "The columns {detail} are read as seconds; if they are beats, add '(beats)' to their names.",
    "unused row": "{place}: {count:,} row(s) match no piece: {pieces}",
    "no row": "{place}: {count:,} piece(s) have no row: {pieces}",
    "nameless row": "Row(s) {pieces} of the labels name no piece.",
    "unread date": "{count:,} date(s) name no year, and count as missing: {pieces}",
    "misfit analysis": "Left out {place}: it does not fit {piece} ({detail} chord tones).",
    "contradicted mode": (
        "The notes of {count:,} piece(s) contradict the mode that their file states, so the key was estimated: "
        "{pieces}. `tonic` sets it."
    ),
    # Measures
    "equal length": "Measured in windows of {detail} notes.",
    "under the length": "{count:,} piece(s) have no line of {detail} notes, and so no value at equal length.",
    "grouped": "{total:,} piece(s) form {count:,} group(s) by {detail}.",
    "too few nulls": "With {detail} nulls no p can fall below 0.05. That takes `nulls=40` or more.",
    "no course": "Left out {count:,} piece(s) with no room for windows at two moments.",
    "no label": "Left out {count:,} piece(s) with no label.",
    "no date": "Left out {count:,} piece(s) with no date.",
    "no value": "Left out {count:,} piece(s) with no {detail}.",
    "unmeasured": "Left out {count:,} piece(s) that could not be measured.",
    "no gap": "Return times show no gap, so no tones are called structural.",
    # Counterpoint
    "no subject": "{count:,} piece(s) have no subject that another voice takes up: {pieces}",
    # Prediction
    "polyphonic": "{count:,} polyphonic piece(s): only the melody is used.",
    "in training": (
        "{count:,} piece(s), or variants of them, are also in the training set; those were left out of it for their notes."
    ),
    # Style
    "too few notes": "Left out {count:,} piece(s) of under three melody notes.",
    "unlabelled": (
        "Left out {count:,} piece(s) with no label. Put each label's pieces in a subfolder, or give a table as "
        "`labels`; or attribute them with a saved model."
    ),
    "unfamiliar": "{count:,} piece(s) resemble none of the labels: {pieces}",
    "parts merged": (
        "{count:,} of them have all their notes in one part, which alone makes them strange "
        "if the model's pieces have their parts apart: {pieces}"
    ),
    "trained on": "The model was trained on {count:,} piece(s), so their probabilities prove nothing: {pieces}",
    "too short to judge": "{count:,} piece(s) are too short for a verdict, and so have no reasons: {pieces}",
    "small labels": "Left out labels that are too small to be in every fold: {detail}.",
    "small strata": "Left out {count:,} piece(s) whose stratum has too few of their label, or of any other.",
    "too short to compare": "Left out {piece}: it is too short to compare.",
    # The blind test
    "fewer trials": (
        "{place} has different excerpts for only {count:,} of {total:,} tests with a control. None is heard twice; "
        "a shorter `length` or more pieces would give more."
    ),
    "other melodies": (
        "{place} is from melograph 0.1.0. Its score is right if the labels, trials and seed are those of its test."
    ),
    "rounded": "{count:,} note(s) were moved or lengthened a little, so that they could be written.",
    # Reports and long runs
    "no classifier": "No classifier: {detail}.",
    "last page kept": "Keeping the last page: {detail}",
    "stopped": "Stopped. The same command will take up from the chunks finished in {place}.",
}
# A file that was passed over because `place` holds the same piece.
TWIN = "twin"
# The kinds under which a reader leaves pitched notes out, each with its words.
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
# As many names as fit on a line or two of a terminal.
_MOST_NAMED = 10
_MOST_LOSSES_NAMED = 5


class Notice(NamedTuple):
    """Something that happened to a piece, a file or a number of them.

    Attributes
    ----------
    kind : str
        A key of `WORDING` or of `LEFT_OUT`, or `TWIN`.
    piece : str
        The piece, file or row concerned, if it is just one.
    place : str
        Where: a file, a folder or a label.
    count : int
        How many pieces, notes or rows this stands for.
    total : int
        Out of how many. For notes left out, the number that the piece kept.
    detail : str
        A cause or a setting.

    Examples
    --------
    >>> in_words([Notice("polyphonic", count=2), Notice("polyphonic", count=3)])
    ['5 polyphonic piece(s): only the melody is used.']
    """

    kind: str
    piece: str = ""
    place: str = ""
    count: int = 1  # type: ignore[assignment]  # it hides tuple.count, which nobody needs
    total: int = 0
    detail: str = ""


_collector: ContextVar[list[Notice] | None] = ContextVar("collector", default=None)


def tell(*notices: Notice) -> None:
    """Pass notices to whoever is collecting them, or else log them as warnings. One that counts nothing is dropped."""
    worth_telling = [notice for notice in notices if notice.count]
    collector = _collector.get()
    if collector is not None:
        collector.extend(worth_telling)
        return
    for sentence in in_words(worth_telling):
        log.warning("%s", sentence)


@contextmanager
def collecting() -> Iterator[list[Notice]]:
    """Gather the notices of a block in a list, in place of logging them. Other threads are not affected.

    >>> with collecting() as notices:
    ...     tell(Notice("unmeasured", count=4))
    >>> notices[0].count
    4
    """
    notices: list[Notice] = []
    token = _collector.set(notices)
    try:
        yield notices
    finally:
        _collector.reset(token)


@contextmanager
def saying_once() -> Iterator[None]:
    """Within a block, log no sentence a second time."""
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        n_before = len(said)
        said.add(record.getMessage())
        return len(said) > n_before

    log.addFilter(is_new)
    try:
        yield
    finally:
        log.removeFilter(is_new)


def about_pieces(kind: str, pieces: Sequence[str], place: str = "") -> list[Notice]:
    """Notices that name the first few of these pieces and count the rest, so that a million take no room."""
    named = [Notice(kind, piece, place) for piece in pieces[:_MOST_NAMED]]
    rest = len(pieces) - len(named)
    return [*named, Notice(kind, place=place, count=rest)] if rest else named


def in_words(notices: Iterable[Notice]) -> list[str]:
    """The sentences that say these notices, with like ones added up."""
    alike: dict[tuple[str, ...], list[Notice]] = defaultdict(list)
    twins = []
    losses = []
    for notice in notices:
        if notice.kind == TWIN:
            twins.append(notice)
        elif notice.kind in LEFT_OUT:
            losses.append(notice)
        else:
            own_sentence = notice.piece if "{piece}" in WORDING[notice.kind] else ""
            alike[notice.kind, notice.place, notice.detail, own_sentence].append(notice)
    return [*map(_sentence, alike.values()), *_about_twins(twins), *_about_losses(losses)]


def _sentence(alike: list[Notice]) -> str:
    count = sum(notice.count for notice in alike)
    names = [notice.piece for notice in alike if notice.piece][:_MOST_NAMED]
    pieces = ", ".join(names)
    if count > len(names):
        pieces += f" and {count - len(names):,} more"
    fields = alike[0]._asdict() | {"count": count, "pieces": pieces}
    return WORDING[alike[0].kind].format(**fields)


def _about_twins(twins: list[Notice]) -> Iterator[str]:
    if twins:
        example = f"{twins[0].place} and not {twins[0].piece}"
        if len(twins) > 1:
            example += ", and so on"
        yield f"{len(twins):,} file(s) hold a piece again in another format. Each piece was read once: {example}."


def _about_losses(losses: list[Notice]) -> Iterator[str]:
    """The pieces that lost the largest share of their notes by name, and the rest as a count."""
    by_piece: dict[str, list[Notice]] = defaultdict(list)
    for notice in losses:
        by_piece[notice.piece].append(notice)
    worst_first = sorted(by_piece.values(), key=_share_lost, reverse=True)

    for reasons in worst_first[:_MOST_LOSSES_NAMED]:
        lost = sum(reason.count for reason in reasons)
        yield f"{reasons[0].piece}: left out {lost:,} of {lost + reasons[0].total:,} notes ({_why(reasons)})."
    if rest := worst_first[_MOST_LOSSES_NAMED:]:
        why = _why([reason for reasons in rest for reason in reasons])
        yield f"{len(rest):,} more piece(s) had over {NOTABLE_SHARE:.0%} of their notes left out ({why})."


def _share_lost(reasons: list[Notice]) -> float:
    lost = sum(reason.count for reason in reasons)
    return lost / (lost + reasons[0].total)


def _why(reasons: list[Notice]) -> str:
    phrases = []
    for kind, words in LEFT_OUT.items():
        count = sum(reason.count for reason in reasons if reason.kind == kind)
        if count:
            phrases.append(f"{count:,} {words.format(s='s' if count > 1 else '')}")
    return ", ".join(phrases)
