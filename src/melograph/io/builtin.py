"""The built-in corpora: files that music21 installs, read where they lie."""

from hashlib import blake2b
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import polars as pl

from melograph._util.errors import MelographError, check_choice


class Collection(NamedTuple):
    """The files that match a `pattern` in one of music21's folders, and what users are told of them."""

    folder: str
    pattern: str
    about: str
    credit: str
    licence: str


_MUSIC21 = "distributed with music21 by the encoders' permission; some encodings forbid commercial use"
_PALESTRINA = "copyright 2000 John Miller; rights to derivative electronic formats reserved"
_ESSEN = (
    "Essen Folksong Collection: Helmut Schaffrath and Ewa Dahlig-Turek; ABC by Seymour Shlien",
    "non-commercial use",
)
COLLECTIONS = {
    "bach": Collection("bach", "*", "chorales by J. S. Bach", "music21 corpus", _MUSIC21),
    "palestrina": Collection(
        "palestrina", "*", "Mass movements", "John Miller; Humdrum by Bret Aarden", _PALESTRINA
    ),
    "monteverdi": Collection("monteverdi", "*", "madrigals, books 3 to 5", "music21 corpus", _MUSIC21),
    "trecento": Collection("trecento", "*", "fourteenth-century Italian music", "music21 corpus", _MUSIC21),
    "essen": Collection("essenFolksong", "*", "European and Chinese folk songs", *_ESSEN),
    "ryans": Collection(
        "ryansMammoth", "*", "fiddle tunes", "Ryan's Mammoth Collection; music21 corpus", _MUSIC21
    ),
    "han": Collection("essenFolksong", "han*", "the Chinese songs of essen", *_ESSEN),
    "kinder": Collection("essenFolksong", "kinder*", "the German children's songs of essen", *_ESSEN),
}
SIX = ("bach", "palestrina", "monteverdi", "trecento", "essen", "ryans")
SIX_EACH = 200
NAMES = (*COLLECTIONS, "six")
_SCORES = {".mxl", ".xml", ".krn", ".abc"}


def root() -> Path:
    """The folder of music21's corpus, found without importing music21, which is slow."""
    spec = find_spec("music21")
    if spec is None or spec.origin is None:
        raise MelographError("the built-in corpora are files of music21: pip install music21")
    return Path(spec.origin).parent / "corpus"


def files(name: str) -> list[Path]:
    """The scores of one collection, in order."""
    check_choice("corpus", name, NAMES)
    collection = COLLECTIONS[name]
    return sorted(p for p in (root() / collection.folder).glob(collection.pattern) if p.suffix in _SCORES)


def sample(ids: list[str]) -> set[str]:
    """The pieces of one collection that belong to `six`: those whose ids hash lowest, on any machine."""
    return set(sorted(ids, key=lambda piece: blake2b(piece.encode(), digest_size=8).digest())[:SIX_EACH])


def corpora() -> pl.DataFrame:
    """The built-in corpora, each of which `read` takes as "corpus:NAME".

    Returns
    -------
    DataFrame
        `name`, `about`, `credit` and `licence`.

    Examples
    --------
    >>> corpora()["name"][:2].to_list()
    ['bach', 'palestrina']
    """
    rows = [(name, one.about, one.credit, one.licence) for name, one in COLLECTIONS.items()]
    rows.append(("six", f"up to {SIX_EACH} pieces each of {', '.join(SIX)}", "as above", "as above"))
    return pl.DataFrame(rows, schema=["name", "about", "credit", "licence"], orient="row")
