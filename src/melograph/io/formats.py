"""Which reader takes which file. Readers load on first use, as some bring heavy libraries."""

from collections.abc import Iterable

from melograph._util.errors import NotAScore, ReadError
from melograph.io.piece import Piece, Skipped

Pieces = Iterable[Piece | Skipped]


def _midi(data: bytes) -> Pieces:
    from melograph.io.midi import read_midi

    return read_midi(data)


def _xml(data: bytes) -> Pieces:
    from melograph.io import musicxml, xml

    root = xml.parse(xml.unzip_score(data) if data.startswith(b"PK") else data)
    if root.tag in ("score-partwise", "score-timewise"):
        return musicxml.read_musicxml(root)
    if root.tag == "museScore":
        from melograph.io.musescore import read_musescore

        return read_musescore(root)
    if root.tag.startswith("{http://www.music-encoding.org/ns/mei}"):
        from melograph.io.mei import read_mei

        return read_mei(root)
    raise NotAScore(f"XML, but not a score: its root is <{root.tag}>")


def _kern(data: bytes) -> Pieces:
    from melograph.io.kern import read_kern

    return read_kern(data)


def _abc(data: bytes) -> Pieces:
    from melograph.io.abc import read_abc

    return read_abc(data)


def _dump(data: bytes) -> Pieces:
    from melograph.io.dump import read_dump

    return read_dump(data)


def _matlab(data: bytes) -> Pieces:
    from melograph.io.matlab import read_matlab

    return read_matlab(data)


MIDI = (".mid", ".midi", ".kar", ".rmi", ".smf")
READERS = {
    **dict.fromkeys(MIDI, _midi),
    **dict.fromkeys((".musicxml", ".mxl", ".xml", ".mei", ".mscz", ".mscx"), _xml),
    **dict.fromkeys((".krn", ".kern"), _kern),
    ".abc": _abc,
    ".json": _dump,
    ".mat": _matlab,
}


TABLES = (".parquet", ".csv", ".tsv", ".xlsx")


def read_bytes(data: bytes, suffix: str) -> Pieces:
    if suffix not in READERS and suffix not in TABLES:
        raise ReadError(f"unsupported format; melograph reads {', '.join([*READERS, *TABLES])}")
    if not data or data.isspace():
        raise ReadError("the file is empty")
    return READERS[suffix](data)
