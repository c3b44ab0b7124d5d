"""What is known when a note begins, as the inputs of the network that hears all the voices.

A note's cues come from its own place and length, and from the notes that began strictly before it. A *fact* is one of a
few values, such as a length. A *tone* is a pitch class in a role, such as the bass of the last beat, which the network
hears as an interval from each pitch that could come. Saved models rest on this very layout.
"""

from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array, changes
from melograph._util.jit import helper, kernel
from melograph.features.melodies import NO_KEY, Melodies

# A voice's first note is counted from this pitch, and any other from the note before.
_USUAL_PITCH = 62
# So many voices on either side are heard, beside the top and the bass.
_NEIGHBOURS = 3
_OWN_NOTES = 5
_OWN_MOVES = 3
# The bass is heard at so many beats back, and the whole chord at the second number.
_BASSES = 4
_CHORDS = 2
# A pitch class is sounding, or last sounded within so many beats.
_AGES = (0, 2, 6, 32)
# The end of the last phrase is looked for among so many notes.
_LONGEST_PHRASE = 64
# A run of moves is looked for among so many earlier notes of all voices, and counted up to so many moves.
_NOTES_SEARCHED = 600
LONGEST_ECHO = 8
_WITH_SAME_HARMONY, _IN_OWN_VOICE, IN_OTHER_VOICE = range(3)
_N_ECHOES = 3

# The most facts and tones of a note, the values of all facts together, and the roles of tones.
_MOST_FACTS = 40
_MOST_TONES = 96
N_VALUES = 800
N_ROLES = 76
NO_CUE = -1
# Where the roles of each kind begin. Another voice is the top, the bass, above or below, and has six roles as each.
_OWN = 0
_KEY = 12
_OTHERS = 16
_HARMONY = 40
_AGE = 48
_ECHO = 52
_TOP, _BASS, _ABOVE, _BELOW = range(4)
_ENDED, _HELD, _PASSING, _ONE_BEFORE, _TWO_BEFORE, _CADENCE = range(6)


class Cues(NamedTuple):
    """The inputs for some notes.

    Attributes
    ----------
    facts : array of int, shape (notes, facts)
        Values below `N_VALUES`, filled up with `NO_CUE`.
    tones : array of int, shape (notes, tones)
        12 times a role, plus the semitones above the reference; filled up likewise. The first is the reference.
    reference, voice : array of int, shape (notes,)
        The pitch from which the move is counted, and the voice's number from the top.
    echo_pitch, echo_length : array of int, shape (notes, 3)
        The pitch that would follow, and the moves that agree so far, by the best earlier passage: in this voice with
        the same notes around it; in this voice; and in another.
    """

    facts: Array
    tones: Array
    reference: Array
    voice: Array
    echo_pitch: Array
    echo_length: Array

    def at(self, notes: Array) -> "Cues":
        """Those of some notes."""
        return Cues(*(column[notes] for column in self))


class _Notes(NamedTuple):
    pitch: Array
    onset: Array
    duration: Array
    in_bar: Array
    bar_length: Array
    beat_length: Array
    phrase_end: Array
    key: Array


def cues_of(melodies: Melodies) -> Cues:
    """The cues of every note. The voices of a piece lie together, from the top down."""
    n_notes = len(melodies.notes)
    first_voices = np.flatnonzero(changes(melodies.ids.rle_id().to_numpy()))
    piece_offsets = np.append(first_voices, len(melodies))
    piece = np.repeat(np.arange(len(first_voices)), np.diff(piece_offsets))[melodies.notes.owners]
    by_time = np.lexsort((melodies.notes["onset"], piece))
    found = Cues(
        facts=np.full((n_notes, _MOST_FACTS), NO_CUE, np.int16),
        tones=np.full((n_notes, _MOST_TONES), NO_CUE, np.int16),
        reference=np.zeros(n_notes, np.int64),
        voice=np.zeros(n_notes, np.int64),
        echo_pitch=np.zeros((n_notes, _N_ECHOES), np.int64),
        echo_length=np.zeros((n_notes, _N_ECHOES), np.int64),
    )
    notes = _Notes(*(melodies.notes[name] for name in _Notes._fields))
    _hear(notes, melodies.notes.offsets, melodies.notes.owners, piece_offsets, by_time, found)
    return found


class _Pen(NamedTuple):
    """Where one note's cues are written. `place` holds the facts so far, the next fact's first value, and the tones."""

    facts: Array
    tones: Array
    place: Array
    reference: int


@helper
def _fact(pen: _Pen, value: int, n_values: int) -> None:
    """Add the next fact. A negative value is none."""
    if value >= 0:
        pen.facts[pen.place[0]] = pen.place[1] + min(value, n_values - 1)
        pen.place[0] += 1
    pen.place[1] += n_values


@helper
def _tone(pen: _Pen, role: int, pitch: int) -> None:
    pen.tones[pen.place[2]] = 12 * role + (pitch - pen.reference) % 12
    pen.place[2] += 1


