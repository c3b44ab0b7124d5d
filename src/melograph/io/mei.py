"""MEI in common notation, versions 2 to 5. Each movement is a piece, and each staff a part."""

from melograph._util.errors import ReadError
from melograph.corpus.schema import PHRASE_END, TIE_STOP, TIED
from melograph.io.draft import movement_header
from melograph.io.mei_layer import Links, TupletSpan
from melograph.io.mei_movement import Movement
from melograph.io.mei_values import ID, MEI, tag_of, text_in, tuplet_ratio
from melograph.io.movements import continues, is_numbered
from melograph.io.piece import Piece, Skipped, as_movements, describe
from melograph.io.xml import Element

_PEOPLE = ("composer", "lyricist", "librettist", "arranger", "editor", "author")
# Records by the path to them in the header.
_RECORDS = {
    "date": "creation/date",
    "genre": "genre",
    "publisher": "publisher",
    "publication_date": "pubStmt/date",
    "rights": "useRestrict",
    "identifier": "identifier",
    "series": "seriesStmt/title",
    "key": "work/key",
    "meter": "work/meter",
    "tempo": "work/tempo",
    "language": "language",
    "terms": "term",
    "software": "application/name",
}


def read_mei(root: Element) -> list[Piece | Skipped]:
    """The movements of a parsed score."""
    groups = _movements(root)
    if not groups:
        raise ReadError("it has no notes")
    links = _links(root)
    about = _header(root)
    pieces: list[Piece | Skipped] = []
    for group in groups:
        movement = Movement(links)
        movement.draft.about = movement_header(about, group[0][1]) if len(groups) > 1 else dict(about)
        try:
            for music, heading in group:
                movement.read(music, heading)
            pieces += movement.finish()
        except (ReadError, ValueError) as error:
            pieces.append(Skipped("", str(error)))
    return as_movements(pieces)


def _movements(root: Element) -> list[list[tuple[Element, str]]]:
    """The music and heading of each division, grouped so that a trio stays with its minuet."""
    found = []
    for body in root.iter(MEI + "body"):
        for division in body.iter(MEI + "mdiv"):
            for music in (division.findall(MEI + "score") or division.findall(MEI + "parts"))[:1]:
                found.append((music, division.get("label", "")))
    groups: list[list[tuple[Element, str]]] = []
    for music, heading in [pair for pair in found if pair[0].find(f".//{MEI}note") is not None] or found[:1]:
        if groups and continues(heading) and not is_numbered(heading):
            groups[-1].append((music, heading))
        else:
            groups.append([(music, heading)])
    return groups


def _header(root: Element) -> dict[str, str]:
    about: dict[str, str] = {}
    head = root.find(f".//{MEI}meiHead")
    if head is None:
        return about
    if (title := head.find(f".//{MEI}title")) is not None:
        # The words before a title's parts are the title; the parts say such things as "an electronic transcription".
        has_parts = title.find(MEI + "titlePart") is not None
        describe(about, "title", title.text if has_parts and (title.text or "").strip() else text_in(title))
    for person in head.iter(*(MEI + role for role in _PEOPLE)):
        describe(about, tag_of(person), text_in(person))
    for person in head.iterfind(f".//{MEI}respStmt/*[@role]"):
        describe(about, person.get("role", ""), text_in(person))
    for person in head.iterfind(f".//{MEI}persName[@role='composer']"):
        describe(about, "composer", text_in(person))
    for record, path in _RECORDS.items():
        for element in head.iterfind(".//" + "/".join(MEI + step for step in path.split("/"))):
            describe(about, record, text_in(element).strip() or element.get("isodate"))
    return about


def _links(root: Element) -> Links:
    links = Links()
    if root.find(".//*[@copyof]") is not None:
        links.elements = {name: element for element in root.iter() if (name := element.get(ID))}
    for element in root.iter(MEI + "tie", MEI + "fermata", MEI + "tupletSpan"):
        listed = (element.get("startid"), *element.get("plist", "").split(), element.get("endid"))
        named = [name[1:] for name in listed if name]
        kind = tag_of(element)
        if kind == "tupletSpan" and len(named) > 1:
            links.tuplets.setdefault(named[0], []).append(TupletSpan(*tuplet_ratio(element), named[-1]))
        elif kind != "tupletSpan" and element.get("startid"):
            links.flags[named[0]] = links.flags.get(named[0], 0) | (TIED if kind == "tie" else PHRASE_END)
        if kind == "tie" and element.get("endid"):
            links.flags[named[-1]] = links.flags.get(named[-1], 0) | TIE_STOP
    return links
