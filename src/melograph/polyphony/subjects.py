"""Finding the subjects of one piece, and their entries.

A subject is a line that begins after a rest, and that other voices take up. It ends where most of them stop following.
Matches are weighed in bits: a move counts by how rare its steps and its length are in the piece.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array
from melograph.polyphony.alignment import NO_NOTE, Texture, align
from melograph.polyphony.ensemble import scale_steps

# Each form with its direction and its tempo. Any but the first must match a little better.
FORMS = {
    "": (1, 1),
    "inverted": (-1, 1),
    "augmented": (1, 2),
    "diminished": (1, 0.5),
    "inverted augmented": (-1, 2),
}
# An entry matches this share of the subject's bits, and of its moves.
LEAST_MATCH = 0.75
_MORE_FOR_OTHER_FORMS = 0.05
# It also gains so many bits more than it takes to name its place, or else it matches this share.
_SPARE_BITS = 4
_NEARLY_EXACT = 0.9
_BITS_A_MOVE = (2, 6)

_LEAST_NOTES = 5
_MOST_NOTES = 80
# A subject may have so many notes however soon it is answered, and otherwise ends within a beat of the answer's start.
_NOTES_BEFORE_ANY_ANSWER = 8
# The next voice must take it up within so many bars, and the others within so many notes of the piece.
_BARS_TO_THE_ANSWER = 12
_NOTES_OF_AN_EXPOSITION = 2000
_MOST_SUBJECTS = 32
# Successive entries of one voice may share so many notes.
_SHARED_NOTES = 1


class Subject(NamedTuple):
    """Its pitches, and its onsets on the grid unless any rhythm will do."""

    pitch: Array
    onset: Array | None


class Entry(NamedTuple):
    """The note of the piece for each of the subject's, or `NO_NOTE`; a key of `FORMS`; and the share that matches."""

    path: Array
    form: str
    match: float

    @property
    def notes(self) -> Array:
        """Those of `path` that there are."""
        notes: Array = self.path[self.path != NO_NOTE]
        return notes


