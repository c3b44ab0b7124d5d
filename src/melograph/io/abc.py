"""ABC tunes and tunebooks: headers, voices and parts. An accidental holds in every octave to the barline."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from melograph._util.errors import ReadError
from melograph.corpus import limits
from melograph.io import abc_fields as fields
from melograph.io.abc_voice import SYMBOLS, TOKEN, TOKEN_OR_SYMBOL, Voice
from melograph.io.bars import FREE
from melograph.io.draft import NOTE_WIDTH, Draft
from melograph.io.durations import WHOLE, Ticks
from melograph.io.form import Span, marks_within, play_order
from melograph.io.piece import Piece, Skipped, as_movements, describe
from melograph.io.signs import Sign
from melograph.io.staves import Clef, Staff, is_syllable
from melograph.io.text import lines_of
from melograph.theory.pitches import signature, spelled_key

_RECORDS = {
    "T": "title", "C": "composer", "R": "genre", "O": "origin", "A": "area", "B": "book", "D": "discography",
    "F": "file_url", "G": "group", "H": "history", "N": "remarks", "S": "source", "Z": "transcription",
}  # fmt: skip
_IN_FILE_HEADER = {f"{letter}:" for letter in (*_RECORDS, "L", "M", "I", "U") if letter != "T"} | {"%%"}
_NAME = re.compile(r'\b(?:name|nm)\s*=\s*(?:"([^"]*)"|(\S+))')
_COMMENT = re.compile(r'((?:[^%"\\]|\\.?|"[^"]*"|")*+)')
_PERCUSSION = re.compile(r"(?:^|\s|clef\s*=\s*)perc\b")
_SYMBOL = re.compile(r"([H-Wh-w~])\s*=\s*(.*)")
# A line such as "C:|" is music, but no note is called w, so "w:|" is a line of words.
_NOTE_LETTERS = "ABCDEFGabcdefgxyzXZ"
_NO_SHARPS = signature(0)
_TREBLE = Clef(67, 2)
_DRUM_CHANNEL = "10"


class _Tune:
    """A tune while it is read. Until its K: field it has no voice, and its fields speak for all voices."""

    def __init__(self) -> None:
        self.draft = Draft()
        self.key = _NO_SHARPS
        self.meter = FREE
        self.unit: Ticks = 0
        self.key_field = ""
        self.carry = "pitch"
        self.tempo = ""
        self.order = ""
        self.symbols = dict(SYMBOLS)
        self.token = TOKEN
        self.declared: dict[str, list[str]] = {}
        self.voices: dict[str, Voice] = {}
        self.voice: Voice | None = None
        self.score_order: list[str] = []
        # Directives for playback that came before their voice did, by its name.
        self.waiting: list[tuple[str, list[str]]] = []
        self.sections: list[tuple[str, Ticks]] = []
        self.skipping = False

    def line(self, line: str) -> None:
        if "%" in line:
            if line.startswith("%%"):
                self._directive(line[2:])
                return
            line = _COMMENT.match(line)[1]  # type: ignore[index]
        if self.skipping:
            return
        if line[1:2] == ":" and _is_field(line):
            if self.voice is None:
                self._header(line[0], line[2:].strip())
            else:
                self.field(line[0], line[2:].strip())
        elif self.voice is not None:
            self.voice.feed(self.token.findall(line), self.field)
            if "|" not in line[-4:] and line[-1:] not in "\\:]":  # song collections break lines at phrases
                self.voice.end_phrase()
            if len(self.draft.notes) > NOTE_WIDTH * limits.NOTES:
                self.draft.check_size()

    def _directive(self, text: str) -> None:
        name, *words = text.split() or [""]
        if name in ("begintext", "endtext"):
            self.skipping = name == "begintext"
        elif name == "propagate-accidentals" and words:
            self.carry = words[0]
            for voice in self.voices.values():
                voice.carry = self.carry
        elif name in ("score", "staves"):
            self.score_order = re.findall(r"[^\s(){}\[\]|*]+", " ".join(words))
        elif name == "MIDI" and len(words) > 1:
            if self.voice is None:
                self.waiting.append((next(reversed(self.declared), ""), words))
            else:
                self._playback(self.voice, words)

    def _playback(self, voice: Voice, words: list[str]) -> None:
        command = words[0]
        if not re.fullmatch(r"[+-]?\d{1,3}", words[-1]):
            return
        if command == "channel":
            voice.silent |= words[1] == _DRUM_CHANNEL
        elif command == "program" and 0 <= int(words[-1]) <= 127:
            self.draft.staves[voice.part].program = int(words[-1])
        elif command == "transpose":
            voice.add_shifts({"transpose": int(words[-1])})

    def _header(self, name: str, value: str) -> None:
        if name in _RECORDS:
            describe(self.draft.about, _RECORDS[name], fields.plain_text(value))
        elif name == "M":
            self.meter = fields.parse_meter(value)
        elif name == "L":
            self.unit = fields.parse_unit(value)
        elif name == "Q":
            self.tempo = value
        elif name == "P":
            self.order = fields.parse_part_order(value)
        elif name == "I":
            self._directive(value)
        elif name == "U":
            self._define_symbol(value)
        elif name == "V" and value:
            self.declared.setdefault(value.split()[0], []).append(" ".join(value.split()))
        elif name == "K":
            self._end_header(value)

    def _end_header(self, key_field: str) -> None:
        self.key_field = key_field
        self.key = fields.parse_key(key_field).alterations or self.key
        count, unit = self.meter
        self.unit = self.unit or WHOLE // (16 if 0 < count < 0.75 * unit else 8)
        if self.tempo:
            self.draft.set_tempo(0, fields.parse_tempo(self.tempo, self.unit))
        for declarations in self.declared.values():
            for declaration in declarations:
                self._enter(declaration)
        voice = self._enter(next(iter(self.declared), ""))
        voice.silent |= "perc" in key_field and bool(_PERCUSSION.search(key_field))
        for name, words in self.waiting:
            self._playback(self.voices.get(name, voice), words)
        self._note_key(voice, key_field)

    def _note_key(self, voice: Voice, key_field: str) -> None:
        """Keep a K: field's signature and stated key, as they sound."""
        alterations, tonic, mode = fields.parse_key(key_field)
        if alterations is not None:
            fifths = sum(alterations.values()) + voice.fifths
            self.draft.set_signature(voice.now, fifths, transposed=bool(voice.fifths))
        if mode is not None:
            self.draft.keys.setdefault(voice.now, spelled_key(tonic + voice.fifths, mode))

    def _define_symbol(self, value: str) -> None:
        if symbol := _SYMBOL.fullmatch(value):
            self.symbols[symbol[1]] = symbol[2].strip('"!+^_<>@ ')
            self.token = TOKEN_OR_SYMBOL

    def _enter(self, value: str) -> Voice:
        """Switch to a voice. Music before the first V: field belongs to the first voice named."""
        name, _, settings = value.partition(" ")
        if name not in self.voices and list(self.voices) == [""] and (name == "1" or not self.draft.notes):
            self.voices[name] = self.voices.pop("")
        if name not in self.voices:
            part = self.draft.add_staff(Staff(clefs={0: _TREBLE}))
            self.voices[name] = Voice(self.draft, part, self.key, self.meter, self.unit, self.symbols)
            self.voices[name].carry = self.carry
            self._apply_settings(self.voices[name], self.key_field)
        voice = self.voice = self.voices[name]
        staff = self.draft.staves[voice.part]
        staff.name = staff.name or name
        if settings:
            self._apply_settings(voice, settings)
            voice.silent |= bool(_PERCUSSION.search(settings))
            if title := _NAME.search(settings):
                staff.name = fields.plain_text(title[1] or title[2] or name)
        return voice

    def _apply_settings(self, voice: Voice, settings: str) -> None:
        voice.add_shifts(fields.parse_shifts(settings))
        if clef := fields.parse_clef(settings):
            self.draft.staves[voice.part].set_clef(voice.now, *clef)

    def field(self, name: str, value: str) -> Voice:
        """Apply a field in the body of the tune, and return the voice that goes on."""
        voice = self.voice
        assert voice is not None
        if name == "V" and value:
            return self._enter(" ".join(value.split()))
        if name == "K":
            voice.set_key(fields.parse_key(value).alterations or voice.key)
            self._apply_settings(voice, value)
            if voice.part == 0:
                self.draft.signatures.pop(voice.now, None)
            self._note_key(voice, value)
        elif name == "M":
            voice.set_meter(fields.parse_meter(value))
            self.draft.seams.restated.add(voice.now)
        elif name == "L":
            voice.set_unit(fields.parse_unit(value))
        elif name == "Q":
            self.draft.set_tempo(voice.now, fields.parse_tempo(value, voice.unit))
        elif name == "P" and value:
            self.sections.append((value[0], self._latest()))
        elif name == "T":
            self.draft.seams.head(self._latest(), fields.plain_text(value))
            self.draft.seams.close(self._latest(), final=True)
        elif name == "w":
            self.draft.staves[voice.part].syllables += sum(map(is_syllable, re.split(r"[\s-]+", value)))
        elif name == "I":
            self._directive(value)
        elif name == "U":
            self._define_symbol(value)
        elif name in _RECORDS:
            self.draft.describe(_RECORDS[name], fields.plain_text(value))
        # Before any music or V: field, a field still speaks for every voice.
        if not self.draft.notes and list(self.voices) == [""]:
            self.key = voice.key
            self.meter = voice.meter
            self.unit = voice.unit
        return voice

    def _latest(self) -> Ticks:
        return max(voice.now for voice in self.voices.values())

    def finish(self) -> list[Piece]:
        if self.voice is None:
            raise ReadError("the tune has no K: field, which must end its header")
        for voice in self.voices.values():
            voice.barline()
        longest = max(self.voices.values(), key=lambda voice: voice.now)
        self.draft.barlines = longest.barlines
        self.draft.marks = next((voice.marks for voice in self.voices.values() if voice.marks), [])
        top_down = None
        if self.score_order:
            names = dict.fromkeys([*self.score_order, *self.voices])
            top_down = [self.voices[name].part for name in names if name in self.voices]
        return self.draft.finish(longest.now, order=self._part_order(longest.now), top_down=top_down)

    def _part_order(self, end: Ticks) -> list[Span] | None:
        """The playing order that a P: field in the header gives."""
        if not self.order or not {name for name, _ in self.sections} >= set(self.order):
            return None
        marks = self.draft.marks
        parts = {name: (start, stop) for (name, start), (_, stop) in pairwise([*self.sections, ("", end)])}
        whole = {name: play_order(marks, *parts[name]) for name in set(self.order)}
        by_turns = {name for name in whole if self._has_an_ending_a_playing(name, *parts[name])}
        spans: list[Span] = [(0, self.sections[0][1])]
        turns: Counter[str] = Counter()
        for name in self.order:
            turns[name] += 1
            spans += play_order(marks, *parts[name], turns[name]) if name in by_turns else whole[name]
            limits.check("the number of repeated stretches", len(spans), limits.SPANS)
        return spans

    def _has_an_ending_a_playing(self, name: str, start: Ticks, stop: Ticks) -> bool:
        """Whether a part's endings are for the times that P: plays it, and not for a repeat of its own."""
        marks = marks_within(self.draft.marks, start, stop)
        endings = max((max(mark.passes, default=1) for mark in marks if mark.sign == Sign.ENDING), default=0)
        own_repeat = endings <= 2 and any(mark.sign == Sign.START for mark in marks)
        return endings == self.order.count(name) > 1 and not own_repeat


