"""Roman numerals as RomanText writes them: from a numeral to its chord, and back."""

import re
from functools import lru_cache

from melograph.theory import chords
from melograph.theory.chords import QUALITIES, Harmony, quality_of
from melograph.theory.keys import SCALES
from melograph.theory.pitches import SHARP

# The longer names come first, or It6 would be read as a I. NC is no chord.
_NUMERAL = re.compile(r"([#b-]*)(Cad?|It|Ger|Fr|Sw|N(?!C)|VII|VI|IV|V|III|II|I)(.*)", re.IGNORECASE)
_BRACKET = re.compile(r"\[(add|no)?([#b-]*)(\d{1,2})\]")
_DEGREES = ("I", "II", "III", "IV", "V", "VI", "VII")
# Semitones above the tonic. The cadential six-four has the third of its mode.
_NAMED_CHORDS = {"N": (1, 5, 8), "IT": (8, 0, 6), "GER": (8, 0, 3, 6), "FR": (8, 0, 2, 6), "SW": (8, 0, 3, 6)}
_SEVENTH_FIGURES = ("7", "65", "43", "42", "2", "642", "643", "653", "75", "753")
_EXTENSIONS = {"9": (7, 9), "11": (7, 9, 11), "13": (7, 9, 11, 13)}
_SUSPENDED_FOURTH = ("54", "4")
_TRIADS = ("", "6", "64")
_SEVENTHS = ("7", "65", "43", "42")
_INVERSIONS = {"6": 1, "63": 1, "64": 2, "65": 1, "653": 1, "43": 2, "643": 2, "42": 3, "642": 3, "2": 3}
# For each name: its quality, the semitones from the tonic to its root, and the inversion that has b6 in the bass.
_AUGMENTED_SIXTHS = {
    "IT": (chords.ITALIAN, 6, 1),
    "FR": (chords.FRENCH, 2, 2),
    "GER": (chords.GERMAN, 6, 1),
    "SW": (chords.GERMAN, 6, 1),
}
# For each augmented sixth, the semitones from the tonic to its root.
SIXTH_ROOTS = {quality: root for quality, root, _ in _AUGMENTED_SIXTHS.values()}
_LETTERS_A_FIFTH = 4
# For major chords and for others, the flattest root in a major and in a minor key, in fifths from the tonic.
_FLATTEST_ROOTS = {True: (-6, -8), False: (-2, -5)}
_LONGEST_TARGET = 40  # letters, which stops an endless V/V/V from recursing too deep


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
    figure, key = _without_target(figure, key)
    if not (match := _NUMERAL.match(figure)):
        return ()
    signs, numeral, rest = match.groups()
    scale = SCALES[key // 12]
    name = numeral.upper()
    if name in _NAMED_CHORDS:
        above_tonic = list(_NAMED_CHORDS[name])
    elif name.startswith("CA"):
        above_tonic = [0, scale[2], 7]
    else:
        above_tonic = _members(signs, numeral, rest, scale)
    return tuple((key + tone) % 12 for tone in above_tonic)


def _without_target(figure: str, key: int) -> tuple[str, int]:
    """A figure such as V7/ii as the V7 alone, and the key that it is applied to."""
    figure, *applied = re.split(r"/(?=[#b-]*[ivIVN])", figure, maxsplit=1)
    if applied and len(target := tones_of(applied[0][:_LONGEST_TARGET], key)) > 1:
        is_minor = (target[1] - target[0]) % 12 == 3
        key = target[0] + 12 * is_minor
    return figure, key


@lru_cache(maxsize=1 << 14)
def harmony_of(figure: str, key: int) -> Harmony:
    """The chord that a numeral names, less any added tones and suspensions. The arguments are as in `tones_of`.

    >>> harmony_of("V65/V", 0)
    Harmony(root=2, quality=4, inversion=1, applied_to=7)
    """
    figure, key = _without_target(figure, key)
    match = _NUMERAL.match(figure)
    if not match:
        return Harmony()
    name = match[2].upper()
    digits = re.sub(r"\D", "", _BRACKET.sub("", match[3]))
    inversion = _INVERSIONS.get(digits, 0)

    if name in _AUGMENTED_SIXTHS:
        quality, above_tonic, usual_inversion = _AUGMENTED_SIXTHS[name]
        is_usual = digits in ("", "6")
        return Harmony((key + above_tonic) % 12, quality, usual_inversion if is_usual else inversion, key)
    if name.startswith("CA"):
        inversion = 2
    elif name == "N" and not digits:
        inversion = 1

    plain = re.sub(r"\[(add|no)[^]]*\]", "", figure)
    if digits in _SUSPENDED_FOURTH:
        plain = match[1] + match[2]
    tones = tones_of(plain, key)
    return Harmony(tones[0], quality_of(tones), inversion, key)


def numeral_of(harmony: Harmony, key: int) -> str:
    """A chord's numeral in a key. `harmony_of` reads it back, and so does music21.

    >>> numeral_of(Harmony(root=2, quality=chords.DOMINANT_SEVENTH, inversion=1, applied_to=7), key=0)
    'V65/V'
    """
    target = harmony.applied_to
    quality = QUALITIES[harmony.quality]
    figures = (_SEVENTHS if len(quality.fifths) == 4 else _TRIADS)[harmony.inversion]
    if harmony.quality in SIXTH_ROOTS:
        # Its name says where it lies, so one that lies elsewhere belongs to another key.
        tonic = (harmony.root - SIXTH_ROOTS[harmony.quality]) % 12
        if tonic != target % 12:
            target = key if tonic == key % 12 else tonic
        numeral = quality.sign + (figures or "53")
    else:
        degree = _degree_name(harmony.root, quality.is_major, target)
        numeral = degree + quality.sign + _with_its_seventh(figures, harmony, degree, target)
    if target != key:
        numeral += "/" + _degree_name(target % 12, target < 12, key)
    return numeral


def root_fifths(harmony: Harmony, key: int) -> int:
    """How a chord's root is spelled, as its place on the line of fifths from the tonic of its local key.

    >>> root_fifths(Harmony(root=6, quality=chords.DIMINISHED, inversion=0, applied_to=7), key=0)  # F sharp in C
    6
    """
    target = harmony.applied_to
    is_major = QUALITIES[harmony.quality].is_major and harmony.quality not in (chords.ITALIAN, chords.GERMAN)
    return degree_fifths(target % 12, target < 12, key) + degree_fifths(harmony.root, is_major, target)


def degree_fifths(root: int, is_major: bool, key: int) -> int:
    """How a chord's root is spelled in a key, as its place on the line of fifths from the tonic.

    Major chords off the scale are mostly borrowed from the flat side, and others are mostly leading notes.

    >>> degree_fifths(8, True, 0), degree_fifths(8, False, 0)  # A flat major, but G sharp diminished
    (-4, 8)
    """
    flattest = _FLATTEST_ROOTS[is_major][key // 12]
    return (SHARP * (root - key) - flattest) % 12 + flattest


def _degree_name(root: int, is_major: bool, key: int) -> str:
    """A numeral with no figures, such as bVI."""
    degree = _LETTERS_A_FIFTH * degree_fifths(root, is_major, key) % 7
    numeral = _DEGREES[degree] if is_major else _DEGREES[degree].lower()
    # In minor, what a sign means before vi and vii depends on the case, so we ask the reader of numerals.
    for signs in ("", "b", "#"):
        if tones_of(signs + numeral, key)[0] == root:
            return signs + numeral
    return _degree_name(root, not is_major, key).swapcase().replace("B", "b")


def _with_its_seventh(figures: str, harmony: Harmony, degree: str, key: int) -> str:
    """Figures give the seventh that the scale has. Where that is not the chord's, d lowers it and [#7] raises it."""
    quality = QUALITIES[harmony.quality]
    if len(quality.fifths) < 4 or quality.sign:
        return figures
    place = _DEGREES.index(degree.lstrip("#b").upper())
    in_the_scale = (key + SCALES[key // 12][(place + 6) % 7] - harmony.root) % 12
    # Over a minor triad, readers take a major seventh of the scale for a minor one.
    if in_the_scale == quality.semitones[3] or (not quality.is_major and in_the_scale > quality.semitones[3]):
        return figures
    return f"d{figures}" if harmony.quality == chords.DOMINANT_SEVENTH else f"{figures}[#7]"


def _members(signs: str, numeral: str, rest: str, scale: tuple[int, ...]) -> list[int]:
    """Semitones above the tonic."""
    degree = _DEGREES.index(numeral.upper())
    root = scale[degree] + _sharps(signs)
    if scale is SCALES[1] and degree >= 5:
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
    if 7 in members and numeral.islower():  # a minor triad takes a minor seventh, whatever the scale has
        # But [#7] on a raised root mends the scale's own seventh, which is a semitone too low.
        is_mended = "[#7]" in rest and (members[7] - root) % 12 == 9
        members[7] = root + (9 if is_mended else 10)
    if 7 in members and (fifth == 6 or "M" in figures or "maj" in figures or "d" in figures):
        members[7] = root + (9 if diminished else 11 if "M" in figures or "maj" in figures else 10)
    if digits in _SUSPENDED_FOURTH:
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
