"""Scores that are already in memory, as music21, partitura or symusic holds them."""

from typing import Any

import polars as pl

from melograph.corpus.corpus import Corpus
from melograph.corpus.schema import INVISIBLE, PHRASE_END, TIE_STOP, TIED
from melograph.io.bars import FREE
from melograph.io.draft import Draft, check_pitch
from melograph.io.durations import QUARTER, Ticks, scaled
from melograph.io.note_table import from_frame
from melograph.io.piece import Piece, assemble
from melograph.io.signs import AT_BAR_END, Mark, Sign, mark_in
from melograph.io.staves import Staff, is_syllable
from melograph.io.works import with_works
from melograph.theory.instruments import UNKNOWN
from melograph.theory.pitches import LETTER_FIFTHS, MODE_FIFTHS, SHARP, UNSPELLED, spelled_key

_TIE_FLAGS = {"start": TIED, "continue": TIED | TIE_STOP, "stop": TIE_STOP}


def from_symusic(score: Any, name: str = "score") -> Corpus:
    """A symusic score, read as its MIDI file would be.

    Parameters
    ----------
    score : symusic.Score
    name : str
        The piece's id.

    Returns
    -------
    Corpus

    Examples
    --------
    >>> import symusic
    >>> score = symusic.Score(480)
    >>> score.tracks.append(symusic.Track())
    >>> score.tracks[0].notes.append(symusic.Note(0, 480, 60, 80))
    >>> from_symusic(score).table().select("pitch", "duration").rows()
    [(60, 1.0)]
    """
    from melograph.io.midi import piece_of

    return assemble([name], [piece_of(score.to("tick"))])


def from_partitura(notes: Any, name: str = "score") -> Corpus:
    """A partitura note array, of a score or a performance. Staves, or else tracks, become parts.

    Parameters
    ----------
    notes : structured array
        As `note_array()` gives it.
    name : str
        The piece's id.

    Returns
    -------
    Corpus

    Examples
    --------
    >>> import numpy as np
    >>> notes = np.array([(60, 0.0, 0.5)], [("pitch", "i4"), ("onset_sec", "f4"), ("duration_sec", "f4")])
    >>> from_partitura(notes).table().select("pitch", "seconds").rows()
    [(60, 0.0)]
    """
    fields = {field: notes[field] for field in notes.dtype.names if notes[field].dtype.kind in "iuf"}
    frame = pl.DataFrame({field: values.copy() for field, values in fields.items()})
    if "onset_quarter" not in fields:
        return from_frame(frame.select(pl.col("^(pitch|velocity|track|onset_sec|duration_sec)$")), name)
    # Ids such as "P01_n7" are all that tells the parts of a score's array apart.
    part = pl.Series([str(one).partition("_")[0] if "_" in str(one) else "" for one in notes["id"]])
    line = pl.struct(part.alias("part"), "staff" if "staff" in fields else pl.lit(0)).rank("dense") - 1
    onset = pl.col("onset_quarter").cast(pl.Float64)
    frame = frame.select("pitch", "voice", "duration_quarter", onset=onset - onset.min(), part=line)
    if "step" in notes.dtype.names:
        letters = pl.Series(notes["step"].tolist()).replace_strict(LETTER_FIFTHS)
        frame = frame.with_columns(spelling=letters + SHARP * pl.Series(fields["alter"].copy()))
    return from_frame(frame.filter(pl.col("duration_quarter") > 0), name)  # grace notes have no length


def from_music21(stream: Any, name: str = "score") -> Corpus:
    """A music21 stream, at sounding pitch and with its repeats.

    Parameters
    ----------
    stream : music21 Score, Part or Opus
        The scores of an opus, and the movements of a score, become pieces `name#1`, `name#2` and so on.
    name : str
        The piece's id.

    Returns
    -------
    Corpus

    Examples
    --------
    >>> from music21 import converter
    >>> from_music21(converter.parse("tinyNotation: 4/4 c4 e-4")).table()["name"].to_list()
    ['C4', 'Eb4']
    """
    scores = list(stream.scores) if "Opus" in stream.classes else [stream]
    pieces = []
    for score in scores:
        movements = _music21_pieces(score)
        for number, piece in enumerate(movements if len(movements) > 1 else (), 1):
            piece.about["movement"] = str(number)
        pieces += movements
    names = [f"{name}#{place + 1}" for place in range(len(pieces))] if len(pieces) > 1 else [name]
    return with_works(assemble(names, pieces))


def _ticks(quarters: Any) -> Ticks:
    return scaled(QUARTER, *quarters.as_integer_ratio())


