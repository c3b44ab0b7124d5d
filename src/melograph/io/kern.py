"""Humdrum `**kern`: spines, bars and sections. Pitches are absolute: signatures and `*ITr` never alter them."""

import html
import re
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import count

from melograph._util.errors import ReadError
from melograph.corpus import limits
from melograph.corpus.schema import PHRASE_END
from melograph.io.bars import FREE, meter_of
from melograph.io.draft import FLAGS, NOTE_WIDTH, PART, PITCH, VOICE, Draft
from melograph.io.durations import Ticks, scaled
from melograph.io.form import Span
from melograph.io.kern_tokens import parse_token
from melograph.io.piece import Piece, Skipped, as_movements
from melograph.io.signs import Mark, Sign, mark_in
from melograph.io.staves import Staff, is_syllable
from melograph.io.text import lines_of
from melograph.theory import instruments
from melograph.theory.instruments import UNKNOWN, program_named
from melograph.theory.pitches import LETTER_FIFTHS, SHARP, mode_named, spelled_key

_METER = re.compile(r"\*M(\d+(?:\+\d+)*)/(\d+)(?:%(\d+))?")
_TEMPO = re.compile(r"\*MM(\d+(?:\.\d+)?)")
_KEY = re.compile(r"\*([a-gA-G])([#-]{0,2}):(\w*)")
_CLEF = re.compile(r"\*clef([GFC])([v^]*)(\d?)")
_BAR_NUMBER = re.compile(r"=+(\d{1,7})")
# A reference record's key may carry a number, as in COM2, and a language, as in OTL@@DE.
_REFERENCE = re.compile(r"!!!([^\s:!@][^:@]*?)(?:(?<=[A-Z]{3})\d+)?(?:@+[\w-]*)?\s*:(.*)")
_DIRECTION = re.compile(r"!!?LO:TX:.*?t=([^:\t]*)")
# The Josquin Research Project says how secure a work is in a plain comment.
_ATTRIBUTION = re.compile(r"!!(attribution-level)(?:@\w*)?\s*:(.*)")
_FIELDS = {"COM": "composer", "OTL": "title", "OPR": "work", "ODT": "date", "AGN": "genre", "ARE": "origin"}
_LYRICS = ("**text", "**silbe")
_VOICES = ("*ICvox", "*Ivox", "*Icant", "*Ialto", "*Itenor", "*Ibarit", "*Ibass")
# How far back, among the notes of all spines, the end of a phrase is looked for.
_NOTES_SEARCHED = 500
_LINES_BETWEEN_CHECKS = 64
_NEVER = 1 << 62


@dataclass(slots=True)
class _Spine:
    """A column of the file.

    `part` is the staff of a kern spine, and -1 in any other; a spine of lyrics `sings` for the staff on
    its left. In a passage with alternatives, a spine may be an `ossia`.
    """

    part: int = -1
    voice: int = 0
    sings: Staff | None = None
    ossia: bool = False


@lru_cache(maxsize=4096)
def _barline_of(token: str) -> tuple[int | None, bool]:
    """A barline's number, and whether it may say more than that."""
    written = _BAR_NUMBER.match(token)
    if not written:
        return None, True
    return int(written[1]), written.end() < len(token) or token[1] == "="


