"""Which pieces have one composer, and which are movements of one work, however their files spell them."""

import re
from collections import defaultdict
from html import unescape
from unicodedata import combining, normalize

import polars as pl

# Files often name a whole collection as their work.
MOST_MOVEMENTS = 30
_NOBODY = {"anon", "anonymous", "anonym", "anonyme", "anonymus", "unknown", "trad", "traditional", "n/a"}
# Brackets hold a composer's dates, or a remark.
_ASIDE = re.compile(r"\([^)]*\)|\[[^]]*]|\d{4}\s*[-\u2013]\s*(?:\d{4})?")

Name = frozenset[str]


def folded(text: pl.Expr) -> pl.Expr:
    """Text without its letter case, Unicode form or spacing, in which typists differ."""
    plain = text.cast(pl.String).str.normalize("NFKC").str.to_lowercase()
    return plain.str.replace_all(r"\s+", " ").str.strip_chars().replace("", None)


def name_of(text: str) -> Name:
    """The words of a person's name, in no order and without accents. An abbreviation keeps its dot.

    >>> sorted(name_of("Dvořák, A. (1841-1904)"))
    ['a.', 'dvorak']
    """
    letters = normalize("NFKD", _ASIDE.sub(" ", unescape(text)).casefold())
    unaccented = "".join(letter for letter in letters if not combining(letter))
    return frozenset(re.findall(r"[^\W_]+\.?", unaccented))


def is_short_for(short: Name, full: Name) -> bool:
    """Whether each word of one name is a word of the other, or abbreviates one.

    >>> is_short_for(name_of("J. S. Bach"), name_of("Bach, Johann Sebastian"))
    True
    """
    others = full - short
    return bool(short & full) and all(
        word.endswith(".") and any(other.startswith(word[:-1]) for other in others) for word in short - full
    )


def composers(pieces: pl.DataFrame) -> pl.Series:
    """Each piece's composer, under the commonest spelling; null if there is none, or the piece is anonymous.

    "Schubert" is "Franz Schubert" if no other Schubert is among the pieces.

    >>> composers(pl.DataFrame({"composer": ["Haydn, Joseph", "joseph haydn", "Haydn", "Anon."]})).to_list()
    ['Haydn, Joseph', 'Haydn, Joseph', 'Haydn, Joseph', None]
    """
    given = column_or_nulls(pieces, "composer")
    by_use = given.drop_nulls().value_counts().sort("count", "composer", descending=[True, False])["composer"]
    names = {
        text: name
        for text in by_use
        if (name := name_of(text)) and text.casefold().strip(" .") not in _NOBODY
    }
    fullest = _fullest(set(names.values()))
    shown: dict[Name, str] = {}
    for text, name in names.items():
        if name == fullest[name]:
            shown.setdefault(name, " ".join(text.split()))
    spelled = {text: shown[fullest[name]] for text, name in names.items()}
    return given.replace_strict(spelled, default=None, return_dtype=pl.String).cast(pl.String)


def _fullest(names: set[Name]) -> dict[Name, Name]:
    """For each name, the one full name that it is short for; or itself if there is none, or more than one."""
    with_word: dict[str, list[Name]] = defaultdict(list)
    for name in names:
        for word in name:
            with_word[word].append(name)

    longer = {}
    for name in names:
        # Any longer form has the rarest of the words that are written out.
        rivals = min((with_word[word] for word in name if not word.endswith(".")), key=len, default=[])
        longer[name] = [
            other for other in rivals if is_short_for(name, other) and not is_short_for(other, name)
        ]
    fullest = {}
    for name, others in longer.items():
        complete = [other for other in others if not longer[other]]
        fullest[name] = complete[0] if len(complete) == 1 else name
    return fullest


def works(pieces: pl.DataFrame) -> pl.DataFrame:
    """Each piece's `title` of a work, folded, and its `owner`: the composer, or failing that the label.

    Two pieces are movements of one work if they agree in both, so Haydn's "Sonata 1" is not Mozart's.
    """
    table = pl.DataFrame(
        [column_or_nulls(pieces, "work"), column_or_nulls(pieces, "label"), composers(pieces)]
    )
    table = table.with_columns(title=folded(pl.col("work")))
    # A movement that names no composer has that of the others, if they agree.
    named = pl.col("composer").drop_nulls()
    shared = pl.when(named.n_unique() == 1).then(named.first()).over("title", "label")
    return table.select("title", owner=pl.coalesce("composer", shared, "label"))


def column_or_nulls(pieces: pl.DataFrame, name: str) -> pl.Series:
    """A column as text. Sequences from plain lists, and users' tables, may lack it."""
    if name in pieces.columns:
        return pieces[name].cast(pl.String)
    return pl.repeat(None, pieces.height, dtype=pl.String, eager=True).alias(name)
