"""Standard MIDI files, through symusic. Nothing is quantised; repeats are already played out."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from melograph._util.arrays import Array
from melograph._util.errors import ReadError
from melograph.corpus import limits
from melograph.io import midi_events
from melograph.io.bars import FREE, Bars, is_pickup_meter
from melograph.io.beat import keeps_a_beat
from melograph.io.midi_endings import parse_whole
from melograph.io.movements import is_numbered
from melograph.io.piece import DEFAULT_QUARTER_SECONDS, Piece, Skipped, as_movements, describe, in_force
from melograph.io.staves import is_syllable

# A part is substantial if it has this share of the busiest part's notes, or sounds for half the piece.
_SUBSTANTIAL = 0.25
NAMED_MELODY = re.compile(r"\W*((main|lead) )?(m[eé]lo(dy|die|d[ií]a)?|vocals?)\W*", re.IGNORECASE)
_NAMED_VOCAL = re.compile(r"\W*((main|lead) )?vocals?\W*", re.IGNORECASE)
# Lyrics mark a part if this share of the syllables falls on its notes, to within a sixteenth of a quarter note.
_SYLLABLES_ON_NOTES = 0.6
_SYLLABLE_SLACK = 16
_INDEPENDENT_TRACKS = 2  # the format in which each track is a piece
_IN_FRAMES = 0x8000
_DROP_FRAME = 29
_MOST_MOVEMENTS = 100


@dataclass(slots=True)
class _Track:
    name: str
    program: int
    notes: dict[str, Array]
    size: int
    has_lyrics: bool = False


def read_midi(data: bytes) -> list[Piece | Skipped]:
    """The pieces of a file: one, unless its tracks are independent or markers number its movements."""
    layout = midi_events.layout_of(data)
    about: dict[str, str] = {}
    for record, text in midi_events.header_records(layout.tracks[0] if layout.tracks else b""):
        describe(about, record, text)
    chooses_kits = midi_events.may_choose_kits(data)
    if layout.format != _INDEPENDENT_TRACKS:
        groups = [layout.tracks]
    else:
        groups = [[track] for track in layout.tracks]
        about.pop("sequence_name", None)  # it names the first track alone

    pieces: list[Piece] = []
    for tracks in groups:
        if chooses_kits:
            tracks = midi_events.without_drums(tracks)
        if midi_events.is_karaoke(data):
            tracks = [midi_events.with_text_as_lyrics(track) for track in tracks]
        score = _parsed(tracks, layout.division, all_pitched=chooses_kits)
        if len(groups) == 1 or _pitched_tracks(score, chooses_kits):
            piece = piece_of(score, all_pitched=chooses_kits)
            if "\N{REPLACEMENT CHARACTER}" in "".join(piece.parts):
                tracks = [midi_events.with_name_in_utf8(track) for track in tracks]
                score = _parsed(tracks, layout.division, all_pitched=chooses_kits)
                piece = piece_of(score, all_pitched=chooses_kits)
            piece.about = about
            for movement in _movements(piece, _listed(score.markers)):
                in_frames = layout.division & _IN_FRAMES
                pieces.append(_timed_in_frames(movement, layout.division) if in_frames else movement)
    if not pieces:
        raise ReadError("it has no notes")
    return as_movements(pieces)


def _parsed(tracks: list[bytes], division: int, *, all_pitched: bool) -> Any:
    quarter = _ticks_a_second(division) if division & _IN_FRAMES else division
    try:
        return parse_whole(tracks, quarter, all_pitched=all_pitched)
    except (RuntimeError, ValueError) as error:
        cause = str(error).strip().splitlines()[0].removeprefix("MiniMidi: ").partition("!")[0]
        raise ReadError(f"a damaged MIDI file: {cause.replace('EOF', 'end of a track')}") from None


def _ticks_a_second(division: int) -> int:
    frames = 256 - (division >> 8)
    return (30 if frames == _DROP_FRAME else frames) * (division & 0xFF)


def _timed_in_frames(piece: Piece, division: int) -> Piece:
    """Under SMPTE time a tick is a fixed part of a second, whatever the tempo. A quarter note is half a second."""
    notes = {
        **piece.notes,
        **{name: 2 * piece.notes[name].astype(np.int64) for name in ("onset", "duration")},
    }
    slowed = 30 / 29.97 if 256 - (division >> 8) == _DROP_FRAME else 1
    return replace(
        piece,
        notes=notes,
        tempos=[(0, DEFAULT_QUARTER_SECONDS * slowed)],
        signatures=[(2 * at, fifths) for at, fifths in piece.signatures],
        bars=[Bars(0, 1, 4 * piece.quarter, 0, *FREE)],
        barred=False,
    )


def _listed(events: Any) -> list[Any]:
    """One of symusic's lists. A loop over it ends in a C++ exception, which costs more than most lists."""
    return [events[place] for place in range(len(events))]


