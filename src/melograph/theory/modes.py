"""Naming a mode from the degrees that are heard."""

import numpy as np

from melograph._util.arrays import Array

# A church mode is named where its own degree sounds this many times as long as the one that it replaces. Music in a
# major or minor key has such degrees too, in passing and in its modulations, but less.
_PREVALENCE = 3
# It must also have this share of the sound. A raised fourth needs more, since every turn to the dominant brings one.
_LEAST_SHARE = 0.015
_LEAST_LYDIAN_SHARE = 0.06
# A scale is pentatonic if its five tones all sound, and all others together have under this share.
_STRAY_SHARE = 0.03
# The twelve scales of five and of seven notes that a chain of fifths gives, as masks of pitch classes.
_FIFTHS_APART = 7 * (np.arange(12) - np.arange(12)[:, None]) % 12
PENTATONIC_SCALES = _FIFTHS_APART < 5
DIATONIC_SCALES = _FIFTHS_APART < 7


def modes_of(time: Array, is_minor: Array) -> Array:
    """The name of each piece's mode.

    Parameters
    ----------
    time : array of float, shape (pieces, 12)
        How long each degree sounds, in semitones from the tonic.
    is_minor : array of bool, shape (pieces,)
        Whether its third is minor.

    Examples
    --------
    >>> white_notes_on_d = np.array([[1, 0, 1, 1, 0, 1, 0, 1, 0, 1, 1, 0]])
    >>> modes_of(white_notes_on_d, np.array([True])).tolist()
    ['dorian']
    """

    def prevails(degree: int, over: int, least: float = _LEAST_SHARE) -> Array:
        result: Array = time[:, degree] > np.maximum(_PREVALENCE * time[:, over], least * time.sum(axis=1))
        return result

    # A raised sixth with a raised seventh is only the melodic minor.
    is_dorian = prevails(9, over=8) & (time[:, 10] > time[:, 11])
    cases = {
        "phrygian": is_minor & prevails(1, over=2),
        "dorian": is_minor & is_dorian,
        "minor": is_minor,
        "mixolydian": prevails(10, over=11),
        "lydian": prevails(6, over=5, least=_LEAST_LYDIAN_SHARE),
    }
    return np.select(list(cases.values()), list(cases), "major")


def is_pentatonic(time: Array) -> Array:
    """Whether each row of 12 times keeps to five tones with no semitone between them.

    >>> is_pentatonic(np.array([[1, 0, 1, 0, 1, 0, 0, 1, 0, 1, 0, 0]])).tolist()
    [True]
    """
    is_complete = (time > 0) @ PENTATONIC_SCALES.T.astype(np.float32) == 5
    stray = time @ ~PENTATONIC_SCALES.T
    fits: Array = (is_complete & (stray < _STRAY_SHARE * time.sum(axis=1, keepdims=True))).any(axis=1)
    return fits


def is_diatonic(time: Array) -> Array:
    """Whether all the tones of each row of 12 times lie in one major scale."""
    fits: Array = (time @ ~DIATONIC_SCALES.T == 0).any(axis=1)
    return fits