class Finder:
    """The search in one piece.

    Parameters
    ----------
    texture : Texture
    rests : array of int, shape (notes,)
        The silence before each note in its voice, on the grid; very long before a first note.
    bar, beat : int
        Their lengths on the grid.
    rubato : float
    """

    def __init__(self, texture: Texture, rests: Array, bar: int, beat: int, rubato: float) -> None:
        self.texture = texture
        self.is_after_rest = rests >= beat / 2
        self.bar = bar
        self.beat = beat
        self.rubato = rubato
        moving = np.flatnonzero(texture.following != NO_NOTE)
        arrivals = texture.following[moving]
        self._kinds = np.sort(
            _kinds_of(
                texture.pitch[arrivals] - texture.pitch[moving],
                texture.onset[arrivals] - texture.onset[moving],
            )
        )
        self._chance_bits = np.log2(len(texture.pitch)) + _SPARE_BITS

    def subjects(self) -> list[tuple[Subject, list[Entry]]]:
        """The subjects with their entries. The main one is first: that which opens the piece, or else the longest in use."""
        texture = self.texture
        is_taken = np.zeros(len(texture.pitch), bool)
        found: list[tuple[Subject, list[Entry]]] = []
        for start in np.flatnonzero(self.is_after_rest).tolist():
            subject = None if is_taken[start] or len(found) == _MOST_SUBJECTS else self._subject_from(start)
            if subject is None:
                continue

            def free_entries(forms: Iterable[str], subject: Subject = subject) -> list[Entry]:
                return [entry for entry in self.entries(subject, forms) if is_taken[entry.notes].mean() < 0.5]

            if self._is_taken_up(start, subject, free_entries([""]), found):
                found.append((subject, free_entries(FORMS)))
                for entry in found[-1][1]:
                    is_taken[entry.notes] = True
        if found and not self._opens(found[0][1][0].path[0]):
            main = max(range(len(found)), key=lambda place: len(found[place][0].pitch) * len(found[place][1]))
            found.insert(0, found.pop(main))
        return found

    def entries(self, subject: Subject, forms: Iterable[str] = FORMS) -> list[Entry]:
        """Every entry in these forms, in order of time. Of those that share notes, the best stands."""
        bits = self._bits(subject)
        entries = []
        for form in forms:
            direction, tempo = FORMS[form]
            if subject.onset is None and tempo != 1:
                continue
            least = LEAST_MATCH + _MORE_FOR_OTHER_FORMS * bool(form)
            onset = None if subject.onset is None else tempo * subject.onset
            quality, paths, _ = align(
                self.texture, direction * subject.pitch, onset, self.rubato, least * len(bits)
            )
            match = quality @ bits / bits.sum()
            is_entry = match >= max(least, min(self._chance_bits / bits.sum(), _NEARLY_EXACT))
            entries += [
                Entry(path, form, share) for path, share in zip(paths[is_entry], match[is_entry], strict=True)
            ]
        return sorted(self._apart(entries), key=lambda entry: entry.path[0])

    def _opens(self, note: int) -> bool:
        return bool(self.texture.onset[note] < self.texture.onset[0] + self.bar)

    def _bits(self, subject: Subject) -> Array:
        """What each of its moves is worth."""
        if subject.onset is None:
            return np.full(len(subject.pitch) - 1, _BITS_A_MOVE[0])
        kinds = _kinds_of(np.diff(subject.pitch), np.diff(subject.onset))
        counts = np.searchsorted(self._kinds, kinds, "right") - np.searchsorted(self._kinds, kinds)
        bits: Array = np.log2((len(self._kinds) + 1) / (counts + 1)).clip(*_BITS_A_MOVE)
        return bits

    def _apart(self, entries: list[Entry]) -> list[Entry]:
        is_taken = np.zeros(len(self.texture.pitch), bool)
        kept = []
        for entry in sorted(entries, key=lambda entry: -round(entry.match, 4)):
            if is_taken[entry.notes].sum() <= _SHARED_NOTES:
                is_taken[entry.notes] = True
                kept.append(entry)
        return kept

    def _subject_from(self, start: int) -> Subject | None:
        """The stretch of a voice from this note that later notes repeat best, if another voice soon takes it up."""
        line = [start]
        while len(line) < _MOST_NOTES and self.texture.following[line[-1]] != NO_NOTE:
            line.append(self.texture.following[line[-1]])
        if len(line) < _LEAST_NOTES:
            return None
        pitch = self.texture.pitch[line]
        onset = self.texture.onset[line]

        # The answer is the first good match of the head in another voice.
        soon = np.searchsorted(self.texture.onset, onset[0] + [1, (_BARS_TO_THE_ANSWER + 4) * self.bar])
        near = _stretch(self.texture, *soon)
        head = slice(_LEAST_NOTES + 1)
        heads = align(
            near, pitch[head], onset[head], self.rubato, LEAST_MATCH * (len(pitch[head]) - 1)
        ).starts
        may_answer = self.is_after_rest[soon[0] + heads] | self._opens(start)
        answers = near.onset[heads[may_answer & (near.voice[heads] != self.texture.voice[start])]]
        if not len(answers):
            return None
        n_notes = max(np.searchsorted(onset, answers[0] + self.beat, "right"), _NOTES_BEFORE_ANY_ANSWER)
        longest = Subject(pitch[:n_notes], onset[:n_notes])

        later = _stretch(self.texture, soon[0], soon[0] + _NOTES_OF_AN_EXPOSITION)
        quality, paths, _ = align(
            later, longest.pitch, longest.onset, self.rubato, LEAST_MATCH * (_LEAST_NOTES - 1)
        )
        # Matches from neighbouring notes run into one path, and count once.
        best_first = np.argsort(-quality.sum(axis=1), kind="stable")
        quality = quality[best_first[np.unique(paths.max(axis=1)[best_first], return_index=True)[1]]]
        # A move adds to the evidence if most entries follow it.
        beyond_least = np.cumsum((quality - LEAST_MATCH) * self._bits(longest), axis=1) - _SPARE_BITS
        evidence = np.maximum(beyond_least, 0).sum(axis=0)
        evidence[: _LEAST_NOTES - 2] = 0
        if not evidence.any():
            return None
        n_notes = evidence.argmax() + 2
        return Subject(pitch[:n_notes], onset[:n_notes])

    def _is_taken_up(
        self, start: int, subject: Subject, entries: list[Entry], earlier: list[tuple[Subject, list[Entry]]]
    ) -> bool:
        """Whether voices enough enter with it, and it is no countersubject. The opening of a piece needs but two."""
        firsts = np.array([entry.path[0] for entry in entries], np.int64)
        if start not in firsts:
            return False
        n_voices = len(np.unique(self.texture.voice[firsts[self.is_after_rest[firsts]]]))
        if not earlier and self._opens(start):
            # In an invention the voices may exchange their lines with no rest, which takes a longer subject to tell.
            is_plain = self._bits(subject).sum() >= 2 * self._chance_bits
            return n_voices >= 2 or (is_plain and len(np.unique(self.texture.voice[firsts])) >= 2)
        onset = self.texture.onset
        own = next(entry for entry in entries if entry.path[0] == start)
        middle = onset[own.notes].mean()
        # A countersubject comes with the answer, or with the entry after that.
        exposition = [entry for _, others in earlier[:1] for entry in others[1:3]]
        is_counter = any(onset[entry.notes[0]] <= middle <= onset[entry.notes[-1]] for entry in exposition)
        return n_voices >= min(3, len(np.unique(self.texture.voice))) and not is_counter


def _kinds_of(moves: Array, gaps: Array) -> Array:
    """A number for each move's steps and length. Lengths are taken to a third of a doubling."""
    lengths = np.rint(3 * np.log2(np.maximum(gaps, 1))).astype(np.int64)
    kinds: Array = 1000 * lengths + scale_steps(moves)
    return kinds


def _stretch(texture: Texture, start: int, stop: int) -> Texture:
    following = texture.following[start:stop]
    is_inside = (following != NO_NOTE) & (following < stop)
    cut = slice(start, stop)
    return Texture(
        texture.onset[cut],
        texture.pitch[cut],
        texture.voice[cut],
        np.where(is_inside, following - start, NO_NOTE),
    )
