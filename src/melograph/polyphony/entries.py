"""`entries`: the subjects of each piece, and every entry of them."""

import os
import re
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from melograph._util.arrays import Array
from melograph._util.errors import UsageError
from melograph._util.workers import thread_map
from melograph.choices import LinesName
from melograph.corpus.dates import with_years
from melograph.corpus.table import located_notes
from melograph.features.lines import melodies
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.notices import about_pieces, tell
from melograph.polyphony.alignment import HEAD, NO_NOTE, Texture
from melograph.polyphony.ensemble import GRID, Ensemble, scale_steps, voices_of
from melograph.polyphony.subjects import FORMS, Entry, Finder, Subject
from melograph.theory.pitches import parse_note_name

SubjectLike: TypeAlias = "str | CorpusLike"

# A motif needs two moves to have a shape. One longer than the second number is a whole piece, given by mistake.
_LEAST_NOTES_GIVEN = 3
_MOST_NOTES_GIVEN = 200
# An entry is in stretto if it begins before this share of another's time has passed.
_STRETTO_SHARE = 0.75
# The silence before a voice's first note.
_ALL_TIME = 1 << 40
_FOUND = pl.Schema(
    {
        "first": pl.Int64,
        "last": pl.Int64,
        "subject": pl.Int64,
        "line": pl.Int64,
        "interval": pl.Int64,
        "form": pl.String,
        "stretto": pl.Boolean,
        "match": pl.Float64,
        "notes": pl.Int64,
    }
)


def entries(
    corpus: CorpusLike,
    *,
    subject: "SubjectLike | None" = None,
    lines: LinesName | None = None,
    jobs: int | None = None,
) -> pl.DataFrame:
    """The entries of each piece's subjects, or of a motif that you give.

    Parameters
    ----------
    corpus : Corpus, path or table of notes
    subject : str, Corpus, path or table of notes, optional
        A motif to search for, in any key: a short score, or notes such as "Bb3 A3 C4 B3". Those match in any rhythm,
        unless each has its length in quarter notes, as in "C4:1 D4:1/2 E4:1/2". By default each piece's own subjects
        are found.
    lines : "voices" or "parts", default "voices"
    jobs : int, optional
        Threads to use; all cores by default.

    Returns
    -------
    DataFrame
        A row for each entry: its `subject` (0 is the main one), `line`, `onset` and `duration` in quarter notes, `bar`
        and `beat`; its `interval` in semitones from the subject's first statement; its `form`, which is "real",
        "tonal", "inverted", "augmented", "diminished" or "inverted augmented"; whether it is in `stretto`; the share
        of the subject that it `match`es; and the `name` of its first note.

    Examples
    --------
    >>> tune = pl.DataFrame({"pitch": [60, 58, 57, 60, 59, 67, 65, 64, 67, 66]})
    >>> entries(tune, subject="Bb3 A3 C4 B3").select("onset", "interval", "form").rows()
    [(1.0, 0, 'real'), (6.0, 7, 'real')]
    """
    given = None if subject is None else subject_of(subject)
    ensemble = Ensemble.of(voices_of(corpus, lines))
    sequences = ensemble.sequences
    of_pieces = thread_map(lambda piece: _of_piece(ensemble, piece, given), range(len(sequences)), jobs)
    if given is None:
        without = [piece for piece, rows in zip(ensemble.pieces["piece"], of_pieces, strict=True) if not rows]
        tell(*about_pieces("no subject", without))

    found = pl.DataFrame([row for rows in of_pieces for row in rows], _FOUND, orient="row")
    last = found["last"].to_numpy()
    ends = sequences.onsets[last] + sequences.corpus.quarters("duration", sequences.notes[last])
    table = located_notes(sequences.corpus, sequences.notes[found["first"].to_numpy()]).hstack(found)
    table = table.with_columns(duration=pl.Series(ends) - pl.col("onset"))
    place = ("piece", "label", "subject", "line", "onset", "bar", "beat")
    about = ("interval", "form", "stretto", "match", "notes", "duration", "seconds", "name")
    return with_years(table.select(*place, *about), ensemble.pieces)


def subject_of(source: SubjectLike) -> Subject:
    """A user's motif, from its notes in words or from the melody of a score."""
    if isinstance(source, str) and is_typed(source):
        subject = _typed(source)
    else:
        corpus = as_corpus(source)
        if len(corpus) != 1:
            raise UsageError(f"`subject` takes one piece, not {len(corpus)}")
        melody = melodies(corpus)
        subject = Subject(melody.pitch, np.rint(GRID * melody.step_onsets()))
    if not _LEAST_NOTES_GIVEN <= len(subject.pitch) <= _MOST_NOTES_GIVEN:
        raise UsageError(
            f"`subject` takes {_LEAST_NOTES_GIVEN} to {_MOST_NOTES_GIVEN} notes, not {len(subject.pitch):,}"
        )
    return subject