class _Score:
    """One run of spines, from their start to their end."""

    def __init__(self) -> None:
        self.draft = Draft()
        self.draft.barlines.append((0, None, FREE))
        self.spines: list[_Spine] = []
        # When the last note or rest of each spine ends.
        self.ends: list[Ticks] = []
        self.now: Ticks = 0
        self.meter = FREE
        self.sections: list[tuple[str, Ticks]] = []
        self.expansion: list[str] = []
        self.pending_jumps: list[Mark] = []

    def record(self, tokens: list[str]) -> None:
        """Any line but a comment."""
        if not self.spines:
            if not tokens[0].startswith("**"):
                raise ReadError("expected **kern to start the spines")
            self.spines = [_Spine() for _ in tokens]
            self.ends = [_NEVER] * len(tokens)
        if len(tokens) != len(self.spines):
            raise ReadError(f"{len(tokens)} tab-separated fields where there are {len(self.spines)} spines")
        if tokens[0][0] == "=":
            self.barline(tokens[0])
        elif tokens[0][0] == "*":
            self.interpret(tokens)
        else:
            self.data(tokens)

    def data(self, tokens: list[str]) -> None:
        now = self.now
        ends = self.ends
        spines = self.spines
        notes = self.draft.notes
        moved = False
        for column, token in enumerate(tokens):
            if token == ".":
                continue
            spine = spines[column]
            if (part := spine.part) < 0:
                if spine.sings is not None:
                    spine.sings.syllables += is_syllable(token)
                continue
            length, sounding, graces = parse_token(token)
            if length is None:
                continue
            ends[column] = now + length
            moved = True
            if graces:
                self.draft.left_out["grace"] += [now] * graces
            if spine.ossia:
                self.draft.left_out["ossia"] += [now] * len(sounding)
            elif sounding:
                for duration, pitch, spelling, flags in sounding:
                    notes += (now, duration, pitch, spelling, part, spine.voice, flags)
            elif "}" in token:
                self._end_phrase(spine)
        if moved:
            self.now = min(ends)
            if self.now <= now and not any(
                end == now and t != "." for end, t in zip(ends, tokens, strict=True)
            ):
                # A spine that has run out of notes and rests must not hold up the others.
                self.now = min(end for end in ends if end > now)

    def _end_phrase(self, spine: _Spine) -> None:
        """A phrase that closes on a rest ends with the spine's note before it."""
        notes = self.draft.notes
        for row in range(len(notes) - NOTE_WIDTH, -1, -NOTE_WIDTH)[:_NOTES_SEARCHED]:
            if notes[row + PART] == spine.part and notes[row + VOICE] == spine.voice:
                notes[row + FLAGS] |= PHRASE_END
                break

    def barline(self, token: str) -> None:
        draft = self.draft
        now = self.now
        number, has_signs = _barline_of(token)
        if draft.barlines[-1][0] == now:
            known = draft.barlines.pop()[1]
            number = known if number is None else number
        elif number is not None and draft.barlines[-1][1] is None:
            # The bar that opens a movement has no barline before it to carry its number.
            start, _, meter = draft.barlines[-1]
            if len(draft.barlines) == 1 or (number <= 2 and start in draft.seams.closing):
                draft.barlines[-1] = (start, number - 1, meter)
        draft.barlines.append((now, number, self.meter))

        if has_signs:
            self._barline_signs(token)
        while self.pending_jumps:
            draft.marks.append(self.pending_jumps.pop()._replace(at=now))

    def _barline_signs(self, token: str) -> None:
        closes_repeat = ":|" in token or ":!" in token
        if closes_repeat:
            self.draft.marks.append(Mark(self.now, Sign.END))
        if "|:" in token or "!:" in token:
            self.draft.marks.append(Mark(self.now, Sign.START))
        final = token.startswith("==") or ("|!" in token and ":" not in token)
        if final or closes_repeat or "||" in token:
            self.draft.seams.close(self.now, final=final)

    def comment(self, line: str) -> None:
        draft = self.draft
        if reference := _REFERENCE.match(line) or _ATTRIBUTION.match(line):
            key = reference[1]
            text = html.unescape(reference[2])
            draft.describe(_FIELDS.get(key, key), text)
            if key == "OMV" and not self.now:
                draft.describe("movement", text)
            if key in ("OMD", "OMV") and (self.spines or not self.now):
                draft.seams.head(self.now, text if key == "OMD" or not self.now else f"Movement {text}")
        elif "LO:TX" in line and (direction := _DIRECTION.search(line)):
            words = html.unescape(direction[1])
            draft.seams.head(self.now, words)
            if mark := mark_in(words):
                if mark.sign >= Sign.SEGNO:
                    draft.marks.append(mark._replace(at=self.now))
                else:
                    self.pending_jumps.append(mark)

    def interpret(self, tokens: list[str]) -> None:
        spines: list[_Spine] = []
        ends: list[Ticks] = []
        exchanged: list[int] = []
        for column, (token, spine, end) in enumerate(zip(tokens, self.spines, self.ends, strict=True)):
            if token == "*-":
                continue
            if token == "*v" and column and tokens[column - 1] == "*v":
                ends[-1] = max(ends[-1], end)
                spines[-1].ossia &= spine.ossia
                continue
            if token == "**kern":
                spine = _Spine(self.draft.add_staff(Staff()))
                end = self.now
            elif token in _LYRICS and (kern_spines := [other for other in spines if other.part >= 0]):
                # Further verses stand in further spines, and the first is enough to tell.
                spine.sings = self.draft.staves[kern_spines[-1].part] if spines[-1].part >= 0 else None
            spines.append(spine)
            ends.append(end)
            if token == "*^":
                taken = {other.voice for other in (*self.spines, *spines) if other.part == spine.part}
                voice = next(voice for voice in count() if voice not in taken)
                spines.append(_Spine(spine.part, voice, ossia=spine.ossia))
                ends.append(end)
            elif token == "*+":
                spines.append(_Spine())
                ends.append(_NEVER)
            elif token == "*x":
                exchanged.append(len(spines) - 1)
            elif spine.part >= 0 and token.startswith("*S"):
                _choose_strophe(token, column, tokens, self.spines)
            elif spine.part >= 0 and len(token) > 2:
                self._tandem(token, self.draft.staves[spine.part])
        if len(exchanged) == 2:
            left, right = exchanged
            spines[left], spines[right] = spines[right], spines[left]
            ends[left], ends[right] = ends[right], ends[left]
        limits.check("the number of spines", len(spines), limits.PARTS)
        if not spines:
            self.now = self._end()
        self.spines = spines
        self.ends = ends

    def _end(self) -> Ticks:
        return max([self.now, *(end for end in self.ends if end != _NEVER)])

    def _tandem(self, token: str, staff: Staff) -> None:
        draft = self.draft
        if token[1] == "M":
            self._meter_or_tempo(token)
        elif token.startswith("*>["):
            self.expansion = [name.strip() for name in token[3:].rstrip("]").split(",")]
        elif token[1] == ">":
            if "[" not in token and self.sections[-1:] != [(token[2:], self.now)]:
                self.sections.append((token[2:], self.now))
                if len(token) > len("*>A12"):  # a word such as Trio, and not a mere label
                    draft.seams.head(self.now, token[2:])
        elif token[1] == "I":
            _name_staff(token, staff)
        elif clef := _CLEF.match(token):
            staff.set_clef(self.now, clef[1], int(clef[3] or 0), clef[2].count("^") - clef[2].count("v"))
        elif token.startswith("*k["):
            draft.set_signature(self.now, token.count("#") - token.count("-"))
        elif key := _KEY.fullmatch(token):
            tonic = LETTER_FIFTHS[key[1].upper()] + SHARP * (key[2].count("#") - key[2].count("-"))
            mode = mode_named(key[3]) or ("major" if key[1].isupper() else "minor")
            draft.keys.setdefault(self.now, spelled_key(tonic, mode))

    def _meter_or_tempo(self, token: str) -> None:
        draft = self.draft
        if meter := _METER.match(token):
            # As in durations, 0 is a breve, 00 a long, and 3%2 two thirds of a whole note.
            digits = meter[2]
            unit = scaled(int(digits), 1, int(meter[3] or 1)) or Fraction(1, 1 << min(len(digits), 8))
            self.meter = meter_of(sum(map(int, meter[1].split("+"))), unit)
            draft.seams.restated.add(self.now)
            if draft.barlines[-1][0] == self.now:
                draft.barlines[-1] = (*draft.barlines[-1][:2], self.meter)
        elif tempo := _TEMPO.match(token):
            draft.set_tempo(self.now, float(tempo[1]))

    def _expanded(self, end: Ticks) -> list[Span] | None:
        """The playing order by the expansion list, if there is one that names sections of this score."""
        stops = [*(start for _, start in self.sections[1:]), end]
        spans = {name: (start, stop) for (name, start), stop in zip(self.sections, stops, strict=False)}
        if not self.expansion or not spans.keys() >= set(self.expansion):
            return None
        limits.check("the length of the expansion list", len(self.expansion), limits.SPANS)
        return [(0, self.sections[0][1]), *(spans[name] for name in self.expansion)]

    def _runs_downward(self) -> bool:
        """The rightmost spine is the top part, but some older editions run from the soprano down to the bass."""
        staves = self.draft.staves
        left, right = (next(iter(staff.clefs.values()), None) for staff in (staves[0], staves[-1]))
        if left is None or right is None or (left.pitch % 12, right.pitch % 12) != (7, 5):  # G and F
            return False
        notes = self.draft.notes
        pitches = list(zip(notes[PART::NOTE_WIDTH], notes[PITCH::NOTE_WIDTH], strict=True))
        first, last = ([pitch for part, pitch in pitches if part == end] for end in (0, len(staves) - 1))
        return bool(first and last) and sum(first) / len(first) > sum(last) / len(last)

    def finish(self) -> list[Piece]:
        draft = self.draft
        if not draft.staves:
            raise ReadError("it has no **kern spine")
        top_down = list(range(len(draft.staves)))
        if not self._runs_downward():
            top_down.reverse()
        end = self._end()
        return draft.finish(end, order=self._expanded(end), top_down=top_down)


