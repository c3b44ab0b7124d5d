"""What symusic does not report of a MIDI file: its layout, its drum channels and karaoke text.

Most files need only their header read. The few that choose drum kits or hold karaoke are walked event by event,
and changed so that symusic reads them rightly.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from melograph._util.errors import ReadError
from melograph.io.text import decode

DRUM_CHANNEL = 9
_NOTE_ON = 0x90
_CONTROL = 0xB0
_PROGRAM = 0xC0
_PRESSURE = 0xD0
_SYSEX = 0xF0
_META = 0xFF
_TEXT = 0x01
_TRACK_NAME = 0x03
_LYRIC = 0x05
_LONGEST_NAME = 0x7F  # in bytes, so that its length takes one
_PORT = 0x21
_RECORDS = {_TEXT: "remarks", 0x02: "rights", _TRACK_NAME: "sequence_name"}

# Values of bank select (controller 0).
_GM2_DRUMS = 120
_GM2_MELODIC = 121
_XG_KITS = (126, 127)
_NO_KIT_ON_DRUM_CHANNEL = bytes((_CONTROL + DRUM_CHANNEL, 0, 0))
_MOST_RUNNING_CONTROLLERS = 16
_IS_CONTROL = np.arange(256) & 0xF0 == _CONTROL
# The bank's other half (controller 32), or a program.
_GOES_ON_CHOOSING = (np.arange(256) == 32) | (np.arange(256) & 0xF0 == _PROGRAM)
_XG_ON = re.compile(rb"\x43[\x10-\x1f]\x4c\x00\x00\x7e\x00")
_XG_PART_MODE = re.compile(rb"\x43[\x10-\x1f]\x4c\x08([\x00-\x0f])\x07([\x00-\x05])")
_GS_RESET = re.compile(rb"\x41[\x00-\x7f]\x42\x12\x40\x00\x7f\x00")
_GS_RHYTHM_PART = re.compile(rb"\x41[\x00-\x7f]\x42\x12\x40([\x10-\x1f])\x15([\x00-\x02])")
# GS numbers its parts with the drums first.
_GS_CHANNELS = (DRUM_CHANNEL, *range(DRUM_CHANNEL), *range(DRUM_CHANNEL + 1, 16))
# A karaoke file says what it is in its first events.
_KARAOKE = re.compile(rb"\xff\x01.@[KLT]", re.DOTALL)
_KARAOKE_WITHIN = 2048


class Layout(NamedTuple):
    """A file's format (0, 1 or 2), its division of time as the header gives it, and its tracks' events."""

    format: int
    division: int
    tracks: list[bytes]


class PartMode(NamedTuple):
    """Whether a channel plays a drum kit."""

    channel: int
    is_drums: bool


# An event's tick, its status, its type if it is a meta event, and where its data starts and stops.
Event = tuple[int, int, int, int, int]


def layout_of(data: bytes) -> Layout:
    """Cut a file into its tracks. A longer header and chunks of other kinds are allowed, and passed over."""
    start = data.find(b"MThd", 0, 256)  # RIFF and MacBinary put a wrapper first
    if start < 0 or len(data) < start + 14:
        raise ReadError("not a MIDI file: it has no MThd header")
    promised = int.from_bytes(data[start + 10 : start + 12])
    tracks: list[bytes] = []
    at = start + 8 + int.from_bytes(data[start + 4 : start + 8])
    while at + 8 <= len(data) and len(tracks) < promised:
        stop = at + 8 + int.from_bytes(data[at + 4 : at + 8])
        if data.startswith(b"MTrk", at):
            if stop > len(data):
                raise ReadError(f"a damaged MIDI file: track {len(tracks) + 1} is cut short")
            tracks.append(data[at + 8 : stop])
        at = stop
    if len(tracks) < promised:
        raise ReadError(f"a damaged MIDI file: it has {len(tracks)} of its {promised} tracks")
    return Layout(data[start + 9], int.from_bytes(data[start + 12 : start + 14]), tracks)


def _quantity(track: bytes, at: int) -> tuple[int, int]:
    """A variable-length number of up to four bytes, and the place after it."""
    value = 0
    for at in range(at, min(at + 4, len(track))):  # noqa: B020 - the place moves on with each byte
        value = value << 7 | track[at] & 0x7F
        if track[at] < 0x80:
            break
    return value, at + 1


def events_of(track: bytes) -> Iterator[Event]:
    """A track's events, up to the first that is damaged."""
    at = tick = running = 0
    while at < len(track) - 2:
        if track[at] < 0x80:
            tick += track[at]
            at += 1
        else:
            delay, at = _quantity(track, at)
            tick += delay
        status = running
        if at < len(track) and track[at] >= 0x80:
            status = track[at]
            at += 1
        kind = 0
        if status < _SYSEX:
            running = status
            size = 1 if status & 0xF0 in (_PROGRAM, _PRESSURE) else 2
        else:
            if status == _META and at < len(track):
                kind = track[at]
                at += 1
            size, at = _quantity(track, at)
        if not status or at + size > len(track):
            return
        yield tick, status, kind, at, at + size
        at += size


def header_records(first_track: bytes) -> Iterator[tuple[str, str]]:
    """The texts that open a file, such as its name and copyright."""
    at = 0
    while first_track.startswith(b"\x00\xff", at) and at + 3 < len(first_track):
        kind = first_track[at + 2]
        size, at = _quantity(first_track, at + 3)
        if kind in _RECORDS:
            # These are mostly ASCII with one copyright sign, from which no encoding can be told.
            yield _RECORDS[kind], first_track[at : at + size].decode(errors="replace").replace("\0", "")
        at += size


