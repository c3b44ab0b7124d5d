"""Single lines as a book of ABC tunes."""

from fractions import Fraction

from melograph.corpus.corpus import Corpus
from melograph.io.writers.notation import Event, Notation
from melograph.theory.pitches import MODE_FIFTHS, signature, spelling_name

_BARS_A_LINE = 4
_UNITS_A_QUARTER = 2  # as `L:1/8` says
# ABC writes this octave in capitals, and the next in small letters.
_MIDDLE_OCTAVE = 4
# Other modes go by their first three letters.
_MODE_NAMES = {"major": "maj", "minor": "m"}


def as_abc(melodies: Corpus) -> bytes:
    """The bytes of a file with a tune for each piece."""
    tunes = [_tune(Notation(melodies[place]), place + 1) for place in range(len(melodies))]
    return "\n".join(tunes).encode()


def _tune(notation: Notation, number: int) -> str:
    bars = notation.bars()
    meter = bars[0][0]
    title = " ".join(notation.title.replace("%", "").split())  # % would begin a comment
    tonic = spelling_name(notation.fifths + MODE_FIFTHS[notation.mode])
    mode = _MODE_NAMES.get(notation.mode, notation.mode[:3])
    header = (
        f"X:{number}\nT:{title}\nM:{meter[0]}/{meter[1]}\nL:1/8\nQ:1/4={notation.tempo}\nK:{tonic}{mode}\n"
    )

    body = []
    for count, (bar_meter, events) in enumerate(bars, 1):
        if bar_meter != meter:
            meter = bar_meter
            body.append(f"\nM:{meter[0]}/{meter[1]}\n")
        body.append(_bar(events, notation))
        body.append(" |\n" if count % _BARS_A_LINE == 0 else " | ")
    # A blank line would end the tune.
    return header + "".join(body).replace("\n\n", "\n").rstrip() + "]\n"


def _bar(events: list[Event], notation: Notation) -> str:
    in_key = signature(notation.fifths)
    altered = set()
    words = []
    for event in events:
        if event.letter and event.alter != in_key[event.letter]:
            altered.add(event.letter)
        # Readers disagree on how far an accidental carries, so it is always written again.
        word = _accidental(event.alter) if event.letter in altered else ""
        word += _letter(event)

        length = Fraction(_UNITS_A_QUARTER * event.ticks, notation.quarter)
        if length != 1:
            word += str(length)
        if event.tied_on:
            word += "-"
        words.append(word)
    return " ".join(words)


def _accidental(alter: int) -> str:
    if alter == 0:
        return "="
    return "^" * alter if alter > 0 else "_" * -alter


def _letter(event: Event) -> str:
    if not event.letter:
        return "z"
    if event.octave > _MIDDLE_OCTAVE:
        return event.letter.lower() + "'" * (event.octave - _MIDDLE_OCTAVE - 1)
    return event.letter + "," * (_MIDDLE_OCTAVE - event.octave)