def _spelling(pitch: Any) -> int:
    """music21 invents a spelling for notes that came from MIDI numbers, and says so."""
    if pitch.spellingIsInferred or pitch.alter % 1:
        return UNSPELLED
    return LETTER_FIFTHS[pitch.step] + SHARP * int(pitch.alter)


def _music21_pieces(score: Any) -> list[Piece]:
    draft = Draft()
    if score.metadata is not None:
        draft.describe("title", score.metadata.bestTitle)
        draft.describe("composer", score.metadata.composer)
    parts = list(score.getElementsByClass("Part")) or [score]
    for part in parts:
        _music21_part(part.toSoundingPitch() if part.atSoundingPitch is False else part, draft)
    for mark in score.recurse().getElementsByClass("MetronomeMark"):
        draft.set_tempo(_ticks(mark.getOffsetInHierarchy(score)), mark.getQuarterBPM() or 0)
    _music21_bars(parts[0], score, draft)
    return draft.finish(_ticks(score.highestTime))


def _music21_part(part: Any, draft: Draft) -> None:
    staff = Staff(getattr(part, "partName", None) or "")
    number = draft.add_staff(staff)
    for event in (events := part.recurse()):
        onset = _ticks(events.currentHierarchyOffset())
        kinds = event.classSet
        if "NotRest" in kinds and "Harmony" not in kinds:
            _music21_notes(event, onset, number, draft)
        elif "Instrument" in kinds and event.midiProgram is not None and staff.program == UNKNOWN:
            staff.program = event.midiProgram
        elif "PitchClef" in kinds and event.sign:
            staff.set_clef(onset, event.sign, event.line, event.octaveChange)
        elif "KeySignature" in kinds and event.sharps is not None:
            draft.set_signature(onset, event.sharps)
            if "Key" in kinds and MODE_FIFTHS.get(event.mode):
                draft.keys.setdefault(onset, spelled_key(event.sharps + MODE_FIFTHS[event.mode], event.mode))


def _music21_notes(event: Any, onset: Ticks, part: int, draft: Draft) -> None:
    notes = [note for note in getattr(event, "notes", [event]) if note.isNote]
    if event.duration.isGrace or not event.quarterLength:
        draft.left_out["grace"] += [onset] * len(notes)
        return
    draft.staves[part].syllables += any(is_syllable(lyric.text) for lyric in event.lyrics)
    shared = PHRASE_END if any("Fermata" in mark.classSet for mark in event.expressions) else 0
    if event.hasStyleInformation and event.style.hideObjectOnPrint:
        shared |= INVISIBLE
    for note in notes:
        flags = shared | (_TIE_FLAGS.get(note.tie.type, 0) if note.tie else 0)
        pitch = check_pitch(round(note.pitch.ps))
        draft.notes += (onset, _ticks(event.quarterLength), pitch, _spelling(note.pitch), part, 0, flags)
        if note.hasVolumeInformation() and note.volume.velocity:
            draft.annotate(velocity=min(int(note.volume.velocity), 127))


def _music21_bars(part: Any, score: Any, draft: Draft) -> None:
    meter = FREE
    spans = {}
    for measure in part.getElementsByClass("Measure"):
        start = _ticks(measure.offset)
        stop = start + _ticks(measure.quarterLength)
        spans[id(measure)] = start, stop
        if measure.timeSignature:
            meter = measure.timeSignature.numerator, measure.timeSignature.denominator
            draft.seams.restated.add(start)
        draft.barlines.append((start, measure.number, meter))
        _music21_signs(measure, start, stop, draft)
    for ending in score.recurse().getElementsByClass("RepeatBracket"):
        if id(ending.getFirst()) in spans and id(ending.getLast()) in spans:
            start = spans[id(ending.getFirst())][0]
            stop = spans[id(ending.getLast())][1]
            draft.marks += [Mark(start, Sign.ENDING, tuple(ending.numberRange)), Mark(stop, Sign.ENDING_STOP)]


def _music21_signs(measure: Any, start: Ticks, stop: Ticks, draft: Draft) -> None:
    for at, barline in ((start, measure.leftBarline), (stop, measure.rightBarline)):
        direction = getattr(barline, "direction", None)
        if direction == "start":
            draft.marks.append(Mark(at, Sign.START))
        elif direction == "end":
            draft.marks.append(Mark(at, Sign.END, (barline.times or 2,)))
        if barline is not None and direction != "start" and barline.type in ("final", "double"):
            draft.seams.close(at, final=barline.type == "final" and direction is None)
    for words in measure.getElementsByClass("RepeatExpression"):
        if mark := mark_in(words.getText() or ""):
            draft.marks.append(mark._replace(at=stop if mark.sign in AT_BAR_END else start))
    for words in measure.getElementsByClass("TextExpression").getElementsByOffset(0):
        draft.seams.head(start, words.content)
