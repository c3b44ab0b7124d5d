"""The track that has the tune in a band's MIDI file.

The network learned from at most a few tracks, and among a dozen its line wanders into riffs and the bass. A band's
arranger gives the tune a track of its own, so here the network only has a vote on which that is.
"""

import numpy as np

from melograph._util.arrays import Array
from melograph.features.melody.texture import Texture, top_notes
from melograph.theory.instruments import PROGRAMS

_FEWEST_TRACKS = 4
# Guitars, basses and synthesisers tell a band from an orchestra, whose melody does pass from track to track.
_BAND_INSTRUMENTS = (
    *range(PROGRAMS["guitar"], PROGRAMS["violin"]),
    *range(PROGRAMS["square lead"], PROGRAMS["sitar"]),
)
# What arrangers put in a singer's place: free reeds, solo strings, voices, brass, woodwind and lead synthesisers.
_SINGING_INSTRUMENTS = (
    *range(PROGRAMS["accordion"], PROGRAMS["guitar"]),
    *range(PROGRAMS["violin"], PROGRAMS["double bass"]),
    *range(PROGRAMS["choir"], PROGRAMS["orchestra hit"]),
    *range(PROGRAMS["trumpet"], PROGRAMS["new age pad"]),
)
# A track counts as playing for at most this long after each note begins.
_BREATH_SECONDS = 2
# Added to each track's share of the time, so that it has a logarithm.
_LEAST_SHARE = 0.02


def is_band(texture: Texture, programs: Array) -> bool:
    """Whether a piece is played by a band. `programs` has the instrument of each note of the texture."""
    if not texture.step_seconds or len(texture.part_traits) < _FEWEST_TRACKS:
        return False
    names_no_instruments = (programs == programs[0]).all()
    return bool(names_no_instruments or np.isin(programs, _BAND_INSTRUMENTS).any())


def lead_track(texture: Texture, leading_odds: Array, programs: Array) -> Array:
    """The places in a band's texture of the top notes of the track that is most like a tune.

    Parameters
    ----------
    texture : Texture
    leading_odds : array of float, shape (notes,)
        The network's log odds that each note leads.
    programs : array of int, shape (notes,)
    """
    leads = (1 + np.tanh(leading_odds / 2)) / 2  # the logistic function, which this way cannot overflow
    sings = np.isin(programs, _SINGING_INSTRUMENTS)
    sizes = np.bincount(texture.part)
    tracks = [top_notes(texture, part) for part in range(len(sizes))]

    # The five signs count alike. Weights fitted to songs came out nearly equal, and did no better.
    likeness = []
    for tops, size in zip(tracks, sizes, strict=True):
        single_notes = len(tops) / size
        presence = np.log(_share_of_time(texture, tops) + _LEAST_SHARE)
        octaves_down = max(texture.mean_pitch - texture.pitch[tops].mean(), 0) / 12
        likeness.append(leads[tops].mean() + sings[tops].mean() + single_notes + presence - octaves_down)
    return tracks[int(np.argmax(likeness))]


def _share_of_time(texture: Texture, line: Array) -> float:
    """The share of a piece's length in which a line is playing."""
    gaps = np.diff(texture.step_onset[line])
    playing = np.minimum(gaps, _BREATH_SECONDS / texture.step_seconds).sum()
    return float(playing / texture.end.max())
