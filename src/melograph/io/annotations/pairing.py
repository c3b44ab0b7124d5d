"""Analysts' keys, aligned to the notes of scores."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
import polars as pl

from melograph._util.arrays import Array
from melograph._util.errors import MelographError, NotAScore, ReadError, UsageError
from melograph._util.files import PathLike
from melograph.corpus.corpus import Corpus
from melograph.corpus.dates import with_years
from melograph.io import builtin, dcml
from melograph.io.annotations.alignment import Alignment, align
from melograph.io.annotations.analysis import Analysis
from melograph.io.annotations.harmonies import read_harmonies
from melograph.io.annotations.romantext import read_romantext
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.notices import Notice, tell

# In its worse half, at least this share of a score's sound must be tones of the analyst's chords.
LEAST_FIT = 0.7
# A lone line has more passing notes, and no chords to outweigh them.
LEAST_FIT_OF_A_LINE = 0.58
# Any analysis fits the unfolded score about as well as the written one, since both have the same bar numbers.
_CLEARLY_BETTER = 0.02
# An analysis is tried on this many of the pieces that share its name or its folder.
_MOST_CANDIDATES = 50


@dataclass(frozen=True, repr=False)
class Annotations:
    """Scores with an analyst's keys. `read_annotations` makes them.

    Attributes
    ----------
    corpus : Corpus
        The pieces whose analyses fit.
    keys : array of int, shape (notes,)
        The analyst's key of each of their notes: 0 to 11 for major from C, 12 to 23 for minor, and -1 for none.
    report : DataFrame
        A row for every pairing: `piece`, `analysis`, the share of `chord_tones`, by how many semitones the analysis
        was `transposed`, and whether it `fits`.
    harmonies : array of int, shape (notes, 4), optional
        The root, quality, inversion and applied key of the analyst's chord at each note, as in `Harmony`.

    Examples
    --------
    >>> _ = Path("tune.abc").write_text("X:1\\nM:4/4\\nL:1/4\\nK:G\\nG B d B | D F A F |")
    >>> _ = Path("tune.rntxt").write_text("Time Signature: 4/4\\nm1 G: I\\nm2 D: I")
    >>> read_annotations("tune.abc", "tune.rntxt").keys.tolist()
    [7, 7, 7, 7, 2, 2, 2, 2]
    """

    corpus: Corpus
    keys: Array
    report: pl.DataFrame
    harmonies: Array | None = None

    def __getitem__(self, chosen: Array) -> "Annotations":
        """The pieces that a mask marks."""
        corpus = self.corpus[chosen]
        report = self.report.filter(pl.col("piece").is_in(corpus.pieces["piece"].to_list()))
        notes = chosen[self.corpus.notes.owners]
        return Annotations(
            corpus, self.keys[notes], report, None if self.harmonies is None else self.harmonies[notes]
        )

    @classmethod
    def concat(cls, several: Sequence["Annotations"]) -> "Annotations":
        """The pieces of several as one."""
        harmonies = [one.harmonies for one in several if one.harmonies is not None]
        return cls(
            Corpus.concat([one.corpus for one in several]),
            np.concatenate([one.keys for one in several]),
            pl.concat([one.report for one in several]),
            np.concatenate(harmonies) if len(harmonies) == len(several) else None,
        )

    def __repr__(self) -> str:
        return f"<Annotations: {len(self.corpus)} of {self.report.height} analyses fit their scores>"


def _analysis_files(where: PathLike) -> list[Path]:
    path = Path(where)
    if str(where).startswith("corpus:"):
        path = builtin.files(str(where).removeprefix("corpus:"))[0].parent
    if not path.exists():
        raise MelographError(f"{where}: no such file or folder")
    if not path.is_dir():
        return [path]
    files = [file for file in sorted(path.rglob("*")) if not file.name.startswith(".")]
    return [
        file for file in files if file.suffix.lower() in (".rntxt", ".txt") or _holds_harmonies(file, path)
    ]


def _holds_harmonies(file: Path, given: Path) -> bool:
    """A DCML corpus has several tables for each piece; its folder or its name tells the one that we need."""
    is_named = file.name.lower().endswith((".harmonies.tsv", ".expanded.tsv"))
    is_placed = file.suffix.lower() == ".tsv" and (file.parent.name == "harmonies" or file.parent == given)
    return is_named or is_placed


def _analyses(where: PathLike) -> Iterator[Analysis]:
    for file in _analysis_files(where):
        suffix = file.suffix.lower()
        try:
            yield read_harmonies(file) if suffix == ".tsv" else read_romantext(file)
        except (ReadError, OSError) as error:
            # Other text files and tables may lie among analyses.
            is_stranger = suffix == ".txt" or isinstance(error, NotAScore)
            if file == Path(where) or not is_stranger:
                tell(Notice("skipped", file.name, detail=str(error)))


class _Scores:
    """The pieces of a corpus, by the names under which an analysis may look for them."""

    def __init__(self, corpus: Corpus) -> None:
        self.by_stem: dict[str, list[int]] = defaultdict(list)
        self.by_folder: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for place, (piece, source) in enumerate(corpus.pieces.select("piece", "source_path").iter_rows()):
            file = PurePosixPath(piece.rpartition("#")[0] or piece)
            self.by_stem[dcml.piece_name(file.name).casefold()].append(place)
            self.by_folder[file.parent.parts].append(place)
            if source:
                self.by_folder[Path(source).parent.parts].append(place)

    def named_by(self, analysis: Analysis) -> list[int]:
        """By file name; for a file called analysis, by folder; else by a BWV number in its header."""
        stem = dcml.piece_name(analysis.path.name).casefold()
        folders = analysis.path.resolve().parent.parts
        tails = (folders[first:] for first in range(len(folders)))
        beside = next((self.by_folder[tail] for tail in tails if tail in self.by_folder), [])
        if same_name := self.by_stem.get(stem):
            return [place for place in same_name if place in beside] or same_name
        if stem == "analysis" and beside:
            return beside
        if bwv := re.sub(r"\(\d+\)|[a-z]$", "", analysis.header.get("bwv", "")):
            pattern = re.compile(rf"bwv ?{re.escape(bwv)}(?![\d.])")
            return next((places for name, places in self.by_stem.items() if pattern.match(name)), [])
        return []


class _Pairing(NamedTuple):
    analysis: Analysis
    place: int
    piece: Corpus
    alignment: Alignment


def _best_pairing(corpus: Corpus, analysis: Analysis, places: list[int]) -> _Pairing:
    """A file may hold several movements, and some analyses write a repeat out."""
    pairings = []
    for place in places[:_MOST_CANDIDATES]:
        piece = corpus[place]
        pairing = _Pairing(analysis, place, piece, align(piece, analysis))
        goes_past_the_end = max(chord.bar for chord in analysis.chords) > piece.metre().bar.max() + 1
        if len(piece.spans) and goes_past_the_end:
            played = align(piece.unfolded(), analysis)
            if played.fit > pairing.alignment.fit + _CLEARLY_BETTER:
                pairing = _Pairing(analysis, place, piece.unfolded(), played)
        pairings.append(pairing)
    return max(pairings, key=lambda pairing: pairing.alignment.fit)


def read_annotations(corpus: CorpusLike, where: PathLike) -> Annotations:
    """Pair analyses with scores, and align them.

    An analysis in another key is transposed. One whose chords do not fit the notes is reported and left out.

    Parameters
    ----------
    corpus : Corpus, path or table of notes
    where : path
        RomanText or DCML harmonies: a file or a folder, or "corpus:bach" or "corpus:monteverdi".

    Returns
    -------
    Annotations

    Examples
    --------
    >>> _ = Path("tune.abc").write_text("X:1\\nM:4/4\\nL:1/4\\nK:G\\nG B d B | D F A F |")
    >>> _ = Path("tune.rntxt").write_text("Time Signature: 4/4\\nm1 G: I\\nm2 D: I")
    >>> read_annotations("tune.abc", "tune.rntxt")
    <Annotations: 1 of 1 analyses fit their scores>
    """
    corpus = as_corpus(corpus)
    analyses = list(_analyses(where))
    if not analyses:
        raise MelographError(f"no analysis could be read from {where}")
    scores = _Scores(corpus)
    paired: dict[int, _Pairing] = {}
    for analysis in analyses:
        one_file = len(analyses) == 1 and len(scores.by_stem) == 1
        if places := list(range(len(corpus))) if one_file else scores.named_by(analysis):
            pairing = _best_pairing(corpus, analysis, places)
            rival = paired.get(pairing.place)
            if rival is None or pairing.alignment.fit >= rival.alignment.fit:
                paired[pairing.place] = pairing
    if not paired:
        raise MelographError(f"no analysis in {where} is named like one of the scores")

    rows = []
    pieces = []
    keys = []
    harmonies = []
    for _, (analysis, _, piece, (fit, shift, key, harmony)) in sorted(paired.items()):
        name = piece.pieces["piece"][0]
        is_lone_line = len(np.unique(piece.notes["onset"])) == len(piece.notes)
        fits = fit >= (LEAST_FIT_OF_A_LINE if is_lone_line else LEAST_FIT)
        rows.append((name, analysis.path.name, fit, shift, fits))
        if not fits:
            tell(Notice("misfit analysis", name, analysis.path.name, detail=f"{fit:.0%}"))
            continue
        pieces.append(replace(piece, failures=(), notices=()))
        keys.append(key)
        harmonies.append(harmony)
    if not pieces:
        raise MelographError("no analysis fits its score")
    report = pl.DataFrame(rows, ["piece", "analysis", "chord_tones", "transposed", "fits"], orient="row")
    return Annotations(Corpus.concat(pieces), np.concatenate(keys), report, np.concatenate(harmonies))


def built_in_annotations() -> Annotations:
    """The chorales and madrigals that music21 has analyses of. The shipped model has not heard them.

    Returns
    -------
    Annotations

    Examples
    --------
    >>> built_in_annotations().corpus.pieces["label"].unique(maintain_order=True).to_list()
    ['bach', 'monteverdi']
    """
    return Annotations.concat([read_annotations(name, name) for name in ("corpus:bach", "corpus:monteverdi")])


def check_annotations(annotations: Annotations) -> None:
    """Refuse what is no `Annotations`, or holds no key."""
    if not isinstance(annotations, Annotations):
        raise UsageError(f"this takes the result of read_annotations, not {type(annotations).__name__}")
    if not (annotations.keys >= 0).any():
        raise MelographError("the annotations give no note a key")


def beside_the_report(annotations: Annotations, scores: pl.DataFrame, reason: pl.Expr) -> pl.DataFrame:
    """Some scores, one row for each piece, as a row for each analysis. `reason` says why one that fits has none."""
    table = annotations.corpus.pieces.select("piece", "label").hstack(scores)
    # The report also has the analyses that did not fit.
    table = table.join(annotations.report, on="piece", how="right", maintain_order="right")
    reason = pl.when(~pl.col("fits")).then(pl.lit("the analysis does not fit the score")).otherwise(reason)
    return with_years(table.select("piece", pl.exclude("piece"), reason=reason), annotations.corpus.pieces)
