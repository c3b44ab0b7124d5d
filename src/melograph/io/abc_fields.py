"""The values of ABC's key, metre, length, tempo and part-order fields (standard 2.1, section 3)."""

import html
import re
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

from melograph._util.errors import ReadError
from melograph.corpus import limits
from melograph.io.bars import FREE, Meter, meter_of
from melograph.io.durations import WHOLE, Ticks, scaled
from melograph.theory.pitches import LETTER_FIFTHS, MODE_FIFTHS, SHARP, mode_named, signature

ACCIDENTALS = {"^^": 2, "^": 1, "=": 0, "_": -1, "__": -2}
_TONIC = re.compile(r"([A-Ha-g])([#b♯♭]?)\s*([A-Za-z]*)")
_SHARPS = {"#": 1, "♯": 1, "b": -1, "♭": -1}
_GERMAN = {"Es": "Eb", "As": "Ab", "Des": "Db", "Ges": "Gb", "Fis": "F#", "Cis": "C#"}
_CLEFS = {
    "treble": ("G", 2), "bass": ("F", 4), "baritone": ("F", 3), "tenor": ("C", 4), "alto": ("C", 3),
    "mezzosoprano": ("C", 2), "mezzo": ("C", 2), "soprano": ("C", 1),
}  # fmt: skip
_CLEF = re.compile(rf"\b(?:clef\s*=\s*(\w*?)|({'|'.join(_CLEFS)}))(\d?)([+-]8)?(?![\w=])")
# Settings such as octave=-1, under their full names and their abbreviations.
_SETTING = re.compile(
    r"(?<!\S)(clef|middle|m|transpose|t|octave|o|stafflines|s|name|nm|subname|snm)\s*=\s*\S+"
)
_SHIFTS = {"octave": ("octave|o", 12), "transpose": ("transpose|t", 1)}
# Accents in text are a backslash, one of these signs, and the letter (standard 2.1, section 14.1).
_ACCENTS = {
    "`": "\u0300", "'": "\u0301", "^": "\u0302", "~": "\u0303", '"': "\u0308",
    "c": "\u0327", "u": "\u0306", "v": "\u030c", "H": "\u030b",
}  # fmt: skip
_LETTERS = {"ss": "ß", "AA": "Å", "aa": "å", "AE": "Æ", "ae": "æ", "OE": "Œ", "oe": "œ", "/O": "Ø", "/o": "ø"}
_ESCAPE = re.compile(r"\\(u[0-9a-cefA-CEF][0-9a-fA-F]{3}|[\\%&]|.[A-Za-z])")


class KeyField(NamedTuple):
    """`alterations` is None if the field only sets a clef. `tonic` is a spelling.

    A bare K:G is how any tune with one sharp is written, so only a field with a `mode` states a key.
    """

    alterations: dict[str, int] | None
    tonic: int
    mode: str | None


class ClefField(NamedTuple):
    """A clef's sign, its line from the bottom, and the octaves by which it moves the music."""

    sign: str
    line: int
    octaves: int


def plain_text(text: str) -> str:
    r"""Text with its escapes and entities as the letters that they stand for.

    >>> plain_text(r'F\"ur Elise, Bourr&eacute;e, Stra\sse')
    'Für Elise, Bourrée, Straße'
    """
    if "\\" not in text and "&" not in text:
        return text
    return normalize("NFC", _ESCAPE.sub(_unescaped, html.unescape(text)))


def _unescaped(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) == 1:
        return code
    if len(code) > 2:
        return chr(int(code[1:], 16))
    if code[0] in _ACCENTS:
        return code[1] + _ACCENTS[code[0]]
    return _LETTERS.get(code, match[0])


