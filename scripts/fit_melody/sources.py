"""The three open corpora, each piece with its parts ranked by their claim to the melody, and their splits."""

from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np

import melograph as mg
from melograph.features.melody.texture import Notes, notes_of

# The test songs of wazenmai/MIDI-BERT.
POP909_TEST = """
011 018 027 036 048 052 058 061 067 077 091 106 114 125 148 150 161 163 177 179 190 205 214 220 278 284 290
303 313 322 343 372 378 395 431 436 439 444 445 449 465 467 492 517 521 541 545 548 551 559 567 573 583 591
596 600 610 618 629 635 648 649 656 660 664 666 683 687 692 718 726 737 748 766 784 804 821 828 834 839 842
870 875 877 878 884
"""
_POP909_TRACKS = ("MELODY", "BRIDGE", "PIANO")
# Of so many composers, or pop songs, one is for testing and one for validation.
_COMPOSERS_A_TURN = 10
_SONGS_A_TURN = 16


class Piece(NamedTuple):
    """Notes whose `part` is a rank: 0 has the tune, and 1 takes over when it rests."""

    name: str
    split: str
    notes: Notes


def read(source: str, path: Path) -> mg.Corpus:
    """A clone, or a store that `melograph notes` made of it."""
    if source == "pop" and path.is_dir():  # without the drafts
        return mg.read(sorted(path.glob("POP909/*/???.mid")), jobs=1)
    corpus = mg.read(path, jobs=1).without_matrices()
    return corpus[_solo_songs(corpus)] if source == "lieder" else corpus


def _solo_songs(corpus: mg.Corpus) -> np.ndarray:
    """Whether each piece has one singer, in the top part, and an accompaniment."""
    notes = corpus.notes
    sung = np.bincount(notes.owners, notes["sung"] & (notes["part"] == 0))
    others_sung = np.bincount(notes.owners, notes["sung"] & (notes["part"] > 0))
    accompanied = np.bincount(notes.owners, notes["part"] > 0)
    return (sung > 0) & (others_sung == 0) & (accompanied > 0)


def group_of(name: str) -> str:
    """The composer's folder in an OpenScore id, or the file of a POP909 song."""
    return name.removeprefix("scores/").split("/")[0]


def split_of(source: str, name: str) -> str:
    """Whether a piece is for "training", "validation" or "test". A composer's pieces stay together."""
    if source == "pop":
        number = Path(name).stem
        if number in POP909_TEST.split():
            return "test"
        return "validation" if int(number) % _SONGS_A_TURN == 0 else "training"
    turn = crc32(group_of(name).encode()) % _COMPOSERS_A_TURN
    return {0: "test", 1: "validation"}.get(turn, "training")


def pieces_of(source: str, corpus: mg.Corpus) -> list[Piece]:
    """The pieces of "pop", "lieder" or "quartets"."""
    pieces = []
    for (name, parts), notes in zip(corpus.pieces["piece", "parts"].rows(), notes_of(corpus), strict=True):
        if source == "pop":
            rank = np.array([_POP909_TRACKS.index(track) for track in parts])
            notes = notes._replace(part=rank[notes.part])
        pieces.append(Piece(name, split_of(source, name), notes))
    return pieces