@helper
def _length_class(length: int, beat: int) -> int:
    """From 0 to 7: under a quarter of a beat, a quarter, a half, three quarters, one, one and a half, two, and more."""
    quarters = 4 * length // beat
    return quarters if quarters <= 4 else 5 + (quarters >= 8) + (quarters >= 12)


@helper
def _move_class(notes: _Notes, note: int, start: int) -> int:
    """From 0 to 24, for the move to a note of the voice that begins at `start`; negative if there is none."""
    return min(max(notes.pitch[note] - notes.pitch[note - 1], -12), 12) + 12 if note > start else -1


@helper
def _last_cadence(notes: _Notes, note: int, start: int) -> int:
    """The latest note up to this one that ends a phrase; before `start` if there is none."""
    for earlier in range(note, max(start, note - _LONGEST_PHRASE) - 1, -1):
        if notes.phrase_end[earlier]:
            return earlier
    return start - 1


@helper
def _own_cues(pen: _Pen, notes: _Notes, note: int, start: int, voice: int, beat: int) -> None:
    """The note's place and length, its key if that is stated, and its voice's latest notes."""
    _tone(pen, _OWN, pen.reference)
    _tone(pen, _OWN + 1 + min(voice, 3), pen.reference)
    for back in range(2, _OWN_NOTES + 1):
        if note - back >= start:
            _tone(pen, _OWN + 3 + back, notes.pitch[note - back])
    cadence = _last_cadence(notes, note - 1, start)
    if cadence >= start:
        _tone(pen, _OWN + 9, notes.pitch[cadence])
    if note > start:
        _tone(pen, _OWN + 10, notes.pitch[start])
    if notes.key[note] != NO_KEY:
        _tone(pen, _KEY + notes.key[note] // 12, notes.key[note])

    _fact(pen, voice, 5)
    _fact(pen, pen.reference // 2, 64)
    _fact(pen, notes.key[note] // 12 + 1, 4)
    _fact(pen, _length_class(notes.duration[note], beat), 8)
    _fact(pen, notes.phrase_end[note], 2)
    _fact(pen, 4 * (notes.in_bar[note] % beat) // beat, 4)
    _fact(pen, min(notes.bar_length[note] // beat, 5) * 6 + min(notes.in_bar[note] // beat, 5), 36)
    _fact(pen, notes.onset[note] // (2 * beat), 32)
    _fact(pen, (notes.onset[note] - notes.onset[cadence + 1]) // beat, 17)
    for earlier in range(note - 1, note - 1 - _OWN_MOVES, -1):
        _fact(pen, _move_class(notes, earlier, start), 25)
        _fact(pen, _length_class(notes.duration[earlier], beat) if earlier >= start else -1, 8)


@helper
def _neighbour_facts(pen: _Pen, notes: _Notes, now: int, latest: int, start: int, beat: int) -> None:
    """Of a nearby voice that begins at `start`, and has played up to its note `latest`, if at all."""
    has_begun = latest >= start
    rest = now - notes.onset[latest] - notes.duration[latest]
    # It is held over this note, ends as this begins, is silent, or has not been heard.
    _fact(pen, (rest >= 0) + (rest > beat // 4) if has_begun else 3, 4)
    _fact(pen, min(max(notes.pitch[latest] - pen.reference, -24), 24) + 24 if has_begun else -1, 49)
    _fact(pen, _move_class(notes, latest, start), 25)
    _fact(pen, _length_class(notes.duration[latest], beat) if has_begun else -1, 8)


@helper
def _voice_tones(
    pen: _Pen, notes: _Notes, now: int, latest: int, start: int, position: int, beat: int
) -> None:
    """The latest notes of another voice, which has begun. Of the outer voices, more are remembered."""
    role = _OTHERS + 6 * position
    is_held = notes.onset[latest] + notes.duration[latest] > now
    _tone(pen, role + (_HELD if is_held else _ENDED), notes.pitch[latest])
    if not is_held and notes.in_bar[latest] % beat:
        _tone(pen, role + _PASSING, notes.pitch[latest])
    if latest > start:
        _tone(pen, role + _ONE_BEFORE, notes.pitch[latest - 1])
    if position in (_TOP, _BASS):
        if latest > start + 1:
            _tone(pen, role + _TWO_BEFORE, notes.pitch[latest - 2])
        cadence = _last_cadence(notes, latest, start)
        if cadence >= start:
            _tone(pen, role + _CADENCE, notes.pitch[cadence])


@helper
def _harmony_tones(
    pen: _Pen, notes: _Notes, starts: Array, latest: Array, time: int, beats_back: int
) -> None:
    """The lowest note that sounded at an earlier time, and if that is recent, every pitch class."""
    classes = 0
    bass = -1
    for voice in range(len(latest)):
        note = latest[voice]
        while note >= starts[voice] and notes.onset[note] > time:
            note -= 1
        if note >= starts[voice] and notes.onset[note] + notes.duration[note] > time:
            classes |= 1 << notes.pitch[note] % 12
            bass = notes.pitch[note] if bass < 0 else min(bass, notes.pitch[note])
    if bass >= 0:
        _tone(pen, _HARMONY + beats_back, bass)
    for pitch_class in range(12 if beats_back < _CHORDS else 0):
        if classes >> pitch_class & 1:
            _tone(pen, _HARMONY + _BASSES + beats_back, pitch_class)


@helper
def _echoes(
    notes: _Notes, offsets: Array, owners: Array, around: Array, note: int, earlier: Array, out: Cues
) -> None:
    """Among some `earlier` notes, those that were reached as this one is, and the pitch that each would have it take."""
    start = offsets[owners[note]]
    for model in earlier:
        its_start = offsets[owners[model]]
        length = 0
        in_full = 0
        while length < LONGEST_ECHO and note - length > start and model - length > its_start:
            ours = note - length
            theirs = model - length
            if notes.onset[ours] - notes.onset[ours - 1] != notes.onset[theirs] - notes.onset[theirs - 1]:
                break
            if (
                length
                and notes.pitch[ours] - notes.pitch[ours - 1] != notes.pitch[theirs] - notes.pitch[theirs - 1]
            ):
                break
            in_full += in_full == length and around[ours] == around[theirs]
            length += 1
        if not length:
            continue
        pitch = notes.pitch[note - 1] + notes.pitch[model] - notes.pitch[model - 1]
        for kind in range(_N_ECHOES):
            is_of_kind = (its_start != start) == (kind == IN_OTHER_VOICE)
            agreeing = in_full if kind == _WITH_SAME_HARMONY else length
            if is_of_kind and agreeing and agreeing >= out.echo_length[note, kind]:
                out.echo_length[note, kind] = agreeing
                out.echo_pitch[note, kind] = pitch


@kernel
def _hear(
    notes: _Notes, offsets: Array, owners: Array, piece_offsets: Array, by_time: Array, out: Cues
) -> None:
    place = np.zeros(3, np.int64)
    # For each note, a number for the pitches that the other voices had reached before it, as seen from its own.
    around = np.zeros(len(by_time), np.int64)
    for piece in range(len(piece_offsets) - 1):
        first = piece_offsets[piece]
        starts = offsets[first : piece_offsets[piece + 1]]
        # Each voice's latest note to have begun before now, the lowest voice so far, and when each pitch class ended.
        latest = starts - 1
        bass = -1
        ended = np.full(12, -1)
        n_heard = starts[0]
        for turn in range(starts[0], offsets[first + len(starts)]):
            note = by_time[turn]
            now = notes.onset[note]
            while notes.onset[by_time[n_heard]] < now:
                heard = by_time[n_heard]
                latest[owners[heard] - first] = heard
                bass = max(bass, owners[heard] - first)
                pitch_class = notes.pitch[heard] % 12
                ended[pitch_class] = max(ended[pitch_class], notes.onset[heard] + notes.duration[heard])
                n_heard += 1

            voice = owners[note] - first
            beat = max(notes.beat_length[note], 1)
            out.voice[note] = voice
            out.reference[note] = notes.pitch[note - 1] if note > starts[voice] else _USUAL_PITCH
            place[:] = 0
            pen = _Pen(out.facts[note], out.tones[note], place, out.reference[note])
            _own_cues(pen, notes, note, starts[voice], voice, beat)
            for other in range(voice - _NEIGHBOURS, voice + _NEIGHBOURS + 1):
                if other != voice:
                    exists = 0 <= other < len(starts)
                    _neighbour_facts(
                        pen, notes, now, latest[other] if exists else 0, starts[other] if exists else 1, beat
                    )
            for other in range(len(starts)):
                is_near = abs(other - voice) <= _NEIGHBOURS or other in (0, bass)
                if other != voice and is_near and latest[other] >= starts[other]:
                    inner = _ABOVE if other < voice else _BELOW
                    position = _TOP if other == 0 else (_BASS if other == bass else inner)
                    _voice_tones(pen, notes, now, latest[other], starts[other], position, beat)
                    around[note] = 131 * around[note] + notes.pitch[latest[other]] - pen.reference

            last_beat = now - 1 - (notes.in_bar[note] - 1) % beat
            for back in range(_BASSES):
                _harmony_tones(pen, notes, starts, latest, last_beat - back * beat, back)
            for pitch_class in range(12):
                for age in range(len(_AGES)):
                    if ended[pitch_class] >= 0 and now - ended[pitch_class] <= _AGES[age] * beat:
                        _tone(pen, _AGE + age, pitch_class)
                        break
            _echoes(
                notes,
                offsets,
                owners,
                around,
                note,
                by_time[max(n_heard - _NOTES_SEARCHED, starts[0]) : n_heard],
                out,
            )
            for kind in range(_N_ECHOES):
                if out.echo_length[note, kind]:
                    _tone(
                        pen,
                        _ECHO + LONGEST_ECHO * kind + out.echo_length[note, kind] - 1,
                        out.echo_pitch[note, kind],
                    )
