"""Names for notes whose file gives none."""

import time
from dataclasses import replace

import mido
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scores import column, midi_messages, midi_note, read

import melograph as mg
from melograph.corpus import spelling as spelling_module
from melograph.corpus.spelling import piece_spellings, spellings_of
from melograph.graphs.layout import display_names
from melograph.io import builtin
from melograph.io.writers.notation import Notation
from melograph.theory.pitches import UNSPELLED, parse_pitch, spelling_name

# Rows of (onset, duration, pitch).
NOTES = st.lists(
    st.tuples(st.integers(0, 20), st.integers(1, 4), st.integers(40, 80)), min_size=1, max_size=60
)
D_FLAT = "Db4 Eb4 F4 Gb4 Ab4 Bb4 C5 Db5 Ab4 F4 Db4"
C_SHARP = "C#4 D#4 E#4 F#4 G#4 A#4 B#4 C#5 G#4 E#4 C#4"
# In C major, the same black key leads up to A and falls back to G.
TWO_WAYS = "C4 E4 G4 C5 B4 A4 G#4 A4 F4 D4 E4 C4 F4 Ab4 G4 F4 E4 D4 G4 C4"


def corpus_of(*pieces):
    rows = [(f"p{number}", *note) for number, notes in enumerate(pieces) for note in notes]
    return mg.from_frame(pl.DataFrame(rows, ["piece", "onset", "duration", "pitch"], orient="row"))


def unnamed(names):
    return corpus_of([(place, 1, parse_pitch(name)) for place, name in enumerate(names.split())])


def midi(*sections):
    """From pairs of a key signature and note names."""
    messages = []
    for key, names in sections:
        messages.append(mido.MetaMessage("key_signature", key=key))
        messages += [message for name in names.split() for message in midi_note(parse_pitch(name))]
    return read(midi_messages(*messages), ".mid")


def names_of(corpus):
    return " ".join(column(corpus, "name"))


def guesses(corpus):
    return spellings_of(corpus, np.arange(len(corpus.notes)))


@given(NOTES)
def test_a_spelling_names_its_pitch_with_two_accidentals_at_most(notes):
    corpus = corpus_of(notes)
    assert [parse_pitch(name) for name in column(corpus, "name")] == column(corpus, "pitch")
    assert all(len(spelling_name(one)) <= 3 for one in guesses(corpus).tolist())


@given(NOTES, st.integers(-30, 30))
def test_transposing_moves_every_spelling_alike(notes, shift):
    moved = corpus_of([(onset, length, pitch + shift) for onset, length, pitch in notes])
    assert len(set(guesses(moved) - guesses(corpus_of(notes)))) == 1


@settings(max_examples=15)
@given(st.lists(NOTES, min_size=2, max_size=4))
def test_a_batch_equals_its_pieces(pieces):
    together = corpus_of(*pieces)
    alone = [corpus_of(notes) for notes in pieces]
    assert guesses(together).tolist() == np.concatenate([guesses(piece) for piece in alone]).tolist()
    assert piece_spellings(together).tolist() == [piece_spellings(piece)[0].tolist() for piece in alone]


@given(NOTES, st.data())
def test_a_note_is_spelled_the_same_whichever_others_are_asked_for(notes, data):
    corpus = corpus_of(notes, notes[::2])
    rows = np.array(data.draw(st.lists(st.integers(0, len(corpus.notes) - 1), min_size=1)))
    assert spellings_of(corpus, rows).tolist() == guesses(corpus)[rows].tolist()


@given(NOTES)
def test_a_pitch_class_is_named_as_one_of_its_notes(notes):
    corpus = corpus_of(notes)
    assert set(piece_spellings(corpus)[0, corpus.notes["pitch"] % 12]) <= set(guesses(corpus))


def test_pieces_are_spelled_alike_in_groups_of_any_size(monkeypatch):
    corpus = mg.Corpus.concat([unnamed(TWO_WAYS), midi(("C#", C_SHARP)), unnamed(D_FLAT)])
    monkeypatch.setattr(spelling_module, "_NOTES_AT_ONCE", 10)
    assert names_of(corpus) == f"{TWO_WAYS} {C_SHARP} {D_FLAT}"


