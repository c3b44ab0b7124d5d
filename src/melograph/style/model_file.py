"""How a saved style model names its features.

From version 2 on, a file lists its blocks in the header. Version 1 gave only a name such as "full", which stood for a fixed list.
"""

from itertools import pairwise
from typing import Any, get_args

import numpy as np

from melograph._util.arrays import Array
from melograph._util.errors import ReadError
from melograph.features.ngrams import decode
from melograph.features.views import VIEWS
from melograph.features.views.view import Figures
from melograph.style.blocks import CODE_BITS, FIRST_ORDER, Block, BlockLines, FeatureSet, blocks_of

KIND = "style"
VERSION = 3

# What version 1 counted, in its order. These lists describe files that exist, so they never change.
_ANY_INTERVAL = range(-127, 128)
_V1_PITCH: list[tuple[str, Figures, range, BlockLines]] = [
    ("interval", Figures("intervals", (1, 2, 3, 4, 5), 1, 24), _ANY_INTERVAL, "melody"),
    ("scale-step", Figures("scale steps", (1, 2, 3, 4)), range(12), "melody"),
    ("from-last", Figures("degrees from the last note", (1, 2, 3), 0, 24), _ANY_INTERVAL, "melody"),
    ("contour", Figures("contour", (2, 3, 4, 5), 1), range(7), "melody"),
    ("directions", Figures("directions", (4, 5), 2), range(9), "melody"),
    ("two-back", Figures("intervals from two notes back", (1, 2), 2, 14), _ANY_INTERVAL, "melody"),
    ("four-back", Figures("intervals from four notes back", (1, 2), 4, 14), _ANY_INTERVAL, "melody"),
    ("repetition", Figures("contour with repetition", (1, 2), 1), range(63), "melody"),
    ("height", Figures("heights from the mean", (1, 2), 0, 15), _ANY_INTERVAL, "melody"),
    ("closing-interval", Figures("closing intervals", (2, 3, 4), 1, 24), _ANY_INTERVAL, "melody"),
    ("interval", Figures("intervals in every part", (1, 2, 3, 4), 1, 24), _ANY_INTERVAL, "parts"),
    ("contour", Figures("contour in every part", (2, 3, 4), 1), range(7), "parts"),
]
_V1_OTHERS: list[tuple[str, Figures, range, BlockLines]] = [
    ("length", Figures("lengths", (1, 2, 3, 4, 5)), range(-7, 8), "melody"),
    ("interval-length", Figures("intervals with changes of length", (1, 2), 1), range(225), "melody"),
    ("contour-length", Figures("contour with lengths", (1, 2, 3), 1), range(105), "melody"),
    ("over-bass", Figures("semitones over the bass", (1, 2, 3)), range(12), "melody"),
]
_V1_FEATURES = {"pitch": _V1_PITCH, "full": _V1_PITCH + _V1_OTHERS}
# Its first-order table was of degrees above the tonic that a key profile finds.
_V1_DEGREE = "profile-degree"
# Version 1 gave every value of a figure a whole byte of its code.
_V1_BASE = 256


def header_of(features: FeatureSet) -> dict[str, Any]:
    """The part of a file's header that names these features."""
    return {"features": features.name, "blocks": [block._asdict() for block in features.blocks]}


def stored_features(header: dict[str, Any], keys: Array) -> tuple[FeatureSet, Array]:
    """The features that a file of any version names, and its keys as this version codes them.

    Raises `ReadError` if this release cannot compute them, and `ValueError` if the file is damaged.
    """
    if header["version"] == 1:
        features, keys = _from_version_1(header["features"], keys)
    else:
        features = FeatureSet(str(header["features"]), tuple(Block(**block) for block in header["blocks"]))
    for block in features.blocks:
        _check_computable(block)
    _check_sound(features, keys)
    return features, keys


def _from_version_1(name: str, keys: Array) -> tuple[FeatureSet, Array]:
    """The blocks that a name stood for, and the keys recoded. Their order, and so the columns, stay."""
    if name == FIRST_ORDER.name:
        blocks = [block._replace(view=_V1_DEGREE) for block in FIRST_ORDER.blocks]
        return FeatureSet(name, tuple(blocks)), keys

    blocks = [block for family in _V1_FEATURES[name] for block in blocks_of(*family)]
    recoded = []
    for key in keys.tolist():
        place, old_code = divmod(key, 1 << CODE_BITS)
        block = blocks[place]
        code = 0
        for digit in decode(old_code, block.length, _V1_BASE):
            code = code * block.n_values + digit
        recoded.append(place << CODE_BITS | code)
    return FeatureSet(name, tuple(blocks)), np.array(recoded, np.int64)


def _check_computable(block: Block) -> None:
    """Refuse a block whose view or lines this release lacks, or whose values have come to mean something else."""
    advice = "use the melograph that saved it, or train it again"
    if block.view not in VIEWS:
        raise ReadError(f"it uses the view {block.view!r}, which this release lacks; {advice}")
    if block.lines not in get_args(BlockLines):
        raise ReadError(f"it uses the lines {block.lines!r}, which this release lacks; {advice}")
    if not block.clipped and VIEWS[block.view].alphabet != range(block.lowest, block.highest + 1):
        raise ReadError(f"the view {block.view!r} has other values than when it was saved; {advice}")


def _check_sound(features: FeatureSet, keys: Array) -> None:
    """Refuse blocks and keys that no model could have saved."""
    blocks = features.blocks
    if not blocks or not all(block.n_values > 0 and block.fits_a_key for block in blocks):
        raise ValueError("its blocks cannot be counted")
    if any(one.family == other.family and one.length >= other.length for one, other in pairwise(blocks)):
        raise ValueError("its blocks are out of order")

    places, codes = np.divmod(keys, 1 << CODE_BITS)
    n_codes = np.array([block.n_values**block.length for block in blocks])
    is_rising = (np.diff(keys, prepend=-1) > 0).all()
    if not is_rising or (places >= len(blocks)).any() or (codes >= n_codes[places]).any():
        raise ValueError("its figures do not fit its blocks")