def _pitched_tracks(score: Any, all_pitched: bool) -> list[_Track]:
    return [
        _Track(track.name, track.program, track.notes.numpy(), size)
        for track in _listed(score.tracks)
        if (all_pitched or not track.is_drum) and (size := track.note_num())
    ]


def piece_of(score: Any, *, all_pitched: bool = False) -> Piece:
    """A symusic score in ticks. File order means nothing in MIDI, so parts go from high to low.

    The part that lyrics mark, or one called Melody or Vocal, comes first, and slight parts come last.
    With `all_pitched`, the drums' usual channel holds notes like any other.
    """
    tracks = _pitched_tracks(score, all_pitched)
    if not tracks:
        raise ReadError("it has only drums" if score.note_num() or all_pitched else "it has no notes")
    quarter = score.ticks_per_quarter
    if quarter <= 0:
        raise ReadError("it gives no ticks to a quarter note")
    sizes = [track.size for track in tracks]
    limits.check("the number of notes", sum(sizes), limits.NOTES)
    limits.check("the number of parts", len(tracks), limits.PARTS)
    _mark_sung_track(tracks, score)
    if len(tracks) > 1:
        least = _SUBSTANTIAL * max(sizes)
        end = score.end()
        tracks.sort(key=lambda track: _rank(track, least, end), reverse=True)

    notes = _columns(tracks)
    if np.bitwise_or.reduce(notes["onset"] | notes["duration"]) < 0:  # some time has its sign bit set
        raise ReadError("a damaged MIDI file: its times overflow")
    tempos = {0: DEFAULT_QUARTER_SECONDS} | {
        t.time: t.mspq / 1e6 for t in _listed(score.tempos) if t.mspq > 0
    }
    meters = {
        s.time: (s.numerator, s.denominator)
        for s in _listed(score.time_signatures)
        if s.numerator and s.denominator
    }
    barred = keeps_a_beat(notes["onset"], quarter)
    return Piece(
        notes=notes,
        quarter=quarter,
        bars=_bars(meters, quarter) if barred else [Bars(0, 1, 4 * quarter, 0, *FREE)],
        tempos=sorted(tempos.items()),
        signatures=sorted({sign.time: sign.key for sign in _listed(score.key_signatures)}.items()),
        parts=[track.name for track in tracks],
        performed=True,
        barred=barred,
    )


def _columns(tracks: list[_Track]) -> dict[str, Any]:
    named = {"onset": "time", "duration": "duration", "pitch": "pitch", "velocity": "velocity"}
    columns: dict[str, Any] = {
        ours: _joined([track.notes[theirs] for track in tracks]) for ours, theirs in named.items()
    }
    sizes = [track.size for track in tracks]
    columns["part"] = np.arange(len(tracks), dtype=np.int16).repeat(sizes)
    columns["instrument"] = np.array([track.program for track in tracks], np.int8).repeat(sizes)
    sung = [track.has_lyrics or _NAMED_VOCAL.fullmatch(track.name) is not None for track in tracks]
    if any(sung):
        columns["sung"] = np.repeat(sung, sizes)
    return columns