@pytest.mark.parametrize(
    "names",
    [
        TWO_WAYS,
        D_FLAT,
        "F#4 G#4 A4 B4 C#5 D5 E#5 F#5 C#5 A4 F#4 E#4 F#4",
        "G4 Bb4 D5 Eb5 D5 C5 Bb4 A4 G4 F#4 G4",
        "C4",
        "Bb3",
    ],
)
def test_tunes_are_spelled_as_in_a_textbook(names):
    assert names_of(unnamed(names)) == names


def test_a_chorale_is_spelled_as_bach_did():
    chorale = mg.read(builtin.root() / "bach" / "bwv66.6.mxl")
    notes = chorale.notes.replace(spelling=np.full_like(chorale.notes["spelling"], UNSPELLED))
    assert guesses(replace(chorale, notes=notes)).tolist() == chorale.notes["spelling"].tolist()


@pytest.mark.parametrize(("key", "names"), [("Db", D_FLAT), ("C#", C_SHARP), ("C", D_FLAT), ("G", D_FLAT)])
def test_a_plausible_signature_picks_the_side(key, names):
    assert names_of(midi((key, names))) == names


def test_each_signature_picks_the_side_of_its_passage():
    assert names_of(midi(("C#", C_SHARP), ("Db", D_FLAT))) == f"{C_SHARP} {D_FLAT}"


@pytest.mark.parametrize(
    ("tonic", "names"), [("C# major", C_SHARP), ("C#", C_SHARP), ("Db", D_FLAT), ("G", D_FLAT)]
)
def test_a_plausible_tonic_picks_the_side(tonic, names):
    assert names_of(unnamed(names).with_tonic(tonic)) == names


def test_a_stated_tonic_outranks_the_signature():
    assert names_of(midi(("Db", D_FLAT)).with_tonic("C# major")) == C_SHARP


def test_spelled_notes_stay_and_pick_the_side_of_the_others():
    corpus = unnamed(C_SHARP)
    spelling = corpus.notes["spelling"].copy()
    spelling[:2] = [7, 9]
    assert names_of(replace(corpus, notes=corpus.notes.replace(spelling=spelling))) == C_SHARP


def test_nodes_and_keys_are_named_on_the_same_side():
    corpus = midi(("C#", C_SHARP))
    assert set(display_names(corpus)) == set(C_SHARP.split())
    assert mg.tonics(corpus, names=True)["tonic_name"].to_list() == ["C#"]
    assert spelling_name(piece_spellings(corpus)[0, 7]) == "F##"  # which never sounds


def tones_of(notation):
    return [tone for bar in notation.staves[0].voices[0] for event in bar for tone in event.tones]


def test_written_scores_are_spelled_in_context():
    tones = tones_of(Notation(unnamed(TWO_WAYS).with_tonic("C major")))
    assert [(tone.letter, tone.alter) for tone in tones if tone.alter] == [
        ("G", 1),
        ("A", -1),
    ]


def test_a_written_score_follows_its_signature_to_the_enharmonic_key():
    notation = Notation(unnamed("G#4 A#4 B#4 C#5 D#5 C##5 D#5 E#5 F##5 G#5").with_tonic("G# major"))
    assert notation.fifths == -4
    assert "".join(tone.letter for tone in tones_of(notation)) == "ABCDEDEFGA"


def test_guesses_stay_guesses(tmp_path):
    corpus = midi(("C#", C_SHARP))
    corpus.table().write_csv(tmp_path / "notes.csv")
    again = mg.read(tmp_path / "notes.csv")
    assert set(corpus.notes["spelling"]) == set(again.notes["spelling"]) == {UNSPELLED}
    assert names_of(again) == C_SHARP


def test_measures_never_wait_for_names(monkeypatch):
    monkeypatch.setattr(spelling_module, "_with_guesses", None)
    corpus = unnamed(TWO_WAYS)
    assert mg.analyze(corpus)["nodes"].to_list() == [len(set(corpus.notes["pitch"]))]
    assert mg.analyze_windows(corpus, window=len(corpus.notes)).height == 1


def test_a_huge_chord_is_quick():
    guesses(unnamed(TWO_WAYS))  # compiles
    chord = corpus_of([(0, 1, 20 + place % 90) for place in range(5000)])
    before = time.process_time()
    spelling = guesses(chord)
    assert time.process_time() - before < 1
    assert ((7 * spelling - chord.notes["pitch"]) % 12 == 0).all()
