"""Parsing XML safely, plain or zipped."""

import io
import threading
import zipfile
import zlib
from typing import Any

from lxml import etree

from melograph._util.errors import ReadError
from melograph.corpus import limits

Element = etree._Element
_SCORES = ("xml", ".mscx")


class _Nothing(etree.Resolver):
    """`collect_ids=False`, which forgives repeated ids, makes libxml2 ask for the DTD after all."""

    def resolve(self, url: str, public_id: str, context: Any) -> Any:  # type: ignore[override]
        return self.resolve_string("", context)  # type: ignore[call-arg]


class _Parsers(threading.local):
    """A parser is worth keeping from file to file, but threads would have to queue for a shared one."""

    def __init__(self) -> None:
        self.own = etree.XMLParser(
            resolve_entities=False, no_network=True, load_dtd=False,
            remove_blank_text=True, remove_comments=True, remove_pis=True, collect_ids=False,
        )  # fmt: skip
        self.own.resolvers.add(_Nothing())


_PARSERS = _Parsers()


def parse(data: bytes) -> Element:
    """Entities and external references are never resolved."""
    try:
        return etree.fromstring(data.lstrip(b" \t\r\n"), _PARSERS.own)
    except etree.XMLSyntaxError as error:
        raise ReadError(f"not well-formed XML: {error.msg}") from None


def texts_of(element: Element) -> dict[str, str]:
    """The text of the first element of each name inside an element. One pass is far faster than a search for each."""
    return {inner.tag: inner.text or "" for inner in reversed(list(element.iterdescendants("*")))}


def unzip_score(data: bytes) -> bytes:
    """The score inside a compressed MusicXML or MuseScore file."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            names = archive.namelist()
            scores = [
                n for n in names if n.lower().endswith(_SCORES) and not n.startswith(("META-INF", "__MAC"))
            ]
            if len(scores) != 1 and "META-INF/container.xml" in names:
                container = parse(_member(archive, "META-INF/container.xml"))
                scores = [root.get("full-path", "") for root in container.iter("{*}rootfile")]
                # MuseScore 4 lists its styles and its extracted parts too.
                scores.sort(key=lambda name: (not name.lower().endswith(_SCORES), "/" in name))
            if not scores or scores[0] not in names:
                raise ReadError("the archive holds no score")
            return _member(archive, scores[0])
    except (zipfile.BadZipFile, zlib.error, NotImplementedError, EOFError, RuntimeError) as error:
        raise ReadError(f"a damaged archive: {error}") from None


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    size = archive.getinfo(name).file_size
    limits.check("the unpacked size in bytes", size, limits.UNPACKED_BYTES)
    with archive.open(name) as member:
        return member.read(size)
