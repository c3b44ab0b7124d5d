"""Files of one folder that hold the same piece in different formats.

Names suggest twins: one stem with two suffixes, perhaps in folders such as `kern` and `midi`. MuseScore files,
their MusicXML exports and DCML's tables are believed on their names. Any other pair is read and compared, since
`01.mid` need have nothing to do with `01.abc`.
"""

import os
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from melograph._util.arrays import Array, hashed
from melograph.corpus.corpus import Corpus
from melograph.io import dcml
from melograph.io.formats import TABLES
from melograph.io.piece import Piece
from melograph.io.source import Source

# From the format that keeps most of a score to the one that keeps least.
_PREFERRED = (
    ".mscz", ".mscx", ".musicxml", ".mxl", ".xml", ".mei", ".krn", ".kern", ".abc", ".tsv",
    ".mid", ".midi", ".kar", ".rmi", ".smf", ".parquet", ".csv", ".xlsx",
)  # fmt: skip
_MUSESCORE = (".mscz", ".mscx")
_EXPORTS = (*_MUSESCORE, ".musicxml", ".mxl")
_FORMAT = r"(?:ms3|msc[xz]|musescore|musicxml|mxl|xml|mei|kern|krn|humdrum|abc|midi?|notes|reviewed)"
_FORMAT_FOLDER = re.compile(rf"(?<![^/]){_FORMAT}/")
# ASAP has xml_score.musicxml beside midi_score.mid.
_FORMAT_IN_STEM = re.compile(rf"^{_FORMAT}[_ -](?=score$)")
# Two files hold one piece if each has this share of the other's runs of three pitches.
_SHARED_RUNS = 0.6


def with_twins(sources: list[Source]) -> list[Source]:
    """The best file of each piece, with the others that may hold it as its `twins`."""
    if len({source.suffix for source in sources}) < 2:
        return sources
    groups: dict[tuple[str, str], list[Source]] = defaultdict(list)
    for source in sources:
        groups[_likely_piece(source)].append(source)
    _pair_scores_with_their_originals(groups)

    chosen: dict[str, Source | None] = {}
    for group in groups.values():
        if len(group) == 1:
            continue
        best, *others = sorted(group, key=_preference)
        if best.among_scores:  # a table is the twin of a score, but not of another table
            continue
        twins = tuple(other for other in others if other.suffix != best.suffix or _is_review(other))
        chosen |= dict.fromkeys((twin.path for twin in twins), None)
        chosen[best.path] = best._replace(twins=twins)
    return [kept for source in sources if (kept := chosen.get(source.path, source)) is not None]


def _likely_piece(source: Source) -> tuple[str, str]:
    is_lone_table = (
        source.suffix in TABLES and not source.among_scores and not dcml.is_notes_file(source.path)
    )
    if source.suffix not in _PREFERRED or is_lone_table:
        return source.name, source.name
    folder = _FORMAT_FOLDER.sub("", os.path.dirname(source.name).casefold() + "/").strip("/")
    return folder, _FORMAT_IN_STEM.sub("", dcml.piece_name(source.name).casefold())


def _pair_scores_with_their_originals(groups: dict[tuple[str, str], list[Source]]) -> None:
    """When in Rome calls every export `score.mxl`, and leaves the MuseScore file beside it its own name."""
    originals = defaultdict(list)
    for (folder, stem), group in groups.items():
        if stem != "score" and all(source.suffix in _MUSESCORE for source in group):
            originals[folder].append(group)
    for folder, found in originals.items():
        if len(found) == 1:
            found[0] += groups.pop((folder, "score"), [])


def _is_review(source: Source) -> bool:
    """DCML keeps a second copy of each score, with its notes coloured."""
    return os.path.splitext(source.name)[0].endswith("_reviewed")


def _preference(source: Source) -> tuple[bool, bool, int, str]:
    return source.among_scores, _is_review(source), _PREFERRED.index(source.suffix), source.name


def is_plainly_twin(read: Source, other: Source) -> bool:
    """Whether the names alone show that two files hold one piece."""
    if dcml.piece_name(read.name) != dcml.piece_name(other.name):
        return False
    if dcml.metadata_file(read.path) and dcml.metadata_file(other.path):
        return True
    return read.suffix in _MUSESCORE and other.suffix in _EXPORTS


def hold_the_same_music(first: Sequence[Piece | Corpus], second: Sequence[Piece | Corpus]) -> bool:
    """Compares which runs of pitches occur, so that repeats, ties and the order of parts do not matter."""
    ours = _runs(first)
    theirs = _runs(second)
    shared = len(np.intersect1d(ours, theirs, assume_unique=True))
    return shared >= _SHARED_RUNS * max(len(ours), len(theirs))


def _runs(pieces: Sequence[Piece | Corpus]) -> Array:
    runs = []
    for piece in pieces:
        in_time = np.lexsort((piece.notes["pitch"], piece.notes["onset"]))
        pitch = piece.notes["pitch"][in_time].astype(np.int64)
        moving = pitch[np.diff(pitch, prepend=-1) != 0]
        padded = np.concatenate(([0, 0], moving))  # so that even one note has a run
        runs.append(hashed(padded[:-2], padded[1:-1], padded[2:]))
    return np.unique(np.concatenate(runs))
