"""The music code of one ABC voice (standard 2.1, section 4)."""

import re
from collections.abc import Callable
from functools import lru_cache

from melograph.corpus import limits
from melograph.corpus.schema import PHRASE_END, TIED
from melograph.io.abc_fields import ACCIDENTALS
from melograph.io.bars import Barline, Meter
from melograph.io.draft import DURATION, FLAGS, NOTE_WIDTH, PART, PITCH, SPELLING, Draft, check_pitch
from melograph.io.durations import WHOLE, Ticks, scaled
from melograph.io.signs import AT_BAR_END, Mark, Sign, mark_in, passes_in
from melograph.theory.pitches import LETTER_FIFTHS, LETTERS, SHARP, transposition_in_fifths

_LENGTH = r"[0-9/]*+"
_PASSES = r"\d+(?:[,-]\d+)*"
# A plain note and a plain barline come first, as they are most of a tune.
_TOKENS = rf"""[A-Ga-g][,']*+{_LENGTH} | \|(?![|:\[\]\d]) | [_^=]{{1,2}}[A-Ga-g][,']*+{_LENGTH} | [zxZX]{_LENGTH}
    | (?:\[\|\]|\[\||:*\|\]?|::)(?:\[\|\]|\|\]?|:)*(?:\[?{_PASSES})? | :+\] | \[{_PASSES}
    | "(?:[^"\\]|\\"(?=[A-Za-z][^"]*")|\\)*"?
    | ![^!\s|\[\]]+! | ![A-Za-z.]+(?:\ [A-Za-z.]+)+! | \+[^+\s|]*\+ | \{{[^}}|]*\}}?
    | \[[A-Za-z]:[^\]]*\] | \]{_LENGTH} | \(\d+(?::\d*){{0,2}} | <+ | >+ | [-\[&HSO]"""
TOKEN = re.compile(_TOKENS, re.VERBOSE)
# A U: field may give a meaning to further letters. Few tunes do, and the others are read faster without.
TOKEN_OR_SYMBOL = re.compile(_TOKENS + " | [H-Wh-w~]", re.VERBOSE)
SYMBOLS = {"H": "fermata", "S": "segno", "O": "coda"}
_NOTE = re.compile(rf"([_^=]*)([A-Ga-gzx])([,']*)({_LENGTH})")
_TUPLET_SPACE = {2: 3, 3: 2, 4: 3, 6: 2, 8: 3}
_MOST_NESTED_TUPLETS = 8

# A note's letter (empty for a rest), its pitch and spelling with no accidental, its accidental and its length.
Written = tuple[str, int, int, int | None, Ticks]
# A note with no accidental, as it sounds: `Voice.natural` for it, its pitch, its spelling and its length.
Plain = tuple[tuple[int, ...], int, int, Ticks]
_NONE_PLAIN: dict[str, Plain] = {}


@lru_cache(maxsize=1024)
def _multiple(text: str) -> tuple[int, int]:
    top, *bottoms = text.split("/")
    bottom = 1
    for written in bottoms:
        bottom *= int(written or 2)
    return int(top or 1), bottom


@lru_cache(maxsize=64)
def _notes_under(unit: Ticks) -> dict[str, Written]:
    """The note tokens met so far under one unit length."""
    return {}


@lru_cache(maxsize=1024)
def _plain_notes_under(unit: Ticks, key: tuple[int, ...], shift: int) -> dict[str, Plain]:
    """The notes met so far, in any tune, under one unit length, key signature and transposition."""
    return {}


def _written(match: re.Match[str], unit: Ticks) -> Written:
    signs, letter, octave, length = match.groups()
    name = "" if letter in "zx" else letter.upper()
    natural = LETTERS.get(name, 0) + 12 * (5 + letter.islower() + octave.count("'") - octave.count(","))
    return name, natural, LETTER_FIFTHS.get(name, 0), ACCIDENTALS.get(signs), scaled(unit, *_multiple(length))


