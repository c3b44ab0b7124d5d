"""Why melograph and verovio differ on an MEI file: features are taken out of it, in turn, until they agree."""

import tempfile
from collections import Counter
from pathlib import Path

import peers
from lxml import etree

import melograph as mg

MEI = "{http://www.music-encoding.org/ns/mei}"


def remove(root, path):
    for element in root.xpath(path, namespaces={"m": MEI[1:-1]}):
        element.getparent().remove(element)


def strip(root, *attributes):
    etree.strip_attributes(root, *attributes)


def accidentals(root):
    strip(root, "accid", "accid.ges", "keysig", "key.sig", "sig", "key.pname", "key.mode")
    remove(root, "//m:keyAccid")


def spaces_with_no_length(root):
    for space in root.xpath("//m:space[not(@dur)]", namespaces={"m": MEI[1:-1]}):
        space.set("dur", "16")


def ties(root):
    strip(root, "tie")
    remove(root, "//m:tie")


def copies_and_repeat_signs(root):
    signs = "//*[@copyof or @sameas] | //m:mRpt | //m:mRpt2 | //m:multiRpt | //m:halfmRpt | //m:beatRpt"
    for element in root.xpath(signs, namespaces={"m": MEI[1:-1]}):
        if next(element.iterancestors(MEI + "layer"), None) is not None:
            element.getparent().replace(element, etree.Element(MEI + "rest", dur="16"))


def tuplets_without_a_full_ratio(root):
    remove(root, "//m:tupletSpan")
    for tuplet in root.xpath("//m:tuplet[not(@numbase)]", namespaces={"m": MEI[1:-1]}):
        tuplet.attrib.update({"num": "3", "numbase": "2"})


def notes_with_no_value_of_their_own(root):
    for chord in root.iter(MEI + "chord"):
        first = chord.find(MEI + "note")
        if chord.get("dur") is None and first is not None:
            chord.attrib.update({name: first.get(name) for name in ("dur", "dots") if first.get(name)})
        for note in chord.iter(MEI + "note"):
            strip(note, "dur", "dots")
    remove(root, "//m:note[not(@dur)][not(ancestor::m:chord)] | //m:chord[not(@dur)] | //m:rest[not(@dur)]")


def ottavas_and_transpositions(root):
    remove(root, "//m:octave")
    strip(root, "oct.ges", "pname.ges", "trans.semi", "trans.diat", "pnum")


def notes_with_no_octave(root):
    remove(root, "//m:note[not(@oct)]")


def invisible_and_unpitched_notes(root):
    strip(root, "visible", "clef.shape")
    remove(root, "//m:clef | //m:note[not(@pname)]")


def grace_notes_and_tremolos(root):
    remove(root, "//*[@grace] | //m:graceGrp | //m:fTrem")
    strip(root, "stem.mod")


CAUSES = (
    accidentals,
    spaces_with_no_length,
    ties,
    copies_and_repeat_signs,
    tuplets_without_a_full_ratio,
    notes_with_no_value_of_their_own,
    ottavas_and_transpositions,
    notes_with_no_octave,
    invisible_and_unpitched_notes,
    grace_notes_and_tremolos,
)


def distance(root, movement):
    """How many pitches, and how many steps from one onset to the next, only one of the readers has."""
    with tempfile.TemporaryDirectory() as folder:
        root.write(path := Path(folder, "plain.mei"))
        ours = peers.from_zero(mg.read(path)[movement].table().select("onset", "pitch").rows())
        theirs = peers.verovio_notes(path, movement)
    first, second = (
        Counter(
            (round(onset - before, 1), pitch)
            for (before, _), (onset, pitch) in zip([(0, 0), *notes], notes, strict=False)
        )
        for notes in (ours, theirs)
    )
    return (first - second).total() + (second - first).total()


def causes(path, movement):
    """The features whose removal brought the readers closer, and how far apart they still are."""
    root = etree.parse(path)
    apart = distance(root, movement)
    found = []
    for cause in CAUSES:
        if not apart:
            break
        before = etree.tostring(root)
        cause(root)
        if etree.tostring(root) != before:
            closer = distance(root, movement)
            found += [cause.__name__.replace("_", " ")] * (closer < apart)
            apart = closer
    return ", ".join(found) + (f"; STILL {apart} apart" if apart else "")
