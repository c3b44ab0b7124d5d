"""The values in MEI's elements, and its editorial markup resolved to one reading."""

import re
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache

from melograph._util.errors import ReadError
from melograph.io.bars import FREE, Meter, meter_of
from melograph.io.durations import WHOLE, Ticks, scaled
from melograph.io.xml import Element
from melograph.theory.pitches import LETTER_FIFTHS, MODE_FIFTHS, SHARP, signature

MEI = "{http://www.music-encoding.org/ns/mei}"
ID = "{http://www.w3.org/XML/1998/namespace}id"
# Quarter tones go to the plainer semitone.
ACCIDENTALS = {"s": 1, "f": -1, "ss": 2, "x": 2, "ff": -2, "xs": 3, "sx": 3, "ts": 3, "tf": -3, "n": 0}
ACCIDENTALS |= {"nf": -1, "ns": 1, "su": 1, "sd": 0, "fu": 0, "fd": -1, "3qs": 1, "3qf": -1}
_WHOLES = {"maxima": 8, "long": 4, "breve": 2}
_PREFERRED = {"app": ("lem",), "choice": ("corr", "reg", "expan"), "subst": ("add",)}
_NOT_PLAYED = {"del", "annot", "incip"}
_CONTAINERS = {
    "supplied",
    "unclear",
    "add",
    "corr",
    "reg",
    "orig",
    "sic",
    "expan",
    "abbr",
    "restore",
    "damage",
}
# A time stamp is a decimal, so a third is written 0.333.
_FINEST_STAMP = 48


def tag_of(element: Element) -> str:
    """An element's name without its namespace."""
    return element.tag.removeprefix(MEI) if isinstance(element.tag, str) else ""


def text_in(element: Element) -> str:
    """All the text inside an element."""
    return "".join(map(str, element.itertext()))


def readings(parent: Element) -> Iterator[tuple[str, Element]]:
    """An element's children, with editorial markup resolved to the editor's one reading.

    The alternatives in an `<ossia>` come under the tag "ossia".
    """
    for child in parent:
        tag = tag_of(child)
        if tag in _PREFERRED and len(child):
            chosen = next((option for option in child if tag_of(option) in _PREFERRED[tag]), child[0])
            yield from readings(chosen)
        elif tag in _CONTAINERS:
            yield from readings(child)
        elif tag == "ossia":
            yield from _ossia(child)
        elif tag not in _NOT_PLAYED:
            yield tag, child


def _ossia(ossia: Element) -> Iterator[tuple[str, Element]]:
    """MEI 4 names the alternatives oStaff and oLayer. Before that, the main text was the one with a number."""
    options = list(readings(ossia))
    main = [option for option in options if option[0] not in ("oStaff", "oLayer")]
    if len(main) == len(options):
        main = ([option for option in main if option[1].get("n")] or main)[:1]
    for option in options:
        yield option if option in main else ("ossia", option[1])


def setting(element: Element, kind: str, name: str) -> str:
    """A value that may be an attribute such as `meter.count`, or sit on a child such as `<meterSig count>`."""
    if value := element.get(f"{kind}.{name}"):
        return value
    tag = kind if kind == "clef" else f"{kind}Sig"
    holder = element if tag_of(element) == tag else element.find(MEI + tag)
    return "" if holder is None else holder.get(name, "")


@lru_cache(maxsize=256)
def note_value(dur: str) -> Ticks:
    """The length of a `dur` attribute."""
    if dur in _WHOLES:
        return WHOLE * _WHOLES[dur]
    if not dur.isdecimal():
        raise ReadError(f"dur={dur!r}: mensural notation has no fixed rhythm, and is not read")
    return scaled(WHOLE, 1, int(dur))


def tuplet_ratio(element: Element) -> tuple[int, int]:
    """So many notes in the time of so many; unless it says, of the power of two below."""
    number = int(element.get("num", 3))
    usual = 3 if number in (2, 4) else 1 << max(number.bit_length() - 1, 0)
    return number, int(element.get("numbase", usual))


def stamp_offset(stamp: str, meter: Meter) -> Ticks:
    """Time from the barline to a time stamp, which counts the metre's unit from 1."""
    beats = Fraction(max(float(stamp), 1)).limit_denominator(_FINEST_STAMP) - 1
    return scaled(WHOLE, beats, meter[1])


def meter_in(element: Element) -> Meter | None:
    """The time signature that an element sets, if any."""
    count, unit, symbol = (setting(element, "meter", name) for name in ("count", "unit", "sym"))
    if count and unit:
        return meter_of(sum(map(int, re.findall(r"\d+", count))), scaled(Fraction(float(unit)), 1, 1))
    return {"common": (4, 4), "cut": (2, 2)}.get(symbol, FREE) if symbol else None


def key_in(element: Element) -> tuple[dict[str, int] | None, int | None, str | None]:
    """What an element sets: each letter's alteration, the spelling of a stated tonic, and the mode."""
    written = re.match(r"(\d{1,2})(.?)", element.get("keysig") or setting(element, "key", "sig"))
    fifths = int(written[1]) * (-1 if written[2] == "f" else 1) if written else None
    letter = setting(element, "key", "pname").upper()
    named_mode = setting(element, "key", "mode")
    mode = named_mode if named_mode in MODE_FIFTHS else None
    tonic = None
    if letter in LETTER_FIFTHS:
        tonic = LETTER_FIFTHS[letter] + SHARP * ACCIDENTALS.get(setting(element, "key", "accid"), 0)
        if fifths is None and mode:
            fifths = tonic - MODE_FIFTHS[mode]
    elif fifths is not None and mode and MODE_FIFTHS[mode]:  # "major" may have been written unasked
        tonic = fifths + MODE_FIFTHS[mode]

    listed = [*element.iterfind(f"{MEI}keySig/{MEI}keyAccid"), *element.iterfind(MEI + "keyAccid")]
    if listed:
        altered = {one.get("pname", "").upper(): ACCIDENTALS.get(one.get("accid", ""), 0) for one in listed}
        return signature(0) | altered, tonic, mode
    return None if fifths is None else signature(fifths), tonic, mode