@lru_cache(maxsize=4096)
def _grace_notes(token: str) -> list[Written]:
    return [_written(match, 1) for match in _NOTE.finditer(token) if match[2] not in "zx"]


class Voice:
    """One voice of a tune, which is one part. `symbols` are the tune's one-letter decorations."""

    def __init__(
        self, draft: Draft, part: int, key: dict[str, int], meter: Meter, unit: Ticks, symbols: dict[str, str]
    ) -> None:
        self.draft = draft
        self.part = part
        self.meter = meter
        self.symbols = symbols
        # What the clef, octave and transposition each add; and together, in semitones and in fifths.
        self.shifts: dict[str, int] = {}
        self.shift = 0
        self.fifths = 0
        self.unit = unit
        self.set_key(key)
        self.silent = False
        self.carry = "pitch"
        self.now: Ticks = 0
        self.reached: Ticks = 0
        self.layer = 0
        self.barlines: list[Barline] = [(0, None, meter)]
        self.marks: list[Mark] = []
        self.jumps: list[Mark] = []
        self.flags = 0
        # The last note or chord: where it starts in `draft.notes`, its length, and its pitches with no accidental.
        self.last = len(draft.notes)
        self.last_length: Ticks = 0
        self.natural: tuple[int, ...] = ()
        # The accidental of each note that is tied over to the next.
        self.tied: dict[int, int] = {}
        self.chord: list[Ticks] | None = None
        self.chord_ties: dict[int, int] = {}
        # Each running tuplet or broken rhythm: notes left, and the factor on their lengths.
        self.stretches: list[list[int]] = []
        self.times_through = 2

    def add_shifts(self, shifts: dict[str, int]) -> None:
        if shifts:
            self.shifts = self.shifts | shifts
            self.shift = sum(self.shifts.values())
            self.fifths = transposition_in_fifths(self.shift)
            self.set_unit(self.unit)

    def set_key(self, key: dict[str, int]) -> None:
        self.key = self.alterations = key
        self.by_octave: dict[int, int] = {}
        self.set_unit(self.unit)

    def set_unit(self, unit: Ticks) -> None:
        self.unit = unit
        self.known = _notes_under(unit)
        self.plain = _plain_notes_under(unit, tuple(self.key.values()), self.shift)

    def set_meter(self, meter: Meter) -> None:
        self.meter = meter
        if self.barlines[-1][0] == self.now:
            self.barlines[-1] = (self.now, None, meter)

    def feed(self, tokens: list[str], field: Callable[[str, str], "Voice"]) -> None:
        """Read a line. `field` applies an inline field, and returns the voice that goes on."""
        voice = self
        notes = self.draft.notes
        plain = voice._plain_notes()
        for token in tokens:
            # Most notes are like one met before, with nothing pending that could change them.
            if (note := plain.get(token)) is not None:
                voice.natural, pitch, spelling, length = note
                voice.last = len(notes)
                voice.last_length = length
                notes += (voice.now, length, pitch, spelling, voice.part, voice.layer, 0)
                voice.now += length
                continue
            if token == "|":
                voice.barline()
                if plain is not _NONE_PLAIN:  # a barline only ends what is pending
                    continue
            elif token[0] == "[" and token[2:3] == ":" and token[1].isalpha():
                voice = field(token[1], token[3:-1].strip())
            elif (written := voice.known.get(token) or voice._other(token)) is not None:
                row = len(notes)
                voice._note(*written)
                if plain is not _NONE_PLAIN and written[3] is None and len(notes) > row:
                    plain[token] = (written[1],), notes[row + PITCH], notes[row + SPELLING], written[4]
            plain = voice._plain_notes()

    def _plain_notes(self) -> dict[str, Plain]:
        """The notes met so far that sound the same now; none while anything pending could change them."""
        is_pending = self.stretches or self.tied or self.flags or self.chord is not None
        if is_pending or self.alterations is not self.key or self.by_octave or self.silent:
            return _NONE_PLAIN
        return self.plain

    def _note(self, letter: str, natural: int, spelling: int, accidental: int | None, length: Ticks) -> None:
        """A note, or a rest if it has no letter."""
        notes = self.draft.notes
        onset = self.now
        if self.chord is None:
            if self.stretches:
                length = self._stretched(length)
            self.last = len(notes)
            self.last_length = length
            self.natural = (natural,)
            self.now += length
        else:
            self.chord.append(length)
            self.natural += (natural,) if letter else ()
        if letter and length and not self.silent:
            sharps = self._sharps(letter, natural, accidental)
            pitch = check_pitch(natural + sharps + self.shift)
            spelling += SHARP * sharps + self.fifths
            notes += (onset, length, pitch, spelling, self.part, self.layer, self.flags)
        if (self.tied or self.flags) and self.chord is None:
            self.tied = {}
            self.flags = 0

    def _sharps(self, letter: str, natural: int, accidental: int | None) -> int:
        """A note's alteration. Its accidental, if it has one, then holds to the barline."""
        if accidental is None:
            if natural in self.tied:  # a tie takes its accidental over the barline
                return self.tied[natural]
            accidental = self.by_octave.get(natural, self.alterations[letter])
        elif self.carry == "pitch":
            self.alterations = self.alterations | {letter: accidental}
        elif self.carry == "octave":
            self.by_octave[natural] = accidental
        return accidental

    def _stretched(self, length: Ticks) -> Ticks:
        for stretch in self.stretches:
            stretch[0] -= 1
            length = scaled(length, stretch[1], stretch[2])
        self.stretches = [stretch for stretch in self.stretches if stretch[0] > 0]
        return length

    def _other(self, token: str) -> Written | None:
        """Act on a token that is not a known note; if it is a new one, return it."""
        first = token[0]
        if first in '"!+':
            self._decorate(token.strip('"!+^_<>@ '))
        elif first in self.symbols:
            self._decorate(self.symbols[first])
        elif first == "{":
            self._pass_over_grace_notes(token)
        elif first == "-":
            self._tie()
        elif first in "<>":
            self._break_rhythm(token)
        elif first == "(":
            self._tuplet(*(int(number or 0) for number in token[1:].split(":")))
        elif token == "[":
            self.chord = []
            self.chord_ties = {}
            self.natural = ()
            self.last = len(self.draft.notes)
        elif first == "]":
            self._close_chord(token[1:])
        elif first in "|:[":
            self._repeat_bar(token)
        elif first in "ZX":
            self.now += scaled(WHOLE * _multiple(token[1:])[0], *self.meter)
            self._forget_last_note()
        elif first == "&":
            self.reached = max(self.reached, self.now)
            self.now = self.barlines[-1][0]
            self.layer += 1
            self._forget_last_note()
            self.set_key(self.key)
            limits.check("the number of overlaid voices", self.layer, limits.PARTS)
        elif match := _NOTE.fullmatch(token):
            self.known[token] = _written(match, self.unit)
            return self.known[token]
        return None

    def _pass_over_grace_notes(self, token: str) -> None:
        graces = _grace_notes(token)
        self.draft.left_out["grace"] += [self.now] * len(graces)
        for letter, natural, _, accidental, _ in graces:
            if accidental is not None:
                self._sharps(letter, natural, accidental)

    def _decorate(self, words: str) -> None:
        if words in ("fermata", "invertedfermata", "breath"):
            self.flags = PHRASE_END
        elif len(words) > 1 and (mark := mark_in(words)):
            # A word such as Fine stands over the last note, and applies at the barline after it.
            if mark.sign in AT_BAR_END:
                self.jumps.append(mark)
            else:
                self.marks.append(mark._replace(at=self.now))

    def _forget_last_note(self) -> None:
        """After this, a tie or a broken rhythm has nothing before it to act on."""
        self.last = len(self.draft.notes)
        self.last_length = 0

    def _rows(self) -> range:
        """Where the notes of the last note or chord start in `draft.notes`."""
        notes = self.draft.notes
        stop = min(len(notes), self.last + NOTE_WIDTH * len(self.natural))
        mine = self.last < stop and notes[self.last + PART] == self.part
        return range(self.last, stop if mine else 0, NOTE_WIDTH)

    def end_phrase(self) -> None:
        notes = self.draft.notes
        if notes and notes[PART - NOTE_WIDTH] == self.part:
            notes[FLAGS - NOTE_WIDTH] |= PHRASE_END

    def _tie(self) -> None:
        notes = self.draft.notes
        pairs = list(zip(self._rows(), self.natural, strict=False))
        tied = self.tied if self.chord is None else self.chord_ties
        for row, natural in pairs if self.chord is None else pairs[-1:]:
            notes[row + FLAGS] |= TIED
            tied[natural] = notes[row + PITCH] - natural - self.shift

    def _set_length(self, length: Ticks) -> None:
        for row in self._rows():
            self.draft.notes[row + DURATION] = length
        self.now += length - self.last_length
        self.last_length = length

    def _close_chord(self, multiple: str) -> None:
        if self.chord is None:
            return
        lengths = self.chord
        self.chord = None
        self.last_length = 0
        if lengths:
            self._set_length(self._stretched(scaled(lengths[0], *_multiple(multiple))))
        self.tied = self.chord_ties
        self.flags = 0

    def _break_rhythm(self, token: str) -> None:
        whole = 1 << min(len(token), 3)
        before, after = (2 * whole - 1, 1) if token[0] == ">" else (1, 2 * whole - 1)
        if self.chord is None:
            self._set_length(scaled(self.last_length, before, whole))
            self._stretch(1, after, whole)

    def _tuplet(self, notes: int, space: int = 0, affected: int = 0) -> None:
        compound = self.meter[0] % 3 == 0 and self.meter[0] > 3
        if notes > 1:
            self._stretch(affected or notes, space or _TUPLET_SPACE.get(notes, 3 if compound else 2), notes)

    def _stretch(self, notes: int, top: int, bottom: int) -> None:
        limits.check("the depth of tuplets", len(self.stretches), _MOST_NESTED_TUPLETS)
        self.stretches.append([notes, top, bottom])

    def barline(self) -> None:
        if self.chord is not None:
            self._close_chord("")
        if self.layer:
            self.now = max(self.now, self.reached)
            self.layer = 0
            self.natural = ()
            self._forget_last_note()
        self.alterations = self.key
        if self.by_octave:
            self.by_octave = {}
        self.barlines.append((self.now, None, self.meter))
        while self.jumps:
            self.marks.append(self.jumps.pop()._replace(at=self.now))

    def _repeat_bar(self, token: str) -> None:
        invisible = "|" if token.startswith("[|]") else ""  # beside another barline it adds nothing
        bar = token.rstrip("0123456789,-").removesuffix("[").replace("[|]", invisible)
        if bar:
            self.barline()
        if bar.startswith(":") or ":|" in bar:
            # Each colon past the first asks for one more time through, as in |:: and ::|.
            colons = len(bar) - len(bar.lstrip(":")) if "|" in bar else 1
            self.marks.append(Mark(self.now, Sign.END, (max(colons + 1, self.times_through),)))
            self.times_through = 2
        if bar.endswith(":"):
            self.marks.append(Mark(self.now, Sign.START))
            self.times_through = 1 + len(bar) - len(bar.rstrip(":")) if "|" in bar else 2
        if ":" not in bar and len(bar) > 1:
            self.marks.append(Mark(self.now, Sign.SECTION))
        if token[-1].isdigit():
            self.marks.append(Mark(self.now, Sign.ENDING, passes_in(token)))
