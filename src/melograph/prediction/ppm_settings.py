"""The options of prediction by partial matching, with IDyOM's defaults."""

from dataclasses import dataclass, replace
from math import isfinite
from typing import Any, get_args

import numpy as np

from melograph._util.errors import UsageError, check_choice
from melograph.choices import Escape, LinesName, Memory, Target
from melograph.features.melodies import melody_lines
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.prediction.hearing import N_PITCHES
from melograph.prediction.tree import DEEPEST


@dataclass(frozen=True)
class PPM:
    """The options of one memory.

    Parameters
    ----------
    escape : "a", "b", "c", "d" or "ax"
        The weight with which a context defers to a shorter one: 1 (a); the number of symbols that it has seen (c), with
        1 taken from each count (b); half that number, with a half taken from each count (d); or one more than the
        number of symbols seen only once (ax).
    order : int, optional
        The longest context, in notes. None is PPM*, with contexts of up to 100.
    interpolated : bool
        Add up what every context says of a symbol. False backs off: only the longest that has seen it speaks.
    update_exclusion : bool
        Count a symbol in a context only if no longer one had seen it.
    exclusion : bool
        Leave the symbols that a longer context has seen out of a shorter one's total.

    Examples
    --------
    >>> PPM("d", order=2).interpolated
    True
    """

    escape: Escape = "c"
    order: int | None = None
    interpolated: bool = True
    update_exclusion: bool = False
    exclusion: bool = True

    def __post_init__(self) -> None:
        check_choice("escape", self.escape, get_args(Escape))
        if self.order is not None and self.order not in range(DEEPEST):
            raise UsageError(f"a PPM order must be from 0 to {DEEPEST - 1}, not {self.order}")


_USUAL: dict[str, Any] = {
    "long": PPM(),
    "short": PPM("ax", update_exclusion=True),
    "bias": 7,
    "alphabet": None,
}


def idle_settings(memory: str, target: str) -> list[str]:
    """The fields of `PPMSettings` that can have no effect with this memory and target."""
    is_idle = {
        "long": memory == "short",
        "short": memory.startswith("long"),
        "bias": not memory.startswith("both"),
        "alphabet": target == "onset",
    }
    return [name for name in is_idle if is_idle[name]]


@dataclass(frozen=True)
class PPMSettings:
    """The options of the ppm predictor. One that its memory or target would leave idle is refused.

    Parameters
    ----------
    memory : "long", "long+", "short", "both" or "both+"
        The corpus, the piece so far, or their geometric mean. With "+", the long-term memory also learns the piece.
    target : "pitch", "onset" or "both"
        What is predicted. An onset is the time since the last one. The information of the two adds.
    long, short : PPM
        The options of each memory. `PPMSettings.of` changes both alike.
    bias : float
        In the mean of both memories, each is weighted by its relative entropy to the power -`bias`.
    alphabet : tuple of int, optional
        The MIDI pitches that can occur. By default, those of the training melodies and one more symbol for all the
        rest, so that no value depends on a later note. IDyOM takes every pitch of the data set.
    keep_duplicates : bool
        Let a training melody that equals the one predicted count, as IDyOM does.

    Examples
    --------
    >>> PPMSettings("long", long=PPM(order=2)).long.order
    2
    """

    memory: Memory = "both+"
    target: Target = "pitch"
    long: PPM = _USUAL["long"]
    short: PPM = _USUAL["short"]
    bias: float = _USUAL["bias"]
    alphabet: tuple[int, ...] | None = None
    keep_duplicates: bool = False

    def __post_init__(self) -> None:
        check_choice("memory", self.memory, get_args(Memory))
        check_choice("target", self.target, get_args(Target))
        if not isfinite(self.bias):
            raise UsageError(f"`bias` must be a number, not {self.bias}")
        if self.alphabet is not None:
            if not len(self.alphabet) or any(pitch not in range(N_PITCHES) for pitch in self.alphabet):
                raise UsageError("`alphabet` must list MIDI pitches, from 0 to 127")
            # One form, so that settings which mean the same are equal.
            object.__setattr__(self, "alphabet", tuple(sorted(set(map(int, self.alphabet)))))

        for name in idle_settings(self.memory, self.target):
            if getattr(self, name) != _USUAL[name]:
                cause = f"target={self.target}" if name == "alphabet" else f"memory={self.memory}"
                raise UsageError(f"`{name}` has no effect with `{cause}`")

    @property
    def targets(self) -> tuple[str, ...]:
        """Each thing that is predicted: "pitch", "onset", or those two."""
        return ("pitch", "onset") if self.target == "both" else (self.target,)

    @classmethod
    def of(cls, *, memory: Memory = "both+", target: Target = "pitch", **each: Any) -> "PPMSettings":
        """The usual settings, with some options of `PPM` changed in every memory that is used.

        Parameters
        ----------
        memory, target : str
            As in `PPMSettings`.
        **each
            Any of `escape`, `order`, `interpolated`, `update_exclusion` and `exclusion`.

        Returns
        -------
        PPMSettings

        Examples
        --------
        >>> settings = PPMSettings.of(order=2)
        >>> settings.long.order, settings.short.order, settings.short.escape
        (2, 2, 'ax')
        """
        used = [name for name in ("long", "short") if name not in idle_settings(memory, target)]
        return cls(memory, target, **{name: replace(_USUAL[name], **each) for name in used})

    def as_idyom(self, *corpora: CorpusLike, lines: LinesName | None = None) -> "PPMSettings":
        """With IDyOM's two conventions: every pitch of the data is expected, and duplicates count.

        Parameters
        ----------
        *corpora : Corpus, path or table
            All that will be learned from or predicted.
        lines : "melody", "voices" or "parts", optional
            As in `surprisal`.

        Returns
        -------
        PPMSettings

        Examples
        --------
        >>> import polars as pl
        >>> PPMSettings().as_idyom(pl.DataFrame({"pitch": [64, 60, 64], "onset": [0, 1, 2]})).alphabet
        (60, 64)
        """
        if not corpora:
            raise UsageError("IDyOM's conventions need the corpora whose pitches are the alphabet")
        if self.target == "onset":
            return replace(self, keep_duplicates=True)
        pitches = np.concatenate([melody_lines(as_corpus(corpus), lines).pitch for corpus in corpora])
        return replace(self, alphabet=tuple(np.unique(pitches).tolist()), keep_duplicates=True)
