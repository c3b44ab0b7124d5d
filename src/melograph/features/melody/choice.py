"""From the network's scores to one note at a time.

A song's melody is its tune, which rests during the interludes. In music for instruments alone it is whichever line
leads for the moment. The network scores both, and each piece gets one or the other throughout.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from melograph._util.arrays import Array, changes
from melograph.corpus.corpus import Corpus
from melograph.features.melody.band import is_band, lead_track
from melograph.features.melody.network import LEADING, SONG, TUNE, log_odds, shipped_weights
from melograph.features.melody.texture import Texture, notes_of, texture_of, top_notes
from melograph.theory.instruments import PROGRAMS

# The notes of so many pieces are copied at once.
_PIECES_AT_ONCE = 256
# A piece is a song only on these log-odds, since it is worse to lose a solo's melody than to gain a song's interludes.
_SONG_ODDS = 2.0
# Nor is it one if over this share of its notes begin in long rests of the tune. Few songs come near that.
_MOST_INTERLUDE = 0.4
_MOST_BAND_INTERLUDE = 0.6  # a band plays longer introductions and solos
_LONG_REST = 24  # in mean steps: about three bars
# The network learned what a song is from whole songs, and cannot tell from fewer notes than this.
_SHORTEST_SONG = 100
# Log-odds above which a note is taken. F1 peaks a little below even odds.
_LEAST_ODDS = -0.3
# A line is nearly a track if the track has the first share of its notes, and it has the second of the track's.
_NEARLY = 0.85
_MOST_OF_A_TRACK = 0.7
_MOST_DOUBLINGS = 3
_KEYBOARDS = (
    *range(PROGRAMS["piano"], PROGRAMS["celesta"]),
    *range(PROGRAMS["drawbar organ"], PROGRAMS["accordion"]),
)


def melody_rows(corpus: Corpus, pieces: Array) -> Array:
    """The rows of `corpus.notes` that are the melodies of some pieces, piece by piece and in time order."""
    weights = shipped_weights()
    rows = []
    with threadpool_limits(1):  # threads only slow down matrices this small
        for start in range(0, len(pieces), _PIECES_AT_ONCE):
            numbers = pieces[start : start + _PIECES_AT_ONCE]
            some = corpus[numbers]
            for number, notes, is_solo in zip(numbers, notes_of(some), _keyboard_scores(some), strict=True):
                texture = texture_of(notes)
                own_rows = corpus.notes.offsets[number] + texture.order
                programs = corpus.notes["instrument"][own_rows]
                rows.append(own_rows[choose(texture, log_odds(texture, weights), programs, is_solo=is_solo)])
    return np.concatenate(rows)


def _keyboard_scores(corpus: Corpus) -> Array:
    """Whether each piece is written on staves that are all for keyboard.

    A MIDI file's programs prove nothing, since piano is their default.
    """
    notes = corpus.notes
    n_parts = np.bincount(notes.owners[changes(notes.owners, notes["part"])])
    n_other_notes = np.bincount(notes.owners, ~np.isin(notes["instrument"], _KEYBOARDS))
    is_solo: Array = (n_parts > 1) & (n_other_notes == 0) & ~corpus.pieces["performed"].to_numpy()
    return is_solo


def choose(texture: Texture, odds: Array, programs: Array, *, is_solo: bool = False) -> Array:
    """The places in a texture of its melody's notes: at most one in each step, and at least one in all.

    `odds` is what `log_odds` gives, and `programs` has each note's instrument. `is_solo` says that the piece is known
    not to be a song.
    """
    if not is_solo and len(odds) >= _SHORTEST_SONG and odds[:, SONG].mean() > _SONG_ODDS:
        if is_band(texture, programs):
            track = lead_track(texture, odds[:, LEADING], programs)
            if _interlude_share(texture, track) <= _MOST_BAND_INTERLUDE:
                return track
        tune = _best_of_steps(texture.step, odds[:, TUNE])
        if _interlude_share(texture, tune) <= _MOST_INTERLUDE:
            return _whole_track(texture, tune)
    return _whole_track(texture, _best_of_steps(texture.step, odds[:, LEADING]))


def _whole_track(texture: Texture, line: Array) -> Array:
    """In place of a played line that is nearly one track of several, exactly that track's top notes."""
    if not texture.step_seconds or len(texture.part_traits) == 1:
        return line
    # Pitch classes are compared, since a line may wander between two tracks that double the tune in octaves.
    class_in_line = np.full(texture.step[-1] + 1, -1)
    class_in_line[texture.step[line]] = texture.pitch[line] % 12
    agrees = texture.pitch % 12 == class_in_line[texture.step]
    taken = np.bincount(texture.part[line])
    for part in np.argsort(-taken, kind="stable")[:_MOST_DOUBLINGS]:
        tops = top_notes(texture, part)
        n_shared = np.count_nonzero(agrees[tops])
        if n_shared >= _NEARLY * len(line) and n_shared >= _MOST_OF_A_TRACK * np.sum(texture.part == part):
            return tops
    return line


def _best_of_steps(step: Array, odds: Array) -> Array:
    """The likeliest note of each step, if it is likely enough. Failing any, the likeliest of all."""
    likely = np.flatnonzero(odds > _LEAST_ODDS)
    if not len(likely):
        return np.array([odds.argmax()])
    best_first = likely[np.lexsort((-odds[likely], step[likely]))]
    best: Array = best_first[changes(step[best_first])]
    return best


def _interlude_share(texture: Texture, line: Array) -> float:
    """The share of all notes that begin in long rests of a line."""
    onset = texture.step_onset
    rest_starts = np.append(0, np.maximum.accumulate(texture.end[line]))
    rest_stops = np.append(onset[line], texture.end.max())
    rest = np.searchsorted(onset[line], onset, "right")
    is_long = rest_stops - rest_starts > _LONG_REST
    return float(np.mean(is_long[rest] & (onset >= rest_starts[rest])))