def may_choose_kits(data: bytes) -> bool:
    """A quick look for bytes that could move the drums from their usual channel, or a melody onto it."""
    is_xg = False
    at = data.find(_SYSEX)
    while at >= 0:
        # The message follows its length, which is one byte for all of these.
        if (mode := _part_mode(data, at + 2)) and mode.is_drums != (mode.channel == DRUM_CHANNEL):
            return True
        is_xg = is_xg or _XG_ON.match(data, at + 2) is not None
        at = data.find(_SYSEX, at + 1)
    # A single byte is found far faster than several, and bounds the search for them.
    last_drum_control = data.rfind(_CONTROL + DRUM_CHANNEL) if is_xg else -1
    if last_drum_control >= 0 and data.find(_NO_KIT_ON_DRUM_CHANNEL, 0, last_drum_control + 3) >= 0:
        return True

    # A bank select is a status or a delay, controller 0, the bank, a delay, and mostly the rest of the choice.
    values = np.frombuffer(data, np.uint8)
    # Read as signed bytes, only banks 120 to 127 are that high.
    (places,) = ((values[1:-3] == 0) & (values.view(np.int8)[2:-2] >= _GM2_DRUMS)).nonzero()
    is_choice = _IS_CONTROL.take(values.take(places)) | _GOES_ON_CHOOSING.take(values[4:].take(places))
    for at in places[is_choice].tolist():
        channel = _controlled_channel(data, at)
        kits = (_GM2_MELODIC,) if channel == DRUM_CHANNEL else (_GM2_DRUMS, *_XG_KITS)
        if channel is not None and data[at + 2] in kits:
            return True
    return False


def _part_mode(data: bytes, at: int) -> PartMode | None:
    """What a GS or XG system message at a place makes of a channel, if that is its subject."""
    if part := _GS_RHYTHM_PART.match(data, at):
        return PartMode(_GS_CHANNELS[part[1][0] & 0x0F], part[2] != b"\0")
    if part := _XG_PART_MODE.match(data, at):
        return PartMode(part[1][0], part[2] != b"\0")
    return None


def _controlled_channel(data: bytes, at: int) -> int | None:
    """The channel of a controller's status at a place, or a few short events before it under running status."""
    for start in range(at, max(at - 3 * _MOST_RUNNING_CONTROLLERS, 0), -3):
        if data[start] >= 0x80:
            is_run = _IS_CONTROL[data[start]] and data[start + 1 : at + 1].isascii()
            return data[start] & 0x0F if is_run else None
    return None


def without_drums(tracks: list[bytes]) -> list[bytes]:
    """The tracks with each drum's note-on made a note-off, so that whatever sounds is pitched."""
    events = [list(events_of(track)) for track in tracks]
    modes = _drum_modes(tracks, events)
    changed = []
    for track, own_events in zip(tracks, events, strict=True):
        data = bytearray(track)
        port = 0
        for tick, status, kind, start, stop in own_events:
            if status == _META and kind == _PORT and stop > start:
                port = track[start]
            elif status & 0xF0 == _NOTE_ON:
                channel = status & 0x0F
                changes = modes.get((port, channel), [])
                latest = bisect_right(changes, tick, key=lambda change: change[0])
                if changes[latest - 1][1] if latest else channel == DRUM_CHANNEL:
                    data[start + 1] = 0
        changed.append(bytes(data))
    return changed


def _drum_modes(
    tracks: list[bytes], events: list[list[Event]]
) -> dict[tuple[int, int], list[tuple[int, bool]]]:
    """For each port and channel, the ticks at which it becomes a drum kit or stops being one."""
    is_xg = any(_XG_ON.search(track) for track in tracks)
    # Under GS, banks 126 and 127 hold the melodic sounds of older Roland modules.
    is_gs = not is_xg and any(_GS_RESET.search(track) for track in tracks)
    modes = defaultdict(list)
    for track, own_events in zip(tracks, events, strict=True):
        port = 0
        for tick, status, kind, start, stop in own_events:
            if status == _META and kind == _PORT and stop > start:
                port = track[start]
            elif status == _SYSEX and (mode := _part_mode(track, start)):
                modes[port, mode.channel].append((tick, mode.is_drums))
            elif status & 0xF0 == _CONTROL and track[start] == 0:
                bank = track[start + 1]
                if bank == _GM2_DRUMS or (bank in _XG_KITS and not is_gs):
                    modes[port, status & 0x0F].append((tick, True))
                elif bank == _GM2_MELODIC or is_xg:
                    modes[port, status & 0x0F].append((tick, False))
    return {channel: sorted(changes, key=lambda change: change[0]) for channel, changes in modes.items()}


def with_name_in_utf8(track: bytes) -> bytes:
    """A track with its name as symusic expects it. The format names no encoding, and older files have their system's."""
    for _, status, kind, start, stop in events_of(track):
        if status == _META and kind == _TRACK_NAME and stop - start <= _LONGEST_NAME:
            name = decode(track[start:stop]).encode()[:_LONGEST_NAME]
            return track[: start - 1] + bytes([len(name)]) + name + track[stop:]
    return track


def is_karaoke(data: bytes) -> bool:
    """Whether a file keeps its syllables in text events, as `.kar` files do."""
    return data.find(b"@", 0, _KARAOKE_WITHIN) >= 0 and _KARAOKE.search(data, 0, _KARAOKE_WITHIN) is not None


def with_text_as_lyrics(track: bytes) -> bytes:
    """A karaoke track with its syllables as lyric events. Texts that begin with @ are its header."""
    data = bytearray(track)
    for _, status, kind, start, stop in events_of(track):
        if status == _META and kind == _TEXT and 0 < stop - start < 0x80 and track[start : start + 1] != b"@":
            data[start - 2] = _LYRIC
    return bytes(data)
