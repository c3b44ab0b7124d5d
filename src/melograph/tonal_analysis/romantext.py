"""Writing a piece's chords as RomanText."""

from itertools import groupby
from string import ascii_lowercase

import numpy as np
import polars as pl

from melograph._util.arrays import changes
from melograph._util.errors import MelographError
from melograph._util.files import PathLike, atomic, output_suffix
from melograph.choices import ROMANTEXT_SUFFIXES
from melograph.corpus.corpus import Corpus
from melograph.io.annotations.alignment import numbered_bars
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.io.outputs import check_not_over_source
from melograph.theory.metre import whole_meters
from melograph.theory.pitches import MAJOR_MODES
from melograph.tonal_analysis.chords import chord_table
from melograph.tonality.hearing import hear
from melograph.tonality.tracker import Tracker, as_tracker

_QUARTERS_A_WHOLE = 4
_NO_CHORD = "NC"


def write_romantext(corpus: CorpusLike, path: PathLike, *, tracker: Tracker | PathLike | None = None) -> None:
    """Write the `chords` of one piece as RomanText, which music21 and `read_annotations` read.

    Parameters
    ----------
    corpus : Corpus, path or table of notes
        One piece, with bars.
    path : path
        A .rntxt or .txt file.
    tracker : Tracker or path, optional
        As in `chords`.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("tune.abc").write_text("X:1\\nM:4/4\\nL:1/2\\nK:C\\n[C,EGc] [F,FAc] | [G,DGB]2 | [C,EGc]2 |")
    >>> write_romantext("tune.abc", "tune.rntxt")
    >>> Path("tune.rntxt").read_text().splitlines()[-3:]
    ['m1 C: I b3 IV', 'm2 V', 'm3 I']
    """
    output_suffix(path, ROMANTEXT_SUFFIXES)
    check_not_over_source(path, corpus)
    tracker = as_tracker(tracker)
    piece = as_corpus(corpus)
    if len(piece) > 1:
        raise MelographError(
            f"RomanText holds one piece, not {len(piece)}: choose it, as with `where=movement=2`"
        )
    if not piece.pieces["barred"][0]:
        raise MelographError(
            f"{piece.pieces['piece'][0]} has no beat, and RomanText needs bars; write a table"
        )

    text = "\n".join([*_header(piece), *_bars(piece, tracker), ""])
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def _header(piece: Corpus) -> list[str]:
    about = piece.pieces.row(0, named=True)
    records = {
        "Composer": about["composer"],
        "Title": about["title"],
        "Analyst": "melograph (model-labelled)",
    }
    # On one line each, so that a title cannot pass for a bar.
    return [f"{name}: {' '.join(text.split())}" for name, text in records.items() if text]


def _bars(piece: Corpus, tracker: Tracker) -> list[str]:
    table = _with_signatures(_chords_with_endings(piece, tracker), _signatures(piece))
    lines = []
    signature = ""
    key = ""
    for (bar, times_before), rows in groupby(
        table.iter_rows(named=True), lambda row: (row["bar"], row["ending"])
    ):
        words = [f"m{bar}{ascii_lowercase[min(times_before, 25)] if times_before else ''}"]
        for row in rows:
            if row["signature"] != signature:
                signature = row["signature"]
                lines += ["", f"Time Signature: {signature}"]
            if row["beat"] > 1:
                words.append(f"b{round(row['beat'], 2):g}")
            if row["numeral"] is None:
                words.append(_NO_CHORD)
                continue
            own_key = _key(row["tonic_name"], row["mode"])
            if own_key != key:
                key = own_key
                words.append(f"{key}:")
            words.append(row["numeral"])
        lines.append(" ".join(words))
    return lines


def _chords_with_endings(piece: Corpus, tracker: Tracker) -> pl.DataFrame:
    """The table of `chords`, with how many earlier bars had the number of each one's bar."""
    hearing = hear(piece, tracker)
    _, ending = numbered_bars(piece, hearing.rows)
    return chord_table(piece, hearing).with_columns(ending=ending[changes(hearing.chord_of_note)])


def _signatures(piece: Corpus) -> pl.DataFrame:
    """The `onset`, `bar` and `signature` wherever RomanText needs a new one, as it does for an overfull bar."""
    bars = piece.bars
    resolution = piece.resolution[0]
    count, unit = whole_meters(bars["count"], bars["unit"])
    needed = np.ceil(bars["length"] * unit / (_QUARTERS_A_WHOLE * resolution)).astype(np.int64)
    # The beat must stay as it is, and a count such as 6 or 9 makes it compound.
    is_compound = (count > 3) & (count % 3 == 0)
    simple_count = needed + ((needed > 3) & (needed % 3 == 0))
    count = np.where(needed <= count, count, np.where(is_compound, needed + -needed % 3, simple_count))

    signature = [_signature(*metre) for metre in zip(count.tolist(), unit.tolist(), strict=True)]
    table = pl.DataFrame({"onset": bars["onset"] / resolution, "bar": bars["number"], "signature": signature})
    return table.filter(changes(count, unit))


def _with_signatures(table: pl.DataFrame, signatures: pl.DataFrame) -> pl.DataFrame:
    """Each chord with its `signature`. Where one begins in a bar with no new chord, the last is named again."""
    bare = signatures.filter(~pl.col("bar").is_in(table["bar"].implode()))
    again = bare.select("onset", "bar", beat=1.0, ending=0)
    rows = pl.concat([table, again], how="diagonal_relaxed").sort("onset", maintain_order=True)
    rows = rows.with_columns(pl.col("tonic_name", "mode", "numeral").forward_fill())
    return rows.join_asof(signatures.drop("bar"), on="onset")


def _signature(count: int, unit: int) -> str:
    """We count three beats in 3/8, which RomanText calls slow."""
    return f"slow {count}/{unit}" if count == 3 and unit >= 8 else f"{count}/{unit}"


def _key(tonic: str, mode: str) -> str:
    """RomanText knows only major and minor, so a church mode goes by its third."""
    return tonic if mode in MAJOR_MODES else tonic.lower()