def _joined(arrays: list[Array]) -> Array:
    """A piano recording is one long track, which needs no copy."""
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _mark_sung_track(tracks: list[_Track], score: Any) -> None:
    """Lyrics belong to no channel, so they go to the part whose notes they fit best, one syllable to one note."""
    lyrics = [lyric for track in _listed(score.tracks) for lyric in _listed(track.lyrics)]
    if not lyrics:
        return
    syllables = np.unique([lyric.time for lyric in lyrics if is_syllable(lyric.text)])
    if len(syllables) < 2:
        return
    slack = score.ticks_per_quarter // _SYLLABLE_SLACK
    fits = []
    for track in tracks:
        onsets = np.sort(track.notes["time"])
        met = np.searchsorted(onsets, syllables + slack, "right") > np.searchsorted(onsets, syllables - slack)
        fit = met.sum() / (len(syllables) + len(onsets)) if met.mean() >= _SYLLABLES_ON_NOTES else 0
        # Where several parts move with the words, as in a hymn, the highest has the tune.
        fits.append((round(fit, 2), track.notes["pitch"].mean()))
    if max(fits)[0] > 0:
        tracks[fits.index(max(fits))].has_lyrics = True


def _rank(track: _Track, least: float, end: int) -> tuple[bool, bool, bool, float]:
    substantial = track.size >= least or 2 * int(np.add.reduce(track.notes["duration"])) >= end
    mean_pitch = int(np.add.reduce(track.notes["pitch"], dtype=np.int32)) / track.size
    return track.has_lyrics, bool(NAMED_MELODY.fullmatch(track.name)), substantial, mean_pitch


def _bars(meters: dict[int, tuple[int, int]], quarter: int) -> list[Bars]:
    """From time signatures by their ticks. Until the first, the metre is 4/4."""
    rows: list[Bars] = []
    for at, (count, unit) in sorted(({0: (4, 4)} | meters).items()):
        number = rows[-1].number - (rows[-1].onset - at) // int(rows[-1].length) if rows else 1
        rows.append(Bars(at, number, max(4 * quarter * count // unit, 1), 0, count, unit))
    return _with_pickup(rows)


def _with_pickup(rows: list[Bars]) -> list[Bars]:
    """MIDI has no upbeats, so they are written as one short bar before the metre that follows."""
    if len(rows) < 2 or rows[1].number != 2 or (len(rows) > 2 and rows[2].number <= 3):
        return rows
    first, main = rows[:2]
    if main.onset != first.length or not is_pickup_meter((first.beats, first.unit), (main.beats, main.unit)):
        return rows
    pickup = main._replace(onset=0, number=0, lead=main.length - main.onset)
    return [pickup, *(row._replace(number=row.number - 1) for row in rows[1:])]


def _movements(piece: Piece, markers: Any) -> list[Piece]:
    """Cut at markers such as "II. Andante", where no note sounds across them."""
    if not markers:
        return [piece]
    titles = {marker.time: marker.text.strip() for marker in markers if is_numbered(marker.text.strip())}
    # A bare numeral may be a rehearsal letter or a chord.
    titles = {at: title for at, title in titles.items() if " " in title}
    if not titles or len(titles) > _MOST_MOVEMENTS:
        return [piece]
    onset = piece.notes["onset"]
    end = onset + piece.notes["duration"]
    cuts = [at for at in sorted(titles) if not ((onset < at) & (end > at)).any()]
    movements = []
    for start, stop in pairwise([0, *cuts, int(end.max()) + 1]):
        inside = (onset >= start) & (onset < stop)
        if inside.any():
            movement = _stretch(piece, start, stop, inside)
            movement.about = piece.about | ({"title": titles[start]} if start in titles else {})
            movements.append(movement)
    return movements if len(movements) > 1 else [piece]


def _stretch(piece: Piece, start: int, stop: int, inside: Array) -> Piece:
    """Some of a piece's notes, with times and bars counted from `start`."""
    notes = {name: values[inside] for name, values in piece.notes.items()}
    notes["onset"] -= start
    meters = in_force({row[0]: tuple(row[-2:]) for row in piece.bars}, start, stop)
    return replace(
        piece,
        notes=notes,
        bars=_bars({at - start: meter for at, meter in meters}, piece.quarter)
        if piece.barred
        else piece.bars,
        tempos=[(at - start, pace) for at, pace in in_force(dict(map(tuple, piece.tempos)), start, stop)],
        signatures=[
            (at - start, key) for at, key in in_force(dict(map(tuple, piece.signatures)), start, stop)
        ],
    )