@lru_cache(maxsize=1024)
def parse_key(text: str) -> KeyField:
    """The signature and the stated key of a K: field."""
    text = re.sub(r"^[A-G][ei]?s\b", lambda name: _GERMAN.get(name[0], name[0]), text)
    plain = _CLEF.sub("", _SETTING.sub("", text)).strip()
    alterations = None
    tonic = 0
    mode = None
    if not text or plain.lower().startswith("none"):
        alterations = signature(0)
    elif plain.startswith(("HP", "Hp")):  # bagpipes play F sharp and C sharp
        alterations = signature(2)
    elif plain and not re.match(r"[a-z]\w+\s*=|perc|[_^=]", plain):
        if not (match := _TONIC.match(plain)):
            raise ReadError(f"K:{text} is no key")
        tonic = LETTER_FIFTHS[match[1].upper().replace("H", "B")] + SHARP * _SHARPS.get(match[2], 0)
        is_setting = re.match(r"=(?![A-Ga-g]\b)", plain[match.end() :])
        mode = None if is_setting else mode_named(match[3].lower())
        explicit = re.search(r"\bexp\b", plain)
        alterations = signature(0 if explicit else tonic - MODE_FIFTHS[mode or "major"])
    if added := re.findall(r"(\^\^|__|[_^=])([A-Ga-g])", plain):
        alterations = (alterations or signature(0)) | {letter.upper(): ACCIDENTALS[s] for s, letter in added}
    return KeyField(alterations, tonic, mode)


@lru_cache(maxsize=1024)
def parse_clef(text: str) -> ClefField | None:
    """The clef in a K: or V: field."""
    if not (match := _CLEF.search(re.sub(r'"[^"]*"', "", text))):
        return None
    name = match[1] or match[2] or ""
    sign, line = _CLEFS.get(name, (name.upper(), 0))
    return ClefField(sign, int(match[3] or line), {"+8": 1, "-8": -1}.get(match[4], 0))


@lru_cache(maxsize=1024)
def parse_shifts(text: str) -> dict[str, int]:
    """The semitones by which a K: or V: field's clef, octave and transposition move what is written."""
    shifts = {}
    if clef := parse_clef(text):
        shifts["clef"] = 12 * clef.octaves
    text = re.sub(r'"[^"]*"', "", text)
    for name, (spellings, semitones) in _SHIFTS.items():
        if amount := re.search(rf"\b(?:{spellings})\s*=\s*([+-]?\d{{1,3}})", text):
            shifts[name] = semitones * int(amount[1])
    return shifts


@lru_cache(maxsize=1024)
def parse_meter(text: str) -> Meter:
    if match := re.search(r"(?<![\d+])([\d+]+)\)?\s*/\s*(\d+)", text):
        return meter_of(sum(map(int, re.findall(r"\d+", match[1]))), int(match[2]))
    return (2, 2) if text.upper().startswith("C|") else (4, 4) if text.upper().startswith("C") else FREE


@lru_cache(maxsize=1024)
def parse_unit(text: str) -> Ticks:
    match = re.match(r"(\d+)\s*(?:/\s*(\d+))?", text)
    if not match or not int(match[1]):
        raise ReadError(f"L:{text} is no note length")
    return scaled(WHOLE, int(match[1]), int(match[2] or 1))


def parse_tempo(text: str, unit: Ticks) -> float:
    """Quarter notes a minute; 0 if the field holds only words."""
    beat, _, rate = re.sub(r'"[^"]*"', "", text).rpartition("=")
    if not (number := re.match(r"\s*(\d{1,6}(\.\d+)?)", rate)):
        return 0
    wholes = sum(int(a) / int(b) for a, b in re.findall(r"\b(\d{1,4})/([1-9]\d{0,3})", beat))
    return float(number[1]) * 4 * (wholes or float(unit / WHOLE))


def parse_part_order(text: str) -> str:
    """
    >>> parse_part_order("A2(B.C)2")
    'AABCBC'
    """
    if not re.fullmatch(r"[A-Z\d(). ]+", text):
        return ""
    groups = [""]
    last = ""
    for token in re.findall(r"\d+|[A-Z()]", text):
        if token == "(":
            groups.append(last := "")
        elif token.isdigit():
            limits.check("the number of parts played", len(groups[-1]) + len(last) * int(token), limits.SPANS)
            groups[-1] += last * (int(token) - 1)
        elif token != ")" or len(groups) > 1:
            last = groups.pop() if token == ")" else token
            groups[-1] += last
    return "".join(groups)