def _name_staff(token: str, staff: Staff) -> None:
    if token.startswith(('*I"', "*I:")):
        staff.name = html.unescape(token[3:].strip("[]"))
    elif token[2].islower():
        staff.name = staff.name or token[2:]
        staff.instrument = program_named(token[2:])
    if token in _VOICES and staff.instrument == UNKNOWN:
        staff.instrument = instruments.VOICE


def _choose_strophe(token: str, column: int, tokens: list[str], spines: list[_Spine]) -> None:
    """Of the alternatives in a strophe, the one called sic is the text, or else the first."""
    spine = spines[column]
    if token in ("*S/fin", "*S-"):
        spine.ossia = False
    elif token.startswith("*S/"):
        labels = [label for label, other in zip(tokens, spines, strict=True) if other.part == spine.part]
        labels = [
            label for label in labels if label.startswith("*S/") and label not in ("*S/ossia", "*S/fin")
        ]
        spine.ossia = token != ("*S/sic" if "*S/sic" in labels else next(iter(labels), ""))


def read_kern(data: bytes) -> list[Piece | Skipped]:
    """The pieces of a file: the movements of each run of spines."""
    scores = _scores(lines_of(data))
    scores = [score for score in scores if score.draft.notes] or scores[:1]
    for score in scores:
        score.draft.describe("work", _work_of_movement(score.draft.about))
    pieces = [piece for score in scores for piece in score.finish()]
    titles = {score.draft.about.get("title") for score in scores}
    # A file may also hold unrelated pieces one after another, each with its own title.
    if len(titles) == len(pieces) > 1 and None not in titles and "movement" not in pieces[-1].about:
        for number, piece in enumerate(pieces, 1):
            piece.name = f"#{number}"
        return list(pieces)
    for piece in pieces[1:]:
        shared = {
            name: pieces[0].about[name] for name in ("composer", "work", "date") if name in pieces[0].about
        }
        piece.about = shared | piece.about
    return as_movements(pieces)


