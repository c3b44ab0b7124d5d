"""Notes that a MIDI file starts and never ends.

symusic drops them, and ends each later note of that pitch at the next one's note-off. Note-offs added long
after the end of each track bring them back, and mark the pitches whose lengths must be worked out again.
"""

from typing import Any

import numpy as np
import symusic

from melograph.io.midi_events import DRUM_CHANNEL

_END_OF_TRACK = b"\xff\x2f\x00"
_LONG_AFTER = (1 << 28) - 1
_WAIT = b"\xff\x01\x00\xff\xff\xff\x7f"  # an empty text in place of the end, then the longest delay
_ALL_OFF = {
    0x90 + channel: bytes([0x80 + channel, *(byte for pitch in range(128) for byte in (pitch, 0, 0))])
    for channel in range(16)
}
_PITCHED_OFF = {note_on: off for note_on, off in _ALL_OFF.items() if note_on != 0x90 + DRUM_CHANNEL}


def _parse(tracks: list[bytes], quarter: int, note_offs: dict[int, bytes], rounds: int) -> Any:
    chunks = [b"MThd\0\0\0\6\0\1", len(tracks).to_bytes(2), quarter.to_bytes(2)]
    for track in tracks:
        if track.endswith(_END_OF_TRACK):
            offs = b"".join([off for note_on, off in note_offs.items() if note_on in track]) * rounds
            size = len(track) + len(_WAIT) + len(offs)
            chunks += (b"MTrk", size.to_bytes(4), track[:-3], _WAIT, offs, _END_OF_TRACK)
        else:
            chunks += (b"MTrk", len(track).to_bytes(4), track)
    return symusic.Score.from_midi(b"".join(chunks), sanitize_data=True)


def parse_whole(tracks: list[bytes], quarter: int, *, all_pitched: bool) -> Any:
    """A symusic score with a note for every note-on; on the drums' channel, only if it is `all_pitched`."""
    note_offs = _ALL_OFF if all_pitched else _PITCHED_OFF
    score = _parse(tracks, quarter, note_offs, 1)
    if score.end() < _LONG_AFTER:
        return score
    for rounds in (8, 64, 512, 4096):
        found = score.note_num()
        score = _parse(tracks, quarter, note_offs, rounds)
        if score.note_num() == found:
            break
    for track in score.tracks:
        notes = track.notes.numpy()
        onsets = notes["time"]
        ends = onsets + notes["duration"]
        for pitch in np.unique(notes["pitch"][ends >= _LONG_AFTER]):
            mine = notes["pitch"] == pitch
            # Each now lasts until the key is next released or struck; the last, for a beat.
            stops = np.sort(np.concatenate((ends[mine], onsets[mine])))
            stop = stops[np.searchsorted(stops, onsets[mine], "right").clip(max=len(stops) - 1)]
            notes["duration"][mine] = np.where(
                stop < _LONG_AFTER, stop - onsets[mine], score.ticks_per_quarter
            )
        track.notes = symusic.Note.from_numpy(**notes)
    return score
