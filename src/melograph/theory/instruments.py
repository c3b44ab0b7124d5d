"""Instruments, numbered by their General MIDI program from 0, and what scores call them."""

import re
from functools import lru_cache
from unicodedata import normalize

UNKNOWN = -1

_FAMILIES = (
    "piano, bright piano, electric grand, honky-tonk piano, electric piano, electric piano 2, harpsichord, clavinet",
    "celesta, glockenspiel, music box, vibraphone, marimba, xylophone, tubular bells, dulcimer",
    "drawbar organ, percussive organ, rock organ, organ, reed organ, accordion, harmonica, bandoneon",
    "guitar, steel guitar, jazz guitar, electric guitar, muted guitar, overdriven guitar, distortion guitar, guitar harmonics",
    "acoustic bass, electric bass, picked bass, fretless bass, slap bass, slap bass 2, synth bass, synth bass 2",
    "violin, viola, cello, double bass, tremolo strings, pizzicato strings, harp, timpani",
    "strings, slow strings, synth strings, synth strings 2, choir, voice, synth voice, orchestra hit",
    "trumpet, trombone, tuba, muted trumpet, horn, brass, synth brass, synth brass 2",
    "soprano saxophone, alto saxophone, tenor saxophone, baritone saxophone, oboe, english horn, bassoon, clarinet",
    "piccolo, flute, recorder, pan flute, blown bottle, shakuhachi, whistle, ocarina",
    "square lead, sawtooth lead, calliope lead, chiff lead, charang lead, voice lead, fifths lead, bass and lead",
    "new age pad, warm pad, polysynth pad, choir pad, bowed pad, metallic pad, halo pad, sweep pad",
    "rain, soundtrack, crystal, atmosphere, brightness, goblins, echoes, sci-fi",
    "sitar, banjo, shamisen, koto, kalimba, bagpipe, fiddle, shanai",
    "tinkle bell, agogo, steel drums, woodblock, taiko, melodic tom, synth drum, reverse cymbal",
    "fret noise, breath noise, seashore, birdsong, telephone, helicopter, applause, gunshot",
)  # fmt: skip
NAMES = tuple(name for family in _FAMILIES for name in family.split(", "))
PROGRAMS = {name: program for program, name in enumerate(NAMES)}
VOICE = PROGRAMS["voice"]
# Written an octave above their sound.
GUITARS = range(PROGRAMS["guitar"], PROGRAMS["synth bass"])

# Names in English, Italian, German and French, and Humdrum's codes. The first match wins, so an
# "alto flute" or a "bass clarinet" is found before any voice is.
_CALLED = {
    "english horn": r"english.horn|cor.anglais|corno.inglese|englischhorn|cangl",
    "soprano saxophone": r"sopr\w*.sax|sax\w*.sopr",
    "tenor saxophone": r"tenor.?sax|sax\w*.tenor",
    "baritone saxophone": r"bari\w*.sax|sax\w*.bari",
    "alto saxophone": r"sax",
    "double bass": r"double.?bass|[ck]ontr[ae].?bass(?!oon)|violone|cbass",
    "cello": r"cell[oi]|^vc\b|^vlc\b",
    "viola": r"viol[ae]\b|bratsche|^vla\b",
    "violin": r"violin|violon\b|violn|geige|^vl?n\b",
    "harpsichord": r"harpsichord|cemba|clavecin",
    "electric piano": r"electric.piano|piano.electric",
    "piano": r"piano|[ck]lavier|^pno\b",
    "organ": r"organ|orgel|orgue",
    "harp": r"harpe?\b|harfe|\barpa",
    "electric bass": r"bass.guitar|electric.bass|bass.electric",
    "electric guitar": r"electric.guitar|guitar.electric",
    "guitar": r"guitar|gitarre|chitarra|guitr",
    "piccolo": r"piccolo|^picco",
    "recorder": r"recorder|blockflot",
    "flute": r"flute|flaut[oi]|flote|^flt\b",
    "oboe": r"obo[ei]|hautbois",
    "clarinet": r"[ck]larinet|^clars?\b",
    "bassoon": r"basso+n|fagot",
    "horn": r"\bhorn|\bcorn[oi]\b|\bcor\b",
    "trombone": r"trombon|posaune|^tromt",
    "trumpet": r"trumpet|trompet|\btromb[ae]\b|^tromp\b",
    "tuba": r"\btuba",
    "timpani": r"timpa|pauke",
    "voice": (
        r"^voice\.|\b(soprano?|soprn|mezzo|contralto|calto)\b"
        # "Voice 1" is what programs call any line that has no name.
        r"|^(voice|vocals?|vox|voce|voix|chant|cant|canto|cantus|superius|gesang|singstimme|choir|chorus)\b(?! ?\d)"
    ),
}
_PATTERNS = [(re.compile(pattern), PROGRAMS[name]) for name, pattern in _CALLED.items()]
_RANGE = re.compile(r"(alt|alto|altus|tenor|tenore|bariton|baritone|barit|bass|basso|bassus)\b[\s\d.ivx]*")


@lru_cache(maxsize=4096)
def program_named(name: str) -> int:
    """The General MIDI program of an instrument as a score names it, or `UNKNOWN`.

    >>> [NAMES[program_named(name)] for name in ("Violino II", "Flöte", "Singstimme", "keyboard.piano")]
    ['violin', 'flute', 'voice', 'piano']
    """
    plain = normalize("NFKD", name.strip().casefold()).encode("ascii", "ignore").decode()
    if plain in PROGRAMS:
        return PROGRAMS[plain]
    for pattern, program in _PATTERNS:
        if pattern.search(plain):
            return program
    return UNKNOWN


@lru_cache(maxsize=4096)
def names_a_range(name: str) -> bool:
    """Whether a name is only a range, such as "Bass": a singer in a choir, but not in a string band.

    >>> names_a_range("Tenor II"), names_a_range("Bass clarinet")
    (True, False)
    """
    return _RANGE.fullmatch(name.strip().casefold()) is not None