def _work_of_movement(about: dict[str, str]) -> str | None:
    """The work of a numbered movement whose file names none: its opus, or a title that is not its own heading."""
    if "omv" not in about:
        return None
    opus, number = (re.search(r"[1-9]\d*[a-z]?", about.get(record, "")) for record in ("ops", "onm"))
    # "Opus 09" in one movement is "Op. 9" in the next, and a slip may put the number on the same line.
    number = number or re.search(r"(?<=No\. )\d+", about.get("ops", ""))
    if opus:
        return f"Op. {opus[0]} No. {number[0]}" if number else f"Op. {opus[0]}"
    is_heading = about.get("title", "").casefold() in about.get("omd", "").casefold()
    return about.get("title") if "omd" in about and not is_heading else None


def _scores(lines: list[str]) -> list[_Score]:
    score = _Score()
    scores = [score]
    # Records between two scores may close the one or head the other.
    between: list[str] = []
    number = 0
    try:
        for number, line in enumerate(lines, 1):
            line = line.strip()
            tokens = line.split("\t")
            if len(tokens) == len(score.spines) and line[:1] not in "!*=" and "" not in tokens:
                score.data(tokens)  # by far the commonest line, so it is tried first
                if not number % _LINES_BETWEEN_CHECKS:
                    score.draft.check_size()
            elif line.startswith("!"):
                if score.spines or not score.draft.staves:
                    score.comment(line)
                else:
                    between.append(line)
            elif line:
                if not score.spines and score.draft.staves:
                    scores.append(_Score())
                    _share_records(between, score, scores[-1])
                    score = scores[-1]
                score.record([token for token in tokens if token] if "" in tokens else tokens)
    except ReadError as error:
        raise ReadError(f"line {number}: {error}") from None
    for line in between:
        score.comment(line)
    return scores


def _share_records(lines: list[str], earlier: _Score, later: _Score) -> None:
    """The next score's header begins at a segment mark, or else at a record of its composer or title."""
    opens = [place for place, line in enumerate(lines) if line.startswith("!!!!SEGMENT")]
    opens += [
        place for place, line in enumerate(lines) if line.startswith(("!!!COM", "!!!OT", "!!!OM", "!!!OP"))
    ]
    first = opens[0] if opens else len(lines)
    for place, line in enumerate(lines):
        (earlier if place < first else later).comment(line)
    lines.clear()
