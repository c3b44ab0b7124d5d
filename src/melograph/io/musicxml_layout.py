"""What can be told of a MusicXML part only by looking through all of it: hidden staves and local metres."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from melograph.io.durations import Ticks, scaled
from melograph.io.musescore_form import VOICES_A_STAFF
from melograph.io.musicxml_values import number_or
from melograph.io.xml import Element

# Two time signatures stand in a simple ratio, such as 3/2 or 9/8. Any other factor is a miscounted bar.
_SIMPLEST_RATIO = 12


def is_hidden(measures: Sequence[Element], staff: str, details: Sequence[Element]) -> bool:
    """Whether a staff with these `<staff-details>` is hidden for good, and not just in systems where it is empty.

    An empty staff is hidden anew in each such system, and is not always said to be shown again.
    """
    settings = [one for one in details if one.get("print-object")]
    if (
        len(settings) != 1
        or settings[0].get("print-object") != "no"
        or measures[0] not in settings[0].iterancestors()
    ):
        return False
    system = 0
    for measure in measures:
        layout = measure.find("print")
        if measure is not measures[0] and layout is not None:
            system += "yes" in (layout.get("new-system"), layout.get("new-page"))
        if any(note.findtext("staff", "1") == staff for note in measure.iterfind("note[pitch]")):
            break
    return system != 1  # a staff that enters in the second system was only empty in the first


@dataclass
class _Filling:
    """The quarter notes that the first voice of each staff has in a bar, and the lengths that the bar seems to have."""

    notes: dict[str, Ticks] = field(default_factory=dict)
    rests: dict[str, Ticks] = field(default_factory=dict)
    lengths: list[Ticks] = field(default_factory=list)


def local_meters(parts: Sequence[Sequence[Element]]) -> list[dict[int, dict[str, Ticks]]]:
    """For each part of a MuseScore export, by bar and by staff, the factor on its notes' lengths where it has one.

    A staff may be in 12/8 against the others' 4/4. MuseScore then writes its notes as long as they are printed,
    but its rests and backups as long as they last in the common bar, and it may omit the time signature.
    """
    factors: list[dict[int, dict[str, Ticks]]] = [{} for _ in parts]
    for place, fillings in enumerate(zip(*map(_fillings, parts), strict=True)):
        shown = [length for part in fillings for length in part.lengths]
        totals = [part.notes[staff] + part.rests[staff] for part in fillings for staff in part.notes]
        if not totals:
            continue
        # Backups and whole-bar rests show the common length; with none, most staves have it.
        length = Counter(sorted(shown, reverse=True) or totals[::-1]).most_common(1)[0][0]
        for part, of_part in zip(fillings, factors, strict=True):
            for staff, notes in part.notes.items():
                factor = Fraction(length - part.rests[staff]) / notes if notes > 0 else Fraction(1)
                if (
                    factor != 1
                    and factor > 0
                    and max(factor.numerator, factor.denominator) <= _SIMPLEST_RATIO
                ):
                    of_part.setdefault(place, {})[staff] = factor
    return factors


def _fillings(measures: Sequence[Element]) -> list[_Filling]:
    fillings = []
    divisions: Ticks = 1
    for measure in measures:
        divisions = number_or(0, measure.findtext("attributes/divisions")) or divisions
        filling = _Filling()
        for event in measure.iterchildren("note", "backup", "forward"):
            lasts = scaled(number_or(0, event.findtext("duration")), 1, divisions)
            if event.tag == "backup" or event.find("rest[@measure='yes']") is not None:
                filling.lengths.append(lasts)
            # Whatever staff a note is drawn on, MuseScore numbers the first voice of each 1, 5, 9 and so on.
            voice = event.findtext("voice")
            if number_or(0, voice) % VOICES_A_STAFF == 1 and event.find("chord") is None:
                staff = home_staff(voice)
                is_note = event.find("pitch") is not None
                filling.notes[staff] = filling.notes.get(staff, 0) + (lasts if is_note else 0)
                filling.rests[staff] = filling.rests.get(staff, 0) + (0 if is_note else lasts)
        fillings.append(filling)
    return fillings


def home_staff(voice: str | None) -> str:
    """The staff to which a voice of a MuseScore export belongs."""
    return str((int(number_or(1, voice)) - 1) // VOICES_A_STAFF + 1)
