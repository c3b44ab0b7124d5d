"""Pieces as a book of ABC tunes."""

from fractions import Fraction

from melograph.corpus.corpus import Corpus
from melograph.io.writers.notation import BASS, Clef, Notation
from melograph.io.writers.values import Event, Tone
from melograph.theory.pitches import MODE_FIFTHS, signature, spelling_name

_BARS_A_LINE = 4
_UNITS_A_QUARTER = 2  # as `L:1/8` says
# ABC writes this octave in capitals, and the next in small letters.
_MIDDLE_OCTAVE = 4
# Any other is written as a treble clef, since players would transpose the notes under an octave clef.
_CLEF_NAMES = {BASS: "bass", Clef(60, 3): "alto", Clef(60, 4): "tenor"}
# Other modes go by their first three letters.
_MODE_NAMES = {"major": "maj", "minor": "m"}


def as_abc(corpus: Corpus) -> bytes:
    """The bytes of a file with a tune for each piece."""
    tunes = [_tune(Notation(corpus[place]), place + 1) for place in range(len(corpus))]
    return "\n".join(tunes).encode()


def _tune(notation: Notation, number: int) -> str:
    tonic = spelling_name(notation.fifths + MODE_FIFTHS[notation.mode])
    mode = _MODE_NAMES.get(notation.mode, notation.mode[:3])
    lines = [f"X:{number}", f"T:{_text(notation.title)}"]
    if notation.composer:
        lines.append(f"C:{_text(notation.composer)}")
    lines += [f"M:{notation.bars[0].n_units}/{notation.bars[0].unit}", "L:1/8", f"Q:1/4={notation.tempo}"]

    body = []
    staves = []
    n_voices = 0
    is_plain_tune = (
        len(notation.staves) == len(notation.staves[0].voices) == 1 and notation.staves[0].clefs[0] != BASS
    )
    for staff in notation.staves:
        clef = _CLEF_NAMES.get(staff.clefs[0], "treble")
        staves.append("(" + " ".join(str(n_voices + 1 + place) for place in range(len(staff.voices))) + ")")
        for place, voice in enumerate(staff.voices):
            n_voices += 1
            name = f' name="{_text(staff.name)}"' if staff.name and not place else ""
            if not is_plain_tune:
                body.append(f"V:{n_voices}{name} clef={clef}")
            if any(len(event.tones) > 1 for events in voice for event in events):
                body.append("%%MIDI chordattack 0")  # or abc2midi spreads every chord
            body += _voice(notation, voice)
    if n_voices > 1:
        lines.append("%%score " + " ".join(staves))
    return "\n".join([*lines, f"K:{tonic}{mode}", *body, ""])


def _text(text: str) -> str:
    """Without the signs that would begin a comment or an escape, or end a name."""
    return text.translate({ord("%"): None, ord("\\"): "/", ord('"'): "'"})


def _voice(notation: Notation, bars: list[list[Event]]) -> list[str]:
    """Its lines of music, and the changes of metre between them."""
    lines = []
    for place, events in enumerate(bars):
        bar = notation.bars[place]
        is_new_meter = place > 0 and bar.meter != notation.bars[place - 1].meter
        if is_new_meter:
            lines.append(f"M:{bar.n_units}/{bar.unit}")
        if is_new_meter or place % _BARS_A_LINE == 0:
            lines.append("")
        lines[-1] += _bar(events or notation.silence(place), signature(notation.fifths)) + "| "
    lines[-1] = lines[-1].rstrip() + "]"
    return [line.rstrip() for line in lines]


def _bar(events: list[Event], in_key: dict[str, int]) -> str:
    altered = set()
    words = []
    for event in events:
        # Readers disagree on how far an accidental carries, so it is always written again.
        altered |= {tone.letter for tone in event.tones if tone.alter != in_key[tone.letter]}
        notes = [
            (_accidental(tone.alter) if tone.letter in altered else "") + _letter(tone)
            for tone in event.tones
        ]
        if event.tuplet and event.tuplet_size:
            actual, normal = event.tuplet
            words.append(
                "(3" if actual == event.tuplet_size == 3 else f"({actual}:{normal}:{event.tuplet_size}"
            )
        words.append(f"[{''.join(notes)}]" if len(notes) > 1 else "".join(notes) or "z")
        length = _UNITS_A_QUARTER * event.value * (Fraction(3, 2) if event.is_dotted else 1)
        if length != 1:
            words.append(f"/{length.denominator}" if length.numerator == 1 else str(length))
        if event.tied_on:
            words.append("-")
        # Notes that are written together are beamed.
        words.append("" if event.beams and event.beams[0] != "end" else " ")
    return "".join(words)


def _accidental(alter: int) -> str:
    if alter == 0:
        return "="
    return "^" * alter if alter > 0 else "_" * -alter


def _letter(tone: Tone) -> str:
    if tone.octave > _MIDDLE_OCTAVE:
        return tone.letter.lower() + "'" * (tone.octave - _MIDDLE_OCTAVE - 1)
    return tone.letter + "," * (_MIDDLE_OCTAVE - tone.octave)
