"""One staff of an MEI score: its definition, and the sounding pitch of its notes."""

from melograph._util.errors import ReadError
from melograph.corpus.schema import TIED
from melograph.io.draft import Draft, check_pitch
from melograph.io.durations import Ticks
from melograph.io.mei_layer import Defaults, Layer, Note
from melograph.io.mei_values import MEI, key_in, setting, text_in
from melograph.io.staves import Staff
from melograph.io.xml import Element
from melograph.theory.pitches import LETTER_FIFTHS, LETTERS, SHARP, spelled_key, transposition_in_fifths

# A staff scaled below this percentage is a small one.
_SMALL_STAFF = 90


class MeiStaff:
    """`key` gives each letter's alteration. `not_yet_sounded` lists the rows that an ottava would move."""

    def __init__(self, draft: Draft, key: dict[str, int], defaults: Defaults) -> None:
        self.draft = draft
        self.staff = Staff()
        self.part = draft.add_staff(self.staff)
        self.key = key
        self.defaults = defaults
        self.layer_definitions: dict[str, Element] = {}
        self.semitones = 0
        self.fifths = 0
        self.drums = False
        self.layers: dict[str, Layer] = {}
        # The alteration that a tie carries to a moment, a letter and an octave.
        self.tied: dict[tuple[Ticks, str, int], int] = {}
        self.not_yet_sounded: list[int] = []

    def define(self, definition: Element, now: Ticks) -> None:
        """Apply a staffDef."""
        staff = self.staff
        self.defaults = self.defaults.updated(definition)
        self.layer_definitions |= {
            one.get("n", "1"): one for one in definition.iterchildren(MEI + "layerDef")
        }
        if (semitones := definition.get("trans.semi")) is not None:
            steps = definition.get("trans.diat")
            self.semitones = int(semitones)
            self.fifths = transposition_in_fifths(self.semitones, None if steps is None else int(steps))
        self.set_key(definition, now)
        self.set_clef(definition, now)
        staff.name = staff.name or _label(definition) or _label(definition.getparent(), only_braced=True)
        for instrument in definition.iter(MEI + "instrDef"):
            if (program := instrument.get("midi.instrnum", "")).isdecimal() and int(program) <= 127:
                staff.program = int(program)
        staff.tablature |= definition.get("notationtype", "").startswith("tab")
        if (scale := definition.get("scale", "").rstrip("%")).isdecimal():
            staff.small = int(scale) < _SMALL_STAFF
        # A staff that is hidden only where it is empty is shown again later.
        if (visible := definition.get("visible")) is not None and (not now or visible == "true"):
            staff.left_out = "hidden" if visible == "false" else ""

    def set_key(self, element: Element, now: Ticks) -> None:
        """Apply the key that a staffDef or a keySig gives."""
        alterations, tonic, mode = key_in(element)
        self.key = alterations or self.key
        if alterations is not None:
            self.draft.set_signature(
                now, sum(alterations.values()) + self.fifths, transposed=bool(self.fifths)
            )
        if tonic is not None:
            self.draft.keys.setdefault(now, spelled_key(tonic + self.fifths, mode))

    def set_clef(self, element: Element, now: Ticks) -> None:
        """Apply the clef that a staffDef or a clef gives."""
        if not (shape := setting(element, "clef", "shape")):
            return
        self.drums = shape == "perc"
        self.staff.tablature |= shape == "TAB"
        line = setting(element, "clef", "line")
        octaves = {"8": 1, "15": 2}.get(setting(element, "clef", "dis"), 0)
        if setting(element, "clef", "dis.place") == "below":
            octaves = -octaves
        self.staff.set_clef(now, shape, int(line) if line.isdecimal() else None, octaves)

    def add(self, note: Note, carried: dict[tuple[str, int], int]) -> None:
        """Add a note to the draft. An accidental is `carried` on its line or space through the bar."""
        if note.letter not in LETTERS:
            raise ReadError(f"{note.letter.lower()!r} is not a note name")
        line = note.letter, note.octave
        if note.written is not None:
            carried[line] = note.written
        options = note.sounded, note.written, self.tied.get((note.onset, *line)), carried.get(line)
        sharps = next((option for option in options if option is not None), self.key[note.letter])
        if note.flags & TIED:
            self.tied[note.onset + note.length, *line] = sharps
        if self.drums:
            return
        if note.left_out or note.length <= 0:
            self.draft.left_out[note.left_out or "grace"].append(note.onset)
            return

        pitch = check_pitch(12 * (note.octave + 1) + LETTERS[note.letter] + sharps + self.semitones)
        spelling = LETTER_FIFTHS[note.letter] + SHARP * sharps + self.fifths
        if not note.octave_sounded:
            self.not_yet_sounded.append(len(self.draft.notes))
        self.draft.notes += (note.onset, note.length, pitch, spelling, self.part, note.voice, note.flags)
        self.staff.syllables += note.has_syllable
        if note.velocity:
            self.draft.annotate(velocity=note.velocity)


def _label(element: Element | None, *, only_braced: bool = False) -> str:
    """A staff's name; or that of the brace around it, as for a piano."""
    if element is None or (only_braced and "brace" not in (element.get("symbol"), _group_symbol(element))):
        return ""
    return element.get("label") or " ".join(text_in(label) for label in element.iterchildren(MEI + "label"))


def _group_symbol(group: Element) -> str | None:
    symbol = group.find(MEI + "grpSym")
    return None if symbol is None else symbol.get("symbol")