def is_typed(subject: str) -> bool:
    """Whether some text is a motif's notes, and not the name of a score."""
    return not subject.startswith("corpus:") and not os.path.lexists(os.path.expanduser(subject))  # noqa: PTH111


def _typed(text: str) -> Subject:
    pitches = []
    lengths = []
    for word in text.replace(",", " ").split():
        name, has_length, length = word.partition(":")
        note = (int(name),) if re.fullmatch(r"\d{1,3}", name) and int(name) < 128 else parse_note_name(name)
        if note is None or (
            has_length and not re.fullmatch(r"(?=.*[1-9])\d{0,3}\.?\d{1,6}|[1-9]\d?/[1-9]\d?", length)
        ):
            raise UsageError(
                f"`subject` is no file, and {word!r} is no note such as F#4, or F#4:1/2 with its length"
            )
        pitches.append(note[0])
        if has_length:
            lengths.append(float(Fraction(length)))
    if lengths and len(lengths) != len(pitches):
        raise UsageError("in `subject`, give every note a length, or none")
    return Subject(np.array(pitches), np.rint(GRID * np.cumsum([0, *lengths[:-1]])) if lengths else None)


def _of_piece(ensemble: Ensemble, piece: int, given: Subject | None) -> list[tuple[Any, ...]]:
    """The rows of `_FOUND`, with the first and last note as rows of the ensemble."""
    start, stop = ensemble.voice_offsets[ensemble.piece_offsets[[piece, piece + 1]]]
    notes = ensemble.notes
    voice = ensemble.voice_of_note[start:stop]
    order = np.argsort(notes.onset[start:stop], kind="stable")
    is_last = np.append(voice[1:] != voice[:-1], True)
    following = np.where(is_last, NO_NOTE, np.roll(np.argsort(order), -1))
    rests = np.where(
        np.roll(is_last, 1), _ALL_TIME, notes.onset[start:stop] - np.roll(notes.end[start:stop], 1)
    )
    rows = start + order
    texture = Texture(notes.onset[rows], notes.pitch[rows], ensemble.lines[voice[order]], following[order])

    finder = Finder(texture, rests[order], ensemble.bar[piece], ensemble.beat[piece], ensemble.rubato[piece])
    subjects = finder.subjects() if given is None else [(given, finder.entries(given))]
    found = []
    for number, (subject, its_entries) in enumerate(subjects):
        for entry, is_stretto in zip(its_entries, _in_stretto(texture, its_entries), strict=True):
            line = np.bincount(texture.voice[entry.notes]).argmax()
            ends = rows[entry.notes[[0, -1]]].tolist()
            about = (
                *_interval_and_form(texture, subject, entry),
                is_stretto,
                round(entry.match, 3),
                len(entry.notes),
            )
            found.append((*ends, number, line, *about))
    return sorted(found, key=lambda row: notes.onset[row[0]])


def _interval_and_form(texture: Texture, subject: Subject, entry: Entry) -> tuple[int, str]:
    """The interval at which most of its notes lie; an inverted entry's is that of its first."""
    own = texture.pitch[entry.notes]
    model = subject.pitch[entry.path != NO_NOTE]
    if FORMS[entry.form][0] < 0:
        return int(own[0] - model[0]), entry.form
    intervals, counts = np.unique(own - model, return_counts=True)
    # The head of a tonal answer lies a step from the rest. A change of mode, or a tritone for a fifth, is no step.
    is_step_out = scale_steps(np.diff(own)) != scale_steps(np.diff(model))
    is_tonal = (is_step_out & ~np.isin(np.abs(np.diff(own) + np.diff(model)), 13))[:HEAD].any()
    return int(intervals[counts.argmax()]), entry.form or ("tonal" if is_tonal else "real")


def _in_stretto(texture: Texture, its_entries: list[Entry]) -> list[bool]:
    """For entries in order of time, whether each begins while an earlier one is well under way."""
    starts, ends = np.array([texture.onset[entry.notes[[0, -1]]] for entry in its_entries]).reshape(-1, 2).T
    busy_until = np.maximum.accumulate(starts + _STRETTO_SHARE * (ends - starts))
    # Entries that begin together double each other.
    before = np.searchsorted(starts, starts) - 1
    is_stretto: Array = (before >= 0) & (starts < busy_until[before])
    return [bool(value) for value in is_stretto]