def _is_field(line: str) -> bool:
    """For a line whose second character is a colon."""
    if line[0] in _NOTE_LETTERS:
        return line[2:3] not in ("|", ":")
    return line[0].isalpha() or line[0] == "+"


def read_abc(data: bytes) -> Iterator[Piece | Skipped]:
    """The tunes of a file. In a tunebook each is named by its X: number."""
    lines = [line.strip() for line in lines_of(data)]
    starts = [number for number, line in enumerate(lines) if line[:2] == "X:"] or [0]
    # Only the first block of a file is its header; after it, anything outside a tune is free text.
    header = lines[: min(starts[0], [*lines, ""].index(""))]
    header = [line for line in header if line[:2] in _IN_FILE_HEADER]
    for start, stop in pairwise([*starts, len(lines)]):
        name = "#" + lines[start][2:].partition("%")[0].strip() if len(starts) > 1 else ""
        tune = _Tune()
        number = start
        try:
            for line in header:
                tune.line(line)
            defaults = tune.draft.about
            tune.draft.about = {}
            for number in range(start, stop):
                if line := lines[number]:
                    tune.line(line)
                elif tune.draft.notes and not tune.skipping and not _music_follows(lines, number, stop):
                    break
            tune.draft.about = defaults | tune.draft.about
            number = start
            movements = tune.finish()
        except (ReadError, ValueError, OverflowError) as error:
            yield Skipped(name, f"line {number + 1}: {error}")
            continue
        for piece in as_movements(movements):
            assert isinstance(piece, Piece)
            piece.name = name + piece.name.replace("#", "." if name else "#")
            yield piece


def _music_follows(lines: list[str], blank: int, stop: int) -> bool:
    """An empty line ends a tune, unless it is a stray one with more bars or voices after it."""
    for number in range(blank + 1, min(blank + 8, stop)):
        line = lines[number]
        if line and line[0] != "%" and line[1:2] != ":":
            music = re.sub(r'"[^"]*"|![^!]*!|\[\w:[^]]*]', "", line)
            return "|" in line and not re.search(r"[i-tw]{2}", music)
    return False
