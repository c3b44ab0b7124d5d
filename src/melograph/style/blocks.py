"""Which figures the classifier counts.

A *figure* is a run of successive values of a line under some view, such as the intervals +2 +2 -4. The figures of
one view and one length make a *block*. A model keeps the list of its blocks, and counts exactly those, whatever views
are added later.
"""

from __future__ import annotations

from typing import Literal, NamedTuple, get_args

from melograph._util.errors import MelographError, check_choice
from melograph.choices import Features
from melograph.features.ngrams import decode
from melograph.features.views import VIEWS, view_named
from melograph.features.views.view import Figures

# A figure's *key* has its code in these low bits, and above them the place of its block in the list.
# They hold five values of a view that has 256, and leave room to sort codes and pieces as one 64-bit number.
CODE_BITS = 40

BlockLines = Literal["melody", "parts", "ensemble"]

# Views that are counted again in the top line of every part, since inner voices and basses tell styles apart too.
_IN_EVERY_PART = {
    "interval": Figures("intervals in every part", lengths=(1, 2, 3, 4), reach=1, limit=24),
    "contour": Figures("contour in every part", lengths=(2, 3, 4), reach=1),
}
_IN_AN_ENSEMBLE = {
    "length": Figures("lengths in every part", lengths=(1, 2, 3, 4, 5)),
    "interval-length": Figures("intervals and lengths in every part", lengths=(1, 2, 3), reach=1),
    "over-bass": Figures("every part over the bass", lengths=(1, 2, 3)),
}
# All the parts hold far more evidence than the melody alone. Chosen on quartets, songs and masses of other composers.
_WEIGHT_OF_ENSEMBLE = 3.0
# What stays the same among the variants of a tune. Single intervals are common to all tunes.
_OF_A_TUNE = Figures("intervals", lengths=(2, 3, 4, 5), reach=1, limit=24)


class Block(NamedTuple):
    """The figures of one length under one view.

    Attributes
    ----------
    title : str
        What results call these figures.
    view : str
        The name of a registered view.
    lines : "melody", "parts" or "ensemble"
        Whether they are counted in the melody, in the top line of every part, or there but never in a lone line.
    length : int
        The number of values in a figure.
    reach : int
        How many notes before its own a value takes in.
    lowest, highest : int
        The range of values. A figure's code is its values, less `lowest`, read as the digits of a number.
    clipped : bool
        Whether the view has values beyond the range, which count as its ends. If not, the range is its alphabet.
    weight : float
        The length of its family's part of a piece's vector.
    """

    title: str
    view: str
    lines: BlockLines
    length: int
    reach: int
    lowest: int
    highest: int
    clipped: bool
    weight: float = 1.0

    @property
    def n_values(self) -> int:
        """The number of values, which is the base of the codes."""
        return self.highest - self.lowest + 1

    @property
    def family(self) -> Block:
        """What this block has in common with those that differ from it only in length."""
        return self._replace(length=0)

    @property
    def fits_a_key(self) -> bool:
        """Whether each of its figures has a code of at most `CODE_BITS`."""
        return 1 <= self.length <= CODE_BITS and self.n_values**self.length <= 1 << CODE_BITS

    def values_of(self, code: int) -> list[int]:
        """The values of the figure that has this code, oldest first."""
        return [self.lowest + digit for digit in decode(code, self.length, self.n_values)]


class FeatureSet(NamedTuple):
    """A choice of `features`, and the blocks that it stood for when it was made."""

    name: str
    blocks: tuple[Block, ...]

    @property
    def is_first_order(self) -> bool:
        """Whether these are the 144 probabilities of the first-order study, rather than counts to be weighted."""
        return self.name == "first-order"

    def describe(self, key: int) -> tuple[str, str]:
        """The title of a figure's block, and the figure in words.

        >>> feature_set("pitch").describe(26)
        ('intervals', '+2')
        """
        place, code = divmod(key, 1 << CODE_BITS)
        block = self.blocks[place]
        # The first-order table is read in semitones above the tonic, as the edges of its graph are.
        view = view_named(None if self.is_first_order else block.view)
        return block.title, view.in_words(block.values_of(code))


def blocks_of(view: str, figures: Figures, alphabet: range, lines: BlockLines | None = None) -> list[Block]:
    """A block for each length of some figures. `alphabet` is the view's, and counts only if they have no limit."""
    values = alphabet if figures.limit is None else range(-figures.limit, figures.limit + 1)
    blocks = [
        Block(
            title=figures.title,
            view=view,
            lines=lines or figures.lines,
            length=length,
            reach=figures.reach,
            lowest=values.start,
            highest=values.stop - 1,
            clipped=figures.limit is not None,
            weight=_WEIGHT_OF_ENSEMBLE if (lines or figures.lines) == "ensemble" else 1.0,
        )
        for length in sorted(set(figures.lengths))
    ]
    for block in blocks:
        if not block.fits_a_key:
            raise MelographError(
                f"the classifier cannot count runs of {block.length} of the {block.n_values:,} values of the view "
                f"{view}: a run needs at least one value and at most {CODE_BITS} bits. "
                "Give its Figures other lengths, or a lower limit"
            )
    return blocks


def _registered_blocks(*, pitch_only: bool) -> list[Block]:
    """The melody's blocks under the views that see nothing but its pitches, or under all the others."""
    blocks = []
    for view in VIEWS.values():
        if view.figures is not None and view.pitch_only == pitch_only:
            blocks += blocks_of(view.name, view.figures, view.alphabet)
    return blocks


def feature_set(name: Features) -> FeatureSet:
    """What a choice of `features` stands for, with the views that are registered now.

    >>> feature_set("full").blocks[0].title
    'intervals'
    """
    check_choice("features", name, get_args(Features))
    if name == "first-order":
        return FIRST_ORDER

    blocks = _registered_blocks(pitch_only=True)
    for view, figures in _IN_EVERY_PART.items():
        blocks += blocks_of(view, figures, VIEWS[view].alphabet, "parts")
    if name == "full":
        blocks += _registered_blocks(pitch_only=False)
        for view, figures in _IN_AN_ENSEMBLE.items():
            blocks += blocks_of(view, figures, VIEWS[view].alphabet, "ensemble")
    return FeatureSet(name, tuple(blocks))


FIRST_ORDER = FeatureSet("first-order", tuple(blocks_of("degree", Figures("degrees", (2,)), range(12))))
TUNE = FeatureSet("tune", tuple(blocks_of("interval", _OF_A_TUNE, VIEWS["interval"].alphabet)))
