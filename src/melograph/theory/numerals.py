"""The tones of a Roman numeral, as RomanText writes it."""

import re
from functools import lru_cache

# The longer names come first, or It6 would be read as a I.
_NUMERAL = re.compile(r"([#b-]*)(Cad?|It|Ger|Fr|Sw|N|VII|VI|IV|V|III|II|I)(.*)", re.IGNORECASE)
_BRACKET = re.compile(r"\[(add|no)?([#b-]*)(\d{1,2})\]")
_SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10))
_DEGREES = ("I", "II", "III", "IV", "V", "VI", "VII")
# Semitones above the tonic. The cadential six-four has the third of its mode.
_NAMED_CHORDS = {"N": (1, 5, 8), "IT": (8, 0, 6), "GER": (8, 0, 3, 6), "FR": (8, 0, 2, 6), "SW": (8, 0, 3, 6)}
_SEVENTH_FIGURES = ("7", "65", "43", "42", "2", "642", "643", "653", "75", "753")
_EXTENSIONS = {"9": (7, 9), "11": (7, 9, 11), "13": (7, 9, 11, 13)}


def _sharps(signs: str) -> int:
    return signs.count("#") - signs.count("b") - signs.count("-")


@lru_cache(maxsize=1 << 14)
def tones_of(figure: str, key: int) -> tuple[int, ...]:
    """A chord's pitch classes from the root up; none if the figure is no numeral.

    Parameters
    ----------
    figure : str
        Such as V65/ii, It6 or I[add2].
    key : int
        0 to 11 for the major keys from C, and 12 to 23 for the minor.

    Examples
    --------
    >>> tones_of("V7/V", 0), tones_of("It6", 12), tones_of("I[add2]", 0)
    ((2, 6, 9, 0), (8, 0, 6), (0, 4, 7, 2))
    """
    figure, *applied = re.split(r"/(?=[#b-]*[ivIVN])", figure, maxsplit=1)
    if applied and len(target := tones_of(applied[0][:40], key)) > 1:
        is_minor = (target[1] - target[0]) % 12 == 3
        key = target[0] + 12 * is_minor
    if not (match := _NUMERAL.match(figure)):
        return ()
    signs, numeral, rest = match.groups()
    scale = _SCALES[key // 12]
    name = numeral.upper()
    if name in _NAMED_CHORDS:
        above_tonic = list(_NAMED_CHORDS[name])
    elif name.startswith("CA"):
        above_tonic = [0, scale[2], 7]
    else:
        above_tonic = _members(signs, numeral, rest, scale)
    return tuple((key + tone) % 12 for tone in above_tonic)


def _members(signs: str, numeral: str, rest: str, scale: tuple[int, ...]) -> list[int]:
    """Semitones above the tonic."""
    degree = _DEGREES.index(numeral.upper())
    root = scale[degree] + _sharps(signs)
    if scale is _SCALES[1] and degree >= 5:
        # In minor, vi and vii stand on the raised degrees and VI and VII on the natural ones. A sign only confirms.
        root = scale[degree] + (signs.startswith("#") or (numeral.islower() and not signs))

    def diatonic(step: int) -> int:
        return scale[(degree + step - 1) % 7]

    figures = _BRACKET.sub("", rest)
    diminished = figures.startswith(("o", "°"))
    fifth = 6 if diminished or figures.startswith(("ø", "/o")) else 8 if figures.startswith("+") else 7
    members = {1: root, 3: root + (4 if numeral.isupper() else 3), 5: root + fifth}
    digits = re.sub(r"\D", "", figures)
    for step in (7,) if digits in _SEVENTH_FIGURES else _EXTENSIONS.get(digits, ()):
        members[step] = diatonic(step)
    if 7 in members and (fifth == 6 or "M" in figures or "maj" in figures or "d" in figures):
        members[7] = root + (9 if diminished else 11 if "M" in figures or "maj" in figures else 10)
    if digits in ("54", "4"):  # a suspended fourth
        members[3] = diatonic(4)
    if altered := re.search(r"([#b])(9|11|13|5|7)$", figures):
        step = int(altered[2])
        members[step] = members.get(step, diatonic(step)) + _sharps(altered[1])

    for action, alteration, written_step in _BRACKET.findall(rest):
        step = int(written_step)
        if action == "no":
            members.pop(step, None)
        elif action == "add":
            members[100 + step] = diatonic(step) + _sharps(alteration)
        else:
            members[step] = members.get(step, diatonic(step)) + _sharps(alteration)
    return list(members.values())
